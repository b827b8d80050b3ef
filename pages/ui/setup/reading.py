"""See how an uploaded file was read, and correct that."""

import hashlib
import re
from typing import Any

import streamlit as st

from forecause_core.reading.delimited import DELIMITERS
from forecause_core.reading.layout import EDGE
from forecause_core.reading.tables import FileContents, read_table
from forecause_core.support.errors import ForecauseError
from pages.ui import text
from pages.ui.setup.draft import Draft
from pages.ui.setup.editor import Editor
from pages.ui.setup.wording import CORRECTIONS, READING_CONTROLS, for_the_page

_PREVIEW_ROWS = 50
_ENCODINGS = ["utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "mac_roman", "cp932", "gb18030"]
_ORDERS = {True: "Day first: 31/01/2024", False: "Month first: 01/31/2024"}
_CASES = {True: "Different levels"}
_CATALOG = "catalog"


def read(editor: Editor) -> FileContents | None:
    """The file's table, or None if it cannot be read."""
    table = editor.remembered("table", None, lambda: _read(editor), "Reading the file")
    sheets_key = f"setup.{editor.file.id}.sheets"  # They stay on offer if one cannot be read.
    with st.container():  # So that these lines can come and go without closing the expander.
        if isinstance(table, ForecauseError):
            text.say(for_the_page(table), "error")
        else:
            st.session_state[sheets_key] = table.sheets
            text.say(for_the_page(" ".join([table.summary(), *table.notes])), "note")
        if corrections := described(editor.draft.reading):
            text.say(f"Your corrections: {'; '.join(corrections)}.", "info")
    with st.expander(CORRECTIONS):
        _corrections(editor, st.session_state.get(sheets_key, ()))
    if isinstance(table, ForecauseError):
        return None
    with st.expander(f"The first {min(_PREVIEW_ROWS, len(table.frame))} rows"):
        st.dataframe(table.frame.head(_PREVIEW_ROWS), hide_index=True, placeholder="(missing)")
    return table


def described(reading: dict[str, Any]) -> list[str]:
    """Each correction in force, in the words of its control."""

    def shown(option: str, value: Any) -> str:
        if isinstance(value, list):
            return ", ".join(value)
        names: dict[str, Any] = {"delimiter": DELIMITERS, "day_first": _ORDERS, "keep_case": _CASES}
        return names.get(option, {}).get(value, f'"{value}"')

    return [
        f"{READING_CONTROLS[option]}: {shown(option, value)}"
        if option != _CATALOG
        else "SAS value labels"
        for option, value in reading.items()
    ]


def _read(editor: Editor) -> FileContents:
    options = dict(editor.draft.reading)
    if _CATALOG in options:
        options[_CATALOG] = editor.file.attachment(options[_CATALOG])
    with editor.file.opened() as content:
        data = content.read()
    return read_table(data, editor.file.details["name"], **options)


def _correct(draft: Draft, option: str, value: Any) -> None:
    draft.reading.pop(option, None)
    if value not in (None, []):
        draft.reading[option] = value
    if option == "sheet":  # Another sheet is other data.
        draft.answers, draft.confirmed = [], []


def _corrections(editor: Editor, sheets: tuple[str, ...]) -> None:
    reading = editor.draft.reading

    def control(option: str, unset: Any = None, blank: str = "Work it out") -> dict[str, Any]:
        value = reading.get(option, unset)
        bound = editor.bound(option, value, lambda draft, new: _correct(draft, option, new))
        return {"label": READING_CONTROLS[option], "placeholder": blank, **bound}

    def choice(option: str, names: dict[Any, str], typed: bool = False) -> None:
        if option in reading:
            names = {**names, reading[option]: names.get(reading[option], reading[option])}
        st.selectbox(
            options=list(names),
            index=None,
            format_func=lambda value: names.get(value, value),
            accept_new_options=typed,
            **control(option),
        )

    if len(sheets) > 1 or "sheet" in reading:
        choice("sheet", {name: name for name in sheets})
    left, middle, right = st.columns(3)
    with left:
        choice("delimiter", DELIMITERS)
        st.number_input(min_value=1, max_value=EDGE, value=None, **control("header_row"))
        choice("keep_case", _CASES)
    with middle:
        choice("decimal", {".": "1,234.5", ",": "1.234,5"})
        choice("day_first", _ORDERS)
    with right:
        choice("encoding", {name: name for name in _ENCODINGS}, typed=True)
        usual = ["-9", "-99", "-999", "99", "999", "9999"]
        st.multiselect(
            options=list(dict.fromkeys([*usual, *reading.get("missing", [])])),
            accept_new_options=True,
            help="In every column.",
            **control("missing", [], "Such as -99 or refused"),
        )
    if re.search(r"(?i)\.(sas7bdat|xpt)\b", editor.file.details["name"]):
        _catalog(editor)


def _catalog(editor: Editor) -> None:
    key = f"setup.{editor.file.id}.catalog"

    def keep(draft: Draft) -> None:
        name = None
        if upload := st.session_state[key]:
            name = f"{hashlib.sha256(upload.getvalue()).hexdigest()}.sas7bcat"
            editor.file.attach(name, upload.getvalue())
        _correct(draft, _CATALOG, name)

    st.file_uploader("SAS value labels (.sas7bcat)", key=key, on_change=editor.change, args=[keep])
    if _CATALOG in editor.draft.reading:
        st.button(
            "Stop using the value labels",
            on_click=editor.change,
            args=[lambda draft: _correct(draft, _CATALOG, None)],
        )
