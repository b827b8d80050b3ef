"""Time the solver and what is built on it, at paper size: python -m benchmarks.solver"""

import argparse
import itertools
from dataclasses import replace

import numpy as np
from scipy.integrate import quad
from scipy.optimize import minimize
from scipy.special import ndtr, ndtri

import forecause_core as fc
from benchmarks.common import fitted, header, median_seconds, row, seconds
from forecause_core.assumptions.confounder.averages import average_risks
from forecause_core.confounders import SKEWED_MIXTURE, SYMMETRIC_MIXTURE, Confounder
from forecause_core.sensitivity.exploring import warm_up

FAMILIES = [
    fc.Normal(0.5),
    fc.Normal(3),
    fc.Sharkfin(1, 0.1),
    fc.Sharkfin(3, 0.95),
    fc.Laplace(1),
    fc.Laplace(3),
    SKEWED_MIXTURE,
    SYMMETRIC_MIXTURE,
    SKEWED_MIXTURE.with_sd(1.5),
]
NUDGES = (1 - 1e-6 * step for step in itertools.count(1))


def the_papers_way(e: float, p1: float, p0: float, sd: float = 0.5) -> None:
    """Nelder-Mead on the three joint probabilities, each by adaptive quadrature."""

    def mean(h):  # noqa: ANN001, ANN202
        total = quad(lambda u: h(u) * np.exp(-0.5 * (u / sd) ** 2), -np.inf, np.inf)[0]
        return total / (sd * np.sqrt(2 * np.pi))

    def loss(point: np.ndarray) -> float:
        g, b1, b0 = point
        model = [
            mean(lambda u: ndtr(g + u) * ndtr(b1 + u)),
            mean(lambda u: ndtr(g + u) * ndtr(-b1 - u)),
            mean(lambda u: ndtr(-g - u) * ndtr(b0 + u)),
        ]
        return float(np.sum((ndtri(model) - ndtri([e * p1, e * (1 - p1), (1 - e) * p0])) ** 2))

    minimize(loss, ndtri([e, p1, p0]), method="Nelder-Mead")


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    fit = fitted(20_773)
    warm_up()

    def solve(confounder: Confounder) -> object:
        effects = fc.solve(fit, confounder.with_sd(confounder.sd * next(NUDGES)))
        return effects.risk_difference, effects.to_frame()

    array = np.ascontiguousarray(fit.probits[1].T, dtype=float)
    baseline = median_seconds(lambda: ndtr(array))
    header("Confounder", "Solve (ms)", f"Share of one ndtr pass ({1000 * baseline:.0f} ms)")
    times = [median_seconds(lambda f=f: solve(f)) for f in FAMILIES]
    for family, taken in zip(FAMILIES, times, strict=True):
        row(family.describe(), f"{1000 * taken:.0f}", f"{taken / baseline:.2f}")

    slow = np.mean(
        [seconds(lambda i=i: the_papers_way(*fit.mean_probabilities[:, i])) for i in range(20)]
    )
    print(
        f"\nThe paper's way: {1000 * slow:.0f} ms a row and draw, "
        f"{slow * array.size / times[0]:,.0f} times as long."
    )

    weights = median_seconds(lambda: average_risks(copy := replace(fit), copy.target(), []), 3)
    header("Step", "ms", "Solves", "With the once-a-fit weights")
    for shape in (fc.Normal(1), fc.Laplace(1), SKEWED_MIXTURE):
        one = median_seconds(lambda shape=shape: solve(shape.with_sd(0.5)))
        steps = {
            "Curve, band and tipping points": lambda f, s: (
                fc.curve(f, s).to_frame(),
                fc.tipping_point(f, s),
            ),
            "Contour": fc.contour,
        }
        if shape == fc.Normal(1):
            steps["Shape search"] = lambda f, s: fc.search_shapes(f, 0.5)
        for name, step in steps.items():
            fresh = [replace(fit) for _ in range(3)]
            for copy in fresh:
                average_risks(copy, copy.target(), []), fc.solve(copy, shape)
            taken = np.median([seconds(lambda f=f, s=shape, step=step: step(f, s)) for f in fresh])
            ratios = (f"{time / one:.1f}" for time in (taken, taken + weights))
            row(f"{name}, {shape.shape_name()}", f"{1000 * taken:.0f}", *ratios)


if __name__ == "__main__":
    main()
