"""Optional sign-in, which an [auth] section in Streamlit's secrets turns on for every page."""

import streamlit as st
from streamlit.errors import StreamlitSecretNotFoundError

from pages.ui import text

# Streamlit comes back from the provider to the first page, so the tab remembers where it was.
_LEAVE = "<script>sessionStorage.setItem('forecause.return', location.href)</script>"
_RETURN = """<script>{
const address = sessionStorage.getItem('forecause.return');
sessionStorage.removeItem('forecause.return');
if (address && address !== location.href) location.replace(address);
}</script>"""


def allowed() -> bool:
    return bool(st.user.get("is_logged_in")) or _required() is False


def admit() -> bool:
    """Whether the visitor may go on. If not, show them how to."""
    if allowed():
        return True
    st.title("forecause", anchor=False)
    if _required() is None:
        text.say("This server's secrets file cannot be read. Ask for it to be mended.", "error")
        return False
    text.say("Sign in to use this server.", "lead")
    st.button("Sign in", type="primary", on_click=st.login)
    st.html(_LEAVE, unsafe_allow_javascript=True)
    return False


def footer() -> None:
    if st.user.get("is_logged_in"):
        st.button("Sign out", type="tertiary", on_click=st.logout)
        st.html(_RETURN, unsafe_allow_javascript=True)


def _required() -> bool | None:
    """None for a broken secrets file, which Streamlit would take for no sign-in at all."""
    try:
        return "auth" in st.secrets
    except StreamlitSecretNotFoundError as error:
        return False if error.error_id == "no-secrets-found" else None
