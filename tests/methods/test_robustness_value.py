import numpy as np
import pandas as pd
import pytest

from forecause_core.methods.robustness_value import CovariateStrength, Robustness, robustness_value
from forecause_core.methods.sample import Sample


def test_darfur_as_sensemakr_prints_it(public_data, with_dummies):
    frame = pd.read_csv(public_data("darfur.csv"))
    controls = ["age", "farmer_dar", "herder_dar", "pastvoted", "hhsize_darfur", "female"]
    sample = with_dummies(frame, "peacefactor", "directlyharmed", controls, "village")
    result = robustness_value(sample)
    found = result.coefficient, result.error, result.partial_r2, result.value()
    # Half of the last printed digit, here and below.
    assert found == pytest.approx((0.09732, 0.02326, 0.02187, 0.13878), abs=5e-6)
    assert result.value(level=0.05) == pytest.approx(0.07626, abs=5e-6)
    assert result.freedom == 783
    female = next(each for each in result.benchmarks if each.covariate == "female")
    for times, expected in [
        (1, (0.009164, 0.124641, 0.075220, 0.021873)),
        (3, (0.027493, 0.374050, 0.030396, 0.018670)),
    ]:
        bound = result.bound(female, times)
        found = bound.treatment, bound.outcome, bound.adjusted.estimate, bound.error
        assert found == pytest.approx(expected, abs=5e-7)


def test_adjusting_by_a_real_confounders_shares_gives_the_regression_with_it(simulate):
    sample = Sample.of(simulate(continuous=True))
    full = robustness_value(sample)
    age = next(each for each in full.benchmarks if each.covariate == "age")
    without = robustness_value(sample.keeping(~sample.terms_of(["age"])))
    bound = without.adjust(age.treatment, age.outcome)
    assert (bound.adjusted.estimate, bound.error) == pytest.approx((full.coefficient, full.error))


@pytest.mark.parametrize("coefficient", [0.5, -0.5])
def test_a_confounder_at_the_value_just_removes_the_effect(coefficient):
    result = Robustness(coefficient, 0.1, 200)
    share, smaller = result.value(), result.value(level=0.05)
    assert result.adjust(share, share).adjusted.estimate == pytest.approx(0)
    interval = result.adjust(smaller, smaller).adjusted
    assert min(abs(interval.lower), abs(interval.upper)) == pytest.approx(0)


@pytest.mark.parametrize(("t", "freedom"), [(1.0, 50), (4.0, 50), (60.0, 5)])
def test_value_at_a_level_against_a_search(t, freedom):
    result, shares = Robustness(t, 1.0, freedom), np.linspace(0, 1, 60)
    share = result.value(level=0.05)

    def lowest(limit):
        return min(result.adjust(limit, limit * part).adjusted.lower for part in shares)

    assert lowest(share + (1 - share) * 0.05) < 0
    assert share == 0 or lowest(share - (1 - share) * 0.05) > 0


def test_impossible_and_capped_bounds():
    result = Robustness(0.5, 0.1, 200)
    assert result.bound(CovariateStrength("x", 0.3, 0.1), times=3) is None
    capped = result.bound(CovariateStrength("x", 0.05, 0.4), times=3)
    assert (capped.capped, capped.outcome) == (True, 1)
