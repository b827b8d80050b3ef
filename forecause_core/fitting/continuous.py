"""Posterior draws of a continuous outcome's distribution in each arm."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from forecause_core.arrays import Floats, Indices
from forecause_core.data.study import Study
from forecause_core.errors import ForecauseError
from forecause_core.fitting.draws import Fit
from forecause_core.fitting.residuals import Residuals
from forecause_core.fitting.settings import Settings

ARMS = ("treated", "control")
OWN_ARRAYS = ("locations", "packed", "corrections", "origin")
MANY_ZEROS = 0.1
_FEWEST_ROWS, _FEWEST_POSITIVE = 5, 20


@dataclass(frozen=True, eq=False, repr=False)
class ContinuousFit(Fit):
    """Each arm's outcome is ``origin`` + location + residual. Arms run as in ``ARMS``.

    In a two-part fit the outcome is zero, or else exp(location + residual).

    Attributes
    ----------
    probits : (1, rows, draws), of the propensity; in a two-part fit (3, rows, draws), with each
        arm's chance of an outcome above zero
    locations : (2, rows, draws) float32
    packed : (2, 1 + 2 components, draws), each arm's ``Residuals``
    corrections : (2, 2, draws), factors on a two-part arm's means, for its own rows and the others
    """

    locations: Floats = field(kw_only=True)
    packed: Floats = field(kw_only=True)
    corrections: Floats = field(kw_only=True)
    origin: float = field(kw_only=True, default=0.0)

    @property
    def two_part(self) -> bool:
        return len(self.probits) > 1

    @cached_property
    def residuals(self) -> list[Residuals]:
        return [Residuals.unpack(packed) for packed in self.packed]

    @property
    def arrays(self) -> dict[str, Floats]:
        return super().arrays | {name: np.asarray(getattr(self, name)) for name in OWN_ARRAYS}

    def seen_in(self, arm: int) -> Floats:
        """Which rows show this arm's outcome."""
        return self.require_study().treated == (arm == 0)

    def positive(self, arm: int, rows: Indices) -> Floats:
        """A two-part fit's chance of an outcome above zero, shaped (rows, draws)."""
        return ndtr(self.probits[1 + arm, rows], dtype=float)

    def select(self, rows: Indices) -> "ContinuousFit":
        part = super().select(rows)
        assert isinstance(part, ContinuousFit)
        if np.ptp(part.require_study().treated.astype(int)) == 0:
            raise ForecauseError("The selected rows are all in one arm. Include some from each.")
        return replace(part, locations=np.ascontiguousarray(self.locations[:, rows]))

    def __repr__(self) -> str:
        return f"ContinuousFit(rows={self.rows}, draws={self.draws}, two_part={self.two_part})"


def is_two_part(study: Study, settings: Settings) -> bool:
    """Which model the settings choose for a continuous study. Refuses what neither can fit."""
    name, y = study.outcome.column, study.response
    if settings.monotone or settings.model != Settings.model:
        raise ForecauseError(
            f'The outcome "{name}" is continuous, so each arm gets its own model. Leave out '
            "monotone and model, which are for a yes/no outcome."
        )
    arms = [y[study.treated], y[~study.treated]]
    if any(len(arm) < _FEWEST_ROWS or np.ptp(arm) == 0 for arm in arms):
        raise ForecauseError(
            f'Each arm needs {_FEWEST_ROWS} or more rows, and "{name}" must vary within it. Add '
            "rows, or give a threshold that makes the outcome yes/no."
        )
    possible = y.min() == 0 and all(
        (arm > 0).sum() >= _FEWEST_POSITIVE and np.ptp(arm[arm > 0]) > 0 for arm in arms
    )
    if settings.distribution == "two_part" and not possible:
        raise ForecauseError(
            f'The two-part model needs "{name}" to have some zeros, no negative values, and '
            f"{_FEWEST_POSITIVE} or more positive values that vary in each arm. Choose the normal "
            "distribution instead."
        )
    if settings.distribution != "auto":
        return settings.distribution == "two_part"
    # A short scale or a small count is not a smooth amount on the log scale.
    return bool(possible and (y == 0).mean() >= MANY_ZEROS and len(np.unique(y)) > _FEWEST_POSITIVE)
