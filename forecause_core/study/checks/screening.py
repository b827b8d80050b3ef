"""Columns that say nothing about a row's risk: constants, identifiers and free text."""

import re

import numpy as np
import pandas as pd

from forecause_core.reading.columns import is_category, is_number, is_text
from forecause_core.study.audit import ColumnFinding
from forecause_core.support.arrays import Floats

_ID_WORDS = {"id", "uid", "uuid", "identifier"}
_FEW_ROWS = 10


def constant(name: str, column: pd.Series) -> ColumnFinding | None:
    """One value with gaps is not constant: it is a box that was ticked or left blank."""
    first = column.iloc[0]
    if column.isna().all():
        return ColumnFinding(name, "is empty in the rows used")
    if not pd.isna(first) and (column == first).all():
        return ColumnFinding(name, "has the same value in every row used")
    return None


def identifier(name: str, column: pd.Series) -> ColumnFinding | None:
    values = column.dropna()
    if len(values) < _FEW_ROWS:
        return None
    if is_number(values):
        return _numeric_identifier(name, values.to_numpy())
    if not is_text(values) and not is_category(values):
        return None
    distinct = values.nunique()
    if distinct > max(20, 0.5 * len(values)) and is_wordy(values):
        return ColumnFinding(name, f"is free text, with {distinct:,} different entries")
    if distinct >= (0.5 if named_as_identifier(name) else 0.9) * len(values):
        return ColumnFinding(
            name, f"is an identifier: {distinct:,} different values in {len(values):,} rows"
        )
    return None


def is_key(name: str, column: pd.Series) -> bool:
    """Whether a column is an identifier that differs in every row."""
    if not column.iloc[:1000].is_unique or not column.is_unique:
        return False
    return identifier(name, column) is not None


def is_wordy(column: pd.Series) -> bool:
    """Whether the entries average four words or more, as a comment does and a name does not."""
    sample = column.iloc[:: max(1, len(column) // 2_000)].astype("str")
    return bool(sample.str.count(r"\s+").mean() + 1 >= 4)


def may_be_rank(name: str, column: pd.Series, targets: list[Floats]) -> bool:
    """Whether a seeming identifier is out of file order and tied to a target far beyond chance."""
    if not is_number(column) or named_as_identifier(name) or column.is_monotonic_increasing:
        return False
    centred = (column - column.mean()).fillna(0)
    return any(abs(np.corrcoef(centred, y)[0, 1]) * len(y) ** 0.5 > 5 for y in targets)


def words_of(name: str) -> list[str]:
    """A name's words in lower case, however they are joined: firm_id, FirmID, "firm id 2"."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def named_as_identifier(name: str) -> bool:
    return not _ID_WORDS.isdisjoint(words_of(name))


def _numeric_identifier(name: str, values: Floats) -> ColumnFinding | None:
    """Whole numbers that avoid each other.

    An income can differ in every row too, but only while its values lie far apart. A measurement
    has about half as many ties as it has neighbours one apart; an identifier has none.
    """
    if (values != np.round(values)).any():
        return None
    gaps = np.diff(np.sort(values))
    ties, neighbours = int((gaps == 0).sum()), int((gaps == 1).sum())
    if neighbours == len(gaps):
        return ColumnFinding(name, "numbers the rows")
    named = named_as_identifier(name) and ties < 0.5 * len(values)
    in_order = ties == 0 and neighbours >= 3 and bool((np.diff(values) > 0).all())
    if named or in_order or (neighbours >= 20 and ties <= 0.02 * neighbours):
        distinct = len(values) - ties
        return ColumnFinding(
            name, f"is an identifier: {distinct:,} different values in {len(values):,} rows"
        )
    return None


def coding_warning(name: str, column: pd.Series) -> str | None:
    """A warning if whole numbers are named like an identifier."""
    named = is_number(column) and named_as_identifier(name)
    if named and (column.dropna() % 1 == 0).all() and column.nunique() > 2:
        return f'"{name}" is used as a quantity. If its numbers are codes, mark it as categories.'
    return None
