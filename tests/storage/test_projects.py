"""A project on the disk: what belongs to it, what passes into its links, and how it leaves."""

import json
import shutil
import sqlite3
import time
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import forecause_core as fc
from forecause_core.fitting.settings import Settings
from forecause_core.runs import analyses, retention, tasks
from forecause_core.runs.analyses import StoredStudy, add_fit, remember
from forecause_core.runs.fits import fit_task
from forecause_core.storage import cache, links, projects, saved
from forecause_core.storage.store import SHARES
from tests.browser import ROOT
from tests.storage.test_sharing import stored


@pytest.fixture(scope="module")
def fit():
    return fc.load(ROOT / "tests" / "reference" / "v1_yes_no.forecause")


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("FORECAUSE_HOME", str(tmp_path))


def released_store(folder):
    """Unpack a store that version 0.1.0 wrote, and give its tokens.

    One owner has a fit, a longer run of it, and a link to each; another opened a saved analysis.
    Both links were made with the unused column "diagnosis" chosen on Who is affected.
    """
    shutil.unpack_archive(ROOT / "tests" / "reference" / "v1_store.zip", folder)
    tokens = json.loads((folder / "tokens.json").read_text())
    (folder / "tokens.json").unlink()
    return tokens


def test_a_released_store_opens_as_projects_and_can_be_added_to_and_deleted(tmp_path):
    tokens = released_store(tmp_path)
    retention.sweep()
    first, longer = (projects.find_fit(tokens[name]) for name in ("first", "longer"))
    assert [analyses.load(entry).settings.effort for entry in (first, longer)] == [1, 2]
    assert projects.find_fit(tokens["first"], longer.id) == longer
    project = projects.find(tokens["longer"])
    assert {project.number(entry) for entry in (first, longer)} == {1, 2}
    assert {link.details["token"] for link in project.links} == {tokens["rows"], tokens["plain"]}
    for entry in (*project.links, projects.find_fit(tokens["opened"])):
        effect = fc.solve(analyses.load(entry).fit, fc.Normal(0.5)).risk_difference
        assert effect.estimate == pytest.approx(tokens["risk_difference_at_sd_half"], rel=1e-6)

    third = replace(analyses.load(first), settings=Settings(seed=5))
    assert add_fit(tokens["first"], third).details["number"] == 3
    retention.delete(tokens["longer"])
    retention.delete(tokens["opened"])
    assert stored(tmp_path) == []


def test_an_id_opens_only_a_fit_and_only_for_its_owner(fit):
    analysis = StoredStudy(fit.study, fit.settings)
    mine, theirs = remember(analysis), remember(analysis)
    own, file = projects.find_fit(mine), projects.add_file(mine, "a.csv", b"a,b")
    assert projects.find_fit(mine, own.id) == own
    for other in (projects.find_fit(theirs).id, file.id, "", "*", own.id[:4], f"../{own.id}"):
        assert projects.find_fit(mine, other) is None


def test_the_same_fit_is_stored_once_and_the_newest_is_the_default(fit):
    token, analysis = projects.new_secret(), StoredStudy(fit.study, fit.settings)
    first = add_fit(token, analysis, {"name": "a"})
    second = add_fit(token, replace(analysis, settings=Settings(seed=9)), {"name": "a"})
    assert add_fit(token, analysis, {"name": "a"}) == first
    assert projects.find(token).fits == [first, second]
    assert projects.find_fit(token) == second


@pytest.mark.parametrize("expiring", [False, True])
@pytest.mark.parametrize("fault", ["garbage", "folder", "no table"])
def test_deletion_and_the_sweep_finish_whatever_the_cache(
    fit, tmp_path, monkeypatch, fault, expiring
):
    token = remember(StoredStudy(fit.study, fit.settings))
    projects.add_file(token, "a.csv", b"a,b").attach("set-up.json", b"{}")
    links.create(token, saved.Saved(fit), rows=True)
    fit_task(fit.study, fit.settings).keep(fit.arrays)
    index = tmp_path / tasks.SHELF / "cache.db"
    if fault == "no table":
        with sqlite3.connect(index) as database:
            database.executescript("DROP TABLE Cache; CREATE TABLE Cache (other)")
        database.close()
    else:
        for path in index.parent.glob("cache.db*"):
            path.unlink()
        index.mkdir() if fault == "folder" else index.write_bytes(b"not a database" * 99)
    if expiring:
        later = time.time() + 91 * 86_400
        monkeypatch.setattr(time, "time", lambda: later)
        retention.sweep()
    else:
        retention.delete(token)
    assert stored(tmp_path) == []
    cache.store(tasks.SHELF, "key", fit.arrays)


_CONTROLS = ["by", "benchmark", "fixed", "instrument", "search", "truth", "picture", "next_year"]


@given(st.dictionaries(st.sampled_from(_CONTROLS), st.sampled_from(['["%s"]', "%s", "[[%s"])))
def test_no_control_carries_a_name_that_a_link_without_rows_lacks(fit, shapes):
    choices = {control: shape % "diagnosis" for control, shape in shapes.items()}
    passed = links.view(choices | {"sd": "0.5", "analysis": "t", "fit": "1"}, fit.study, rows=False)
    assert "diagnosis" not in str(passed)
    assert passed.keys() - {"benchmark", "fixed"} == {"sd"}


def test_a_link_without_rows_keeps_covariates_and_an_instrument_but_no_other_column(fit, tmp_path):
    others = fit.study.others.assign(diagnosis=1.0, lottery=2.0)
    fit, covariate = replace(fit, study=replace(fit.study, others=others)), fit.study.covariates
    named = json.dumps([covariate.columns[0], "diagnosis"])
    choices = {"by": "diagnosis", "benchmark": named, "instrument": "lottery"}
    link = links.create("owner", saved.Saved(fit, choices=choices), rows=False)
    kept = {"benchmark": json.dumps([covariate.columns[0]]), "instrument": "lottery"}
    assert SHARES.find(link.details["token"]).details["choices"] == kept
    assert not any(b"diagnosis" in path.read_bytes() for path in stored(tmp_path))
    assert (
        links.create("owner", saved.Saved(fit, choices=choices), True).details["choices"] == choices
    )
