"""The effect of the treatment, given a fit and an assumed confounder."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from forecause_core.arrays import Floats, Indices
from forecause_core.confounders import Confounder, Normal
from forecause_core.errors import ForecauseError
from forecause_core.estimate import TAILS, Estimate
from forecause_core.fitting.draws import Fit
from forecause_core.sensitivity.averages import LARGE, Averager
from forecause_core.sensitivity.solver import POPULATIONS, Solver, Totals
from forecause_core.sensitivity.surfaces import pushes

SIGNS = {"same": 1.0, "opposite": -1.0}
MEASURES = {
    "risk_difference": "risk difference",
    "risk_ratio": "risk ratio",
    "mean_inducement_ratio": "mean inducement ratio",
}


@dataclass(frozen=True, eq=False, repr=False)
class Effects:
    """What ``solve`` returns. Each figure is computed when first asked for.

    Averages are for ``population``. Per-row figures are for anyone with that row's covariates,
    treated or not.
    """

    fit: Fit
    confounder: Confounder
    direction: str
    population: str
    floor: bool
    measures: ClassVar = tuple(MEASURES)

    @cached_property
    def risk_treated(self) -> Estimate:
        """The population's risk if all of it were treated."""
        return Estimate.from_draws(self._risks[0])

    @cached_property
    def risk_control(self) -> Estimate:
        """The population's risk if none of it were."""
        return Estimate.from_draws(self._risks[1])

    @cached_property
    def risk_difference(self) -> Estimate:
        return Estimate.from_draws(contrast(self._risks, "risk_difference"))

    @cached_property
    def risk_ratio(self) -> Estimate:
        """The ratio of the two mean risks."""
        return Estimate.from_draws(contrast(self._risks, "risk_ratio"))

    @cached_property
    def mean_inducement_ratio(self) -> Estimate:
        """The mean of each row's own ratio, as in the paper. Rows with tiny risks drive it."""
        return Estimate.from_draws(self._totals.mean_ratio)

    @property
    def floor_share(self) -> float:
        """The share of rows for which the confounder contradicts the declared direction."""
        return float(self._totals.floor_share) if self.floor else 0.0

    def measure(self, name: str) -> Estimate:
        require_choice("measure", name, MEASURES)
        return getattr(self, name)

    def for_rows(self, rows: Indices) -> Totals:
        """The population's means within the rows at these positions, in rising order."""
        if len(rows) == self.fit.rows:
            return self._totals
        return self._solver.totals(np.asarray(rows, np.int64), self.population)

    def row_draws(self, rows: Indices) -> Floats:
        """The risks if treated and if not, shaped (2, rows, draws), at these positions."""
        positions = np.arange(self.fit.rows)[rows]
        return self._solver.risks(positions)

    def to_frame(self, intervals: bool = False) -> pd.DataFrame:
        """Each row's posterior mean risks, their difference and their ratio.

        With ``intervals``, each also gets ``_lower`` and ``_upper`` columns.
        """
        if intervals:
            blocks = np.array_split(np.arange(self.fit.rows), 1 + self.fit.rows // 4096)
            return pd.concat(map(self.row_frame, blocks))
        return pd.DataFrame(_row_measures(self._totals.row_risks.T), index=self.fit.index)

    def row_frame(self, rows: Indices) -> pd.DataFrame:
        """``to_frame(intervals=True)`` for the rows at these positions."""
        risks = self.row_draws(rows)
        columns = _row_measures(risks.mean(axis=2, dtype=float))
        places = np.multiply(TAILS, self.fit.draws - 1)
        for name, draws in _row_measures(risks).items():
            # Sorting is several times faster than the partial sorts inside `quantile`.
            ordered = np.sort(draws)
            below, above = (ordered[:, f(places).astype(int)] for f in (np.floor, np.ceil))
            limits = (below + (places % 1) * (above - below)).T
            columns[f"{name}_lower"], columns[f"{name}_upper"] = limits
        return pd.DataFrame(columns, index=self.fit.index[rows])

    def to_dict(self) -> dict[str, Any]:
        figures = ("risk_treated", "risk_control", *MEASURES)
        return {
            "confounder": self.confounder.to_dict(),
            "direction": self.direction,
            "population": self.population,
            **{name: getattr(self, name).to_dict() for name in figures},
            "floor_share": self.floor_share,
        }

    def __repr__(self) -> str:
        return (
            f"Effects({self.confounder.describe()}; direction={self.direction!r}, "
            f"population={self.population!r}, risk_difference={self.risk_difference})"
        )

    @cached_property
    def _rule(self) -> Floats:
        sd = self.confounder.sd
        return pushes(self.confounder, sd, SIGNS[self.direction] * sd)

    @cached_property
    def _solver(self) -> Solver:
        return Solver(self.fit, self._rule, self.floor)

    @cached_property
    def _totals(self) -> Totals:
        return self._solver.totals(np.arange(self.fit.rows), self.population)

    @cached_property
    def summed_risks(self) -> Floats:
        """The population's two risks, (2, draws), with no floor and no pass over the rows."""
        return Averager.of(self.fit).risks([self._rule], self.population)[:, 0]

    @cached_property
    def _risks(self) -> Floats:
        if self.fit.rows > LARGE and not self.floor:
            return self.summed_risks
        return np.array([self._totals.risk_treated, self._totals.risk_control])


def solve(
    fit: Fit,
    confounder: Confounder,
    direction: str | None = None,
    population: str = "all",
    *,
    floor: bool = True,
) -> Effects:
    """The effect if the hidden confounder has this density.

    The model is ``P(treated | x, u) = Φ(g(x) + u)`` and ``P(event | x, u, t) = Φ(b_t(x) + k u)``.
    ``risk_treated`` and ``risk_control`` are the paper's B1 and B0.

    Parameters
    ----------
    direction
        "same" (k = 1) if the confounder makes both treatment and the event likelier, "opposite"
        (k = -1) if it makes one likelier and the other less so. The default is whichever works
        against the covariate-adjusted estimate; the result says which.
    population
        "all", "treated" or "controls".
    floor
        Under a declared direction, set a row's effect to zero where it would have the other sign.
    """
    if not isinstance(confounder, Confounder):
        raise ForecauseError("Give the confounder as a density, such as Normal(sd=0.5).")
    direction = choose_direction(fit, direction, population)
    return Effects(fit, confounder, direction, population, floor and fit.monotone is not None)


def adjusted(fit: Fit, population: str = "all") -> Effects:
    """The covariate-adjusted effect: no hidden confounding."""
    return fit.derived(
        ("adjusted", population), lambda: solve(fit, Normal(0.0), "same", population)
    )


def choose_direction(fit: Fit, direction: str | None, population: str) -> str:
    """Check a request, and by default choose the direction that works against the estimate."""
    if not isinstance(fit, Fit):
        raise ForecauseError("Give the result of `fit` or `Fit.from_probabilities` first.")
    fit.require_yes_no()
    require_choice("population", population, POPULATIONS)
    if direction is None:
        return "same" if adjusted(fit, population).risk_difference.estimate >= 0 else "opposite"
    require_choice("direction", direction, SIGNS)
    return direction


def contrast(risks: Floats, measure: str) -> Floats:
    """The difference or the ratio of ``risks[0]``, if treated, and ``risks[1]``, if not."""
    return risks[0] - risks[1] if measure.endswith("difference") else risks[0] / risks[1]


def no_effect(measure: str) -> float:
    return 0.0 if measure.endswith("difference") else 1.0


def require_choice(name: str, value: str, choices: Any) -> None:
    if value not in choices:
        raise ForecauseError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def _row_measures(risks: Floats) -> dict[str, Floats]:
    return {
        "risk_treated": risks[0],
        "risk_control": risks[1],
        **{name: contrast(risks, name) for name in ("risk_difference", "risk_ratio")},
    }
