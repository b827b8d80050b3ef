"""The sidebar: the assumed confounder and the estimand, the same on every page."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import pandas as pd
import streamlit as st

from forecause_core import confounders
from forecause_core.confounders import Confounder, Laplace, Mixture, Normal, Sharkfin
from forecause_core.errors import ForecauseError
from forecause_core.fitting.continuous import ContinuousFit
from forecause_core.fitting.draws import Fit
from forecause_core.reporting import words
from forecause_core.sensitivity.curves import MAX_SD
from forecause_core.sensitivity.effects import MEASURES, Effects, choose_direction, solve
from forecause_core.sensitivity.tilting import Tilted
from pages.ui import choices, estimand, live, selection, text

_FAMILIES = {
    "normal": "Normal",
    "sharkfin": "Sharkfin (skewed)",
    "laplace": "Laplace (heavy tails)",
    "mixture": "Mixture of normals",
}
_PRESETS = {"Symmetric": confounders.SYMMETRIC_MIXTURE, "Skewed": confounders.SKEWED_MIXTURE}


@dataclass(frozen=True)
class Chosen:
    """``shape`` is the confounder at SD 1, which keeps its shape when the slider is at zero."""

    effects: Effects
    shape: Confounder
    measure: str

    @property
    def fit(self) -> Fit:
        return self.effects.fit


def sidebar(
    fit: Fit, measures: Collection[str] = MEASURES, populations: bool = True, support: bool = True
) -> Callable[[], Chosen]:
    """Draw the controls but for the sliders, and give the function that draws those and solves.

    Calling that function from a fragment of its own leaves the rest of the page alone in a drag. A
    page offers only the ``measures``, populations and choice of rows that it can show.
    """
    with st.sidebar:
        st.subheader("Hidden confounder", anchor=False)
        family = choices.pick("Family", "family", _FAMILIES)
        slider_slot = st.container()
        fixed = (
            _mixture() if family == "mixture" else Laplace(1) if family == "laplace" else Normal(1)
        )
        direction_slot = st.container()
        measure = next(iter(measures))
        if len(measures) > 1 or populations:
            st.subheader("Estimand", anchor=False)
        if len(measures) > 1:
            labels = {name: MEASURES[name].capitalize() for name in measures}
            measure = choices.pick("Measure", "measure", labels, help=_MEASURE_HELP)
        fit, population = estimand.choose(fit, populations) if support else (fit, "all")
        with direction_slot:
            direction = _direction(fit, population)

    def slide() -> Chosen:
        with slider_slot:
            sd = _spread(family)
            shape = _sharkfin() if family == "sharkfin" else fixed.with_sd(1.0)
        return Chosen(solve(fit, shape.with_sd(sd), direction, population), shape, measure)

    return slide


def either(
    fit: Fit, measures: Collection[str] = MEASURES, populations: bool = True
) -> tuple[Effects | Tilted, str]:
    """Draw the controls that suit this fit's outcome, and give the effects and the measure."""
    if isinstance(fit, ContinuousFit):
        return selection.sidebar(fit, populations)(), Tilted.measures[0]
    chosen = sidebar(fit, measures, populations)()
    return chosen.effects, chosen.measure


_MEASURE_HELP = (
    "The risk ratio divides the two average risks. The mean inducement ratio, which the paper "
    "reports, averages each row's own ratio, so rows with tiny risks can dominate it."
)


def _spread(family: str) -> float:
    sd = choices.number("sd", 0, 0, MAX_SD)
    note = f"Variance {sd**2:.3g}" + (f", rho {Normal(sd).rho:.3g}" if family == "normal" else "")
    return live.slider("Spread (SD)", "sd", 0, MAX_SD, 0, note=note)


def _sharkfin() -> Confounder:
    note = "Below 0.5, a long right tail; above, a long left tail."
    return Sharkfin(1.0, live.slider("Skew (q)", "q", 0.05, 0.95, 0.25, note=note))


def chosen_mixture() -> Mixture:
    try:
        return Mixture(*choices.parsed("mixture", []))
    except (TypeError, ValueError):
        return confounders.SKEWED_MIXTURE


def _mixture() -> Mixture:
    """Edit a mixture. Each edit moves the slider to its SD, and the slider stretches it."""
    for column, (name, preset) in zip(st.columns(2), _PRESETS.items(), strict=True):
        hint = f"The paper's {preset.describe()}"
        column.button(name, on_click=_adopt, args=[preset], help=hint, width="stretch")
    mixture = chosen_mixture()
    table = pd.DataFrame({"Weight": mixture.weights, "Mean": mixture.means, "SD": mixture.sds})
    version = st.session_state.get("mixture_version", 0)
    edited = st.data_editor(table, num_rows="dynamic", hide_index=True, key=f"mixture:{version}")
    if not edited.equals(table) and len(edited) and edited.notna().all(axis=None):
        total = edited.Weight.sum()
        weights = edited.Weight / total if total > 0 else edited.Weight
        try:
            changed = Mixture(weights, edited.Mean, edited.SD)
            if changed.sd > MAX_SD:
                raise ForecauseError(
                    f"This mixture has SD {changed.sd:.3g}; keep it to {MAX_SD:g}."
                )
        except ForecauseError as error:
            text.say(f"{error} Until then the last valid mixture is used.", "error")
        else:
            _adopt(changed)
            st.rerun()
    elif not edited.equals(table):
        text.say("Fill in every cell. Until then the last complete mixture is used.", "warning")
    st.caption(
        f"As typed it has SD {mixture.sd:.3g}; the slider stretches it. Weights are rescaled to "
        "sum to 1."
    )
    return mixture


def _adopt(mixture: Mixture) -> None:
    choices.put("mixture", [mixture.weights, mixture.means, mixture.sds])
    choices.put("sd", round(mixture.sd, 6))
    st.session_state.mixture_version = st.session_state.get("mixture_version", 0) + 1


def _direction(fit: Fit, population: str) -> str:
    against = choose_direction(fit, None, population)
    labels = {"against": f"Against the finding ({against})", "same": "Same", "opposite": "Opposite"}
    direction = choices.pick("Direction", "direction", labels)
    direction = against if direction == "against" else direction
    text.say(f"It {words.pushing(fit.require_study(), direction)}.", "note")
    return direction
