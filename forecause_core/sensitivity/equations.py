"""Solve the model's three equations: for one point, or along whole rows of a grid.

With E the average over the confounder, v its push on treatment and t its push on the outcome::

    e = E[Φ(g + v)]      p1 = E[Φ(b1 + t) | treated]      p0 = E[Φ(b0 + t) | control]

Each is strictly increasing in its one new unknown, so the solution exists and is unique. What is
wanted is the risk that the data never show: m1 = E[Φ(b1 + t) | control], the controls' risk had
they been treated, and m0 = E[Φ(b0 + t) | treated]. Probabilities travel as logits, built from
separate sums for p and 1 - p, so that both tails stay accurate.
"""

import math

import numpy as np
from numba import njit

from forecause_core.arrays import Floats

compiled = njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "arcp", "nsz"}
)


@compiled
def cdf(x: float) -> float:
    return 0.5 * math.erfc(-x / math.sqrt(2.0))


@compiled
def root(pushes: Floats, weights: Floats, probit: float, start: float) -> float:
    """The x at which the weighted mean of Φ(x + pushes) is Φ(probit), by bracketed Newton steps."""
    target = math.log(cdf(probit) / cdf(-probit))
    low, high = probit - pushes.max(), probit - pushes.min()
    x = min(max(start, low), high)
    for _ in range(100):
        below = above = slope = 1e-300
        for j in range(len(pushes)):
            z = x + pushes[j]
            tail = 0.0
            if abs(z) < 10.0:
                tail = cdf(-abs(z))
                slope += weights[j] * math.exp(-0.5 * z * z)
            below += weights[j] * (tail if z < 0 else 1 - tail)
            above += weights[j] * (1 - tail if z < 0 else tail)
        miss = math.log(below / above) - target
        step = miss / (slope * (1 / below + 1 / above) / math.sqrt(2 * math.pi))
        if abs(step) < 1e-4:  # The step about to be taken leaves an error near its square.
            return x - step
        low, high = (low, x) if miss > 0 else (x, high)
        x = x - step if low < x - step < high else 0.5 * (low + high)
    return x


@compiled
def treatment_indices(pushes: Floats, weights: Floats, probits: Floats) -> Floats:
    """g for each of an evenly rising run of propensity probits."""
    g = np.empty(len(probits))
    for i in range(len(g)):
        g[i] = root(pushes, weights, probits[i], 2 * g[i - 1] - g[i - 2] if i > 1 else probits[i])
    return g


@compiled
def unseen_risk(rule: Floats, arm: int, propensity: float, risk: float) -> float:
    """m1 or m0 at one pair of probits. ``rule`` has rows v, t and the weights."""
    v, t, weights = rule[0], rule[1], rule[2]
    g = root(v, weights, propensity, propensity)
    side = 1.0 if arm == 1 else -1.0
    seen = np.empty(len(v))
    for j in range(len(v)):
        seen[j] = weights[j] * cdf(side * (g + v[j]))
    b = root(t, seen, risk, risk)
    total = 0.0
    for j in range(len(v)):
        total += weights[j] * cdf(-side * (g + v[j])) * cdf(b + t[j])
    return min(total / cdf(-side * propensity), 1.0)


@compiled
def cubic_weights(t: float) -> tuple[float, float, float, float]:
    """Lagrange weights on nodes -1, 0, 1 and 2 for the point t."""
    inner, outer = t * (t - 1) / 6, (t + 1) * (t - 2) / 2
    return -inner * (t - 2), outer * (t - 1), -outer * t, inner * (t + 1)


@compiled
def _cubic(values: Floats, j: int, t: float) -> float:
    a, b, c, d = cubic_weights(t)
    return a * values[j - 1] + b * values[j] + c * values[j + 1] + d * values[j + 2]


@compiled
def invert(seen: Floats, unseen: Floats, targets: Floats) -> Floats:
    """Along each row, the value of ``unseen`` where ``seen`` reaches each rising target.

    Both are (propensities, b), on an even grid of b, along which they are smooth for any density.
    """
    out = np.empty((len(seen), len(targets)))
    for i in range(len(seen)):
        x, y, j = seen[i], unseen[i], 1
        for n in range(len(targets)):
            while j < len(x) - 3 and x[j + 1] < targets[n]:
                j += 1
            run = 1 / max(x[j + 1] - x[j], 1e-12)
            t = min(max((targets[n] - x[j]) * run, 0.0), 1.0)
            for _ in range(2):
                t = min(max(t + (targets[n] - _cubic(x, j, t)) * run, 0.0), 1.0)
            out[i, n] = _cubic(y, j, t)
    return out
