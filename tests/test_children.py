"""The channel to child processes, with real children."""

import errno
import io
import os
import signal

import joblib
import numpy as np
import pytest

from forecause_core.support.children import child_process
from forecause_core.support.errors import ForecauseError
from forecause_core.support.threads import count_cores


def double(parent):
    print("A library's chatter", flush=True)
    while True:
        parent.send(2 * parent.receive())


def fail(parent, how):
    if how == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if how == "exit":
        os._exit(3)
    raise {
        "import": ImportError("/private/path"),
        "memory": MemoryError(),
        "bug": KeyError("/private/path"),
        "refusal": ForecauseError("Add rows."),
    }[how]


def test_messages_pass_both_ways_whatever_the_child_prints():
    with child_process(f"{__name__}:double") as child:
        for message in (21, np.arange(200_000)):
            child.send(message)
            np.testing.assert_array_equal(child.receive(), 2 * message)
    assert child.process.returncode is not None


@pytest.mark.parametrize(
    ("how", "said"),
    [
        ("import", "ImportError. Reinstall"),
        ("bug", "KeyError. Please report"),
        ("refusal", "^Add rows.$"),
        ("exit", "exit code 3"),
        ("memory", "lack of memory"),
        ("killed", "lack of memory"),
    ],
)
def test_a_failed_child_is_explained_even_if_it_never_read_its_work(how, said):
    with child_process(f"{__name__}:fail", how) as child:
        child.send(bytes(2_000_000))  # More than a pipe holds.
        with pytest.raises(ForecauseError, match=said) as caught:
            child.receive()
    assert ("memory" in str(caught.value)) == ("memory" in said)
    assert "/private" not in str(caught.value)


def test_a_dead_childs_pipe_may_raise_einval_as_on_windows():
    class WindowsPipe(io.RawIOBase):
        def write(self, data):
            raise OSError(errno.EINVAL, "Invalid argument")

        def close(self):
            super().close()
            self.write(b"what was left unsent")

    with child_process("no_such_module:work") as child, child.process.stdin:
        child.process.stdin = child._outgoing = WindowsPipe()
        child.send("work")
        with pytest.raises(ForecauseError, match="ModuleNotFoundError"):
            child.receive()
    assert child.process.stdin.closed


def test_negative_cores_count_back_from_all(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    given = [None, -1, -2, -20, 3, np.int64(2)]
    assert [count_cores(cores) for cores in given] == [8, 8, 7, 1, 3, 2]
