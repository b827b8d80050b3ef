"""Files that are not text: gzip, spreadsheets, Parquet, Stata, SPSS and SAS."""

import gzip
import io
import re
import zipfile
from collections.abc import Mapping
from pathlib import PurePath

import pandas as pd
import pyarrow as pa

from forecause_core.data import layout, limits
from forecause_core.data.codebook import Variable, attach
from forecause_core.data.columns import level_name, listed
from forecause_core.data.grid import Grid
from forecause_core.errors import ForecauseError

_SIGNATURES = {
    b"\x1f\x8b": "gzip",
    b"PK\x03\x04": "Excel",
    b"\xd0\xcf\x11\xe0": "Excel",
    b"PAR1": "Parquet",
    b"<stata_dta>": "Stata",
    b"$FL2": "SPSS",
    b"$FL3": "SPSS",
    b"\0" * 12 + b"\xc2\xea\x81\x60": "SAS",
    b"HEADER RECORD*******LIB": "SAS transport",
}
_READSTAT = {
    "Stata": "read_dta",
    "SPSS": "read_sav",
    "SAS": "read_sas7bdat",
    "SAS transport": "read_xport",
}
_HELD_BYTES = 1 << 27


def recognise(data: bytes, name: str) -> str:
    """The format, by the file's first bytes. Stata files before version 13 have no signature."""
    for signature, found in _SIGNATURES.items():
        if data.startswith(signature):
            return found
    old_stata = re.match(rb"[\x68-\x73][\x01\x02]\x01", data)
    return "Stata" if old_stata or PurePath(name).suffix.lower() == ".dta" else "text"


def gunzip(data: bytes) -> bytes:
    with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
        unpacked = stream.read(_HELD_BYTES)
        if len(unpacked) < _HELD_BYTES:
            limits.check_bytes(len(unpacked), "Unpacked, the file")
            return unpacked
        # Seeking unpacks and discards, so the size is known before any more is held.
        limits.check_bytes(stream.seek(limits.MAX_BYTES + 1), "Unpacked, the file")
        stream.seek(0)
        return stream.read()


def read_sheet(
    data: bytes, sheet: str | None, header_row: int | None
) -> tuple[Grid, str, tuple[str, ...]]:
    """A sheet's cells, its name, and the names of all sheets. The default is the largest one."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            limits.check_bytes(sum(f.file_size for f in archive.infolist()), "Unpacked, the file")
            for member in archive.namelist():
                if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
                    _check_extent(archive, member)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    names = tuple(s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet)
    if sheet is not None and sheet not in names:
        raise ForecauseError(f'There is no sheet "{sheet}". Choose one of {listed(names)}.')
    sheets = (
        book.get_sheet_by_name(n, load_merged_cells=False) for n in names if sheet in (None, n)
    )
    chosen = max(sheets, key=lambda s: s.height * s.width)
    limits.check_shape(chosen.height - 1, chosen.width)
    above = chosen.start[0] if chosen.start else 0
    cells = pd.DataFrame(chosen.to_python(), dtype=object)
    table = pa.table({str(j): _sheet_text(column) for j, column in cells.items()})
    head = [[""]] * above + layout.as_rows(table.slice(0, layout.EDGE))
    header = layout.find_header(head, header_row)
    body = table.slice(header + 1 - above)
    return Grid(head[header], header + 1, body, header + 2), chosen.name, names


def _check_extent(archive: zipfile.ZipFile, member: str) -> None:
    """Calamine allocates the whole rectangle, which one stray cell in a far corner makes huge."""
    with archive.open(member) as sheet:
        declared = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
        if declared and _column_number(declared[1]) * int(declared[2]) <= limits.MAX_CELLS:
            return
        # Formatting alone also stretches the declared range, so only cells with values count.
        sheet.seek(0)
        rows = columns = 0
        while chunk := sheet.read(1 << 22):
            if cells := re.findall(rb'<c r="([A-Z]+)(\d+)"[^>]*(?<!/)><[vif]', chunk):
                rows = max(rows, int(cells[-1][1]))
                columns = max(columns, *map(_column_number, {letters for letters, _ in cells}))
                limits.check_shape(rows - 1, columns)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(letters[::-1]))


def _sheet_text(column: pd.Series) -> pa.Array:
    """Cells as text. The number 1.234 is written 1.2340, so that it is never taken for 1234."""
    words = column.astype("str")
    numbers = column.map(type) == float  # noqa: E721
    exact = words.str.removesuffix(".0").str.replace(r"^(-?\d+\.\d{3})$", r"\g<1>0", regex=True)
    return pa.array(words.mask(numbers, exact))


def read_parquet(data: bytes) -> pd.DataFrame:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
    about = file.metadata
    limits.check_shape(about.num_rows, about.num_columns)
    size = sum(about.row_group(j).total_byte_size for j in range(about.num_row_groups))
    limits.check_bytes(size, "Unpacked, the file")
    batches, size = [], 0
    for batch in file.iter_batches(batch_size=8192):  # repeated text grows again when decoded
        size += batch.nbytes
        limits.check_bytes(size, "Unpacked, the file")
        batches.append(batch)
    frame = pa.Table.from_batches(batches, file.schema_arrow).to_pandas()
    named = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(named) if named else frame


def read_labelled(
    data: bytes, found: str, encoding: str | None, catalog: bytes | None
) -> tuple[pd.DataFrame, list[str]]:
    """A Stata, SPSS or SAS file with its value labels applied, and notes on any that are not.

    SAS keeps its labels in a separate ``catalog``.
    """
    import pyreadstat

    read = getattr(pyreadstat, _READSTAT[found])
    _, about = read(io.BytesIO(data), metadataonly=True, encoding=encoding)
    limits.check_shape(about.number_rows or 0, about.number_columns)
    frame, about = read(io.BytesIO(data), encoding=encoding)
    notes = []
    labelled = about.variable_value_labels
    if catalog is not None:
        sets = pyreadstat.read_sas7bcat(io.BytesIO(catalog), encoding=encoding)[1].value_labels
        labelled = {name: sets[own] for name, own in about.variable_to_label.items() if own in sets}
        if not labelled:
            notes.append("The catalogue holds no labels for this file's columns.")
    for name, labels in labelled.items():
        present = frame[name].dropna().unique()
        used = {code: labels[code] for code in sorted(present) if code in labels}
        if used and len(used) == len(present):
            frame[name] = _labelled(frame[name], used)
        elif used:
            meanings = listed(f"{level_name(code)} = {label}" for code, label in used.items())
            notes.append(
                f'Only some values of "{name}" have labels ({meanings}), so it keeps its codes. '
                "If one of them means missing, say so (the missing option)."
            )
    variables = {
        name: Variable(
            about.column_names_to_labels.get(name) or "",
            {
                float(c): label
                for c, label in labelled.get(name, {}).items()
                if not isinstance(c, str)
            },
            about.variable_measure.get(name) == "nominal",
        )
        for name in frame.columns
    }
    attach(frame, variables)
    return frame, notes


def _labelled(column: pd.Series, labels: Mapping[object, str]) -> pd.Series:
    """Labels in place of codes. Codes that share a label stay apart."""
    if len(set(labels.values())) < len(labels):
        labels = {code: f"{level_name(code)}. {label}" for code, label in labels.items()}
    return column.map(labels).astype(pd.CategoricalDtype(list(labels.values())))
