"""Where things are stored, and the limits that a deployer can set."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_data_path

from forecause_core.support.errors import ForecauseError

DEFAULTS = {
    "FORECAUSE_CACHE_MB": 4096,
    "FORECAUSE_UPLOAD_DAYS": 7,
    "FORECAUSE_UPLOAD_MB": 8192,
    "FORECAUSE_SHARE_DAYS": 90,
    "FORECAUSE_SHARE_MB": 4096,
    "FORECAUSE_LAB_ROWS": 10_000,
    "FORECAUSE_WORKERS": 1,
    "FORECAUSE_QUEUE": 8,
    "FORECAUSE_SIGN_IN_HOURS": 8,
}


class StorageError(ForecauseError):
    """The disk refused a read or a write."""


@contextmanager
def on_disk() -> Iterator[None]:
    """Turn the disk's refusals into a message, which names no path since visitors read it."""
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise StorageError(
            f"The storage folder cannot be used ({cause}). Free some disk space, or set "
            "FORECAUSE_HOME to a folder that you can write to, and try again."
        ) from error


def root() -> Path:
    chosen = os.environ.get("FORECAUSE_HOME") or user_data_path("forecause", appauthor=False)
    return Path(chosen).expanduser()


def folder(name: str) -> Path:
    """A folder under FORECAUSE_HOME that only this user can enter."""
    path = root() / name
    with on_disk():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.mkdir(mode=0o700, exist_ok=True)
        path.chmod(0o700)
    return path


def limit(name: str) -> int:
    """One of ``DEFAULTS``, or the environment variable of that name."""
    value = os.environ.get(name, str(DEFAULTS[name]))
    if not value.isdecimal() or int(value) < 1:
        raise ForecauseError(f"Set {name} to a whole number above 0, not {value!r}.")
    return int(value)
