"""The choices about the fit itself."""

from typing import Any

import streamlit as st

from forecause_core.data.study import Study
from forecause_core.fitting.settings import DISTRIBUTIONS, LIMITS, MODELS, Settings
from pages.ui import text

_NUMBERS = {
    "seed": "Random seed",
    "chains": "Chains",
    "draws": "Draws kept",
    "trees": "Trees",
    "effort": "Run length (multiple)",
}
_KEPT: dict[str, Any] = {"persist_state": "session"}


def choose_settings(study: Study) -> Settings:
    return _for_continuous() if study.continuous else _for_yes_no(study)


def _for_continuous() -> Settings:
    with st.expander("Expert settings"):
        distribution = st.selectbox(
            "Distribution of the outcome",
            list(DISTRIBUTIONS),
            format_func=DISTRIBUTIONS.__getitem__,
            key="distribution",
            help="The two-part model suits amounts such as income, with zeros and no negatives.",
            **_KEPT,
        )
        return Settings(distribution=distribution, **_numbers())


def _numbers() -> dict[str, Any]:
    return {
        name: column.number_input(
            label,
            LIMITS[name][0],
            min(LIMITS[name][1], 2**31),
            getattr(Settings, name),
            key=f"setting:{name}",
            **_KEPT,
        )
        for column, (name, label) in zip(st.columns(5), _NUMBERS.items(), strict=True)
    }


def _for_yes_no(study: Study) -> Settings:
    outcome = text.literal(study.outcome.column)
    directions = {
        None: "Let the data decide",
        "increasing": f"Treatment can only make the event in {outcome} more likely",
        "decreasing": f"Treatment can only make the event in {outcome} less likely",
    }
    monotone = st.radio(
        "Is the direction of the effect known?",
        list(directions),
        format_func=directions.__getitem__,
        key="monotone",
        help="Declare a direction only if the other is impossible. The fit will then find that "
        "sign whatever the data say.",
        **_KEPT,
    )
    with st.expander("Expert settings"):
        model = st.selectbox(
            "Outcome model",
            list(MODELS),
            format_func=MODELS.__getitem__,
            key="model",
            disabled=monotone is not None,
            help="A declared direction uses the paper's monotone model instead.",
            **_KEPT,
        )
        numbers = _numbers()
    return Settings(monotone, Settings.model if monotone else model, **numbers)
