"""What is the effect if the hidden confounder looks like this?"""

import streamlit as st

from forecause_core.charts import explore as charts
from forecause_core.reporting import findings
from forecause_core.sensitivity.effects import Effects
from forecause_core.sensitivity.exploring import adjusted_view, view
from forecause_core.sensitivity.tilting import Tilted
from pages.ui import controls, explanation, headline, live, shell, state, text, tilting, truth

shell.require()


def yes_no(effects: Effects, measure: str) -> None:
    fit = effects.fit
    study, population = fit.require_study(), effects.population
    with st.sidebar:
        true = truth.column(fit)
    current = view(effects, measure)

    headline.show(findings.headline(current), fit, population, current.average)
    start = adjusted_view(fit, population, measure).average
    headline.figures(fit, measure, start, current.average, "With this confounder")

    differences = current if measure == "risk_difference" else view(effects)
    average_known = true is not None and (measure, population) == ("risk_difference", "all")
    figures = {
        "The average effect": charts.posterior(
            current, float(true.mean()) if true is not None and average_known else None
        ),
        "The confounder you assume": charts.density({"Confounder": effects.confounder}),
        "Each row's effect": charts.row_effects(current),
    }
    if true is not None:
        figures["Truth against estimate"] = charts.truth_against_estimate(differences, true)
    live.grid(figures)
    text.say(findings.floor_caution(current) or "", "note")
    explanation.show(study, effects.confounder.sd)


@shell.page
def explore() -> None:
    effects, measure = controls.either(state.require_fit())
    if isinstance(effects, Tilted):
        tilting.explore(effects)
    else:
        yes_no(effects, measure)
    headline.footer(effects.fit)


explore()
