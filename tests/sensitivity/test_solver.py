import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr, ndtri
from scipy.stats import multivariate_normal

import forecause_core as fc
from forecause_core.assumptions.confounder import assumption
from forecause_core.confounders import SKEWED_MIXTURE, SYMMETRIC_MIXTURE
from tests.oracles import one_row

# (B1, B0) by dense quadrature, at (0.3, 0.45, 0.15), (0.02, 0.05, 0.001), and the first opposite.
CHECK_VALUES = {
    fc.Normal(0.5): [0.361154, 0.177097, 0.017879, 0.001064, 0.542916, 0.130247],
    fc.Normal(1): [0.245444, 0.236040, 0.003866, 0.001431, 0.677998, 0.111803],
    fc.Normal(2.5): [0.148199, 0.352103, 0.001067, 0.004680, 0.810380, 0.105019],
    fc.Sharkfin(1, q=0.1): [0.219451, 0.254705, 0.001762, 0.002155, 0.705304, 0.114595],
    fc.Sharkfin(1, q=0.9): [0.283064, 0.208415, 0.017620, 0.001049, 0.640122, 0.110178],
    fc.Laplace(1): [0.263237, 0.225710, 0.001273, 0.002881, 0.650769, 0.114245],
    SKEWED_MIXTURE: [0.384882, 0.180927, 0.003593, 0.001377, 0.506979, 0.140716],
}
sds = st.floats(0, 3)
three = st.tuples(*[st.floats(0.01, 1)] * 3)
mixtures = st.builds(
    lambda w, m, s, sd: fc.Mixture(np.divide(w, sum(w)), np.multiply(m, 8), s).with_sd(sd),
    *(three, three, three, sds),
)
confounders = st.one_of(
    st.builds(fc.Normal, sds),
    st.builds(fc.Laplace, sds),
    st.builds(fc.Sharkfin, sds, st.floats(0.05, 0.95)),
    st.builds(SKEWED_MIXTURE.with_sd, sds),
    mixtures,
)
directions = st.sampled_from(["same", "opposite"])


def risks(confounder, e, p1, p0, direction="same", **options):
    fit = fc.Fit.from_probabilities(*map(np.atleast_1d, (e, p1, p0)), **options)
    return fc.solve(fit, confounder, direction).to_frame().to_numpy()[:, :2]


def assert_as_promised(got, expected):
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-4)
    np.testing.assert_allclose(got, expected, rtol=0.005, atol=0)


@pytest.mark.parametrize("confounder", CHECK_VALUES, ids=str)
def test_check_values(confounder):
    same = risks(confounder, [0.3, 0.02], [0.45, 0.05], [0.15, 0.001])
    opposite = risks(confounder, 0.3, 0.45, 0.15, "opposite")
    assert_as_promised(np.append(same, opposite), CHECK_VALUES[confounder])


@settings(max_examples=60)
@given(confounders, directions, st.integers(0, 2**32))
def test_agrees_with_the_slow_oracle(confounder, direction, seed):
    random = np.random.default_rng(seed)
    points = ndtr([random.uniform(-3.719, 3.719, 3), random.normal(0, 0.8, 3).clip(-3, 3)])
    k = 1 if direction == "same" else -1
    expected = [one_row.risks(confounder, *point, k) for point in points]
    assert_as_promised(risks(confounder, *points.T, direction), expected)


@pytest.mark.parametrize(
    "shape", [fc.Laplace(3), fc.Sharkfin(3, 0.05), fc.Sharkfin(3, 0.95)], ids=str
)
def test_corners_of_the_promised_range(shape):
    corners = np.where(np.indices((2, 2)).reshape(2, -1), 1e-4, 1 - 1e-4)[[0, 1, 1]]
    expected = [one_row.risks(shape, *point) for point in corners.T]
    assert_as_promised(risks(shape, *corners), expected)


