"""Keep the last result of a slow set-up step, or its refusal, so that reruns do not repeat it."""

from collections.abc import Callable
from typing import TypeVar

import streamlit as st

from forecause_core.errors import ForecauseError

Result = TypeVar("Result")


def remembered(
    slot: str, source: object, choices: object, work: Callable[[], Result], doing: str
) -> Result | ForecauseError:
    """``work`` runs again only when ``source`` is another object or ``choices`` are unequal."""
    key = f"setup.memory.{slot}"
    last = st.session_state.get(key)
    if last is None or last[0] is not source or last[1] != choices:
        result: Result | ForecauseError
        try:
            with st.spinner(doing):
                result = work()
        except ForecauseError as error:
            result = error.with_traceback(None)
        last = st.session_state[key] = source, choices, result
    return last[2]


def forget(*prefixes: str) -> None:
    for key in list(st.session_state):
        if str(key).startswith(prefixes):
            del st.session_state[key]
