"""Values that would decide a mean by themselves, or that are too large to compute with."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from forecause_core.reading.columns import is_number, level_name
from forecause_core.study.checks.leaks import RoleValues
from forecause_core.study.questions import Answer, Question, refusal
from forecause_core.support.arrays import Floats

# Outcomes and times are squared in single precision, and covariates twice over in double.
LARGEST_OUTCOME, LARGEST_COVARIATE = 1e18, 1e75
_MOST_OUTLIERS, _TAIL = 5, 10


def check_size(name: str, column: pd.Series, largest: float) -> None:
    if is_number(column) and len(huge := column[np.isfinite(column) & (column.abs() > largest)]):
        raise refusal(
            f'"{name}" holds {float(huge.iloc[0])!r}, which is too large to compute with: the '
            f"limit is {largest:g}. Correct it, say that it means missing, or use larger units.",
            "missing_in",
        )


def outlier_question(
    outcome: RoleValues, treated: Floats, valid: Collection[str]
) -> Question | None:
    """A question if a few values stand apart, and move the arms' difference by a standard error."""
    name, y = outcome.role.column, outcome.values
    far = _detached(abs(y - np.median(y)))
    values = [float(level_name(v)) for v in np.unique(y[far]) if level_name(v) not in valid]
    rest = [y[~far & (treated == arm)] for arm in (1, 0)]
    if not values or min(map(len, rest)) < 2:
        return None
    pulls = [y[treated == arm].mean() - own.mean() for arm, own in zip((1, 0), rest, strict=True)]
    if max(map(abs, pulls)) < np.sqrt(sum(own.var(ddof=1) / len(own) for own in rest)):
        return None
    without = rest[0].mean() - rest[1].mean()
    reason = (
        f'The outcome "{name}" is {", ".join(map(level_name, values))} in {far.sum()} '
        f"row{'s' * int(far.sum() > 1)}, and its other values run from {y[~far].min():.6g} to "
        f"{y[~far].max():.6g}. That alone moves the difference between the arms' means from "
        f"{without:.4g} to {without + pulls[0] - pulls[1]:.4g}."
    )
    answers = (
        Answer("A mistake: treat as missing", {"missing_in": {name: values}}),
        Answer("Real: keep", {"valid_in": {name: values}}),
    )
    return Question((name,), reason, answers)


def _detached(distances: Floats) -> np.ndarray:
    """The few rows, if any, that lie beyond a gap that even this long a tail would seldom leave.

    In a tail, the k-th gap between log distances, times k, is about exponential (Hill, 1975).
    """
    steps = np.unique(distances[distances > 0])[::-1]
    gaps = -np.diff(np.log(steps[: _MOST_OUTLIERS + _TAIL + 1]))
    scaled, tail = gaps * np.arange(1, len(gaps) + 1), min(_TAIL, len(distances) // 5)
    for k in reversed(range(min(_MOST_OUTLIERS, len(gaps) - 1))):
        far = distances >= steps[k]
        needed = np.clip(7 * scaled[k + 1 : k + 1 + tail].mean(), np.log(3), np.log(20))
        if gaps[k] > needed and far.sum() <= min(_MOST_OUTLIERS, len(far) // 10):
            return far
    return np.zeros(len(distances), bool)
