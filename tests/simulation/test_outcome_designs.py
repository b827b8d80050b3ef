import numpy as np
import pytest
from scipy import stats
from scipy.special import ndtr

import forecause_core as fc
from forecause_core.outcomes.censoring import Censoring
from forecause_core.simulation.outcomes import (
    HEALTH_LEVELS,
    HORIZON,
    OUTCOME_DESIGNS,
    SKEWED,
    simulate_outcome,
    treatment_index,
)

WITH_EFFECT = [key for key, design in OUTCOME_DESIGNS.items() if design.effect != "none"]


@pytest.mark.parametrize("design", OUTCOME_DESIGNS.values(), ids=OUTCOME_DESIGNS)
def test_the_outcome_is_monotone_in_the_latent_so_the_model_holds_at_every_threshold(design):
    x = np.random.default_rng(0).uniform(-1, 1, (5, 200))
    for dose in (-1, 0, 1):
        outcomes = design.transform(x, dose, np.linspace(-6, 6, 100)[:, None])
        rising = -outcomes if design.kind == "time" else outcomes
        assert (rising[1:] >= rising[:-1]).all()
        assert (rising[-1] > rising[0]).all()


@pytest.mark.parametrize("design", WITH_EFFECT)
def test_the_rows_effects_average_to_the_populations(design):
    """The first come from quadrature, and the second from other simulated rows."""
    data = simulate_outcome(design, 2_000, confounder=SKEWED)
    for measure, rows in data.truth.items():
        error = rows.std() / len(rows) ** 0.5
        assert rows.mean() == pytest.approx(data.effects["all"][measure], abs=3.5 * error)
        assert abs(rows.mean()) > 20 * error


@pytest.mark.parametrize("design", WITH_EFFECT)
def test_with_no_confounder_weighting_the_seen_data_gives_the_true_effects(design):
    data = simulate_outcome(design, 60_000, confounder=fc.Normal(0))
    study, propensity = data.study(), ndtr(treatment_index(data.covariates.to_numpy().T))
    weights = np.where(study.treated, 1 / propensity, 1 / (1 - propensity))
    y = study.response
    if study.follow_up:
        y = np.where(y == 1, study.follow_up.times, np.inf)
        weights *= Censoring.of(study).weights([HORIZON])[:, 0]
    arms = weights * study.treated, weights * ~study.treated
    for measure, values in data.design.averaged(y).items():
        one, zero = (np.average(values, weights=arm) for arm in arms)
        assert one - zero == pytest.approx(data.effects["all"][measure], abs=0.03 * values.std())
    if data.design.kind == "continuous":
        one, zero = (np.quantile(y, 0.75, weights=arm, method="inverted_cdf") for arm in arms)
        assert one - zero == pytest.approx(data.effects["all"]["quantile_0.75"], rel=0.06)


def test_normal_outcomes_show_heckmans_selection_bias():
    data = simulate_outcome("normal", 50_000, confounder=fc.Normal(1))
    x, treated = data.covariates.to_numpy().T, data.frame.treated.to_numpy()
    side, a = 2 * treated - 1, treatment_index(x) / 2**0.5
    mills = side * stats.norm.pdf(a) / ndtr(side * a)
    fitted = stats.linregress(mills, data.frame.outcome - data.design.transform(x, treated, 0))
    assert fitted.slope == pytest.approx(2 / 2**0.5, abs=3 * fitted.stderr)
    assert data.effects["all"]["mean_difference"] == pytest.approx(1, abs=1e-4)


def test_each_rows_lognormal_effect_and_risk_match_their_closed_forms():
    data = simulate_outcome("lognormal", 50)
    x = data.covariates.to_numpy().T
    medians = data.design.transform(x, 1, 0) - data.design.transform(x, 0, 0)
    assert data.truth.mean_difference.to_numpy() == pytest.approx(
        medians * np.exp(0.7**2 * 1.25 / 2), rel=1e-4
    )
    timed = simulate_outcome("time", 50)
    one, zero = (np.log(HORIZON / timed.design.transform(x, dose, 0)) / 0.8 for dose in (1, 0))
    expected = ndtr(one / 1.25**0.5) - ndtr(zero / 1.25**0.5)
    assert timed.truth.risk_difference.to_numpy() == pytest.approx(expected, abs=0.003)


def test_each_design_has_the_shape_that_it_is_named_for():
    def seen(design):
        return simulate_outcome(design).frame

    assert 0.3 < (seen("counts").outcome == 0).mean() < 0.5
    assert stats.kurtosis(seen("heavy_tailed").outcome) > 3
    assert set(seen("levels").outcome) == set(HEALTH_LEVELS)
    assert seen("competing").outcome.value_counts(normalize=True).min() > 0.2
    lost = Censoring.of(simulate_outcome("time").study()).weights([HORIZON])
    assert 0.2 < (lost == 0).mean() < 0.4
    for rows in (20, 60):
        null = simulate_outcome(f"null_{rows}")
        assert len(null.frame) == rows
        assert set(null.effects["all"].values()) == set(null.truth.mean_difference) == {0}


def test_a_bad_request_is_refused():
    with pytest.raises(fc.ForecauseError, match="lognormal"):
        simulate_outcome("money")
    with pytest.raises(fc.ForecauseError, match="from 20 to"):
        simulate_outcome("counts", 5)
