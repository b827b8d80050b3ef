"""The public names that take either kind of fit."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from forecause_core.errors import ForecauseError
from forecause_core.fitting.continuous import ContinuousFit
from forecause_core.sensitivity import (
    benchmarks,
    curves,
    effects,
    tilting,
    tilting_benchmarks,
    tilting_curves,
    tipping,
)


def _either(yes_no: Callable[..., Any], continuous: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(continuous)

    @functools.wraps(yes_no)
    def chosen(fit: object, *arguments: Any, **options: Any) -> Any:
        if not isinstance(fit, ContinuousFit):
            return yes_no(fit, *arguments, **options)
        try:
            signature.bind(fit, *arguments, **options)
        except TypeError as error:
            raise ForecauseError(
                f"For a continuous outcome, `{continuous.__name__}` takes "
                f"{', '.join(signature.parameters)}, with options given by name ({error})."
            ) from error
        return continuous(fit, *arguments, **options)

    titled = f"For a continuous outcome: ({', '.join(signature.parameters)})"
    chosen.__doc__ = "\n\n".join(
        filter(None, [inspect.getdoc(yes_no), titled, inspect.getdoc(continuous)])
    )
    return chosen


solve = _either(effects.solve, tilting.solve)
curve = _either(curves.curve, tilting_curves.curve)
contour = _either(curves.contour, tilting_curves.contour)
tipping_point = _either(tipping.tipping_point, tilting_curves.tipping_point)
benchmark = _either(benchmarks.benchmark, tilting_benchmarks.benchmark)
