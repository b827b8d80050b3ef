"""Wait for a task that runs in a worker: progress, time left, cancel."""

import math

import streamlit as st

from forecause_core.reporting import words
from forecause_core.runs.cache import Arrays
from forecause_core.runs.jobs import Job, Queue
from forecause_core.runs.tasks import Task
from pages.ui import choices, text

QUEUE = Queue()


def result(task: Task, noun: str) -> Arrays | None:
    """The task's arrays if they are ready. If not, start it, show how it is going and give None."""
    jobs: dict[str, Job | None] = st.session_state.setdefault("jobs", {})
    job = jobs.get(task.key)
    if job is None or job.state == "done":
        if (arrays := task.cached()) is not None:
            jobs.pop(task.key, None)
            return arrays
        if job is not None or task.key not in jobs:
            job = jobs[task.key] = QUEUE.submit(task, _watcher())
    if job is None or job.state in ("failed", "cancelled"):
        failed = job is not None and job.state == "failed"
        message = job.error if job and failed else f"The {noun} was cancelled."
        text.say(message, "error" if failed else "info")
        st.button("Start again", key=f"again:{task.key}", on_click=_forget, args=[task.key])
    else:
        _follow(job, noun)
    return None


def _forget(key: str) -> None:
    st.session_state.jobs.pop(key, None)


def _watcher() -> str:
    """The analysis stands for its visitor, since a reload keeps it and loses the session."""
    return choices.stored().get("analysis", "")


@st.fragment(run_every=0.3)
def _follow(job: Job, noun: str) -> None:
    if job.state not in ("waiting", "running"):
        st.rerun()
    progress, place, left = job.progress, QUEUE.place(job), job.seconds_left
    stage = f"Waiting for other fits: number {place} in the queue" if place else progress.stage
    if left is not None:
        time = f"{math.ceil(left)} s" if left < 90 else f"{left / 60:.0f} min"
        stage += f", about {time} left"
    st.progress(min(progress.fraction, 1.0), stage)
    if progress.provisional is not None:
        study = job.task.study
        rough = words.amount(progress.provisional, "risk_difference", 0) + " points"
        if study.continuous:
            size = words.amount(progress.provisional, "mean_difference")
            rough = f"{size} in {study.outcome.column}"
        text.say(f"Provisional: with no hidden confounding, about {rough}.")
    st.caption(f"The {noun} is done once and kept. You can reload this page or come back to it.")
    if st.button("Cancel", key=f"cancel:{job.task.key}"):
        QUEUE.cancel(job, _watcher())
        st.session_state.jobs[job.task.key] = None
        st.rerun()
