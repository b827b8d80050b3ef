"""Many visitors move a slider once a second while a fit runs: python -m benchmarks.load"""

import argparse
import os
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np

import forecause_core as fc
from benchmarks.common import SEED, fitted, header, row
from forecause_core.fitting.settings import Settings
from forecause_core.runs.analyses import StoredStudy, remember
from forecause_core.storage import links
from forecause_core.storage.saved import Saved
from tests import browser as ui
from tests import visitor as light


def slide(visitor: light.Visitor, seconds: int, seed: int) -> list[float]:
    """Each move's response in milliseconds, or NaN if it brought an error or no new charts."""
    chance, times = random.Random(seed), []
    start = time.monotonic()
    for second in range(seconds):
        # At a fresh moment each second, or the same two visitors would collide every time.
        due = start + second + chance.random()
        time.sleep(max(due - time.monotonic(), 0))
        answer = visitor.slide("sd", round(chance.uniform(0.01, 1.5), 2))
        # From when the move was due, so that a server which falls behind is charged for it.
        taken = 1000 * (time.monotonic() - due)
        times.append(taken if light.charts(answer) and not light.errors(answer) else np.nan)
    return times


def crowd(visitors: list[light.Visitor], seconds: int, seed: int) -> np.ndarray:
    with ThreadPoolExecutor(len(visitors)) as pool:
        seeds = range(seed, seed + len(visitors))
        return np.ravel(list(pool.map(slide, visitors, [seconds] * len(visitors), seeds)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=10, choices=range(2, 51), metavar="2-50")
    parser.add_argument("--seconds", type=int, default=30, choices=range(1, 121), metavar="1-120")
    parser.add_argument("--rows", type=int, default=5000)
    args = parser.parse_args()
    fit = fitted(args.rows)
    with tempfile.TemporaryDirectory() as home, ExitStack() as stack:
        os.environ["FORECAUSE_HOME"] = home
        link = links.create("owner", Saved(fit), rows=False).details["token"]
        slow = remember(
            StoredStudy(fc.simulate("rare", 20_000, seed=SEED).study(), Settings(effort=64))
        )
        server = stack.enter_context(ui.serve(home))

        def arrive(**query: str) -> light.Visitor:
            visitor = stack.enter_context(light.visit(server, "explore", **query))
            visitor.load()
            return visitor

        def measure(name: str, visitors: list[light.Visitor], seed: int) -> tuple[float, float]:
            times = crowd(visitors, args.seconds, seed)
            median, slowest = np.nanpercentile(times, [50, 95])
            memory = server.process.memory_info().rss / 2**20
            figures = (f"{figure:.0f}" for figure in (median, slowest, memory))
            row(name, len(times), np.isnan(times).sum(), *figures)
            return slowest, memory

        visitors = [arrive(share=link)]
        crowd(visitors, 5, 0)  # Until the kernels are loaded.
        header("Visitors", "Moves", "Errors", "Median (ms)", "95th percentile (ms)", "Server (MB)")
        alone, _ = measure("1", visitors, 100)
        arrive(analysis=slow)
        before = server.process.memory_info().rss / 2**20
        visitors += [arrive(share=link) for _ in range(args.visitors - 1)]
        together, after = measure(f"{args.visitors}, while a fit runs", visitors, 200)
        if not server.process.children():
            raise SystemExit("The other fit ended early, so these figures do not count.")
    header("95th percentile, as a multiple", "MB for each added visitor", "MB in the fit")
    added = (after - before) / (args.visitors - 1)
    row(f"{together / alone:.2f}", f"{added:.1f}", f"{fit.probits.nbytes / 2**20:.1f}")


if __name__ == "__main__":
    main()
