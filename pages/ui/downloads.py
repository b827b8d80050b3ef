"""The buttons that take an analysis away. Each file is made only when its button is pressed."""

import io
import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import streamlit as st

from forecause_core.charts.gallery import gallery
from forecause_core.confounders import SKEWED_MIXTURE, Confounder, Mixture
from forecause_core.data.study import Study
from forecause_core.methods.bcf import ForestSettings
from forecause_core.methods.lasso import PENALTIES
from forecause_core.methods.options import spare_columns
from forecause_core.reporting import exports
from forecause_core.reporting.results import METHODS, Results
from forecause_core.reporting.script import script
from forecause_core.reporting.spreadsheets import EXCEL_ROWS
from forecause_core.runs import saved
from forecause_core.runs.comparing import forest_task
from forecause_core.runs.links import FEWEST_ROWS
from forecause_core.sensitivity.effects import Effects
from forecause_core.sensitivity.tilting import Tilted
from pages.ui import choices, live, progress, scenarios, state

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

    def saved_file() -> bytes:
        saved.write(whole, buffer := io.BytesIO())
        return buffer.getvalue()

    with st.container(horizontal=True):
        for suffix, write in exports.ROWS.items():
            if suffix == ".csv" or results.fit.rows <= EXCEL_ROWS:
                _button(f"Each row ({_FORMATS[suffix]})", f"rows{suffix}", partial(write, results))
        _button("Saved analysis", _SAVED_NAME, saved_file)
        _button("Python script", "reproduce.py", lambda: script(results, _SAVED_NAME).encode())
    st.caption(
        "The saved analysis holds every column of the rows used, and reopens with no refit. Put "
        "the script in the same folder, and it gives these numbers again."
    )


def _button(label: str, name: str, make: Callable[[], bytes], kind: Any = "secondary") -> None:
    def in_turn() -> bytes:
        with progress.TURN:
            return make()

    icon, data = ":material/download:", state.while_open(in_turn)
    st.download_button(label, data, name, key=name, on_click="ignore", type=kind, icon=icon)


def _results(effects: Effects | Tilted, measure: str, fewest: int) -> Results:
    """Read the choices now: a button's callable runs later, and cannot see the session."""
    whole, study = state.require_fit(), effects.fit.require_study()
    named = choices.parsed("benchmark", [None]) != [None]
    own: dict[str, Any]
    if isinstance(effects, Tilted):
        own = {"confounder": effects.selection, "threshold": _threshold("mean", -1e15, 1e15)}
    else:
        points = _threshold("risk_difference", -100, 100)
        ratio = _threshold("risk_ratio", 0.001, 1000)
        own = {
            "confounder": effects.confounder,
            "direction": effects.direction,
            "shape": _shape(effects.confounder),
            "threshold": ratio if measure == "risk_ratio" else points and points / 100,
            "scenarios": scenarios.pinned() or None,
        }
    options = _method_options(study)
    forest = ForestSettings(options.get("group"), state.require_analysis().settings.seed)
    ready = choices.parsed("bcf", False) and forest_task(study, forest).cached() is not None
    return Results(
        whole,
        population=effects.population,
        measure=measure,
        with_support=effects.fit.rows < whole.rows,
        benchmark=choices.selected("benchmark", list(study.covariates)) if named else None,
        methods=(*METHODS, "bcf") if ready else METHODS,
        method_options=options,
        source=state.require_analysis().source,
        fewest=fewest,
        **own,
    )


def _threshold(name: str, low: float, high: float) -> float | None:
    value = choices.number(f"threshold_{name}", math.nan, low, high)
    return None if math.isnan(value) else value


def _shape(confounder: Confounder) -> Confounder | None:
    """A mixture with its slider at zero has lost its shape, which the curves still need."""
    if not isinstance(confounder, Mixture):
        return None
    with suppress(TypeError, ValueError):
        return Mixture(*choices.parsed("mixture", [])).with_sd(1.0)
    return SKEWED_MIXTURE.with_sd(1.0)


def _method_options(study: Study) -> dict[str, Any]:
    def one(name: str, allowed: Any) -> str | None:
        return choices.get(name) if choices.get(name) in allowed else None

    options = {
        "instrument": one("instrument", spare_columns(study)),
        "group": one("bcf_group", spare_columns(study)),
        "fixed": choices.selected("fixed", list(study.covariates)),
        "penalty": one("penalty", PENALTIES),
        "expand": choices.parsed("expand", False),
    }
    return {name: value for name, value in options.items() if value}
