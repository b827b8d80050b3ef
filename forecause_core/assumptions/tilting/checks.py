"""Does a continuous outcome's model describe the data, and how far does a tilt stretch it?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

from forecause_core.assumptions.tilting.distributions import (
    arm_distribution,
    mean_cdf,
    tilted_chance,
)
from forecause_core.assumptions.tilting.selection import Selection, continuous, in_arm
from forecause_core.outcomes.base import ARM_NAMES, ARMS
from forecause_core.posterior import Fit
from forecause_core.support.arrays import Floats
from forecause_core.support.memo import remembered
from forecause_core.targets import Target

# A fitted CDF further than this from the observed one, beyond chance, describes it poorly.
POOR_SHAPE = 0.05
FEW_EFFECTIVE_ROWS = 30


@dataclass(frozen=True)
class Reweighted:
    """The tilt applied to the observed outcomes themselves, with no model and no covariates.

    ``zero_shares`` is the share of outcomes at zero if treated, and if not.
    """

    mean_difference: float
    median_difference: float
    zero_shares: tuple[float, float]


def reweighted(fit: Fit, selection: Selection, target: Target) -> Reweighted:
    means, medians, zeros = [], [], []
    for arm in ARMS:
        y, own = _observed(fit, arm)
        unseen = _tilted_weights(y, own, *selection.tilts(arm), continuous(fit).two_part)
        others = target.arm_shares[1 - arm] * (fit.rows - own.sum())
        weights = target.arm_shares[arm] * own + others * unseen
        means.append(np.average(y, weights=weights))
        medians.append(np.quantile(y, 0.5, weights=weights, method="inverted_cdf"))
        zeros.append(float(np.average(y == 0, weights=weights)))
    mean, median = (float(treated - control) for treated, control in (means, medians))
    return Reweighted(mean, median, (zeros[0], zeros[1]))


def stretched(fit: Fit, selection: Selection, target: Target) -> float | None:
    """If a tilt piles its weight on a few of the residuals, how many equal rows they are worth."""
    worth = []
    for arm in ARMS:
        if target.arm_shares[1 - arm]:
            weights = softmax(selection.tilts(arm)[0] * _residuals(fit, arm))
            if (rows := 1 / float(weights @ weights)) < min(FEW_EFFECTIVE_ROWS, len(weights) / 2):
                worth.append(rows)
    return min(worth, default=None)


@remembered
def fitted_shape(fit: Fit) -> pd.DataFrame:
    """In each arm, the observed and the fitted share of rows at or below each percentile."""

    def one(arm: int) -> pd.DataFrame:
        y, weights = _observed(fit, arm)
        values = np.unique(np.quantile(y, np.arange(1, 100) / 100, method="lower"))
        shares = np.append(0, weights.cumsum()) / weights.sum()
        # Rounded outcomes stand for the values around them, so count half of each tie.
        below, up_to = (shares[np.searchsorted(y, values, side)] for side in ("left", "right"))
        observed = np.where(continuous(fit).two_part & (values == 0), up_to, (below + up_to) / 2)
        fitted = mean_cdf(continuous(fit), arm_distribution(fit, arm, True).cdf(0, 0), values)
        columns = {"arm": ARM_NAMES[arm], "value": values, "observed": observed, "fitted": fitted}
        return pd.DataFrame(columns | {"rows": weights.sum() ** 2 / (weights @ weights)})

    return pd.concat(map(one, ARMS), ignore_index=True)


@remembered
def shape_gap(fit: Fit) -> tuple[float, bool]:
    """The widest gap between a fitted CDF and the observed one, and whether it is too wide."""
    shape = fitted_shape(fit)
    gaps, chance = (shape.observed - shape.fitted).abs(), 1.36 / np.sqrt(shape.rows)
    return float(gaps.max()), bool((gaps > np.maximum(POOR_SHAPE, chance)).any())


@remembered
def _observed(fit: Fit, arm: int) -> tuple[Floats, Floats]:
    """An arm's outcomes in rising order, and their weights."""
    rows = in_arm(fit, arm) & (fit.sampling.row_weights > 0)
    order = np.argsort(y := fit.require_study().response[rows])
    return y[order], fit.sampling.row_weights[rows][order]


@remembered
def _residuals(fit: Fit, arm: int) -> Floats:
    """Up to a constant: of the outcome, or of the log of a two-part fit's positive amounts."""
    y, outcome = fit.require_study().response, continuous(fit)
    rows = in_arm(fit, arm) & ((y > 0) | (not outcome.two_part))
    fitted = outcome.locations[arm].mean(axis=1, dtype=float)[rows]
    return (np.log(y[rows]) if outcome.two_part else y[rows]) - fitted


def _tilted_weights(y: Floats, own: Floats, k: float, omega: float, two_part: bool) -> Floats:
    if not two_part:
        return softmax(k * y + np.log(own))
    positive = y > 0
    chance = tilted_chance(np.array(own @ positive / own.sum()), omega)
    weights = (1 - chance) * own / (own[~positive].sum() or 1)
    weights[positive] = chance * softmax(k * np.log(y[positive]) + np.log(own[positive]))
    return weights
