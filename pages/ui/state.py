"""The visitor's analysis and its fit, found again from the URL after a reload."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import streamlit as st

from pages.ui import choices, shell, text

if TYPE_CHECKING:
    from forecause_core.fitting.draws import Fit
    from forecause_core.runs.analyses import Analysis


def analysis() -> "Analysis | None":
    token = choices.stored().get("analysis")
    return _recall(token) if token else None


def begin(new: "Analysis", keep_choices: bool = False) -> None:
    """Make this the visitor's analysis. The next page that needs its fit starts it."""
    from forecause_core.fitting.sampling import check_fittable
    from forecause_core.runs.analyses import remember

    check_fittable(new.study, new.settings)
    token = remember(new)
    if not keep_choices:
        choices.stored().clear()
    choices.put("analysis", token)
    st.session_state.pop("jobs", None)


def refit(**settings: Any) -> None:
    current = require_analysis()
    begin(replace(current, settings=replace(current.settings, **settings)), keep_choices=True)


def require_analysis() -> "Analysis":
    current = analysis()
    if current is None:
        if "analysis" in choices.stored():
            text.say("This analysis is no longer stored here. Upload its data again.", "warning")
        else:
            text.say("This page needs a fitted study. Upload data, or try an example.", "info")
        st.page_link(shell.path("data"), label="Go to Data", icon=":material/arrow_forward:")
        raise shell.Unavailable
    return current


def require_fit() -> "Fit":
    """The fit. Until it is ready, the page shows its progress and goes no further."""
    current = require_analysis()
    from pages.ui import progress

    slot = _fits(choices.stored()["analysis"])
    if "fit" not in slot:
        from forecause_core.runs.fits import assemble, fit_task

        arrays = progress.result(fit_task(current.study, current.settings), "fit")
        if arrays is None:
            raise shell.Unavailable
        slot["fit"] = assemble(current.study, current.settings, arrays)
    return slot["fit"]


# Everyone who opens an analysis shares one copy of it and of its fit.
@st.cache_resource(max_entries=8, ttl=3600, show_spinner=False, validate=bool)
def _recall(token: str) -> "Analysis | None":
    from forecause_core.runs.analyses import recall

    return recall(token)


@st.cache_resource(max_entries=4, ttl=3600, show_spinner=False)
def _fits(token: str) -> dict[str, "Fit"]:
    return {}
