"""The visitor's analysis and its fit, found again from the URL, and what they may do with it.

`analysis=` in the URL makes the visitor its owner, and `share=` a recipient. The disk is asked each
time, before any copy in memory is used, so that revoking and deleting take effect at once.
"""

import threading
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import streamlit as st

from forecause_core.errors import ForecauseError
from forecause_core.runs.store import Entry
from pages.ui import choices, navigation, text
from pages.ui.visitor import Access, access, is_owner, owner_token

if TYPE_CHECKING:
    from forecause_core.fitting.draws import Fit
    from forecause_core.runs.analyses import StoredStudy
    from forecause_core.runs.saved import Saved


__all__ = ["is_owner"]


def shows_rows() -> bool:
    """Whether anything about a single row may be sent to this browser."""
    return bool((found := access()) and found.rows)


def fewest_rows() -> int:
    """The smallest group whose effect may be sent to this browser."""
    from forecause_core.runs.links import FEWEST_ROWS

    return 1 if shows_rows() else FEWEST_ROWS


def leave_if_withdrawn() -> None:
    """Run the whole page again if the analysis that it drew has since gone."""
    if st.session_state.get("drawn") and access() is None:
        st.session_state.drawn = False
        st.rerun()


def watch() -> None:
    """Clear a recipient's page soon after the link is revoked, even if they touch nothing."""
    if "share" in choices.stored():
        st.fragment(leave_if_withdrawn, run_every=5)()


def analysis() -> "StoredStudy | None":
    found = access()
    return _open(found).analysis if found else None


def begin(new: "StoredStudy", after: str | None = None) -> None:
    """Make this the visitor's analysis. The next page that needs its fit starts it."""
    from forecause_core.runs.analyses import remember
    from forecause_core.runs.fits import check_fittable

    if new.fit is None:
        check_fittable(new.study, new.settings)
    token = remember(new, after)
    if after is None:
        choices.stored().clear()
    choices.stored()["analysis"] = token
    st.session_state.pop("jobs", None)


def reopen(kept: "Saved") -> None:
    from forecause_core.runs import links
    from forecause_core.runs.analyses import StoredStudy

    begin(StoredStudy.of(kept))
    choices.stored().update(links.view(kept.choices))


def refit(**settings: Any) -> None:
    current = require_analysis()
    longer = replace(current, settings=replace(current.settings, **settings), fit=None)
    begin(longer, after=require_owner())


def delete() -> None:
    """Remove the owner's data from the disk, from the server's memory and from this session."""
    from forecause_core.runs import retention

    retention.delete(require_owner())
    # Others' analyses go from memory too, and come back from the disk when next asked for.
    _held.clear()
    choices.stored().clear()
    st.session_state.pop("jobs", None)


def require_owner() -> str:
    if not (token := owner_token()):
        raise ForecauseError("Only an analysis's owner can do that. Ask them to.")
    return token


def require_access() -> Access:
    if found := access():
        return found
    if "share" in choices.stored():
        gone = "This link was revoked, has expired or is mistyped. Ask its owner for a new one."
        text.say(gone, "warning")
    elif "analysis" in choices.stored():
        text.say("This analysis is no longer stored here. Upload its data again.", "warning")
    else:
        text.say("This page needs a fitted study. Upload data, or try an example.", "info")
    st.page_link(navigation.path("data"), label="Go to Data", icon=":material/arrow_forward:")
    raise navigation.Unavailable


def require_analysis() -> "StoredStudy":
    return _open(require_access()).analysis


def require_fit() -> "Fit":
    """The fit. Until it is ready, the page shows its progress and goes no further."""
    held = _open(require_access())
    from forecause_core.runs.fits import assemble, fit_task
    from pages.ui import progress

    with held.loading:
        if held.fit is None:
            study, settings = held.analysis.study, held.analysis.settings
            arrays = progress.result(fit_task(study, settings), "fit")
            if arrays is None:
                raise navigation.Unavailable
            held.fit = assemble(study, settings, arrays)
        return held.fit


@dataclass
class _Held:
    analysis: "StoredStudy"
    fit: "Fit | None"
    loading: threading.Lock = field(default_factory=threading.Lock)


def _open(found: Access) -> _Held:
    if not found.owner:  # The owner's view, wherever the URL does not say otherwise.
        for name, value in found.entry.details["choices"].items():
            choices.stored().setdefault(name, value)
    st.session_state.drawn = True
    return _held(found.identity, found.entry)


@st.cache_resource(max_entries=6, ttl=3600, show_spinner=False)
def _held(identity: str, _entry: Entry) -> _Held:
    from forecause_core.runs.analyses import load

    loaded = load(_entry)
    return _Held(loaded, loaded.fit)
