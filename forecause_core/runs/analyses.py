"""A study and its settings, kept under a secret token so that a page reload finds them again."""

import json
import secrets
from dataclasses import asdict, dataclass

import numpy as np

from forecause_core.data.storage import study_from_bytes, study_to_bytes
from forecause_core.data.study import Study
from forecause_core.fitting.settings import Settings
from forecause_core.runs import cache, home

SHELF = "uploads"


@dataclass(frozen=True, eq=False)
class Analysis:
    """``source`` credits the data. ``truth`` names a column of true per-row effects, if any."""

    study: Study
    settings: Settings
    source: str = ""
    truth: str | None = None


def remember(analysis: Analysis) -> str:
    """Store an analysis for FORECAUSE_UPLOAD_DAYS, and return its token."""
    token = secrets.token_urlsafe(16)
    about = json.dumps([asdict(analysis.settings), analysis.source, analysis.truth]).encode()
    parts = {"about": about, "study": study_to_bytes(analysis.study)}
    arrays = {name: np.frombuffer(part, np.uint8) for name, part in parts.items()}
    cache.store(SHELF, token, arrays, days=home.limit("FORECAUSE_UPLOAD_DAYS"))
    return token


def recall(token: str) -> Analysis | None:
    arrays = cache.load(SHELF, token)
    if arrays is None:
        return None
    options, source, truth = json.loads(arrays["about"].tobytes())
    return Analysis(study_from_bytes(arrays["study"].tobytes()), Settings(**options), source, truth)
