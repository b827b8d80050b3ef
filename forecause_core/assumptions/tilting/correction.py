"""The correction of a continuous outcome's means for a study design. See ``assumptions.design``."""

import numpy as np
from scipy.special import ndtr

from forecause_core.assumptions import design
from forecause_core.assumptions.tilting.distributions import in_blocks, row_means
from forecause_core.assumptions.tilting.selection import continuous
from forecause_core.outcomes.base import ARMS, TREATED
from forecause_core.posterior import Fit
from forecause_core.support.arrays import Floats
from forecause_core.support.memo import remembered
from forecause_core.targets import Target


@remembered
def doubly_robust_means(fit: Fit, target: Target) -> Floats:
    """The target's means if treated and if not with no selection, shaped (2, draws).

    A row's own outcome counts as it is. The other arm's rows take the model's mean, corrected by
    this arm's residuals, each weighted by the odds of having been in the other arm.
    """
    seen, sums, sizes = design.observed(fit), np.zeros((2, fit.draws)), np.zeros(fit.draws)
    for rows in in_blocks(target.rows, fit.draws):
        weights = target.within(rows).weights[:, None] * seen.multipliers[seen.units[rows]]
        sizes += target.counts(seen.arms[rows] == TREATED) @ weights
        y, unseen = seen.response[rows, None], np.zeros(len(rows), bool)
        for arm in ARMS:
            means = row_means(continuous(fit), arm, rows, unseen)
            chance = ndtr(fit.probits[0, rows] * (1 if arm == TREATED else -1), dtype=float)
            odds = (1 - chance) / np.maximum(chance, seen.least_chances[arm])
            own, other = target.arm_shares[arm], target.arm_shares[1 - arm]
            if_shown = own * y + other * odds * (y - means)
            scores = np.where(seen.arms[rows, None] == arm, if_shown, other * means)
            sums[arm] += (weights * scores).sum(axis=0)
    return design.widened(fit, target, sums / sizes)
