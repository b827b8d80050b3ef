"""Where the table sits in a sheet or text file: below any title, above any footer."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forecause_core.arrays import Flags
from forecause_core.data.cells import MISSING
from forecause_core.data.dates import DATE
from forecause_core.data.numerals import Numerals
from forecause_core.errors import ForecauseError

# How many rows at each end are searched for the header and the footer.
EDGE = 200
EMPTY = "The file is empty. It needs a row of column names, then the data."
_NOTE = r"[#*©†]+\s*[^\W\d]|[^\W\d]+( \w+)?: "
_TOTALS = r"(?i)^\s*((grand |sub)?totals?|sum|summe|gesamt|mean|average)\s*:?\s*$"

Rows = Sequence[Sequence[str]]


def reach(row: Sequence[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return max((j for j, cell in enumerate(row, 1) if cell.strip()), default=0)


def find_header(rows: Rows, chosen: int | None) -> int:
    """The position of the column names among the first rows. ``chosen`` counts from 1.

    The header is the first row about as full as the data. Of several such rows above the first
    value, as with a heading that spans columns, it is the first of the fullest.
    """
    filled = np.array([sum(bool(cell.strip()) for cell in row) for row in rows], dtype=int)
    if not filled.any():
        raise ForecauseError(EMPTY)
    if chosen is not None:
        if not 1 <= chosen <= len(rows) or not filled[chosen - 1]:
            raise ForecauseError(f"Row {chosen} holds no column names. Choose another header row.")
        return chosen - 1
    usual = Counter(filled[filled >= min(2, filled.max())][::-1].tolist()).most_common(1)[0][0]
    candidates = np.flatnonzero((filled > 0) & (filled >= min(usual, max(2, 0.6 * usual))))
    header = int(candidates[0])
    for row in candidates[1:10]:
        comment = rows[header][0].startswith("# ")
        if not comment and filled[header] >= usual and _value_share(rows[header]) == 0:
            break
        if (comment or filled[row] > filled[header]) and _like_names(rows[row], rows[header + 1 :]):
            header = int(row)
    if _is_data(rows[header], rows[header + 1 :]):
        raise ForecauseError(
            f"Row {header + 1} looks like data, not column names. Add a row of names above it, or "
            "say which row holds them (the header_row option; --header-row)."
        )
    return header


def _values(cells: Sequence[str]) -> Flags:
    """Which of the cells that are not missing are numbers or dates."""
    words = [cell.strip() for cell in cells if cell.strip().lower() not in MISSING]
    array = pa.array(words, pa.string())
    return np.asarray(pc.or_(Numerals.of(array).either, pc.match_substring_regex(array, DATE)))


def _value_share(cells: Sequence[str]) -> float:
    values = _values(cells)
    return float(values.mean()) if len(values) else 0.0


def _like_names(row: Sequence[str], below: Rows) -> bool:
    """Names are mostly words, and unlike levels they do not come again in their columns."""
    again = {
        a
        for other in below
        for a, b in zip(row, other, strict=False)
        if a == b != "" and other != row
    }
    return not again and _value_share(row) <= 0.2


def _is_data(row: Sequence[str], below: Rows) -> bool:
    """Whether ``row`` has values wherever the rows below do. Names such as 2019 alone are fine."""
    if not _value_share(row):
        return False
    following = max(below[:10], key=lambda cells: len(_values(cells)), default=[])
    return bool(
        _values(row).sum() + sum(c.strip().lower() in MISSING for c in row[1:])
        >= _values(following).sum()
    )


def blank_rows(body: pa.Table) -> Flags:
    """Rows with nothing in them. Most tables need one column to show that there are none."""
    rows = np.arange(body.num_rows)
    for column in body.columns:
        cells = column if len(rows) == len(column) else column.take(rows)
        rows = rows[np.asarray(pc.equal(pc.utf8_trim_whitespace(cells), "").fill_null(True))]
        if not len(rows):
            break
    blank = np.zeros(body.num_rows, dtype=bool)
    blank[rows] = True
    return blank


def as_rows(table: pa.Table) -> list[list[str]]:
    columns = [column.fill_null("").to_pylist() for column in table.columns]
    return [list(row) for row in zip(*columns, strict=True)]


def footer_start(body: pa.Table, blank: Flags, short: Flags) -> int:
    """The first row of the notes and totals under the data, or the row count if there are none.

    ``short`` marks rows with too few separators. A note starts with words in the first column. It
    is alone on its row, or shares it with little else and stands where no data row could.
    """
    filled = np.flatnonzero(~blank)
    tail = filled[-min(EDGE // 10, len(filled) - 1) :] if len(filled) > 1 else filled[:0]
    if not len(tail):
        return body.num_rows
    last = as_rows(body.slice(tail[0]).take(tail - tail[0]))
    leading = body.column(0).take(filled[:EDGE]).fill_null("").to_pylist()
    numbered = _value_share(leading) > 0.5
    start = body.num_rows
    for position, row in zip(tail[::-1], last[::-1], strict=True):
        first = row[0].strip()
        cells = sum(bool(cell.strip()) for cell in row)
        words = first.lower() not in MISSING and not _values([first]).any()
        apart = blank[position - 1] and not blank[filled[0] : filled[len(filled) // 2]].any()
        alone = cells == 1 < len(row) and (numbered or apart or short[position] or " " in first)
        sparse = cells <= max(2, len(row) // 2) and cells < len(row) and (numbered or apart)
        total = re.match(_TOTALS, first) and leading.count(row[0]) <= 1
        note = re.match(_NOTE, first) and (short[position] or numbered)
        if not (words and (alone or sparse or total or note)):
            break
        start = int(position)
    return start


def repeated_headers(body: pa.Table, names: Sequence[str]) -> Flags:
    """Rows that repeat the column names, as when exports are pasted one under another."""
    rows = np.arange(body.num_rows)
    for name, column in zip(names, body.columns, strict=False):
        if name.strip() and len(rows):
            cells = column if len(rows) == len(column) else column.take(rows)
            rows = rows[np.asarray(pc.equal(cells, name.lstrip("\ufeff")).fill_null(False))]
    repeated = np.zeros(body.num_rows, dtype=bool)
    repeated[rows] = True
    return repeated
