"""A container's limit, on folders laid out as Linux lays out its control groups."""

from types import SimpleNamespace

import psutil
import pytest

import forecause_core as fc
from forecause_core.support import free_memory

GB = 10**9
STAT = f"anon {GB}\nactive_file {GB // 4}\ninactive_file {GB // 4}\n"


def version_2(folder, limit):
    files = {"memory.max": limit, "memory.current": 3 * GB // 2, "memory.stat": STAT}
    return {f"{folder}/{name}": value for name, value in files.items()}


def version_1(limit):
    totals = "".join(f"total_{line}\n" for line in STAT.splitlines())
    files = {"limit_in_bytes": limit, "usage_in_bytes": 3 * GB // 2, "stat": totals}
    return {f"memory/memory.{name}": value for name, value in files.items()}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def lay_out(groups, files):
        for name, value in {"own": groups, **files}.items():
            if value:
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_text(str(value))

    monkeypatch.setattr(free_memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(free_memory, "_ALL_GROUPS", tmp_path)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=60 * GB))
    return lay_out


@pytest.mark.parametrize(
    ("groups", "files", "free"),
    [
        (None, {}, 60),
        ("0::/", version_2(".", "max"), 60),
        ("0::/", version_2(".", 100 * GB), 60),
        ("0::/", version_2(".", 3 * GB), 2),
        ("0::/pod/app", version_2("pod/app", "max") | version_2("pod", 4 * GB), 3),
        ("5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n0::/", version_1(3 * GB), 2),
        ("4:memory:/", version_1(2**63 - 4096), 60),
    ],
)
def test_the_tightest_limit_counts_and_cached_files_do_not(machine, groups, files, free):
    machine(groups, files)
    assert free_memory.free_bytes() == free * GB


def test_a_fit_that_the_host_could_hold_is_refused_in_a_full_container(machine, tutorial):
    machine("0::/", version_2(".", GB + 10**6))
    with pytest.raises(fc.ForecauseError, match="0.0 GB is free"):
        fc.fit(tutorial.frame, "treated", "event", cache=False)
