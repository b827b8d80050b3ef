"""P(event | x) = Φ(linear terms + forests), sampled through Albert and Chib's latent normals."""

import numpy as np
from scipy.special import ndtr, ndtri

from forecause_core.arrays import Flags, Floats
from forecause_core.fitting.forest import Forest
from forecause_core.fitting.linear import Linear


class Probit:
    """Predicts for every row, and learns from those in ``seen``."""

    def __init__(
        self, linear: Linear, forests: list[Forest], seen: Flags, random: np.random.Generator
    ) -> None:
        self.linear, self.forests, self._seen, self._random = linear, forests, seen, random
        if not seen.all():
            self.use_rows(seen)

    @property
    def index(self) -> Floats:
        return sum((forest.fitted for forest in self.forests), self.linear.fitted)

    def use_rows(self, used: Flags) -> None:
        """Narrow the rows learnt from, until the next call."""
        self.linear.use_rows(used & self._seen)
        for forest in self.forests:
            forest.use_rows(used & self._seen)

    def update(self, events: Flags, trees: bool = True) -> None:
        """Redraw the latent normals, the linear part and, unless told not to, the trees."""
        residual = latent_noise(self.index, events, self._random)
        self.linear.update(residual)
        for forest in self.forests if trees else []:
            forest.update(residual)


def latent_noise(index: Floats, events: Flags, random: np.random.Generator) -> Floats:
    """Standard normal noise, given that index + noise is positive exactly where ``events`` is."""
    # A plain draw usually lands on the right side, and costs a fraction of inverting the CDF.
    noise = random.standard_normal(len(index))
    missed = np.flatnonzero((noise > -index) != events)
    sign = 2.0 * events[missed] - 1
    mass = ndtr(np.maximum(sign * index[missed], -30)) * (1 - random.random(len(missed)))
    noise[missed] = -sign * np.minimum(ndtri(mass), 8.5)
    return noise
