"""Sheets as people lay them out, in each kind of workbook."""

import io
import zipfile

import pandas as pd
import pytest
import xlsxwriter
import xlwt
from odf import opendocument, style, table, text

from forecause_core.reading.tables import read_table
from forecause_core.support.errors import ForecauseError
from tests.storage.test_saved import edited

HEADER = ["site", "x", "t"]
ROWS = [HEADER, *([f"Site {i // 3}", i + 0.125, i % 2] for i in range(6))]


def xlsx(sheets, merged=(), hidden_rows=(), hidden_sheet=None):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for top, left, bottom, right in merged:
                sheet.merge_range(top, left, bottom, right, "")
            for i, row in enumerate(rows):
                sheet.write_row(i, 0, row)
                sheet.set_row(i, options={"hidden": i in hidden_rows})
            sheet.hide() if name == hidden_sheet else sheet.activate()
    return file.getvalue()


def xls(sheets, merged=(), hidden_sheet=None):
    book = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name, cell_overwrite_ok=True)
        sheet.visibility = int(name == hidden_sheet)
        for top, left, bottom, right in merged:
            sheet.merge(top, bottom, left, right)
        for i, row in enumerate(rows):
            for j, value in enumerate(row):
                if value is not None:
                    sheet.write(i, j, value)
    book.save(file := io.BytesIO())
    return file.getvalue()


def ods(sheets, merged=(), hidden_rows=(), hidden_sheet=None):
    book = opendocument.OpenDocumentSpreadsheet()
    book.automaticstyles.addElement(away := style.Style(name="away", family="table"))
    away.addElement(style.TableProperties(display="false"))
    spans = {(a, b): (c - a + 1, d - b + 1) for a, b, c, d in merged}
    for name, rows in sheets.items():
        look = {"stylename": away} if name == hidden_sheet else {}
        book.spreadsheet.addElement(sheet := table.Table(name=name, **look))
        for i, row in enumerate(rows):
            seen = "filter" if i in hidden_rows else "visible"
            sheet.addElement(line := table.TableRow(visibility=seen))
            for j, value in enumerate(row):
                if value is None:
                    line.addElement(table.CoveredTableCell())
                    continue
                down, across = spans.get((i, j), (1, 1))
                typed = {"valuetype": "float", "value": value}
                cell = table.TableCell(
                    numberrowsspanned=down,
                    numbercolumnsspanned=across,
                    **({"valuetype": "string"} if isinstance(value, str) else typed),
                )
                cell.addElement(text.P(text=str(value)))
                line.addElement(cell)
    book.write(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("write", [xlsx, xls, ods])
def test_merged_cells_take_their_blocks_value_but_a_title_stays_one(write):
    body = [[None if i % 3 else site, x, t] for i, (site, x, t) in enumerate(ROWS[1:])]
    rows = [["Ward survey", None, None], HEADER, *body, [7, None, 0]]
    merged = [(0, 0, 0, 2), (2, 0, 4, 0), (5, 0, 7, 0), (8, 0, 8, 1)]
    found = read_table(write({"Data": rows}, merged))
    assert found.frame.to_numpy().tolist() == [*ROWS[1:], ["7", 7, 0]]
    assert "Merged cells that take their block's value: 5." in found.notes


@pytest.mark.parametrize("write", [xlsx, xls, ods])
def test_a_hidden_sheet_is_read_only_by_name(write):
    data = write({"Old": ROWS + ROWS[1:], "Clean": ROWS}, hidden_sheet="Old")
    found = read_table(data)
    assert (found.sheet, found.sheets, len(found.frame)) == ("Clean", ("Old", "Clean"), 6)
    assert len(read_table(data, sheet="Old").frame) == 12


@pytest.mark.parametrize("write", [xlsx, ods])
def test_filtered_rows_are_read_and_counted(write):
    found = read_table(write({"Notes": ROWS[:2], "Data": ROWS}, hidden_rows=[2, 5]))
    assert len(found.frame) == 6
    assert "Hidden or filtered rows are read like the rest: 2." in found.notes


def formatted(columns):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for j, (look, values) in enumerate(columns.items()):
            sheet.write(0, j, f"c{j}")
            sheet.write_column(1, j, values, book.add_format({"num_format": look}))
    return file.getvalue()


def test_opendocument_durations_are_days():
    data = ods({"a": [["stay", "t"], [36, 0], [18, 1]]})
    for hours in (b"36", b"18"):
        old = b'office:value-type="float" office:value="%s"' % hours
        new = b'office:value-type="time" office:time-value="PT%sH00M00S"' % hours
        data = edited(data, "content.xml", lambda xml, old=old, new=new: xml.replace(old, new))
    assert read_table(data).frame["stay"].tolist() == [1.5, 0.75]


def test_durations_are_days():
    frame = read_table(formatted({"[h]:mm": [1.5, 0.25], "mm:ss": [0.03125, 0.015625]})).frame
    assert frame.to_dict("list") == {"c0": [1.5, 0.25], "c1": [0.03125, 0.015625]}


@pytest.mark.parametrize("bad", [-5, 3e6, 99999999])
def test_a_bad_date_spoils_its_cell(bad):
    found = read_table(formatted({"yyyy-mm-dd": [*range(43861, 43870), bad], "0": range(10)}))
    assert found.frame["c0"].tolist() == [*pd.date_range("2020-01-31", periods=9), pd.NaT]


def test_a_zip_that_disagrees_with_itself_on_a_timestamp_is_read():
    data = bytearray(xlsx({"Data": ROWS}))
    for member in zipfile.ZipFile(io.BytesIO(data)).infolist():
        data[member.header_offset + 10] ^= 1
    assert len(read_table(bytes(data)).frame) == 6


def test_a_password_is_named_only_where_there_is_one():
    locked = b"><manifest:encryption-data/></manifest:file-entry>"
    data = edited(ods({"Data": ROWS}), "META-INF/manifest.xml", lambda x: x.replace(b"/>", locked))
    with pytest.raises(ForecauseError, match="protected by a password"):
        read_table(data)
    with pytest.raises(ForecauseError, match="damaged") as refusal:
        read_table(xls({"Data": ROWS})[:700])
    assert "password" not in str(refusal.value)
