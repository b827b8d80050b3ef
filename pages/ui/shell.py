"""The frame around every page: navigation, style, errors and the URL."""

import functools
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import streamlit as st

from forecause_core.support.errors import ForecauseError
from pages.ui import browser_list, choices, navigation, sign_in, state, text, visitor
from pages.ui.navigation import PAGES, Unavailable, path

__all__ = ["PAGES", "Unavailable", "page", "part", "path", "require", "run"]

HERE = Path(__file__).parent
_STYLE = f"<style>{(HERE / 'style.css').read_text(encoding='utf-8')}</style>"
_running = threading.local()


def run() -> None:
    # Community Cloud overrides config.toml's setting with one that shows tracebacks.
    st.set_option("client.showErrorDetails", "none")
    current = navigation.register()
    st.set_page_config(f"{current.title} · forecause", "📉", layout="wide")
    st.html(_STYLE)
    _running.shell = True
    try:
        if sign_in.admit():
            with st.container(key="above_page"):
                _above(current.url_path)
            current.run()
            browser_list.sync(read=not current.url_path)
            state.watch()
            sign_in.footer()
    finally:
        _running.shell = False
    _warm_up()


def _above(page_path: str) -> None:
    """What a result page cannot know to say: which fit it shows, and how a link has changed it."""
    if st.session_state.get("page_path") != page_path:
        st.session_state.page_path = page_path
        st.session_state.pop("deleted", None)
    if page_path in ("", "simulation_lab"):
        return
    with suppress(ForecauseError):  # The page meets the same error, and shows it.
        access = visitor.access()
        if access and not access.rows and page_path in ("who_is_affected", "share"):
            from pages.ui.sections.links import BLURRED

            text.say(BLURRED, "info")
        elif access and (own := visitor.project()) and max(len(own.fits), len(own.files)) > 1:
            from pages.ui.sections import fits

            fits.switch(own, access.entry)


def require() -> None:
    """The first line of every page.

    A freshly started Streamlit runs a linked file in ``pages/`` without ``app.py``. Registering the
    navigation and rerunning sends the visitor through it.
    """
    if not getattr(_running, "shell", False):
        navigation.register()
        st.rerun()


def page(body: Callable[[], None]) -> Callable[[], None]:
    """Run a page's whole body as a ``part``."""

    @functools.wraps(body)
    def whole() -> None:
        choices.scope("")
        st.sidebar.empty()  # A fragment may fill the sidebar later only if it claims it at first.
        body()

    return part(whole)


def part(body: Callable[[], None]) -> Callable[[], None]:
    """Make ``body`` show errors as messages, and keep the URL in step with its controls.

    It runs as a fragment: its controls rerun it alone, and moves of a slider queue up instead of
    interrupting one another, so each one is drawn. Such a rerun skips ``run`` and reuses the fit
    that ``body`` closed over, so the visitor's right to it is checked again here.
    """

    @st.fragment
    @functools.wraps(body)
    def guarded() -> None:
        if not sign_in.allowed():
            st.rerun()
        try:
            state.leave_if_withdrawn()
            body()
        except ForecauseError as error:
            text.say(str(error), "error")
        except Unavailable:
            pass
        choices.write_url()

    return guarded


@functools.cache
def _warm_up() -> None:
    """Once the first screen is out, prepare for the first result, then remove what expires."""

    def work() -> None:
        from threadpoolctl import threadpool_limits

        import_module("pages.ui.setup.form")
        from forecause_core.runs.retention import keep_sweeping
        from forecause_core.sensitivity.exploring import warm_up

        warm_up()
        # Idle BLAS threads spin after each move, at several times the cost of the move itself.
        threadpool_limits(1, "blas")
        keep_sweeping()

    threading.Thread(target=work, daemon=True).start()
