"""A continuous outcome's results, in the user's own names."""

from collections.abc import Sequence

import pandas as pd

from forecause_core.data.study import Study
from forecause_core.diagnostics.continuous import reweighted, shape_gap, stretched
from forecause_core.estimate import Estimate
from forecause_core.fitting.continuous import ContinuousFit
from forecause_core.reporting import findings, words
from forecause_core.sensitivity.selection import MAX_SHARE
from forecause_core.sensitivity.tilting import DIFFERENCE, Tilted, solve
from forecause_core.sensitivity.tilting_benchmarks import SelectionBenchmark
from forecause_core.sensitivity.tilting_curves import SelectionPoint, masking_points, tipping_point

# For each pair of parameters: what both act on, then the untreated one, then the treated one.
_SUBJECTS = {
    "gamma": ("both outcomes", "the untreated outcome", "the treated outcome"),
    "omega": ("being above zero", "being above zero if untreated", "being above zero if treated"),
}


def share(value: float | None, limit: float = MAX_SHARE) -> str:
    """A share of variance, to two significant digits. None is beyond the ``limit``."""
    if value is None:
        return f"over {share(limit)}"
    return f"{float(f'{100 * value:.2g}'):.10f}".rstrip("0").rstrip(".").replace("-", "−") + "%"


def selection(effects: Tilted) -> str:
    """For example "selection of 2% on the untreated outcome"."""
    shares = effects.selection.shares(effects.fit)
    if not any(shares.values()):
        return "no hidden confounding"
    if len(set(map(share, shares.values()))) == 1:
        return f"hidden selection of {share(shares['gamma_control'])}"
    parts = []
    for name, (both, *each) in _SUBJECTS.items():
        pair = [share(shares.get(f"{name}_{arm}", 0)) for arm in ("control", "treated")]
        named = [(pair[0], both)] if pair[0] == pair[1] else zip(pair, each, strict=True)
        parts += [f"{size} on {subject}" for size, subject in named if size != share(0)]
    return "hidden selection of " + " and ".join(parts or [share(0)])


def headline(effects: Tilted) -> str:
    found, fit = effects.mean_difference, effects.fit
    claim = findings.effect(fit.require_study(), found, DIFFERENCE, effects.population)
    doubts = findings.doubts(fit, found, DIFFERENCE, effects.population)
    return f"With {selection(effects)}, {claim}.{doubts}"


def model(fit: ContinuousFit) -> str:
    if fit.two_part:
        return "a two-part model in each arm: zero or not, then the log of the amount"
    return "a normal model in each arm"


def shape_caution(fit: ContinuousFit) -> str | None:
    gap, poor = shape_gap(fit)
    if not poor:
        return None
    return (
        f"The fitted distribution misses the observed one by up to {100 * gap:.0f} percentiles, so "
        "read the quantile effects as rough. The mean effect depends less on that shape."
    )


def stretch_caution(effects: Tilted) -> str | None:
    """Costs a pass over the rows."""
    rows = stretched(effects)
    if rows is None:
        return None
    return (
        f"This selection leans on outcomes that few rows show (in effect {rows:.0f}), so the "
        "result comes from the model's tails, not from the data."
    )


def cautions(effects: Tilted) -> list[str]:
    """Every caution that applies, the gravest first."""
    fit = effects.fit
    found = [
        findings.overlap_caution(fit, effects.population),
        findings.convergence_caution(fit, effects.mean_difference),
        stretch_caution(effects),
        shape_caution(fit),
    ]
    return [caution for caution in found if caution]


def without_model(effects: Tilted) -> str:
    found = reweighted(effects)
    mean, median = (
        words.amount(value, DIFFERENCE)
        for value in (found.mean_difference, found.median_difference)
    )
    zeros = ""
    if effects.fit.two_part:
        zeros = ", with {:.1%} at zero if treated and {:.1%} if not".format(*found.zero_shares)
    return (
        "With no model and no covariates, re-weighting the observed outcomes by this selection "
        f"gives a mean difference of {mean} and a median difference of {median}{zeros}. The fit "
        "should agree with that only as far as the covariates explain little of the outcome."
    )


def verdict(fit: ContinuousFit, population: str = "all") -> str:
    """The answer to "how much would it take?", for a clear finding or a null one."""
    if not solve(fit, population=population).mean_difference.covers(0):
        return tipping(fit.require_study(), tipping_point(fit, population=population))
    needs = masking_points(fit, population=population)
    return (
        "There is no clear effect to explain away, but hidden selection could be masking one. To "
        f"hide a treatment that clearly lowers {fit.require_study().outcome.column}, it would have "
        f"to explain {share(needs[1])} of the variance in treatment that the covariates leave; to "
        f"hide one that clearly raises it, {share(needs[-1])}."
    )


def tipping(study: Study, point: SelectionPoint) -> str:
    goal = words.amount(point.threshold, DIFFERENCE) if point.threshold else "no effect"
    sentence = (
        f"Hidden selection that makes {words.named(study.treatment)} more likely for rows headed "
        f"for {'higher' if point.sign > 0 else 'lower'} {study.outcome.column} would have to "
        f"explain {share(point.share, point.max_share)} of the variance in treatment that the "
        f"covariates leave, to take the estimate to {goal}"
    )
    sentence += "." if point.lower is None else f" (95% interval {tipping_interval(point)})."
    if point.interval_share == 0:
        return f"{sentence} The effect's interval already includes {goal}."
    if point.interval_share is None:
        return sentence
    return (
        f"{sentence} The effect's interval first includes {goal} at {share(point.interval_share)}."
    )


def tipping_interval(point: SelectionPoint) -> str:
    return " to ".join(share(limit, point.max_share) for limit in (point.lower, point.upper))


def benchmark(found: SelectionBenchmark) -> str:
    times = "as strong" if found.multiple == 1 else f"{found.multiple:g} times as strong"
    opening = (
        f"Selection {times} as {' and '.join(found.columns)} would explain {share(found.share)}"
    )
    if found.against is None:
        return f"{opening}, which leaves almost nothing to chance and is too much to use."
    left = words.with_interval(found.against, DIFFERENCE)
    return f"{opening}; working against the estimate, it would leave {left}."


def quantile_table(effects: Tilted) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Percentile": f"{100 * row.level:g}",
            "Difference (95% interval)": words.cell(
                Estimate(row.estimate, row.lower, row.upper), DIFFERENCE
            ),
        }
        for row in effects.quantile_effects().itertuples()
    )


def paragraph(
    fit: ContinuousFit, population: str = "all", benchmarks: Sequence[SelectionBenchmark] = ()
) -> str:
    """A paragraph for a paper."""
    estimate = solve(fit, population=population).mean_difference
    parts = [
        *findings.opening(fit, estimate, DIFFERENCE, population),
        f"We used {model(fit)}, and assessed sensitivity to logistic selection on the potential "
        "outcomes by the method of Franks, D'Amour and Feller (2019), with every selection "
        "parameter at the same share of variance.",
        verdict(fit, population),
        *(benchmark(found) for found in benchmarks if found.against),
        benchmarks and "Such benchmarks are points of reference, not bounds.",
    ]
    return " ".join(str(part) for part in parts if part)
