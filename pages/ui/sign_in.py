"""Optional sign-in, which an [auth] section in Streamlit's secrets turns on for every page."""

import time

import streamlit as st
from streamlit.errors import StreamlitSecretNotFoundError

from forecause_core.storage import home
from pages.ui import text

# Streamlit comes back from the provider to the first page, so the tab remembers where it was.
_LEAVE = "<script>sessionStorage.setItem('forecause.return', location.href)</script>"
_RETURN = """<script>{
const address = sessionStorage.getItem('forecause.return');
sessionStorage.removeItem('forecause.return');
if (address && address !== location.href) location.replace(address);
}</script>"""
# For each user, when the provider issued the newest sign-in seen here, and the newest one that
# Sign out has ended. Both are on the provider's clock, which may differ from this server's.
_newest_seen: dict[str, float] = {}
_newest_ended: dict[str, float] = {}


def allowed() -> bool:
    return _signed_in() or _required() is False


def admit() -> bool:
    """Whether the visitor may go on. If not, show them how to."""
    if allowed():
        return True
    st.title("forecause", anchor=False)
    if _required() is None:
        text.say("This server's secrets file cannot be read. Ask for it to be mended.", "error")
        return False
    ended = "Your sign-in has ended. " if st.user.get("is_logged_in") else ""
    text.say(f"{ended}Sign in to use this server.", "lead")
    st.button("Sign in", type="primary", on_click=st.login)
    st.html(_LEAVE, unsafe_allow_javascript=True)
    return False


def footer() -> None:
    if st.user.get("is_logged_in"):
        st.button("Sign out", type="tertiary", on_click=_sign_out)
        st.html(_RETURN, unsafe_allow_javascript=True)
        st.fragment(_leave_if_ended, run_every=5)()


def _signed_in() -> bool:
    """Streamlit alone trusts a sign-in for 30 days, and in an open tab even after Sign out."""
    if not st.user.get("is_logged_in"):
        return False
    user, issued = _claims()
    _newest_seen[user] = max(issued, _newest_seen.get(user, 0))
    too_old = time.time() - 3600 * home.limit("FORECAUSE_SIGN_IN_HOURS")
    return issued > max(too_old, _newest_ended.get(user, 0))


def _claims() -> tuple[str, float]:
    """The ID token's user and time of issue, which OpenID Connect requires of every provider."""
    return str(st.user["sub"]), float(str(st.user["iat"]))


def _sign_out() -> None:
    user, _ = _claims()
    _newest_ended[user] = _newest_seen[user]
    st.logout()


def _leave_if_ended() -> None:
    if not allowed():
        st.rerun()


def _required() -> bool | None:
    """None for a broken secrets file, which Streamlit would take for no sign-in at all."""
    try:
        return "auth" in st.secrets
    except StreamlitSecretNotFoundError as error:
        return False if error.error_id == "no-secrets-found" else None
