import stat

import diskcache
import numpy as np
import pytest

import forecause_core as fc
from forecause_core.fitting.settings import Settings
from forecause_core.runs import cache, tasks
from forecause_core.runs.fits import fit_task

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
