"""How slow work says how far it has come."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """``fraction`` runs from 0 to 1. ``provisional`` is a rough adjusted effect, so far."""

    fraction: float
    stage: str
    provisional: float | None = None


Listener = Callable[[Progress], None]


def ignore(progress: Progress) -> None:
    """The listener for callers who do not want to hear."""
