"""Named arrays on disk, in diskcache, as plain bytes."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from zipfile import BadZipFile

import diskcache
import numpy as np

from forecause_core.arrays import Floats
from forecause_core.errors import ForecauseError
from forecause_core.runs import home

Arrays = dict[str, Floats]


class StorageError(ForecauseError):
    """The disk refused a read or a write."""


class _BytesOnly(diskcache.Disk):
    """Never unpickles, so that a tampered entry cannot run code."""

    def fetch(self, mode: int, filename: str, value: Any, read: bool) -> Any:
        if mode == diskcache.core.MODE_PICKLE:
            raise OSError("not plain bytes")  # diskcache reports this as a miss.
        return super().fetch(mode, filename, value, read)


@contextmanager
def _opened(shelf: str) -> Iterator[diskcache.Cache]:
    try:
        with diskcache.Cache(
            str(home.folder(shelf)),
            disk=_BytesOnly,
            size_limit=home.limit("FORECAUSE_CACHE_MB") * 2**20,
            eviction_policy="least-recently-used",
            cull_limit=0,
        ) as cache:
            yield cache
    except (OSError, sqlite3.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise StorageError(
            f"The cache cannot be used ({cause}). Free some disk space, or set FORECAUSE_HOME to "
            "another folder, and try again."
        ) from error


def load(shelf: str, key: str) -> Arrays | None:
    """The arrays under ``key``, or None if they are absent or damaged."""
    with _opened(shelf) as cache:
        file = cache.get(key, read=True)
        if not hasattr(file, "read"):
            return None
        try:
            with file, np.load(file, allow_pickle=False) as archive:
                return dict(archive)
        except (BadZipFile, ValueError, EOFError):
            cache.delete(key)
            return None


def store(shelf: str, key: str, arrays: Arrays, days: float | None = None) -> None:
    """Keep ``arrays`` whole or not at all.

    Room is made before the write, never after, so even an entry above the size limit can be read
    until the next one arrives.
    """
    with _opened(shelf) as cache, tempfile.TemporaryFile(dir=cache.directory) as file:
        cache.cull()
        np.savez(file, allow_pickle=False, **arrays)
        file.seek(0)
        cache.set(key, file, read=True, expire=days and days * 86_400)


def delete(shelf: str, key: str) -> None:
    with _opened(shelf) as cache:
        cache.delete(key)
