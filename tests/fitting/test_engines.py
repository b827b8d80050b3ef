import numpy as np
import pytest

import forecause_core as fc
from forecause_core.fitting import settings
from forecause_core.fitting.forests.base import ForestFactory
from forecause_core.fitting.settings import BARTZ_ROWS, Settings
from forecause_core.runs.fits import fit_task

needs_bartz = pytest.mark.skipif(not settings.bartz_installed(), reason="install the bartz extra")


@pytest.mark.parametrize(
    ("installed", "rows", "monotone", "engine"),
    [
        (True, BARTZ_ROWS, None, "bartz"),
        (True, BARTZ_ROWS - 1, None, "stochtree"),
        (True, BARTZ_ROWS, "increasing", "bartz"),
        (False, BARTZ_ROWS, None, "stochtree"),
    ],
)
def test_bartz_is_chosen_only_where_it_pays(monkeypatch, installed, rows, monotone, engine):
    monkeypatch.setattr(settings, "bartz_installed", lambda: installed)
    assert Settings(monotone).for_rows(rows).engine == engine


def test_the_engine_is_in_the_cache_key_and_the_fit(tutorial_fit):
    keys = [fit_task(tutorial_fit.study, Settings(engine=name)).key for name in settings.ENGINES]
    assert keys[0] == keys[1] != keys[2]
    assert tutorial_fit.settings.engine == "stochtree"


@pytest.mark.parametrize("engine", ["stochtree", pytest.param("bartz", marks=needs_bartz)])
def test_a_forests_predictions_fitted_values_and_residual_agree(engine):
    random = np.random.default_rng(0)
    x, basis = random.uniform(size=(500, 2)), random.uniform(-1, 1, 500)
    target = 3 * basis * (x[:, 0] > 0.5) + random.normal(size=500)
    target[450:] = 50  # Rows with no weight.
    forest, residual = ForestFactory(10, engine).make(x, 1.0, random, basis), target.copy()
    forest.use_rows(np.arange(500) < 450)
    for _ in range(100):
        forest.update(residual)
    assert residual[:450].std() < 1.15
    # bartz works in single precision.
    np.testing.assert_allclose(forest.fitted + residual, target, atol=1e-4)
    np.testing.assert_allclose(forest.predict() * basis, forest.fitted, atol=1e-4)
    np.testing.assert_allclose(forest.predict(x), forest.predict(), atol=1e-4)


@pytest.mark.parametrize("engine", ["stochtree", pytest.param("bartz", marks=needs_bartz)])
def test_a_forest_learns_from_the_rows_in_use_as_they_change(engine):
    random = np.random.default_rng(0)
    x, half = random.uniform(size=(2000, 2)), random.random(2000) < 0.3
    step = np.where(half, 1, -1) * (x[:, 0] > 0.5)
    forest, residual = (
        ForestFactory(10, engine).make(x, 1.0, random),
        step + random.normal(size=2000),
    )
    for used, height in [(half, 1), (~half, -1)]:
        heights = []
        for _ in range(150):
            forest.use_rows(used & (random.random(2000) < 0.9))
            forest.update(residual)
            heights.append(forest.fitted[x[:, 0] > 0.55].mean())
        error = (0.9 * used.sum() * 0.45) ** -0.5
        assert np.mean(heights[50:]) == pytest.approx(height, abs=3 * error)
        assert np.std(heights[50:]) == pytest.approx(error, rel=0.3)


@needs_bartz
@pytest.mark.parametrize(
    "options", [{}, {"model": "single_forest"}, {"model": "per_arm"}, {"monotone": "increasing"}]
)
def test_the_two_engines_agree_within_monte_carlo_error(options):
    frame = fc.simulate("nonlinear", 4000).frame
    frame["event"] |= frame.treated & (frame.x3.abs() < 0.25)  # Only trees can find this.
    ours, theirs = (
        fc.solve(fc.fit(frame, "treated", "event", engine=engine, **options), fc.Normal(0))
        for engine in ("stochtree", "bartz")
    )
    spread = ours.risk_difference.draws.std()
    # With 200 effective draws each, the two means differ by a tenth of a posterior SD.
    assert abs(theirs.risk_difference.estimate - ours.risk_difference.estimate) < 0.35 * spread
    assert theirs.risk_difference.draws.std() == pytest.approx(spread, rel=0.2)
    rows = [one.to_frame().risk_difference for one in (ours, theirs)]
    assert np.corrcoef(rows)[0, 1] > 0.96  # Two seeds of one engine give 0.98.
    assert (
        np.corrcoef(ours.fit.mean_probabilities[0], theirs.fit.mean_probabilities[0])[0, 1] > 0.99
    )


@needs_bartz
def test_they_agree_on_a_continuous_outcome():
    frame = fc.simulate("nonlinear", 3000).frame
    noise = np.random.default_rng(0).normal(size=3000)
    frame["event"] = 2 * frame.treated + 3 * (frame.x2.abs() > 0.5) + frame.x5 + noise
    ours, theirs = (
        fc.solve(fc.fit(frame, "treated", "event", engine=engine), fc.Selection()).mean_difference
        for engine in ("stochtree", "bartz")
    )
    assert abs(theirs.estimate - ours.estimate) < 0.35 * ours.draws.std()
    assert theirs.draws.std() == pytest.approx(ours.draws.std(), rel=0.2)
