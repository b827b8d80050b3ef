"""What is the effect if the hidden confounder looks like this?"""

import streamlit as st

from forecause_core.charts import explore as charts
from forecause_core.reporting import findings, words
from forecause_core.sensitivity.exploring import adjusted_view, view
from pages.ui import controls, explanation, headline, live, shell, state, text, truth

shell.require()


@shell.page
def explore() -> None:
    chosen = controls.sidebar(state.require_fit())
    fit, effects, measure = chosen.fit, chosen.effects, chosen.measure
    study, population = fit.require_study(), effects.population
    with st.sidebar:
        true = truth.column(fit)
    current = view(effects, measure)

    headline.show(findings.headline(current), fit, population, current.average)
    crude, start = findings.crude(study, measure), adjusted_view(fit, population, measure).average
    text.figures(
        (
            "Crude",
            "–" if crude is None else words.amount(crude, measure) + words.unit(measure),
            "No adjustment",
        ),
        ("Adjusted for covariates", words.figure(start, measure), words.interval(start, measure)),
        (
            "With this confounder",
            words.figure(current.average, measure),
            words.interval(current.average, measure),
        ),
    )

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
    headline.footer(fit)


explore()
