"""Which format a file is in, what is inside a packed one, and Parquet."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from functools import partial
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile, read_table
from pyarrow.types import is_dictionary, is_nested

from forecause_core.reading import limits
from forecause_core.reading.columns import as_pandas, listed
from forecause_core.support.errors import ForecauseError

_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh\d1AY",
    "xz": rb"\xfd7zXZ",
    "Excel": rb"(?s)\xd0\xcf\x11\xe0|PK\x03\x04.*(\[Content_Types]|META-INF/manifest)",
    "zip": rb"PK\x03\x04",
    "Parquet": rb"PAR1",
    "Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "SPSS": rb"\$FL[23]",
    "SPSS portable": rb"(?s).{40}\w+ SPSS PORT FILE",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "R": rb"RD[XAB][23]\n|X\n\0\0\0[\x02\x03]|A\n[23]\n\d{6}\n",
}
_NOT_DATA = r"(?i)/$|(^|/)(\.|__MACOSX|readme|licen[cs]e|codebook)|\.(pdf|docx?|md|html?|do|r)$"
_HELD_BYTES = 1 << 27


def recognise(data: bytes) -> str:
    """The format, by the file's first bytes."""
    return next((name for name, start in _SIGNATURES.items() if re.match(start, data)), "text")


def size(data: bytes) -> int:
    """Of a workbook, once it is unpacked."""
    members = zipfile.ZipFile(io.BytesIO(data)).infolist() if data.startswith(b"PK") else []
    limits.check_bytes(total := sum(m.file_size for m in members), "Unpacked, the file")
    return total or len(data)


def _only_member(file: io.BytesIO) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    tables = [m for m in archive.infolist() if not re.search(_NOT_DATA, m.filename)]
    # Python puts no bound on what the rarer methods unpack at one step.
    if len(tables) != 1 or tables[0].compress_type > zipfile.ZIP_DEFLATED:
        raise ForecauseError(f"Unzip it, and give one of its files: {listed(archive.namelist())}.")
    return archive.open(tables[0])


PACKED: dict[str, Any] = {"zip": _only_member, "gzip": gzip.open, "bz2": bz2.open, "xz": lzma.open}


def unpack(data: bytes, found: str) -> bytes:
    with PACKED[found](io.BytesIO(data)) as stream:
        if len(unpacked := stream.read(_HELD_BYTES)) < _HELD_BYTES:
            return unpacked
        # Seeking unpacks and discards, so the size is known before any more is held.
        limits.check_bytes(stream.seek(limits.MAX_BYTES + 1), "Unpacked, the file")
        return stream.read(stream.tell() - stream.seek(0))


def read_parquet(data: bytes) -> tuple[pd.DataFrame, list[str]]:
    """Text is read as a dictionary, and stays one where it would take over 100 bytes a row."""
    file = ParquetFile(pa.BufferReader(data))
    about, fields = file.metadata, file.schema_arrow
    limits.check_shape(about.num_rows, about.num_columns)
    groups = map(about.row_group, range(about.num_row_groups))
    chunks = [group.column(j) for group in groups for j in range(about.num_columns)]
    size = sum(chunk.total_uncompressed_size for chunk in chunks)
    size += about.num_rows * sum(column.length for column in file.schema)
    limits.check_bytes(size, "Unpacked, the file")
    flat = [field.name for field in fields if not is_nested(field.type)]
    if any(re.search("DELTA_\\w*BYTE", str(chunk.encodings)) for chunk in chunks):  # no dictionary
        read = partial(read_table, columns=flat)
        table = limits.capped(size + about.num_rows * len(flat), read, io.BytesIO(data))
    else:
        # To ask this for a column that is a dictionary already would lose its order.
        plain = [
            field.name for field in fields if field.name in flat and not is_dictionary(field.type)
        ]
        table = ParquetFile(pa.BufferReader(data), read_dictionary=plain).read(flat)
    for j, (name, column) in enumerate(zip(flat, table.columns, strict=True)):
        if is_dictionary(column.type) and not is_dictionary(fields.field(name).type):
            lengths = (pc.binary_length(c.dictionary).take(c.indices) for c in column.chunks)
            full = sum(pc.sum(each).as_py() or 0 for each in lengths)
            if full <= max(100 * len(column), 2 * column.nbytes):
                limits.check_bytes(size := size + full, "Unpacked, the file")
                table = table.set_column(j, name, column.cast(column.type.value_type))
    frame = as_pandas(table)
    named = [name for name in frame.index.names if name is not None and name not in frame]
    notes = [f'"{n}" is skipped: it holds lists.' for n in fields.names if n not in flat]
    return frame.reset_index(named) if named else frame, notes
