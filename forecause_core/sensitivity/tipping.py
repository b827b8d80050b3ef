"""How much confounding would it take?"""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq

from forecause_core.arrays import Floats
from forecause_core.confounders import Confounder, Mixture, rho_from_sd
from forecause_core.errors import ForecauseError
from forecause_core.estimate import TAILS
from forecause_core.fitting.draws import Fit
from forecause_core.sensitivity.curves import MAX_SD, NORMAL, checked_sd, effect_along
from forecause_core.sensitivity.effects import SIGNS, adjusted, no_effect, solve

_POINTS = 120


@dataclass(frozen=True)
class TippingPoint:
    """Where the effect reaches ``threshold``. An SD is None if there is none up to ``max_sd``.

    Attributes
    ----------
    sd, rho : where the estimate reaches it; rho is negative in the opposite direction
    lower, upper : the 95% interval of that SD over the posterior draws
    interval_sd, interval_rho : where the effect's interval first touches it; 0 if it already does
    """

    sd: float | None
    rho: float | None
    lower: float | None
    upper: float | None
    interval_sd: float | None
    interval_rho: float | None
    direction: str
    threshold: float
    max_sd: float
    measure: str
    population: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def tipping_point(
    fit: Fit,
    shape: Confounder = NORMAL,
    *,
    threshold: float | None = None,
    measure: str = "risk_difference",
    population: str = "all",
    max_sd: float = MAX_SD,
) -> TippingPoint:
    """The least confounding of this shape that takes the effect to ``threshold``.

    The threshold defaults to no effect, and the direction is the one that leads towards it. The
    zero floor of a declared direction is left off, since with it the effect would never cross zero.
    """
    threshold = no_effect(measure) if threshold is None else float(threshold)
    if not math.isfinite(threshold):
        raise ForecauseError("The threshold must be a finite number.")
    start = adjusted(fit, population).measure(measure).estimate
    direction = "same" if start >= threshold else "opposite"
    sds, effect = _scan(fit, shape, direction, measure, population, max_sd)
    gap = SIGNS[direction] * (effect - threshold)
    summaries = np.column_stack([gap.mean(axis=1), np.quantile(gap, TAILS[0], axis=1)])
    sd, interval_sd = first_zero(sds, summaries)
    lower, upper = np.quantile(first_zero(sds, gap), TAILS, method="nearest")

    def exact_gap(sd: float) -> float:
        effects = solve(fit, shape.with_sd(sd), direction, population, floor=False)
        return effects.measure(measure).estimate - threshold

    # A lumpy mixture can put a kink between the curve's knots; then find the root by solving.
    if isinstance(shape, Mixture) and 0 < sd < np.inf and abs(exact_gap(sd)) > 1e-4:
        beyond = (x for x in (1.1 * sd, 1.5 * sd, max_sd) if SIGNS[direction] * exact_gap(x) < 0)
        far = next(beyond, None)
        sd = np.inf if far is None else brentq(exact_gap, 0, far, xtol=1e-4)

    def rho(sd: float) -> float | None:
        return SIGNS[direction] * float(rho_from_sd(sd)) + 0.0 if sd < np.inf else None

    return TippingPoint(
        finite(sd),
        rho(sd),
        finite(lower),
        finite(upper),
        finite(interval_sd),
        rho(interval_sd),
        direction,
        threshold,
        max_sd,
        measure,
        population,
    )


def masking_points(
    fit: Fit, shape: Confounder = NORMAL, *, population: str = "all"
) -> dict[str, float | None]:
    """For a null finding: in each direction, the SD at which the whole interval has left zero."""

    def leaves(direction: str) -> float | None:
        sds, effect = _scan(fit, shape, direction, "risk_difference", population, MAX_SD)
        trailing = np.quantile(SIGNS[direction] * effect, TAILS[1], axis=1, keepdims=True)
        return finite(first_zero(sds, trailing)[0])

    return {direction: leaves(direction) for direction in SIGNS}


def _scan(
    fit: Fit, shape: Confounder, direction: str, measure: str, population: str, max_sd: float
) -> tuple[Floats, Floats]:
    sds = np.tan(np.linspace(0, math.atan(checked_sd(max_sd)), _POINTS))
    return sds, effect_along(fit, shape, direction, measure, population, sds)


def first_zero(sds: Floats, gaps: Floats) -> Floats:
    """Where each column of ``gaps`` first falls to zero, or infinity."""
    after, columns = np.argmax(gaps <= 0, axis=0), np.arange(gaps.shape[1])
    before = np.maximum(after - 1, 0)
    high, low = gaps[before, columns], gaps[after, columns]
    share = high / np.where(after > 0, high - low, np.inf)
    # The effect is nearer to linear in the variance than in the SD.
    zero = np.sqrt(sds[before] ** 2 + share * (sds[after] ** 2 - sds[before] ** 2))
    return np.where(low <= 0, zero, np.inf)


def finite(sd: float) -> float | None:
    return float(sd) if sd < np.inf else None
