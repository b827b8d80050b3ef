import numpy as np
import pandas as pd
import pytest

import forecause_core as fc
from forecause_core.fitting.sampling import sample
from forecause_core.simulation.scoring import score

QUICK = {"draws": 40, "trees": 10, "cores": 1, "cache": False}


@pytest.mark.parametrize(("name", "rmse"), [("tutorial_fit", 0.05), ("monotone_fit", 0.06)])
def test_the_true_confounder_recovers_the_tutorials_truth(request, tutorial, name, rmse):
    effects = fc.solve(request.getfixturevalue(name), fc.Normal(0.5))
    found = score(effects, tutorial.truth)
    assert found.covers
    assert found.estimate.estimate == pytest.approx(0.20, abs=0.03)  # A posterior SD is 0.025.
    assert found.rmse < rmse
    assert fc.diagnose(effects).convergence["risk_difference"].enough


@pytest.mark.parametrize("model", ["single_forest", "per_arm"])
def test_the_plain_models_recover_it_too(tutorial, model):
    fit = fc.fit(tutorial.frame, "treated", "event", model=model, draws=100, cores=1)
    found = score(fc.solve(fit, fc.Normal(0.5)), tutorial.truth)
    assert found.covers
    assert found.rmse < 0.08


def test_a_declared_direction_holds_in_every_row_and_draw(monotone_fit, tutorial):
    assert (monotone_fit.risk_treated >= monotone_fit.risk_control).all()
    frame = tutorial.frame[:400]
    up = fc.fit(frame, "treated", "event", monotone="increasing", **QUICK)
    down = fc.fit(frame, "treated", "event", monotone="decreasing", event=0, **QUICK)
    np.testing.assert_allclose(down.risk_control, 1 - up.risk_control, atol=1e-12)


@pytest.mark.parametrize("monotone", [None, "increasing"])
def test_the_order_of_the_rows_changes_nothing(tutorial, monotone):
    frame = tutorial.frame[:400]
    orders = [frame, frame.sort_values(["treated", "x1"], ascending=False)]
    fits = [fc.fit(rows, "treated", "event", monotone=monotone, **QUICK) for rows in orders]
    first, second = (fc.solve(fit, fc.Normal(0.5)).to_frame().sort_index() for fit in fits)
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_the_seed_and_not_the_cores_decides_the_draws(tutorial, monkeypatch):
    def draws(**options):
        return fc.fit(tutorial.frame[:400], "treated", "event", chains=3, **QUICK | options).probits

    alone = draws(cores=1)
    np.testing.assert_array_equal(draws(cores=-1), alone)
    assert not np.array_equal(draws(seed=2**40), alone)
    assert not np.array_equal(alone[..., :12], alone[..., 12:24])
    monkeypatch.setattr("forecause_core.fitting.processes._ALL_IN_CHILDREN", 400)
    np.testing.assert_array_equal(draws(cores=2), alone)


def test_awkward_covariates_cost_no_row_and_still_adjust():
    """The confounder is all-negative, skewed, partly missing and has one wild value."""
    random, rows = np.random.default_rng(0), 2000
    z = random.normal(size=rows)
    absent = random.random(rows) < 0.2
    z[absent] = 1.5
    frame = pd.DataFrame(
        {
            "skewed": np.where(absent, np.nan, -2000 - np.exp(z)),
            "text": random.choice(np.array(["a", "b", None]), rows),
            "flag": pd.array(random.choice(np.array([True, False, None]), rows), "boolean"),
            "when": pd.Timestamp("2020") + pd.to_timedelta(random.integers(0, 99, rows), "D"),
            "t": z + random.normal(size=rows) > 0,
            "y": z + random.normal(size=rows) > 0,
        },
        index=[f"row {i}" for i in range(rows)],
    )
    frame.iloc[0, 0] = -99_999
    answers = {"keep": "skewed", "valid_in": {"skewed": -99_999}}
    effects = fc.solve(fc.fit(frame, "t", "y", draws=100, cores=1, **answers), fc.Normal(0))
    assert frame.y[frame.t].mean() - frame.y[~frame.t].mean() > 0.3
    assert effects.risk_difference.covers(0)
    assert effects.to_frame().index.equals(frame.index)


@pytest.mark.parametrize("options", [{}, {"monotone": "increasing"}, {"model": "per_arm"}])
def test_with_no_covariates_the_fit_is_the_two_by_two_table(options):
    frame = pd.DataFrame({"t": [1] * 400 + [0] * 600, "y": [1, 0] * 200 + [1, 0, 0, 0] * 150})
    fit = fc.fit(frame, "t", "y", draws=200, cores=1, **options)
    found = fc.solve(fit, fc.Normal(0)).risk_difference
    error = (0.25 / 400 + 0.1875 / 600) ** 0.5
    assert found.estimate == pytest.approx(0.25, abs=error / 3)  # Monte Carlo error, and the prior.
    assert found.draws.std() == pytest.approx(error, rel=0.2)


def test_a_provisional_answer_comes_before_any_draw_and_closes_on_the_final_one(tutorial):
    reports = []
    fit = fc.fit(tutorial.frame, "treated", "event", progress=reports.append, **QUICK)
    final = fc.solve(fit, fc.Normal(0)).risk_difference.estimate
    first = next(report for report in reports if report.provisional is not None)
    assert first.fraction == 0
    assert first.provisional == pytest.approx(final, abs=0.06)  # The crude gap is 0.11 away.
    assert reports[-1].provisional == pytest.approx(final, abs=1e-5)


def test_the_smallest_study_allowed_can_be_fitted():
    frame = pd.DataFrame({"t": [0, 1] * 5, "y": [0] * 5 + [1] * 5, "x": [3, 1, 4, 1, 5] * 2})
    assert fc.solve(fc.fit(frame, "t", "y", ["x"], **QUICK), fc.Normal(0)).risk_difference.covers(0)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"monotone": "up"}, "increasing"),
        ({"chains": 1}, "chains must be"),
        *(({"cores": cores}, "cores must be") for cores in (0, 1.5, "2", True)),
        ({"seed": 0.5}, "seed must be"),
        ({"model": "per_arm", "monotone": "increasing"}, "not both"),
    ],
)
def test_bad_settings_are_named(tutorial, options, cause):
    with pytest.raises(fc.ForecauseError, match=cause):
        fc.fit(tutorial.frame, "treated", "event", **options)


def test_the_samplers_follow_the_models_key_and_not_the_studys_kind(tutorial):
    study, options = tutorial.study(), {"draws": 20, "trees": 5}
    arrays = sample(study, options, model="normal", cores=1)
    means = arrays["origin"] + arrays["locations"][0, study.treated].mean()
    assert means == pytest.approx(study.response[study.treated].mean(), abs=0.02)


def test_a_study_too_large_for_the_machine_is_refused_first(tutorial, monkeypatch):
    from types import SimpleNamespace

    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=1e6))
    with pytest.raises(fc.ForecauseError, match=r"needs about .* fewer draws"):
        fc.fit(tutorial.frame, "treated", "event", cache=False)
