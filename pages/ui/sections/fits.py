"""A project's fits: side by side on Data, and in a switch above each result."""

from dataclasses import asdict

import streamlit as st

from forecause_core.fitting.settings import Settings
from forecause_core.runs import analyses
from forecause_core.runs.jobs import QUEUE
from forecause_core.storage.projects import Project
from forecause_core.storage.store import Entry
from forecause_core.support.errors import ForecauseError
from pages.ui import clock, navigation, state, text, visitor
from pages.ui.sections import fit_summary
from pages.ui.sections.fit_summary import Summary
from pages.ui.setup import upload
from pages.ui.setup.draft import Draft

_WIDTHS = [2.2, 5, 3, 3]
_LONGEST_LABEL = 90


def side_by_side(project: Project) -> None:
    headings = ["Fit", "What it is", "Effect with no hidden confounding (95% interval)", ""]
    for column, heading in zip(st.columns(_WIDTHS), headings, strict=True):
        column.caption(heading)
    earlier, current = None, visitor.access()
    for fit in project.fits:
        with st.container(key=f"fit_{project.number(fit)}"):
            title, what, effect, actions = st.columns(_WIDTHS)
            with title, st.container(gap=None):
                shown = " (open)" * bool(current and current.entry.id == fit.id)
                text.say(f"Fit {project.number(fit)}{shown}")
                text.say(f"{clock.moment(fit.made)}\n{_file(project, fit)}", "note")
            try:
                summary = fit_summary.with_effect(fit)
            except ForecauseError as error:
                with what:
                    text.say(str(error), "error")
                continue
            with what:
                text.say(_described(summary, earlier), "note")
            with effect:
                text.say(summary.effect or _unfinished(fit, summary))
            with actions, st.container(horizontal=True):
                _actions(project, fit)
        earlier = summary


def switch(project: Project, current: Entry) -> None:
    """Say which fit the page shows, and offer the others."""
    labels, earlier = {}, None
    for fit in project.fits:
        try:
            summary = fit_summary.of(fit)
            changes = "; ".join(summary.changes_from(earlier))
            if earlier and summary.question != earlier.question:
                changes = summary.question
            about, earlier = "; ".join(filter(None, [_file(project, fit), changes])), summary
        except ForecauseError:
            about = "damaged"
        label = f"Fit {project.number(fit)}" + f": {about}" * bool(about)
        labels[fit.id] = label if len(label) <= _LONGEST_LABEL else f"{label[:_LONGEST_LABEL]}…"
    st.session_state["shown_fit"] = current.id
    st.selectbox(
        "The fit that is shown",
        list(labels),
        format_func=labels.__getitem__,
        key="shown_fit",
        on_change=lambda: state.show_fit(st.session_state["shown_fit"]),
        label_visibility="collapsed",
        width=640,
    )


def _file(project: Project, fit: Entry) -> str:
    """The name of the fit's file, where there could be any doubt about it."""
    origin = fit.details.get("origin") or {}
    evident = all(file.id == origin.get("file") for file in project.files)
    return "" if evident else origin.get("name", "")


def _described(summary: Summary, earlier: Summary | None) -> str:
    count = len(summary.covariates)
    lines = [f"{summary.question} {summary.rows:,} rows, {count:,} covariate{'s' * (count != 1)}."]
    if changes := summary.changes_from(earlier):
        lines.append(f"{'Against the fit above: ' if earlier else ''}{'; '.join(changes)}.")
    return "\n".join(lines)


def _unfinished(fit: Entry, summary: Summary) -> str:
    if summary.task in {job.task.key for job in QUEUE.watched_by(fit.owner)}:
        return "Running. Open it to follow."
    if analyses.is_cancelled(fit, summary.task or ""):
        return "Cancelled"
    return "Not finished. Open it to run it."


def _actions(project: Project, fit: Entry) -> None:
    if st.button("Explore it", key=f"explore:{fit.id}"):
        state.show_fit(fit.id)
        st.switch_page(navigation.path("explore"))
    origin = fit.details.get("origin") or {}
    for file in project.files:
        hint = "Puts the choices below back to this fit's."
        if file.id == origin.get("file") and st.button(
            "Use its set-up", key=f"reuse:{fit.id}", help=hint
        ):
            settings = asdict(Settings(**fit.details["settings"]))
            Draft.from_dict(origin["set_up"] | {"settings": settings}).save(file)
            upload.choose_file(file)
            st.rerun()
