"""Run one task for the server, in a process of its own, since stochtree holds the GIL.

Standard input brings a line of JSON and then the study. Standard output takes a line of JSON for
each progress report or error. The result goes to the cache. If the server dies, the next report
breaks the pipe and ends this process.
"""

import json
import os
import signal
import sys
from contextlib import suppress
from dataclasses import asdict

from forecause_core.data.storage import study_from_bytes
from forecause_core.errors import ForecauseError
from forecause_core.runs.tasks import Task


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(10)  # Other visitors' sliders come first.
    with suppress(BrokenPipeError), open(os.dup(1), "w", buffering=1) as reports:
        os.dup2(2, 1)  # Whatever a library prints must stay out of the reports.
        function, options, columns = json.loads(sys.stdin.buffer.readline())
        task = Task(function, study_from_bytes(sys.stdin.buffer.read()), options, tuple(columns))
        try:
            task.result(lambda progress: print(json.dumps(asdict(progress)), file=reports))
        except ForecauseError as error:
            print(json.dumps({"error": str(error)}), file=reports)
        else:
            print(json.dumps({"done": True}), file=reports)


if __name__ == "__main__":
    main()
