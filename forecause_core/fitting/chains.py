"""Run MCMC chains in step, spread over the cores.

This process runs its share of the chains and child processes run the rest. A chain's draws depend
on its seed alone, so the number of cores never changes a result. The children are started with
``python -m``: forking hangs OpenMP, and `multiprocessing` would run the caller's script again.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from forecause_core.arrays import Floats
from forecause_core.errors import ForecauseError


class Host:
    """Some chains of one model, in one process."""

    def __init__(self) -> None:
        self._chains: list[Any] = []
        self._aside: list[Any] = []

    def swap(self) -> None:
        """Set these chains aside, and take up again any that were."""
        self._chains, self._aside = self._aside, self._chains

    def start(self, model: str, arguments: dict[str, Any], seeds: list[Any]) -> None:
        self._chains = []  # Free the last model before building the next.
        kind = resolve_name(model)
        # Importing the model may load another BLAS, and threaded sums depend on the cores.
        with threadpool_limits(1):
            self._chains = [kind(**arguments, random=np.random.default_rng(s)) for s in seeds]

    def advance(self, draws: int, thin: int) -> list[Floats]:
        """For each chain, ``draws`` draws shaped (arrays, rows, draws), ``thin`` sweeps apart."""

        def next_draw(chain: Any) -> list[Floats]:
            for _ in range(thin):
                chain.sweep()
            return chain.draw()

        return [
            np.stack([next_draw(chain) for _ in range(draws)], axis=-1, dtype=np.float32)
            for chain in self._chains
        ]


class Chains:
    """Every chain, wherever it runs."""

    def __init__(self, count: int, children: list[subprocess.Popen[bytes]]) -> None:
        self.count, self._children, self._host = count, children, Host()

    def start(self, model: str, arguments: dict[str, Any], seed: list[int]) -> None:
        """Begin fresh chains of ``model``, named as "module:Class"."""
        shares = np.array_split(np.arange(self.count), 1 + len(self._children))
        seeds = [[[*seed, int(chain)] for chain in share] for share in shares]
        self._call("start", [(model, arguments, own) for own in seeds])

    def advance(self, draws: int, thin: int) -> Floats:
        """The next draws, shaped (arrays, rows, chains, draws)."""
        answers = self._call("advance", [(draws, thin)] * (1 + len(self._children)))
        return np.stack([chain for answer in answers for chain in answer], axis=2)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Run other chains for a while, then go on with the present ones."""
        everyone = [()] * (1 + len(self._children))
        self._call("swap", everyone)
        yield
        self._call("swap", everyone)

    def _call(self, method: str, arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
        try:
            for child, own in zip(self._children, arguments[1:], strict=True):
                assert child.stdin
                pickle.dump((method, own), child.stdin)
                child.stdin.flush()
            answers = [getattr(self._host, method)(*arguments[0])]
            return answers + [pickle.load(child.stdout) for child in self._children if child.stdout]
        except (EOFError, BrokenPipeError, pickle.UnpicklingError) as error:
            raise ForecauseError(
                "A sampler process stopped early, most likely for lack of memory. "
                "Fit again, with fewer draws or rows if it recurs."
            ) from error


@contextmanager
def python_module(name: str, *arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    """Run one of our modules in a child process, joined by pipes, and end it on leaving."""
    # The child must find this copy of the package, and nothing in the working folder (-P).
    path = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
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


@contextmanager
def running(count: int, cores: int | None, library: str) -> Iterator[Chains]:
    """``library`` names a slow module, for the children to import while the parent does."""
    from joblib import cpu_count

    with ExitStack() as stack:
        others = range(min(count, cores or cpu_count()) - 1)
        children = [stack.enter_context(python_module(__name__, library)) for _ in others]
        stack.enter_context(threadpool_limits(1))
        yield Chains(count, children)


def _serve() -> None:
    """Answer the parent's calls until it closes the pipe or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    host = Host()
    with suppress(EOFError, BrokenPipeError), open(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # Whatever a library prints must stay out of the answers.
        resolve_name(sys.argv[1])
        while True:
            method, arguments = pickle.load(sys.stdin.buffer)
            pickle.dump(getattr(host, method)(*arguments), answers)
            answers.flush()


if __name__ == "__main__":
    _serve()
