"""A study and its settings, kept under a secret token so that a page reload finds them again."""

import secrets
from contextlib import suppress
from dataclasses import asdict, dataclass

from forecause_core.data.storage import study_from_bytes, study_to_bytes
from forecause_core.data.study import Study
from forecause_core.fitting.draws import Fit
from forecause_core.fitting.settings import Settings
from forecause_core.runs import home, saved
from forecause_core.runs.fits import fit_task
from forecause_core.runs.store import UPLOADS, Entry, owner_of
from forecause_core.runs.tasks import Task


@dataclass(frozen=True, eq=False)
class StoredStudy:
    """``source`` credits the data. ``truth`` names a column of true per-row effects, if any.

    ``fit`` is one that came in a file. Anyone can write such a file, so that fit stays with its
    analysis and never enters the cache, where it would pass for the study's real one.
    """

    study: Study
    settings: Settings
    source: str = ""
    truth: str | None = None
    fit: Fit | None = None

    @classmethod
    def of(cls, kept: saved.Saved) -> "StoredStudy":
        fit = kept.fit
        return cls(fit.require_study(), fit.settings or Settings(), kept.source, kept.truth, fit)


def remember(analysis: StoredStudy, after: str | None = None) -> str:
    """Store an analysis for FORECAUSE_UPLOAD_DAYS, and return its token.

    It has the same owner as the token ``after``, and is then deleted along with that one.
    """
    secret = after.partition(".")[0] if after else secrets.token_urlsafe(16)
    token = f"{secret}.{secrets.token_urlsafe(4)}" if after else secret
    if analysis.fit is not None:
        kept = saved.Saved(analysis.fit, analysis.source, analysis.truth)
        UPLOADS.add(token, owner_of(token), {}, lambda file: saved.write(kept, file))
        return token
    study, settings = analysis.study, analysis.settings
    details = {"settings": asdict(settings), "source": analysis.source, "truth": analysis.truth}
    entry = UPLOADS.add(token, owner_of(token), details, lambda f: f.write(study_to_bytes(study)))
    claim(entry, fit_task(study, settings))
    return token


def load(entry: Entry) -> StoredStudy:
    """The analysis in an upload or a share."""
    details = entry.details
    with entry.opened() as file:
        if "settings" not in details:
            return StoredStudy.of(saved.read(file))
        study = study_from_bytes(file.read())
    return StoredStudy(study, Settings(**details["settings"]), details["source"], details["truth"])


def claim(upload: Entry, task: Task) -> None:
    """Note that a task's result comes from this upload, so that it leaves the disk with it."""
    with home.on_disk(), suppress(FileNotFoundError):
        (upload.folder / f"{task.key}.task").touch()


def claimed(upload: Entry) -> set[str]:
    return {path.stem for path in upload.folder.glob("*.task")}
