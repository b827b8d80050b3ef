"""A slider that reports while it is dragged, and a chart that redraws in place and keeps its zoom.

Streamlit's own slider reports only on release, and its chart is rebuilt for every new figure.
"""

import functools
from importlib.resources import files
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.components import v1, v2

from pages.ui import choices

_SCRIPT = "\n".join(
    part.read_text(encoding="utf-8")
    for part in (Path(__file__).parent / "live.js", files("forecause_core.charts") / "pictures.js")
)


def slider(
    label: str,
    name: str,
    low: float,
    high: float,
    default: float,
    step: float = 0.01,
    note: str = "",
    by_root: bool = False,
) -> float:
    """A number that holds across pages, as ``choices`` do. Exact values can be typed beside it.

    ``by_root`` lays values out by their square root, in steps of that, to give small ones room.
    """
    key = f"slider:{choices.scoped(name)}"

    def moved() -> None:
        move = st.session_state[key]["move"]
        choices.put(name, move["value"])
        st.session_state.dragging = move["dragging"]

    value = choices.number(name, default, low, high)
    answered = (st.session_state.get(key, {}).get("move") or {}).get("id")
    data = {"label": label, "low": low, "high": high, "step": step, "value": value, "note": note}
    _mount(key, {"slider": data | {"answered": answered, "byRoot": by_root}}, on_move_change=moved)
    return value


def chart(figure: dict[str, Any], key: str, label: str = "", buttons: bool = False) -> None:
    """``label`` says what the chart shows, for a screen reader and for a saved picture's name.

    The chart's buttons appear under the pointer, or always with ``buttons``.
    """
    spec = {"figure": figure, "label": label or key.replace("_", " "), "buttons": buttons}
    _charts(key, [spec], 1)


def grid(figures: dict[str, dict[str, Any]], key: str = "grid", columns: int = 2) -> None:
    """Titled charts side by side, as one element, which updates sooner than several would."""
    charts = [{"figure": f, "label": title, "title": title} for title, f in figures.items()]
    _charts(key, charts, columns)


def _charts(key: str, charts: list[dict[str, Any]], columns: int) -> None:
    library = _served(st.runtime.get_instance())
    _mount(f"chart:{key}", {"charts": charts, "columns": columns, "library": library})


def _mount(key: str, data: dict[str, Any], **callbacks: Any) -> None:
    _component(st.runtime.get_instance())(key=key, data=data, **callbacks)


@functools.lru_cache(maxsize=1)
def _component(runtime: object) -> Any:
    """Registered once for each runtime. Plotly styles the whole page, so no shadow root."""
    return v2.component("forecause_live", js=_SCRIPT, isolate_styles=False)


@functools.lru_cache(maxsize=1)
def _served(runtime: object) -> str:
    """Have this server hand out the plotly.js that the plotly package ships, and give its URL."""
    folder = v1.declare_component("plotly", path=str(files("plotly") / "package_data"))
    return f"component/{folder.name}/plotly.min.js"
