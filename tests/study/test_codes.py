"""Numbers that stand for a missing value, or for groups."""

import argparse
import shlex

import numpy as np
import pytest

from forecause_core.commands import study_options
from forecause_core.reading.codebook import Variable, attach
from forecause_core.reading.columns import kind
from forecause_core.reading.tables import read_table
from forecause_core.study.questions import instructions
from forecause_core.study.setup import prepare_study
from tests.study.cohorts import ROWS, answered, asked, cohort, noise, questions

GAPS = noise(9) < 0.04
BMI = (18 + 20 * noise()).round(1)


def whole(low, high, seed=1):
    return np.floor(low + (high - low + 1) * noise(seed))


@pytest.mark.parametrize(
    ("values", "code"),
    [
        (BMI, 999),
        (BMI, -9),
        (BMI, -1),
        (BMI.astype("float32"), 99.9),
        (whole(1, 5), 9),
        (whole(0, 1), 9),
        (whole(18, 80), 99),
        (whole(0, 30), 88),
        (whole(0, 20_000), 9999),
        (10 * noise() - 5, -99),
    ],
)
@pytest.mark.parametrize("column", ["x", "y"])
def test_a_code_is_asked_about_and_then_equals_a_gap(values, code, column):
    coded, clean = (
        cohort().assign(**{column: np.where(GAPS, gap, values).astype(values.dtype)})
        for gap in (code, np.nan)
    )
    kinds = {"continuous": column == "y"}
    [question] = questions(coded, **kinds)
    assert question.answers[0].keywords == {"missing_in": {column: [code]}}
    assert answered(coded, **kinds).audit == prepare_study(clean, "t", "y", **kinds).audit
    real = prepare_study(coded, "t", "y", **kinds, **question.answers[1].keywords)
    assert (real.rows, real.covariates.isna().sum().sum()) == (ROWS, 0)


@pytest.mark.parametrize(
    "values",
    [
        whole(0, 99),
        whole(1, 9),
        whole(-3, 3),
        whole(-9, 40),
        np.minimum(whole(20, 110), 99),
        np.random.default_rng(0).poisson(2, ROWS),
        np.random.default_rng(0).normal(5, 2, ROWS).round(),
    ],
)
def test_real_values_that_look_like_codes_are_not_asked_about(values):
    assert asked(cohort().assign(x=values)) == []


def test_a_code_in_one_column_leaves_the_same_value_in_another():
    frame = cohort().assign(x=np.where(GAPS, 9, whole(1, 4)), z=whole(0, 20, 2))
    assert answered(frame).covariates.isna().sum().to_dict() == {"age": 0, "x": GAPS.sum(), "z": 0}


def test_a_labelled_code_in_a_scale_leaves_a_quantity():
    frame = cohort().assign(y=whole(0, 10))
    attach(frame, {"y": Variable(value_labels={0: "Don't know", 1: "Worst", 10: "Best"})})
    assert '0 ("Don\'t know")' in questions(frame)[0].reason
    study = answered(frame)
    assert study.continuous
    np.testing.assert_array_equal(study.response, frame.y[frame.y > 0])


def test_dont_know_is_asked_about_in_the_outcome_and_is_a_level_in_a_covariate():
    words = np.where(GAPS, "Don't know", np.where(noise() < 0.5, "Yes", "No"))
    assert answered(cohort().assign(y=words)).rows == ROWS - GAPS.sum()
    assert asked(cohort().assign(y=words), event="Yes", non_event="No") == []
    assert prepare_study(cohort().assign(x=words), "t", "y").covariates.x.nunique() == 3


def test_a_code_does_not_count_as_above_a_threshold():
    frame = cohort().assign(t=np.where(GAPS, 999, BMI))
    assert answered(frame, treatment_above=30).treated.sum() == ((BMI > 30) & ~GAPS).sum()


@pytest.mark.parametrize(("answer", "missing"), [(0, 2 * GAPS.sum()), (1, 0)])
def test_the_printed_options_answer_the_question(tmp_path, answer, missing):
    coded = {"my bmi": np.where(GAPS, -9, BMI), "z": np.where(GAPS, 999, noise(2))}
    cohort().assign(**coded).to_csv(path := tmp_path / "data.csv", index=False)
    [question] = questions(read_table(path).frame)
    typed = [line for line in instructions(question).splitlines() if "--" in line][answer]
    study_options.add_arguments(parser := argparse.ArgumentParser())
    args = parser.parse_args([str(path), "--treatment", "t", "--outcome", "y", *shlex.split(typed)])
    assert study_options.load_study(args).covariates.isna().sum().sum() == missing


@pytest.mark.parametrize(
    ("name", "values", "variable", "expected"),
    [
        ("q1", whole(1, 3), Variable(value_labels={1: "White", 2: "Black"}), "category"),
        ("q1", whole(1, 3), Variable(nominal=True), "category"),
        ("RACE", whole(1, 3), Variable(), "category"),
        ("marital_status", whole(1, 5), Variable(), "category"),
        ("q1", whole(0, 4), Variable(nominal=True), "number"),
        ("q1", whole(1, 7), Variable(value_labels={1: "Worst", 7: "Best"}), "number"),
        ("days_in_hospital", whole(1, 9), Variable(), "number"),
    ],
)
def test_codes_for_groups_become_categories_unless_told_otherwise(name, values, variable, expected):
    frame = cohort().assign(**{name: values})
    attach(frame, {name: variable})
    study = prepare_study(frame, "t", "y")
    assert kind(study.covariates[name]) == expected
    assert len(study.audit.warnings) == (expected == "category")
    undone = prepare_study(frame, "t", "y", quantities=name)
    assert (kind(undone.covariates[name]), undone.audit.warnings) == ("number", ())


def test_codes_that_are_equal_as_numbers_are_never_merged_unasked():
    written = np.resize(["250.0", "250.00", "250.1", "250.10", "401.9"], ROWS)
    assert prepare_study(cohort().assign(icd9=written), "t", "y").covariates.icd9.nunique() == 5
    frame = cohort().assign(x=written)
    assert asked(frame) == [("x",)]
    assert answered(frame).covariates.x.nunique() == 5
    assert prepare_study(frame, "t", "y", quantities="x").covariates.x.nunique() == 3
