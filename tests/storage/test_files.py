"""Removal under Windows's rule that an open file, and its folder, cannot be removed or renamed."""

import os
import threading
from pathlib import Path

import pytest

import forecause_core as fc
from forecause_core.storage import files
from forecause_core.storage.store import SHARES


@pytest.fixture
def entry(tmp_path, monkeypatch):
    monkeypatch.setenv("FORECAUSE_HOME", str(tmp_path))
    return SHARES.add("link", "owner", {}, lambda file: file.write(b"rows"))


@pytest.fixture
def closed(entry, monkeypatch):
    """Until this event is set, the entry's content counts as open."""
    event = threading.Event()

    def refusing(call):
        def guarded(path, *more, **options):
            if not event.is_set() and Path(path).name in ("content", entry.folder.name):
                raise PermissionError(13, "The file is being used by another process")
            return call(path, *more, **options)

        return guarded

    for name in ("rename", "replace", "unlink"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    return event


def test_removal_waits_for_a_reader(entry, closed):
    threading.Timer(0.2, closed.set).start()
    entry.remove()
    assert list(entry.folder.parent.iterdir()) == []


def test_a_reader_that_stays_cannot_keep_a_link_open(entry, closed, monkeypatch):
    monkeypatch.setattr(files, "_ERASE_SECONDS", 0.1)
    with pytest.raises(fc.ForecauseError, match="used by another process"):
        entry.remove()
    assert SHARES.find("link") is None
    closed.set()
    SHARES.clear_drafts()
    assert list(entry.folder.parent.iterdir()) == []
