"""CSV and TSV. chardet names the encoding, CleverCSV the separator, and Arrow splits the cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence

import chardet
import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from forecause_core.data import layout, limits
from forecause_core.data.grid import Grid
from forecause_core.errors import ForecauseError

DELIMITERS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "vertical bar"}
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_DOCUMENT = rb"""(?i)\s*(<\?xml|<!doctype|<html|<table|%PDF|\{\\rtf|\[\s*\{|\{\s*")"""
_HEAD_BYTES = 1 << 21
_BLOCK_BYTES = 1 << 23
_SAMPLE_CHARACTERS = 4_000
_ENOUGH_RAGGED = 100
_COMMON_GAPS = ["", "NA", "N/A", "NaN", "nan", "NULL", "."]


def to_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text as UTF-8 with newlines for line ends, and the encoding that it came in."""
    if not data:
        raise ForecauseError(layout.EMPTY)
    if (lines := data.count(b"\n")) > 2 * limits.MAX_ROWS:
        limits.check_shape(lines, 0)
    if encoding is None:
        found = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)
        encoding = found["encoding"]
    if encoding is None or re.match(_DOCUMENT, data):
        raise ForecauseError(
            "The file is not a table. Use CSV, TSV, Excel, Parquet, Stata, SPSS or SAS."
        )
    try:
        text = data.decode(encoding)
    except (UnicodeError, LookupError) as error:
        raise ForecauseError(
            f"The file cannot be read as {encoding} text ({error}). Name its encoding "
            "(the encoding option), or save it as UTF-8."
        ) from error
    if len(text) == len(data) and text.isascii():
        encoding = "ASCII"  # any of several encodings fits, so naming one would only puzzle
    elif encoding != "utf-8":
        data = text.encode()
    del text  # Bytes are quicker to search and mend than wide characters.
    if (place := data.find(b"\0")) >= 0:
        line = data.count(b"\n", 0, place) + 1
        raise ForecauseError(
            f"Line {line:,} holds a NUL character, which is not text. Remove it, or export the "
            "table again."
        )
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.removeprefix("\ufeff".encode()).rstrip(b"\x1a"), encoding


def split(data: bytes, delimiter: str | None, header_row: int | None) -> tuple[Grid, str]:
    """The cells of UTF-8 text, and the separator between them."""
    lines = data[:_HEAD_BYTES].decode(errors="ignore").split("\n", layout.EDGE)
    if len(lines) > layout.EDGE or (len(data) > _HEAD_BYTES and len(lines) > 1):
        lines.pop()
    declared = re.fullmatch(r'"?sep=(.)"?', lines[0])
    delimiter = delimiter or (declared[1] if declared else _delimiter(lines))
    if len(delimiter.encode()) != 1 or delimiter in '"\n\r':
        raise ForecauseError(f'The separator must be one plain character, not "{delimiter}".')
    limits.check_shape(0, lines[0].count(delimiter) + 1)

    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
    header = layout.find_header(rows if header_row else _without_comments(rows), header_row)
    names = list(rows[header])
    below = [row for row in rows[header + 1 :] if layout.reach(row)]
    usual = Counter(map(len, below)).most_common(1)[0][0] if below else len(names)
    if usual == len(names) + 1 and _row_names(below):
        names.insert(0, "")
    limits.check_shape(data.count(b"\n") - ends[header], max(len(names), usual))

    start = sum(len(line.encode()) + 1 for line in lines[: ends[header]])
    if any(cell.startswith(' "') for row in csv.reader(lines, delimiter=delimiter) for cell in row):
        # Arrow sees a quote only at the very start of a cell.
        spaced, tight = f'{delimiter} "'.encode(), f'{delimiter}"'.encode()
        data = data[:start] + data[start:].replace(spaced, tight)
    body, ragged = _body(pa.py_buffer(data)[min(start, len(data)) :], delimiter, names, usual)
    multiline = data.find(b'"', start) >= 0 and data.count(b"\n", start, -1) + 1 > body.num_rows
    grid = Grid(names, header + 1, body, ends[header] + 1, ragged, multiline)
    if multiline:
        ending = data[-100:].rstrip(b"\n " + delimiter.encode())
        _check_quotes(grid, delimiter, ending.endswith(b'"'))
    return grid, delimiter


def _without_comments(rows: Sequence[list[str]]) -> list[list[str]]:
    """Blank the lines that start with # and lack the table's width, as "# of children" does not."""
    width = Counter(len(row) for row in rows[::-1] if row).most_common(1)
    return [
        [] if row and row[0].startswith("# ") and len(row) != width[0][0] else row for row in rows
    ]


def _delimiter(lines: list[str]) -> str:
    """CleverCSV's choice for a sample of lines that reaches below any title."""
    filled = [line[:_SAMPLE_CHARACTERS] for line in lines if line.strip()]
    fitting = _SAMPLE_CHARACTERS * len(filled) // max(1, sum(map(len, filled)))
    each = min(max(fitting // 2, 2), 20)
    sample = "\n".join(filled[:each] + filled[each:][-each:])
    dialect = clevercsv.Detector().detect(sample, delimiters=list(DELIMITERS)) if sample else None
    if dialect is None and sample:
        raise ForecauseError(
            "It is not clear what separates the columns. Name it (the delimiter option)."
        )
    return dialect.delimiter if dialect and dialect.delimiter else ","


def _row_names(rows: list[list[str]]) -> bool:
    """Whether rows start with rising numbers and fill every cell, as R's write.table has them."""
    firsts = [row[0] for row in rows]
    return (
        all(first.isdecimal() for first in firsts)
        and all(int(a) < int(b) for a, b in zip(firsts, firsts[1:], strict=False))
        and any(layout.reach(row) == len(row) for row in rows)
        and int(firsts[0]) == 1
    )


def _body(
    data: pa.Buffer, delimiter: str, names: list[str], usual: int
) -> tuple[pa.Table, dict[int, int]]:
    """Every row in its place, and the cell count of each that does not match the header.

    Arrow sets aside rows whose length is not the usual one. They are put back here, since a row
    that differs only by trailing separators is sound, and a short one may be a footer.
    """
    least, most = layout.reach(names), len(names)
    width = max(usual, least)
    columns = [str(j) for j in range(width)]
    schema = pa.schema([(name, pa.string()) for name in columns])
    aside: dict[int, list[str]] = {}
    ragged: dict[int, int] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        if len(ragged) < _ENOUGH_RAGGED or row.number - 1 <= max(ragged):
            cells = next(csv.reader(io.StringIO(row.text[:100_000]), delimiter=delimiter), [])
            aside[row.number - 1] = [*cells, *[""] * width][:width]
            if layout.reach(cells) and (
                len(cells) < least or layout.reach(cells) > min(most, width)
            ):
                ragged[row.number - 1] = len(cells)
        return "skip"

    if not data.size:
        return schema.empty_table(), {}
    batches = []
    with pyarrow.csv.open_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=columns, use_threads=False, block_size=_BLOCK_BYTES),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=schema,
            strings_can_be_null=True,
            null_values=_COMMON_GAPS,
            check_utf8=False,
        ),
    ) as reader:
        for batch in reader:
            batches.append(batch)
            if len(ragged) >= _ENOUGH_RAGGED:
                break
    body = _put_back(pa.Table.from_batches(batches, schema), aside)
    if width > most:
        overflowing = np.flatnonzero(~layout.blank_rows(body.select(columns[most:])))
        ragged |= dict.fromkeys(overflowing[:_ENOUGH_RAGGED].tolist(), width)
    return body, ragged


def _put_back(body: pa.Table, rows: dict[int, list[str]]) -> pa.Table:
    if not rows:
        return body
    extra = pa.table(
        [pa.array(cells) for cells in zip(*rows.values(), strict=True)], schema=body.schema
    )
    places = np.minimum(np.fromiter(rows, int) - np.arange(len(rows)), body.num_rows)
    joined = pa.concat_tables([body, extra])
    if places[0] == body.num_rows:
        return joined
    return joined.take(
        np.insert(np.arange(body.num_rows), places, body.num_rows + np.arange(len(rows)))
    )


def _check_quotes(grid: Grid, delimiter: str, ends_in_quote: bool) -> None:
    """Refuse cells that are whole rows, swallowed by a stray quote.

    Such a cell runs to the end of the file, or holds a row's worth of separators for each line.
    """
    rows, width = grid.body.shape
    for j, column in enumerate(grid.body.columns):
        breaks = pc.count_substring(column, "\n").fill_null(0).to_numpy()
        places = np.flatnonzero(breaks)
        if not len(places):
            continue
        if j == width - 1 and breaks[-1] and not ends_in_quote:
            place = rows - 1
        elif (
            pc.count_substring(column.take(places), delimiter).to_numpy()
            == breaks[places] * (width - 1)
        ).all():
            place = int(places[0])
        else:
            continue
        raise ForecauseError(
            f"A quote opened on line {grid.line(place):,} is not closed there, so the rows below "
            "it would be read as one value. Close or remove the quote."
        )
