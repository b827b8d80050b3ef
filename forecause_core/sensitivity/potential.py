"""One potential outcome among one arm's rows, summed once so that a tilt never visits the rows."""

from functools import cached_property

import numpy as np
from scipy import fft
from scipy.special import logit, ndtr

from forecause_core.arrays import Floats, Indices
from forecause_core.fitting.continuous import ContinuousFit
from forecause_core.fitting.residuals import Residuals

# Grid sizes: the locations and the residuals' centres together, then the log-odds of being above
# zero for the mean and for the distribution.
_CELLS, _MEAN_NODES, _CDF_NODES = 384, 256, 32
_TAIL_SDS = 5
_CELLS_PER_BLOCK = 1_000_000


def tilted_chance(chance: Floats, omega: float) -> Floats:
    """The chance once ``omega`` is added to its log-odds."""
    return chance / (chance + (1 - chance) * np.exp(-omega))


def row_means(fit: ContinuousFit, arm: int, rows: Indices, k: float, omega: float) -> Floats:
    """Each row's mean outcome in this arm, shaped (rows, draws), tilted where it is unseen."""
    own, locations = fit.seen_in(arm)[rows, None], fit.locations[arm, rows].astype(float)
    seen, unseen = fit.residuals[arm], fit.residuals[arm].tilted(k)
    if not fit.two_part:
        return fit.origin + locations + np.where(own, seen.mean, unseen.mean)
    chance = fit.positive(arm, rows)
    chance = np.where(own, chance, tilted_chance(chance, omega))
    factors = fit.corrections[arm] * [seen.mean_of_exp, unseen.mean_of_exp]
    return chance * np.exp(locations) * np.where(own, *factors)


