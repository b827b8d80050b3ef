"""Each of the other methods in its own terms, as plain text that may hold users' names."""

import pandas as pd

from forecause_core.measures import RISK_TREATED
from forecause_core.methods.altonji import Altonji
from forecause_core.methods.bcf import ForestEffects
from forecause_core.methods.biprobit import Biprobit, Profile
from forecause_core.methods.double_lasso import DoubleSelection
from forecause_core.methods.finding import Finding
from forecause_core.methods.kaplan_meier import Risks
from forecause_core.methods.oster import Oster
from forecause_core.methods.robustness_value import Robustness
from forecause_core.study.study import Study
from forecause_core.wording.comparison import (
    amount,
    effect,
    figure,
    interval,
    level,
    number,
    ratio_sentence,
    subject,
)


def general_sentences(finding: Finding, study: Study) -> list[str]:
    """For a method that has no wording of its own."""
    lead = (
        [f"It puts {subject(study)} at {effect(finding.effect, study)}."] if finding.effect else []
    )
    if isinstance(risks := finding.detail, Risks):
        lead.append(
            f"The risk is {RISK_TREATED.amount(risks.treated)} with {study.treatment.name} and "
            f"{RISK_TREATED.amount(risks.control)} without."
        )
    lead += [ratio_sentence(finding)] if finding.ratio else []
    return lead + [f"{each.measure}: {level(each)}. {each.meaning}" for each in finding.thresholds]


def biprobit_sentence(fitted: Biprobit, study: Study) -> str:
    return (
        f"With rho = {fitted.rho.estimate:z.2f}, {subject(study)} is {effect(fitted.effect, study)}"
        f". The treatment's probit coefficient is {number(fitted.coefficient.estimate)} "
        f"(standard error {number(fitted.coefficient_error)})."
    )


def likelihood_sentence(profile: Profile) -> str:
    low, high = profile.plausible
    ends = [
        f"{rho:z.2f}".replace("-", "−") + (" or beyond" if rho == edge else "")
        for rho, edge in [(low, profile.rhos[0]), (high, profile.rhos[-1])]
    ]
    accepts = f"The likelihood accepts values of rho from {ends[0]} to {ends[1]}."
    if not profile.is_testable:
        accepts = "With weights, clusters or strata, the likelihood gives no test of rho."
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
    scale = "probit coefficient" if result.sample.yes_no else "coefficient"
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
    roots = ", ".join(amount(root, study) for root in adjusted.roots)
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
                figure(bound.adjusted, study),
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


def selection_sentence(result: DoubleSelection, study: Study) -> str:
    return (
        f"Of {result.candidates:,} candidate terms, the LASSO chose {len(result.for_outcome):,} "
        f"for {study.outcome.column} and {len(result.for_treatment):,} for "
        f"{study.treatment.column}. With them, {subject(study)} is {effect(result.effect, study)}."
    )


def forest_sentence(effects: ForestEffects, study: Study) -> str:
    return (
        f"On average, {subject(study)} is {effect(effects.average, study)}. For single rows it "
        f"runs from {amount(effects.rows.min(), study)} to {amount(effects.rows.max(), study)}."
    )
