"""What am I analysing?"""

from typing import TYPE_CHECKING

import streamlit as st

from forecause_core.errors import ForecauseError
from forecause_core.examples import EXAMPLES, Example
from pages.ui import shell, state, text, upload

if TYPE_CHECKING:
    from forecause_core.data.study import Study
    from forecause_core.fitting.settings import Settings

shell.require()


def fit(study: "Study", settings: "Settings | None", example: Example | None = None) -> None:
    from forecause_core.fitting.settings import Settings
    from forecause_core.runs.analyses import StoredStudy

    about = (example.source, example.truth) if example else ("", None)
    state.begin(StoredStudy(study, settings or Settings(), *about))
    st.switch_page(shell.path("explore"))


def current_analysis() -> None:
    if current := state.analysis():
        from pages.ui.audit import show_audit

        roles = (
            text.literal(role.column) for role in (current.study.treatment, current.study.outcome)
        )
        whose = "Current analysis" if state.is_owner() else "Shared with you"
        with st.expander("{}: the effect of {} on {}".format(whose, *roles)):
            st.page_link(shell.path("explore"), label="Explore it", icon=":material/tune:")
            if state.shows_rows():
                show_audit(current.study, key="current")


def reopen() -> None:
    if file := st.file_uploader("Saved analysis. It opens as it was, with no refit."):
        from forecause_core.runs import saved

        state.reopen(saved.read(file))
        st.switch_page(shell.path("explore"))


def own_data() -> None:
    table = upload.choose_table()
    if table is None:
        return
    from pages.ui import model
    from pages.ui import roles as set_up

    if study := set_up.choose_study(table.frame):
        settings = model.choose_settings(study)
        if st.button("Fit", key="fit", type="primary", icon=":material/play_arrow:"):
            fit(study, settings)


@shell.page
def data() -> None:
    st.title("forecause", anchor=False)
    text.say("See how far a causal claim survives the things you did not measure.", "lead")

    try:
        current_analysis()
    except ForecauseError as error:  # A damaged one must not stand in the way of a new one.
        text.say(str(error), "error")

    st.header("Try an example", anchor=False)
    for column, (name, example) in zip(
        st.columns(len(EXAMPLES), border=True), EXAMPLES.items(), strict=True
    ):
        column.markdown(f"**{example.title}**\n\n{example.blurb}")
        if column.button("Fit and explore", key=f"example_{name}", icon=":material/play_arrow:"):
            fit(example.study(), None, example)

    st.header("Use your own data", anchor=False)
    own_data()
    st.header("Open a saved analysis", anchor=False)
    # Behind a switch, so that no one takes it for the place to put their data.
    if st.toggle("I have a file from the Share page", key="has_saved"):
        reopen()


data()
