"""Which software made a result."""

import platform
from importlib.metadata import version
from importlib.util import find_spec

# A checkout that was never installed has no metadata to ask.
RELEASE = "0.1.0"
_LIBRARIES = ("stochtree", "numpy", "scipy", "pandas", "numba", "scikit-learn", "statsmodels")


def versions() -> dict[str, str]:
    own = {"forecause": RELEASE, "Python": platform.python_version()}
    optional = [name for name in ("bartz", "jax") if find_spec(name)]
    return own | {name: version(name) for name in (*_LIBRARIES, *optional)}
