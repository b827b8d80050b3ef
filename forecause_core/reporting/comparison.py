"""The comparison in words and tables. All of it is plain text that may hold users' names."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from forecause_core.charts.comparison import unit
from forecause_core.data.study import Study
from forecause_core.estimate import Estimate
from forecause_core.methods.altonji import Altonji
from forecause_core.methods.biprobit import Biprobit, Profile
from forecause_core.methods.comparison import OURS
from forecause_core.methods.double_lasso import DoubleSelection
from forecause_core.methods.finding import Finding
from forecause_core.methods.oster import Oster
from forecause_core.methods.robustness_value import Robustness

_EFFECTS = ("crude", "regression", "double_lasso", "bcf", "biprobit", "forecause")
_ORDER = (*_EFFECTS, "altonji", "oster", "robustness_value", "evalue")


def ordered(findings: Iterable[Finding]) -> list[Finding]:
    """In reading order, whatever the order in which they finished."""
    return sorted(findings, key=lambda finding: _ORDER.index(finding.method.key))


def number(value: float) -> str:
    """Three significant digits, without an exponent unless it is tiny."""
    if not math.isfinite(value) or abs(value) < 1e-5:
        return f"{value:z.2g}"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"


def amount(value: float, study: Study) -> str:
    return number(unit(study) * value) + ("" if study.continuous else " points")


def interval(estimate: Estimate, study: Study | None = None) -> str:
    scale = unit(study) if study else 1
    return f"{number(scale * estimate.lower)} to {number(scale * estimate.upper)}"


def effect(estimate: Estimate, study: Study) -> str:
    return f"{amount(estimate.estimate, study)} (95% interval {interval(estimate, study)})"


def subject(study: Study) -> str:
    treatment, outcome = study.treatment, study.outcome
    target = outcome.column
    if not study.continuous:
        target = f"the chance of {outcome.column} = {outcome.active}"
    return f"the effect of {treatment.column} = {treatment.active} on {target}"


def headline(findings: Iterable[Finding], study: Study) -> str:
    """The range of the adjusted estimates, and how many of their intervals exclude zero."""
    effects = [each.effect for each in findings if each.effect and each.method.key != "crude"]
    if not effects:
        return f"No method has an adjusted estimate of {subject(study)}."
    if len(effects) == 1:
        return f"One method puts {subject(study)} at {effect(effects[0], study)}."
    values = [each.estimate for each in effects]
    above, below = sum(e.lower > 0 for e in effects), sum(e.upper < 0 for e in effects)
    if above and below:
        verdict = f"They disagree: {above} clearly above zero and {below} clearly below."
    elif above + below == len(effects):
        verdict = "Every interval excludes zero."
    elif above + below:
        verdict = f"The interval excludes zero for {above + below} of them."
    else:
        verdict = "Every interval includes zero."
    span = f"{number(unit(study) * min(values))} and {amount(max(values), study)}"
    return f"{len(effects)} adjusted estimates put {subject(study)} between {span}. {verdict}"


def effects_table(findings: Iterable[Finding], study: Study) -> pd.DataFrame:
    """A row for each method that estimates the effect, or its reason for not doing so."""
    rows = [
        [
            each.method.title + (f" ({each.variant})" if each.variant else ""),
            amount(each.effect.estimate, study) if each.effect else each.status,
            interval(each.effect, study) if each.effect else "",
            each.reason or each.method.assumes,
        ]
        for each in ordered(findings)
        if each.method.gives_effect
    ]
    return pd.DataFrame(rows, columns=["Method", "Effect", "95% interval", "Assumes"])


def thresholds_table(findings: Iterable[Finding]) -> pd.DataFrame:
    """Each method's answers to "how much would it take?", forecause's first."""
    rows = []
    for each in sorted(ordered(findings), key=lambda finding: finding.method != OURS):
        if each.reason and each.method.gives_threshold:
            rows.append([each.method.title, "", each.status, each.reason])
        for threshold in each.thresholds:
            value = "none" if threshold.value is None else number(threshold.value)
            rows.append([each.method.title, threshold.measure, value, threshold.meaning])
    return pd.DataFrame(rows, columns=["Method", "Measure", "Value", "Meaning"])


def notes(findings: Iterable[Finding]) -> list[str]:
    return [f"{each.method.title}: {note}" for each in ordered(findings) for note in each.notes]


def biprobit_sentence(fitted: Biprobit, study: Study) -> str:
    return (
        f"With rho = {fitted.rho.estimate:z.2f}, {subject(study)} is {effect(fitted.effect, study)}"
        f". The treatment's probit coefficient is {number(fitted.coefficient.estimate)} "
        f"(standard error {number(fitted.coefficient_error)})."
    )


def likelihood_sentence(profile: Profile) -> str:
    low, high = profile.plausible
    ends = [
        f"{rho:z.2f}" + (" or beyond" if rho == edge else "")
        for rho, edge in [(low, profile.rhos[0]), (high, profile.rhos[-1])]
    ]
    accepts = f"The likelihood accepts values of rho from {ends[0]} to {ends[1]}."
    if not profile.model.instruments:
        return (
            f"{accepts} With no instrument, any peak comes from the assumed normal shape alone, "
            "and is not evidence about confounding."
        )
    if profile.free is None:
        return f"{accepts} It has no peak between -1 and 1."
    rho = profile.free.rho
    return f"{accepts} It peaks at {number(rho.estimate)} (95% interval {interval(rho)})."


def altonji_sentences(result: Altonji, study: Study) -> list[str]:
    implied = result.implied
    scale = "coefficient" if study.continuous else "probit coefficient"
    ratio = (
        f"Selection on unobservables would have to be {number(abs(implied.ratio))} times as strong "
        f"as selection on the covariates{', and opposite to it,' if implied.ratio < 0 else ''} to "
        f"produce all of {subject(study)}."
    )
    parts = (
        f"The {scale} is {number(implied.coefficient)}, and equal selection implies a bias of "
        f"{number(implied.bias)}."
    )
    if result.equal is None:
        return [ratio, parts, f"There is no equal-selection estimate here. {result.unsolved}"]
    equal = (
        f"Under equal selection rho is {number(result.equal.rho.estimate)} and the effect is "
        f"{effect(result.equal.effect, study)}. This and the bivariate probit at rho = 0 bracket "
        "the effect; with few or weak covariates the bracket is very wide."
    )
    return [ratio, parts, equal]


def oster_sentences(result: Oster, delta: float, rmax: float | None, study: Study) -> list[str]:
    moments = result.moments
    adjusted, bounds = moments.adjusted(delta, rmax), result.bounds(delta, rmax)
    chosen = f"With delta = {delta:zg} and Rmax = {number(rmax or moments.default_rmax)}"
    breakdown = (
        f"An effect of zero needs delta = {number(moments.delta_for(0, rmax))}. The sign can "
        f"change once the size of delta reaches {number(moments.sign_change(rmax) or 0)}."
    )
    if not adjusted.roots:
        return [f"{chosen}, the equation has no real solution.", breakdown]
    lead = f"{chosen}, {subject(study)} is {amount(adjusted.effect, study)}."
    if adjusted.flagged and delta > 0:
        lead += " No root carries on in the direction that the covariates moved it, so doubt it."
    ends = [amount(value, study) for value in (moments.long, adjusted.effect)]
    if bounds:
        ends = [effect(end, study) for end in (bounds.controlled, bounds.adjusted)]
    source = f"{len(result.resamples)} bootstrap resamples" if bounds else "no usable resamples"
    roots = ", ".join(number(unit(study) * root) for root in adjusted.roots)
    return [
        lead,
        f"The bounding set runs from {ends[0]} to {ends[1]}, from {source}.",
        breakdown,
        f"Real roots: {roots}. Oster's approximation gives {amount(adjusted.approximate, study)}. "
        f"The covariates take R-squared from {number(moments.short_r2)} to "
        f"{number(moments.long_r2)}.",
    ]


def robustness_sentence(result: Robustness, study: Study) -> str:
    return (
        f"A confounder that explained {number(100 * result.value())}% of the residual variance of "
        f"both {study.treatment.column} and {study.outcome.column} would bring the linear "
        f"estimate of {amount(result.coefficient, study)} to zero. At "
        f"{number(100 * result.value(level=0.05))}% its interval would reach zero."
    )


def bounds_table(result: Robustness, times: float, study: Study) -> pd.DataFrame:
    """The worst that a confounder ``times`` as strong as each covariate could leave."""
    rows = []
    for benchmark in result.benchmarks:
        cells = ["", "", "none can be that strong", ""]
        if bound := result.bound(benchmark, times):
            cells = [
                f"{bound.treatment:.2%}",
                f"{bound.outcome:.2%}" + (" (capped)" if bound.capped else ""),
                amount(bound.adjusted.estimate, study),
                interval(bound.adjusted, study),
            ]
        rows.append([benchmark.covariate, *cells])
    shares = ["R-squared with treatment", "R-squared with outcome"]
    return pd.DataFrame(rows, columns=["Covariate", *shares, "Effect left", "95% interval"])


def selection_table(result: DoubleSelection) -> pd.DataFrame:
    """Each control in the final regression, and why it is there."""
    reasons = {
        "Predicts the outcome": result.for_outcome,
        "Predicts the treatment": result.for_treatment,
        "Always kept": result.forced,
    }
    flags = {why: [name in kept for name in result.controls] for why, kept in reasons.items()}
    return pd.DataFrame({"Control": result.controls, **flags})


def to_dict(findings: Sequence[Finding], study: Study) -> dict[str, Any]:
    """For JSON. Effects are risk differences, not percentage points."""
    return {
        "rows_used": study.rows,
        "scale": "mean_difference" if study.continuous else "risk_difference",
        "headline": headline(findings, study),
        "methods": {
            each.method.key: each.to_dict() | _details(each.detail) for each in ordered(findings)
        },
    }


def _details(detail: object) -> dict[str, Any]:
    if isinstance(detail, DoubleSelection):
        return {"for_outcome": detail.for_outcome, "for_treatment": detail.for_treatment}
    if isinstance(detail, Altonji):
        equal = detail.equal
        return {"equal_selection": equal and {"rho": equal.rho.estimate, **equal.effect.to_dict()}}
    if isinstance(detail, Oster):
        bounds = detail.bounds()
        ends = bounds and {name: end.to_dict() for name, end in vars(bounds).items()}
        return {"rmax": detail.moments.default_rmax, "bounding_set": ends}
    return {}
