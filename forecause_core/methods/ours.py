"""forecause's own entry in the comparison, and all that the other methods need of our fit."""

from dataclasses import replace

from forecause_core.arrays import Floats, Indices
from forecause_core.confounders import Confounder, Normal, rho_from_sd, sd_from_rho
from forecause_core.data.study import Study
from forecause_core.errors import ForecauseError
from forecause_core.fitting.draws import Fit
from forecause_core.methods.finding import Finding, Inputs, Method, Threshold
from forecause_core.methods.options import MethodOptions
from forecause_core.sensitivity import tilting, tilting_curves
from forecause_core.sensitivity.effects import (
    SIGNS,
    Effects,
    choose_direction,
    require_choice,
    solve,
)
from forecause_core.sensitivity.selection import Selection
from forecause_core.sensitivity.solver import POPULATIONS
from forecause_core.sensitivity.tipping import tipping_point

Assumed = Confounder | Selection
_MOST_ROWS_DRAWN = 400


def check(study: Study, options: MethodOptions) -> None:
    """Refuse a confounder or a direction that does not suit the study."""
    chosen = options.confounder
    if not isinstance(chosen, Assumed | None):
        raise ForecauseError(
            "confounder must be a density, such as Normal(sd=0.5), or a Selection."
        )
    require_choice("population", options.population, POPULATIONS)
    require_choice("direction", options.direction or "same", SIGNS)
    if study.continuous and (options.direction or (isinstance(chosen, Confounder) and chosen.sd)):
        raise ForecauseError(
            "This outcome is continuous, so an SD and a direction do not apply. Give the "
            "confounding as a Selection, or with --share or --gamma."
        )
    if not study.continuous and isinstance(chosen, Selection):
        raise ForecauseError("This outcome is yes/no. Give a density, such as Normal(sd=0.5).")


def directed(options: MethodOptions, fit: Fit) -> MethodOptions:
    """Unless a direction was chosen, every method takes the one against our own estimate."""
    if fit.require_study().continuous:
        return options
    return replace(options, direction=choose_direction(fit, options.direction, options.population))


def options_behind(effects: Effects | tilting.Tilted) -> MethodOptions:
    """The options under which our own entry gives these effects."""
    if isinstance(effects, tilting.Tilted):
        return MethodOptions(effects.selection, population=effects.population)
    return MethodOptions(effects.confounder, effects.direction, population=effects.population)


def implied_rho(options: MethodOptions, estimate: float) -> float:
    """The chosen confounder as a bivariate probit's rho; by default, against the ``estimate``."""
    direction = options.direction or ("same" if estimate >= 0 else "opposite")
    return SIGNS[direction] * rho_from_sd(options.confounder.sd if options.confounder else 0.0)


def row_effects(fit: Fit, rho: float = 0.0) -> tuple[Indices, Floats]:
    """Some rows' positions and our mean effect for each, under the normal confounder of ``rho``."""
    effects: Effects | tilting.Tilted = (
        tilting.solve(fit)
        if fit.require_study().continuous
        else solve(fit, Normal(sd_from_rho(rho)), "same" if rho >= 0 else "opposite")
    )
    rows = fit.sample_rows(_MOST_ROWS_DRAWN)
    treated, control = effects.row_draws(rows).mean(axis=2)
    return rows, treated - control


def _under_a_confounder(fit: Fit, options: MethodOptions) -> Finding:
    confounder = options.confounder or Normal(0.0)
    effects = solve(fit, confounder, options.direction, options.population)
    tipping = tipping_point(fit, population=options.population)
    meaning = (
        f"The SD of a normal confounder that erases the effect ({tipping.direction} direction)."
    )
    if tipping.sd is None:
        meaning = f"No normal confounder with an SD up to {tipping.max_sd:g} erases the effect."
    as_rho = "The same, on the bivariate probit's scale."
    thresholds = (
        Threshold("sd", "Tipping point, as an SD", tipping.sd, meaning),
        Threshold("rho", "Tipping point, as rho", tipping.rho, as_rho),
    )
    variant = "no hidden confounding"
    if confounded := confounder.sd > 0:
        variant = f"{confounder.describe()}, {effects.direction} direction"
    note = f"Only this fit declares a direction for the effect ({fit.monotone})."
    notes = (note,) if fit.monotone else ()
    return Finding(METHOD, effects.risk_difference, variant, thresholds, notes, effects, confounded)


def _under_a_selection(fit: Fit, options: MethodOptions) -> Finding:
    selection = options.confounder if isinstance(options.confounder, Selection) else Selection()
    effects = tilting.solve(fit, selection, population=options.population)
    tipping = tilting_curves.tipping_point(fit, population=options.population)
    meaning = (
        "The share of the unexplained variance in treatment that selection on the outcome must "
        f"explain to erase the effect, with {'higher' if tipping.sign > 0 else 'lower'} outcomes "
        "treated more often."
    )
    if tipping.share is None:
        meaning = f"No selection with a share up to {tipping.max_share:.0%} erases the effect."
    share = Threshold("share", "Tipping point, as a share of variance", tipping.share, meaning)
    variant, confounded = selection.describe(), selection != Selection()
    return Finding(METHOD, effects.mean_difference, variant, (share,), (), effects, confounded)


def _run(given: Inputs) -> Finding:
    assess = _under_a_selection if given.study.continuous else _under_a_confounder
    return replace(assess(given.fit(), given.options), population=given.options.population)


METHOD = Method(
    "forecause",
    "forecause",
    "Hidden confounding of the chosen size and form. The covariates may act in any way.",
    _run,
    outcomes=("yes_no", "continuous"),
    populations=("all", "treated", "controls"),
    reads=("confounder", "direction"),
    gives=("effect", "threshold"),
    slow=True,
    position=6,
)
