from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight

from forecause_core.outcomes.censoring import Censoring
from forecause_core.study.sampling import Sampling
from forecause_core.study.study import FollowUp, Role, Study
from forecause_core.support.errors import ForecauseError


def timed(treated, times, status, covariates=None, weights=None):
    """``status`` is 0 for censored, 1 for the event and 2 for a competing event."""
    frame = pd.DataFrame(covariates, index=range(len(times)))
    roles = Role("treated", "1", "0"), Role("event", "1", "0")
    study = Study(*roles, treated, 1.0 * (status == 1), frame, frame.iloc[:, :0])
    follow_up = FollowUp("time", np.asarray(times, float), 1.0, status == 2)
    return replace(study, follow_up=follow_up, sampling=Sampling(len(times), weights))


def cohort(rows, grain=None, end=np.inf):
    """Censoring is far likelier for rows that the covariates put at risk, and differs by arm."""
    random = np.random.default_rng(0)
    x, z = random.normal(size=rows), random.random(rows) < 0.4
    treated = random.random(rows) < 0.5
    event = random.exponential(2 * np.exp(-x - z))
    lost = random.exponential(3 * np.exp(-np.where(treated, 0.9, 0.5) * x - 0.6 * z - treated / 3))
    if grain:
        event, lost = (grain * np.ceil(t / grain) for t in (event, lost))
    lost = np.minimum(lost, end)
    study = timed(treated, np.minimum(event, lost), 1 * (event <= lost), {"x": x, "z": 1.0 * z})
    return study, event


def weighted_risks(study, times, arm):
    happened = study.response[:, None] * (study.follow_up.times[:, None] <= times)
    rows = study.treated == arm
    values = happened * Censoring.of(study).weights(times)
    return np.average(values[rows], axis=0, weights=study.sampling.row_weights[rows])


@settings(max_examples=25)
@given(st.integers(0, 999), st.sampled_from([3, 10, 1000]), st.sampled_from([2, 3]), st.booleans())
def test_with_no_covariates_the_risks_are_kaplan_meier_and_aalen_johansen(
    seed, distinct, statuses, weighted
):
    random = np.random.default_rng(seed)
    treated, times = np.arange(60) % 2 == 1, random.integers(distinct, size=60)
    status, weights = random.integers(statuses, size=60), random.integers(1, 4, 60) ** weighted
    study = timed(treated, times, status, weights=1.0 * weights)
    for arm in (False, True):
        repeated = np.repeat(np.arange(60), weights * (treated == arm))
        if statuses == 2:
            curve = SurvfuncRight(times[repeated], status[repeated])
            at, expected = curve.surv_times, 1 - curve.surv_prob
        else:
            with np.errstate(all="ignore"):
                curve = CumIncidenceRight(times[repeated], status[repeated])
            at, expected = curve.times, curve.cinc[0]
        assert weighted_risks(study, at, arm) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("grain", [None, 0.5])
def test_the_true_risks_are_recovered_when_censoring_depends_on_arm_and_covariates(grain):
    study, event = cohort(20_000, grain)
    times = np.array([0.5, 1, 2])
    blind = replace(study, covariates=study.covariates.iloc[:, :0])
    for arm in (False, True):
        truth = (event[study.treated == arm, None] <= times).mean(axis=0)
        assert weighted_risks(study, times, arm) == pytest.approx(truth, abs=0.012)
        assert weighted_risks(blind, times, arm)[-1] < truth[-1] - 0.018


def test_the_studys_end_disturbs_no_earlier_time():
    study, _ = cohort(2_000, end=1.5)
    ended = study.follow_up.times == 1.5
    as_events = replace(study, response=np.where(ended, 1.0, study.response))
    times = [0.5, 1, 1.5]
    assert ended.mean() > 0.2
    assert Censoring.of(study).weights(times) == pytest.approx(
        Censoring.of(as_events).weights(times)
    )


def test_weights_are_one_until_someone_is_lost_and_then_zero_for_that_row():
    status = np.array([1, 2, 0, 1, 0, 1, 1, 0])
    study = timed(np.arange(8) > 4, [1, 1, 2, 3, 4, 1, 2, 4], status, {"x": np.arange(8.0)})
    weights = Censoring.of(study).weights([0, 2, 2.5, 4])
    assert (weights[:, :2] == 1).all()
    assert (weights[[0, 1, 5, 6, 7]] == 1).all()
    assert (weights[2, 2:] == 0).all()
    assert (weights[3:5, 2:] > 1).all()


def test_rows_of_no_sampling_weight_do_not_count():
    study, _ = cohort(4_000)
    noise = np.arange(4_000) % 2 == 0
    spoilt = replace(
        study,
        response=np.where(noise, 0.0, study.response),
        sampling=Sampling(4_000, 1.0 * ~noise),
    )
    expected = Censoring.of(study.take(~noise, "they are noise")).weights([1])
    assert abs(Censoring.of(spoilt).weights([1])[~noise] - expected).mean() < 0.01


@pytest.mark.parametrize(("rows", "levels", "numbers"), [(20, 8, 10), (1_500, 400, 3)])
def test_many_useless_covariates_leave_the_weights_near_kaplan_meiers(rows, levels, numbers):
    random = np.random.default_rng(1)
    covariates = pd.DataFrame(random.lognormal(0, 2, (rows, numbers))).rename(columns=str)
    covariates["site"] = pd.Categorical(random.integers(levels, size=rows))
    treated, times = np.arange(rows) % 2 == 1, random.exponential(size=rows)
    weights = Censoring.of(timed(treated, times, random.integers(2, size=rows), covariates))
    assert weights.weights([1]).mean() == pytest.approx(1, abs=0.12)
    assert weights.weights([1]).max() < 4


def test_a_study_with_no_follow_up_is_refused():
    with pytest.raises(ForecauseError, match="no follow-up time"):
        Censoring.of(replace(cohort(50)[0], follow_up=None))
