"""Which rows and subgroups carry the effect?"""

import pandas as pd
import streamlit as st

from forecause_core.charts import groups as charts
from forecause_core.confounders import Confounder, Normal
from forecause_core.reporting import groups as sentences
from forecause_core.reporting import words
from forecause_core.sensitivity.averages import LARGE
from forecause_core.sensitivity.effects import Effects
from forecause_core.sensitivity.exploring import SAMPLE
from forecause_core.sensitivity.groups import Group, effect_by, group_measures
from forecause_core.sensitivity.subgroups import Subgroups, subgroups
from pages.ui import choices, controls, headline, live, rows, scenarios, shell, state, text

shell.require()


def show_groups(groups: list[Group], measure: str, key: str) -> None:
    names = [f"{group.name} ({len(group.rows):,} rows)" for group in groups]
    live.chart(charts.intervals(names, [group.effect for group in groups], measure), key)


def show_gaps(found: Subgroups, current: Confounder) -> None:
    others = scenarios.pinned() or [Normal(0.0), Normal(0.5), Normal(1.0)]
    gaps = found.gaps(dict.fromkeys([current, *others]))
    unit = "gap_in_ratio" if found.measure == "risk_ratio" else "risk_difference"
    table = {
        "Confounder": [confounder.describe() for confounder in gaps],
        "Highest subgroup less lowest (95% interval)": [
            words.cell(gap, unit) for gap in gaps.values()
        ],
    }
    text.table(pd.DataFrame(table))


@shell.page
def who_is_affected() -> None:
    effects, _ = controls.either(state.require_fit(), ["risk_difference"], populations=False)
    fit, study = effects.fit, effects.fit.require_study()
    with st.sidebar:
        labels = {name: label.capitalize() for name, label in group_measures(effects).items()}
        measure = choices.pick("Compare rows by", "compare", labels)
        depth = int(choices.pick("Levels of the tree", "depth", ["1", "2", "3"], "2"))
        quick = fit.rows > LARGE and not choices.toggle("Use every row (slower)", "every_row")
    fewest, most = state.fewest_rows(), SAMPLE if quick else None
    found = subgroups(effects, measure, depth=depth, fewest=fewest, most=most)
    leaves = found.leaves
    headline.show(sentences.headline(found), fit, "all")
    if quick:
        text.say(sentences.sampled(SAMPLE), "note")
    live.chart(charts.tree(found), "tree", "Subgroup tree")
    text.say(sentences.EXPLORATORY_MEANS if study.continuous else sentences.EXPLORATORY, "note")

    if len(leaves) > 1:
        st.subheader("Each subgroup's posterior", anchor=False)
        draws = [leaf.effect.draws for leaf in leaves if leaf.effect.draws is not None]
        names = [f"{leaf.name}: {words.cell(leaf.effect, measure)}" for leaf in leaves]
        live.chart(charts.ridgelines(names, draws, measure), "leaves", "Subgroup posteriors")
        if isinstance(effects, Effects):
            show_gaps(found, effects.confounder)

    others = [name for name in study.others if name != study.label and state.shows_rows()]
    if columns := [*study.covariates, *others]:
        st.subheader("The effect by any column", anchor=False)
        column = choices.pick("Column", "by", columns, width=400)
        groups = effect_by(effects, column, measure, fewest=fewest, most=most)
        show_groups(groups, measure, "effect_by_column")
        if column not in study.covariates:
            st.caption(
                "The fit did not use this column: its groups differ only by their covariates."
            )

    if state.shows_rows():
        st.subheader("Row by row", anchor=False)
        rows.show(effects, measure, SAMPLE if quick else fit.rows)
    headline.footer(fit)


who_is_affected()
