"""Does a continuous outcome's model describe the data, and how far does a tilt stretch it?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

from forecause_core.arrays import Floats
from forecause_core.fitting.continuous import ARMS, ContinuousFit
from forecause_core.sensitivity.potential import tilted_chance
from forecause_core.sensitivity.solver import POPULATIONS
from forecause_core.sensitivity.tilting import Tilted, solve

# A fitted CDF further than this from the observed one, beyond chance, describes it poorly.
POOR_SHAPE = 0.05
FEW_ROWS = 30


@dataclass(frozen=True)
class Reweighted:
    """The tilt applied to the observed outcomes themselves, with no model and no covariates.

    ``zero_shares`` is the share of outcomes at zero if treated, and if not.
    """

    mean_difference: float
    median_difference: float
    zero_shares: tuple[float, float]


def reweighted(effects: Tilted) -> Reweighted:
    """For the same selection and population as these effects."""
    fit = effects.fit
    means, medians, zeros = [], [], []
    for arm in (0, 1):
        y = _observed(fit, arm)
        own, other = POPULATIONS[effects.population][:: 1 - 2 * arm]
        unseen = _tilted_weights(y, *effects.selection.tilts(arm), fit.two_part)
        weights = own + other * (fit.rows - len(y)) * unseen
        means.append(np.average(y, weights=weights))
        medians.append(np.quantile(y, 0.5, weights=weights, method="inverted_cdf"))
        zeros.append(float(np.average(y == 0, weights=weights)))
    mean, median = (float(treated - control) for treated, control in (means, medians))
    return Reweighted(mean, median, (zeros[0], zeros[1]))


def stretched(effects: Tilted) -> float | None:
    """If a tilt piles its weight on a few of the residuals, how many equal rows they are worth."""
    worth = []
    for arm in (0, 1):
        if POPULATIONS[effects.population][1 - arm]:
            weights = softmax(effects.selection.tilts(arm)[0] * _residuals(effects.fit, arm))
            if (rows := 1 / float(weights @ weights)) < min(FEW_ROWS, len(weights) / 2):
                worth.append(rows)
    return min(worth, default=None)


def fitted_shape(fit: ContinuousFit) -> pd.DataFrame:
    """In each arm, the observed and the fitted share of rows at or below each percentile."""

    def one(arm: int) -> pd.DataFrame:
        y = _observed(fit, arm)
        values = np.unique(np.quantile(y, np.arange(1, 100) / 100, method="lower"))
        # Rounded outcomes stand for the values around them, so count half of each tie.
        below, up_to = (np.searchsorted(y, values, side) / len(y) for side in ("left", "right"))
        observed = np.where(fit.two_part & (values == 0), up_to, (below + up_to) / 2)
        fitted = solve(fit).distributions(ARMS[arm], values).observed
        columns = {"arm": ARMS[arm], "value": values, "observed": observed, "fitted": fitted}
        return pd.DataFrame(columns | {"rows": len(y)})

    return fit.derived("fitted shape", lambda: pd.concat(map(one, (0, 1)), ignore_index=True))


def shape_gap(fit: ContinuousFit) -> tuple[float, bool]:
    """The widest gap between a fitted CDF and the observed one, and whether it is too wide."""

    def make() -> tuple[float, bool]:
        shape = fitted_shape(fit)
        gaps, chance = (shape.observed - shape.fitted).abs(), 1.36 / np.sqrt(shape.rows)
        return float(gaps.max()), bool((gaps > np.maximum(POOR_SHAPE, chance)).any())

    return fit.derived("shape gap", make)


def _observed(fit: ContinuousFit, arm: int) -> Floats:
    response = fit.require_study().response
    return fit.derived(("observed", arm), lambda: np.sort(response[fit.seen_in(arm)]))


def _residuals(fit: ContinuousFit, arm: int) -> Floats:
    """Up to a constant: of the outcome, or of the log of a two-part fit's positive amounts."""

    def make() -> Floats:
        y = fit.require_study().response
        rows = fit.seen_in(arm) & ((y > 0) | (not fit.two_part))
        fitted = fit.locations[arm].mean(axis=1, dtype=float)[rows]
        return (np.log(y[rows]) if fit.two_part else y[rows]) - fitted

    return fit.derived(("residuals", arm), make)


def _tilted_weights(y: Floats, k: float, omega: float, two_part: bool) -> Floats:
    if not two_part:
        return softmax(k * y)
    positive = y > 0
    chance = tilted_chance(positive.mean(), omega)
    weights = np.full(len(y), (1 - chance) / max((~positive).sum(), 1))
    weights[positive] = chance * softmax(k * np.log(y[positive]))
    return weights
