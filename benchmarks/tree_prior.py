"""Does stochtree's inexact grow/prune ratio matter here? python -m benchmarks.tree_prior

Draw a forest from the exact prior, simulate data from it, and fit it under that same prior. An
exact sampler's 95% intervals then cover 95% of the time, and its z-scores have SD 1.
"""

import argparse

import numpy as np
from scipy.special import ndtr

from benchmarks.common import header, row
from forecause_core.fitting.forests.base import MIN_LEAF, ForestPrior
from forecause_core.fitting.probit import latent_noise
from forecause_core.support.arrays import Floats, Indices
from tests.oracles.fixed_forest import FixedForest

PRIOR = ForestPrior(trees=30, sd=0.7)


def prior_tree(x: Floats, rows: Indices, depth: int, random: np.random.Generator) -> Floats:
    """One tree's values at ``rows``, and zero elsewhere."""
    if len(rows) >= 2 * MIN_LEAF and random.random() < PRIOR.alpha / (1 + depth) ** PRIOR.beta:
        column = x[rows, random.integers(x.shape[1])]
        left = column <= random.uniform(column.min(), column.max())
        if MIN_LEAF <= left.sum() <= len(rows) - MIN_LEAF:
            return sum(prior_tree(x, rows[side], depth + 1, random) for side in (left, ~left))
    values = np.zeros(len(x))
    values[rows] = random.normal(0, PRIOR.leaf_variance**0.5)
    return values


def replication(rows: int, seed: int) -> list[float]:
    random = np.random.default_rng(seed)
    x = random.uniform(size=(rows, 5))
    truth = ndtr(sum(prior_tree(x, np.arange(rows), 0, random) for _ in range(PRIOR.trees)))
    events, forest, draws = random.random(rows) < truth, FixedForest(x, PRIOR, random), []
    for _ in range(1300):
        forest.update(latent_noise(forest.fitted, events, random))
        draws.append(forest.fitted)
    risks = ndtr(draws[300:])
    lower, upper = np.quantile(risks, [0.025, 0.975], axis=0)
    weights = np.where(x[:, 0] > 0.5, 1, -1) / rows
    gaps = risks @ weights
    return [
        np.mean((lower <= truth) & (truth <= upper)),
        (gaps.mean() - truth @ weights) / gaps.std(),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=100)
    count = parser.parse_args().replications
    header("Rows", "Rows covered", "A contrast of averages covered", "SD of its z-score")
    for rows in (200, 1600):
        covered, z = np.transpose([replication(rows, seed) for seed in range(count)])
        row(
            f"{rows:,}",
            f"{100 * covered.mean():.1f}% ± {100 * covered.std() / count**0.5:.1f}",
            f"{np.mean(np.abs(z) < 1.96):.0%}",
            f"{z.std():.2f} ± {(2 * count) ** -0.5:.2f}",
        )


if __name__ == "__main__":
    main()
