"""The checks that cost little enough to stand beside every headline."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from forecause_core.arrays import Flags, Floats
from forecause_core.estimate import Estimate
from forecause_core.fitting.convergence import Convergence
from forecause_core.fitting.draws import Fit
from forecause_core.sensitivity.effects import Effects
from forecause_core.sensitivity.solver import POPULATIONS
from forecause_core.sensitivity.tilting import Tilted

# With more of a population than this unsupported, its effect is called extrapolation.
POOR_OVERLAP = 0.25


@dataclass(frozen=True, eq=False)
class Overlap:
    """A row has support if its propensity lies from ``low`` to ``high``.

    ``unsupported`` gives, for each population, the share with no counterpart in the other arm.
    """

    low: float
    high: float
    supported: Flags
    unsupported: dict[str, float]

    def poor(self, population: str) -> bool:
        return self.unsupported[population] > POOR_OVERLAP


@dataclass(frozen=True)
class DirectionCheck:
    """``effect`` is an adjusted risk difference that does not assume the declared direction."""

    effect: Estimate
    contradicted: bool
    confirmed: bool


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """``convergence`` is by measure. It and ``direction`` are empty where they do not apply."""

    convergence: dict[str, Convergence]
    overlap: Overlap
    direction: DirectionCheck | None

    def to_dict(self) -> dict[str, Any]:
        direction = self.direction and {
            "effect": self.direction.effect.to_dict(),
            "contradicted": self.direction.contradicted,
        }
        return {
            "convergence": {name: asdict(check) for name, check in self.convergence.items()},
            "share_without_support": self.overlap.unsupported,
            "declared_direction": direction,
        }


def diagnose(effects: Effects | Tilted, averages: dict[str, Estimate] | None = None) -> Diagnostics:
    """Convergence of these effects' averages, overlap, and the data's view of a declared sign.

    ``averages`` stands in for the effects' own, by measure.
    """
    fit = effects.fit
    averages = averages or {name: effects.measure(name) for name in effects.measures}
    checks = {name: convergence(fit, average) for name, average in averages.items()}
    found = {name: check for name, check in checks.items() if check}
    return Diagnostics(found, overlap(fit), check_direction(fit))


def by_chain(fit: Fit, average: Estimate) -> Floats:
    return np.reshape(np.asarray(average.draws), (fit.chains, -1))


def convergence(fit: Fit, average: Estimate) -> Convergence | None:
    """None for another classifier's draws, whose chains are unknown."""
    return Convergence.of(by_chain(fit, average)) if fit.settings else None


def overlap(fit: Fit) -> Overlap:
    """Support ends at a propensity of 1%, or at a quarter of an arm's share if that is less.

    It ends sooner where the other arm runs out: a small study cannot show a chance to be under 1%,
    but it can show that no such row was treated.
    """

    def make() -> Overlap:
        e = fit.mean_propensity
        low, high = _least_chance(e), 1 - _least_chance(1 - e)
        if (study := fit.study) and 0 < study.treated.sum() < fit.rows:
            low, high = max(low, e[study.treated].min()), min(high, e[~study.treated].max())
        unsupported = {}
        for name, (of_treated, of_controls) in POPULATIONS.items():
            lacking = (e > high) * of_treated + (e < low) * of_controls
            weights = of_treated * e + of_controls * (1 - e)
            unsupported[name] = float(np.average(lacking, weights=weights))
        return Overlap(float(low), float(high), (low <= e) & (e <= high), unsupported)

    return fit.derived("overlap", make)


def _least_chance(chances: Floats) -> float:
    """The arm's share is among the rows that pass, so that they pass again when taken alone."""
    least = 0.0
    while (raised := min(0.01, float(chances[chances >= least].mean()) / 4)) > least:
        least = raised
    return least


def with_support(fit: Fit) -> Fit:
    """The fit, restricted to the rows that have counterparts in the other arm."""
    supported = overlap(fit).supported
    return fit if supported.all() else fit.derived("supported", lambda: fit.select(supported))


def check_direction(fit: Fit) -> DirectionCheck | None:
    """Regress the outcome's residual on the treatment's (Robinson, 1988), which imposes no sign."""
    study = fit.study
    if fit.monotone is None or study is None:
        return None

    def make() -> DirectionCheck:
        e, p1, p0 = fit.means
        treatment, outcome = study.treated - e, study.response - (e * p1 + (1 - e) * p0)
        slope = float(treatment @ outcome / (treatment @ treatment))
        error = np.linalg.norm(treatment * (outcome - slope * treatment)) / (treatment @ treatment)
        effect = Estimate(slope, slope - 1.96 * float(error), slope + 1.96 * float(error))
        agrees, clear = (slope > 0) == (fit.monotone == "increasing"), not effect.covers(0)
        return DirectionCheck(effect, clear and not agrees, clear and agrees)

    return fit.derived("direction", make)
