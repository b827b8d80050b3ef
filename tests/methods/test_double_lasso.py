import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.linear_model import Lasso
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from forecause_core.methods.double_lasso import double_lasso, expanded
from forecause_core.methods.lasso import PENALTIES, plug_in_level, select
from forecause_core.methods.sample import NotApplicable, Sample


@pytest.fixture(scope="module")
def growth(public_data):
    frame = pd.read_csv(public_data("growth.csv"))
    return Sample.from_arrays(frame["Outcome"], frame["gdpsh465"], frame.iloc[:, 3:])


def test_growth_as_hdm_prints_it(growth):
    result = double_lasso(growth)
    # Half of the last printed digit, throughout.
    assert (result.effect.estimate, result.error) == pytest.approx(
        (-0.0500059, 0.0157914), abs=5e-8
    )
    assert plug_in_level(90, result.candidates) == pytest.approx(74.3078, abs=5e-5)
    assert result.for_outcome == ("bmp1l",)
    assert set(result.for_treatment) == {
        "freetar",
        "hm65",
        "sf65",
        "lifee065",
        "humanf65",
        "pop6565",
    }

    y, t = (
        growth.columns.residual(values, np.flatnonzero(growth.terms_of(chosen)) + 1)
        for values, chosen in [
            (growth.response, result.for_outcome),
            (growth.treatment, result.for_treatment),
        ]
    )
    partial = Sample.from_arrays(y, t).require_regression()
    assert (partial.value, partial.error) == pytest.approx((-0.0498115, 0.0139364), abs=5e-8)
    everything = growth.require_regression()
    assert everything.value == pytest.approx(-0.01, abs=5e-3)
    assert everything.error == pytest.approx(0.02989, abs=5e-6)


@pytest.mark.parametrize(
    ("penalty", "controls", "expected"),
    [("ebic", 7, (-0.05016, 0.01742)), ("bic", 13, (-0.05629, 0.01894))],
)
def test_growth_by_information_criteria(growth, penalty, controls, expected):
    result = double_lasso(growth, penalty=penalty)
    assert len(result.controls) == controls
    # Half of the last printed digit.
    assert (result.effect.estimate, result.error) == pytest.approx(expected, abs=5e-6)


def sparse_design(rows=200, columns=30):
    """The effect is 1. Column 0 drives the treatment, 1 the outcome, and 2 both."""
    generator = np.random.default_rng(0)
    x = generator.normal(size=(rows, columns))
    t = x[:, 0] + x[:, 2] + generator.normal(size=rows)
    return t - x[:, 0] + x[:, 1] + x[:, 2] + generator.normal(size=rows), t, x


@pytest.mark.parametrize("penalty", PENALTIES)
def test_every_penalty_finds_the_confounders(penalty):
    result = double_lasso(Sample.from_arrays(*sparse_design()), penalty=penalty)
    assert {"0", "2"} <= set(result.for_treatment)
    assert {"1", "2"} <= set(result.for_outcome)
    assert result.effect.estimate == pytest.approx(1, abs=3 * result.error)  # Sampling error.


def test_more_columns_than_rows():
    result = double_lasso(Sample.from_arrays(*sparse_design(rows=150, columns=400)))
    assert set(result.controls) >= {"0", "1", "2"}
    assert len(result.controls) <= 5  # The penalty admits a stray column only by rare chance.


def test_cross_validation_and_aic_against_one_fit_at_a_time():
    y, _, x = sparse_design(rows=60, columns=12)
    z = StandardScaler().fit_transform(x)
    alphas = np.abs(z.T @ y).max() / 60 * np.logspace(0, -3, 100)
    fits = [Lasso(alpha, tol=1e-10).fit(z, y) for alpha in alphas]
    aic = [60 * np.log(np.mean((y - f.predict(z)) ** 2)) + 2 * np.sum(f.coef_ != 0) for f in fits]
    assert list(select(x, y[None], "aic")[0]) == list(fits[np.argmin(aic)].coef_ != 0)

    folds, score = KFold(10, shuffle=True, random_state=4), "neg_mean_squared_error"
    models = (make_pipeline(StandardScaler(), Lasso(alpha)) for alpha in alphas[:55])
    errors = -np.array([cross_val_score(m, x, y, cv=folds, scoring=score) for m in models])
    best = errors.mean(axis=1).argmin()
    near = errors.mean(axis=1) <= errors[best].mean() + errors[best].std(ddof=1) / np.sqrt(10)
    assert list(select(x, y[None], "cv", 4)[0]) == list(fits[best].coef_ != 0)
    assert list(select(x, y[None], "cv1se", 4)[0]) == list(fits[near.argmax()].coef_ != 0)


def test_forced_controls_stay_and_count_in_the_error():
    y, t, x = sparse_design()
    result = double_lasso(Sample.from_arrays(y, t, x), ["2", "9"])
    assert set(result.controls) == {"0", "1", "2", "9"}
    assert "2" not in result.for_outcome + result.for_treatment
    fitted = sm.OLS(y, sm.add_constant(np.column_stack([t, x[:, [0, 1, 2, 9]]]))).fit()
    expected = fitted.params[1], fitted.HC0_se[1] * np.sqrt(200 / 195)
    assert (result.effect.estimate, result.error) == pytest.approx(expected)


def test_units_and_constant_columns_change_nothing():
    y, t, x = sparse_design()
    plain = double_lasso(Sample.from_arrays(y, t, x))
    odd = double_lasso(Sample.from_arrays(y * 1e-7, t, np.c_[x * 1e6 + 5, np.full(200, 0.1)]))
    assert (odd.controls, odd.candidates) == (plain.controls, 30)
    assert odd.effect.estimate * 1e7 == pytest.approx(plain.effect.estimate)


def test_squares_and_interactions_remove_curved_confounding():
    generator = np.random.default_rng(1)
    x = generator.normal(size=(500, 3))
    curved = x[:, 0] ** 2 + x[:, 1] * x[:, 2]
    t = curved + generator.normal(size=500)
    sample = Sample.from_arrays(curved + generator.normal(size=500), t, x + 2000)
    result = double_lasso(sample, expand=True)
    assert {"0 squared", "1 × 2"} <= set(result.controls)
    assert result.effect.covers(0)
    assert double_lasso(sample).effect.lower > 0.5


def test_expansion_has_a_limit():
    with pytest.raises(NotApplicable, match="too many"):
        expanded(Sample.from_arrays(*sparse_design(columns=100)))
