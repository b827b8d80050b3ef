"""Where the table sits in a sheet or text file: below any title, above any footer."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forecause_core.reading.cells import MISSING
from forecause_core.reading.dates import DATE
from forecause_core.support.arrays import Flags
from forecause_core.support.errors import ForecauseError

# How many rows at each end are searched for the header and the footer.
EDGE = 200
_VALUE = re.compile(rf"{DATE}|[-+−($€£¥]{{0,2}}[.,]?\d[\d.,:'’\s]*(e[-+]?\d+)?\W?$")
_NOTE = re.compile(r"[#*©†]+\s*[^\W\d]|[^\W\d]+( \w+)?(:( |$)| ?=)|\(\d+ \w+\)$|\x1a")
_SUMMARY = re.compile(
    r"(?i)((grand |sub)?totals?|sum|summe|gesamt|mean|average|avg|median|sd|st(an)?d.*dev\S*|std"
    r"|min(imum)?|max(imum)?|count|n|all|overall)\b\W*(\(.*\))?$"
)


@dataclass(frozen=True, eq=False)
class Grid:
    """A header, and as ``body`` every row under it, as text, from ``first_line`` on.

    ``ragged`` counts the cells of each row, by position, that has too few or too many.
    """

    names: Sequence[str]
    header_row: int
    body: pa.Table
    first_line: int
    ragged: Mapping[int, int] = field(default_factory=dict)
    multiline: bool = False  # whether some rows take more than one line

    def line(self, position: int) -> int:
        """The line on which a row starts, counting line breaks inside the cells above it."""
        above = self.body.slice(0, position).columns if self.multiline else []
        inside = sum(pc.sum(pc.count_substring(c, "\n")).as_py() or 0 for c in above)
        return self.first_line + position + inside


def reach(row: Sequence[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return max((j for j, cell in enumerate(row, 1) if cell.strip()), default=0)


def as_rows(table: pa.Table) -> list[list[str]]:
    return [[cell or "" for cell in row.values()] for row in table.to_pylist()]


def find_header(rows: list[list[str]], chosen: int | None) -> int:
    """The position of the column names among the first rows. ``chosen`` counts from 1.

    The header is the first row about as full as the data. Of several such rows above the first
    value, as with a heading that spans columns, it is the first of the fullest.
    """
    filled = np.array([sum(map(bool, map(str.strip, row))) for row in rows], dtype=int)
    if not filled.any():
        raise ForecauseError("The file is empty. It needs a row of column names, then the data.")
    if chosen is not None:
        if not 1 <= chosen <= len(rows) or not filled[chosen - 1]:
            raise ForecauseError(f"Row {chosen} holds no column names. Choose another header row.")
        return chosen - 1
    usual = Counter(filled[filled >= min(2, filled.max())][::-1].tolist()).most_common(1)[0][0]
    full = np.flatnonzero(filled >= min(usual, max(2, 0.6 * usual))).tolist()
    # A comment lacks the table's width, as a name such as "# of children" does not.
    width = Counter(len(rows[i]) for i in full[::-1]).most_common(1)[0][0]
    header, *others = [i for i in full if rows[i][0][:2] != "# " or len(rows[i]) == width]
    for i in others[:9]:
        comment = rows[header][0].startswith("# ")
        if not comment and filled[header] >= usual and not _values(rows[header]):
            break
        if (comment or filled[i] > filled[header]) and _like_names(rows[i], rows[header + 1 :]):
            header = i
    # Names such as 2019 are fine, but not a value or a gap wherever the rows below have one.
    values, below = _values(rows[header]), map(_values, rows[header + 1 : header + 11])
    gaps = sum(cell.strip().lower() in MISSING for cell in rows[header][1:])
    if values and values + gaps >= max(below, default=0):
        raise ForecauseError(
            f"Row {header + 1} looks like data, not column names. Add a row of names above it, or "
            "say which row holds them (the header_row option; --header-row)."
        )
    return header


def _values(cells: Sequence[str]) -> int:
    """How many of the cells are numbers or dates."""
    return sum(bool(_VALUE.match(cell.strip())) for cell in cells)


def _like_names(row: Sequence[str], below: list[list[str]]) -> bool:
    """Names are mostly words, and unlike levels they do not come again in their columns."""
    pairs = (pair for other in below if other != row for pair in zip(row, other, strict=False))
    return _values(row) <= 0.2 * reach(row) and not any(a == b != "" for a, b in pairs)


def rows_of(body: pa.Table, words: Sequence[str] = ()) -> Flags:
    """Rows that are these words, or blank. One column is usually enough to show that none is."""
    rows = np.arange(body.num_rows)
    for column, word in zip(body.columns, words or [""] * body.num_columns, strict=False):
        if len(rows):
            cells = pc.utf8_trim(column.take(rows), " \t\xa0\ufeff")
            rows = rows[np.asarray(pc.equal(cells, word.strip()).fill_null(not word.strip()))]
    return np.bincount(rows, minlength=body.num_rows) > 0


def sheet_grid(columns: list[str], header_row: int | None) -> Grid:
    """From columns whose cells are joined by NUL."""
    cells = pa.table({str(j): text.split("\0") for j, text in enumerate(columns)})
    header = find_header(head := as_rows(cells.slice(0, EDGE)), header_row)
    return Grid(head[header], header + 1, cells.slice(header + 1), header + 2)


def data_rows(grid: Grid) -> tuple[pd.DataFrame, list[str]]:
    """The body without blank rows, repeats of the header or a footer, and notes that say so."""
    blank = rows_of(grid.body)
    end = _footer_start(grid, blank)
    if ragged := sorted(i for i in grid.ragged if i < end and not blank[i])[:6]:
        first, *others = [f"{grid.line(position):,}" for position in ragged]
        also = f" The same goes for line {', '.join(others)}." if others else ""
        raise ForecauseError(
            f"Line {first} has {(n := grid.ragged[ragged[0]])} cell{'s' * (n != 1)}, but the "
            f"header has {reach(grid.names)}.{also} Put quotes around any value that holds the "
            "separator, and leave an empty cell for a missing one."
        )
    body, blank = grid.body[:end], blank[:end]
    repeated, notes = rows_of(body, grid.names), []
    if grid.header_row > 1:
        notes.append(f"The column names are on row {grid.header_row}; what is above is skipped.")
    for what, rows in (("Blank rows", blank), ("Repeats of the column names", repeated)):
        notes += [f"{what} skipped: {rows.sum():,}."] if rows.any() else []
    if end < grid.body.num_rows:
        words = next(filter(str.strip, as_rows(grid.body.slice(end, 1))[0])).strip()[:60]
        notes.append(f'The footer is skipped, from line {grid.line(end):,} ("{words}").')
    body = body.filter(~(blank | repeated)) if (blank | repeated).any() else body
    names = [*grid.names, *[""] * body.num_columns][: body.num_columns]
    kept = [j for j, n in enumerate(names) if n.strip() or not rows_of(body.select([j])).all()]
    return body.select(kept).to_pandas().set_axis([names[j] for j in kept], axis=1), notes


def _footer_start(grid: Grid, blank: Flags) -> int:
    """The first row of the notes and totals under the data, or the row count if there are none.

    A row is data if it parses like the rest: if a cell holds a value where they do, or one of
    their levels. Totals do too, so they go by their label and by values that no other row has.
    """
    body, width, spaced = grid.body, reach(grid.names), blank[: len(blank) // 2].sum() > 1
    start, sure = body.num_rows, False
    for position in np.flatnonzero(~blank)[:0:-1][:EDGE].tolist():
        *above, row = as_rows(body[max(position - EDGE // 4, 0) : position + 1])
        cells = {j: c.strip() for j, c in enumerate(row) if c.strip().lower() not in MISSING}
        if not cells:
            continue
        first, label = next(iter(cells.items()))
        rest = {j: [other[j].strip() for other in above if other[j].strip()] for j in cells}
        valued = {j for j in cells if _values(rest[j][:9]) > len(rest[j][:9]) / 2}
        odd = {j for j in valued if not _VALUE.match(cells[j])}
        fitting = {j for j in cells if cells[j] in rest[j]} | (valued - odd)
        apart, note = blank[position - 1] and not spaced, _NOTE.match(label)
        ragged, out_of_place = grid.ragged.get(position, 0), odd or apart
        if ragged > width and not (note or apart):
            break
        if _SUMMARY.match(label) and pc.sum(pc.equal(body.column(first), row[first])).as_py() == 1:
            seen = [cells[j] in rest[j] for j in cells if j > first and 0 < len(set(rest[j])) <= 5]
            if seen and all(seen) and not out_of_place:
                continue  # data, unless a total stands above it
        elif fitting:
            sparse = len(cells) <= 2 < width and first not in fitting
            if not ((note or sparse) and out_of_place or note and (ragged or len(cells) == 1)):
                break
        elif not (out_of_place or note or ragged and not _values(row)):
            if len(cells) > max(1, width // 2) or ragged:
                break
            start = position  # too bare to tell, so it goes with the rows around it
            sure |= label.count(" ") > max((cell.count(" ") for cell in rest[first]), default=0)
            continue
        start, sure = position, True
    return start if sure else body.num_rows
