"""Average risks at a cost that does not grow with the rows.

An average of interpolated values is linear in the table. So each draw's interpolation weights are
summed over the rows once, and a confounder then costs one small table and one matrix product.
The zero floor and the mean of ratios are not linear, and are not offered here.
"""

import numpy as np
from scipy.special import ndtr

from forecause_core.arrays import Floats
from forecause_core.fitting.draws import Fit
from forecause_core.sensitivity.equations import compiled, cubic_weights
from forecause_core.sensitivity.solver import POPULATIONS
from forecause_core.sensitivity.surfaces import Grid, tabulate
from forecause_core.threads import in_threads

# Above this many rows, summed weights give the averages sooner than a pass over the draws. They
# then serve the headline as well as the curves, on a finer grid.
LARGE = 25_000
_DRAWS_PER_TASK = 16  # One cache line of a row's draws.


class Averager:
    """Cubic interpolation weights for one fit, over all of its rows."""

    def __init__(self, fit: Fit) -> None:
        grid = self._grid = Grid.covering(fit.extent, 16 if fit.rows > LARGE else 8)
        shape = (len(grid.propensity), len(grid.risk))

        def work(first: int) -> Floats:
            weights = np.zeros((2, min(_DRAWS_PER_TASK, fit.draws - first), *shape))
            _spread(fit.probits, first, grid.propensity[0], grid.risk[0], grid.per_unit, weights)
            return weights.reshape(2, -1, shape[0] * shape[1]) / fit.rows

        weights = np.concatenate(in_threads(work, range(0, fit.draws, _DRAWS_PER_TASK)), axis=1)
        self._used = np.flatnonzero(weights.any(axis=(0, 1)))
        self._weights = weights[:, :, self._used].astype(np.float32)
        self._mean_weights = self._weights.mean(axis=1, keepdims=True)

    @classmethod
    def of(cls, fit: Fit) -> "Averager":
        return fit.derived("averager", lambda: cls(fit))

    def risks(self, rules: list[Floats], population: str, mean_only: bool = False) -> Floats:
        """A population's risks if treated and if not, shaped (2, rules, draws).

        With ``mean_only`` the draws are pooled into one, which is cheaper still.
        """
        of_treated, of_controls = POPULATIONS[population]
        grid = self._grid
        treated = of_treated * ndtr(grid.propensity)[:, None]
        controls = of_controls * ndtr(-grid.propensity)[:, None]
        seen, unseen = np.array([treated, controls]), np.array([controls, treated])
        tables = [seen * ndtr(grid.risk) + unseen * tabulate(r, grid, step=0.25) for r in rules]
        tables.append(np.broadcast_to(treated + controls, (2, len(treated), len(grid.risk))))
        columns = np.stack([t.reshape(2, -1)[:, self._used] for t in tables], 1, dtype=np.float32)
        weights = self._mean_weights if mean_only else self._weights
        sums = (columns @ weights.transpose(0, 2, 1)).astype(float)
        return (sums[:, :-1] / sums[:, -1:]).clip(1e-30, 1)


@compiled
def _spread(
    probits: Floats, first: int, first_e: float, first_p: float, per_unit: int, weights: Floats
) -> None:
    """Add every row's 4 x 4 weights to (arm, draw, propensity, risk), from draw ``first`` on."""
    for row in range(probits.shape[1]):
        for d in range(weights.shape[1]):
            x = (probits[0, row, first + d] - first_e) * per_unit
            i = np.uint32(x)
            down = cubic_weights(x - i)
            for arm in range(2):
                y = (probits[1 + arm, row, first + d] - first_p) * per_unit
                j = np.uint32(y)
                across = cubic_weights(y - j)
                for a in range(4):
                    for b in range(4):
                        weights[arm, d, np.uint64(i + a - 1), np.uint64(j + b - 1)] += (
                            down[a] * across[b]
                        )
