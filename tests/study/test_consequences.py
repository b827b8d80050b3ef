"""Columns that came after treatment stop the run, and ordinary ones do not."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from forecause_core.reading.codebook import Variable, attach
from forecause_core.study.questions import with_answers
from forecause_core.study.setup import prepare_study
from tests.study.cohorts import ROWS, answered, asked, cohort, noise, questions


def propensity(frame):
    return expit((frame.age - 60) / 10)


def inverse(frame):
    return np.where(frame.t, 1 / propensity(frame), 1 / (1 - propensity(frame)))


def rare(seed):
    return (noise(seed) < 0.012).astype(int)


MADE_LATER = {
    "measured on survivors": lambda f: np.where(noise() < 0.6 + 0.3 * f.y, np.nan, noise(2)),
    "inverse weight": inverse,
    "stabilised weight": lambda f: inverse(f) / 2,
    "capped weight": lambda f: np.minimum(inverse(f), 5),
    "overlap weight": lambda f: abs(f.t - propensity(f)),
    "product with the outcome": lambda f: f.y * (noise() < 0.05),
    "product with no event": lambda f: (1 - f.y) * (noise() < 0.05) * noise(2),
    "rare product with the treatment": lambda f: f.t * f.trait,
    "later value that separates the arms": lambda f: 2 * f.age + 3.2 * f.t + 2 * noise(),
}


@pytest.mark.parametrize("case", MADE_LATER)
def test_a_column_made_later_is_asked_about_whatever_its_name(case):
    frame = cohort().assign(trait=rare(5), x=MADE_LATER[case])
    [question] = questions(frame)
    assert "x" in question.columns
    assert list(prepare_study(frame, "t", "y", drop="x").covariates) == ["age", "trait"]
    kept = prepare_study(frame, "t", "y", **question.answers[-1].keywords)
    assert list(kept.covariates) == ["age", "trait", "x"]
    assert "adjusted for by choice" in kept.audit.warnings[0]


ORDINARY = {
    "propensity score": propensity,
    "missing in the old": lambda f: np.where(noise() < expit((f.age - 60) / 3), np.nan, noise(2)),
    "missing in the treated": lambda f: np.where(noise() < 0.3 + 0.4 * f.t, np.nan, noise(2)),
    "skewed confounder": lambda f: np.exp(f.age / 10 + noise()),
    "rare trait": lambda f: (noise() < 0.003) * f.t,
    "product of covariates": lambda f: f.age * (noise() < 0.5),
}


@pytest.mark.parametrize("case", ORDINARY)
def test_an_ordinary_column_is_not_asked_about(case):
    assert asked(cohort().assign(x=ORDINARY[case])) == []


def weighed():
    before = (70 + 40 * noise()).round(1)
    return cohort().assign(before=before, y=(0.9 * before + 20 * noise(2)).round(1))


@pytest.mark.parametrize(
    "change",
    [
        lambda f: f.y - f.before,
        lambda f: (2.2 * (f.before - f.y)).round(1),
        lambda f: (100 * (f.y / f.before - 1)).round(1),
        lambda f: f.before / f.y,
    ],
)
def test_a_change_score_goes_and_its_baseline_stays(change):
    frame = weighed().assign(x=change)
    assert asked(frame) == [("x", "before")]
    assert list(answered(frame).covariates) == ["age", "before"]


def test_a_change_score_behind_a_yes_no_outcome():
    frame = weighed().assign(x=lambda f: f.y - f.before)
    assert asked(frame, outcome_above=90) == [("x", "before")]


def test_a_product_with_a_continuous_outcome_and_gaps_that_follow_it():
    frame = weighed().assign(male=(noise(3) < 0.5) * 1, x=lambda f: f.y * f.male / 100)
    assert asked(frame.assign(y=frame.y - 90, x=(frame.y - 90) * frame.male)) == [("x",)]
    gaps = np.where(noise(4) < expit((frame.y - 0.9 * frame.before - 10) / 2), np.nan, noise(5))
    assert asked(frame.assign(y=frame.y - 0.9 * frame.before, x=gaps)) == [("x",)]


def test_lost_overlap_names_the_column_and_advises_against_trimming():
    marker = np.random.default_rng(3).normal(size=ROWS)
    frame = cohort().assign(marker=lambda f: marker + 3.1 * f.t)
    [question] = questions(frame)
    assert question.columns == ("marker",)
    assert "do not overlap" in question.reason
    assert "the column, not the rows" in question.reason
    [warning] = prepare_study(cohort(slope=5), "t", "y").audit.warnings
    assert warning.startswith('"age" is why the arms do not overlap')


@pytest.mark.parametrize(
    ("outcome", "later", "earlier"),
    [
        ("y", ["Died", "date_of_death", "bmi_followup"], ["father_died", "post_office"]),
        ("score", ["score_change", "pain_post"], ["pain_pre", "climate_change"]),
        ("wt82_71", ["price82", "smoke82_71"], ["smoke71", "over65"]),
        ("earn2020", ["hours2020"], ["earn2019"]),
    ],
)
def test_names_that_say_later_are_one_question(outcome, later, earlier):
    more = {name: noise(seed) for seed, name in enumerate([*later, *earlier], 1)}
    frame = cohort().rename(columns={"y": outcome}).assign(**more)
    assert asked(frame, "t", outcome) == [tuple(later)]


def test_a_description_that_says_later():
    frame = cohort().assign(q7=noise(), q8=noise(2))
    attach(frame, {"q7": Variable("Income at follow-up"), "q8": Variable("Income at baseline")})
    assert asked(frame) == [("q7",)]


def test_related_columns_are_one_question_whose_parts_can_be_answered_apart():
    frame = cohort()
    frame = frame.assign(**{f"x{j}": frame.y * (noise(j) < 0.2) for j in range(1, 21)})
    [question] = questions(frame)
    assert len(question.parts) == 20
    first, *rest = question.parts
    set_up = with_answers({}, [first.answers[1], *(part.answers[0] for part in rest)])
    assert list(prepare_study(frame, "t", "y", **set_up).covariates) == ["age", "x1"]


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([60, 300, 1500]), st.booleans())
def test_a_clean_table_gets_no_question(seed, rows, continuous):
    random = np.random.default_rng(seed)
    z = random.normal(size=(rows, 6)) + random.normal(size=(rows, 1))
    frame = pd.DataFrame(
        {
            "age": (50 + 12 * z[:, 0]).round(),
            "income": np.exp(10 + 0.6 * z[:, 1]).round(2),
            "visits": random.poisson(np.exp(0.5 * z[:, 2])),
            "smoker": (z[:, 3] > 1) * 1,
            "lab": np.where(random.random(rows) < 0.3, np.nan, z[:, 4]),
            "balance": (3 * z[:, 5]).round(),
        }
    )
    frame["t"] = (z @ random.normal(0, 0.3, 6) + random.logistic(size=rows) > 0) * 1
    y = z @ random.normal(0, 0.3, 6) + frame.t / 2 + random.logistic(size=rows)
    assert asked(frame.assign(y=y if continuous else (y > 0) * 1)) == []
