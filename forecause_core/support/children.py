"""Run a function in a child process, and exchange pickled messages with it through pipes.

Children start with ``python -m``: forking hangs OpenMP, and `multiprocessing` would run the
caller's script again. A child ends with its parent, at the next message that it sends or awaits.
"""

import os
import pickle
import signal
import subprocess
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import IO, Any

from forecause_core.support.errors import ForecauseError

STOPPED = "The fit stopped before it finished"
_NO_MEMORY = "lack of memory. Nothing was lost: try again, with fewer draws or rows if it recurs."
_SEE_LOG = "The terminal or the server's log has the details."


class _Closed(Exception):
    """The process at the other end has gone."""


class Channel:
    """One end of the pipes between a parent and its child."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming, self._outgoing = incoming, outgoing

    def send(self, message: Any) -> None:
        try:
            pickle.dump(message, self._outgoing, pickle.HIGHEST_PROTOCOL)
            self._outgoing.flush()
        except OSError as error:  # BrokenPipeError, or on Windows a plain OSError with EINVAL.
            raise _Closed from error

    def receive(self) -> Any:
        try:
            return pickle.load(self._incoming)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            raise _Closed from error


class Child(Channel):
    """The parent's end. If the child fails, ``receive`` raises a ``ForecauseError`` saying why."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout
        assert process.stdin
        super().__init__(process.stdout, process.stdin)
        self.process = process

    def send(self, message: Any) -> None:
        with suppress(_Closed):  # The child may have said why it stopped, which `receive` reads.
            super().send(message)

    def receive(self) -> Any:
        try:
            message = super().receive()
        except _Closed:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(timeout=10)
            code = self.process.returncode
            if code == -9:  # SIGKILL, which is how the system frees memory when it runs out.
                raise ForecauseError(f"{STOPPED}, most likely for {_NO_MEMORY}") from None
            raise ForecauseError(f"{STOPPED}, with exit code {code}. {_SEE_LOG}") from None
        if isinstance(message, ForecauseError):
            raise message
        return message


@contextmanager
def child_process(function: str, *arguments: str) -> Iterator[Child]:
    """Call "module:function" in a child, with a ``Channel`` and ``arguments``; kill it on exit."""
    # The child must find this copy of the package, and nothing in the working folder (-P).
    path = [str(Path(__file__).parents[__name__.count(".")]), os.environ.get("PYTHONPATH")]
    one_thread = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, function, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, **one_thread, "PYTHONPATH": os.pathsep.join(filter(None, path))},
    )
    try:
        yield Child(process)
    finally:
        with suppress(OSError), process:  # Closing a pipe fails if a message was left unsent.
            process.kill()


def _explain(error: Exception) -> ForecauseError:
    """The error for the user. Another exception's own text may hold paths, so it is only logged."""
    if isinstance(error, ForecauseError):
        return error
    if isinstance(error, MemoryError):
        return ForecauseError(f"{STOPPED}, for {_NO_MEMORY}")
    traceback.print_exception(error)
    remedy = "Reinstall forecause" if isinstance(error, ImportError) else "Please report this"
    return ForecauseError(f"{STOPPED}, with {type(error).__name__}. {remedy}. {_SEE_LOG}")


def _main(function: str, *arguments: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl+C it is the parent that ends the child.
    with suppress(_Closed, OSError), open(0, "rb") as incoming, open(os.dup(1), "wb") as outgoing:
        os.dup2(2, 1)  # Whatever a library prints must stay out of the messages.
        parent = Channel(incoming, outgoing)
        try:
            resolve_name(function)(parent, *arguments)
        except _Closed:
            return
        except Exception as error:
            incoming.close()  # A parent that is still sending must stop, to read the error.
            parent.send(_explain(error))


if __name__ == "__main__":
    _main(*sys.argv[1:])
