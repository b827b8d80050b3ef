"""A short script that gets the same numbers again. Users' text appears only as string literals.

It starts from the saved analysis, which holds the rows exactly as they were analysed. The original
file would also need every choice that was made in reading it.
"""

import textwrap
from dataclasses import asdict, is_dataclass
from numbers import Integral, Real
from typing import Any

from forecause_core.analysis import Analysis
from forecause_core.runs.tasks import data_hash
from forecause_core.sensitivity.benchmarks import MULTIPLES
from forecause_core.storage.provenance import versions

_SCRIPT = '''\
"""Reproduce an analysis from its saved file. With --refit, sample again from the saved rows too.

{versions}
"""

import sys
from pathlib import Path

import forecause_core as fc

here = Path(__file__).parent
saved = fc.load(here / {name})
data = {digest}
settings = {settings}
if fc.data_hash(saved.study) != data or not settings.items() <= vars(saved.settings).items():
    sys.exit("This script was written for other data or settings. Use the analysis saved with it.")
if "--refit" in sys.argv:
    saved = fc.refit(saved)
fit = {rows}

confounder = {confounder}
effects = fc.solve({solve})
print(effects.{measure})
{robustness}

# Every table and chart, with the scenarios, subgroups and other methods.
fc.report(
    saved,
    here / "reproduced.html",
    confounder,
{options}
)
'''


def script(analysis: Analysis, saved_name: str) -> str:
    """``saved_name`` leads from the script's folder to the saved analysis."""
    request, whole, course = analysis.request, analysis.whole, analysis.course
    asked = {"population": request.population, **analysis.assumption.keywords}
    scope = {"measure": course.measure.key} if len(whole.outcome.averages()) > 1 else {}
    scope["population"] = request.population
    goals = [{}] if request.threshold is None else [{}, {"threshold": request.threshold}]
    calls = [_on_fit(*course.path.arguments, **scope, **goal) for goal in goals]
    lines = [f"print(fc.tipping_point({call}))" for call in calls]
    if columns := analysis.benchmark_columns:
        kind = (
            {}
            if analysis.assumption.has_shape
            else dict(zip(["shape"], course.path.arguments, strict=False))
        )
        call = f"fc.benchmark(fit, {_code(columns)}, multiple, {_keywords(kind | scope)})"
        lines += [f"for multiple in {MULTIPLES}:", f"    print({call}.to_dict())"]
    given_apart = ("confounder", "direction", "method_options")
    chosen = {name: value for name, value in vars(request).items() if name not in given_apart}
    options = asked | chosen | dict(request.method_options)
    software = ", ".join(f"{name} {number}" for name, number in versions().items())
    return _SCRIPT.format(
        versions=textwrap.fill(f"Written with {software}.", 96),
        name=_code(saved_name),
        digest=_code(data_hash(whole.require_study())),
        settings=asdict(whole.settings) if whole.settings else {},
        rows=("fc.with_support(saved)" if request.with_support else "saved")
        + ("" if request.at is None else f".at({_code(request.at)})"),
        confounder=_code(analysis.assumption.given),
        solve=f"fit, confounder, {_keywords(asked)}",
        measure=analysis.measure.key,
        robustness="\n".join(lines),
        options="\n".join(f"    {k}={_code(v)}," for k, v in options.items() if v is not None),
    )


def _on_fit(*arguments: Any, **options: Any) -> str:
    return ", ".join(["fit", *map(_code, arguments), _keywords(options)])


def _keywords(options: dict[str, Any]) -> str:
    return ", ".join(f"{name}={_code(value)}" for name, value in options.items())


def _code(value: Any) -> str:
    """A literal that gives the value back to the last digit."""
    if is_dataclass(value) and not isinstance(value, type):
        return f"fc.{type(value).__name__}({_keywords(asdict(value))})"
    if value is None or isinstance(value, bool):
        return repr(value)
    if isinstance(value, str):
        return repr(str(value))
    if isinstance(value, Real):
        return repr(int(value) if isinstance(value, Integral) else float(value))
    return f"[{', '.join(map(_code, value))}]"
