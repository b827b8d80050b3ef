from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize

from forecause_core.methods.altonji import assess, equal_selection, implied_bias
from forecause_core.methods.biprobit import biprobit
from forecause_core.methods.bivariate import log_orthant
from forecause_core.methods.oster import oster
from forecause_core.methods.sample import Sample

PRINTED = 5e-5  # Half the last of four printed decimals.


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [("math12", (1.6232, 7.0065, 0.2317)), ("hsgrad", (0.5535, 1.3616, 0.4065))],
)
def test_catholic_schools_ratio(catholic, outcome, expected):
    result = implied_bias(catholic[outcome])
    assert (result.coefficient, result.bias, result.ratio) == pytest.approx(expected, abs=PRINTED)


def test_catholic_schools_equal_selection(catholic):
    fit = assess(catholic["hsgrad"]).detail.equal
    found = fit.rho.estimate, fit.coefficient.estimate
    assert found == pytest.approx((0.7149, -1.4283), abs=PRINTED)
    assert fit.log_likelihood == pytest.approx(-2822.870, abs=10 * PRINTED)


def test_frontier_ratio(frontier):
    assert implied_bias(frontier, ["statea"]).ratio == pytest.approx(-1.704, abs=10 * PRINTED)


def test_linear_ratio_is_osters_delta(simulate):
    sample = Sample.of(simulate(continuous=True))
    expected = oster(sample, resamples=0).moments.delta_for(0, rmax=1)
    assert implied_bias(sample).ratio == pytest.approx(expected)


def test_equal_selection_against_a_general_optimiser(simulate):
    sample = Sample.of(simulate(rho=0.25))
    x, t, y = np.c_[np.ones(sample.rows), sample.terms], sample.treatment, sample.response

    def loss(at):
        first, second = x @ at[:4], x @ at[4:8]
        rho = np.clip(np.cov(first, second)[0, 1] / second.var(ddof=1), -0.99, 0.99)
        q, s = 2 * t - 1, 2 * y - 1
        return -log_orthant(q * first, s * (second + at[8] * t), q * s * rho).sum()

    slow = optimize.minimize(loss, [0, 0.3, 0.4, 0, -0.3, 0.7, -0.2, 0, 0.5], jac="3-point")
    steps = np.eye(9) * 1e-3
    curvature = [
        [sum(a * b * loss(slow.x + a * i + b * j) for a in (1, -1) for b in (1, -1)) for j in steps]
        for i in steps
    ]
    error = np.sqrt(np.linalg.inv(np.array(curvature) / 4e-6)[8, 8])
    fit = equal_selection(biprobit(sample))
    # The general optimiser's stopping rule and the differences keep about four digits.
    found = fit.coefficient.estimate, fit.coefficient_error, fit.log_likelihood
    assert found == pytest.approx((slow.x[8], error, -slow.fun), abs=2e-4)


def test_no_solution_when_covariates_drive_treatment_far_more_than_outcome():
    generator = np.random.default_rng(0)
    x, u, e = generator.normal(size=(3, 3000))
    t = -2 * x + u > 0
    result = assess(Sample.from_arrays(0.8 * x + 0.5 * t + e > 0, t, x)).detail
    assert result.equal is None
    assert "no solution" in result.unsolved


def test_perfectly_predicted_rows_do_not_inflate_the_index(simulate):
    study = simulate()
    marked = (study.response == 1) & (np.arange(study.rows) < 60)
    sample = Sample.of(replace(study, covariates=study.covariates.assign(marked=marked * 1.0)))
    rest = (part[~marked] for part in (sample.response, sample.treatment, sample.terms))
    result = implied_bias(sample)
    assert result.set_aside == marked.sum()
    # Only the penalty that keeps the separated fit finite differs.
    assert result.ratio == pytest.approx(implied_bias(Sample.from_arrays(*rest)).ratio, rel=1e-4)
