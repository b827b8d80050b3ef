"""Write a file whole or not at all, and remove one that may be in use."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from forecause_core.support.errors import ForecauseError

_ERASE_SECONDS = 10


@contextmanager
def atomic_write(target: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of ``target`` only once all of it is on the disk."""
    with _partial_beside(target) as partial:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """``atomic_write`` to a path that the user named, with a message for them if it fails."""
    with _users_path(path) as target, atomic_write(target) as file:
        yield file


def check_writable(path: str | os.PathLike[str]) -> None:
    """Find out before slow work, and leave ``path`` as it is."""
    with _users_path(path) as target, _partial_beside(target) as partial:
        partial.touch()


def erase(path: Path) -> None:
    """Remove a file or a folder, if it is there.

    Windows can neither remove nor rename a file that is open, or the folder that holds it, so
    this waits a few seconds for any reader to finish.
    """
    deadline = time.monotonic() + _ERASE_SECONDS
    while path.exists():
        try:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


@contextmanager
def _partial_beside(target: Path) -> Iterator[Path]:
    partial = target.parent / f".{secrets.token_hex(8)}.partial"
    try:
        yield partial
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _users_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    target = Path(path).expanduser().resolve()
    try:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise OSError(0, "It is not a file that you may replace")
        yield target
    except OSError as error:
        raise ForecauseError(
            f'"{path}" cannot be written ({error.strerror}). Name a file in a folder that exists, '
            "has room, and that you can write to."
        ) from error
