"""Who the visitor is to the project in their address: its owner, a link's recipient, or neither."""

import json
from dataclasses import dataclass

from forecause_core.storage import projects
from forecause_core.storage.store import SHARES, Entry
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
        shaping = [self.entry.details.get(name) for name in ("settings", "source", "truth")]
        return json.dumps([self.entry.digest, shaping])


def owner_token() -> str | None:
    """A link's token outranks an owner's beside it, so that a URL never mixes two analyses."""
    stored = choices.stored()
    return None if "share" in stored else stored.get("analysis")


def access() -> Access | None:
    """The one place that decides what a visitor may see and do."""
    stored = choices.stored()
    if token := owner_token():
        entry = projects.find_fit(token, stored.get("fit"))
        if entry:  # From here on this tab keeps to this fit, whatever another tab adds.
            stored["fit"] = entry.id
    else:
        entry = SHARES.find(stored["share"]) if stored.get("share") else None
    return Access(entry, owner=bool(token)) if entry else None


def project() -> projects.Project | None:
    """The owner's project, while anything of it is stored."""
    found = projects.find(token) if (token := owner_token()) else None
    return found if found and found.entries else None


def is_owner() -> bool:
    """Whether the visitor may refit, share and delete."""
    return bool((found := access()) and found.owner)
