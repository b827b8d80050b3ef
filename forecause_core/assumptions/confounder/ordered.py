"""The same hidden confounder, acting at every threshold of an ordered outcome."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forecause_core.assumptions.base import Totals
from forecause_core.assumptions.confounder import thresholds
from forecause_core.assumptions.confounder.assumption import HiddenConfounder
from forecause_core.outcomes.base import ARMS
from forecause_core.outcomes.number import Number
from forecause_core.outcomes.time_to_event import TimeToEvent
from forecause_core.posterior import Fit
from forecause_core.support.arrays import Floats, Indices
from forecause_core.targets import Target


@dataclass(frozen=True)
class ConfounderAtThresholds(HiddenConfounder):
    key = "confounder at thresholds"
    can_floor, approximates_rows = False, True

    @classmethod
    def arms_under(
        cls, fit: Fit, target: Target, rules: list[Floats], pooled: bool = False
    ) -> Floats:
        each = (thresholds.averages(fit, target, thresholds.table(fit, rule)) for rule in rules)
        arms = np.stack(list(each), axis=1)
        return arms.mean(axis=2, keepdims=True) if pooled else arms

    @cached_property
    def _solved(self) -> thresholds.ThresholdTable:
        return thresholds.table(self.fit, self._rule)

    def arms(self, target: Target, quick: bool = False) -> Floats:
        return thresholds.averages(self.fit, target, self._solved)

    def totals(self, target: Target) -> Totals:
        means = thresholds.row_draws(self.fit, target.rows, self._solved, pooled=True)
        return Totals(np.empty((2, 0)), means[..., 0])

    def row_draws(self, rows: Indices) -> Floats:
        return thresholds.row_draws(self.fit, rows, self._solved)

    @property
    def has_thresholds(self) -> bool:
        return True

    def chances(self, target: Target, values: Floats) -> Floats:
        at = thresholds.ordered(self.fit).thresholds(self.fit.require_study(), values)
        return thresholds.chances(self.fit, target, self._solved, at)

    @property
    def has_quantiles(self) -> bool:
        return isinstance(self.fit.outcome, Number)

    def quantiles(self, target: Target, levels: Floats) -> Floats:
        if not isinstance(outcome := self.fit.outcome, Number):
            return super().quantiles(target, levels)
        steps = thresholds.summary(self.fit).thresholds
        chances = thresholds.chances(self.fit, target, self._solved, steps)
        return outcome.quantiles(self.fit.require_study(), chances, levels)

    def distributions(self, arm: int, values: Floats) -> tuple[Floats, Floats]:
        if not self.has_quantiles:
            return super().distributions(arm, values)
        groups = [self.fit.target(("treated", "controls")[each]) for each in ARMS]
        among = [1 - self.chances(group, values)[arm].mean(axis=1) for group in groups]
        return among[arm], among[1 - arm]

    def restricted_means(self, target: Target) -> Floats | None:
        if not isinstance(outcome := self.fit.outcome, TimeToEvent):
            return None
        lost = outcome.time_lost(self.fit.require_study())
        return outcome.at - thresholds.averages(self.fit, target, self._solved, lost)
