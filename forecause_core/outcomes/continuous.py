"""A number whose distribution in each arm has a named form, which only tilting can use."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import ndtr

from forecause_core import measures
from forecause_core.fitting.residuals import Residuals
from forecause_core.fitting.settings import Settings
from forecause_core.outcomes.base import Outcome, within
from forecause_core.study.study import Study
from forecause_core.support.arrays import Floats, Indices
from forecause_core.support.errors import ForecauseError

# With this share of zeros, the two-part model is the default.
MANY_ZEROS = 0.1
_FEWEST_ROWS, _FEWEST_POSITIVE = 5, 20
_ARRAYS = ("probits", "locations", "packed", "corrections", "origin")
_MOST_COMPONENTS = 100
# On a two-part fit's log scale. Beyond this a mean would overflow.
_LARGEST_LOG = 100


@dataclass(frozen=True, eq=False, repr=False)
class Continuous(Outcome):
    """Each arm's outcome is ``origin`` + location + residual.

    In a two-part fit the outcome is zero, or else exp(location + residual), and ``probits`` has two
    more layers: each arm's chance of an outcome above zero.

    Attributes
    ----------
    locations : (2, rows, draws) float32
    packed : (2, 1 + 2 components, draws), each arm's ``Residuals``
    corrections : (2, 2, draws), factors on a two-part arm's means, for its own rows and the others
    """

    locations: Floats
    packed: Floats
    corrections: Floats
    origin: float = 0.0

    key = adjective = "continuous"
    assumptions = ("tilting",)
    arms = (measures.MEAN_TREATED, measures.MEAN_CONTROL)
    difference = measures.MEAN_DIFFERENCE
    needs_both_arms = True

    @property
    def measures(self) -> tuple[measures.Measure, ...]:
        return (self.difference,)

    @classmethod
    def describes(cls, study: Study) -> bool:
        return study.continuous

    @classmethod
    def model_for(cls, study: Study, settings: Settings) -> str:
        name, y = study.outcome.column, study.response
        if settings.monotone or settings.model != Settings.model:
            raise ForecauseError(
                f'The outcome "{name}" is continuous, and has a model of its own. Leave out '
                "monotone and model, which are for a yes/no outcome."
            )
        arms = [y[study.treated], y[~study.treated]]
        if any(len(arm) < _FEWEST_ROWS or np.ptp(arm) == 0 for arm in arms):
            raise ForecauseError(
                f'Each arm needs {_FEWEST_ROWS} or more rows, and "{name}" must vary within it. '
                "Add rows, or give a threshold that makes the outcome yes/no."
            )
        two_parts_possible = y.min() == 0 and all(
            (arm > 0).sum() >= _FEWEST_POSITIVE and np.ptp(arm[arm > 0]) > 0 for arm in arms
        )
        if settings.distribution == "two_part" and not two_parts_possible:
            raise ForecauseError(
                f'The two-part model needs "{name}" to have some zeros, no negative values, and '
                f"{_FEWEST_POSITIVE} or more positive values that vary in each arm. Choose the "
                "normal distribution instead."
            )
        if settings.distribution != "auto":
            return settings.distribution
        # A short scale or a small count is not a smooth amount on the log scale.
        suits = (y == 0).mean() >= MANY_ZEROS and len(np.unique(y)) > _FEWEST_POSITIVE
        return "two_part" if two_parts_possible and suits else "normal"

    @classmethod
    def unread_settings(cls, settings: Settings) -> set[str]:
        return {"model"}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], study: Study) -> Self:
        return cls(*(arrays[name][()] for name in _ARRAYS))

    @property
    def arrays(self) -> dict[str, Floats]:
        return {name: np.asarray(getattr(self, name)) for name in _ARRAYS}

    def fault(self, study: Study | None) -> str | None:
        layers, rows, draws = self.probits.shape
        components = self.packed.shape[1] // 2
        if not (
            layers in (1, 3)
            and self.locations.shape == (2, rows, draws)
            and self.packed.shape == (2, 1 + 2 * components, draws)
            and self.corrections.shape == (2, 2, draws)
            and 1 <= components <= _MOST_COMPONENTS
        ):
            return "its outcome's draws have the wrong shape"
        most = _LARGEST_LOG if self.two_part else float(np.finfo(np.float32).max)
        sds, weights = self.packed[:, 0], self.packed[:, 1 : 1 + components]
        if not (
            within(self.locations, -most, most)
            and within(self.packed, -most, most)
            and within(weights, 0, 1)
            and np.isfinite(self.corrections).all()
            and min(sds.min(), weights.sum(axis=1).min(), self.corrections.min()) > 0
        ):
            return "its outcome's draws are out of range"
        return None if study and np.ptp(study.treated.astype(int)) else "it has only one arm"

    def take(self, rows: Indices) -> Self:
        return replace(super().take(rows), locations=np.ascontiguousarray(self.locations[:, rows]))

    @property
    def probability_titles(self) -> tuple[str, ...]:
        zero_part = "Above zero, among the treated", "Above zero, among the controls"
        return "Chance of treatment", *(zero_part if self.two_part else ())

    @property
    def model_name(self) -> str:
        if self.two_part:
            return "a two-part model in each arm: zero or not, then the log of the amount"
        return "a normal model in each arm"

    @property
    def two_part(self) -> bool:
        return len(self.probits) > 1

    @cached_property
    def residuals(self) -> list[Residuals]:
        return [Residuals.unpack(packed) for packed in self.packed]

    def chance_positive(self, arm: int, rows: Indices) -> Floats:
        """A two-part fit's chance of an outcome above zero, shaped (rows, draws)."""
        return ndtr(self.probits[1 + arm, rows], dtype=float)
