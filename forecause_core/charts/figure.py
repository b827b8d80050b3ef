"""What every chart shares.

A figure is Plotly's own JSON form, ``{"data": [...], "layout": {...}}``. Building it directly
skips the validation that ``plotly.graph_objects`` would repeat on each slider move; the tests
validate instead, and ``plotly.graph_objects.Figure(figure)`` or ``plotly.io.show(figure)`` take it.
Backgrounds are transparent and text has no colour, so the page's theme shows through.
"""

import html
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Figure = dict[str, Any]
Trace = dict[str, Any]

# Okabe and Ito's colour-blind-safe hues, each legible on white and on near-black.
BLUE, ORANGE, GREEN, PINK, SKY, RED = PALETTE = (
    "#2b83c6",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
)
GREY = "#8a8f98"


def text(words: object) -> str:
    """Users' text, made safe for a title, label or hover."""
    return html.escape(str(words), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def numbers(values: ArrayLike) -> list[Any]:
    """Values as JSON can carry them: six significant digits, and None where not finite."""
    array = np.asarray(values, dtype=float)
    if array.ndim > 1:
        return [numbers(row) for row in array]
    return [float(f"{x:.6g}") if x - x == 0 else None for x in array.tolist()]


def faded(colour: str, opacity: float = 0.2) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    """An axis whose ``title`` is already safe."""
    return {
        "title": {"text": title, "standoff": 8},
        "gridcolor": faded(GREY, 0.18),
        "zeroline": False,
        "automargin": True,
        **settings,
    }


def figure(
    traces: list[Trace], x: dict[str, Any], y: dict[str, Any], height: int = 320, **layout: Any
) -> Figure:
    return {
        "data": traces,
        "layout": {
            "xaxis": x,
            "yaxis": y,
            "height": height,
            "margin": {"l": 56, "r": 16, "t": 32, "b": 48},
            "paper_bgcolor": "rgba(0,0,0,0)",
            "plot_bgcolor": "rgba(0,0,0,0)",
            "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom"},
            "hoverlabel": {"namelength": -1},
            **layout,
        },
    }


def line(
    x: ArrayLike, y: ArrayLike, name: str, colour: str = BLUE, dash: str = "solid", **more: Any
) -> Trace:
    return {
        "type": "scatter",
        "mode": "lines",
        "x": numbers(x),
        "y": numbers(y),
        "name": name,
        "line": {"color": colour, "dash": dash, "width": 2},
        **more,
    }


def points(
    x: ArrayLike, y: ArrayLike, name: str = "", colour: Any = ORANGE, size: int = 11, **marker: Any
) -> Trace:
    return {
        "type": "scatter",
        "mode": "markers",
        "x": numbers(x),
        "y": numbers(y),
        "name": name,
        "marker": {"color": colour, "size": size, **marker},
    }


def dots(x: ArrayLike, y: ArrayLike, name: str) -> Trace:
    """A faint point for each of some rows."""
    return points(x, y, name, faded(BLUE, 0.55), 5) | {"showlegend": True}


def error_bars(middle: ArrayLike, lower: ArrayLike, upper: ArrayLike, **look: Any) -> Trace:
    """For a trace's ``error_x`` or ``error_y``."""
    above, below = np.subtract(upper, middle), np.subtract(middle, lower)
    return {"array": numbers(above), "arrayminus": numbers(below), **look}


def band(x: ArrayLike, lower: ArrayLike, upper: ArrayLike, name: str, colour: str = BLUE) -> Trace:
    """The area between two curves."""
    return {
        "type": "scatter",
        "mode": "none",
        "x": numbers(np.concatenate([x, np.flip(x)])),
        "y": numbers(np.concatenate([lower, np.flip(upper)])),
        "name": name,
        "fill": "toself",
        "fillcolor": faded(colour),
        "hoverinfo": "skip",
    }


def rule(along: str, at: float, colour: str = GREY, dash: str = "solid") -> dict[str, Any]:
    """A layout shape: a line across the plot where the ``along`` axis, x or y, equals ``at``."""
    across = "y" if along == "x" else "x"
    return {
        "type": "line",
        f"{along}0": at,
        f"{along}1": at,
        f"{across}ref": "paper",
        f"{across}0": 0,
        f"{across}1": 1,
        "line": {"color": colour, "width": 1, "dash": dash},
    }
