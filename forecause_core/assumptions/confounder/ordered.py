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
        of = thresholds.summary(self.fit)
        return thresholds.within_limits(of, target, of.steps @ self._step_chances(target))

    def _step_chances(self, target: Target) -> Floats:
        """One pass over every row serves a number's mean and its quantiles alike."""
        if (found := self._whole_chances.get(target)) is None:
            steps = thresholds.summary(self.fit).thresholds
            found = thresholds.chances(self.fit, target, self._solved, steps)
        if len(target.rows) == self.fit.rows:
            self._whole_chances[target] = found
        return found

    @cached_property
    def _whole_chances(self) -> dict[Target, Floats]:
        return {}

    def totals(self, target: Target) -> Totals:
        means = thresholds.row_draws(self.fit, target.rows, self._solved, pooled=True)
        return Totals(np.empty((2, 0)), means[..., 0])

    def row_draws(self, rows: Indices) -> Floats:
        return thresholds.row_draws(self.fit, rows, self._solved)

    @property
    def has_thresholds(self) -> bool:
        return True

    def chances(self, target: Target, values: Floats) -> Floats:
        at = thresholds.at_values(self.fit.unmoved, tuple(values))
        return thresholds.chances(self.fit, target, self._solved, at).clip(0, 1)

    @property
    def has_quantiles(self) -> bool:
        return isinstance(self.fit.outcome, Number)

    def quantiles(self, target: Target, levels: Floats) -> Floats:
        if not isinstance(outcome := self.fit.outcome, Number):
            return super().quantiles(target, levels)
        return outcome.quantiles(
            self.fit.require_study(), self._step_chances(target).clip(0, 1), levels
        )

    def distributions(self, arm: int, values: Floats) -> tuple[Floats, Floats]:
        if not self.has_quantiles:
            return super().distributions(arm, values)
        groups = [self.fit.target(("treated", "controls")[each]) for each in ARMS]
        among = [1 - self.chances(group, values)[arm].mean(axis=1) for group in groups]
        return among[arm], among[1 - arm]

    def restricted_means(self, target: Target) -> Floats | None:
        if not isinstance(outcome := self.fit.outcome, TimeToEvent):
            return None
        study = self.fit.require_study()
        lost = self.fit.memo.get(("time lost", self.fit), lambda: outcome.time_lost(study))
        return outcome.at - thresholds.averages(self.fit, target, self._solved, lost)
