"""A header and rows of text, from a text file or a sheet, made into a typed frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forecause_core.data import layout
from forecause_core.data.cells import Spelling, type_columns
from forecause_core.data.columns import unique_names
from forecause_core.errors import ForecauseError


@dataclass(frozen=True, eq=False)
class Grid:
    """``body`` is every row under the header, as text.

    ``first_line`` is the line of its first row, and ``ragged`` gives the number of cells in each
    row, by position, that has too few or too many. ``multiline`` says that some rows take
    more than one line.
    """

    names: Sequence[str]
    header_row: int
    body: pa.Table
    first_line: int
    ragged: Mapping[int, int] = field(default_factory=dict)
    multiline: bool = False

    def line(self, position: int) -> int:
        """The line on which a row starts, counting line breaks inside the cells above it."""
        above = self.body.slice(0, position).columns if self.multiline else []
        inside = sum(pc.sum(pc.count_substring(c, "\n")).as_py() or 0 for c in above)
        return self.first_line + position + inside


def to_frame(grid: Grid, spelling: Spelling) -> tuple[pd.DataFrame, str, list[str]]:
    """The typed frame, its decimal mark, and notes on whatever was skipped or renamed."""
    body, notes = _data_rows(grid)
    given = [*grid.names, *[""] * body.num_columns][: body.num_columns]
    kept = [
        j
        for j, name in enumerate(given)
        if name.strip() or not layout.blank_rows(body.select([j])).all()
    ]
    names = unique_names(given[j] for j in kept)
    notes += [
        f'A second column named "{given[j].strip()}" is called "{name}" here.'
        for j, name in zip(kept, names, strict=True)
        if given[j].strip() and name.endswith(")") and not given[j].strip().endswith(")")
    ]
    columns, decimal = type_columns(
        dict(zip(names, body.select(kept).columns, strict=True)), spelling
    )
    return pd.DataFrame(columns, copy=False), decimal, notes


def _data_rows(grid: Grid) -> tuple[pa.Table, list[str]]:
    body = grid.body
    blank = layout.blank_rows(body)
    ragged = np.zeros(body.num_rows, dtype=bool)
    ragged[list(grid.ragged)] = True
    end = layout.footer_start(body, blank, ragged)
    if ragged[:end].any():
        raise _ragged(grid, np.flatnonzero(ragged[:end]).tolist())
    repeated = layout.repeated_headers(body, grid.names)
    notes = []
    if grid.header_row > 1:
        notes.append(f"The column names are on row {grid.header_row}; what is above is skipped.")
    if blank[:end].any():
        notes.append(f"Blank rows skipped: {blank[:end].sum():,}.")
    if repeated.any():
        notes.append(f"Repeats of the column names skipped: {repeated.sum():,}.")
    if end < body.num_rows:
        words = body.column(0)[end].as_py().strip()[:60]
        notes.append(f'The footer is skipped, from line {grid.line(end):,} ("{words}").')
    skipped = (blank | repeated)[:end]
    body = body.slice(0, end)
    return (body.filter(~skipped) if skipped.any() else body), notes


def _ragged(grid: Grid, positions: list[int]) -> ForecauseError:
    first, *others = [f"{grid.line(position):,}" for position in positions[:6]]
    cells = grid.ragged[positions[0]]
    also = f" The same goes for line {', '.join(others)}." if others else ""
    return ForecauseError(
        f"Line {first} has {cells} cell{'s' * (cells != 1)}, but the header has "
        f"{layout.reach(grid.names)}.{also} Put quotes around any value that holds the separator, "
        "and leave an empty cell for a missing one."
    )
