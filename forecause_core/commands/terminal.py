"""Progress on standard error, which leaves standard output to the result."""

import sys

from forecause_core.support.progress import Listener, Progress


def progress_printer() -> Listener:
    """A line that updates in place on a terminal; in a log, a line for each stage."""
    last = ""

    def show(progress: Progress) -> None:
        nonlocal last
        if sys.stderr.isatty():
            line = "" if progress.fraction >= 1 else f"{progress.stage}: {progress.fraction:.0%}"
            print(f"\r{line:<{len(last)}}\r", end="", file=sys.stderr, flush=True)
            last = line
        elif progress.stage != last:
            print(f"{progress.stage}...", file=sys.stderr, flush=True)
            last = progress.stage

    return show
