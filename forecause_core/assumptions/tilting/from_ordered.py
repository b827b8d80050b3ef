"""The distributions that tilting needs, read off the model of a number's whole distribution."""

import numpy as np
from scipy.special import ndtr

from forecause_core.fitting.settings import PROBIT_LIMIT, Settings
from forecause_core.outcomes.base import ARMS, TREATED
from forecause_core.outcomes.continuous import Continuous
from forecause_core.outcomes.number import Number
from forecause_core.posterior import Fit
from forecause_core.support.arrays import Floats
from forecause_core.support.memo import remembered
from forecause_core.targets import fixed_sample

_NODES, _COMPONENTS, _TAIL, _MOST_RESIDUALS = 200, 30, 3.0, 5000


@remembered
def tiltable(fit: Fit) -> Continuous:
    """Each row's mean, with normal residuals; or, with many zeros, a two-part model on logs."""
    outcome, study = fit.outcome, fit.require_study()
    assert isinstance(outcome, Number)
    ladder, y = outcome.ladder(study), study.response
    two_part = Continuous.model_for(study, Settings()) == "two_part" and not ladder.highs[0]
    origin = 0.0 if two_part else float(np.median(y))
    values = np.log(ladder.means[1:]) if two_part else ladder.means - origin
    cuts = outcome.cuts[:, ladder.codes[:-1]].astype(float)
    locations, packed = np.empty_like(outcome.locations), []
    for arm in ARMS:
        for d in range(fit.draws):
            own = outcome.locations[arm, :, d]
            nodes = np.linspace(own.min(), own.max() + 1e-6, _NODES)
            passing = ndtr(nodes[:, None] - cuts[arm, :, d]).clip(1e-300)
            if two_part:
                passing = passing[:, 1:] / passing[:, :1]
            locations[arm, :, d] = np.interp(own, nodes, values[0] + passing @ np.diff(values))
        shown = (study.treated == (arm == TREATED)) & ((y > 0) | (not two_part))
        rows = fixed_sample(np.flatnonzero(shown & (fit.sampling.row_weights > 0)), _MOST_RESIDUALS)
        residuals = (np.log(y[rows]) if two_part else y[rows] - origin)[:, None] - locations[
            arm, rows
        ]
        # Each draw reweights the rows, so that the residuals' own uncertainty is carried.
        weights = np.random.default_rng(arm).exponential(size=residuals.shape)
        order = np.argsort(residuals, axis=0)
        weights = weights * fit.sampling.row_weights[rows][order]
        sorted_residuals = np.take_along_axis(residuals, order, axis=0)
        packed.append(_mixture(sorted_residuals, weights, _COMPONENTS if two_part else 1))
    probits = fit.probits
    if two_part:
        above_zero = (outcome.locations - cuts[:, :1]).clip(-PROBIT_LIMIT, PROBIT_LIMIT)
        probits = np.concatenate([probits, above_zero], dtype=np.float32)
    return Continuous(probits, locations, np.array(packed), np.ones((2, 2, fit.draws)), origin)


def _mixture(residuals: Floats, weights: Floats, components: int) -> Floats:
    """Sorted (rows, draws) residuals as packed ``Residuals``: a normal for each run of them."""
    # A tilt leans on the tails, so the runs are even in the normal score.
    shares = ndtr(np.linspace(-_TAIL, _TAIL, components - 1))
    starts = np.unique(np.append(0, shares * len(residuals)).astype(int))
    totals = np.add.reduceat(weights, starts)
    centres = np.add.reduceat(weights * residuals, starts) / totals
    around = residuals - np.repeat(centres, np.diff([*starts, len(residuals)]), axis=0)
    sd = np.sqrt(np.average(around**2, axis=0, weights=weights)).clip(1e-3 * residuals.std())
    unused = np.zeros((components - len(starts), len(sd)))
    return np.vstack([sd, totals, unused, centres, unused])
