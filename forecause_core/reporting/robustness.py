"""How much confounding it would take, in words."""

from collections.abc import Sequence

from forecause_core.confounders import Confounder, rho_from_sd
from forecause_core.data.study import Study
from forecause_core.fitting.draws import Fit
from forecause_core.methods.evalue import evalues
from forecause_core.reporting import findings, words
from forecause_core.sensitivity.benchmarks import Benchmark
from forecause_core.sensitivity.curves import MAX_SD, NORMAL
from forecause_core.sensitivity.effects import SIGNS, adjusted, no_effect
from forecause_core.sensitivity.shapes import Shapes
from forecause_core.sensitivity.tipping import TippingPoint, masking_points, tipping_point

NO_FLOOR = (
    "These figures leave off the zero floor that the declared direction puts on each row's effect; "
    "with it, the effect could only approach zero."
)


def verdict(fit: Fit, shape: Confounder = NORMAL, population: str = "all") -> str:
    """The answer to "how much would it take?", for a clear finding or a null one."""
    study = fit.require_study()
    if not adjusted(fit, population).risk_difference.covers(0):
        return tipping(study, tipping_point(fit, shape, population=population), shape)
    hidden = []
    for direction, sd in masking_points(fit, shape, population=population).items():
        sign = "lowers" if direction == "same" else "raises"
        needs = f"none up to SD {MAX_SD:g} would do"
        if sd is not None:
            needs = f"it would take {words.strength(sd, SIGNS[direction] * rho_from_sd(sd))}"
        hidden.append(f"a treatment that clearly {sign} the risk, {needs}")
    return (
        f"There is no clear effect to explain away, but a {shape.shape_name()} hidden "
        f"confounder could be masking one. To hide {hidden[0]}; to hide {hidden[1]}."
    )


def tipping(study: Study, point: TippingPoint, shape: Confounder = NORMAL) -> str:
    goal = "no effect"
    if point.threshold != no_effect(point.measure):
        goal = words.amount(point.threshold, point.measure) + words.unit(point.measure)
    subject = f"{shape.shape_name()} hidden confounder that {words.pushing(study, point.direction)}"
    if point.sd is None:
        sentence = f"No {subject} takes the estimate to {goal}, up to SD {point.max_sd:g}."
    else:
        sentence = (
            f"A {subject} would need {words.strength(point.sd, point.rho)} to take the estimate "
            f"to {goal} (95% interval of that SD, {tipping_interval(point)})."
        )
    if point.interval_sd == 0:
        return f"{sentence} The effect's interval already includes {goal}."
    if point.interval_sd is None:
        return sentence
    reach = words.strength(point.interval_sd, point.interval_rho)
    return f"{sentence} The effect's interval first includes {goal} at {reach}."


def needed(point: TippingPoint) -> list[str]:
    """The confounder that the estimate needs, and the one that its interval needs."""
    return [
        f"None up to SD {point.max_sd:g}" if sd is None else words.strength(sd, rho)
        for sd, rho in [(point.sd, point.rho), (point.interval_sd, point.interval_rho)]
    ]


def tipping_interval(point: TippingPoint) -> str:
    limits = (point.lower, point.upper)
    return " to ".join(f"over {point.max_sd:g}" if x is None else f"{x:.2f}" for x in limits)


def benchmark(found: Benchmark) -> str:
    """For a benchmark on the risk difference."""
    if found.against is None:
        return f"{found.name}: {found.problem}"
    times = "as strong" if found.multiple == 1 else f"{found.multiple:g} times as strong"
    return (
        f"A confounder {times} as {' and '.join(found.columns)} would have SD {found.sd:.2f}; "
        "working against the estimate, it would leave "
        f"{words.with_interval(found.against, 'risk_difference')}."
    )


def shapes(found: Shapes) -> str:
    worst, mildest = (
        words.figure(effects.risk_difference, "risk_difference")
        for effects in (found.worst, found.mildest)
    )
    return (
        f"At SD {found.worst.confounder.sd:.3g}, the effect ranged from {worst} to {mildest} over "
        f"{found.tried} shapes of confounder. That is the range found, not a proven bound."
    )


def evalue(fit: Fit, population: str = "all") -> str:
    values = evalues(adjusted(fit, population).risk_ratio)
    limit = "1 for its interval, which includes 1"
    if values.limit > 1:
        limit = f"{values.limit:.2f} for its nearer limit"
    return (
        f"The adjusted risk ratio is {words.with_interval(values.ratio, 'risk_ratio')}, with an "
        f"E-value of {values.estimate:.2f} ({limit})."
    )


def paragraph(
    fit: Fit,
    shape: Confounder = NORMAL,
    population: str = "all",
    benchmarks: Sequence[Benchmark] = (),
    search: Shapes | None = None,
) -> str:
    """A paragraph for a paper. ``benchmarks`` must be on the risk difference."""
    estimate = adjusted(fit, population).risk_difference
    parts = [
        *findings.opening(fit, estimate, "risk_difference", population),
        "We assessed sensitivity to an unmeasured confounder, on the probit scale, by the method "
        "of Papakostas, Hahn, Murray, Zhou and Gerakos (2023).",
        verdict(fit, shape, population),
        fit.monotone and NO_FLOOR,
        search and shapes(search),
        *(benchmark(found) for found in benchmarks if found.against),
        benchmarks and "Such benchmarks are points of reference, not bounds.",
        evalue(fit, population),
    ]
    return " ".join(str(part) for part in parts if part)
