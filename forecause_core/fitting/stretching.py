"""The compiled step that redraws one arm's cuts. ``cuts.Cuts`` derives the density."""

import numpy as np
from numba import njit
from numpy.random import Generator

from forecause_core.support.arrays import Floats


@njit(cache=True, error_model="numpy")
def stretch_cuts(
    cuts: Floats, diagonal: Floats, beside: Floats, pull: Floats, powers: Floats, random: Generator
) -> None:
    """Move rising ``cuts`` in place, keeping the density exp(pull'c - c'Qc / 2) Π gap^(power - 1).

    Q is tridiagonal: ``beside[k]`` joins cuts k and k + 1, and its last entry is zero. Neighbouring
    cuts hold each other in place, so runs of 1, 2, 4, ... gaps are each stretched as one, by a
    slice sampler on the log of the factor (Liu and Sabatti, 2000). Then all the cuts shift.
    """
    count = len(cuts)
    weights, direction = np.empty(count), np.empty(count)
    total = total_pull = 0.0
    for k in range(count):
        weights[k] = diagonal[k] + beside[k] + beside[k - 1]
        total, total_pull = total + weights[k], total_pull + pull[k]
    run = 1
    while run < 2 * (count - 1):
        for first in range(0, count - 1, run):
            last = min(first + run, count - 1)
            pivot = power = slope = curvature = 0.0
            for k in range(count):
                direction[k] = cuts[min(max(k, first), last)]
                pivot += direction[k] * weights[k] / total
                power += powers[k] if first <= k < last else 0.0
            for k in range(count):
                direction[k] -= pivot
            for k in range(count):
                product = diagonal[k] * direction[k] + beside[k - 1] * direction[k - 1]
                product += beside[k] * direction[min(k + 1, count - 1)]
                curvature += product * direction[k]
                slope += pull[k] * direction[k] - product * cuts[k]
            level, width = np.log(1 - random.random()), 6 / np.sqrt(power)
            low = -width * random.random()
            high = low + width
            while True:
                log_factor = low + (high - low) * random.random()
                growth = np.expm1(log_factor)
                # Written so that a NaN ends the loop.
                if not power * log_factor + growth * (slope - growth * curvature / 2) < level:
                    break
                low, high = (log_factor, high) if log_factor < 0 else (low, log_factor)
            for k in range(count):
                cuts[k] += growth * direction[k]
        run *= 2
    shift = total_pull + np.sqrt(total) * random.standard_normal()
    for k in range(count):
        shift -= weights[k] * cuts[k]
    for k in range(count):
        cuts[k] += shift / total
