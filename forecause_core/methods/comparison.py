"""Every method on one study, each yielded as it finishes."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from forecause_core.confounders import Confounder, rho_from_sd
from forecause_core.data.study import Study
from forecause_core.errors import ForecauseError
from forecause_core.fitting.draws import Fit
from forecause_core.methods import (
    altonji,
    bcf,
    biprobit_finding,
    double_lasso,
    oster,
    regression,
    robustness_value,
)
from forecause_core.methods.biprobit import Profile, biprobit
from forecause_core.methods.bivariate import LARGEST_RHO
from forecause_core.methods.finding import Finding, Method, NotApplicable, Threshold
from forecause_core.methods.options import Options, column
from forecause_core.methods.sample import Sample
from forecause_core.sensitivity import tilting, tilting_curves
from forecause_core.sensitivity.effects import SIGNS, require_choice, solve
from forecause_core.sensitivity.selection import Selection
from forecause_core.sensitivity.tipping import tipping_point

OURS = Method(
    "forecause",
    "forecause",
    "Hidden confounding of the chosen size and form. The covariates may act in any way.",
    gives_effect=True,
    gives_threshold=True,
)
# Kept while the study is, so that asking again with one option changed redoes one method.
_SAMPLES: WeakKeyDictionary[Study, Sample] = WeakKeyDictionary()
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class _Inputs:
    study: Study
    sample: Sample
    options: Options
    fit: Callable[[], Fit]
    forest: Callable[[bcf.ForestSettings], bcf.ForestEffects]


def _double_lasso(given: _Inputs) -> Finding:
    chosen = given.options
    settings = chosen.fixed, chosen.penalty, chosen.expand, chosen.seed
    return given.sample.once(double_lasso.assess, *settings)


def _biprobit(given: _Inputs) -> Finding:
    chosen, rho = given.options, given.options.rho
    if chosen.instrument is not None:
        values = column(given.study, chosen.instrument)
        profile = given.sample.once(biprobit_finding.instrumented, values, key=chosen.instrument)
        return biprobit_finding.assess(profile, rho)
    profile = given.sample.once(biprobit)
    return biprobit_finding.assess(profile, _implied_rho(profile, chosen) if rho is None else rho)


def _implied_rho(profile: Profile, chosen: Options) -> float:
    unconfounded = profile.effects[len(profile.effects) // 2]
    against = "same" if unconfounded.estimate >= 0 else "opposite"
    return SIGNS[chosen.direction or against] * min(rho_from_sd(chosen.sd), LARGEST_RHO)


def _ours(given: _Inputs) -> Finding:
    if given.study.continuous:
        return _ours_continuous(given)
    fit, confounder = given.fit(), given.options.confounder
    assert isinstance(confounder, Confounder)
    effects = solve(fit, confounder, given.options.direction)
    tipping = tipping_point(fit)
    meaning = (
        f"The SD of a normal confounder that erases the effect ({tipping.direction} direction)."
    )
    if tipping.sd is None:
        meaning = f"No normal confounder with an SD up to {tipping.max_sd:g} erases the effect."
    thresholds = (
        Threshold("sd", "Tipping point, as an SD", tipping.sd, meaning),
        Threshold(
            "rho",
            "Tipping point, as rho",
            tipping.rho,
            "The same, on the bivariate probit's scale.",
        ),
    )
    variant = "no hidden confounding"
    if confounder.sd:
        variant = f"{confounder.describe()}, {effects.direction} direction"
    notes: tuple[str, ...] = ()
    if fit.monotone:
        notes = (f"Only this fit declares a direction for the effect ({fit.monotone}).",)
    return Finding(
        OURS,
        effects.risk_difference,
        variant,
        thresholds,
        notes,
        effects,
        confounded=confounder.sd > 0,
    )


def _ours_continuous(given: _Inputs) -> Finding:
    fit, chosen = given.fit(), given.options.confounder
    selection = chosen if isinstance(chosen, Selection) else Selection()
    effects, tipping = tilting.solve(fit, selection), tilting_curves.tipping_point(fit)
    meaning = (
        "The share of the unexplained variance in treatment that selection on the outcome must "
        f"explain to erase the effect, with {'higher' if tipping.sign > 0 else 'lower'} outcomes "
        "treated more often."
    )
    if tipping.share is None:
        meaning = f"No selection with a share up to {tipping.max_share:.0%} erases the effect."
    return Finding(
        OURS,
        effects.mean_difference,
        selection.describe(),
        (Threshold("share", "Tipping point, as a share of variance", tipping.share, meaning),),
        detail=effects,
        confounded=selection != Selection(),
    )


def _forest(given: _Inputs) -> Finding:
    settings = bcf.ForestSettings(given.options.group, given.options.seed)
    bcf.check(given.study, settings)
    return bcf.assess(given.forest(settings), settings.group)


# Quickest first.
_STEPS: dict[Method, Callable[[_Inputs], Finding]] = {
    regression.CRUDE: lambda given: given.sample.once(regression.assess_crude),
    regression.ADJUSTED: lambda given: given.sample.once(regression.assess_adjusted),
    regression.EVALUE: lambda given: given.sample.once(regression.assess_evalue),
    robustness_value.METHOD: lambda given: given.sample.once(robustness_value.assess),
    double_lasso.METHOD: _double_lasso,
    oster.METHOD: lambda given: given.sample.once(
        oster.assess, given.options.fixed, given.options.seed
    ),
    biprobit_finding.METHOD: _biprobit,
    altonji.METHOD: lambda given: given.sample.once(altonji.assess, given.options.fixed),
    OURS: _ours,
    bcf.METHOD: _forest,
}
METHODS = {method.key: method for method in _STEPS}
QUICK = tuple(key for key in METHODS if key not in (OURS.key, bcf.METHOD.key))


def findings(
    study: Study,
    options: Options,
    fit: Callable[[], Fit],
    forest: Callable[[bcf.ForestSettings], bcf.ForestEffects],
    methods: Iterable[str] | None = None,
) -> Iterator[Finding]:
    """Check the request now, then run ``methods`` (default: all) one at a time as they are read.

    ``fit`` and ``forest`` supply the two slow results, and are called only if they are needed.
    """
    keys = list(METHODS if methods is None else [methods] if isinstance(methods, str) else methods)
    for key in keys:
        require_choice("method", key, METHODS)
    if study not in _SAMPLES:
        _SAMPLES[study] = Sample.of(study)
    given = _Inputs(study, _SAMPLES[study], options.checked(study), fit, forest)
    return (_attempt(method, given) for method in _STEPS if method.key in keys)


def _attempt(method: Method, given: _Inputs) -> Finding:
    try:
        return _STEPS[method](given)
    except NotApplicable as error:
        return Finding(method, status="not applicable", reason=str(error))
    except ForecauseError as error:
        return Finding(method, status="failed", reason=str(error))
    except Exception as error:
        # The error's own words may hold a path or a value, so they go to the log alone.
        _log.warning("%s failed: %s", method.title, error)
        reason = f"It stopped unexpectedly ({type(error).__name__})."
        return Finding(method, status="failed", reason=reason)
