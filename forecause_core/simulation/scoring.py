"""How far an estimate is from a simulation's truth."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from forecause_core.measures import RISK_RATIO
from forecause_core.methods.biprobit import biprobit
from forecause_core.methods.sample import Sample
from forecause_core.numerics.estimate import Estimate
from forecause_core.posterior import Fit
from forecause_core.sensitivity.effects import Effects
from forecause_core.support.arrays import Floats

_ROWS_WITH_INTERVALS = 1000


@dataclass(frozen=True)
class Score:
    """``estimate`` and ``truth`` are average differences; the RMSEs are over rows.

    ``row_coverage`` is the share of rows, among at most 1,000, whose 95% interval holds their true
    difference. It and the ratio's figures are None for a method that does not give them.
    """

    estimate: Estimate
    truth: float
    rmse: float
    row_coverage: float | None = None
    ratio: float | None = None
    true_ratio: float | None = None
    ratio_rmse: float | None = None

    @property
    def bias(self) -> float:
        return self.estimate.estimate - self.truth

    @property
    def covers(self) -> bool:
        return self.estimate.covers(self.truth)


def score(effects: Effects, truth: pd.DataFrame, average: float | None = None) -> Score:
    """Score effects against ``Simulation.truth``, and a true ``average`` if not its rows' mean."""
    fit, difference, arms = effects.fit, effects.fit.outcome.difference, effects.totals.row_means
    true, rows = truth[difference.key].to_numpy(), fit.sample_rows(_ROWS_WITH_INTERVALS)
    draws = difference.contrast(*effects.row_draws(rows))
    below, above = ((draws * sign <= true[rows, None] * sign).mean(axis=1) for sign in (1, -1))
    found = Score(
        effects.difference,
        float(true.mean()) if average is None else average,
        rmse(difference.contrast(*arms), true),
        float(np.mean(np.minimum(below, above) >= 0.025)),
    )
    if RISK_RATIO.key not in truth:
        return found
    ratios, true = RISK_RATIO.contrast(*arms), truth.risk_ratio.to_numpy()
    means = float(ratios.mean()), float(true.mean())
    return replace(found, ratio=means[0], true_ratio=means[1], ratio_rmse=rmse(ratios, true))


def score_biprobit(fit: Fit, rho: float, truth: pd.DataFrame) -> Score:
    """Score the linear bivariate probit at this rho, on the fit's study."""
    profile = fit.memo.get(biprobit, lambda: biprobit(Sample.of(fit.require_study())))
    linear, true = profile.at(float(np.clip(rho, -0.9, 0.9))), truth.risk_difference.to_numpy()
    return Score(linear.effect, float(true.mean()), rmse(linear.row_effects, true))


def rmse(estimates: Floats, truth: Floats) -> float:
    return float(np.sqrt(np.mean((estimates - truth) ** 2)))
