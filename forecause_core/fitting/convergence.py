"""Have the chains run long enough for one quantity?"""

from dataclasses import dataclass

import numpy as np

from forecause_core.support.arrays import Floats

MAX_RHAT = 1.05
MIN_EFFECTIVE_DRAWS = 200


@dataclass(frozen=True)
class Convergence:
    """Rank-normalised R-hat and bulk effective sample size (Vehtari and others, 2021)."""

    rhat: float
    effective_draws: float

    @classmethod
    def of(cls, chains: Floats) -> "Convergence":
        """From draws shaped (chains, draws)."""
        from arviz_stats.base import array_stats

        if np.ptp(chains) == 0:
            return cls(1.0, float(chains.size))
        return cls(float(array_stats.rhat(chains)), float(array_stats.ess(chains)))

    @property
    def enough(self) -> bool:
        return self.rhat < MAX_RHAT and self.effective_draws >= MIN_EFFECTIVE_DRAWS
