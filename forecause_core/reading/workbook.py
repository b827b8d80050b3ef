"""An Excel or OpenDocument sheet as text. This runs `capped`, so it imports nothing large."""

import io
import posixpath
import re
import zipfile
from datetime import datetime, time, timedelta
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_LOCKED = rb"(?s)encryption-data|E\0n\0c\0r\0y\0p\0t\0e\0d\0P|\x09\x08\x10\0.{16}(\x86\0{3})?/\0"


def read(data: bytes, sheet: str | None) -> tuple[list[str], str, list[str], list[str]]:
    """Each column's cells joined by NUL, the sheet's name, every sheet's name, and notes."""
    file, parts = io.BytesIO(data), {}
    if data.startswith(b"PK"):  # Zip it afresh, as Calamine refuses some zips that Excel opens.
        with zipfile.ZipFile(file) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
            parts = {name: old.read(name) for name in old.namelist()}
            for name, content in parts.items():
                new.writestr(name, content)
        file.seek(0)
    if re.search(_LOCKED, parts.get("META-INF/manifest.xml", b"") if parts else data):
        raise ValueError("password")  # Calamine would say that it cannot detect the format.
    book, ods = CalamineWorkbook.from_filelike(file), "content.xml" in parts
    shown = {s.name: s.visible for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet}
    names = (
        [sheet] if sheet in shown else [n for n in shown if shown[n] == SheetVisibleEnum.Visible]
    )
    sheets = (book.get_sheet_by_name(name, load_merged_cells=not ods) for name in names or shown)
    chosen = max(sheets, key=lambda s: sum(len(row) - row.count("") for row in s.iter_rows()))
    rows: list[list[Any]] = chosen.to_python(skip_empty_area=False)
    if ods:
        hidden, merged = _ods_layout(parts["content.xml"], chosen.name)
    else:
        hidden, merged = _hidden_rows(parts, chosen.name), chosen.merged_cell_ranges
    notes = [f"Hidden or filtered rows are read like the rest: {hidden:,}."] if hidden else []
    inside = [(*a, *b) for a, b in merged if a[0] < len(rows) and a[1] < len(rows[0])]
    if filled := sum(_fill(rows, *block) for block in inside):
        notes.append(f"Merged cells that take their block's value: {filled:,}.")
    columns = ["\0".join(map(_text, column)) for column in zip(*rows, strict=True)]
    return columns, chosen.name, list(shown), notes


def _fill(rows: list[list[Any]], top: int, left: int, bottom: int, right: int) -> int:
    """Copy a block's value down, and across too in a row with numbers, which is not a title."""
    across = {int, float} & set(map(type, rows[top][:left] + rows[top][right + 1 :]))
    span = range(left, min(right + 1 if across else left + 1, len(rows[top])))
    for row in (block := rows[top : bottom + 1]):
        row[span.start : span.stop] = [rows[top][left]] * len(span)
    return len(block) * len(span) - 1


def _text(cell: object) -> str:
    """The number 1.234 is written 1.2340, so that it is never taken for 1234."""
    if isinstance(cell, str) and (long := re.fullmatch(r"PT(\d+)H(\d+)M([\d.]+)S", cell)):
        cell = timedelta(hours=int(long[1]), minutes=int(long[2]), seconds=float(long[3]))  # ODS
    if isinstance(cell, time):
        cell = datetime.combine(datetime.min, cell) - datetime.min
    number = cell / timedelta(days=1) if isinstance(cell, timedelta) else cell
    if not isinstance(number, float):
        return str(cell).replace("\0", "")
    word = repr(number).removesuffix(".0")
    return word + "0" if word[-4:-3] == "." and "e" not in word else word


def _hidden_rows(parts: dict[str, bytes], sheet: str) -> int:
    """Calamine does not report these."""
    if "xl/workbook.xml" not in parts or not any(b" hidden=" in xml for xml in parts.values()):
        return 0
    entries = ElementTree.XML(parts["xl/workbook.xml"]).iterfind(".//{*}sheet")
    link = next(v for e in entries if e.get("name") == sheet for k, v in e.items() if "}id" in k)
    links = ElementTree.XML(parts["xl/_rels/workbook.xml.rels"])
    path = next(posixpath.join("/xl", e.attrib["Target"]) for e in links if e.get("Id") == link)
    count = 0
    for _, e in ElementTree.iterparse(io.BytesIO(parts[path[1:]])):
        if e.tag.endswith("}row"):
            count += e.get("hidden") in ("1", "true") and e.find("{*}c/*") is not None
            e.clear()
    return count


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))


def _ods_layout(content: bytes, sheet: str) -> tuple[int, list[Any]]:
    """The count of hidden rows, and the merged blocks. Calamine reports neither."""
    tables = {t.get(f"{_TABLE}name"): t for t in ElementTree.XML(content).iter(f"{_TABLE}table")}
    hidden, merged, i = 0, [], 0
    for row in tables[sheet].iter(f"{_TABLE}table-row"):
        j = 0
        for cell in row:
            last = i + _count(cell, "rows-spanned") - 1, j + _count(cell, "columns-spanned") - 1
            merged += [((i, j), last)] if last != (i, j) else []
            j += _count(cell, "columns-repeated")
        i += _count(row, "rows-repeated")
        if row.get(f"{_TABLE}visibility", "visible") != "visible" and any(map(len, row)):
            hidden += _count(row, "rows-repeated")
    return hidden, merged
