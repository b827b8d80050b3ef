"""One analysis under one set of choices: the numbers that every export is written from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from forecause_core.confounders import PAPER_DENSITIES, Confounder, Normal
from forecause_core.diagnostics.checks import with_support
from forecause_core.errors import ForecauseError
from forecause_core.fitting.draws import Fit
from forecause_core.methods.comparison import OURS, QUICK
from forecause_core.methods.finding import Finding
from forecause_core.reporting import comparison, findings, robustness, tilting, words
from forecause_core.runs.comparing import compare
from forecause_core.sensitivity import either, tilting_benchmarks
from forecause_core.sensitivity.benchmarks import MULTIPLES, strongest_covariates
from forecause_core.sensitivity.curves import AVERAGES
from forecause_core.sensitivity.effects import Effects, require_choice
from forecause_core.sensitivity.exploring import View, view
from forecause_core.sensitivity.selection import Selection
from forecause_core.sensitivity.subgroups import Subgroups, subgroups
from forecause_core.sensitivity.tilting import Tilted

METHODS = (*QUICK, OURS.key)
_SHARES = (0.0, 0.01, 0.02, 0.05, 0.1)


@dataclass(frozen=True, eq=False)
class Results:
    """``report`` documents the choices. Each figure is computed when first asked for."""

    whole: Fit
    confounder: Confounder | Selection | None = None
    direction: str | None = None
    population: str = "all"
    measure: str | None = None
    with_support: bool = False
    shape: Confounder | None = None
    threshold: float | None = None
    benchmark: str | Sequence[str] | None = None
    scenarios: Sequence[Confounder | Selection] | None = None
    methods: Sequence[str] = METHODS
    method_options: Mapping[str, Any] = field(default_factory=dict)
    source: str = ""
    fewest: int = 1

    def __post_init__(self) -> None:
        if not isinstance(self.whole, Fit):
            raise ForecauseError("Give the result of `fit` or `load` first.")
        if self.whole.require_study().continuous and (self.direction or self.shape):
            raise ForecauseError(
                "This outcome is continuous. Leave out direction and shape, and give the "
                "confounding as a Selection."
            )
        require_choice("measure", self.shown, self.effects.measures)

    @cached_property
    def fit(self) -> Fit:
        """For the rows that the results are about."""
        return with_support(self.whole) if self.with_support else self.whole

    @cached_property
    def effects(self) -> Effects | Tilted:
        return self._solve(self.confounder or self._nothing, self.direction)

    @cached_property
    def adjusted(self) -> Effects | Tilted:
        return self._solve(self._nothing, None)

    @property
    def shown(self) -> str:
        """The headline's measure."""
        return self.measure or self.effects.measures[0]

    @property
    def average(self) -> str:
        """The measure of curves, tipping points and benchmarks, which a mean of ratios lacks."""
        return self.shown if self.shown in AVERAGES else self.effects.measures[0]

    @cached_property
    def view(self) -> View:
        assert isinstance(self.effects, Effects)
        return view(self.effects, self.shown, exact=True)

    @property
    def unit_shape(self) -> Confounder:
        assert isinstance(self.effects, Effects)
        return self.shape or self.effects.confounder.with_sd(1.0)

    @property
    def zero_share(self) -> float:
        """A two-part fit's selection on being above zero, at which its contour is held."""
        assert isinstance(self.effects, Tilted)
        return self.effects.selection.shares(self.fit).get("omega_control", 0.0)

    @property
    def scope(self) -> dict[str, Any]:
        """The keywords that curves, tipping points and benchmarks share."""
        measure = {} if isinstance(self.effects, Tilted) else {"measure": self.average}
        return {**measure, "population": self.population}

    @cached_property
    def tipping(self) -> list[Any]:
        """The point of no effect, then that of the threshold if there is one."""
        shape = [] if isinstance(self.effects, Tilted) else [self.unit_shape]
        goals = [{}] if self.threshold is None else [{}, {"threshold": self.threshold}]
        return [either.tipping_point(self.fit, *shape, **self.scope, **goal) for goal in goals]

    @cached_property
    def benchmark_columns(self) -> list[str]:
        if self.benchmark is not None:
            return [self.benchmark] if isinstance(self.benchmark, str) else list(self.benchmark)
        if isinstance(self.effects, Tilted):
            return tilting_benchmarks.strongest_covariates(self.fit)[:1]
        return strongest_covariates(self.fit)[:1]

    @cached_property
    def benchmarks(self) -> list[Any]:
        return self._benchmarks(**self.scope)

    @cached_property
    def scenario_effects(self) -> list[Any]:
        given, direction = self.scenarios, None
        if isinstance(self.effects, Effects):
            given, direction = given or PAPER_DENSITIES, self.effects.direction
        elif not given:
            start = self.adjusted.measure(self.shown).estimate
            given = [Selection.throughout(self.fit, math.copysign(s, start)) for s in _SHARES]
        return [self._solve(confounder, direction) for confounder in given]

    @cached_property
    def subgroups(self) -> Subgroups:
        """Over all rows, whatever the population, as in the app."""
        return subgroups(replace(self.effects, population="all"), fewest=self.fewest)

    @property
    def compare_options(self) -> dict[str, Any]:
        settings, effects = self.fit.settings, self.effects
        ours: dict[str, Any] = (
            {"confounder": effects.selection}
            if isinstance(effects, Tilted)
            else {"confounder": effects.confounder, "direction": effects.direction}
        )
        return {**ours, "seed": settings.seed if settings else 0, **self.method_options}

    @cached_property
    def others(self) -> list[Finding]:
        return comparison.ordered(compare(self.fit, methods=self.methods, **self.compare_options))

    @property
    def headline(self) -> str:
        if isinstance(self.effects, Tilted):
            return tilting.headline(self.effects)
        return findings.headline(self.view)

    @cached_property
    def cautions(self) -> list[str]:
        if isinstance(self.effects, Tilted):
            return tilting.cautions(self.effects)
        return findings.cautions(self.view)

    @property
    def cautions_over_all(self) -> list[str]:
        """For the subgroups and the other methods, which do not follow ``population``."""
        if self.population == "all":
            return []
        note = "Unlike the finding, this averages over treated and untreated rows together."
        return [note, *filter(None, [findings.overlap_caution(self.fit, "all")])]

    @property
    def verdict(self) -> str:
        if isinstance(self.effects, Tilted):
            return tilting.verdict(self.effects.fit, self.population)
        return robustness.verdict(self.fit, self.unit_shape, self.population)

    @property
    def paragraph(self) -> str:
        found = self._benchmarks(population=self.population)
        if isinstance(self.effects, Tilted):
            return tilting.paragraph(self.effects.fit, self.population, found)
        return robustness.paragraph(self.fit, self.unit_shape, self.population, found)

    @property
    def whose(self) -> str:
        """For example "the treated, among the 1,520 of 1,600 rows that have support"."""
        people = words.POPULATIONS[self.population]
        if self.fit.rows == self.whole.rows:
            return people
        rows = f"the {self.fit.rows:,} of {self.whole.rows:,} rows that have support"
        return rows if self.population == "all" else f"{people}, among {rows}"

    @property
    def _nothing(self) -> Confounder | Selection:
        return Selection() if self.whole.require_study().continuous else Normal(0.0)

    def _solve(self, confounder: Confounder | Selection, direction: str | None) -> Any:
        pushed = {} if direction is None else {"direction": direction}
        return either.solve(self.fit, confounder, population=self.population, **pushed)

    def _benchmarks(self, **scope: Any) -> list[Any]:
        columns = self.benchmark_columns
        return [either.benchmark(self.fit, columns, m, **scope) for m in MULTIPLES if columns]
