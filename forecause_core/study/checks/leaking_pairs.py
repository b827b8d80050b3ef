"""Leaks that take two columns, as the dates of admission and of death give 30-day mortality."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd

from forecause_core.reading.columns import is_category, is_number
from forecause_core.study.checks.leaks import Leak, RoleValues, leak, reproduces
from forecause_core.study.model_matrix import as_numbers, standardised
from forecause_core.support.arrays import Floats

# The search looks at about this many evenly spaced rows, and at the most promising pairs only.
_ROWS, _PAIRS, _CORRELATED = 5_000, 30, 0.7
# Two measurements on a fine scale do not agree exactly in this share of rows by chance.
_OFTEN = 0.25


def event_times(
    columns: pd.DataFrame, outcome: RoleValues, doubtful: Collection[str]
) -> Iterator[Leak]:
    """Those of the ``doubtful`` columns that say when the event came, and their copies."""
    if not doubtful:
        return
    sample, numbers, [outcome] = _sampled(columns, [outcome])
    for start, end in _correlated(numbers):
        if end in doubtful and is_number(sample[start]) == is_number(sample[end]):
            yield from _event_time(sample, numbers, start, end, outcome)


def leaking_pairs(columns: pd.DataFrame, targets: Sequence[RoleValues]) -> Iterator[Leak]:
    """Pairs that give a target away, as a baseline does with a later value or a change score."""
    sample, numbers, sampled = _sampled(columns, targets)
    for low, high in _correlated(numbers):
        if is_number(sample[low]) != is_number(sample[high]):
            continue
        for target in sampled:
            if leak(high, numbers[high] - numbers[low], [target]):
                yield _pair(high, low, target, "through its difference from")
    for target in sampled:
        # A derived column is most often added after those that it came from.
        for first, second in _predictive(numbers, target.values):
            if _computed_from(numbers[first], numbers[second], target):
                yield _pair(second, first, target, "when it is combined with")


def _pair(name: str, partner: str, target: RoleValues, how: str) -> Leak:
    reason = (
        f'reveals the {target.what} "{target.role.column}" {how} "{partner}", so one of the two '
        "may have come later"
    )
    return Leak(name, reason, partner=partner)


def _sampled(
    columns: pd.DataFrame, targets: Sequence[RoleValues]
) -> tuple[pd.DataFrame, pd.DataFrame, list[RoleValues]]:
    """Evenly spaced rows: of the columns, of those on a fine scale, and of the targets."""
    step = max(1, len(columns) // _ROWS)
    sample = columns.iloc[::step]
    scales = {n: c for n, c in sample.items() if not is_category(c) and c.nunique() > 10}
    numbers = pd.DataFrame({name: as_numbers(column) for name, column in scales.items()})
    return sample, numbers, [RoleValues(t.what, t.role, t.values[::step]) for t in targets]


def _predictive(numbers: pd.DataFrame, y: Floats) -> Iterator[tuple[str, str]]:
    """The few pairs of columns that explain the most of ``y`` together."""
    if numbers.shape[1] < 2:
        return
    x = standardised(numbers.fillna(numbers.mean()).to_numpy())
    between, alone = x.T @ x / len(y), x.T @ standardised(y) / len(y)
    explained = np.add.outer(alone**2, alone**2) - 2 * np.outer(alone, alone) * between
    explained = np.triu(explained / np.maximum(1 - between**2, 1e-9), 1)
    best = np.argsort(-explained, axis=None)[:_PAIRS]
    for i, j in zip(*np.unravel_index(best, explained.shape), strict=True):
        if explained[i, j] >= 0.2:
            yield numbers.columns[i], numbers.columns[j]


def _computed_from(a: pd.Series, b: pd.Series, target: RoleValues) -> bool:
    """Whether a target follows from two columns to within rounding, though from neither alone.

    For a quantity this covers sums, differences, ratios and percentage changes, in any units.
    """
    both = (a.notna() & b.notna()).to_numpy()
    if both.sum() < max(30, len(both) / 2):
        return False
    a, b, y = a[both], b[both], target.values[both]
    if target.binary:
        present = RoleValues(target.what, target.role, y)
        return any(
            reproduces(value, present) for value in (a + b, a - b, a * b, a / b.mask(b == 0))
        )
    scales = [(a.to_numpy(), b.to_numpy(), y)]
    if min(a.min(), b.min(), y.min()) > 0:
        scales.append((np.log(a.to_numpy()), np.log(b.to_numpy()), np.log(y)))
    for u, v, w in scales:
        alone = min(_unexplained(w, u), _unexplained(w, v))
        together = _unexplained(w, u, v, u * v)
        if together < 0.003 and together < 0.02 * alone:
            return True
    return False


def _unexplained(y: Floats, *terms: Floats) -> float:
    """The share of the variance of ``y`` that a linear regression on the terms leaves."""
    x, y = standardised(np.column_stack(terms)), standardised(y)
    return float(np.mean((y - x @ np.linalg.lstsq(x, y, rcond=None)[0]) ** 2)) if y.any() else 1.0


def partial_copies(covariates: pd.DataFrame, leaks: pd.DataFrame) -> Iterator[Leak]:
    """Columns that repeat a leak wherever it applies, as last contact repeats the date of death."""
    step = max(1, len(covariates) // _ROWS)
    for source, leaked in leaks.iloc[::step].items():
        if is_category(leaked) or not leaked.hasnans:
            continue
        for name, column in covariates.iloc[::step].items():
            same = leaked[leaked == column] if column.dtype == leaked.dtype else leaked[:0]
            if len(same) >= _OFTEN * leaked.count() and same.nunique() > 25:
                reason = f'often equals "{source}", which reveals the treatment or the outcome'
                yield Leak(str(name), reason)


def _correlated(numbers: pd.DataFrame) -> Iterator[tuple[str, str]]:
    """Pairs of columns that may share a scale, the one with the lower values first."""
    if numbers.shape[1] < 2:
        return
    filled = numbers.fillna(numbers.mean())
    # Filling gaps with the mean shrinks a correlation by the root of the share present.
    present = np.sqrt(numbers.notna().mean().to_numpy())
    strength = np.triu(np.corrcoef(filled, rowvar=False) / np.outer(present, present), 1)
    closest = np.argsort(-strength, axis=None)[:_PAIRS]
    for i, j in zip(*np.unravel_index(closest, strength.shape), strict=True):
        if strength[i, j] >= _CORRELATED:
            a, b = numbers.columns[[i, j]]
            yield (a, b) if (numbers[b] - numbers[a]).mean() >= 0 else (b, a)


def _event_time(
    sample: pd.DataFrame, numbers: pd.DataFrame, start: str, end: str, outcome: RoleValues
) -> Iterator[Leak]:
    """If ``end`` is when the event came, that column and the others that record the same thing.

    Two signs must agree: it is missing only where there was no event, and the time from ``start``
    reproduces the outcome. No baseline measurement does both.
    """
    missing = numbers[end].isna().to_numpy()
    wait = numbers[end] - numbers[start]
    if not outcome.binary or not missing.any() or (wait < 0).mean() > 0.01:
        return
    if 0.01 < outcome.values[missing].mean() < 0.99 or not reproduces(wait, outcome):
        return
    subject = f'the outcome "{outcome.role.column}"'
    reason = f'reveals {subject} by being missing and by how far it is past "{start}"'
    yield Leak(end, reason, certain=True)
    absent = RoleValues("", outcome.role, missing.astype(float))
    for name, column in sample.drop(columns=[start, end]).items():
        if name in numbers:
            same = (numbers[name] == numbers[end])[~missing].mean()
            if same >= _OFTEN and (numbers[name] > numbers[start]).mean() >= 0.9:
                reason = f'often equals "{end}", which reveals {subject}'
                yield Leak(str(name), reason, certain=True)
        elif reproduces(column, absent):
            reason = f'shows where "{end}" is missing, which reveals {subject}'
            yield Leak(str(name), reason, certain=True)
