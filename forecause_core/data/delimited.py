"""CSV and TSV. chardet names the encoding, CleverCSV the separator, and Arrow splits the cells."""

import csv
import io
import re
from collections import Counter
from itertools import islice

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
_HEAD_BYTES = 1 << 21
_BLOCK_BYTES = 1 << 23
_SAMPLE_CHARACTERS = 8_000
_ENOUGH_RAGGED = 100
_COMMON_GAPS = ["", "NA", "N/A", "NaN", "nan", "NULL", "."]


def to_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text as UTF-8 with newlines for line ends, and the encoding that it came in."""
    if encoding is None:
        found = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)
        encoding = found["encoding"]
    if encoding is None:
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
    if "\r" in text:
        text = re.sub("\r\r?\n?", "\n", text) if "\r\r\n" in text else text.replace("\r\n", "\n")
        text = text.replace("\r", "\n")
    return text.removeprefix("\ufeff").rstrip("\x1a").encode(), encoding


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
    rows = tuple([] if _is_comment(row) and header_row is None else row for row in rows)
    header = layout.find_header(rows, header_row)
    names = list(rows[header])
    below = [row for row in rows[header + 1 :] if layout.reach(row)]
    usual = Counter(map(len, below)).most_common(1)[0][0] if below else len(names)
    if usual == len(names) + 1 and _row_names(below):
        names.insert(0, "")
    limits.check_shape(data.count(b"\n") - ends[header], max(len(names), usual))

    start = sum(len(line.encode()) + 1 for line in lines[: ends[header]])
    spaced = any(f'{delimiter} "' in line for line in lines)
    if spaced:
        data = data[:start] + data[start:].replace(
            f'{delimiter} "'.encode(), f'{delimiter}"'.encode()
        )
    body, ragged = _body(pa.py_buffer(data)[min(start, len(data)) :], delimiter, names, usual)
    grid = Grid(names, header + 1, body, ends[header] + 1, ragged)
    if data.find(b'"', start) >= 0 and data.count(b"\n", start, -1) + 1 > body.num_rows:
        _check_quotes(grid, delimiter)
    return grid, delimiter


def _is_comment(row: list[str]) -> bool:
    return bool(row) and bool(re.match(r"#+ [^ ]+ [^ ]+ ", row[0]))


def _delimiter(lines: list[str]) -> str:
    """CleverCSV's choice for a sample of lines that reaches below any title."""
    filled = [line[:_SAMPLE_CHARACTERS] for line in lines if line.strip()]
    count = max(3, _SAMPLE_CHARACTERS * len(filled) // max(1, sum(map(len, filled))))
    sample = "\n".join(filled[: min(count, 40)] if count >= 20 else filled[:20][-count:])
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
    overflow = ~layout.blank_rows(body.select(columns[most:])) if width > most else []
    ragged |= dict.fromkeys(islice(np.flatnonzero(overflow).tolist(), _ENOUGH_RAGGED), width)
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


def _check_quotes(grid: Grid, delimiter: str) -> None:
    """Refuse a cell that holds whole rows, which a quote left open has swallowed."""
    mark = re.escape(delimiter)
    cells = min(max(layout.reach(grid.names) - 1, 1), 100)
    row = rf"\n([^\n{mark}]*{mark}){{{cells}}}[^\n]*\n"
    for column in grid.body.columns:
        position = pc.index(pc.match_substring_regex(column, row), True).as_py()
        if position >= 0:
            raise ForecauseError(
                f"A quote opened on line {grid.line(position):,} is not closed, so the rows below "
                "it would be read as one value. Close or remove the quote."
            )
