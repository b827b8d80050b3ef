"""The effect, and the cautions that must stand beside it, in the user's own names."""

from scipy.special import ndtr

from forecause_core.confounders import rho_from_sd
from forecause_core.data.study import Study
from forecause_core.diagnostics import checks
from forecause_core.estimate import Estimate
from forecause_core.fitting.convergence import MAX_RHAT, MIN_EFFECTIVE_DRAWS
from forecause_core.fitting.draws import Fit
from forecause_core.reporting import words
from forecause_core.sensitivity.effects import no_effect
from forecause_core.sensitivity.exploring import View

_AMONG = {"all": "", "treated": " among the treated", "controls": " among the controls"}


def effect(study: Study, estimate: Estimate, measure: str, population: str) -> str:
    """For example "death is 4.1 points more likely with RHC (95% interval +1.5 to +6.8)"."""
    treatment, outcome = words.named(study.treatment), words.named(study.outcome)
    size = words.figure(estimate, measure)
    if measure == "mean_difference":
        size = f"{size.lstrip('+−')} {'higher' if estimate.estimate >= 0 else 'lower'} on average"
    elif measure == "risk_difference":
        size = f"{size.lstrip('+−')} {'more' if estimate.estimate >= 0 else 'less'} likely"
    else:
        size += " times as likely"
    claim = f"{outcome} is {size} with {treatment}{_AMONG[population]}"
    if measure == "mean_inducement_ratio":
        claim += ", averaging each row's own ratio"
    return f"{claim} (95% interval {words.interval(estimate, measure)})"


def headline(view: View) -> str:
    effects = view.effects
    study, sd = effects.fit.require_study(), effects.confounder.sd
    given = f"With a hidden confounder of SD {sd:.3g}" if sd else "With no hidden confounding"
    sentence = f"{given}, {effect(study, view.average, view.measure, effects.population)}."
    sentence += doubts(effects.fit, view.average, view.measure, effects.population)
    if view.average_sampled:
        sentence += f" It comes from a random sample of {len(view.rows):,} rows."
    return sentence


def doubts(fit: Fit, average: Estimate, measure: str, population: str) -> str:
    """What must follow a headline figure, if anything."""
    null = " That is consistent with no effect." if average.covers(no_effect(measure)) else ""
    return null + (" This figure is extrapolation." if checks.overlap(fit).poor(population) else "")


def opening(fit: Fit, estimate: Estimate, measure: str, population: str) -> list[str | None]:
    """The first sentences of a paragraph for a paper. ``estimate`` is the adjusted effect."""
    study = fit.require_study()
    count, model = study.covariates.shape[1], "monotone " if fit.monotone else ""
    return [
        f"We analysed {fit.rows:,} observations with {model}Bayesian additive regression trees, "
        f"adjusting for {count} covariate{'' if count == 1 else 's'}.",
        f"Assuming no unmeasured confounding, {effect(study, estimate, measure, population)}.",
        direction_caution(fit) and "That sign is assumed, not shown by the data.",
        overlap_caution(fit, population)
        and "Overlap between the arms is poor, so this estimate rests on extrapolation.",
        convergence_caution(fit, estimate) and "The sampler had not fully converged.",
    ]


def crude(study: Study, measure: str) -> float | None:
    """The raw contrast of the two arms. A mean of per-row ratios has none."""
    treated, control = (study.response[arm].mean() for arm in (study.treated, ~study.treated))
    if measure.endswith("difference"):
        return float(treated - control)
    return float(treated / control) if measure == "risk_ratio" and control else None


def direction_caution(fit: Fit) -> str | None:
    """To be read before the result: the data do not bear out the declared direction."""
    check = checks.check_direction(fit)
    if check is None or check.confirmed:
        return None
    declared = f"the treatment can only {'raise' if fit.monotone == 'increasing' else 'lower'}"
    found = words.with_interval(check.effect, "risk_difference")
    verdict = "contradict" if check.contradicted else "do not by themselves show"
    return (
        f"You declared that {declared} the outcome, and the data {verdict} that: without the "
        f"declaration the adjusted difference is about {found}. The sign of the result comes from "
        "your declaration, not from the data. Fit again without it unless you are certain."
    )


def overlap_caution(fit: Fit, population: str) -> str | None:
    overlap = checks.overlap(fit)
    if not overlap.poor(population):
        return None
    better = [words.POPULATIONS[p] for p in ("treated", "controls") if not overlap.poor(p)]
    return (
        f"The effect for {words.POPULATIONS[population]} is extrapolation: "
        f"{words.percent(overlap.unsupported[population])} of them have almost no counterpart in "
        f"the other arm. Report the effect on {' or '.join([*better, 'the rows with support'])}."
    )


def convergence_caution(fit: Fit, average: Estimate) -> str | None:
    check = checks.convergence(fit, average)
    if check is None or check.enough:
        return None
    return (
        f"The sampler has not settled on this figure: R-hat is {check.rhat:.3f} (it should be "
        f"under {MAX_RHAT}) with {check.effective_draws:.0f} effective draws (it needs "
        f"{MIN_EFFECTIVE_DRAWS}). Sample more before you report it."
    )


def floor_caution(view: View) -> str | None:
    if view.floor_share < 0.005:
        return None
    return (
        f"For {words.percent(view.floor_share)} of rows this confounder would reverse the declared "
        "direction, so their effect is held at zero."
    )


def cautions(view: View) -> list[str]:
    """Every caution that applies to this figure, the gravest first."""
    fit = view.effects.fit
    found = [
        direction_caution(fit),
        overlap_caution(fit, view.effects.population),
        convergence_caution(fit, view.average),
        floor_caution(view),
    ]
    return [caution for caution in found if caution]


def meaning_of_sd(study: Study, sd: float) -> str:
    if sd == 0:
        return (
            "At SD 0 there is no hidden confounder: the covariates are taken to be all that "
            "matters to both the treatment and the outcome."
        )
    return (
        f"At SD {sd:.3g}, the hidden confounder accounts for {words.percent(rho_from_sd(sd))} of "
        "what the covariates leave unexplained, in the treatment and in the outcome alike. Take a "
        f"row with an even chance of {words.named(study.treatment)}: one SD more of the confounder "
        f"raises that chance to {words.percent(float(ndtr(sd)))}."
    )
