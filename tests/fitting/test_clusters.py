"""The clusters' intercepts, against exact posteriors."""

import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import multivariate_normal, norm

from forecause_core.fitting.clusters import ClusteredTerms
from forecause_core.fitting.groups import Groups
from forecause_core.fitting.probit import ProbitSampler
from tests.fitting.test_samplers import assert_matches

SIZES = [1, 2, 2, 4, 6, 6, 9]
CODES = np.repeat(np.arange(len(SIZES)), SIZES)


def terms(matrix, random):
    return ClusteredTerms(matrix, [1.5], [], random, Groups(CODES), between=slice(0))


@pytest.mark.parametrize("overrelaxation", [0.0, 0.85])
def test_with_normal_noise_the_draws_match_the_mixed_models_posterior(overrelaxation):
    random, noise = np.random.default_rng(0), 0.4
    x = random.normal(size=7)[CODES] + 0.3 * random.normal(size=30)
    y = 0.5 * x + random.normal(size=7)[CODES] + noise**0.5 * random.normal(size=30)
    used = np.arange(30) % 4 > 0  # Which leaves the first cluster with no row.
    model, residual, draws = terms(x[:, None], random), y.copy(), []
    model.use_rows(~used)
    model.use_rows(used)
    for _ in range(6000):
        model.update(residual, noise, overrelaxation)
        draws.append([model.coefficients[0], model.sd])
    np.testing.assert_allclose(residual + model.fitted, y, atol=1e-9)

    slopes, sds = np.linspace(-4, 5, 181), np.arange(0.01, 4, 0.02)
    together, errors = CODES[used, None] == CODES[used], y[used] - slopes[:, None] * x[used]
    covariances = (noise * np.eye(used.sum()) + sd**2 * together for sd in sds)
    likelihood = np.array([multivariate_normal(cov=own).pdf(errors) for own in covariances])
    grid = np.meshgrid(slopes, sds)
    posterior = likelihood * norm.pdf(grid[0], 0, 1.5) * norm.pdf(grid[1])
    for sampled, values in zip(np.transpose(draws), grid, strict=True):
        assert_matches(sampled, values, posterior)


def test_a_probits_marginal_chance_and_sd_match_quadrature_when_most_clusters_are_unanimous():
    events = np.isin(CODES, [1, 4, 6]) | np.isin(np.arange(30), [5, 15])
    used, random = np.arange(30) != 15, np.random.default_rng(0)
    model, draws = ProbitSampler(terms(np.ones((30, 1)), random), [], used, random), []
    for _ in range(8000):
        model.update(events)
        draws.append([ndtr(model.marginal()[0]), model.linear.sd])

    mean, sd = np.meshgrid(np.linspace(-5, 5, 101), np.arange(0.025, 5, 0.05))
    z = np.linspace(-5, 5, 201)
    chance, posterior = (
        ndtr(mean[..., None] + sd[..., None] * z),
        norm.pdf(mean, 0, 1.5) * norm.pdf(sd),
    )
    for yes, no in zip(*(np.bincount(CODES, used & own) for own in (events, ~events)), strict=True):
        posterior *= (chance**yes * (1 - chance) ** no) @ norm.pdf(z)
    exact = [chance @ norm.pdf(z) / norm.pdf(z).sum(), sd]
    for sampled, values in zip(np.transpose(draws), exact, strict=True):
        assert_matches(sampled, values, posterior)
