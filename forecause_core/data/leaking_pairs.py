"""Leaks that take two columns, as the dates of admission and of death give 30-day mortality."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd

from forecause_core.data.audit import ColumnFinding
from forecause_core.data.columns import is_category, is_number
from forecause_core.data.design import as_numbers
from forecause_core.data.leaks import RoleValues, leak, reproduces

# The search looks at about this many evenly spaced rows, and at the most correlated pairs only.
_ROWS, _PAIRS, _CORRELATED = 5_000, 30, 0.7
# Two measurements on a fine scale do not agree exactly in this share of rows by chance.
_OFTEN = 0.25


def pair_leaks(
    covariates: pd.DataFrame, targets: Sequence[RoleValues], doubtful: Collection[str]
) -> dict[str, ColumnFinding]:
    """Findings by column. ``doubtful`` names those that are under suspicion on their own."""
    step = max(1, len(covariates) // _ROWS)
    sample = covariates.iloc[::step]
    sampled = [RoleValues(t.what, t.role, t.values[::step]) for t in targets]
    scales = {n: c for n, c in sample.items() if not is_category(c) and c.nunique() > 10}
    numbers = pd.DataFrame({name: as_numbers(column) for name, column in scales.items()})
    pairs = [
        (low, high)
        for low, high in _correlated(numbers)
        if is_number(sample[low]) == is_number(sample[high])
    ]
    findings: dict[str, ColumnFinding] = {}
    for start, end in pairs:
        if end in doubtful and end not in findings:
            findings |= {f.column: f for f in _event_time(sample, numbers, start, end, sampled[-1])}
    settled = {*findings, *doubtful}
    for low, high in pairs:
        if low in settled or high in settled:
            continue
        gap = numbers[high] - numbers[low]
        for target in sampled:
            if leak(high, gap, [target]):
                for name, other in ((high, low), (low, high)):
                    reason = (
                        f'reveals the {target.what} "{target.role.column}" through its difference '
                        f'from "{other}", so one of the two may have come later'
                    )
                    findings.setdefault(name, ColumnFinding(name, reason, certain=False))
    return findings


def partial_copies(covariates: pd.DataFrame, leaks: pd.DataFrame) -> dict[str, ColumnFinding]:
    """Columns that repeat a leak wherever it applies, as last contact repeats the date of death."""
    step = max(1, len(covariates) // _ROWS)
    findings = {}
    for source, leaked in leaks.iloc[::step].items():
        if is_category(leaked) or not leaked.hasnans:
            continue
        for name, column in covariates.iloc[::step].items():
            same = leaked[leaked == column] if column.dtype == leaked.dtype else leaked[:0]
            if len(same) >= _OFTEN * leaked.count() and same.nunique() > 25:
                reason = f'often equals "{source}", which reveals the treatment or the outcome'
                findings[str(name)] = ColumnFinding(str(name), reason, certain=False)
    return findings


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
) -> Iterator[ColumnFinding]:
    """If ``end`` is when the event came, that column and the others that record the same thing.

    Two signs must agree: it is missing only where there was no event, and the time from ``start``
    reproduces the outcome. No baseline measurement does both.
    """
    missing = numbers[end].isna().to_numpy()
    wait = numbers[end] - numbers[start]
    if outcome.role.active is None or not missing.any() or (wait < 0).mean() > 0.01:
        return
    if 0.01 < outcome.values[missing].mean() < 0.99 or not reproduces(wait, outcome):
        return
    subject = f'the outcome "{outcome.role.column}"'
    yield ColumnFinding(
        end, f'reveals {subject} by being missing and by how far it is past "{start}"'
    )
    absent = RoleValues("", outcome.role, missing.astype(float))
    for name, column in sample.drop(columns=[start, end]).items():
        if name in numbers:
            same = (numbers[name] == numbers[end])[~missing].mean()
            if same >= _OFTEN and (numbers[name] > numbers[start]).mean() >= 0.9:
                yield ColumnFinding(str(name), f'often equals "{end}", which reveals {subject}')
        elif reproduces(column, absent):
            yield ColumnFinding(
                str(name), f'shows where "{end}" is missing, which reveals {subject}'
            )
