"""Solve the model's three equations, by inverting them from even grids of g and b.

With E the average over the confounder, and v and t its shifts of the two indices::

    e = E[Φ(g + v)]      p1 = E[Φ(b1 + t) | treated]      p0 = E[Φ(b0 + t) | control]

Each is strictly increasing in its one new unknown, so the solution exists and is unique. What is
wanted is the risk that the data never show: m1 = E[Φ(b1 + t) | control], the controls' risk had
they been treated, and m0 = E[Φ(b0 + t) | treated]. Probabilities travel as logits, built from
separate sums for p and 1 - p, so that both tails stay accurate. In g and b they are smooth
for any density, so cubic interpolation serves.
"""

import math

import numpy as np
from numba import njit

from forecause_core.support.arrays import Floats

compiled = njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "arcp", "nsz"}
)


@compiled
def cubic_weights(t: float) -> tuple[float, float, float, float]:
    """Lagrange weights on nodes -1, 0, 1 and 2 for the point t."""
    inner, outer = t * (t - 1) / 6, (t + 1) * (t - 2) / 2
    return -inner * (t - 2), outer * (t - 1), -outer * t, inner * (t + 1)


@compiled
def cubic_slopes(t: float) -> tuple[float, float, float, float]:
    """The derivatives of ``cubic_weights`` in t."""
    s = t * t / 2
    return t - s - 1 / 3, 3 * s - 2 * t - 1 / 2, 1 + t - 3 * s, s - 1 / 6


@compiled
def _cubic(values: Floats, j: int, t: float) -> float:
    a, b, c, d = cubic_weights(t)
    return a * values[j - 1] + b * values[j] + c * values[j + 1] + d * values[j + 2]


@compiled
def _crossing(values: Floats, j: int, target: float) -> float:
    """How far from node j to the next the cubic through rising ``values`` reaches ``target``."""
    run = 1 / max(values[j + 1] - values[j], 1e-12)
    t = min(max((target - values[j]) * run, 0.0), 1.0)
    for _ in range(3):
        t = min(max(t + (target - _cubic(values, j, t)) * run, 0.0), 1.0)
    return t


@compiled
def invert(known: Floats, wanted: Floats, targets: Floats) -> Floats:
    """Along each row, the value of ``wanted`` where ``known`` reaches each rising target."""
    out = np.empty((len(known), len(targets)))
    for i in range(len(known)):
        x, y, j = known[i], wanted[i], 1
        for n in range(len(targets)):
            while j < len(x) - 3 and x[j + 1] < targets[n]:
                j += 1
            out[i, n] = _cubic(y, j, _crossing(x, j, targets[n]))
    return out


@compiled
def unseen_risks(
    chances: Floats, seen: Floats, unseen: Floats, e: Floats, p: Floats, out: Floats
) -> None:
    """Fill each NaN of ``out`` with m1 or m0 at that place's probits ``e`` and ``p``.

    ``chances`` holds the propensity's logit along an even grid of g. ``seen`` and ``unseen`` hold
    the logits of the risk in this arm and in the other, on that grid by an even grid of b.
    """
    known, wanted = np.empty(4), np.empty(4)
    for d in range(len(out)):
        if not np.isnan(out[d]):
            continue
        target = _logit(e[d])
        i = min(max(int(np.searchsorted(chances, target)) - 1, 1), len(chances) - 3)
        weights = cubic_weights(_crossing(chances, i, target))
        target, j, beyond = _logit(p[d]), 1, seen.shape[1] - 2
        while beyond - j > 1:
            middle = (j + beyond) // 2
            below = _between_rows(seen, i, weights, middle) < target
            j, beyond = (middle, beyond) if below else (j, middle)
        for n in range(4):
            known[n] = _between_rows(seen, i, weights, j + n - 1)
            wanted[n] = _between_rows(unseen, i, weights, j + n - 1)
        out[d] = 1 / (1 + math.exp(-_cubic(wanted, 1, _crossing(known, 1, target))))


@compiled
def _between_rows(table: Floats, i: int, weights: tuple, j: int) -> float:
    a, b, c, d = weights
    return a * table[i - 1, j] + b * table[i, j] + c * table[i + 1, j] + d * table[i + 2, j]


@compiled
def normal_cdf(x: float) -> float:
    return 0.5 * math.erfc(-x / math.sqrt(2.0))


@compiled
def _logit(probit: float) -> float:
    tail = 0.5 * math.erfc(abs(probit) / math.sqrt(2.0))
    return math.copysign(math.log((1 - tail) / tail), probit)
