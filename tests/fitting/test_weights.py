"""From a weighted sample's probabilities to its population's, with no sampler."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from forecause_core.fitting.features import Predictors, tree_features
from forecause_core.fitting.weights import Weighting


def weighting(weights, x, treated, events):
    return Weighting.fit(
        weights / weights.mean(), Predictors.of(x, tree_features(x)), treated, events
    )


def chances_of(cells):
    """e, p1 and p0 from the joint chances, shaped (treated or not, event or not, rows)."""
    arms = cells.sum(axis=1)
    return np.array([arms[0] / arms.sum(axis=0), *(cells[:, 0] / arms)])


@pytest.mark.parametrize(
    ("chance_sampled", "tolerance"),
    [
        (lambda g, y, x, flag: 0.02 + 0.9 * y + 0 * x, 1e-4),
        (lambda g, y, x, flag: 0.1 + 0.2 * g + 0.6 * g * y + 0 * x, 1e-4),
        (lambda g, y, x, flag: np.where(y, 0.9, 0.05 + 0.3 * flag), 0.01),
        (lambda g, y, x, flag: 0.1 + 0.8 * (x > 0.5), 0.02),
    ],
    ids=["case-control", "on both", "matched", "on a covariate alone"],
)
def test_bayes_rule_is_undone(chance_sampled, tolerance):
    random = np.random.default_rng(0)
    x, flag = random.normal(size=20_000), random.random(20_000) < 0.4
    e, p1, p0 = population = expit([x, x - 1 + flag, x - 2])
    treated = random.random(len(x)) < e
    events = random.random(len(x)) < np.where(treated, p1, p0)
    chance = chance_sampled(treated, events, x, flag)
    kept = random.random(len(x)) < chance
    cells = np.array([[e * p1, e * (1 - p1)], [(1 - e) * p0, (1 - e) * (1 - p0)]])
    cells *= [[chance_sampled(g, y, x, flag) for y in (1, 0)] for g in (1, 0)]

    fitted = weighting(1 / chance[kept], np.c_[x, flag][kept], treated[kept], events[kept])
    found = fitted.to_population(chances_of(cells[..., kept]))
    assert np.abs(found - population[:, kept]).mean(axis=1).max() < tolerance


@settings(max_examples=40)
@given(
    st.integers(10, 80), st.integers(0, 12), st.floats(0.01, 12), st.floats(0, 1), st.integers(0)
)
def test_any_weights_give_probabilities(rows, columns, spread, risk, seed):
    random = np.random.default_rng(seed)
    weights = random.lognormal(0, spread, rows) * (np.arange(rows) % 5 > 0)
    x, treated = random.standard_cauchy((rows, columns)), np.arange(rows) % 2 == 0
    fitted = weighting(weights, x, treated, random.random(rows) < risk)
    found = fitted.to_population(random.random((3, rows)))
    assert ((found >= 0) & (found <= 1)).all()


def test_weights_that_only_leave_rows_out_change_no_probability():
    x = np.random.default_rng(0).normal(size=(200, 3))
    fitted = weighting(1.0 * (x[:, 0] < 1), x, x[:, 1] > 0, x[:, 2] > 0)
    assert fitted.to_population(np.full((3, 200), 0.3)) == pytest.approx(0.3, abs=1e-5)
