"""The table of rows, and the posteriors of those that the user ticks."""

import numpy as np
import pandas as pd
import streamlit as st

from forecause_core.charts import groups as charts
from forecause_core.charts.scales import Scale
from forecause_core.fitting.draws import Fit, fixed_sample
from forecause_core.reporting import words
from forecause_core.sensitivity.effects import Effects
from forecause_core.sensitivity.groups import group_measures, of_risks
from forecause_core.sensitivity.tilting import Tilted
from pages.ui import choices, live

_SHOWN, _RIDGES = 500, 12
_COLUMNS = {
    "risk_treated": "If treated (%)",
    "risk_control": "If not (%)",
    "risk_difference": "Difference (points)",
    "risk_ratio": "Ratio",
    "mean_treated": "If treated",
    "mean_control": "If not",
    "mean_difference": "Difference",
}


def show(effects: Effects | Tilted, measure: str, most: int) -> None:
    """Search all rows and sort the ``most`` on the server, and send the browser only the first."""
    fit = effects.fit
    labels = fit.derived("labels", lambda: _labels(fit))
    with st.container(horizontal=True):
        search = choices.typed("Search", "search", placeholder="Part of a row's name")
        orders = {"highest": "Highest first", "lowest": "Lowest first", "file": "As in the file"}
        order = choices.pick(f"Sort by {group_measures(effects)[measure]}", "order", orders)
    rows = np.arange(fit.rows)
    if search := search.strip():
        rows = rows[labels.str.contains(search, case=False, regex=False)]
    if not len(rows):
        st.caption("No row's name contains that.")
        return
    among = f"{len(rows):,} rows"
    if order != "file":
        if len(rows) > most:
            rows = fixed_sample(rows, most)
            among = f"a random sample of {most:,} out of {among}"
        values = of_risks(effects.for_rows(rows).row_risks.T, measure)
        rows = rows[np.argsort(values if order == "lowest" else -values, kind="stable")]
    rows = rows[:_SHOWN]

    frame = effects.row_frame(rows)
    table = pd.DataFrame({"Row": labels.iloc[rows].to_numpy()})
    table["Arm"] = np.where(fit.require_study().treated[rows], "treated", "control")
    config = {}
    digits = 2
    if isinstance(effects, Tilted):
        digits = 1 + words.decimals_for(effects.mean_difference, "mean_difference")
    for name in filter(frame.__contains__, _COLUMNS):
        for ending, heading in [("", _COLUMNS[name]), ("_lower", "2.5%"), ("_upper", "97.5%")]:
            table[name + ending] = Scale(name).shown(frame[name + ending])
            config[name + ending] = st.column_config.NumberColumn(heading, format=f"%.{digits}f")
    picked = st.dataframe(
        table,
        hide_index=True,
        column_config=config,
        on_select="rerun",
        selection_mode="multi-row",
        key=f"rows:{hash(rows.tobytes())}",
    ).selection.rows
    st.caption(f"Showing {len(rows):,} of {among}. Tick up to {_RIDGES} to see their posteriors.")
    chosen = rows[picked[:_RIDGES]] if picked else rows[:5]
    draws = of_risks(effects.row_draws(chosen), measure)
    figure = charts.ridgelines(labels.iloc[chosen].tolist(), list(draws), measure)
    live.chart(figure, "ridgelines", "Posteriors of the chosen rows")


def _labels(fit: Fit) -> pd.Series:
    study = fit.require_study()
    if study.label is not None:
        column = study.others[study.label]
        names = column.map("{:.15g}".format) if column.dtype.kind == "f" else column.astype(str)
        return names.where(column.notna(), "(no name)").reset_index(drop=True)
    counted = fit.index + 1 if fit.index.dtype.kind == "i" else fit.index
    return "Row " + pd.Series(counted.astype(str))
