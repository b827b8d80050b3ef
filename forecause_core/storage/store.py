"""Files kept under secret tokens for a stated time, and never dropped to make room.

An entry is a folder, named by its token's SHA-256, that holds ``about.json`` and ``content``. It
arrives by a rename and loses ``about.json`` first, so a reader finds all of it or none. Whatever
changes later is attached to it as a further file in that folder, and so leaves the disk with it.
Every later release must read version 1, which docs/sharing.md describes.
"""

import hashlib
import json
import re
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from forecause_core.storage import home
from forecause_core.storage.files import atomic_write, erase
from forecause_core.support.errors import ForecauseError

VERSION = 1
_PARTIAL, _ABANDONED_SECONDS = "partial-", 600
_ID_LENGTH = 10


def fingerprint(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def owner_of(token: str) -> str:
    """Who holds a project's token. The tokens of one project differ only after the dot."""
    return fingerprint(token.partition(".")[0])


@dataclass(frozen=True)
class Entry:
    """``digest`` is the content's SHA-256, and the times are in seconds since 1970."""

    folder: Path
    owner: str
    expires: float
    digest: str
    details: dict[str, Any]
    made: float

    @property
    def id(self) -> str:
        """Tells one owner's entries apart. It opens nothing without the owner's token."""
        return self.folder.name[:_ID_LENGTH]

    @property
    def expired(self) -> bool:
        return self.expires <= time.time()

    @contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        with home.on_disk(), (self.folder / "content").open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != self.digest:
                raise ForecauseError(
                    "The stored copy of this analysis is damaged. Its owner must upload it again."
                )
            file.seek(0)
            yield file

    def attach(self, name: str, content: bytes | None) -> None:
        """Keep, replace or, with None, remove a file beside the content, if the entry is there."""
        with home.on_disk(), suppress(FileNotFoundError):
            if content is None:
                erase(self.folder / name)
            else:
                with atomic_write(self.folder / name) as file:
                    file.write(content)

    def attachment(self, name: str) -> bytes | None:
        with home.on_disk(), suppress(FileNotFoundError):
            return (self.folder / name).read_bytes()
        return None

    def remove(self) -> None:
        """The record goes first, which closes the entry even while its content is being read."""
        with home.on_disk():
            erase(self.folder / "about.json")
            erase(self.folder)


@dataclass(frozen=True)
class Store:
    """``days`` and ``megabytes`` name the settings that limit it."""

    name: str
    days: str
    megabytes: str

    def add(
        self, token: str, owner: str, details: dict[str, Any], write: Callable[[BinaryIO], object]
    ) -> Entry:
        root = home.folder(self.name)
        draft = root / f"{_PARTIAL}{owner}-{secrets.token_hex(8)}"
        try:
            with home.on_disk():
                self._require_room(root)
                draft.mkdir(mode=0o700)
                with atomic_write(draft / "content") as file:
                    write(file)
                with (draft / "content").open("rb") as written:
                    digest = hashlib.file_digest(written, "sha256").hexdigest()
                made = time.time()
                expires = made + 86_400 * home.limit(self.days)
                about = {"owner": owner, "expires": expires, "digest": digest, "details": details}
                with atomic_write(draft / "about.json") as file:
                    file.write(json.dumps({"version": VERSION, "made": made, **about}).encode())
                self._require_room(root)
                folder = draft.rename(root / fingerprint(token))
                return Entry(folder, owner, expires, digest, details, made)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def find(self, token: str) -> Entry | None:
        """None once the entry is removed or has expired. Cheap enough to ask on every move."""
        entry = _read(home.root() / self.name / fingerprint(token))
        return None if entry is None or entry.expired else entry

    def find_by_id(self, entry_id: str, owner: str) -> Entry | None:
        if re.fullmatch(f"[0-9a-f]{{{_ID_LENGTH}}}", entry_id):
            for entry in map(_read, (home.root() / self.name).glob(f"{entry_id}*")):
                if entry and entry.owner == owner and not entry.expired:
                    return entry
        return None

    def entries(self) -> list[Entry]:
        """Expired ones too, but none that this release cannot read: those are left alone."""
        found = []
        for folder in home.folder(self.name).glob("?" * 64):
            with suppress(ForecauseError):
                found.append(_read(folder))
        return sorted(filter(None, found), key=lambda entry: entry.made)

    def clear_drafts(self, owner: str | None = None) -> None:
        """Remove what a killed process left half done: all of one owner's, or whatever is old."""
        for draft in home.folder(self.name).glob(f"{_PARTIAL}{owner or ''}*"):
            with suppress(FileNotFoundError):
                if owner or draft.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    erase(draft)
        for folder in home.folder(self.name).glob("?" * 64):
            if not (folder / "about.json").exists():  # Its removal was cut short.
                erase(folder)

    def _require_room(self, root: Path) -> None:
        used = 0
        for folder in root.iterdir():
            with suppress(FileNotFoundError, NotADirectoryError):
                used += (folder / "content").stat().st_size
        if used > home.limit(self.megabytes) * 2**20:
            raise ForecauseError(
                f"This server's store of {self.name} has no room for this one. Delete a project "
                f"or revoke a link that you no longer need, or ask for {self.megabytes} to be "
                "raised."
            )


UPLOADS = Store("uploads", "FORECAUSE_UPLOAD_DAYS", "FORECAUSE_UPLOAD_MB")
SHARES = Store("shares", "FORECAUSE_SHARE_DAYS", "FORECAUSE_SHARE_MB")


def _read(folder: Path) -> Entry | None:
    with home.on_disk():
        try:
            about = json.loads((folder / "about.json").read_bytes())
            if about["version"] == VERSION:
                fields = {name: about[name] for name in ("owner", "expires", "digest", "details")}
                made = about.get("made") or (folder / "about.json").stat().st_mtime
                return Entry(folder, **fields, made=made)
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError) as error:
            raise ForecauseError(
                "The record of this analysis is damaged. Its owner must upload it again."
            ) from error
    raise ForecauseError("A newer forecause stored this analysis. Ask for this one to be upgraded.")
