"""Where things are stored, and the limits that a deployer can set."""

import os
from pathlib import Path

from platformdirs import user_data_path

from forecause_core.errors import ForecauseError

DEFAULTS = {
    "FORECAUSE_CACHE_MB": 4096,
    "FORECAUSE_UPLOAD_DAYS": 7,
    "FORECAUSE_WORKERS": 1,
    "FORECAUSE_QUEUE": 8,
}


def folder(name: str) -> Path:
    """A folder under FORECAUSE_HOME that only this user can enter."""
    home = Path(os.environ.get("FORECAUSE_HOME") or user_data_path("forecause", appauthor=False))
    path = home.expanduser() / name
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.mkdir(mode=0o700, exist_ok=True)
        path.chmod(0o700)
    except OSError as error:
        raise ForecauseError(
            f"The storage folder cannot be used ({error.strerror}). "
            "Set FORECAUSE_HOME to a folder that you can write to."
        ) from error
    return path


def limit(name: str) -> int:
    """One of ``DEFAULTS``, or the environment variable of that name."""
    value = os.environ.get(name, str(DEFAULTS[name]))
    if not value.isdecimal() or int(value) < 1:
        raise ForecauseError(f"Set {name} to a whole number above 0, not {value!r}.")
    return int(value)
