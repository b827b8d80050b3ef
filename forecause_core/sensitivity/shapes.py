"""Which shape of confounder does the most, and the least, at a given SD?"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from forecause_core.arrays import Floats
from forecause_core.confounders import Confounder, Laplace, Mixture, Normal, Sharkfin
from forecause_core.errors import ForecauseError
from forecause_core.fitting.draws import Fit
from forecause_core.progress import Listener, Progress, ignore
from forecause_core.sensitivity.averages import Averager
from forecause_core.sensitivity.curves import MAX_SD
from forecause_core.sensitivity.effects import (
    SIGNS,
    Effects,
    adjusted,
    choose_direction,
    contrast,
    solve,
)
from forecause_core.sensitivity.surfaces import pushes

# A rare enough component can hold all the variance and do nothing, so weights have a minimum.
MIN_WEIGHT = 0.01
_STARTS, _STEPS = 48, 45


@dataclass(frozen=True)
class Shapes:
    """The effects under the shapes that moved the estimate most and least.

    They are the extremes found by a search, not proven bounds, and have no zero floor.
    """

    worst: Effects
    mildest: Effects
    tried: int


def search_shapes(
    fit: Fit,
    sd: float,
    direction: str | None = None,
    *,
    population: str = "all",
    progress: Listener = ignore,
) -> Shapes:
    """Search the families, and mixtures of two and three normals, by the risk difference."""
    direction = choose_direction(fit, direction, population)
    if not 0 < sd <= MAX_SD:
        raise ForecauseError(f"To compare shapes, choose an SD above 0 and at most {MAX_SD:g}.")
    averager, sign = Averager.of(fit), SIGNS[direction]
    families = [
        Normal(sd),
        Laplace(sd),
        *(Sharkfin(sd, q) for q in (0.01, 0.1, 0.3, 0.7, 0.9, 0.99)),
    ]
    planned = len(families) + 2 * (_STARTS + 2 * _STEPS)
    tried: list[tuple[float, Confounder]] = []

    def left(shape: Confounder) -> float:
        risks = averager.risks([pushes(shape, sd, sign * sd)], population, mean_only=True)
        tried.append((sign * contrast(risks, "risk_difference").item(), shape))
        progress(Progress(min(len(tried) / planned, 1), "Trying shapes"))
        return tried[-1][0]

    def objective(point: Floats, aim: int) -> float:
        return aim * left(_mixture(point, sd))

    for shape in families:
        left(shape)
    random = np.random.default_rng(0)
    for dimensions in (2, 4):
        # The extremes tend to lie at the edges of the box, so the starts favour them.
        starts = random.beta(0.5, 0.5, (_STARTS, dimensions))
        values = np.array([objective(start, 1) for start in starts])
        for aim in (1, -1):
            best = starts[np.argmin(aim * values)]
            simplex = np.vstack([best, best + np.diag(np.where(best > 0.5, -0.15, 0.15))])
            options = {"maxfev": _STEPS, "initial_simplex": simplex, "xatol": 1e-3, "fatol": 1e-6}
            box = [(0, 1)] * dimensions
            minimize(objective, best, (aim,), "Nelder-Mead", bounds=box, options=options)
    tried.sort(key=lambda entry: entry[0])
    worst, mildest = (solve(fit, tried[i][1], direction, population, floor=False) for i in (0, -1))
    return Shapes(worst, mildest, len(tried))


def no_assumption_bounds(fit: Fit, population: str = "all") -> tuple[float, float]:
    """Manski's bounds on the risk difference: each unseen risk could be anything from 0 to 1."""
    treated = adjusted(fit, "treated").risk_treated.estimate
    controls = adjusted(fit, "controls").risk_control.estimate
    share = {"all": float(fit.mean_propensity.mean()), "treated": 1.0, "controls": 0.0}[population]
    lower = share * (treated - 1) - (1 - share) * controls
    return lower, lower + 1


def _mixture(point: Floats, sd: float) -> Mixture:
    """Two or four numbers in (0, 1): the components' width, the weights, and the middle mean."""
    if len(point) == 2:
        shares, means = _split(point[1]), [-1.0, 1.0]
    else:
        (middle, outer), sides = _split(point[2]), _split(point[1])
        shares, means = [outer * sides[0], middle, outer * sides[1]], [-1.0, 2 * point[3] - 1, 1.0]
    weights = MIN_WEIGHT + (1 - MIN_WEIGHT * len(means)) * np.array(shares)
    width = 0.05 + 0.9 * point[0]
    centres = Mixture(weights, means, [0.0] * len(means)).with_sd(sd * (1 - width**2) ** 0.5)
    return Mixture(weights, centres.means, [sd * width] * len(means))


def _split(x: float) -> list[float]:
    """Two shares, with finer steps near 0 and 1, where the effect changes fastest."""
    share = float(np.sin(np.pi * x / 2) ** 2)
    return [share, 1 - share]
