"""Plant a known effect and confounder on a user's own covariates."""

import math

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from forecause_core.confounders import Confounder, Normal
from forecause_core.posterior import Fit, require_fit
from forecause_core.simulation.designs import Simulation, plant, risk
from forecause_core.support.arrays import Floats
from forecause_core.support.errors import ForecauseError

_NORMAL = Normal(0.5)


def simulate_like(
    fit: Fit, risk_difference: float = 0.0, confounder: Confounder = _NORMAL, seed: int = 0
) -> Simulation:
    """A new treatment and outcome for the fit's rows, with this average effect.

    The chance of treatment and the untreated risk follow one posterior draw of the fitted surfaces,
    which is rougher, and so a fairer test, than their mean. The effect is the same for every row on
    the probit scale.
    """
    require_fit(fit).require_yes_no()
    random = np.random.default_rng(seed)
    propensity, _, untreated = fit.probits[:, :, random.integers(fit.draws)].astype(float)
    stretch = math.sqrt(1 + confounder.sd**2)
    base = float(ndtr(untreated).mean())
    if not 0.001 < base + risk_difference < 0.999:
        raise ForecauseError(
            f"The untreated risk is {base:.1%}, so it cannot change by {100 * risk_difference:+g} "
            "points. Plant a smaller effect."
        )

    def shifted(index: Floats, mean: float) -> Floats:
        return index + brentq(lambda shift: risk(index + shift, confounder).mean() - mean, -99, 99)

    g = shifted(stretch * propensity, float(ndtr(propensity).mean()))
    b0 = shifted(stretch * untreated, base)
    b1 = shifted(b0, base + risk_difference) if risk_difference else b0
    return plant(fit.require_study().covariates, g, b0, b1, confounder, random)
