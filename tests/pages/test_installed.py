"""The app and the CLI as they are installed and started, away from the checkout."""

import json
import os
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests import browser as ui

PIP = [sys.executable, "-m", "pip", "-q"]
ALONE = ["--no-deps", "--no-build-isolation"]


def listening(server):
    return {c.laddr.ip for c in server.process.net_connections() if c.status == "LISTEN"}


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_serves_a_deep_link_and_the_cli(page, tmp_path, home, tutorial, origin):
    source, site = f"git+{ui.ROOT.as_uri()}", tmp_path / "site"
    if origin == "wheel":
        subprocess.run([*PIP, "wheel", *ALONE, "-w", tmp_path, ui.ROOT], check=True)
        (source,) = tmp_path.glob("*.whl")
    elif not (ui.ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    subprocess.run([*PIP, "install", *ALONE, "--target", site, source], check=True)
    assert {path.name for path in site.iterdir() if path.suffix == ""} == {"bin", "forecause_core"}
    command, env = site / "bin" / "forecause", {"PYTHONPATH": str(site)}

    tutorial.frame[:200].to_csv(tmp_path / "a.csv", index=False)
    analyze = "analyze a.csv --treatment treated --outcome event --draws 20 --trees 5 --json"
    env["NUMBA_CACHE_DIR"] = str(home / "numba")
    output = subprocess.check_output(
        [command, *analyze.split()], cwd=tmp_path, env=os.environ | env
    )
    assert json.loads(output)["rows_used"] == 200

    with ui.serve(home, [command, "--port"], cwd=tmp_path, env=env) as server:
        page.goto(f"{server.url}/who_is_affected")
        expect(page.get_by_text("This page needs a fitted study")).to_be_visible()
        expect(page).to_have_title("Who is affected · forecause")
        assert listening(server) == {"127.0.0.1"}
        ui.open_example(page, server.url)
        assert ui.chart_data(page, "The average effect")


def test_streamlit_run_opens_a_deep_link_on_a_fresh_server(page, home, tmp_path):
    command = [sys.executable, "-m", "streamlit", "run", ui.ROOT / "app.py", "--server.port"]
    with ui.serve(home, command, cwd=tmp_path) as server:
        page.goto(f"{server.url}/explore")
        expect(page.get_by_text("This page needs a fitted study")).to_be_visible()
        expect(page.get_by_test_id("stTopNavLink").first).to_have_text("Data")
        assert listening(server) == {"127.0.0.1"}
