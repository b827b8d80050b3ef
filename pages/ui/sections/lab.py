"""The Simulation lab's fits, its tour of assumptions, and its comparison of models."""

import streamlit as st

from forecause_core.analysis import Analysis
from forecause_core.confounders import (
    SKEWED_MIXTURE,
    Confounder,
    Mixture,
    Normal,
    Sharkfin,
    rho_from_sd,
)
from forecause_core.fitting.settings import Settings
from forecause_core.posterior import Fit, assemble
from forecause_core.runs.fits import fit_task
from forecause_core.simulation.scoring import Score, score, score_biprobit
from forecause_core.support.errors import ForecauseError
from forecause_core.wording.simulation import score_table
from pages.ui import choices, progress, text
from pages.ui.sections.lab_data import Trial


def fitted(trial: Trial, monotone: str | None) -> Fit | None:
    """None while the fit is still running."""
    if monotone not in trial.fits:
        settings = Settings(monotone)
        arrays = progress.result(fit_task(trial.study, settings), "fit", simulated=True)
        if arrays is None:
            return None
        trial.fits[monotone] = assemble(trial.study, settings, arrays)
    return trial.fits[monotone]


def tour(true: Confounder) -> None:
    stops = {
        "The true confounder": true,
        "Too narrow a normal": Normal(true.sd / 5),
        **{
            f"{side} tail, SD {sd:g}": Sharkfin(sd, q)
            for sd in (0.5, 1.0)
            for side, q in [("Right", 0.25), ("Left", 0.75)]
        },
        "The mixture": SKEWED_MIXTURE,
    }
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.markdown("Assume:", width="content")
        for label, confounder in stops.items():
            st.button(label, on_click=_assume, args=[confounder])


def comparison(trial: Trial, analysis: Analysis, found: Score) -> None:
    scores, truth, effects = {"BART, no sign imposed": found}, trial.data.truth, analysis.effects
    slot = st.container()
    if choices.toggle("Also fit the monotone model, which assumes harm", "monotone") and (
        fit := fitted(trial, "increasing")
    ):
        monotone = Analysis(fit, analysis.request).effects
        scores["Monotone BART"] = score(monotone, truth, found.truth)
    rho = (1 if effects.direction == "same" else -1) * rho_from_sd(effects.confounder.sd)
    with slot:
        try:
            scores[f"Bivariate probit, rho {rho:z.2f}"] = score_biprobit(effects.fit, rho, truth)
        except ForecauseError as error:
            text.say(f"Bivariate probit: {error}", "note")
        text.table(score_table(scores))


def _assume(confounder: Confounder) -> None:
    choices.put("family", confounder.to_dict()["family"])
    choices.put("sd", round(confounder.sd, 6))
    choices.put("direction", "same")
    if isinstance(confounder, Sharkfin):
        choices.put("q", confounder.q)
    if isinstance(confounder, Mixture):
        choices.put("mixture", [confounder.weights, confounder.means, confounder.sds])
