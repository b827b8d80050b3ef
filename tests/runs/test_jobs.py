"""The queue, with real worker processes."""

import os
import time

import numpy as np
import psutil
import pytest

from forecause_core.runs.jobs import Queue
from forecause_core.runs.tasks import Task
from forecause_core.storage import cache
from forecause_core.support.errors import ForecauseError
from forecause_core.support.progress import Progress

pytestmark = pytest.mark.usefixtures("own_home")


def gated(study, options, listener):
    """A task that runs until its gate is opened, and gives 800 kB."""
    while not os.path.exists(options["gate"]):
        listener(Progress(0.5, "Waiting"))
        time.sleep(0.05)
    return {"values": np.arange(100_000.0)}


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("FORECAUSE_HOME", str(tmp_path))


@pytest.fixture
def task(tutorial, tmp_path):
    study = tutorial.study()
    return lambda gate: Task("tests.runs.test_jobs:gated", study, {"gate": str(tmp_path / gate)})


def until(condition, pause=0.02):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(pause)


def test_the_queue_is_bounded_ordered_and_shared(task, monkeypatch):
    monkeypatch.setenv("FORECAUSE_QUEUE", "2")
    queue = Queue()
    jobs = [queue.submit(task(name), "ann") for name in "abc"]
    assert [queue.place(job) for job in jobs] == [0, 1, 2]
    assert queue.submit(task("c"), "bob") is jobs[2]
    with pytest.raises(ForecauseError, match="queue of fits is full"):
        queue.submit(task("d"), "bob")
    until(lambda: jobs[0].process)
    queue.abandon("ann")
    assert [job.state for job in jobs] == ["cancelled", "cancelled", "running"]
    assert jobs[0].process.returncode is not None
    queue.abandon("bob")


def test_a_workers_import_error_is_not_blamed_on_memory(tutorial):
    job = Queue().submit(Task("no_such_module:fit", tutorial.study(), {}), "ann")
    until(lambda: job.state != "running")
    assert job.state == "failed"
    assert "ModuleNotFoundError. Reinstall" in job.error
    assert "memory" not in job.error


def test_on_a_full_disk_the_result_comes_from_the_worker_and_no_part_is_left(task, tmp_path):
    job = Queue().submit(task("gate"), "ann")
    until(lambda: job.progress.fraction)
    psutil.Process(job.process.pid).rlimit(psutil.RLIMIT_FSIZE, (400_000, 400_000))
    (tmp_path / "gate").touch()
    until(lambda: job.state != "running")
    assert job.state == "done"
    np.testing.assert_array_equal(job.uncached["values"], np.arange(100_000.0))
    assert not list(tmp_path.rglob("*.val"))
    assert job.task.cached() is None


@pytest.mark.parametrize("size", [0, 3, 400_000])
def test_a_truncated_entry_is_computed_again(task, tmp_path, size):
    (tmp_path / "gate").touch()
    whole = task("gate").result()["values"]
    os.truncate(next(tmp_path.rglob("*.val")), size)
    assert task("gate").cached() is None
    np.testing.assert_array_equal(task("gate").result()["values"], whole)
    assert len(list(tmp_path.rglob("*.val"))) == 1


def test_a_result_larger_than_the_cache_is_kept_until_the_next(monkeypatch):
    monkeypatch.setenv("FORECAUSE_CACHE_MB", "1")
    cache.store("fits", "large", {"values": np.zeros(300_000)})
    assert cache.load("fits", "large")
    cache.store("fits", "next", {"values": np.zeros(3)})
    assert cache.load("fits", "large") is None