def test_points_on_a_lumpy_mixtures_kinks_are_as_accurate():
    lumpy = fc.Mixture([0.5, 0.5], [-3, 3], [0.05, 0.05])
    points = np.array(
        [[0.5, 0.3, 0.2], [0.502, 0.996, 0.001], [0.7, 0.714, 0.3], [0.3, 0.4, 0.286]]
    )
    assert_as_promised(risks(lumpy, *points.T), [one_row.risks(lumpy, *point) for point in points])


def test_a_normal_confounder_is_the_bivariate_probit():
    g, b1, b0, rho = -0.4, 0.1, -0.8, 0.3
    joint = multivariate_normal(cov=[[1, rho], [rho, 1]]).cdf
    e = ndtr(g)
    p1, p0 = joint([g, b1]) / e, (ndtr(b0) - joint([g, b0])) / (1 - e)
    assert_as_promised(risks(fc.Normal((rho / (1 - rho)) ** 0.5), e, p1, p0), [ndtr([b1, b0])])


@pytest.mark.parametrize("shape", [fc.Normal(0), fc.Sharkfin(0), SYMMETRIC_MIXTURE.with_sd(0)])
def test_no_confounding_returns_the_observed_risks(shape):
    e, p1, p0 = np.random.default_rng(0).uniform(size=(3, 500))
    np.testing.assert_allclose(risks(shape, e, p1, p0).T, [p1, p0], atol=1e-6)  # float32


@settings(max_examples=15)
@given(confounders, directions)
def test_any_probability_gives_finite_risks(confounder, direction):
    values = [0, 1e-300, 1e-8, 0.5, 1 - 1e-12, 1]
    fit = fc.Fit.from_probabilities(*np.reshape(np.meshgrid(values, values, values), (3, -1)))
    effects = fc.solve(fit, confounder, direction)
    frame = effects.to_frame()
    assert np.isfinite(frame).all(axis=None)
    assert frame.iloc[:, :2].stack().between(0, 1).all()
    assert np.isfinite(effects.mean_inducement_ratio.estimate)


@pytest.mark.parametrize("shape", [fc.Normal(50), fc.Laplace(10), SKEWED_MIXTURE.with_sd(20)])
def test_a_huge_confounder_stays_within_the_logical_bounds(shape):
    ((treated, control),) = risks(shape, 0.3, 0.45, 0.15)
    assert 0.3 * 0.45 - 1e-4 <= treated <= 0.45
    assert 0.15 <= control <= 0.7 * 0.15 + 0.3 + 1e-4


def test_shifting_the_confounder_changes_nothing():
    point = (0.3, 0.45, 0.15)
    assert_as_promised(risks(fc.Mixture([1], [5], [0.7]), *point), risks(fc.Normal(0.7), *point))


def test_swapping_the_outcomes_labels_swaps_the_direction():
    shape = fc.Sharkfin(1, 0.2)
    swapped = risks(shape, 0.3, 0.55, 0.85, "opposite")
    assert_as_promised(1 - swapped, risks(shape, 0.3, 0.45, 0.15))


def test_every_estimand_follows_its_definition(plain_fit):
    fit, confounder = plain_fit, fc.Sharkfin(0.8, 0.3)
    e, p1, p0 = fit.propensity, fit.risk_treated, fit.risk_control
    b1, b0 = risks(confounder, e.ravel(), p1.ravel(), p0.ravel()).T.reshape(2, *e.shape)
    expected = {
        "all": (np.ones_like(e), b1, b0),
        "treated": (e, e * p1, b0 - (1 - e) * p0),
        "controls": (1 - e, b1 - e * p1, (1 - e) * p0),
    }
    for population, (weight, treated, control) in expected.items():
        effects, size = fc.solve(fit, confounder, "same", population), weight.sum(axis=1)
        draws = {
            "risk_difference": (treated - control).sum(axis=1) / size,
            "risk_ratio": treated.sum(axis=1) / control.sum(axis=1),
            "mean_inducement_ratio": (weight * treated / control).sum(axis=1) / size,
        }
        for name, own in draws.items():
            summary = [own.mean(), *np.quantile(own, [0.025, 0.975])]
            got = list(effects.measure(name).to_dict().values())
            assert got == pytest.approx(summary, rel=1e-4, abs=1e-6)  # float32
    frame = fc.solve(fit, confounder, "same").to_frame(intervals=True)
    np.testing.assert_allclose(frame.risk_ratio, b1.mean(axis=0) / b0.mean(axis=0), rtol=1e-5)
    lower = np.quantile(b1 - b0, 0.025, axis=0)
    np.testing.assert_allclose(frame.risk_difference_lower, lower, atol=1e-6)


