"""See how an uploaded file was read, and correct that."""

from typing import Any

import streamlit as st

from forecause_core.data.columns import kind
from forecause_core.data.delimited import DELIMITERS
from forecause_core.data.layout import EDGE
from forecause_core.data.reading import Table, read_table
from forecause_core.errors import ForecauseError
from pages.ui import text
from pages.ui.setup_memory import remembered

_SHEETS = "setup.reading.sheets"
_PREVIEW_ROWS = 50
_ENCODINGS = ["utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "mac_roman", "cp932", "gb18030"]
_ORDERS = {True: "Day first: 31/01/2024", False: "Month first: 01/31/2024"}


def read(file: tuple[str, bytes]) -> Table | None:
    """The table in a named file, or None if it cannot be read."""
    name, data = file
    shown = st.container()
    with st.expander("Correct how the file is read"):
        sheet = st.container()
        options = _corrections()
        if name.lower().removesuffix(".gz").endswith((".sas7bdat", ".xpt")):
            catalog = st.file_uploader("SAS value labels (.sas7bcat)")
            options["catalog"] = catalog and catalog.getvalue()
    options["sheet"] = st.session_state.get("setup.reading.sheet")
    table = remembered(
        "table", file, options, lambda: read_table(data, name, **options), "Reading the file"
    )
    if isinstance(table, Table):
        st.session_state[_SHEETS] = table.sheets
    if len(sheets := st.session_state.get(_SHEETS, ())) > 1:
        with sheet:
            _choice("Sheet", "sheet", {name: name for name in sheets})
    with shown:
        if isinstance(table, ForecauseError):
            text.say(str(table), "error")
        else:
            _preview(table)
    return table if isinstance(table, Table) else None


def _choice(label: str, option: str, names: dict[Any, str], typed: bool = False) -> Any:
    return st.selectbox(
        label,
        list(names),
        index=None,
        format_func=lambda value: names.get(value, value),
        placeholder="Work it out",
        accept_new_options=typed,
        key=f"setup.reading.{option}",
        persist_state="session",
    )


def _corrections() -> dict[str, Any]:
    options: dict[str, Any] = {}
    left, middle, right = st.columns(3)
    with left:
        options["delimiter"] = _choice("Delimiter", "delimiter", DELIMITERS | {" ": "space"})
        options["header_row"] = st.number_input(
            "Header row",
            min_value=1,
            max_value=EDGE,
            value=None,
            placeholder="Work it out",
            key="setup.reading.header_row",
            persist_state="session",
        )
    with middle:
        options["decimal"] = _choice("Decimal mark", "decimal", {".": "1,234.5", ",": "1.234,5"})
        options["day_first"] = _choice("Dates", "day_first", _ORDERS)
    with right:
        options["encoding"] = _choice("Encoding", "encoding", {e: e for e in _ENCODINGS}, True)
        options["missing"] = st.multiselect(
            "Other values that mean missing",
            ["-9", "-99", "-999", "99", "999", "9999"],
            accept_new_options=True,
            placeholder="Such as -99 or refused",
            key="setup.reading.missing",
            persist_state="session",
        )
    return options


def _preview(table: Table) -> None:
    text.say(" ".join([table.summary(), *table.notes]), "note")
    head = table.frame.head(_PREVIEW_ROWS)
    kinds = {
        str(name): st.column_config.Column(f"{name} ({kind(column)})")
        for name, column in head.items()
    }
    st.dataframe(head, height=215, hide_index=True, column_config=kinds, placeholder="(missing)")
