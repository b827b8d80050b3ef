"""Run MCMC chains in step, spread over the cores.

This process runs its share of the chains and child processes run the rest. A chain's draws depend
on its seed alone, so the number of cores never changes a result.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from forecause_core.arrays import Indices
from forecause_core.children import python_module
from forecause_core.errors import ForecauseError
from forecause_core.fitting.chain import Chain, Problem
from forecause_core.fitting.forests.base import ForestFactory

# From this many rows, no chain runs in this process: only a process that ends gives back all of its
# memory, and the draws will need it.
_ALL_IN_CHILDREN = 300_000


class _Host:
    """Some chains, in one process."""

    def __init__(self) -> None:
        self.chains: list[Chain] = []

    def start(self, problem: Problem, seeds: list[list[int]]) -> list[Any]:
        self.chains = [Chain(problem, seed) for seed in seeds]
        return []

    def call(self, method: str, *arguments: Any) -> list[Any]:
        return [getattr(chain, method)(*arguments) for chain in self.chains]


class Chains:
    """Every chain, wherever it runs."""

    def __init__(self, shares: list[Indices], children: list[subprocess.Popen[bytes]]) -> None:
        """``shares`` numbers this process's chains, and then each child's."""
        self._shares, self._children, self._host = shares, children, _Host()

    def start(self, problem: Problem, seed: int) -> None:
        self._ask("start", [(problem, [[seed, int(n)] for n in share]) for share in self._shares])

    def call(self, method: str, *arguments: Any) -> list[Any]:
        """What this method of ``Chain`` returns for each chain."""
        return self._ask("call", [(method, *arguments)] * (1 + len(self._children)))

    def end(self) -> None:
        """Free the memory of this process's chains."""
        self._host = _Host()

    def _ask(self, method: str, arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
        try:
            for child, own in zip(self._children, arguments[1:], strict=True):
                assert child.stdin
                pickle.dump((method, own), child.stdin, pickle.HIGHEST_PROTOCOL)
                child.stdin.flush()
            answers = getattr(self._host, method)(*arguments[0])
            for child in self._children:
                assert child.stdout
                answers += pickle.load(child.stdout)
            return answers
        except (EOFError, BrokenPipeError, pickle.UnpicklingError) as error:
            raise ForecauseError(
                "A sampler process stopped early, most likely for lack of memory. "
                "Fit again, with fewer draws or rows if it recurs."
            ) from error


@contextmanager
def running(count: int, cores: int | None, trees: ForestFactory, rows: int) -> Iterator[Chains]:
    shares = np.array_split(np.arange(count), min(count, cores or _cores()))
    if rows >= _ALL_IN_CHILDREN:
        shares.insert(0, np.arange(0))
    with ExitStack() as stack:
        children = [stack.enter_context(python_module(__name__, trees.module)) for _ in shares[1:]]
        stack.enter_context(threadpool_limits(1))  # Threaded sums depend on the cores.
        chains = Chains(shares, children)
        stack.callback(chains.end)
        yield chains


def _cores() -> int:
    from joblib import cpu_count  # It heeds a container's quota. The children need not import it.

    return cpu_count()


def _serve() -> None:
    """Answer the parent's calls until it closes the pipe or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    host = _Host()
    with suppress(EOFError, BrokenPipeError), open(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # Whatever a library prints must stay out of the answers.
        import_module(sys.argv[1])  # The tree library, while the parent prepares the data.
        while True:
            method, arguments = pickle.load(sys.stdin.buffer)
            pickle.dump(getattr(host, method)(*arguments), answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()


if __name__ == "__main__":
    _serve()