@pytest.mark.parametrize("population", ["all", "treated", "controls"])
def test_summed_weights_give_the_same_averages(plain_fit, monkeypatch, population):
    direct = fc.solve(plain_fit, fc.Laplace(1), "same", population).risk_difference.draws
    monkeypatch.setattr(assumption, "LARGE", 0)
    summed = fc.solve(plain_fit, fc.Laplace(1), "same", population).risk_difference.draws
    assert not np.array_equal(summed, direct)
    np.testing.assert_allclose(summed, direct, atol=2e-5)


def test_the_default_direction_works_against_the_finding():
    for p1, p0, direction in [(0.5, 0.2, "same"), (0.2, 0.5, "opposite")]:
        effects = fc.solve(fc.Fit.from_probabilities([0.4], [p1], [p0]), fc.Normal(0.5))
        assert effects.direction == direction
        assert abs(effects.risk_difference.estimate) < 0.2


@pytest.mark.parametrize(
    ("monotone", "direction"), [("increasing", "same"), ("decreasing", "opposite")]
)
def test_a_declared_direction_holds_contradicted_rows_at_zero(monotone, direction):
    def flip(p):
        return np.array(p) if monotone == "increasing" else 1 - np.array(p)

    fit = fc.Fit.from_probabilities(
        [0.3] * 2, flip([0.2, 0.7]), flip([0.15] * 2), monotone=monotone
    )
    effects = fc.solve(fit, fc.Normal(1), direction)
    floored, free = effects.to_frame().to_numpy()[:, :2]
    assert floored == pytest.approx(flip([0.3 * 0.2 + 0.7 * 0.15] * 2), abs=1e-6)
    assert_as_promised(free, flip(one_row.risks(fc.Normal(1), 0.3, 0.7, 0.15)))
    assert effects.floor_share == pytest.approx(0.5)


def test_probabilities_may_mix_shapes_and_keep_their_index():
    e = pd.Series([0.2, 0.6], index=["a", "b"])
    fit = fc.Fit.from_probabilities(e, [[0.5, 0.4], [0.6, 0.5], [0.7, 0.6]], [0.1, 0.2])
    frame = fc.solve(fit, fc.Normal(0)).to_frame()
    assert frame.risk_difference.to_dict() == pytest.approx({"a": 0.5, "b": 0.3}, abs=1e-6)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        (([0.5], [0.5, 0.5], [0.5]), "shapes do not match"),
        (([0.5], [np.nan], [0.5]), "risk_treated has missing"),
        (([0.5], [0.5], ndtri([0.01])), "risk_control .* outside 0 to 1"),
        (([], [], []), "propensity has shape"),
        ((["a"], [0.5], [0.5]), "array of numbers"),
        ((pd.Series([0.1], [0]), pd.Series([0.1], [1]), [0.5]), "different indexes"),
    ],
)
def test_bad_probabilities_are_refused(arrays, cause):
    with pytest.raises(fc.ForecauseError, match=cause):
        fc.Fit.from_probabilities(*arrays)


def test_an_unknown_direction_lists_the_choices(plain_fit):
    with pytest.raises(fc.ForecauseError, match="same, opposite"):
        fc.solve(plain_fit, fc.Normal(1), "up")
