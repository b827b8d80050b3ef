"""The effect on a continuous outcome as selection grows, and where it tips.

Selection is given as a signed share of the variance in treatment: see ``Selection.from_shares``.
"""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from forecause_core.arrays import Floats
from forecause_core.errors import ForecauseError
from forecause_core.estimate import TAILS
from forecause_core.fitting.draws import Fit
from forecause_core.sensitivity.selection import MAX_SHARE, Selection
from forecause_core.sensitivity.tilting import solve
from forecause_core.sensitivity.tipping import finite, first_zero

_SCAN = 60


@dataclass(frozen=True, eq=False)
class SelectionCurve:
    """``draws`` is (points, draws), with every parameter at that point's ``share``."""

    population: str
    share: Floats
    draws: Floats

    def to_frame(self) -> pd.DataFrame:
        lower, upper = np.quantile(self.draws, TAILS, axis=1)
        columns = {"share": self.share, "estimate": self.draws.mean(axis=1)}
        return pd.DataFrame(columns | {"lower": lower, "upper": upper})


@dataclass(frozen=True, eq=False)
class SelectionContour:
    """Entry [i, j] is for ``shares[i]`` on the treated outcome, ``shares[j]`` on the other."""

    population: str
    shares: Floats
    estimate: Floats
    lower: Floats
    upper: Floats

    @property
    def covers_zero(self) -> Floats:
        return (self.lower <= 0) & (self.upper >= 0)


@dataclass(frozen=True)
class SelectionPoint:
    """Where the effect reaches ``threshold``. A share is None if there is none up to ``max_share``.

    Attributes
    ----------
    share, selection : where the estimate reaches it, with every parameter at that share
    lower, upper : the 95% interval of that share over the posterior draws
    interval_share : where the effect's interval first touches it; 0 if it already does
    sign : 1 if that selection favours treating rows with higher outcomes, -1 if with lower
    """

    share: float | None
    selection: Selection | None
    lower: float | None
    upper: float | None
    interval_share: float | None
    sign: int
    threshold: float
    max_share: float
    population: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def curve(
    fit: Fit, *, population: str = "all", max_share: float = MAX_SHARE, points: int = 40
) -> SelectionCurve:
    """The effect at ``points`` shares in each direction, and at zero."""

    def make() -> SelectionCurve:
        shares = _shares(max_share, points)
        effects = (solve(fit, Selection.throughout(fit, s), population=population) for s in shares)
        draws = np.array([each.mean_difference.draws for each in effects])
        return SelectionCurve(population, shares, draws)

    return fit.derived(("selection curve", population, max_share, points), make)


def contour(
    fit: Fit,
    *,
    zero: float = 0.0,
    population: str = "all",
    max_share: float = 0.2,
    points: int = 20,
) -> SelectionContour:
    """The effect over separate shares for the two arms, with the zero part's held at ``zero``."""
    shares = _shares(max_share, points)
    along = [
        solve(fit, Selection.from_shares(fit, share, share, zero), population=population)
        for share in shares
    ]
    treated, control = (np.array([each.mean_draws(arm) for each in along]) for arm in (0, 1))
    # Sorting first is several times faster than the partial sorts inside `quantile`.
    draws = np.sort(treated[:, None] - control)
    lower, upper = np.quantile(draws, TAILS, axis=2)
    return SelectionContour(population, shares, draws.mean(axis=2), lower, upper)


def tipping_point(
    fit: Fit, *, threshold: float = 0.0, population: str = "all", max_share: float = MAX_SHARE
) -> SelectionPoint:
    """The least share, the same for every parameter, that takes the effect to ``threshold``."""
    if not math.isfinite(threshold):
        raise ForecauseError("The threshold must be a finite number.")
    sign = 1 if solve(fit, population=population).mean_difference.estimate >= threshold else -1
    shares, draws = _scan(fit, sign, population, max_share)
    gap = sign * (draws - threshold)
    summaries = np.column_stack([gap.mean(axis=1), np.quantile(gap, TAILS[0], axis=1)])
    share, interval_share = map(finite, _first_share(shares, summaries))
    lower, upper = map(finite, np.quantile(_first_share(shares, gap), TAILS, method="nearest"))
    selection = None if share is None else Selection.throughout(fit, sign * share)
    return SelectionPoint(
        share, selection, lower, upper, interval_share, sign, threshold, max_share, population
    )


def masking_points(fit: Fit, *, population: str = "all") -> dict[int, float | None]:
    """For a null finding: by sign, the share at which the whole interval has left zero."""

    def leaves(sign: int) -> float | None:
        shares, draws = _scan(fit, sign, population, MAX_SHARE)
        trailing = np.quantile(sign * draws, TAILS[1], axis=1, keepdims=True)
        return finite(_first_share(shares, trailing)[0])

    return {sign: leaves(sign) for sign in (1, -1)}


def _shares(max_share: float, points: int) -> Floats:
    """Even in the square root, which the effect follows."""
    if not 0 < max_share <= 0.9:
        raise ForecauseError(f"max_share must be above 0 and at most 0.9, not {max_share}.")
    roots = np.arange(-points, points + 1) / points
    return max_share * roots * np.abs(roots)


def _scan(fit: Fit, sign: int, population: str, max_share: float) -> tuple[Floats, Floats]:
    found = curve(fit, population=population, max_share=max_share, points=_SCAN)
    return np.abs(found.share[_SCAN::sign]), found.draws[_SCAN::sign]


def _first_share(shares: Floats, gaps: Floats) -> Floats:
    # `first_zero` interpolates in the square of what it is given: here, the root of the share.
    return first_zero(shares**0.25, gaps) ** 4
