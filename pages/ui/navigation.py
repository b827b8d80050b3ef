"""The app's pages, and how to get from one to another."""

from pathlib import Path

import streamlit as st

PAGES = {
    "data": "Data",
    "explore": "Explore",
    "robustness": "Robustness",
    "who_is_affected": "Who is affected",
    "other_methods": "Other methods",
    "diagnostics": "Diagnostics",
    "share": "Share",
    "simulation_lab": "Simulation lab",
}


class Unavailable(Exception):
    """Ends a page's body early, once it has said why."""


def path(name: str) -> str:
    return f"pages/{name}.py"


def register() -> st.Page:
    # No icons: the browser would fetch a page's icon from a font host, to show in its tab.
    pages = [
        st.Page(Path(__file__).parents[1] / f"{name}.py", title=title, default=not i)
        for i, (name, title) in enumerate(PAGES.items())
    ]
    return st.navigation(pages, position="top")
