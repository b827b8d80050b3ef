"""Read a user's file as it is, and say what was understood."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from forecause_core.data import delimited, formats, limits
from forecause_core.data.cells import Spelling
from forecause_core.data.codebook import Variable, codebook
from forecause_core.data.columns import listed, typed_frame
from forecause_core.data.grid import to_frame
from forecause_core.errors import ForecauseError


@dataclass(frozen=True, eq=False)
class Table:
    """A file's data, and how it was read. A field that does not apply to the format is None.

    Attributes
    ----------
    frame : unique text names, and columns that are float64, datetime, category or text
    header_row : the row that holds the column names, counting from 1
    notes : sentences on whatever was skipped, renamed or chosen
    """

    frame: pd.DataFrame
    name: str
    format: str
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def codebook(self) -> dict[str, Variable]:
        """Each column's description and value labels, if the format has them."""
        return codebook(self.frame)

    def summary(self) -> str:
        how = [f'{self.format}, sheet "{self.sheet}"' if self.sheet else self.format]
        if self.delimiter:
            separator = delimited.DELIMITERS.get(self.delimiter, f'"{self.delimiter}"')
            decimal = "comma" if self.decimal == "," else "point"
            how = [f"{separator}-separated text", f"decimal {decimal}", str(self.encoding)]
        rows, columns = self.frame.shape
        return f"{self.name}: {rows:,} rows and {columns:,} columns ({', '.join(how)})."


def read_table(
    source: str | os.PathLike[str] | bytes,
    name: str | None = None,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
    day_first: bool | None = None,
    missing: Iterable[object] = (),
    catalog: str | os.PathLike[str] | bytes | None = None,
) -> Table:
    """Read CSV, TSV, Excel, Parquet, Stata, SPSS or SAS, gzipped or not.

    Parameters
    ----------
    source : a path, or the file's bytes
    name : what to call the file in messages
    sheet, encoding, delimiter, decimal, header_row, day_first : corrections; each is worked out
        from the file when left out
    missing : further values that mean missing, such as -99 or "refused"
    catalog : the .sas7bcat file that holds a SAS file's value labels
    """
    if decimal not in (None, ".", ","):
        raise ForecauseError(f'The decimal mark must be "." or ",", not "{decimal}".')
    name = name or ("The file" if isinstance(source, bytes) else Path(source).name)
    data = source if isinstance(source, bytes) else _load(Path(source))
    limits.check_bytes(len(data))
    spelling = Spelling.given(decimal, day_first, missing)
    found = formats.recognise(data, name)
    try:
        if found == "gzip":
            data = formats.gunzip(data)
            found = formats.recognise(data, name.removesuffix(".gz"))
        if catalog is not None and not found.startswith("SAS"):
            raise ForecauseError(
                f"A catalogue is for a SAS file, and {name} is not one. Leave it out."
            )
        if found in ("text", "gzip"):
            table = _text(data, name, encoding, delimiter, header_row, spelling)
        elif found == "Excel":
            table = _sheet(data, name, sheet, header_row, spelling)
        elif found == "Parquet":
            table = Table(typed_frame(formats.read_parquet(data), spelling), name, found)
        else:
            labels = catalog if isinstance(catalog, bytes | None) else _load(Path(catalog))
            frame, notes = formats.read_labelled(data, found, encoding, labels)
            table = Table(typed_frame(frame, spelling), name, found, notes=tuple(notes))
    except ForecauseError:
        raise
    except Exception as error:  # each format's library has its own errors for a damaged file
        raise ForecauseError(
            f"{name} cannot be read as {found} ({str(error)[:200]}). It may be damaged, protected "
            "by a password or an archive. Export the table again, or save it as CSV."
        ) from error
    return _checked(table)


def _load(path: Path) -> bytes:
    try:
        limits.check_bytes(path.stat().st_size)
        with path.open("rb") as file:
            # A pipe has no size to check beforehand.
            return file.read() if path.is_file() else file.read(limits.MAX_BYTES + 1)
    except OSError as error:
        raise ForecauseError(f"Cannot open {path}: {error.strerror}. Check the path.") from error


def _text(
    data: bytes,
    name: str,
    encoding: str | None,
    delimiter: str | None,
    header_row: int | None,
    spelling: Spelling,
) -> Table:
    data, encoding = delimited.to_utf8(data, encoding)
    grid, delimiter = delimited.split(data, delimiter, header_row)
    # Semicolons are what programs write where the comma is the decimal mark.
    spelling = replace(spelling, usual=None if delimiter == ";" else ".")
    frame, decimal, notes = to_frame(grid, spelling)
    return Table(
        frame, name, "text", encoding, delimiter, decimal, grid.header_row, notes=tuple(notes)
    )


def _sheet(
    data: bytes, name: str, sheet: str | None, header_row: int | None, spelling: Spelling
) -> Table:
    grid, chosen, sheets = formats.read_sheet(data, sheet, header_row)
    frame, _, notes = to_frame(grid, spelling)
    if sheet is None and len(sheets) > 1:
        notes.insert(
            0, f"Of the sheets {listed(sheets)}, the largest is read (the sheet option picks one)."
        )
    return Table(
        frame,
        name,
        "Excel",
        header_row=grid.header_row,
        sheet=chosen,
        sheets=sheets,
        notes=tuple(notes),
    )


def _checked(table: Table) -> Table:
    rows, columns = table.frame.shape
    limits.check_shape(rows, columns)
    if columns < 2:
        raise ForecauseError(
            f"{table.name} is not a table with a treatment and an outcome: it has only the column "
            f"{listed(table.frame.columns)}. If it holds more, name the separator (the delimiter "
            "option)."
        )
    if not rows:
        raise ForecauseError(f"{table.name} has column names but no rows of data under them.")
    return table
