"""The owner's side of the Share page: make links, revoke them, and delete the data."""

import time
from datetime import UTC, datetime
from urllib.parse import urljoin

import streamlit as st

from forecause_core.runs import home, links
from forecause_core.runs.saved import Saved
from forecause_core.runs.store import Entry
from pages.ui import choices, lab_data, shell, state, text, upload

_OPENINGS = ["explore", "robustness", "who_is_affected", "other_methods", "diagnostics"]
SUMMARIES = (
    "averages, distributions and subgroups, with live sliders. That includes the names of the "
    f"covariates, and of levels that {links.FEWEST_ROWS} or more rows share, but no row of the "
    "data and no smaller group"
)
ROWS = (
    "everything: each row's name and effect, every column of the upload, and downloads that hold "
    "all of the data"
)


def day(seconds: float) -> str:
    moment = datetime.fromtimestamp(seconds, UTC)
    return f"{moment.day} {moment:%B %Y}"


def offer() -> None:
    """Say what a link would show, and make one on request."""
    st.subheader("Share a link", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        page = st.selectbox(
            "It opens on", _OPENINGS, format_func=shell.PAGES.__getitem__, width=240
        )
        # Not in the URL: no link that someone else wrote can tick it for the owner.
        rows = st.checkbox("Include row-level detail", key="share_rows")
    days = home.limit("FORECAUSE_SHARE_DAYS")
    text.say(
        f"Anyone with the link will see {ROWS if rows else SUMMARIES}. They cannot change or "
        f"delete your analysis. The link lasts {days:,} days, until "
        f"{day(time.time() + 86_400 * days)}, unless you revoke it.",
        "warning" if rows else "info",
    )
    st.caption("Keep the address in your browser's bar to yourself: it gives full access.")
    if st.button("Create link", type="primary", icon=":material/link:"):
        current, from_file = state.require_analysis(), state.require_access().from_file
        kept = Saved(state.require_fit(), current.source, current.truth, dict(choices.stored()))
        links.create(state.require_owner(), kept, rows, page, from_file)


def listing(made: list[Entry]) -> None:
    for link in reversed(made):
        details = link.details
        with st.container(border=True):
            address = urljoin(st.context.url or "", f"{details['page']}?share={details['token']}")
            st.code(address, language=None, wrap_lines=True)
            with st.container(horizontal=True, vertical_alignment="center"):
                shows = "Includes row-level detail" if details["rows"] else "No row-level detail"
                st.caption(f"{shows}. Lasts until {day(link.expires)}.")
                if st.button("Revoke", key=f"revoke:{link.folder.name}"):
                    link.remove()
                    st.rerun()
    if made:
        text.say("Bookmark this page: its address is your only way back to revoke.", "warning")


def deletion() -> None:
    st.subheader("Delete the data", anchor=False)
    if stored := state.access():
        text.say(f"Your upload stays on this server until {day(stored.entry.expires)}.")
    text.say("Deleting removes the upload, its fits and all of its links from the server's disk.")
    with st.popover("Delete this analysis", icon=":material/delete:"):
        st.caption("This cannot be undone.")
        if st.button("Delete for good", type="primary"):
            state.delete()
            lab_data.forget()
            upload.forget_table()
            st.session_state.deleted = True
            st.session_state.drawn = False
            st.rerun()
