"""The buttons that take an analysis away. Each file is made only when its button is pressed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from forecause_core.charts.gallery import gallery
from forecause_core.confounders import Mixture
from forecause_core.reporting import exports
from forecause_core.reporting.results import METHODS, Results
from forecause_core.reporting.script import script
from forecause_core.reporting.spreadsheets import EXCEL_ROWS
from forecause_core.runs import saved
from forecause_core.runs.links import FEWEST_ROWS
from forecause_core.sensitivity.curves import AVERAGES
from forecause_core.sensitivity.effects import Effects
from forecause_core.sensitivity.tilting import Tilted
from pages.ui import (
    choices,
    controls,
    file_serving,
    live,
    method_runs,
    robustness,
    scenarios,
    state,
    thresholds,
)

_FORMATS = {".csv": "CSV", ".xlsx": "Excel", ".tex": "LaTeX"}
_SAVED_NAME = f"analysis{saved.SUFFIX}"


def show(effects: Effects | Tilted, measure: str, rows: bool) -> None:
    """Without ``rows``, nothing on offer holds a row of the data."""
    results = _results(effects, measure, 1 if rows else FEWEST_ROWS)
    with st.container(horizontal=True):
        _button("Report (HTML)", "report.html", partial(exports.report_html, results), "primary")
        for suffix, write in exports.SUMMARY.items():
            _button(f"Summary ({_FORMATS[suffix]})", f"summary{suffix}", partial(write, results))
    st.caption(
        "The report works offline and prints well. These follow the sidebar and your choices on "
        "Robustness and Other methods, and hold no row of the data."
    )
    if rows:
        _with_rows(results)
    if choices.toggle("Save a chart as SVG or PNG", "pictures"):
        charts = {title: make for own in gallery(results).values() for title, make in own.items()}
        title = choices.pick("Chart", "picture", list(charts), width=400)
        live.chart(charts[title](), "picture", title, buttons=True)
        st.caption("Press SVG or PNG above the chart. Every chart shows them under the pointer.")


def _with_rows(results: Results) -> None:
    analysis = state.require_analysis()
    whole = saved.Saved(results.whole, analysis.source, analysis.truth, dict(choices.stored()))

    with st.container(horizontal=True):
        for suffix, write in exports.ROWS.items():
            if suffix == ".csv" or results.fit.rows <= EXCEL_ROWS:
                _button(f"Each row ({_FORMATS[suffix]})", f"rows{suffix}", partial(write, results))
        file_serving.button("Saved analysis", _SAVED_NAME, partial(saved.write, whole))
        _button("Python script", "reproduce.py", lambda: script(results, _SAVED_NAME).encode())
    st.caption(
        "The saved analysis holds every column of the rows used, and reopens with no refit. Put "
        "the script in the same folder, and it gives these numbers again."
    )


def _button(label: str, name: str, make: Callable[[], bytes], kind: Any = "secondary") -> None:
    file_serving.button(label, name, lambda file: file.write(make()), kind)


def _results(effects: Effects | Tilted, measure: str, fewest: int) -> Results:
    whole, study = state.require_fit(), effects.fit.require_study()
    own: dict[str, Any]
    if isinstance(effects, Tilted):
        own = {"confounder": effects.selection}
    else:
        # A mixture with its slider at zero has lost its shape, which the curves still need.
        mixed = isinstance(effects.confounder, Mixture)
        own = {
            "confounder": effects.confounder,
            "direction": effects.direction,
            "shape": controls.chosen_mixture().with_sd(1.0) if mixed else None,
            "scenarios": scenarios.pinned() or None,
        }
    analysis, options = state.require_analysis(), method_runs.chosen(study)
    ready = method_runs.forest_ready(study, options.get("group"), analysis.settings.seed)
    return Results(
        whole,
        population=effects.population,
        measure=measure,
        with_support=effects.fit.rows < whole.rows,
        threshold=thresholds.chosen(measure if measure in AVERAGES else effects.measures[0]),
        benchmark=robustness.chosen_columns(list(study.covariates)),
        methods=(*METHODS, "bcf") if ready else METHODS,
        method_options=options,
        source=analysis.source,
        fewest=fewest,
        **own,
    )
