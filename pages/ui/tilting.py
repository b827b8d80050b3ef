"""The sections that a continuous outcome has on Explore, Robustness and Diagnostics."""

import streamlit as st

from forecause_core.charts import tilting as charts
from forecause_core.diagnostics.continuous import fitted_shape
from forecause_core.fitting.continuous import ARMS
from forecause_core.reporting import tilting as sentences
from forecause_core.reporting.tables import benchmark_table
from forecause_core.sensitivity.benchmarks import MULTIPLES
from forecause_core.sensitivity.tilting import DIFFERENCE, Tilted, solve
from forecause_core.sensitivity.tilting_benchmarks import (
    SelectionBenchmark,
    benchmark,
    strongest_covariates,
)
from forecause_core.sensitivity.tilting_curves import (
    SelectionPoint,
    contour,
    curve,
    tipping_point,
)
from pages.ui import headline, live, selection, text, thresholds
from pages.ui import robustness as parts


def explore(effects: Tilted) -> None:
    fit, population, now = effects.fit, effects.population, effects.mean_difference
    headline.show(sentences.headline(effects), fit, population, now)
    start = solve(fit, population=population).mean_difference
    headline.figures(fit, DIFFERENCE, start, now, "With this selection")
    live.grid(
        {
            "The average effect": charts.posterior(effects),
            "The effect at each percentile": charts.quantile_effects(effects),
            "The outcome if untreated": charts.distributions(effects, "control"),
            "The outcome if treated": charts.distributions(effects, "treated"),
        }
    )
    text.say(
        "The lower charts show the fitted outcome in the arm that reveals it, against what your "
        "selection implies for the other arm. With none, they differ only by the arms' covariates. "
        + (sentences.shape_caution(fit) or ""),
        "note",
    )


def robustness(effects: Tilted) -> None:
    fit, population = effects.fit, effects.population
    start = solve(fit, population=population).mean_difference
    headline.show(sentences.verdict(fit, population), fit, population, start)
    curve_slot = st.container()
    st.subheader("Tipping points", anchor=False)
    tipping = _tipping_points(effects)
    st.subheader("Is that much plausible?", anchor=False)
    found = _benchmarks(effects)

    reach, zero = charts.reach(tipping, found), selection.zero_share(fit)
    with curve_slot:
        along = curve(fit, population=population, max_share=reach)
        figure = charts.effect_curve(along, tipping, found)
        live.chart(figure, "curve", "The effect against the selection")
    # One entry holds the latest surface, so that dragging the zero part does not crowd the others.
    latest: dict = fit.derived("selection contour", dict)
    if (surface := latest.get(key := (population, reach, zero))) is None:
        latest.clear()
        surface = latest[key] = contour(fit, zero=zero, population=population, max_share=reach)
    # A benchmark sets the zero part as well, so it does not lie on this surface.
    figure = charts.selection_contour(surface, tipping.sign, () if fit.two_part else found)
    live.chart(figure, "contour", "Effect by two strengths")
    held = f" Selection on being above zero is held at the sidebar's {sentences.share(zero)}."
    text.say(
        "The effect when selection differs between the two outcomes." + held * fit.two_part, "note"
    )
    st.subheader("For your paper", anchor=False)
    st.code(sentences.paragraph(fit, population, found), language=None, wrap_lines=True)


def shape(effects: Tilted) -> None:
    fit = effects.fit
    st.subheader("The outcome's distribution", anchor=False)
    for caution in filter(None, [sentences.shape_caution(fit), sentences.stretch_caution(effects)]):
        text.say(caution, "warning")
    found = fitted_shape(fit)
    titles = dict(zip(ARMS, ("Among the treated", "Among the controls"), strict=True))
    live.grid({titles[arm]: charts.fitted_shape(found[found.arm == arm]) for arm in ARMS}, "shape")
    st.caption(f"The line should follow the diagonal. The fit uses {sentences.model(fit)}.")
    text.say(sentences.without_model(effects))


def _tipping_points(effects: Tilted) -> SelectionPoint:
    def find(threshold: float) -> SelectionPoint:
        return tipping_point(effects.fit, threshold=threshold, population=effects.population)

    def card(title: str, point: SelectionPoint) -> tuple[str, str, str]:
        spread = f"95% interval {sentences.tipping_interval(point)}"
        return title, sentences.share(point.share), "" if point.lower is None else spread

    zero, slot = find(0), st.container()
    cards = [
        card("Estimate reaches no effect", zero),
        ("Interval reaches no effect", sentences.share(zero.interval_share), ""),
    ]
    threshold = thresholds.ask(DIFFERENCE)
    if threshold is not None:
        cards.append(card(f"Estimate reaches {threshold:g}", find(threshold)))
    with slot:
        text.figures(*cards)
    return zero


def _benchmarks(effects: Tilted) -> list[SelectionBenchmark]:
    fit, population = effects.fit, effects.population
    columns = parts.benchmark_columns(strongest_covariates(fit), "most predict the treatment")
    found = [benchmark(fit, columns, m, population=population) for m in MULTIPLES if columns]
    if found:
        text.table(benchmark_table(found, DIFFERENCE))
        st.caption(
            "A benchmark is a point of reference, not a bound: what is hidden may be stronger. Its "
            "share comes from a logistic regression, so it misses a covariate's curved effects."
        )
    return found
