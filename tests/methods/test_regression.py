from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from forecause_core.methods.biprobit import biprobit
from forecause_core.methods.linear import Columns
from forecause_core.methods.regression import adjusted, assess_evalue, crude
from forecause_core.methods.sample import Sample
from forecause_core.support.errors import ForecauseError


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(0, 10**6))
def test_least_squares_with_awkward_columns(seed):
    generator = np.random.default_rng(seed)
    year, t, noise = generator.integers(1995, 2005, 300), *generator.normal(size=(2, 300))
    levels = np.eye(40)[generator.integers(40, size=300)]
    y = 1e6 + t + 0.1 * (year - 2000) ** 2 + levels @ generator.normal(size=40) + noise * t
    awkward = np.column_stack([year, year**2, 1e-9 * year, np.full(300, 0.1), levels])
    tidy = np.column_stack([t, year - 2000, (year - 2000) ** 2, levels[:, levels.any(axis=0)]])
    expected, slope = sm.OLS(y, tidy).fit(), Sample.from_arrays(y, t, awkward).require_regression()
    assert slope.freedom == expected.df_resid
    # Cross-products of a year and its square lose about six of sixteen digits.
    assert (slope.value, slope.error, slope.robust_error) == pytest.approx(
        (expected.params[0], expected.bse[0], expected.HC1_se[0]), rel=1e-7
    )


def test_sparse_and_dense_cross_products_agree():
    generator = np.random.default_rng(0)
    shares = [0.01, 0.5, 0.02, 1, 0]
    columns = Columns(generator.normal(size=(400, 5)) * (generator.random((400, 5)) < shares))
    weights = generator.normal(size=400)
    assert columns.weighted(weights) == pytest.approx(columns.matrix.T * weights @ columns.matrix)


def test_crude_interval_combines_the_two_score_intervals():
    y, t = np.repeat([1, 0, 1, 0], [56, 14, 48, 32]), np.repeat([1, 0], [70, 80])
    one, zero = (binomtest(*arm).proportion_ci(method="wilson") for arm in [(56, 70), (48, 80)])
    below, above = (
        np.hypot(0.8 - one.low, zero.high - 0.6),
        np.hypot(one.high - 0.8, 0.6 - zero.low),
    )
    found = tuple(crude(Sample.from_arrays(y, t)).to_dict().values())
    assert found == pytest.approx((0.2, 0.2 - below, 0.2 + above))


def test_without_covariates_the_logistic_estimate_is_the_two_by_two_table():
    y, t = np.repeat([1, 0, 1, 0], [56, 14, 48, 32]), np.repeat([1, 0], [70, 80])
    result, correction = adjusted(Sample.from_arrays(y, t)), np.sqrt(150 / 148)
    assert result.effect.estimate == pytest.approx(0.2)
    assert result.error == pytest.approx(correction * np.sqrt(0.16 / 70 + 0.24 / 80))
    spread = 1.959964 * correction * np.sqrt(0.2 / 56 + 0.4 / 48)
    assert result.risk_ratio.lower == pytest.approx(0.8 / 0.6 * np.exp(-spread))


def test_logistic_estimate_against_marginal_effects(simulate):
    sample = Sample.of(simulate())
    exog = sm.add_constant(np.column_stack([sample.terms, sample.treatment]))
    margin = sm.Logit(sample.response, exog).fit(disp=0, cov_type="HC0").get_margeff(dummy=True)
    result = adjusted(sample)
    expected = margin.margeff[-1], margin.margeff_se[-1] * np.sqrt(600 / 595)
    assert (result.effect.estimate, result.error) == pytest.approx(expected)


def test_continuous_outcome(simulate):
    sample = Sample.of(simulate(continuous=True))
    exog = sm.add_constant(np.column_stack([sample.terms, sample.treatment]))
    expected = sm.OLS(sample.response, exog).fit(cov_type="HC1", use_t=True)
    effect = adjusted(sample).effect
    assert (effect.lower, effect.upper) == pytest.approx(tuple(expected.conf_int()[-1]))
    ratio = np.exp(0.91 * effect.estimate / pd.Series(sample.response).std())
    assert assess_evalue(sample).detail.ratio.estimate == pytest.approx(ratio)


@pytest.mark.parametrize("arm", [True, False])
def test_an_arm_with_no_events_falls_back_to_least_squares(simulate, arm):
    study = simulate()
    result = adjusted(Sample.of(replace(study, response=study.response * (study.treated != arm))))
    assert result.risk_ratio is None
    assert "predicted perfectly" in result.linear_because
    assert result.error > 0.01


@pytest.mark.parametrize(
    "arrays", [([0, 1], [0, 1, 1]), ([0, 1, np.nan], [0, 1, 1]), ([0, 1, 2], [1, 1, 1])]
)
def test_bad_arrays_are_refused(arrays):
    with pytest.raises(ForecauseError):
        Sample.from_arrays(*arrays)


def test_one_wild_but_consistent_row_carries_no_information(simulate):
    sample = Sample.of(simulate())
    y, t, x = np.append(sample.response, 1), np.append(sample.treatment, 1), sample.terms
    wild = Sample.from_arrays(y, t, np.vstack([x, [99999, 0, 0]]))
    plain, found = (biprobit(each).at(0.3) for each in (sample, wild))
    # Newton's method stops within 3e-5 standard errors of the maximum.
    assert found.coefficient.estimate == pytest.approx(plain.coefficient.estimate, abs=1e-4)
    plain, found = adjusted(sample), adjusted(wild)
    # The row's own effect is 0, so it only dilutes the average; HC1's correction moves by 1e-5.
    assert (found.effect.estimate, found.error) == pytest.approx(
        (plain.effect.estimate * 600 / 601, plain.error * 600 / 601), rel=1e-4
    )
