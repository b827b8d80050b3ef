"""A project: one owner's files, the fits made from them, and their links.

A project has no record of its own. It is every stored entry whose owner is the hash of one secret,
so it lasts as long as any of them does, and deleting it cannot miss one.
"""

import secrets
from dataclasses import dataclass

from forecause_core.storage.store import SHARES, UPLOADS, Entry, owner_of


@dataclass(frozen=True)
class Project:
    """Each list is oldest first, and holds nothing that has expired."""

    files: list[Entry]
    fits: list[Entry]
    links: list[Entry]

    @property
    def entries(self) -> list[Entry]:
        return [*self.files, *self.fits, *self.links]

    def number(self, fit: Entry) -> int:
        """What the user knows a fit by. One that was stored without a number has its place."""
        return fit.details.get("number") or [one.id for one in self.fits].index(fit.id) + 1


def new_secret() -> str:
    return secrets.token_urlsafe(16)


def inner_token(token: str) -> str:
    """A token for one more entry in the project that ``token`` opens."""
    return f"{token.partition('.')[0]}.{secrets.token_urlsafe(8)}"


def find(token: str) -> Project:
    """The project that ``token`` opens, which is empty if nothing of it is left."""
    return find_all([token])[token]


def find_all(tokens: list[str]) -> dict[str, Project]:
    uploads, shares = UPLOADS.entries(), SHARES.entries()

    def project(owner: str) -> Project:
        own = [entry for entry in uploads if entry.owner == owner and not entry.expired]
        return Project(
            files=[entry for entry in own if _is_file(entry)],
            fits=[entry for entry in own if not _is_file(entry)],
            links=[entry for entry in shares if entry.owner == owner and not entry.expired],
        )

    return {token: project(owner_of(token)) for token in tokens}


def find_fit(token: str, fit_id: str | None = None) -> Entry | None:
    """The project's fit with this id. With no id, the one that ``token`` names, or the newest."""
    if fit_id is not None:
        entry = UPLOADS.find_by_id(fit_id, owner_of(token))
        return None if entry is None or _is_file(entry) else entry
    return UPLOADS.find(token) or next(reversed(find(token).fits), None)


def add_file(token: str, name: str, content: bytes) -> Entry:
    """Keep a file as it was uploaded, for FORECAUSE_UPLOAD_DAYS."""
    details = {"kind": "file", "name": name}
    return UPLOADS.add(inner_token(token), owner_of(token), details, lambda f: f.write(content))


def _is_file(entry: Entry) -> bool:
    return entry.details.get("kind") == "file"
