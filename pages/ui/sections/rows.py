"""The table of rows, and the posteriors of those that the user ticks."""

import weakref

import numpy as np
import pandas as pd
import streamlit as st

from forecause_core.analysis import Analysis
from forecause_core.charts import groups as charts
from forecause_core.measures import Measure
from forecause_core.support.arrays import Indices
from forecause_core.wording import findings
from forecause_core.wording.groups import row_names, size
from pages.ui import choices, live, text

_SHOWN, _RIDGES = 500, 12
_ORDERS = {"highest": "Highest first", "lowest": "Lowest first", "file": "As in the file"}
_UNITS = {"points": " (points)", "percent": " (%)"}


def show(analysis: Analysis, measure: Measure) -> None:
    """Search and sort on the server, and send the browser only the first rows."""
    effects, labels = analysis.effects, row_names(analysis.fit)
    columns = {m.key: m for m in (*analysis.fit.outcome.arms, *analysis.fit.outcome.averages())}
    with st.container(horizontal=True):
        search = choices.typed("Search", "search", placeholder="Part of a row's name").strip()
        titles = {key: each.label.capitalize() for key, each in columns.items()}
        by = columns[choices.pick("Sort by", "sort", titles, measure.key)]
        order = choices.pick("Order", "order", _ORDERS)
    wanted = in_population = effects.target.counts(analysis.study.treated) > 0
    if search:
        wanted = wanted & labels.str.contains(search, case=False, regex=False).to_numpy()
    if not len(rows := np.flatnonzero(wanted)):
        st.caption("No row's name contains that.")
        return
    among = size(effects, rows)
    if order != "file":
        part = effects.over(rows, analysis.group_sample)
        if len(part.target.rows) < len(rows):
            among = f"a random sample of {len(part.target.rows):,} out of {among}"
        values = by.contrast(*part.totals.row_means)
        rows = part.target.rows[np.argsort(values if order == "lowest" else -values, kind="stable")]
    rows = rows[:_SHOWN]
    chosen = _ticked(analysis, rows, list(columns.values()))
    st.caption(f"Showing {len(rows):,} of {among}. Tick up to {_RIDGES} to see their posteriors.")
    if len(chosen):
        st.button(f"Clear {len(chosen):,} ticked", on_click=_untick)
    chosen = chosen[in_population[chosen]]
    if note := findings.rows_note(analysis):
        text.say(note, "note")
    chosen = chosen[:_RIDGES] if len(chosen) else rows[:5]
    draws = measure.contrast(*effects.row_draws(chosen))
    figure = charts.ridgelines(labels.iloc[chosen].tolist(), list(draws), measure)
    live.chart(figure, "ridgelines", "Posteriors of the chosen rows")


def _ticked(analysis: Analysis, rows: Indices, measures: list[Measure]) -> Indices:
    """Draw the table. A tick belongs to its row of the data, wherever the table moves that row."""
    fit, frame = analysis.fit, analysis.effects.row_frame(rows)
    table = pd.DataFrame({"Row": row_names(fit).iloc[rows].to_numpy()})
    table["Arm"] = np.where(analysis.study.treated[rows], "treated", "control")
    difference, config = fit.outcome.difference, {}
    digits = 1 + difference.decimals(analysis.adjusted.difference)
    for each, name in zip(measures, ("If treated", "If not", "Difference", "Ratio"), strict=False):
        headings = {"": name + _UNITS.get(each.scale, ""), "_lower": "2.5%", "_upper": "97.5%"}
        for ending, heading in headings.items():
            key = each.key + ending
            table[key] = each.factor * frame[key].to_numpy()
            config[key] = st.column_config.NumberColumn(heading, format=f"%.{digits}f")
    if st.session_state.get("ticked_in", lambda: None)() is not fit:
        st.session_state.ticked_in = weakref.ref(fit)
        _untick()
    ticked = st.session_state.ticked
    picked = st.dataframe(
        table,
        hide_index=True,
        column_config=config,
        on_select="rerun",
        # Selecting columns switches off the grid's own sorting, which sees only the rows sent.
        selection_mode=["multi-row", "single-column"],
        selection_default={"selection": {"rows": np.flatnonzero(np.isin(rows, ticked)).tolist()}},
        key=f"rows:{st.session_state.untickings}:{hash(rows.tobytes())}",
    ).selection.rows
    out_of_view = [row for row in ticked if row not in rows]
    st.session_state.ticked = [*out_of_view, *rows[picked].tolist()]
    return np.array(st.session_state.ticked, int)


def _untick() -> None:
    """The table keeps its own ticks until it is given another key."""
    st.session_state.ticked = []
    st.session_state.untickings = st.session_state.get("untickings", 0) + 1
