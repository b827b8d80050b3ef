"""The model's equations for one row, by adaptive quadrature and root finding.

Shares no code with the solver: the densities are written out again from their definitions.
"""

import math

from scipy.integrate import quad
from scipy.optimize import brentq


def cdf(x):
    return 0.5 * math.erfc(-x / math.sqrt(2))


def bell(x):
    return math.exp(-x * x / 2) / math.sqrt(2 * math.pi)


def pieces(fields):
    """The density as (mass, centre, scale, standard density, low, high) pieces."""
    if fields["family"] == "normal":
        return [(1, 0, fields["sd"], bell, -9, 9)]
    if fields["family"] == "laplace":
        scale = fields["sd"] / math.sqrt(2)
        return [(0.5, 0, side * scale, lambda x: math.exp(-x), 0, 36) for side in (-1, 1)]
    if fields["family"] == "sharkfin":
        q = fields["q"]
        r = (1 - q) / q
        s = fields["sd"] / math.sqrt(q + (1 - q) * r * r - 2 / math.pi * ((1 - q) * r - q) ** 2)
        return [(2 * q, 0, -s, bell, 0, 9), (2 * (1 - q), 0, s * r, bell, 0, 9)]
    parts = zip(fields["weights"], fields["means"], fields["sds"], strict=True)
    return [(w, m, s, bell, -9, 9) for w, m, s in parts]


def expectation(confounder):
    parts = pieces(confounder.to_dict())

    def piece(h, centre, scale, density, low, high):
        def integrand(x):
            return h(centre + scale * x) * density(x)

        breaks = [low + (high - low) * i / 6 for i in range(1, 6)]
        return quad(integrand, low, high, points=breaks, epsabs=1e-14, epsrel=1e-8, limit=200)[0]

    return lambda h: sum(mass * piece(h, *rest) for mass, *rest in parts)


def risks(confounder, e, p1, p0, k=1.0):
    """(B1, B0): the risks if treated and if not."""
    mean = expectation(confounder)

    def root(weight, slope, target):
        def miss(x):
            return mean(lambda u: weight(u) * cdf(x + slope * u)) - target

        return brentq(miss, -150, 150, xtol=1e-8)

    g = root(lambda u: 1, 1, e)
    b1 = root(lambda u: cdf(g + u), k, e * p1)
    b0 = root(lambda u: cdf(-g - u), k, (1 - e) * p0)
    return mean(lambda u: cdf(b1 + k * u)), mean(lambda u: cdf(b0 + k * u))
