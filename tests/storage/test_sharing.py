"""Uploads and links on disk: who holds what, and when it leaves."""

import errno
import hashlib
import io
import json
import os
import stat
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest

import forecause_core as fc
from forecause_core.runs import analyses, retention
from forecause_core.runs.analyses import StoredStudy, remember
from forecause_core.runs.fits import fit_task
from forecause_core.runs.validating import validation_task
from forecause_core.sensitivity.groups import effect_by
from forecause_core.storage import links, projects, saved
from forecause_core.storage.store import SHARES, UPLOADS
from tests.browser import ROOT

DAY = 86_400


@pytest.fixture(scope="module")
def fit(tutorial):
    frame = tutorial.frame[:300].assign(name=[f"Person {i}" for i in range(300)])
    frame["town"] = ["Tinyville"] * 3 + ["Bigtown", "Midtown", "Oldtown"] * 99
    options = {"draws": 40, "trees": 5, "cores": 1, "label": "name"}
    frame = frame.set_axis("id-" + frame.name)
    return fc.fit(frame, "treated", "event", ["x1", "x2", "x5", "town"], **options)


@pytest.fixture(autouse=True)
def own_home(fit, tmp_path, monkeypatch):
    monkeypatch.setenv("FORECAUSE_HOME", str(tmp_path))


def upload(fit):
    fit_task(fit.study, fit.settings).keep(fit.arrays)
    return remember(StoredStudy(fit.study, fit.settings))


def share(token, fit, rows=False, **choices):
    return links.create(token, saved.Saved(fit, choices=choices), rows).details["token"]


def stored(folder):
    return [path for path in folder.rglob("*") if path.is_file() and "cache.db" not in path.name]


def later(monkeypatch, days):
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + days * DAY)


def test_a_link_keeps_the_numbers_but_no_name_and_no_token(fit, tmp_path):
    token = upload(fit)
    table = {"search": "Person 7", "sort": "risk_control", "order": "lowest"}
    link = share(token, fit, sd="0.5", analysis=token, lab_fitted=token, **table)
    entry = SHARES.find(link)
    assert entry.details["choices"] == {"sd": "0.5"}
    on_disk = b"".join(path.read_bytes() for path in stored(tmp_path / "shares"))
    assert b"Bigtown" in on_disk
    assert not [word for word in (token, "Person", "Tinyville") if word.encode() in on_disk]
    np.testing.assert_array_equal(analyses.load(entry).fit.probits, fit.probits)
    assert UPLOADS.find(link) is None
    assert SHARES.find(token) is None
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o700}
    assert analyses.load(SHARES.find(share(token, fit, rows=True))).study.label == "name"


def test_a_link_laid_out_as_documented_opens_and_a_newer_one_is_left_alone(fit, tmp_path):
    content = io.BytesIO()
    saved.write(saved.Saved(fit), content)
    folder = tmp_path / "shares" / hashlib.sha256(b"link").hexdigest()
    folder.mkdir(parents=True)
    (folder / "content").write_bytes(content.getvalue())
    about = {
        "version": 1,
        "owner": hashlib.sha256(b"secret").hexdigest(),
        "expires": time.time() + DAY,
        "digest": hashlib.sha256(content.getvalue()).hexdigest(),
        "details": {
            "token": "link",
            "rows": True,
            "page": "explore",
            "choices": {},
            "from_file": False,
        },
    }
    (folder / "about.json").write_text(json.dumps(about))
    assert analyses.load(SHARES.find("link")).study.rows == 300
    assert projects.find("secret.more").links == [SHARES.find("link")]
    written = links.create("other", saved.Saved(fit), True)
    assert written.details.keys() == {*about["details"], "name", "fit"}

    os.truncate(folder / "content", 1000)
    with pytest.raises(fc.ForecauseError, match="damaged"):
        analyses.load(SHARES.find("link"))
    (folder / "about.json").write_text(json.dumps(about | {"version": 2, "expires": 0}))
    retention.sweep()
    with pytest.raises(fc.ForecauseError, match="newer forecause"):
        SHARES.find("link")


