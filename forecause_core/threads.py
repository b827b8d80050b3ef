"""Spread work that releases the GIL over the cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def in_threads(work: Callable[[T], R], tasks: Iterable[T]) -> list[R]:
    """Results in order, so that sums do not depend on the number of cores."""
    tasks = list(tasks)
    if len(tasks) == 1:
        return [work(tasks[0])]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        return list(pool.map(work, tasks))
