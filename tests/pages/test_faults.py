"""One server's bad day, as its visitors see it."""

import psutil

from forecause_core.fitting.settings import Settings
from forecause_core.runs import tasks
from forecause_core.runs.analyses import StoredStudy, remember
from forecause_core.runs.fits import fit_task
from forecause_core.storage import cache, links
from forecause_core.storage.saved import Saved
from tests import browser as ui
from tests import visitor as light
from tests.runs.test_jobs import until


def ended(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    until(lambda: not any(map(alive, processes)))


def sampling(server, visitor):
    """The server's worker and its samplers, once they are all at work."""
    until(lambda: "Fitting" in str(light.elements(visitor.load())), pause=0.3)
    return server.process.children(recursive=True)


def test_faults_end_in_a_message_or_a_clean_refit(tutorial_fit, tmp_path, monkeypatch):
    monkeypatch.setenv("FORECAUSE_HOME", str(tmp_path))
    monkeypatch.setenv("FORECAUSE_CACHE_MB", "1")  # Less than any fit here.
    study, quick = tutorial_fit.study, Settings(draws=80, trees=5)
    endless, token = (remember(StoredStudy(study, s)) for s in (Settings(effort=64), quick))
    link = links.create(token, Saved(tutorial_fit), rows=False).details["token"]

    with ui.serve(tmp_path) as server, light.visit(server, "explore", analysis=endless) as visitor:
        processes = sampling(server, visitor)
        with light.visit(server, "explore", analysis=token) as second:
            assert "number 1 in the queue" in str(light.elements(second.load()))
            second.click("cancel")
        processes[0].kill()
        ended(processes)
        until(lambda: "stopped before it finished" in light.said(visitor.load()))
        assert server.process.children() == []

        visitor.click("again")
        processes = sampling(server, visitor)
        server.process.kill()
        ended(processes)

    with ui.serve(tmp_path) as server:
        with light.visit(server, "explore", share=link) as recipient:
            assert light.charts(recipient.load())
        with light.visit(server, "explore", analysis=token) as patient:
            assert "was cancelled" in light.said(patient.load())  # Even after the restart.
            patient.click("again")
            with light.visit(server, "explore", analysis=token) as leaving:
                leaving.load()
                (worker,) = server.process.children()
            ended([worker])
            task = fit_task(study, quick)
            arrays = task.cached()
            assert arrays["probits"].nbytes > 2**20

            cache.delete(tasks.SHELF, task.key)
            until(lambda: "left the server" in light.said(patient.load()))
            assert server.process.children() == []
            task.keep(arrays)
        with light.visit(server, "explore", analysis=token) as returning:
            assert light.charts(returning.load())


def test_a_fit_is_shown_even_if_the_cache_cannot_be_written(tutorial_fit, tmp_path, monkeypatch):
    monkeypatch.setenv("FORECAUSE_HOME", str(tmp_path))
    token = remember(StoredStudy(tutorial_fit.study, Settings(draws=80, trees=5)))
    (tmp_path / "fits" / "cache.db").mkdir(parents=True)
    with ui.serve(tmp_path) as server, light.visit(server, "explore", analysis=token) as visitor:
        until(lambda: light.charts(visitor.load()), pause=0.3)
    assert not list(tmp_path.rglob("*.val"))
