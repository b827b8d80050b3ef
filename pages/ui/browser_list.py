"""The projects that this browser made. The browser keeps the list, since the server keeps no token.

Under sign-in each account has a list of its own.
"""

import json
import secrets
from pathlib import Path

import streamlit as st

from forecause_core.storage.store import fingerprint
from pages.ui import components

_KEY, _CHANGES, _TOKENS = "browser-list", "browser_list.changes", "browser_list.tokens"


def tokens() -> list[str]:
    """Oldest first. Empty until the browser has answered."""
    return st.session_state.get(_TOKENS, [])


def add(token: str) -> None:
    _change(token, keep=True)


def forget(token: str) -> None:
    _change(token, keep=False)


def sync(read: bool) -> None:
    """Send the browser any changes and, with ``read``, have it report a list that we lack."""
    changes = st.session_state.get(_CHANGES, [])
    if not (read or changes):
        return
    account = [st.user.get(claim) for claim in ("iss", "sub")] if st.user.get("sub") else None
    name = "forecause.projects" + (f".{fingerprint(repr(account))}" if account else "")

    def reported() -> None:
        found = st.session_state[_KEY]["tokens"] or []
        st.session_state[_TOKENS] = [token for token in found if isinstance(token, str)]

    data = {"name": name, "changes": changes, "known": tokens() if read else None}
    # As bytes, since Streamlit would import pandas to look through a dict on the first screen.
    sent = json.dumps(data).encode()
    components.mount(Path(__file__).with_suffix(".js"), _KEY, sent, on_tokens_change=reported)


def _change(token: str, keep: bool) -> None:
    change = {"id": secrets.token_hex(8), "token": token, "keep": keep}
    st.session_state.setdefault(_CHANGES, []).append(change)
    st.session_state[_TOKENS] = [one for one in tokens() if one != token] + [token] * keep
