import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """Keep the tests' fits out of the user's own cache."""
    folder = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FORECAUSE_HOME", str(folder))
        yield folder


@pytest.fixture(scope="session")
def public_data():
    """Finds a public dataset whose terms keep it out of this repository."""

    def find(name):
        folder = os.environ.get("FORECAUSE_TEST_DATA")
        if not folder:
            pytest.skip(f"set FORECAUSE_TEST_DATA to a folder that holds {name}")
        return Path(folder) / name

    return find