def test_deleting_takes_all_of_ones_own_and_nothing_of_anothers(fit, tmp_path):
    mine, theirs = upload(fit), upload(fit)
    longer = replace(fit.settings, effort=2)
    analyses.add_fit(mine, StoredStudy(fit.study, longer))
    own_tasks = [fit_task(fit.study, longer), validation_task(fit)]
    analyses.claim(UPLOADS.find(mine), own_tasks[1])
    for task in own_tasks:
        task.keep(fit.arrays)
    my_link, their_link = share(mine, fit), share(theirs, fit)

    retention.delete(mine)
    assert (projects.find(mine).entries, SHARES.find(my_link)) == ([], None)
    assert [task.cached() for task in own_tasks] == [None, None]
    assert fit_task(fit.study, fit.settings).cached()
    assert analyses.load(UPLOADS.find(theirs))
    assert analyses.load(SHARES.find(their_link))
    retention.delete(theirs)
    assert stored(tmp_path) == []


def test_a_link_outlives_its_upload_under_its_owner_and_then_leaves(fit, tmp_path, monkeypatch):
    token = upload(fit)
    link = share(token, fit)
    later(monkeypatch, 8)
    assert UPLOADS.find(token) is None
    retention.sweep()
    assert stored(tmp_path) == stored(tmp_path / "shares")
    assert projects.find(token).links == [SHARES.find(link)]
    assert projects.find(link).links == []
    later(monkeypatch, 83)
    assert SHARES.find(link) is None
    retention.sweep()
    assert stored(tmp_path) == []


def test_a_full_store_refuses_new_links_and_keeps_the_old(fit, monkeypatch):
    monkeypatch.setenv("FORECAUSE_SHARE_MB", "1")
    made = []
    with pytest.raises(fc.ForecauseError, match="FORECAUSE_SHARE_MB"):
        made.extend(share("owner", fit) for _ in range(20))
    assert len(made) > 1
    assert all(analyses.load(SHARES.find(link)) for link in made)
    SHARES.find(made[0]).remove()
    assert share("owner", fit)


def test_a_full_disk_leaves_no_half_of_a_link(fit, tmp_path, monkeypatch):
    def refuse(file):
        raise OSError(errno.ENOSPC, "No space left on device", str(tmp_path))

    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(fc.ForecauseError, match="No space left") as refusal:
        share("owner", fit)
    assert str(tmp_path) not in str(refusal.value)
    assert stored(tmp_path) == []


def test_a_process_killed_mid_save_loses_no_link_and_its_litter_goes(fit, tmp_path, monkeypatch):
    link, before = share("owner", fit), set(stored(tmp_path))
    code = (
        "import os; from forecause_core.storage.store import SHARES\n"
        "SHARES.add('half', 'x', {}, lambda f: (f.write(bytes(99999)), os.kill(os.getpid(), 9)))"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == -9
    (tmp_path / "fits").mkdir()
    (tmp_path / "fits" / "half.val").write_bytes(b"PK")
    assert SHARES.find("half") is None
    retention.sweep()
    assert len(stored(tmp_path)) == len(before) + 2  # Either could still be being written.
    later(monkeypatch, 1)
    retention.sweep()
    assert set(stored(tmp_path)) == before
    assert analyses.load(SHARES.find(link))


def test_a_fit_from_a_file_never_enters_the_cache(fit):
    forged = replace(fit, outcome=replace(fit.outcome, probits=-fit.probits))
    token = remember(StoredStudy.of(saved.Saved(forged)))
    np.testing.assert_array_equal(analyses.load(UPLOADS.find(token)).fit.probits, forged.probits)
    assert fit_task(fit.study, fit.settings).cached() is None
    relabelled = replace(fit.study, outcome=replace(fit.study.outcome, active=None))
    assert fit_task(relabelled, fit.settings).key != fit_task(fit.study, fit.settings).key


def test_groups_can_be_kept_from_singling_out_rows(fit):
    effects = fc.solve(fit, fc.Normal(0.5))
    assert min(len(group.rows) for group in effect_by(effects, "town")) == 3
    pooled = effect_by(effects, "town", fewest=10)
    assert sorted(len(group.rows) for group in pooled) == [99, 99, 102]

    assert min(len(leaf.rows) for leaf in fc.subgroups(effects, depth=3).leaves) < 60
    leaves = fc.subgroups(effects, depth=3, fewest=60).leaves
    assert len(leaves) > 1
    assert min(len(leaf.rows) for leaf in leaves) >= 60

    def cuts(**options):
        return [group.name.split()[-1] for group in effect_by(effects, "x1", **options)]

    assert len("".join(cuts(fewest=10))) < len("".join(cuts()))
