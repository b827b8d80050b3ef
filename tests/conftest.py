import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from scipy.special import ndtr

import forecause_core as fc

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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


@pytest.fixture(scope="session")
def tutorial():
    return fc.simulate("tutorial", seed=1)


@pytest.fixture(scope="session")
def tutorial_fit(tutorial, home):
    return fc.fit(tutorial.frame, "treated", "event", cores=1)


@pytest.fixture(scope="session")
def monotone_fit(tutorial, home):
    return fc.fit(tutorial.frame, "treated", "event", monotone="increasing", cores=1)


@pytest.fixture(scope="session")
def plain_fit():
    """Probabilities with no sampler behind them: 300 rows, 40 draws, a harmful effect."""
    random = np.random.default_rng(0)
    centres = random.normal([[-0.4], [-0.2], [-0.7]], 0.6, (3, 300))
    noise = random.normal(0, 0.1, (3, 40, 300)) + random.normal(0, 0.05, (3, 40, 1))
    return fc.Fit.from_probabilities(*ndtr(centres[:, None] + noise))
