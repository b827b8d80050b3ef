"""Spread work that releases the GIL over the cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")


def one_blas_thread() -> AbstractContextManager[object]:
    """NumPy and SciPy each have BLAS threads, and the idle pool spins against the busy one."""
    return _loaded_pools().limit(limits=1, user_api="blas")


@cache
def _loaded_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()


def in_threads(work: Callable[[T], R], tasks: Iterable[T]) -> list[R]:
    """Results in order, so that sums do not depend on the number of cores."""
    tasks = list(tasks)
    if len(tasks) == 1:
        return [work(tasks[0])]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        return list(pool.map(work, tasks))
