"""Who the visitor is to the study in their address: its owner, a link's recipient, or neither."""

import json
from dataclasses import dataclass

from forecause_core.runs.store import SHARES, UPLOADS, Entry
from pages.ui import choices


@dataclass(frozen=True)
class Access:
    entry: Entry
    owner: bool

    @property
    def rows(self) -> bool:
        return self.owner or self.entry.details["rows"] is True

    @property
    def from_file(self) -> bool:
        details = self.entry.details
        return "settings" not in details if self.owner else details["from_file"]

    @property
    def identity(self) -> str:
        """Equal for equal content, so that ten visitors to one example share one fit in memory."""
        return json.dumps([self.entry.digest, self.owner and self.entry.details])


def owner_token() -> str | None:
    """A link's token outranks an owner's beside it, so that a URL never mixes two analyses."""
    stored = choices.stored()
    return None if "share" in stored else stored.get("analysis")


def access() -> Access | None:
    """The one place that decides what a visitor may see and do."""
    token, link = owner_token(), choices.stored().get("share")
    entry = UPLOADS.find(token) if token else SHARES.find(link) if link else None
    return Access(entry, owner=bool(token)) if entry else None


def is_owner() -> bool:
    """Whether the visitor may refit, share and delete."""
    return bool((found := access()) and found.owner)
