"""Mount a script of our own in the page, as a Streamlit component."""

import functools
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.components import v2


def mount(script: Path, key: str, data: dict[str, Any] | bytes, **callbacks: Any) -> Any:
    """A style sheet of the same name beside ``script`` applies to the component alone."""
    return _registered(script, st.runtime.get_instance())(key=key, data=data, **callbacks)


@functools.lru_cache(maxsize=8)
def _registered(script: Path, runtime: object) -> Any:
    style = script.with_suffix(".css")
    css = style.read_text(encoding="utf-8") if style.exists() else None
    return v2.component(f"forecause_{script.stem}", js=script.read_text(encoding="utf-8"), css=css)
