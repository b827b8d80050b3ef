"""Child processes, started with ``python -m``.

Forking hangs OpenMP, and `multiprocessing` would run the caller's script again.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def python_module(name: str, *arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    """Run one of our modules in a child process, joined by pipes, and end it on leaving."""
    # The child must find this copy of the package, and nothing in the working folder (-P).
    path = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    one_thread = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", name, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, **one_thread, "PYTHONPATH": os.pathsep.join(path)},
    )
    with suppress(BrokenPipeError), child:
        try:
            yield child
        finally:
            child.kill()
