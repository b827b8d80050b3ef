"""Take a file. The readers are imported only once there is one, to keep the first screen quick."""

from typing import TYPE_CHECKING

import streamlit as st

from pages.ui import text
from pages.ui.setup_memory import forget

if TYPE_CHECKING:
    from forecause_core.data.reading import Table

_FILE, _WIDGET = "setup.file", "setup.uploader"


def choose_table() -> "Table | None":
    """The uploaded table, or None while there is none that can be read."""
    widget = st.file_uploader(
        "Your data: CSV, TSV, Excel, Parquet, Stata, SPSS or SAS", key=_WIDGET, on_change=_take
    )
    if _FILE not in st.session_state:
        return None
    from pages.ui import preview

    file = st.session_state[_FILE]
    if widget is None:  # the uploader empties on a page switch, but the file is still held
        st.button(f"Remove {text.literal(file[0])}", on_click=forget_table)
    return preview.read(file)


def forget_table() -> None:
    """Let go of the file and what was made from it. Roles stay, for a corrected copy."""
    forget(_FILE, "setup.reading.", "setup.memory.", "setup.confirmed.")


def _take() -> None:
    forget_table()
    if (upload := st.session_state[_WIDGET]) is not None:
        st.session_state[_FILE] = upload.name, upload.getvalue()
