import subprocess
import sys
from functools import partial

import pandas as pd
import pytest

import forecause_core as fc
from forecause_core.cli import main
from forecause_core.runs.replicating import replicate
from forecause_core.simulation.sampled import simulate_sampled
from forecause_core.simulation.suites import SUITES, Cell
from tests.browser import ROOT, free_port

SMALL = [Cell("small", partial(fc.simulate, rows=200), 2, wrong=(fc.Normal(0),))]


def test_a_small_seeded_study_would_catch_a_broken_sampler(tmp_path, capsys):
    assert main(["study", "tutorial", "--replications", "3", "--out", str(tmp_path)]) == 0
    records = pd.read_csv(tmp_path / "tutorial.csv")
    errors = records.estimate - records.truth
    assert len(records) == 9
    assert abs(errors.mean()) < 0.03  # Errors have SD 0.025, and the three effects share seeds.
    assert ((records.lower < records.truth) & (records.truth < records.upper)).sum() >= 7
    assert (records.upper - records.lower).between(0.04, 0.12).all()
    assert records.rmse.mean() < 0.05
    assert "| Tutorial, protective | 3 |" in capsys.readouterr().out


def test_the_designs_are_scored_against_their_populations(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(SUITES, "designs", [c for c in SUITES["designs"] if "Cases" in c.name])
    assert main(["study", "designs", "--replications=1", "--jobs=1", f"--out={tmp_path}"]) == 0
    records = pd.read_csv(tmp_path / "designs.csv", index_col="population")
    assert records.truth.to_dict() == pytest.approx(simulate_sampled("case_control").effects)
    assert (records.estimate - records.truth).abs().max() < 0.06  # Unweighted, it is 0.13 off.
    assert "| Cases and controls: on the treated | 1 |" in capsys.readouterr().out


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return replicate(SMALL, tmp_path_factory.mktemp("local"), jobs=1)


def test_an_interrupted_study_resumes_without_repeating_work(tmp_path, local):
    def interrupt(progress):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        replicate(SMALL, tmp_path, jobs=1, progress=interrupt)
    reports = []
    resumed = replicate(SMALL, tmp_path, jobs=1, progress=reports.append)
    assert [report.stage for report in reports] == ["Replication 2 of 2"]
    pd.testing.assert_frame_equal(resumed, local, check_exact=True)


def test_a_dask_cluster_gives_the_same_numbers(tmp_path, local):
    pytest.importorskip("distributed", reason="install the dask extra")
    port = free_port()
    address, quiet = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    http = ["--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--nthreads", "1", "--no-nanny"]
    cluster = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *command, *quiet, *http],
            cwd=ROOT,
            stderr=subprocess.DEVNULL,
        )
        for command in (["scheduler", "--port", str(port)], worker, worker)
    ]
    try:
        from distributed import Client

        with Client(address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            remote = replicate(SMALL, tmp_path, scheduler=address)
            busy = client.run(lambda: "stochtree_cpp" in sys.modules)
    finally:
        for process in cluster:
            process.kill()
            process.wait()
    assert any(busy.values())
    pd.testing.assert_frame_equal(remote, local, check_exact=True)
