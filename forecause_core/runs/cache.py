"""Named arrays on disk, in diskcache, as plain bytes."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import diskcache
import numpy as np

from forecause_core.arrays import Floats
from forecause_core.runs import home

Arrays = dict[str, Floats]
_STRAY_SECONDS = 60


class _BytesOnly(diskcache.Disk):
    """Never unpickles, so that a tampered entry cannot run code."""

    def store(self, value: Arrays, read: bool, key: Any = None) -> tuple[int, int, str, None]:
        """Straight into the entry's file, since a large fit is too big to copy."""
        name, path = self.filename(key, value)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(path, "xb") as file:
                np.savez(file, allow_pickle=False, **value)
        except BaseException:
            self.remove(name)
            raise
        return Path(path).stat().st_size, diskcache.core.MODE_BINARY, name, None

    def fetch(self, mode: int, filename: str, value: Any, read: bool) -> Any:
        if mode == diskcache.core.MODE_PICKLE:
            raise OSError("not plain bytes")  # diskcache reports this as a miss.
        return super().fetch(mode, filename, value, read)


@contextmanager
def _opened(shelf: str) -> Iterator[diskcache.Cache]:
    with (
        home.on_disk(),
        diskcache.Cache(
            str(home.folder(shelf)),
            disk=_BytesOnly,
            size_limit=home.limit("FORECAUSE_CACHE_MB") * 2**20,
            eviction_policy="least-recently-used",
            cull_limit=0,
        ) as cache,
    ):
        yield cache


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


def store(shelf: str, key: str, arrays: Arrays) -> None:
    """Keep ``arrays`` whole or not at all.

    Room is made before the write, never after, so even an entry above the size limit can be read
    until the next one arrives.
    """
    with _opened(shelf) as cache:
        cache.cull()
        cache.set(key, arrays)


def delete(shelf: str, key: str) -> None:
    with _opened(shelf) as cache:
        cache.delete(key)


def clear_strays(shelf: str) -> None:
    """Remove the files that a killed writer or a full disk left, which diskcache never counts.

    Its own ``check`` would also take a file that another process is writing at that moment.
    """
    with _opened(shelf) as cache:
        folder = Path(cache.directory)
        with closing(sqlite3.connect(folder / diskcache.core.DBNAME)) as database:
            known = {
                folder / str(name) for (name,) in database.execute("SELECT filename FROM Cache")
            }
        for path in set(folder.rglob("*.val")) - known:
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < time.time() - _STRAY_SECONDS:
                    path.unlink()
