"""Take a file into a project. The readers load only later, to keep the first screen quick."""

import time

import streamlit as st

from forecause_core.storage import projects
from forecause_core.storage.store import Entry
from forecause_core.support.errors import ForecauseError
from pages.ui import state, text

FORMATS = "CSV, TSV, Excel, Parquet, Stata, SPSS, SAS or R"
_CHOSEN = "chosen"


def current_file(project: projects.Project) -> Entry:
    """The file that was uploaded or returned to last."""
    return max(project.files, key=lambda file: float(file.attachment(_CHOSEN) or file.made))


def choose_file(file: Entry) -> None:
    from pages.ui.setup.editor import expect_other_set_up

    file.attach(_CHOSEN, str(time.time()).encode())
    expect_other_set_up()


def take(label: str, after: Entry | None = None) -> None:
    """Store an upload: in the project of the file that it comes ``after``, or else in a new one."""
    uploads = st.session_state.get("uploads", 0)
    upload = st.file_uploader(label, key=f"uploader.{uploads}")
    if upload is None:
        return
    from pages.ui.setup.draft import Draft

    st.session_state.uploads = uploads + 1  # The next run has a new uploader, which is empty.
    state.release_uploads()
    token = state.require_owner() if after else projects.new_secret()
    try:
        with st.spinner("Storing the file"):
            file = projects.add_file(token, upload.name, upload.getvalue())
    except ForecauseError as error:  # The rest of the page stays, so that room can be made.
        text.say(str(error), "error")
        return
    if after:
        Draft.load(after).successor(after.details["name"]).save(file)
        state.reset_controls()
    else:
        state.open_project(token, made_here=True)
    choose_file(file)
    st.rerun()
