"""Take projects off the disk: when their owner asks, and when their time is up.

The server sweeps while it runs. `python -m forecause_core.runs.retention` sweeps once.
"""

import logging
import time
from collections.abc import Callable

from forecause_core.runs import analyses, tasks
from forecause_core.runs.jobs import QUEUE
from forecause_core.storage import cache, home
from forecause_core.storage.files import erase
from forecause_core.storage.store import SHARES, UPLOADS, Entry, owner_of

_SWEEP_SECONDS = 600


def delete(token: str) -> None:
    """Remove every file, fit, result and link of the project that this token opens."""
    owner = owner_of(token)
    QUEUE.abandon(owner)
    _remove(lambda entry: entry.owner == owner, owner)


def sweep() -> None:
    _remove(lambda entry: entry.expired)


def keep_sweeping() -> None:
    while True:
        try:
            sweep()
        except Exception:
            logging.exception("Expired analyses could not be removed")
        time.sleep(_SWEEP_SECONDS)


def _remove(unwanted: Callable[[Entry], bool], owner: str | None = None) -> None:
    for share in filter(unwanted, SHARES.entries()):
        share.remove()
    uploads = UPLOADS.entries()
    leaving = list(filter(unwanted, uploads))
    # A result stays for as long as someone else who uploaded the same data does.
    staying = (analyses.claimed(upload) for upload in uploads if not unwanted(upload))
    try:
        _remove_results(set().union(*map(analyses.claimed, leaving)).difference(*staying))
    finally:
        for upload in leaving:
            upload.remove()
        for store in (SHARES, UPLOADS):
            store.clear_drafts(owner)


def _remove_results(keys: set[str]) -> None:
    """If the cache cannot find them, all of it goes: any result can be computed again."""
    try:
        for key in keys:
            cache.delete(tasks.SHELF, key)
        cache.clear_strays(tasks.SHELF)
    except Exception:
        logging.exception("The cache of fits cannot be used")
        if keys:
            with home.on_disk():
                erase(home.root() / tasks.SHELF)


if __name__ == "__main__":
    sweep()
