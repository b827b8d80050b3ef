"""What is the effect if the hidden confounder looks like this?"""

import pandas as pd
import streamlit as st

from forecause_core.charts import explore as charts
from forecause_core.fitting.continuous import ContinuousFit
from forecause_core.reporting import findings
from forecause_core.sensitivity.exploring import adjusted_view, view
from pages.ui import (
    controls,
    estimand,
    explanation,
    headline,
    live,
    selection,
    shell,
    state,
    text,
    tilting,
    truth,
)

shell.require()


def yes_no(chosen: controls.Chosen, true: pd.Series | None) -> None:
    fit, effects, measure = chosen.fit, chosen.effects, chosen.measure
    current, population = view(effects, measure), effects.population
    headline.show(findings.headline(current), fit, population, current.average)
    start = adjusted_view(fit, population, measure).average
    headline.figures(fit, measure, start, current.average, "With this confounder")

    known = true is not None and (measure, population) == ("risk_difference", "all")
    figures = {
        "The average effect": charts.posterior(current, true.mean() if known else None),  # type: ignore[union-attr]
        "The confounder you assume": charts.density({"Confounder": effects.confounder}),
        "Each row's effect": charts.row_effects(current),
    }
    if true is not None:
        differences = current if measure == "risk_difference" else view(effects)
        figures["Truth against estimate"] = charts.truth_against_estimate(
            differences, true.to_numpy()
        )
    live.grid(figures)
    meaning = findings.meaning_of_sd(fit.require_study(), effects.confounder.sd)
    text.say(f"{meaning} {findings.floor_caution(current) or ''}")


@shell.page
def explore() -> None:
    fit = state.require_fit()
    if isinstance(fit, ContinuousFit):
        tilted = selection.sidebar(fit)
        shell.part(lambda: tilting.explore(tilted()))()
    else:
        chosen = controls.sidebar(fit)
        with st.sidebar:
            true = truth.column(estimand.rows(fit))
        shell.part(lambda: yes_no(chosen(), true))()
    explanation.show(fit)
    headline.footer(estimand.rows(fit))


explore()
