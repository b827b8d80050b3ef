"""What the benchmarks share."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np
import psutil

import forecause_core as fc
from forecause_core.posterior import Fit

# Not among the seeds that the defaults were tuned on.
SEED = 7000


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(work: Callable[[], object], repeats: int = 7) -> float:
    return float(np.median([seconds(work) for _ in range(repeats)]))


@contextmanager
def peak_memory(process: psutil.Process) -> Iterator[list[float]]:
    """Keeps, in a one-item list, the most gigabytes resident in a process and its children."""
    peak, done = [0.0], threading.Event()

    def watch() -> None:
        while not done.wait(0.2):
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak[0] = max(peak[0], sum(one.memory_info().rss for one in family) / 1e9)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peak
    finally:
        done.set()


def fitted(rows: int, design: str = "rare") -> Fit:
    """A default fit, from the cache after the first run."""
    return fc.fit(fc.simulate(design, rows, seed=SEED).frame, "treated", "event")


def row(*cells: object) -> None:
    """A line of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))
