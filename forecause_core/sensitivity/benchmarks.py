"""How strong would a measured covariate have been as hidden confounding, and to what effect?"""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from forecause_core.assumptions.base import Calibration, Given
from forecause_core.assumptions.tilting.selection import Selection
from forecause_core.confounders import Confounder, Normal
from forecause_core.numerics.estimate import Estimate
from forecause_core.posterior import Fit
from forecause_core.reading.columns import as_list, clean_name
from forecause_core.sensitivity.curves import Course
from forecause_core.sensitivity.effects import sign_against
from forecause_core.sensitivity.named import Named, for_json
from forecause_core.study.study import Study
from forecause_core.support.errors import ForecauseError
from forecause_core.support.memo import remembered

# The strengths at which every page and report shows a benchmark.
MULTIPLES = (1, 2, 3)
ColumnNames = Hashable | Iterable[Hashable]


@dataclass(frozen=True)
class Benchmark:
    """Hidden confounding ``multiple`` times as strong as the covariates in ``columns``.

    Attributes
    ----------
    effect : under it, in its own direction; None if that is unknown, or if there is a ``problem``
    against : the same, were it to work against the finding
    problem : why the multiple is too large, if it is
    sd, rho, direction, confounder : of the equivalent normal confounder, for a yes/no outcome
    on_treatment, on_outcome, correlation : the SDs of what it adds to each probit index, and the
        correlation between those two additions
    share, selection : for a continuous outcome, the share of the variance in treatment that the
        other covariates leave, and every parameter at that share against the finding
    """

    course: Course = field(repr=False, compare=False)
    columns: tuple[str, ...]
    multiple: float
    calibration: Calibration
    effect: Estimate | None
    against: Estimate | None

    sd = Named[float]()
    rho = Named[float]()
    direction = Named[str]()
    confounder = Named[Normal]()
    on_treatment = Named[float]()
    on_outcome = Named[float]()
    correlation = Named[float]()
    share = Named[float]()
    selection = Named[Selection | None]()

    @property
    def named(self) -> dict[str, Any]:
        return {**self.calibration.fields, **self.calibration.details}

    @property
    def name(self) -> str:
        return f"{self.multiple:g}× {' + '.join(self.columns)}"

    @property
    def problem(self) -> str | None:
        return self.calibration.problem

    def to_dict(self) -> dict[str, Any]:
        own = {} if self.calibration.sign is None else {"effect": self.effect}
        given = {"columns": self.columns, "multiple": self.multiple}
        return for_json({**given, **self.calibration.fields, **own, "against": self.against})


def benchmark(
    fit: Fit,
    columns: ColumnNames,
    multiple: float = 1.0,
    *,
    shape: Given | None = None,
    measure: str | None = None,
    population: str = "all",
) -> Benchmark:
    """Hidden confounding ``multiple`` times as strong, in variance, as one or more covariates.

    It is a point of reference, not a bound: nothing stops what is hidden from being stronger.
    For tilting, give ``shape=Selection()``.
    """
    # A covariate's own part is taken to be normal, whatever the shape.
    course = Course.of(fit, None if isinstance(shape, Confounder) else shape, measure, population)
    if not (isinstance(multiple, Real) and 0 < multiple < math.inf):
        raise ForecauseError(f"The multiple must be a number above 0, not {multiple}.")
    return _benchmark(course, checked_columns(fit.require_study(), columns), multiple)


@remembered
def _benchmark(course: Course, columns: tuple[str, ...], multiple: float) -> Benchmark:
    against = sign_against(course.fit, course.target.population)
    found = course.path.calibrate(columns, multiple, against)

    def effect(sign: int | None) -> Estimate | None:
        if found.problem or sign is None:
            return None
        return Estimate.from_draws(course.draws(sign, np.array([found.strength]))[0])

    return Benchmark(course, columns, multiple, found, effect(found.sign), effect(against))


def checked_columns(study: Study, columns: ColumnNames) -> tuple[str, ...]:
    given = as_list(columns)
    names = tuple(name if name in study.covariates else clean_name(name) for name in given)
    if not names or not set(names) <= set(study.covariates):
        raise ForecauseError(
            f"A benchmark needs one or more of the study's covariates, not {given}. "
            f"They are: {', '.join(study.covariates) or 'none'}."
        )
    return names
