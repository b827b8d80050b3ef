"""The buttons that take an analysis away. Each file is made only when its button is pressed."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

import psutil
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
    live,
    method_runs,
    progress,
    robustness,
    scenarios,
    state,
    thresholds,
)

_FORMATS = {".csv": "CSV", ".xlsx": "Excel", ".tex": "LaTeX"}
# Streamlit and its server hold about this many copies of a download in memory.
_COPIES = 5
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

    size = sum(array.nbytes for array in results.whole.arrays.values())
    room = _COPIES * size < psutil.virtual_memory().available

    def saved_file() -> bytes:
        saved.write(whole, buffer := io.BytesIO())
        return buffer.getvalue()

    with st.container(horizontal=True):
        for suffix, write in exports.ROWS.items():
            if suffix == ".csv" or results.fit.rows <= EXCEL_ROWS:
                _button(f"Each row ({_FORMATS[suffix]})", f"rows{suffix}", partial(write, results))
        if room:
            _button("Saved analysis", _SAVED_NAME, saved_file)
        _button("Python script", "reproduce.py", lambda: script(results, _SAVED_NAME).encode())
    st.caption(
        "The saved analysis holds every column of the rows used, and reopens with no refit. Put "
        "the script in the same folder, and it gives these numbers again."
    )
    if not room:
        st.caption(
            f"At {size / 1e9:.1f} GB, this analysis is too large for the server to send. Use "
            "`forecause analyze` with `--save`, or `fc.save`."
        )


def _button(label: str, name: str, make: Callable[[], bytes], kind: Any = "secondary") -> None:
    def in_turn() -> bytes:
        with progress.HEAVY_WORK_SLOTS:
            return make()

    icon, data = ":material/download:", state.while_open(in_turn)
    # The server would spend seconds gzipping a saved analysis's draws, unless told it is a zip.
    mime = "application/zip" if name == _SAVED_NAME else None
    st.download_button(label, data, name, mime, key=name, on_click="ignore", type=kind, icon=icon)


def _results(effects: Effects | Tilted, measure: str, fewest: int) -> Results:
    """Read the choices now: a button's callable runs later, and cannot see the session."""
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
