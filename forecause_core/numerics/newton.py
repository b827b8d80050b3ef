"""Newton's method, for the likelihoods that we maximise ourselves."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from forecause_core.support.arrays import Floats

_STEPS = 60


@dataclass(frozen=True, eq=False)
class Point:
    """A function's ``value``, ``gradient`` and ``hessian`` where its argument is ``at``."""

    at: Floats
    value: float
    gradient: Floats
    hessian: Floats


def maximise(
    objective: Callable[[Floats], Point | None], start: Floats, tolerance: float = 0.0
) -> Point | None:
    """Climb from ``start``. The objective gives None out of bounds; so does a climb that stalls.

    A last step of under ``tolerance`` standard errors is taken without evaluating where it lands.
    """
    point = objective(start)
    for _ in range(_STEPS):
        if point is None:
            break
        step = _uphill(point)
        # Twice the gain still to be had; its root is the distance left, in standard errors.
        gain = point.gradient @ step
        if gain < 1e-9:
            return point
        if gain < tolerance**2:
            return Point(point.at + step, point.value + gain / 2, 0 * step, point.hessian)
        floor = point.value - 1e-12 * abs(point.value)
        trials = map(objective, point.at + 0.5 ** np.arange(14)[:, None] * step)
        point = next((trial for trial in trials if trial and trial.value >= floor), None)
    return None


def _uphill(point: Point) -> Floats:
    try:
        return linalg.cho_solve(linalg.cho_factor(-point.hessian), point.gradient)
    except linalg.LinAlgError:
        curvatures, axes = linalg.eigh(-point.hessian)
        return axes @ (axes.T @ point.gradient / np.maximum(np.abs(curvatures), 1e-8))
