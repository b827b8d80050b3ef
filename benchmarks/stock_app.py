"""The app with Streamlit's own slider and chart in place of ours, as a baseline."""

from typing import Any

import streamlit as st

from pages.ui import choices, live, shell


def slider(
    label: str, name: str, low: float, high: float, default: float, step: float = 0.01, **_: Any
) -> float:
    def moved() -> None:
        choices.put(name, st.session_state[name])

    start = choices.number(name, default, low, high)
    st.session_state.setdefault(name, float(start))
    return st.slider(label, float(low), float(high), step=step, key=name, on_change=moved)


def grid(figures: dict[str, Any], key: str = "grid", columns: int = 2) -> None:
    sides = st.columns(columns)
    for number, (title, figure) in enumerate(figures.items()):
        sides[number % columns].markdown(f"**{title}**")
        sides[number % columns].plotly_chart(figure, key=f"{key}{number}")


live.slider, live.grid = slider, grid
shell.run()
