"""The sidebar for a continuous outcome: the assumed selection, the same on every page."""

from collections.abc import Callable

import streamlit as st

from forecause_core.fitting.continuous import ContinuousFit
from forecause_core.reporting import words
from forecause_core.sensitivity.selection import MAX_SHARE, Selection
from forecause_core.sensitivity.tilting import Tilted, solve
from pages.ui import choices, estimand, live, text

_MOST = 100 * MAX_SHARE


def sidebar(fit: ContinuousFit, populations: bool = True) -> Callable[[], Tilted]:
    """As ``controls.sidebar``: the function that is given back draws the sliders and solves."""
    study = fit.require_study()
    with st.sidebar:
        st.subheader("Hidden selection", anchor=False)
        linked = choices.toggle("The same for both outcomes", "linked")
        slider_slot = st.container()
        text.say(
            "Each is a share of the variance in treatment that the covariates leave. Above zero, "
            f"{words.named(study.treatment)} is more likely for rows headed for higher "
            f"{study.outcome.column}; below zero, for lower.",
            "note",
        )
        if populations:
            st.subheader("Estimand", anchor=False)
        fit, population = estimand.choose(fit, populations)

    def slide() -> Tilted:
        with slider_slot:
            return solve(fit, _sliders(fit, linked), population=population)

    return slide


def _sliders(fit: ContinuousFit, linked: bool) -> Selection:
    control = _share("share_control")
    treated = control if linked else _share("share_treated")
    selection = Selection.from_shares(fit, control, treated, zero_share(fit))
    gammas = (selection.gamma_control, selection.gamma_treated)
    if linked:
        _slider("Selection on both outcomes (%)", "share_control", "Gamma", *gammas)
    else:
        _slider("Selection on the untreated outcome (%)", "share_control", "Gamma", gammas[0])
        _slider("Selection on the treated outcome (%)", "share_treated", "Gamma", gammas[1])
    if fit.two_part:
        omegas = (selection.omega_control, selection.omega_treated)
        _slider("Selection on being above zero (%)", "share_zero", "Omega", *omegas)
    return selection


def zero_share(fit: ContinuousFit) -> float:
    return _share("share_zero") if fit.two_part else 0.0


def _share(name: str) -> float:
    return choices.number(name, 0, -_MOST, _MOST) / 100


def _slider(label: str, name: str, symbol: str, *values: float) -> None:
    note = f"{symbol} " + " and ".join(f"{value:.3g}" for value in values).replace("-", "−")
    live.slider(label, name, -_MOST, _MOST, 0, step=0.1, note=note)