class Potential:
    """The outcome of ``arm`` among the rows that show it, or among the other arm's rows."""

    def __init__(self, fit: ContinuousFit, arm: int, seen: bool) -> None:
        self._fit, self._arm, self.seen = fit, arm, seen
        self._rows = np.flatnonzero(fit.seen_in(arm) == seen)
        self.rows = len(self._rows)

    @classmethod
    def of(cls, fit: ContinuousFit, arm: int, seen: bool) -> "Potential":
        return fit.derived(("potential", arm, seen), lambda: cls(fit, arm, seen))

    def mean(self, k: float, omega: float) -> Floats:
        """The mean over these rows for each draw."""
        residuals = self._residuals(k)
        if not self._fit.two_part:
            return self._fit.origin + self._sums[:, 0] + residuals.mean
        factor = self._fit.corrections[self._arm, int(not self.seen)] * residuals.mean_of_exp
        return self._sums @ self._gains(omega, _MEAN_NODES) * factor

    def cdf(self, k: float, omega: float) -> tuple[Floats, float, Floats]:
        """Each draw's first place, the step between places, and the CDF there as (draws, places).

        Places are the outcome less the fit's origin. In a two-part fit they are its log, and the
        CDF starts at the chance of zero.
        """
        if self.seen:
            return self._seen_cdf
        return self._cdf(k, omega)

    @cached_property
    def _seen_cdf(self) -> tuple[Floats, float, Floats]:
        return self._cdf(0, 0)

    def _cdf(self, k: float, omega: float) -> tuple[Floats, float, Floats]:
        """Convolve the rows' locations with the residuals' centres and their normal."""
        low, step, histograms = self._histograms
        residuals = self._residuals(k)
        masses = self._gains(omega, histograms.shape[1]).astype(np.float32) @ histograms
        first = residuals.centres.min(axis=0) - _TAIL_SDS * residuals.sd
        centres = _binned((residuals.centres - first) / step, residuals.weights, _CELLS)
        # Binning twice adds a variance of step²/6 each time, and summing cells takes step²/12 off.
        variances = np.maximum((residuals.sd / step) ** 2 - 1 / 4, 0)
        normal = np.exp(np.outer(-2 * variances, (np.pi * fft.rfftfreq(_CELLS)) ** 2), dtype="f4")
        spectrum = fft.rfft(masses, _CELLS) * fft.rfft(centres.astype(np.float32)) * normal
        cells = fft.irfft(spectrum).clip(0).cumsum(axis=1)
        above_zero = masses.sum(axis=1, keepdims=True).clip(max=1)
        return low + first + step / 2, step, 1 - above_zero * (1 - cells / cells[:, -1:])

    def _residuals(self, k: float) -> Residuals:
        residuals = self._fit.residuals[self._arm]
        return residuals if self.seen else residuals.tilted(k)

    def _gains(self, omega: float, nodes: int) -> Floats:
        """How many times likelier a positive outcome becomes, at each node of the log-odds."""
        if self.seen or not self._fit.two_part:
            return np.ones(nodes)
        chance = 1 / (1 + np.exp(-np.linspace(*self._odds_range, nodes)))
        return tilted_chance(chance, omega) / chance

    @cached_property
    def _odds_range(self) -> tuple[float, float]:
        probits = self._fit.probits[1 + self._arm]
        low, high = logit(ndtr([probits.min(), probits.max()], dtype=float)).clip(-9, 9)
        return low, high + 1e-6

    def _node(self, chance: Floats, nodes: int) -> Floats:
        low, high = self._odds_range
        return (logit(chance).clip(low, high) - low) / (high - low) * (nodes - 1)

    def _blocks(self) -> list[Indices]:
        return np.array_split(self._rows, 1 + self.rows * self._fit.draws // _CELLS_PER_BLOCK)

    @cached_property
    def _sums(self) -> Floats:
        """The rows' mean location as (draws, 1), or their mean amount as (draws, nodes)."""

        def total(rows: Indices) -> Floats:
            locations = self._fit.locations[self._arm, rows].astype(float)
            if not self._fit.two_part:
                return locations.sum(axis=0)[:, None]
            chance = self._fit.positive(self._arm, rows)
            return _binned(self._node(chance, _MEAN_NODES), chance * np.exp(locations), _MEAN_NODES)

        return sum(map(total, self._blocks()), np.zeros(1)) / self.rows

    @cached_property
    def _histograms(self) -> tuple[float, float, Floats]:
        """The first cell, the step, and the rows' shares as (draws, log-odds nodes, cells)."""
        fit, residuals = self._fit, self._fit.residuals[self._arm]
        locations = fit.locations[self._arm]
        low = float(locations.min(axis=1)[self._rows].min())
        width = float(locations.max(axis=1)[self._rows].max()) - low
        noise = (np.ptp(residuals.centres, axis=0) + 2 * _TAIL_SDS * residuals.sd).max()
        step = (width + noise) / (_CELLS - 3)
        cells, nodes = int(width / step) + 2, _CDF_NODES if fit.two_part and not self.seen else 1

        def total(rows: Indices) -> Floats:
            places = (locations[rows].astype(float) - low) / step
            chance = fit.positive(self._arm, rows) if fit.two_part else np.ones_like(places)
            if nodes == 1:
                return _binned(places, chance, cells)
            node, part = _between(self._node(chance, nodes), nodes)
            below = _binned(places + cells * node, chance * (1 - part), nodes * cells)
            return below + _binned(places + cells * (node + 1), chance * part, nodes * cells)

        shares = sum(map(total, self._blocks()), np.zeros(1)) / self.rows
        return low, step, shares.reshape(fit.draws, nodes, cells).astype(np.float32)


def interpolated(table: Floats, places: Floats) -> Floats:
    """Each row of ``table`` at its own fractional positions, level beyond its ends."""
    size = table.shape[1]
    left, part = _between(places.clip(0, size - 1), size)
    left += size * np.arange(len(table))[:, None]
    below = table.take(left)
    return below + part * (table.take(left + 1) - below)


def _between(places: Floats, size: int) -> tuple[Indices, Floats]:
    left = np.minimum(places.astype(np.intp), size - 2)
    return left, places - left


def _binned(places: Floats, weights: Floats, size: int) -> Floats:
    """Share (items, draws) weights between the two nearest cells, giving (draws, size)."""
    draws = places.shape[1]
    left, part = _between(places, size)
    left = (left + size * np.arange(draws)).ravel()
    below = np.bincount(left, (weights * (1 - part)).ravel(), draws * size)
    above = np.bincount(left + 1, (weights * part).ravel(), draws * size)
    return (below + above).reshape(draws, size)
