"""Wait for a task that runs in a worker: progress, time left, cancel."""

import math
import secrets
import threading

import streamlit as st

from forecause_core.reporting import words
from forecause_core.runs.analyses import claim
from forecause_core.runs.cache import Arrays
from forecause_core.runs.jobs import QUEUE, Job
from forecause_core.runs.tasks import Task
from pages.ui import text, visitor

# Held for work that takes much memory in the web process, so that many tabs cannot multiply it.
HEAVY_WORK_SLOTS = threading.BoundedSemaphore(2)
_DROPPED = (
    "The {} finished, but left the server's cache before it could be shown. Start it again, and if "
    "this recurs, keep fewer draws or ask for FORECAUSE_CACHE_MB to be raised."
)


def result(task: Task, noun: str, simulated: bool = False) -> Arrays | None:
    """The task's arrays if they are ready. If not, start it, show how it is going and give None.

    A task that ends without a result starts again only on request, so that no fault can loop.
    ``simulated`` says that its study is not the analysis's own, so that a recipient may start it.
    """
    access = visitor.access()
    if access and access.owner:
        claim(access.entry, task)
    jobs: dict[str, Job | None] = st.session_state.setdefault("jobs", {})
    job = jobs.get(task.key)
    status = job.state if job else "cancelled"
    if job is None or status == "done":
        if (arrays := (job and job.uncached) or task.cached()) is not None:
            jobs.pop(task.key, None)
            return arrays
        if not (simulated or visitor.is_owner()):
            text.say(f"Only this analysis's owner can run the {noun}.", "info")
            return None
        if task.key not in jobs:
            job = jobs[task.key] = QUEUE.submit(task, _watcher())
            status = "waiting"
    if job and status in ("waiting", "running"):
        _follow(job, noun)
        return None
    if job and status != "cancelled":
        text.say(_DROPPED.format(noun) if status == "done" else job.error, "error")
    else:
        text.say(f"The {noun} was cancelled.", "info")
    st.button("Start again", key=f"again:{task.key}", on_click=_forget, args=[task.key])
    return None


def _forget(key: str) -> None:
    st.session_state.jobs.pop(key, None)


def _watcher() -> str:
    """The analysis stands for its visitor, since a reload keeps it and loses the session."""
    access = visitor.access()
    if access and access.owner:
        return access.entry.owner
    return st.session_state.setdefault("watcher", secrets.token_hex())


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
