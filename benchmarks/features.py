"""Time each feature through the browser, the CLI and the API: python -m benchmarks.features

Each study is uploaded to a fresh server with an empty cache, and fitted there once. Browser times
are multiples of an empty Streamlit app's first screen, CLI times of importing pandas, and API times
of one `scipy.special.ndtr` pass over an array of the fit's shape.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import Browser, Page
from scipy.special import ndtr

import forecause_core as fc
from benchmarks.common import SEED, header, median_seconds, peak_memory, row, seconds
from forecause_core.methods.comparison import QUICK
from forecause_core.sensitivity.exploring import warm_up
from tests import browser as ui

Timings = Iterator[tuple[str, str]]
PAGES = ["Robustness", "Who is affected", "Other methods", "Diagnostics", "Share"]


def study(size: str) -> pd.DataFrame:
    if size != "wide":
        return fc.simulate("tutorial" if size == "1600" else "rare", int(size), seed=SEED).frame
    noise = pd.DataFrame(np.random.default_rng(SEED).normal(size=(5000, 295))).add_prefix("z")
    return fc.simulate("tutorial", 5000, seed=SEED).frame.join(noise)


def cell(taken: float, baseline: float) -> str:
    return (
        f"{taken:.2g} s, {taken / baseline:.2g}×"
        if taken < 10
        else f"{taken:.0f} s, {taken / baseline:.0f}×"
    )


def first_screen(browser: Browser, folder: Path, command: list[str] | None = None) -> float:
    """From starting the server to the first text in the browser."""

    def once() -> float:
        page, start = ui.new_page(browser), time.perf_counter()
        with ui.serve(folder, command) as server:
            page.goto(server.url)
            page.get_by_text("Use your own data").wait_for()
            taken = time.perf_counter() - start
        page.context.close()
        return taken

    return float(np.median([once() for _ in range(3)]))


def until_finished(page: Page, action: Callable[[], object]) -> float:
    """From an action to the end of the script run that it starts, with its charts drawn."""
    taken = seconds(lambda: (action(), ui.settle(page)))
    return max(taken - 0.25, 0.01)  # `settle` waits through a quarter of a second of quiet.


def in_browser(browser: Browser, file: Path, baseline: float) -> Timings:
    page = ui.new_page(browser)
    page.set_default_timeout(1_800_000)
    with ui.serve(file.parent) as server, peak_memory(server.process) as peak:

        def upload() -> None:
            ui.upload_and_fit(page, server.url, file, "treated", "event")
            page.get_by_text("How this works").wait_for()

        yield "Browser: upload to first result", cell(until_finished(page, upload), baseline)
        yield "Browser: reload", cell(until_finished(page, page.reload), baseline)
        for number, title in enumerate(PAGES):
            link = page.get_by_test_id("stTopNavLink").filter(has_text=title).first
            yield f"Browser: open {title}", cell(until_finished(page, link.click), baseline)
            box = page.get_by_label("Spread (SD), exact value")
            box.fill(f"0.{number + 1}")
            moved = until_finished(page, lambda box=box: box.press("Enter"))
            yield f"Browser: slider on {title}", cell(moved, baseline)
        yield "Server's peak memory, with its worker", f"{peak[0]:.2f} GB"
    page.context.close()


def on_command_line(file: Path) -> Timings:
    def run(*arguments: object) -> float:
        command = [sys.executable, *map(str, arguments)]
        return seconds(lambda: subprocess.run(command, check=True, capture_output=True))

    baseline = min(run("-c", "import pandas") for _ in range(3))
    analyze = [
        "-m",
        "forecause_core.cli",
        "analyze",
        file,
        "--treatment=treated",
        "--outcome=event",
    ]
    yield "CLI: analyze, cached", cell(run(*analyze, "--json"), baseline)
    yield "CLI: and a report", cell(run(*analyze, "--report", file.with_suffix(".html")), baseline)


def in_api(file: Path) -> Timings:
    frame, saved = fc.read_table(file).frame, file.with_suffix(".forecause")
    fit = fc.fit(frame, "treated", "event")
    array = np.ascontiguousarray(fit.probits[1, :50_000].T, dtype=float)
    baseline = median_seconds(lambda: ndtr(array), 3) * fit.rows / array.shape[1]
    effects = fc.solve(fit, fc.Normal(0.5), "same")
    steps = {
        "cached fit": lambda: fc.fit(frame, "treated", "event"),
        "solve, with every row": lambda: fc.solve(fit, fc.Laplace(1), "same").to_frame(),
        "curve and tipping point": lambda: (fc.curve(fit), fc.tipping_point(fit)),
        "benchmark": lambda: fc.benchmark(fit, "x5"),
        "subgroups": lambda: fc.subgroups(effects),
        "diagnose": lambda: fc.diagnose(effects),
        "quick other methods": lambda: list(fc.compare(fit, methods=QUICK)),
        "save": lambda: fc.save(fit, saved),
        "load": lambda: fc.load(saved),
    }
    for name, step in steps.items():
        yield f"API: {name}", cell(seconds(step), baseline)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["1600", "20773", "200000", "wide"])
    sizes, columns = parser.parse_args().sizes, []
    warm_up()
    with ui.chromium() as browser, tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["FORECAUSE_HOME"] = scratch
        (empty := folder / "empty.py").write_text(
            "import streamlit as st\nst.write('Use your own data')"
        )
        bare = [sys.executable, "-m", "streamlit", "run", str(empty), "--server.port"]
        baseline, ours = first_screen(browser, folder, bare), first_screen(browser, folder)
        print(f"First screen: {cell(ours, baseline)} an empty app's.")
        for size in sizes:
            study(size).round(4).to_csv(file := folder / f"{size}.csv", index=False)
            timings = [*in_browser(browser, file, baseline), *on_command_line(file), *in_api(file)]
            columns.append(dict(timings))
            print(size, columns[-1], file=sys.stderr, flush=True)
    header("Feature", *sizes)
    for name in columns[0]:
        row(name, *(column[name] for column in columns))


if __name__ == "__main__":
    main()
