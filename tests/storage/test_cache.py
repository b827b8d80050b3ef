import os
import stat
from dataclasses import replace

import diskcache
import numpy as np
import pytest

import forecause_core as fc
from forecause_core.fitting.settings import Settings
from forecause_core.runs import retention, tasks
from forecause_core.runs.analyses import StoredStudy, remember
from forecause_core.runs.fits import fit_task
from forecause_core.storage import cache
from tests.saved_fits import reference

QUICK = {"draws": 20, "trees": 5, "cores": 1}


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("FORECAUSE_HOME", str(tmp_path))


def sampled(frame, **options):
    """The fit, and whether it took any sampling."""
    reports = []
    fit = fc.fit(frame, "treated", "event", progress=reports.append, **QUICK | options)
    return fit, bool(reports)


def test_the_same_study_is_fitted_once_and_any_other_afresh(tutorial, monkeypatch):
    frame = tutorial.frame[:200]
    first, ran = sampled(frame)
    assert ran
    again, ran = sampled(frame.assign(note="same").set_axis(frame.index + 7))
    assert not ran
    np.testing.assert_array_equal(again.probits, first.probits)
    assert again.index[0] == 7
    assert sampled(frame, seed=1)[1]
    assert sampled(frame, event=0)[1]
    assert sampled(frame.assign(x1=frame.x1.where(frame.index != 3)))[1]
    monkeypatch.setattr(tasks, "MODEL_VERSION", -1)
    assert sampled(frame)[1]


@pytest.mark.parametrize(("engine", "keys"), [("bartz", 3), ("stochtree", 1)])
def test_another_bartz_means_another_fit_if_bartz_grew_it(tutorial, monkeypatch, engine, keys):
    study, found = tutorial.study(), set()
    for installed in ({"bartz": "0.13.0"}, {"bartz": "0.13.1"}, {}):
        monkeypatch.setattr(tasks, "versions", installed.copy)
        found.add(fit_task(study, Settings(engine=engine)).key)
    assert len(found) == keys


def test_the_cache_is_private_and_never_unpickles(tmp_path):
    cache.store("fits", "key", {"a": np.arange(3)})
    assert stat.S_IMODE((tmp_path / "fits").stat().st_mode) == 0o700

    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    with diskcache.Cache(str(tmp_path / "fits")) as raw:
        assert raw.get("key").startswith(b"PK")
        raw.set("key", Trap())
    assert cache.load("fits", "key") is None
    assert not (tmp_path / "sprung").exists()


def overwrite(start):
    return lambda path: path.write_bytes(path.read_bytes()[:start].ljust(32_768, b"?"))


DAMAGE = {
    "header": overwrite(0),
    "tables": overwrite(4096),
    "entries": overwrite(3 * 4096),
    "cut short": lambda path: os.truncate(path, 5000),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("step", ["fit", "delete", "sweep"])
def test_a_damaged_index_is_rebuilt_and_strands_no_file(tutorial, tmp_path, damage, step):
    frame = tutorial.frame[:200]
    first, _ = sampled(frame)
    token = remember(StoredStudy(first.study, first.settings))
    (old_file,) = (tmp_path / "fits").rglob("*.val")
    DAMAGE[damage](tmp_path / "fits" / "cache.db")

    if step == "fit":
        np.testing.assert_array_equal(sampled(frame)[0].probits, first.probits)
        assert not sampled(frame)[1]
    elif step == "delete":
        retention.delete(token)
    else:
        retention.sweep()
    assert not old_file.exists()


def test_going_over_the_limit_removes_only_what_it_must(monkeypatch):
    def held():
        return "".join(key for key in "abcdef" if cache.load("fits", key))

    def store(key, kilobytes):
        cache.store("fits", key, {"values": np.zeros(kilobytes * 1000, np.uint8)})

    monkeypatch.setenv("FORECAUSE_CACHE_MB", "1")
    for key in "abc":
        store(key, 300)
    cache.load("fits", "a")
    store("d", 300)
    assert held() == "acd"
    store("e", 2000)
    assert held() == "acde"
    store("f", 100)
    assert held() == "acdf"


def test_a_fit_outlives_a_cache_that_cannot_be_written(tutorial, tmp_path, caplog):
    (tmp_path / "fits").write_text("a file where the folder should be")
    fit, _ = sampled(tutorial.frame[:200])
    assert "complete, but was not cached" in caplog.text
    assert str(tmp_path) not in caplog.text
    np.testing.assert_array_equal(fit.probits, fc.refit(fit).probits)


def test_a_numbers_fit_is_not_the_one_that_the_same_settings_gave_in_format_1():
    task = fit_task(reference("normal").study, Settings())
    assert task.key != replace(task, implied={"model": "normal"}).key
