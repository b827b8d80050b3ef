"""What the benchmarks share."""

import time
from collections.abc import Callable

import numpy as np

import forecause_core as fc
from forecause_core.fitting.draws import Fit

# Not among the seeds that the defaults were tuned on.
SEED = 7000


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(work: Callable[[], object], repeats: int = 7) -> float:
    return float(np.median([seconds(work) for _ in range(repeats)]))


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
