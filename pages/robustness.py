"""How much confounding would it take, and is that plausible?"""

import streamlit as st

from forecause_core.charts import robustness as charts
from forecause_core.fitting.continuous import ContinuousFit
from forecause_core.reporting import robustness as sentences
from forecause_core.sensitivity.curves import AVERAGES, contour
from forecause_core.sensitivity.effects import adjusted, choose_direction
from pages.ui import controls, headline, live, scenarios, selection, shell, state, text, tilting
from pages.ui import robustness as parts

shell.require()


def yes_no(chosen: controls.Chosen) -> None:
    fit, shape, population = chosen.fit, chosen.shape, chosen.effects.population
    start = adjusted(fit, population).risk_difference
    headline.show(sentences.verdict(fit, shape, population), fit, population, start)
    if fit.monotone:
        text.say(sentences.NO_FLOOR, "note")

    # The curve comes first on the page, but shows what the controls below it choose.
    curve_slot = st.container()
    st.subheader("Tipping points", anchor=False)
    tipping = parts.tipping_points(chosen)
    st.subheader("Is that much plausible?", anchor=False)
    benchmarks = parts.benchmarks(chosen)
    direction = choose_direction(fit, None, population)
    reach = charts.reach(tipping, benchmarks)
    surface = fit.derived(
        ("contour", shape, chosen.measure, population, reach),
        lambda: contour(fit, shape, measure=chosen.measure, population=population, max_sd=reach),
    )
    live.chart(charts.strength_contour(surface, benchmarks), "contour", "Effect by two strengths")
    text.say(
        f"The effect when the confounder is stronger on one side, in the {direction} direction. A "
        "benchmark is placed by the part of its strength on the outcome that moves with its "
        "strength on the treatment.",
        "note",
    )
    st.subheader("Which shape should you fear?", anchor=False)
    search = parts.shapes(chosen, tipping)
    with curve_slot:
        parts.curves(chosen, tipping, benchmarks, search)

    st.subheader("Scenarios", anchor=False)
    scenarios.table(chosen.effects)
    st.subheader("E-values", anchor=False)
    text.say(sentences.evalue(fit, population))
    if state.shows_rows():
        live.chart(charts.row_evalues(chosen.effects), "evalues", "Each row's E-value")
    st.caption(
        "An E-value is the risk ratio that a confounder would need with both the treatment and the "
        "outcome to explain an estimate away, whatever its shape."
    )
    st.subheader("For your paper", anchor=False)
    on_difference = parts.benchmarks_for(chosen, "risk_difference")
    paragraph = sentences.paragraph(fit, shape, population, on_difference, search)
    st.code(paragraph, language=None, wrap_lines=True)


@shell.page
def robustness() -> None:
    fit = state.require_fit()
    if isinstance(fit, ContinuousFit):
        tilting.robustness(effects := selection.sidebar(fit)())
        headline.footer(effects.fit)
    else:
        yes_no(chosen := controls.sidebar(fit, AVERAGES)())
        headline.footer(chosen.fit)


robustness()
