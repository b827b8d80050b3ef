"""The Simulation lab's fits, its tour of assumptions, and its comparison of models."""

import numpy as np
import streamlit as st

from forecause_core.confounders import (
    SKEWED_MIXTURE,
    Confounder,
    Mixture,
    Normal,
    Sharkfin,
    rho_from_sd,
)
from forecause_core.errors import ForecauseError
from forecause_core.fitting.settings import Settings
from forecause_core.methods.biprobit import biprobit
from forecause_core.methods.sample import Sample
from forecause_core.posterior import Fit
from forecause_core.runs.fits import assemble, fit_task
from forecause_core.sensitivity.effects import Effects, solve
from forecause_core.simulation.scoring import Score, rmse, score
from forecause_core.wording.simulation import score_table
from pages.ui import choices, progress, text
from pages.ui.lab_data import Trial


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


def comparison(trial: Trial, effects: Effects, found: Score) -> None:
    scores, truth = {"BART, no sign imposed": found}, trial.data.truth
    slot = st.container()
    if choices.toggle("Also fit the monotone model, which assumes harm", "monotone") and (
        fit := fitted(trial, "increasing")
    ):
        scores["Monotone BART"] = score(solve(fit, effects.confounder, effects.direction), truth)
    rho = (1 if effects.direction == "same" else -1) * rho_from_sd(effects.confounder.sd)
    with slot:
        try:
            profile = effects.fit.memo.get(biprobit, lambda: biprobit(Sample.of(trial.study)))
            linear = profile.at(float(np.clip(rho, -0.9, 0.9)))
        except ForecauseError as error:
            text.say(f"Bivariate probit: {error}", "note")
        else:
            error_per_row = rmse(linear.row_effects, truth.risk_difference.to_numpy())
            scores[f"Bivariate probit, rho {rho:z.2f}"] = Score(
                linear.effect, found.truth, error_per_row
            )
        text.table(score_table(scores))


def _assume(confounder: Confounder) -> None:
    choices.put("family", confounder.to_dict()["family"])
    choices.put("sd", round(confounder.sd, 6))
    choices.put("direction", "same")
    if isinstance(confounder, Sharkfin):
        choices.put("q", confounder.q)
    if isinstance(confounder, Mixture):
        choices.put("mixture", [confounder.weights, confounder.means, confounder.sds])
