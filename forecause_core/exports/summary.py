"""An analysis's headline figures, as text for a terminal or as JSON."""

import textwrap
from dataclasses import asdict
from typing import Any

from forecause_core.analysis import Analysis
from forecause_core.wording import findings, robustness, tables


def to_dict(analysis: Analysis) -> dict[str, Any]:
    fit, study, difference = analysis.fit, analysis.study, analysis.fit.outcome.difference
    tipping, *threshold = (point.to_dict() for point in analysis.tipping_points)
    found = {
        "rows_used": fit.rows,
        "treatment": asdict(study.treatment),
        "outcome": asdict(study.outcome),
        **analysis.effects.to_dict(),
        "diagnostics": analysis.diagnostics.to_dict(),
        "settings": fit.settings and asdict(fit.settings),
        "audit": study.audit.to_dict(),
        f"crude_{difference.key}": analysis.crude(difference),
        f"adjusted_{difference.key}": analysis.adjusted.difference.to_dict(),
        "tipping_point": tipping,
        "threshold_point": threshold[0] if threshold else None,
        "benchmarks": [each.to_dict() for each in analysis.benchmarks],
    }
    if values := analysis.evalues:
        found["e_value"] = {"estimate": values.estimate, "limit": values.limit}
    if bounds := analysis.bounds:
        found["no_assumption_bounds"] = bounds
    found |= analysis.assumption.checks(analysis.effects.target)[0]
    cautions = findings.cautions(analysis.view)
    return found | {"cautions": cautions, "paragraph": robustness.paragraph(analysis)}


def to_text(analysis: Analysis) -> str:
    fit, difference = analysis.fit, analysis.fit.outcome.difference
    check = analysis.diagnostics.convergence[difference.key]
    quantiles = tables.quantiles(analysis).frame.itertuples(index=False)
    passing = tables.thresholds(analysis).frame
    table = {
        "Model": fit.outcome.model_name,
        "Crude difference": tables.crude(analysis),
        "Adjusted for covariates": difference.with_interval(analysis.adjusted.difference),
        "Assuming": analysis.assumption.describe(),
        **{
            v.measure.label.capitalize(): v.measure.with_interval(v.average) for v in analysis.views
        },
        **{f"  at percentile {level}": cell for level, cell in quantiles},
        **{f"  {passing.columns[0].lower()} {at}": cell for at, *_, cell in passing.to_numpy()},
        "Sampler": f"R-hat {check.rhat:.3f}, {check.effective_draws:.0f} effective draws",
    }
    cautions = [f"Caution: {caution}" for caution in findings.cautions(analysis.view)]
    search = analysis.shapes()
    closing = [
        findings.restricted_mean(analysis),
        robustness.verdict(analysis),
        *map(robustness.tipping, analysis.tipping_points[1:]),
        fit.monotone and robustness.NO_FLOOR,
        search and robustness.shapes(search),
        *map(robustness.benchmark, analysis.benchmarks),
        robustness.evalue(analysis),
    ]
    return "\n\n".join(
        [
            *(textwrap.fill(part, 88) for part in [*cautions, findings.headline(analysis.view)]),
            "\n".join(f"  {name:<24} {value}" for name, value in table.items() if value),
            *(textwrap.fill(str(part), 88) for part in closing if part),
        ]
    )
