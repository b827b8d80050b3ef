"""Simulated studies whose outcome is a number, an ordered level or a time to an event.

Each outcome is a monotone function of one latent, U plus standard normal noise. So at every
threshold y, P(Y(t) > y | x, u) = Φ(b_t(x, y) + u), which is the method's own model. A time falls as
the latent rises, and there it is the chance of the event by y that has this form.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from scipy.stats import qmc

from forecause_core.confounders import Confounder, Normal, Sharkfin
from forecause_core.posterior import Fit
from forecause_core.simulation.designs import EFFECTS, check_request, risk
from forecause_core.study.study import FollowUp, Role, Study
from forecause_core.support.arrays import Flags, Floats
from forecause_core.support.errors import require_choice

NORMAL, SKEWED = Normal(0.5), Sharkfin(0.5, 0.1)
QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)
HEALTH_LEVELS = ("poor", "fair", "good", "very good", "excellent")
HORIZON, _STUDY_END = 5.0, 8.0
_CENSORED, _EVENT, _COMPETING = "censored", "relapse", "death"
_COVARIATES = ["x1", "x2", "x3", "x4", "x5"]
_FEWEST_ROWS = 20
# Sobol points from which the population's effects are computed.
_POPULATION_ROWS = 2**18
# Slices of the latent over which each row's effect is summed. A chance is right to about 0.003.
_SLICES = 2_000

# From covariates shaped (5, rows), a dose and the latent, to the outcome. The dose is 0 for the
# untreated, and for the treated is the sign of the effect.
Transform = Callable[[Floats, Any, Any], Floats]


def _index(x: Floats, dose: Any = 0.0) -> Floats:
    return x[4] + x[0] * np.sin(2 * x[3]) + 0.5 * x[1] + dose * (0.5 + 0.4 * x[2])


def treatment_index(x: Floats) -> Floats:
    """g, from covariates shaped (5, rows)."""
    return -0.1 + 0.5 * _index(x) + 0.5 * x[1]


def _normal(x: Floats, dose: Any, latent: Any) -> Floats:
    return 10 + 2 * (_index(x, dose) + latent)


def _lognormal(x: Floats, dose: Any, latent: Any) -> Floats:
    return 1_000 * np.exp(0.7 * (_index(x, dose) + latent))


def _heavy_tailed(x: Floats, dose: Any, latent: Any) -> Floats:
    """The noise has a kurtosis near 36, and a spread that varies with x2 and with the treatment."""
    return 2 * _index(x, dose) + np.exp(0.6 * x[1] + 0.2 * dose) * np.sinh(0.9 * latent)


def _counts(x: Floats, dose: Any, latent: Any) -> Floats:
    """About 40% are zeros, by a rule that differs from the one for the size of a count."""
    any_at_all = latent + 0.1 + 0.6 * x[1] + 0.4 * x[3] + 0.3 * dose > 0
    return any_at_all * np.floor(np.exp(1 + 0.5 * (_index(x, dose) + latent)))


def _levels(x: Floats, dose: Any, latent: Any) -> Floats:
    return 1.0 * np.searchsorted([-1.5, -0.4, 0.7, 1.9], _index(x, dose) + latent)


def _time(x: Floats, dose: Any, latent: Any) -> Floats:
    return 8 * np.exp(-0.8 * (_index(x, dose) + latent))


def _time_unless_prevented(x: Floats, dose: Any, latent: Any) -> Floats:
    """Infinite for the rows that have the competing event instead."""
    excess = _index(x, dose) + latent - 0.1 - 0.4 * x[3]
    with np.errstate(divide="ignore"):
        return 4 / np.expm1(np.maximum(excess, 0))


@dataclass(frozen=True)
class OutcomeDesign:
    """``kind`` is "continuous", "levels" or "time". ``effect`` is the default key of EFFECTS."""

    title: str
    transform: Transform
    kind: str = "continuous"
    rows: int = 1_600
    effect: str = "harmful"
    competing: bool = False

    @property
    def keywords(self) -> dict[str, Any]:
        if self.kind == "time":
            competing = {"competing": _COMPETING} if self.competing else {}
            return {"time": "time", "horizon": HORIZON, "event": _EVENT, **competing}
        return {"order": list(HEALTH_LEVELS)} if self.kind == "levels" else {}

    def averaged(self, outcome: Floats) -> dict[str, Floats]:
        """The values whose means are contrasted, by the name of their difference."""
        if self.kind == "time":
            return {
                "risk_difference": 1.0 * (outcome <= HORIZON),
                "restricted_mean_difference": np.minimum(outcome, HORIZON),
            }
        higher = list(enumerate(HEALTH_LEVELS))[1:] if self.kind == "levels" else []
        chances = {f"at_least_{name}": 1.0 * (outcome >= place) for place, name in higher}
        return {"mean_difference": outcome, **chances}


OUTCOME_DESIGNS = {
    "normal": OutcomeDesign("Normal, as in Heckman's selection model", _normal),
    "lognormal": OutcomeDesign("Lognormal", _lognormal),
    "heavy_tailed": OutcomeDesign("Heavy-tailed, with a spread that varies", _heavy_tailed),
    "counts": OutcomeDesign("Counts with many zeros", _counts),
    "levels": OutcomeDesign("Five ordered levels", _levels, "levels"),
    "time": OutcomeDesign("A time to an event, with censoring", _time, "time"),
    "competing": OutcomeDesign(
        "A time to an event, with a competing event", _time_unless_prevented, "time", competing=True
    ),
    "null_20": OutcomeDesign("No effect, in 20 rows", _normal, rows=20, effect="none"),
    "null_60": OutcomeDesign("No effect, in 60 rows", _normal, rows=60, effect="none"),
}


@dataclass(frozen=True, eq=False)
class OutcomeSimulation:
    """A sample from a population. ``truth`` is for the sampled rows, and ``effects`` is not.

    Attributes
    ----------
    frame : what an analyst would see: x1 to x5, "treated", "outcome" and, for a time, "time"
    dose : the sign of the effect
    """

    design: OutcomeDesign
    frame: pd.DataFrame
    confounder: Confounder
    dose: float

    @property
    def covariates(self) -> pd.DataFrame:
        return self.frame[_COVARIATES]

    @property
    def keywords(self) -> dict[str, Any]:
        """How to describe the outcome to ``fit``, such as ``{"time": "time", "horizon": 5}``."""
        return self.design.keywords

    @property
    def effects(self) -> dict[str, dict[str, float]]:
        """The population's true effects, for "all" and for the "treated".

        A number has "mean_difference" and "quantile_0.1" to "quantile_0.9". Levels have
        "at_least_fair" and so on, and the "mean_difference" of their positions. A time has
        "risk_difference" and "restricted_mean_difference" at the horizon. That mean is of the time
        without the event, which a competing event does not end.
        """
        found = _population_truth(self.design, self.confounder, self.dose)
        return {who: dict(effects) for who, effects in found.items()}

    @cached_property
    def truth(self) -> pd.DataFrame:
        """Each row's effects given its covariates: those of ``effects``, but for the quantiles."""
        edges = np.linspace(-7, 7, _SLICES + 1) * np.hypot(1, self.confounder.sd)
        chances = -np.diff(risk(-edges, self.confounder))
        x, design = self.covariates.to_numpy().T, self.design
        totals: dict[str, Floats] = {}
        for part in np.array_split(np.arange(_SLICES), len(self.frame) // 500 + 1):
            latents = (edges[part, None] + edges[part + 1, None]) / 2
            one, zero = (design.averaged(design.transform(x, d, latents)) for d in (self.dose, 0))
            totals = {
                key: totals.get(key, 0) + chances[part] @ (one[key] - zero[key]) for key in one
            }
        return pd.DataFrame(totals)

    def truth_for(self, fit: Fit) -> tuple[pd.DataFrame, float]:
        """Each row's true value of the fit's own difference, and the population's."""
        key = name = fit.outcome.difference.key
        if self.design.kind == "levels":
            name = f"at_least_{HEALTH_LEVELS[int(fit.outcome.at)]}"
        return self.truth[name].to_frame(key), self.effects["all"][name]

    def study(self) -> Study:
        frame, seen, kind = self.frame, self.frame.outcome, self.design.kind
        roles, treated = (Role("treated", "1", "0"), Role("outcome")), frame.treated.to_numpy() == 1
        if kind != "continuous":
            seen = seen.map(HEALTH_LEVELS.index) if kind == "levels" else seen == _EVENT
        study = Study(*roles, treated, seen.to_numpy(float), self.covariates, frame.iloc[:, :0])
        if kind != "time":
            return replace(study, levels=HEALTH_LEVELS if kind == "levels" else None, audit=None)  # type: ignore[arg-type]
        competing = frame.outcome.to_numpy() == _COMPETING, self.keywords.get("competing")
        follow_up = FollowUp("time", frame.time.to_numpy(), HORIZON, *competing)
        outcome = Role("outcome", _EVENT, _CENSORED)
        return replace(study, outcome=outcome, follow_up=follow_up, audit=None)  # type: ignore[arg-type]


def _people(uniforms: Floats, confounder: Confounder) -> tuple[Floats, Floats, Floats]:
    """From (7, rows) uniforms: the covariates, the chance of treatment, and the latent."""
    x, (nodes, weights) = 2 * uniforms[:5] - 1, confounder.rule()
    u = np.quantile(nodes, uniforms[5], weights=weights, method="inverted_cdf")
    return x, ndtr(treatment_index(x) + u), u + ndtri(uniforms[6])


@lru_cache(maxsize=64)
def _population_truth(
    design: OutcomeDesign, confounder: Confounder, dose: float
) -> dict[str, dict[str, float]]:
    uniforms = qmc.Sobol(7, bits=52, rng=0).random(_POPULATION_ROWS).T
    x, propensity, latent = _people(uniforms, confounder)

    def summaries(dose: float, weights: Floats) -> pd.Series:
        outcome = design.transform(x, dose, latent)
        found = {key: np.average(y, weights=weights) for key, y in design.averaged(outcome).items()}
        if design.kind == "continuous":
            quantiles = np.quantile(outcome, QUANTILES, weights=weights, method="inverted_cdf")
            found |= {f"quantile_{q}": y for q, y in zip(QUANTILES, quantiles, strict=True)}
        return pd.Series(found)

    return {
        who: dict((summaries(dose, weights) - summaries(0, weights)).astype(object))
        for who, weights in {"all": np.ones(_POPULATION_ROWS), "treated": propensity}.items()
    }


def _followed(
    event: Floats, x: Floats, treated: Flags, random: np.random.Generator
) -> dict[str, Floats]:
    """What is seen of these event times. Treated rows, and rows at high risk, are lost sooner."""
    never = np.isinf(event)
    end = np.where(never, random.exponential(7 * np.exp(-0.5 * x[0] - 0.3 * x[4])), event)
    lost = random.exponential(14 * np.exp(-0.5 * treated - 0.9 * x[4] - 0.5 * x[1]))
    time = np.minimum(end, np.minimum(lost, _STUDY_END))
    return {
        "outcome": np.select([time < end, never], [_CENSORED, _COMPETING], _EVENT),
        "time": time,
    }


def simulate_outcome(
    design: str,
    rows: int | None = None,
    *,
    effect: str | None = None,
    confounder: Confounder = NORMAL,
    seed: int = 0,
) -> OutcomeSimulation:
    """Draw a study. A "harmful" effect raises a number or a level, and hastens an event."""
    require_choice("design", design, OUTCOME_DESIGNS)
    chosen, random = OUTCOME_DESIGNS[design], np.random.default_rng(seed)
    effect = effect or chosen.effect
    check_request(rows, effect, fewest=_FEWEST_ROWS)
    x, propensity, latent = _people(random.random((7, rows or chosen.rows)), confounder)
    treated = random.random(len(latent)) < propensity
    outcome = chosen.transform(x, EFFECTS[effect] * treated, latent)
    seen = {
        "outcome": np.array(HEALTH_LEVELS)[outcome.astype(int)]
        if chosen.kind == "levels"
        else outcome
    }
    if chosen.kind == "time":
        seen = _followed(outcome, x, treated, random)
    frame = pd.DataFrame(x.T, columns=_COVARIATES).assign(treated=treated.astype(int), **seen)
    return OutcomeSimulation(chosen, frame, confounder, EFFECTS[effect])
