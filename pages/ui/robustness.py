"""The sections of the Robustness page."""

import math

import streamlit as st

from forecause_core.charts import explore as density_charts
from forecause_core.charts import robustness as charts
from forecause_core.confounders import Laplace, Normal, Sharkfin
from forecause_core.progress import Progress
from forecause_core.reporting import robustness as sentences
from forecause_core.reporting import words
from forecause_core.reporting.tables import benchmark_table
from forecause_core.sensitivity.benchmarks import (
    MULTIPLES,
    Benchmark,
    benchmark,
    strongest_covariates,
)
from forecause_core.sensitivity.curves import MAX_SD, curve
from forecause_core.sensitivity.effects import adjusted
from forecause_core.sensitivity.shapes import Shapes, no_assumption_bounds, search_shapes
from forecause_core.sensitivity.tipping import TippingPoint, tipping_point
from pages.ui import choices, live, text, thresholds
from pages.ui.controls import Chosen
from pages.ui.progress import HEAVY_WORK_SLOTS

_SHAPES = (Normal(1.0), Laplace(1.0), Sharkfin(1.0, 0.25), Sharkfin(1.0, 0.75))


def curves(
    chosen: Chosen, tipping: TippingPoint, found: list[Benchmark], search: Shapes | None
) -> None:
    fit, population, measure = chosen.fit, chosen.effects.population, chosen.measure
    slot = st.container()
    with st.container(horizontal=True):
        others = choices.toggle("Other shapes", "shapes", True)
        null = adjusted(fit, population).risk_difference.covers(0)
        hint = "A share of an estimate that may be zero means nothing." if null else None
        fraction = choices.toggle(
            "As % of the adjusted effect", "fraction", disabled=null, help=hint
        )
        bounded = measure == "risk_difference" and choices.toggle("No-assumption bounds", "bounds")
        whole = choices.toggle(f"Out to SD {MAX_SD:g}", "whole")
    reach = MAX_SD if whole else min(max(1, math.ceil(3 * (tipping.sd or MAX_SD)) / 2), MAX_SD)
    shapes = list(dict.fromkeys([chosen.shape, *(_SHAPES if others else ())]))
    extremes = [search.worst.confounder, search.mildest.confounder] if search else []
    drawn = [
        curve(fit, shape, measure=measure, population=population, max_sd=reach)
        for shape in (*shapes, *extremes)
    ]
    bounds = no_assumption_bounds(fit, population) if bounded else None
    figure = charts.effect_curves(
        drawn[: len(shapes)], tipping, found, drawn[len(shapes) :], bounds, fraction and not null
    )
    with slot:
        live.chart(figure, "curve", "The effect against the confounder's SD")


def tipping_points(chosen: Chosen) -> TippingPoint:
    """Show where the estimate, its interval and a typed threshold are reached."""
    fit, measure = chosen.fit, chosen.measure

    def find(threshold: float | None) -> TippingPoint:
        scope = {"measure": measure, "population": chosen.effects.population}
        return fit.derived(
            ("tipping", chosen.shape, threshold, *scope.values()),
            lambda: tipping_point(fit, chosen.shape, threshold=threshold, **scope),  # type: ignore[arg-type]
        )

    def card(goal: str, point: TippingPoint) -> tuple[str, str, str]:
        return f"Estimate reaches {goal}", sentences.needed(point)[0], _spread(point)

    zero, slot = find(None), st.container()
    cards = [card("no effect", zero), ("Interval reaches no effect", sentences.needed(zero)[1], "")]
    if (threshold := thresholds.ask(measure)) is not None:
        cards.append(card(words.goal(threshold, measure), find(threshold)))
    with slot:
        text.figures(*cards)
    return zero


def benchmark_columns(ranked: list[str], first: str) -> list[str]:
    """Ask which covariates to compare with. ``first`` says what those that head the list do."""
    if not ranked:
        st.caption("This study has no covariates to compare a confounder with.")
        return []
    return choices.several(
        "Compare with a confounder as strong as",
        "benchmark",
        ranked,
        ranked[:1],
        help=f"Several count as one group. The list starts with the covariates that {first}.",
    )


def chosen_columns(covariates: list[str]) -> list[str] | None:
    """The answer to ``benchmark_columns``, or None while the visitor has left it alone."""
    named = choices.parsed("benchmark", [None]) != [None]
    return choices.selected("benchmark", covariates) if named else None


def benchmarks(chosen: Chosen) -> list[Benchmark]:
    if not benchmark_columns(strongest_covariates(chosen.fit), "confound most"):
        return []
    found = benchmarks_for(chosen, chosen.measure)
    if found:
        text.table(benchmark_table(found, chosen.measure))
    for one in found:
        if one.problem:
            text.say(sentences.benchmark(one), "info")
    st.caption("A benchmark is a point of reference, not a bound: what is hidden may be stronger.")
    return found


def benchmarks_for(chosen: Chosen, measure: str) -> list[Benchmark]:
    ranked = strongest_covariates(chosen.fit)
    columns = chosen_columns(ranked)
    columns = ranked[:1] if columns is None else columns
    scope = {"measure": measure, "population": chosen.effects.population}
    return [benchmark(chosen.fit, columns, m, **scope) for m in MULTIPLES if columns]


def shapes(chosen: Chosen, tipping: TippingPoint) -> Shapes | None:
    """Search on request, at the sidebar's SD or, while that is zero, at the tipping point."""
    fit, effects = chosen.fit, chosen.effects
    wanted = effects.confounder.sd or round(tipping.sd or 1.0, 2) or 1.0
    low, high = (
        words.amount(x, "risk_difference") for x in no_assumption_bounds(fit, effects.population)
    )
    slot = st.container()
    if st.button(f"Search shapes at SD {wanted:.3g}", icon=":material/search:"):
        choices.put("searched", wanted)
    sd, found = choices.number("searched", 0, 0, MAX_SD), None
    with slot:
        bar = st.empty()

        def report(progress: Progress) -> None:
            bar.progress(progress.fraction, progress.stage)

        def search() -> Shapes:
            with HEAVY_WORK_SLOTS:
                return search_shapes(
                    fit, sd, effects.direction, population=effects.population, progress=report
                )

        if sd:
            found = fit.derived(("shapes", sd, effects.direction, effects.population), search)
            bar.empty()
        opening = "Two confounders with the same SD can do very different damage."
        text.say(
            f"{sentences.shapes(found) if found else opening} With no assumption at all about the "
            f"confounder, the effect lies between {low} and {high} points."
        )
        if found:
            named = {"Most damaging": found.worst, "Least damaging": found.mildest}
            densities = {name: one.confounder for name, one in named.items()}
            live.chart(density_charts.density(densities), "shapes", "The two extreme shapes")
            for name, one in named.items():
                effect = words.with_interval(one.risk_difference, "risk_difference")
                text.say(f"{name}: {one.confounder.describe()}, leaving {effect}.", "note")
            st.caption(
                "The curve at the top now shades the range over these shapes and the others."
            )
    return found


def _spread(point: TippingPoint) -> str:
    if point.lower is None:
        return ""
    return f"95% interval {sentences.tipping_interval(point)}, {point.direction} direction"
