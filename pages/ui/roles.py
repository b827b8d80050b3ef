"""Name the treatment, the outcome and the covariates, and confirm the audit."""

import hashlib
from typing import Any

import pandas as pd
import streamlit as st

from forecause_core.data import levels
from forecause_core.data.questions import Answer, Question, with_answers
from forecause_core.data.selection import OpenQuestions
from forecause_core.data.setup import prepare_study
from forecause_core.data.study import Study
from forecause_core.errors import ForecauseError
from forecause_core.reporting.audit import TIMING
from pages.ui import text
from pages.ui.audit import show_audit
from pages.ui.setup_levels import choose_levels
from pages.ui.setup_memory import remembered

_USABLE, _PICKED = "Every usable column", "Only the columns I pick"


def choose_study(frame: pd.DataFrame) -> Study | None:
    """The study for a `Table.frame`, once every question is answered and the audit confirmed."""
    choices = _roles(frame)
    if choices is None:
        return None
    roles = choices["treatment"], choices["outcome"]
    choices |= _covariates([name for name in frame.columns if name not in roles])
    study = _prepare("study", frame, choices)
    answered = 0
    while isinstance(study, OpenQuestions):
        answers = _ask(study.questions, roles)
        if answers is None:
            return None
        answered += 1
        choices = with_answers(choices, answers)
        study = _prepare(f"answered {answered}", frame, choices)
    if isinstance(study, ForecauseError):
        text.say(str(study), "error")
        return None
    show_audit(study)
    return study if _confirmed(study) else None


def _prepare(slot: str, frame: pd.DataFrame, choices: dict[str, Any]) -> Study | ForecauseError:
    return remembered(
        slot, frame, choices, lambda: prepare_study(frame, **choices), "Checking the data"
    )


def _roles(frame: pd.DataFrame) -> dict[str, Any] | None:
    choices: dict[str, Any] = {}
    ready = True
    for place, options in zip(st.columns(2), (levels.TREATMENT, levels.OUTCOME), strict=True):
        with place:
            name = _column(options.role.capitalize(), options.role, list(frame.columns))
            answer = None if name is None else choose_levels(frame, name, options)
        ready = ready and answer is not None
        choices |= {options.role: name, **(answer or {})}
    return choices if ready else None


def _column(label: str, option: str, names: list[str]) -> str | None:
    return st.selectbox(
        label,
        names,
        index=None,
        placeholder="Choose a column",
        key=f"setup.column.{option}",
        persist_state="session",
    )


def _columns(label: str, option: str, names: list[str], about: str | None = None) -> list[str]:
    return st.multiselect(
        label,
        names,
        help=about,
        placeholder="Choose columns",
        key=f"setup.columns.{option}",
        persist_state="session",
    )


def _covariates(names: list[str]) -> dict[str, Any]:
    way = st.radio(
        "Adjust for", [_USABLE, _PICKED], horizontal=True, key="setup.way", persist_state="session"
    )
    choices: dict[str, Any] = {"keep": [], "drop": []}
    if way == _PICKED:
        choices["covariates"] = _columns("Covariates", "covariates", names)
    else:
        left, right = st.columns(2)
        with left:
            about = "Anything measured after treatment began belongs here."
            choices["drop"] = _columns("Leave out", "drop", names, about)
        with right:
            about = "Adjust for these even if the audit would leave them out."
            choices["keep"] = _columns("Put back", "keep", names, about)
    with st.expander("Codes and row names"):
        left, right = st.columns(2)
        with left:
            about = "Numbers that stand for groups, such as a region or a hospital."
            choices["categories"] = _columns("Treat as categories", "categories", names, about)
        with right:
            choices["label"] = _column("Column that names the rows", "label", names)
    return choices


def _ask(questions: tuple[Question, ...], roles: tuple[str, str]) -> list[Answer] | None:
    """An answer to each question, or None until each has one."""
    chosen = []
    with st.container(border=True):
        for question in questions:
            text.say(question.reason, "warning")
            answers = {answer.label: answer for answer in question.answers}
            label = st.radio(
                f"About {text.literal(', '.join(question.columns))}",
                list(answers),
                index=None,
                format_func=text.literal,
                horizontal=True,
                key=f"setup.answer.{roles}.{question.reason}",
                persist_state="session",
            )
            if label is not None:
                chosen.append(answers[label])
    return chosen if len(chosen) == len(questions) else None


def _confirmed(study: Study) -> bool:
    """A confirmation covers one treatment and one list of covariates."""
    if not study.audit.covariates:
        return True
    covered = repr([study.treatment.column, *study.covariates.columns]).encode()
    return st.checkbox(
        "Every covariate was fixed before treatment",
        help=TIMING,
        key=f"setup.confirmed.{hashlib.sha256(covered).hexdigest()}",
        persist_state="session",
    )
