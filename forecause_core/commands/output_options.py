"""The options that write `forecause analyze`'s results to files."""

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from forecause_core.support.errors import ForecauseError

if TYPE_CHECKING:
    from forecause_core.analysis import Analysis
    from forecause_core.storage.saved import Saved

# Each option's endings, and its purpose.
_OUTPUTS = {
    "save": ([".forecause"], "the fit and all its data, to reopen with no refit"),
    "report": ([".html", ".htm"], "a report that works offline and holds no row of the data"),
    "summary": ([".csv", ".xlsx", ".tex"], "the summary tables, as .csv, .xlsx or .tex"),
    "rows": ([".csv", ".xlsx"], "each row's results, as .csv or .xlsx"),
    "script": ([".py"], "a script that reproduces the numbers from the saved analysis"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("files to write").add_argument
    for name, (endings, purpose) in _OUTPUTS.items():
        add(f"--{name}", type=Path, metavar=f"OUT{endings[0]}", help=purpose)


def check(args: argparse.Namespace, reopened: bool) -> None:
    """Refuse, before the fit, a file that could not or must not be written."""
    from forecause_core.storage.files import check_writable

    taken = {Path(args.file).expanduser().resolve(): "the input file"}
    for name, path in _wanted(args).items():
        target = path.expanduser().resolve()
        for other, owner in taken.items():
            if other == target or (other.exists() and target.exists() and other.samefile(target)):
                raise ForecauseError(f"--{name} would overwrite {owner}. Give it another name.")
        taken[target], endings = f"the file for --{name}", _OUTPUTS[name][0]
        if path.suffix.lower() not in endings:
            raise ForecauseError(f"Give --{name} a file that ends in {' or '.join(endings)}.")
        check_writable(path)
    if args.script and not (args.save or reopened):
        raise ForecauseError("The script starts from a saved analysis. Add --save OUT.forecause.")


def write(args: argparse.Namespace, saved: "Saved", analysis: "Analysis") -> None:
    from forecause_core.exports import files
    from forecause_core.exports.script import script
    from forecause_core.storage.files import replacing
    from forecause_core.storage.saved import write as write_saved

    for name, path in _wanted(args).items():
        with replacing(path) as file:
            if name == "save":
                write_saved(saved, file)
            elif name == "report":
                file.write(files.report_html(analysis))
            elif name == "script":
                start = Path(args.save or args.file).expanduser().resolve()
                relative = Path(os.path.relpath(start, path.expanduser().resolve().parent))
                file.write(script(analysis, relative.as_posix()).encode())
            else:
                writers = files.ROWS_BY_SUFFIX if name == "rows" else files.SUMMARY_BY_SUFFIX
                file.write(writers[path.suffix.lower()](analysis))
        print(f"Wrote {path}", file=sys.stderr)


def _wanted(args: argparse.Namespace) -> dict[str, Path]:
    return {name: getattr(args, name) for name in _OUTPUTS if getattr(args, name)}
