"""The effect on a continuous outcome, given a fit and an assumed selection."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from forecause_core.arrays import Floats, Indices
from forecause_core.errors import ForecauseError
from forecause_core.estimate import TAILS, Estimate
from forecause_core.fitting.continuous import ARMS, ContinuousFit
from forecause_core.fitting.draws import Fit
from forecause_core.sensitivity.effects import require_choice
from forecause_core.sensitivity.potential import Potential, interpolated, row_means
from forecause_core.sensitivity.selection import NO_ZERO_PART, Selection, require_continuous
from forecause_core.sensitivity.solver import POPULATIONS, Totals

DIFFERENCE = "mean_difference"
LEVELS = (0.1, 0.25, 0.5, 0.75, 0.9)
_COLUMNS = ("mean_treated", "mean_control", DIFFERENCE)
NO_SELECTION = Selection()
_LIMIT = 0.95
# Enough to bracket a quantile within one cell of its CDF.
_HALVINGS = 9


@dataclass(frozen=True, eq=False, repr=False)
class Tilted:
    """What ``solve`` returns for a continuous outcome. Each figure is computed when asked for.

    Averages and quantiles are for ``population``. A row's own figures take its arm into account:
    the outcome that it shows follows the fitted model, and the other one is tilted.
    """

    fit: ContinuousFit
    selection: Selection
    population: str
    measures: ClassVar = (DIFFERENCE,)

    @cached_property
    def mean_treated(self) -> Estimate:
        """The population's mean outcome if all of it were treated."""
        return Estimate.from_draws(self.mean_draws(0))

    @cached_property
    def mean_control(self) -> Estimate:
        """The population's mean outcome if none of it were."""
        return Estimate.from_draws(self.mean_draws(1))

    @cached_property
    def mean_difference(self) -> Estimate:
        return Estimate.from_draws(self.mean_draws(0) - self.mean_draws(1))

    def measure(self, name: str) -> Estimate:
        require_choice("measure", name, _COLUMNS)
        return getattr(self, name)

    def mean_draws(self, arm: int) -> Floats:
        tilts = self.selection.tilts(arm)
        return np.sum([share * part.mean(*tilts) for share, part in self._parts(arm)], axis=0)

    def quantile_effects(self, levels: Sequence[float] = LEVELS) -> pd.DataFrame:
        """At each level: the quantile if ``treated``, if ``control``, and their difference.

        It compares two distributions, and is not the effect on the rows at that quantile.
        """
        wanted = np.atleast_1d(np.asarray(levels, float))
        if not (wanted.size and wanted.min() >= 0.001 and wanted.max() <= 0.999):
            raise ForecauseError("Give quantile levels from 0.001 to 0.999, such as [0.5].")
        treated, control = (self._quantiles(arm, wanted) for arm in (0, 1))
        lower, upper = np.quantile(treated - control, TAILS, axis=0)
        treated, control = treated.mean(axis=0), control.mean(axis=0)
        columns = {"level": wanted, "treated": treated, "control": control}
        columns |= {"estimate": treated - control, "lower": lower, "upper": upper}
        return pd.DataFrame(columns)

    def distributions(self, arm: str, values: Sequence[float] | Floats) -> pd.DataFrame:
        """The posterior mean CDF at ``values`` of the outcome if "treated", or if "control".

        ``observed`` is among the rows of that arm, and ``implied`` among those of the other.
        """
        require_choice("arm", arm, ARMS)
        outcomes = np.asarray(values, float)
        places = np.log(outcomes.clip(1e-300)) if self.fit.two_part else outcomes - self.fit.origin
        columns = {"value": outcomes}
        for name, seen in (("observed", True), ("implied", False)):
            cdf = self._cdf_at(ARMS.index(arm), seen, places).mean(axis=0)
            columns[name] = np.where(self.fit.two_part & (outcomes < 0), 0, cdf)
        return pd.DataFrame(columns)

    def row_draws(self, rows: Indices) -> Floats:
        """The means if treated and if not, shaped (2, rows, draws), at these positions."""
        return np.array(
            [row_means(self.fit, arm, rows, *self.selection.tilts(arm)) for arm in (0, 1)]
        )

    def for_rows(self, rows: Indices) -> Totals:
        """The means over all the rows at these positions, for ``subgroups`` and ``effect_by``."""
        if self.population != "all":
            raise ForecauseError('Groups are compared over all rows. Solve with population="all".')
        sums, each = np.zeros((2, self.fit.draws)), []
        for block in _blocks(rows):
            means = self.row_draws(block)
            sums += means.sum(axis=1)
            each.append(means.mean(axis=2).T)
        treated, control = sums / len(rows)
        return Totals(treated, control, np.empty(0), 0.0, np.concatenate(each))

    def to_frame(self, intervals: bool = False) -> pd.DataFrame:
        """Each row's posterior mean outcome if treated and if not, and their difference.

        With ``intervals``, each also gets ``_lower`` and ``_upper`` columns.
        """
        blocks = _blocks(np.arange(self.fit.rows))
        return pd.concat(self.row_frame(block, intervals) for block in blocks)

    def row_frame(self, rows: Indices, intervals: bool = True) -> pd.DataFrame:
        """``to_frame`` for the rows at these positions."""
        treated, control = self.row_draws(rows)
        draws = dict(zip(_COLUMNS, (treated, control, treated - control), strict=True))
        columns = {name: own.mean(axis=1) for name, own in draws.items()}
        for name in draws if intervals else ():
            columns[f"{name}_lower"], columns[f"{name}_upper"] = np.quantile(draws[name], TAILS, 1)
        return pd.DataFrame(columns, index=self.fit.index[rows])

    def to_dict(self) -> dict[str, Any]:
        return {
            "distribution": "two_part" if self.fit.two_part else "normal",
            "selection": asdict(self.selection),
            "shares": self.selection.shares(self.fit),
            "population": self.population,
            **{name: self.measure(name).to_dict() for name in _COLUMNS},
            "quantile_effects": self.quantile_effects().to_dict("records"),
        }

    def __repr__(self) -> str:
        return (
            f"Tilted({self.selection}, population={self.population!r}, "
            f"mean_difference={self.mean_difference})"
        )

    def _parts(self, arm: int) -> Iterator[tuple[float, Potential]]:
        """The population's treated rows and its controls, each with its share of it."""
        parts = [
            Potential.of(self.fit, arm, seen=arm == group)
            for group, counted in enumerate(POPULATIONS[self.population])
            if counted
        ]
        return ((part.rows / sum(each.rows for each in parts), part) for part in parts)

    @cached_property
    def _cdfs(self) -> dict[tuple[int, bool], tuple[Floats, float, Floats]]:
        return {
            (arm, seen): Potential.of(self.fit, arm, seen).cdf(*self.selection.tilts(arm))
            for arm in (0, 1)
            for seen in (True, False)
        }

    def _cdf_at(self, arm: int, seen: bool, places: Floats) -> Floats:
        first, step, cdf = self._cdfs[arm, seen]
        return interpolated(cdf, (places - first[:, None]).astype(np.float32) / np.float32(step))

    def _quantiles(self, arm: int, levels: Floats) -> Floats:
        """Shaped (draws, levels), by bisection on every draw's CDF at once."""
        parts = [(share, part.seen) for share, part in self._parts(arm)]
        grids = [self._cdfs[arm, seen] for _, seen in parts]
        start = min(first.min() for first, _, _ in grids)
        width = max(first.max() + step * cdf.shape[1] for first, step, cdf in grids) - start

        def cdf(places: Floats) -> Floats:
            return np.sum([share * self._cdf_at(arm, seen, places) for share, seen in parts], 0)

        low = np.full((self.fit.draws, len(levels)), start)
        zero = cdf(low) >= levels
        for _ in range(_HALVINGS):
            width /= 2
            low += width * (cdf(low + width) < levels)
        below, above = cdf(low), cdf(low + width)
        places = low + width * ((levels - below) / np.maximum(above - below, 1e-12)).clip(0, 1)
        return np.where(zero, 0, np.exp(places)) if self.fit.two_part else self.fit.origin + places


