"""A simulation study's tables, and one simulation's result in words."""

from collections.abc import Sequence

import pandas as pd

from forecause_core.measures import RISK_DIFFERENCE, Measure
from forecause_core.simulation.scoring import Score
from forecause_core.simulation.suites import Cell


def headline(found: Score, measure: Measure) -> str:
    return (
        f"The true effect is {measure.amount(found.truth)}{measure.unit}. Under the confounder you "
        f"assume, the estimate is {measure.with_interval(found.estimate)}, which "
        f"{'covers' if found.covers else 'misses'} the truth."
    )


def score_table(scores: dict[str, Score]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Method": name,
            "Estimate": RISK_DIFFERENCE.with_interval(found.estimate),
            "Bias (points)": RISK_DIFFERENCE.amount(found.bias),
            "Per-row RMSE (points)": f"{100 * found.rmse:.1f}",
            "Covers the truth": "yes" if found.covers else "no",
        }
        for name, found in scores.items()
    )


def study_tables(records: pd.DataFrame, cells: Sequence[Cell]) -> str:
    """Markdown for the result of ``replicate``."""
    records = records.assign(
        bias=records.estimate - records.truth,
        squared_error=(records.estimate - records.truth) ** 2,
        covers=(records.lower <= records.truth) & (records.truth <= records.upper),
        width=records.upper - records.lower,
    )
    grouped = records.groupby(["cell", "assumed", "population"], sort=False)
    means = grouped.mean().assign(runs=grouped.size(), least=grouped.effective_draws.min())
    means = means.assign(bias_error=grouped.bias.sem()).reset_index()
    paper = {cell.name: cell.paper for cell in cells if cell.paper}
    right, compared = means.assumed == "true", means.cell.isin(paper)
    parts = [
        ("Coverage", _coverage(means[right & ~compared])),
        ("Beside the paper", _beside(means[right & compared], paper)),
        ("The wrong confounder", _wrong(means[~right])),
    ]
    return "\n\n".join(f"### {title}\n\n{_markdown(rows)}" for title, rows in parts if rows)


def _coverage(means: pd.DataFrame) -> list[dict[str, str]]:
    return [
        {
            "Design": row.cell + (": on the treated" if row.population == "treated" else ""),
            "Runs": str(row.runs),
            "Truth": f"{row.truth:z.3f}",
            "Bias": f"{row.bias:+z.4f}" + (f" ± {row.bias_error:.4f}" if row.runs > 1 else ""),
            "RMSE": f"{row.squared_error**0.5:.4f}",
            "Covers": f"{row.covers:.0%}",
            "Width": f"{row.width:.3f}",
            "Per-row RMSE": f"{row.rmse:.4f}",
            "Rows covered": f"{row.row_coverage:.0%}",
            "Effective draws, mean (least)": f"{row.effective_draws:.0f} ({row.least:.0f})",
        }
        for row in means.itertuples()
    ]


def _beside(means: pd.DataFrame, paper: dict[str, tuple[float, float]]) -> list[dict[str, str]]:
    means = means.assign(
        share=means.rmse / [paper[name][0] for name in means.cell],
        ratio_share=means.ratio_rmse / [paper[name][1] for name in means.cell],
    )
    rows = [
        {
            "Design": row.cell,
            "True RD": f"{row.truth:.3f}",
            "RD": f"{row.estimate:.3f}",
            "RD RMSE (paper)": f"{row.rmse:.3f} ({paper[row.cell][0]:.2f})",
            "RD share": f"{row.share:.2f}",
            "True RR": f"{row.true_ratio:.2f}",
            "RR": f"{row.ratio:.2f}",
            "RR RMSE (paper)": f"{row.ratio_rmse:.2f} ({paper[row.cell][1]:.2f})",
            "RR share": f"{row.ratio_share:.2f}",
        }
        for row in means.itertuples()
    ]
    medians = {"RD share": means.share.median(), "RR share": means.ratio_share.median()}
    last = {"Design": "Median", **{name: f"{value:.2f}" for name, value in medians.items()}}
    return rows and [*rows, last]


def _wrong(means: pd.DataFrame) -> list[dict[str, str]]:
    return [
        {
            "Design": row.cell,
            "Assumed": row.assumed,
            "True RD": f"{row.truth:.3f}",
            "RD (RMSE)": f"{row.estimate:.3f} ({row.rmse:.3f})",
            "True RR": f"{row.true_ratio:.2f}",
            "RR (RMSE)": f"{row.ratio:.2f} ({row.ratio_rmse:.2f})",
        }
        for row in means.itertuples()
    ]


def _markdown(rows: list[dict[str, str]]) -> str:
    names = list(rows[0])
    lines = [names, ["---"] * len(names), *([row.get(name, "") for name in names] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
