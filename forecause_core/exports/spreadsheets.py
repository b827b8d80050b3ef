"""Tables as files that a spreadsheet opens without running anything."""

import io
import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import pandas as pd

from forecause_core.support.errors import ForecauseError

# A spreadsheet reads a CSV cell that starts with one of these as a formula. Where the decimal mark
# is a comma, it also starts a cell after each semicolon or line break, whatever the quotes say.
_FORMULA = r"^(?=[\t\r]|\s*[=+\-@])|(?<=[;\r\n])(?=[\" \t]*[=+\-@])"
EXCEL_ROWS = 1_048_575


def to_csv(table: pd.DataFrame) -> bytes:
    """UTF-8 with the mark that Excel needs. An apostrophe goes before text that would run."""

    def inert(values: pd.Series | pd.Index) -> pd.Series | pd.Index:
        if values.dtype.kind in "biufM":
            return values
        return values.astype(str).str.replace(_FORMULA, "'", regex=True)

    safe = pd.DataFrame({j: inert(column) for j, (_, column) in enumerate(table.items())})
    named = safe.set_axis(inert(table.columns), axis=1)
    # A cell is quoted only if it holds one of the line ending's characters, so use both.
    return named.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")


def check_excel_rows(rows: int) -> None:
    if rows > EXCEL_ROWS:
        raise ForecauseError(f"An Excel sheet holds {EXCEL_ROWS:,} rows, not {rows:,}. Use CSV.")


def to_excel(sheets: Mapping[str, pd.DataFrame]) -> bytes:
    """A sheet for each table. A cell is a number, blank, or text exactly as it was typed."""
    from xlsxwriter import Workbook

    buffer = io.BytesIO()
    with Workbook(buffer, {"in_memory": True}) as book:
        plain, bold = book.add_format(), book.add_format({"bold": True})
        for name, table in sheets.items():
            check_excel_rows(len(table))
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            for j, (heading, column) in enumerate(table.items()):
                _write(sheet, 0, j, str(heading), bold)
                for i, value in enumerate(column.tolist(), 1):
                    _write(sheet, i, j, value, plain)
                longest = max(len(str(value)) for value in [heading, *column.iloc[:100]])
                sheet.set_column(j, j, min(longest, 70) + 2)
    return buffer.getvalue()


def _write(sheet: Any, row: int, column: int, value: Any, style: Any) -> None:
    """XlsxWriter's own ``write`` makes a formula of "{=1+1}", whatever its options say."""
    if isinstance(value, Real) and math.isfinite(value):
        sheet.write_number(row, column, value)
    elif str(value).startswith("<r>"):
        # It would copy this into the file as XML. In two runs, it is escaped.
        sheet.write_rich_string(row, column, style, "<", style, str(value)[1:])
    elif not pd.isna(value) and value != "":
        sheet.write_string(row, column, str(value), style)