def solve(fit: Fit, selection: Selection = NO_SELECTION, *, population: str = "all") -> Tilted:
    """The effect if ``logit P(treated | Y(t) = y, x) = a_t(x) + gamma_t y``.

    The density of Y(0) among the treated is then the controls' times exp(gamma_control y), and
    that of Y(1) among the controls is the treated's times exp(-gamma_treated y), normalised.

    Parameters
    ----------
    population
        "all", "treated" or "controls".
    """
    continuous = require_continuous(fit)
    if not isinstance(selection, Selection):
        raise ForecauseError(
            "This outcome is continuous. Give the confounding as a Selection, such as "
            "Selection.from_shares(fit, control=0.02, treated=0.02)."
        )
    require_choice("population", population, POPULATIONS)
    if not continuous.two_part and (selection.omega_control or selection.omega_treated):
        raise ForecauseError(NO_ZERO_PART)
    if max(map(abs, selection.shares(fit).values())) > _LIMIT:
        raise ForecauseError(
            f"This selection would explain over {_LIMIT:.0%} of the variance in treatment. Check "
            "its units: gamma is per unit of the outcome, or of its log in a two-part fit."
        )
    return Tilted(continuous, selection, population)


def _blocks(rows: Indices) -> list[Indices]:
    return np.array_split(rows, 1 + len(rows) // 2048)
