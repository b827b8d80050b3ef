"""Posterior draws of the three probabilities that the data identify."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from forecause_core.arrays import Floats, Indices
from forecause_core.data.study import Study
from forecause_core.errors import ForecauseError
from forecause_core.fitting.settings import PROBIT_LIMIT, Settings
from forecause_core.memo import Memo
from forecause_core.threads import in_threads

T = TypeVar("T")


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """The reduced form: the propensity and the observed risk in each arm, for each row and draw.

    Attributes
    ----------
    probits : (3, rows, draws) float32, the probits of e, p1 and p0; draws run chain by chain
    index : the input's index, for the rows used
    study, settings : None when the probabilities came from another classifier
    monotone : the declared direction of the effect, if any
    sweeps : sweeps that each chain's outcome model ran after burn-in
    """

    probits: Floats
    index: pd.Index
    study: Study | None = None
    settings: Settings | None = None
    monotone: str | None = None
    sweeps: int = 0
    _derived: Memo = field(default_factory=Memo, init=False)

    @classmethod
    def from_probabilities(
        cls,
        propensity: ArrayLike,
        risk_treated: ArrayLike,
        risk_control: ArrayLike,
        *,
        monotone: str | None = None,
    ) -> "Fit":
        """A fit from any classifier's output, each shaped ``(rows,)`` or ``(draws, rows)``.

        With no draws there is no uncertainty to report, and intervals have zero width.
        """
        Settings(monotone=monotone)
        given = {
            "propensity": propensity,
            "risk_treated": risk_treated,
            "risk_control": risk_control,
        }
        arrays = [_probabilities(name, values) for name, values in given.items()]
        draws, rows = max(len(array) for array in arrays), arrays[0].shape[1]
        if any(array.shape not in ((1, rows), (draws, rows)) for array in arrays):
            shapes = ", ".join(f"{name} {np.shape(values)}" for name, values in given.items())
            raise ForecauseError(
                f"The shapes do not match: {shapes}. Give each as (rows,) or (draws, rows)."
            )
        indexes = [values.index for values in given.values() if isinstance(values, pd.Series)]
        if any(not index.equals(indexes[0]) for index in indexes):
            raise ForecauseError("The Series have different indexes. Put their rows in one order.")
        probits = np.empty((3, rows, draws), np.float32)
        for target, array in zip(probits, arrays, strict=True):
            target[:] = np.clip(ndtri(array), -PROBIT_LIMIT, PROBIT_LIMIT).T
        return cls(probits, indexes[0] if indexes else pd.RangeIndex(rows), monotone=monotone)

    @property
    def rows(self) -> int:
        return self.probits.shape[1]

    @property
    def draws(self) -> int:
        return self.probits.shape[2]

    @property
    def chains(self) -> int:
        return self.settings.chains if self.settings else 1

    @property
    def arrays(self) -> dict[str, Floats]:
        """What ``runs.fits.assemble`` makes this fit from."""
        return {"probits": self.probits, "sweeps": np.array(self.sweeps)}

    @property
    def propensity(self) -> Floats:
        """P(treated | x), shaped (draws, rows)."""
        return ndtr(self.probits[0].T, dtype=float)

    @property
    def risk_treated(self) -> Floats:
        """P(event | treated, x), shaped (draws, rows)."""
        return ndtr(self.require_yes_no().probits[1].T, dtype=float)

    @property
    def risk_control(self) -> Floats:
        """P(event | not treated, x), shaped (draws, rows)."""
        return ndtr(self.require_yes_no().probits[2].T, dtype=float)

    @cached_property
    def mean_propensity(self) -> Floats:
        """Each row's posterior mean of e."""
        return _mean_probability(self.probits[0])

    @cached_property
    def means(self) -> Floats:
        """Posterior means of e, p1 and p0, shaped (3, rows)."""
        return np.array([self.mean_propensity, *map(_mean_probability, self.probits[1:])])

    @cached_property
    def extent(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """The range of the propensity's probits, and of the risks'."""
        propensity, risks = self.probits[0], self.require_yes_no().probits[1:]
        return (
            (float(propensity.min()), float(propensity.max())),
            (float(risks.min()), float(risks.max())),
        )

    def require_study(self) -> Study:
        if self.study is None:
            raise ForecauseError(
                "This needs the data as well as the probabilities. Make the fit with `fit`."
            )
        return self.study

    def require_yes_no(self) -> "Fit":
        if self.study and self.study.continuous:
            raise ForecauseError(
                f'This is for a yes/no outcome, and "{self.study.outcome.column}" is continuous. '
                "Use `solve` with a `Selection`, or fit again with a threshold for the outcome."
            )
        return self

    def select(self, rows: Indices) -> "Fit":
        """The same fit for some of its rows, given as positions or as a mask."""
        index = self.index[rows]
        if not len(index):
            raise ForecauseError("No rows are selected. Choose at least one.")
        study = self.study and self.study.take(rows, "the row is outside the subset chosen")
        probits = np.ascontiguousarray(self.probits[:, rows])
        return replace(self, probits=probits, index=index, study=study)

    def sample_rows(self, most: int) -> Indices:
        """Positions of every row, or of a fixed random ``most`` of them."""
        return self.derived(("sample", most), lambda: fixed_sample(np.arange(self.rows), most))

    def derived(self, key: Hashable, make: Callable[[], T]) -> T:
        """Something that depends only on this fit and ``key``, kept with it while still in use."""
        return self._derived.get(key, make)

    def __repr__(self) -> str:
        return f"Fit(rows={self.rows}, draws={self.draws}, monotone={self.monotone!r})"


def fixed_sample(rows: Indices, most: int | None) -> Indices:
    """These rising positions, or a random ``most`` of them that is the same each time."""
    if not most or len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def _mean_probability(probits: Floats) -> Floats:
    """Each row's mean probability from (rows, draws) probits, a block at a time to save memory."""
    blocks = np.array_split(probits, 1 + probits.size // 1_000_000)
    return np.concatenate(in_threads(lambda block: ndtr(block).mean(axis=1, dtype=float), blocks))


def _probabilities(name: str, values: ArrayLike) -> Floats:
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ForecauseError(f"{name} must be an array of numbers from 0 to 1.") from error
    if array.ndim not in (1, 2) or not array.size:
        raise ForecauseError(f"{name} has shape {array.shape}. Give (rows,) or (draws, rows).")
    if not (array.min() >= 0 and array.max() <= 1):
        raise ForecauseError(
            f"{name} has missing values or values outside 0 to 1. Give probabilities, not scores."
        )
    return np.atleast_2d(array)
