"""How do I hand this to a co-author or a journal?"""

from contextlib import suppress

import streamlit as st

from forecause_core.errors import ForecauseError
from forecause_core.runs.links import made_by
from pages.ui import controls, downloads, headline, links, shell, state, text

shell.require()


def hand_on() -> None:
    access = state.require_access()
    effects, measure = controls.either(state.require_fit())
    with st.container(key="headline"):
        if access.owner:
            text.say(
                "Download this result, or send a link that opens it with live sliders.", "lead"
            )
        else:
            text.say(f"This analysis is shared until {links.day(access.entry.expires)}.", "lead")
            text.say(f"The link shows {links.ROWS if access.rows else links.SUMMARIES}.")
    downloads.show(effects, measure, access.rows)
    headline.footer(effects.fit)
    if access.owner:
        links.offer()


@shell.page
def share() -> None:
    if st.session_state.pop("deleted", False):
        text.say("The analysis, its fits and its links are deleted from this server.", "lead")
        return
    # An owner can revoke and delete whatever has become of the upload or its fit.
    try:
        with suppress(shell.Unavailable):
            hand_on()
    except ForecauseError as error:
        text.say(str(error), "error")
    if token := state.owner_token():
        links.listing(made := made_by(token))
        if made or state.access():
            links.deletion()


share()
