"""Columns whose absence follows the outcome, as that of a test on survivors does."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from forecause_core.study.checks.leaks import BEYOND_CHANCE, Leak, RoleValues
from forecause_core.study.model_matrix import leading_terms
from forecause_core.support.arrays import Flags, Floats

_TOPIC = "are missing in a way that follows the outcome"
# The gap in the outcome, between rows with and without a value, that raises a question: half a
# standard deviation, which for a yes/no outcome is an odds ratio of 2.5.
_LARGE_GAP = 0.5
_LOGISTIC_SD = np.pi / np.sqrt(3)


def absence_follows_outcome(
    columns: pd.DataFrame, treatment: RoleValues, outcome: RoleValues
) -> Iterator[Leak]:
    """Columns that are missing far more often at some outcomes than at others.

    Being missing is adjusted for, so such a column adjusts for the outcome in part. A baseline
    value can be missing more often in the old or the sick too, so the gap in the outcome must
    remain once the treatment and the complete columns are allowed for.
    """
    # One value with gaps is a box that was ticked or left blank: its gaps are its values.
    gappy = {str(n): c.isna().to_numpy() for n, c in columns.items() if c.hasnans and _varies(c)}
    if not gappy:
        return
    y = outcome.values if outcome.binary else pd.Series(outcome.values).rank().to_numpy()
    gaps = {name: _outcome_gap(missing, y, outcome.binary) for name, missing in gappy.items()}
    suspects = [name for name, gap in gaps.items() if abs(gap) >= _LARGE_GAP]
    if not suspects:
        return
    rows = outcome.sample_rows(20_000)
    complete = columns.iloc[rows].dropna(axis="columns")
    known = np.column_stack([treatment.values[rows], leading_terms(complete, y[rows]).matrix])
    flags = np.column_stack([gappy[name][rows] for name in suspects])
    for name, share, z in zip(suspects, *_unexplained(flags, y[rows], known), strict=True):
        if share * abs(gaps[name]) >= _LARGE_GAP and z >= BEYOND_CHANCE:
            yield Leak(name, _absence_reason(gappy[name], outcome), topic=_TOPIC)


def _varies(column: pd.Series) -> bool:
    values = column.dropna()
    return bool(len(values) and (values != values.iloc[0]).any())


def _outcome_gap(missing: Flags, y: Floats, binary: bool) -> float:
    """The outcome where a value is missing less where it is not, in SDs; 0 if it may be chance."""
    sides = y[missing], y[~missing]
    if binary:
        # Half a row in each cell keeps the log odds ratio and its error finite.
        cells = np.array([[side.sum(), len(side) - side.sum()] for side in sides]) + 0.5
        gap = np.log(cells[0, 0] * cells[1, 1] / (cells[0, 1] * cells[1, 0])) / _LOGISTIC_SD
        error = np.sqrt((1 / cells).sum()) / _LOGISTIC_SD
    else:
        gap = (sides[0].mean() - sides[1].mean()) / y.std()
        error = np.sqrt(1 / len(sides[0]) + 1 / len(sides[1]))
    return float(gap) if abs(gap) >= BEYOND_CHANCE * error else 0.0


def _unexplained(flags: np.ndarray, y: Floats, known: Floats) -> tuple[Floats, Floats]:
    """Each flag's slope on ``y`` given ``known``, as a share of its plain slope, and its |t|."""
    both = np.column_stack([flags, y]).astype(float)
    both, known = both - both.mean(axis=0), known - known.mean(axis=0)
    residuals = both - known @ np.linalg.lstsq(known, both, rcond=None)[0]
    # The 1 added to each sum of squares sends the slope of a fully explained flag to zero.
    plain, adjusted = (
        m[:, :-1].T @ m[:, -1] / ((m[:, :-1] ** 2).sum(axis=0) + 1) for m in (both, residuals)
    )
    noise = np.sqrt((residuals[:, -1] ** 2).sum() / (len(y) - known.shape[1] - 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        return adjusted / plain, abs(adjusted) * np.linalg.norm(residuals[:, :-1], axis=0) / noise


def _absence_reason(missing: Flags, outcome: RoleValues) -> str:
    y = outcome.values
    if outcome.binary:
        pattern = (
            f"is missing in {missing[y == 1].mean():.0%} of the rows with {outcome.level(True)} "
            f"and {missing[y == 0].mean():.0%} of the rest"
        )
    else:
        pattern = (
            f'is missing in rows where "{outcome.role.column}" averages {y[missing].mean():.4g}, '
            f"against {y[~missing].mean():.4g} in the rest"
        )
    return f"{pattern}, so the outcome may have decided whether it was measured"
