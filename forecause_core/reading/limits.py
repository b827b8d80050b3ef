"""How large a table may be. Each check runs before the memory that it guards is spent."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

import psutil

from forecause_core.support.children import Channel, child_process
from forecause_core.support.errors import ForecauseError

MAX_BYTES = 2_000_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 250_000_000
MAX_LEVELS = 5_000
# Rows times terms, where a category has a term for each level: 4 GB as float64.
MAX_ENCODED_CELLS = 500_000_000
# The memory for reading a workbook or an R file: so much, and so many times its unpacked size.
READER_BYTES, READER_GROWTH = 250_000_000, 50
_SHRINK = "Keep only the columns you need, or take a random sample of the rows."


def _check(count: int, limit: int, subject: str, what: str, remedy: str) -> None:
    if count > limit:
        raise ForecauseError(f"{subject} {count:,} {what} and the limit is {limit:,}. {remedy}")


def check_bytes(size: int, what: str = "The file") -> None:
    if size > MAX_BYTES:
        limit = f"{MAX_BYTES / 1e6:,.0f} MB"
        raise ForecauseError(f"{what} is larger than the limit of {limit}. {_SHRINK}")


def check_shape(rows: int, columns: int) -> None:
    _check(columns, MAX_COLUMNS, "The table has", "columns", "Keep only the columns you need.")
    _check(rows, MAX_ROWS, "The table has", "rows", "Take a random sample of the rows.")
    _check(rows * columns, MAX_CELLS, "The table has", "cells", _SHRINK)


def check_levels(levels: dict[str, int], rows: int) -> None:
    """``levels`` counts each covariate's levels, with 1 for a number."""
    widest = max(levels, key=levels.__getitem__, default="")
    count, terms = levels.get(widest, 0), sum(levels.values())
    remedy = "Group its levels, or leave the column out."
    _check(count, MAX_LEVELS, f'"{widest}" has', "levels", remedy)
    remedy = f'"{widest}" has the most levels ({count:,}). {remedy}'
    _check(rows * terms, MAX_ENCODED_CELLS, "A term for each level makes", "cells", remedy)


def capped(size: int, read: Callable[..., Any], *arguments: object) -> Any:
    """Read in a child, since a few kilobytes can ask Calamine or rdata for gigabytes."""
    with ThreadPoolExecutor(1) as pool, child_process(f"{__name__}:_serve") as child:
        own = psutil.Process(child.process.pid)
        child.send((read, arguments))
        reply = pool.submit(child.receive)
        while wait([reply], timeout=0.005).not_done:
            with suppress(psutil.NoSuchProcess):  # On Windows, a venv's Python launches another.
                family = [own, *own.children()] if psutil.WINDOWS else [own]
                if sum(p.memory_info().rss for p in family) > READER_BYTES + READER_GROWTH * size:
                    raise MemoryError
    result, error = (None, MemoryError()) if reply.exception() else reply.result()
    if error:
        raise error
    return result


def _serve(parent: Channel) -> None:
    read, arguments = parent.receive()
    try:
        parent.send((read(*arguments), None))
    except BaseException as error:  # A library's own errors, and Rust's panics, may not pickle.
        ours = isinstance(error, ForecauseError | MemoryError)
        parent.send((None, error if ours else ValueError(str(error))))
