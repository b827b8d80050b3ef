"""Write a user's file whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from forecause_core.errors import ForecauseError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of ``path`` only once all of it is on the disk."""
    with _beside(path) as (target, partial):
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Find out before slow work, and leave ``path`` as it is."""
    with _beside(path) as (_, partial):
        partial.touch()


@contextmanager
def _beside(path: str | os.PathLike[str]) -> Iterator[tuple[Path, Path]]:
    target = Path(path).expanduser().resolve()
    partial = target.parent / f".{secrets.token_hex(8)}.partial"
    try:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise OSError(0, "It is not a file that you may replace")
        try:
            yield target, partial
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise ForecauseError(
            f'"{path}" cannot be written ({error.strerror}). Name a file in a folder that exists, '
            "has room, and that you can write to."
        ) from error
