"""Which level is treated and which is the event, and the refusals when that is not plain."""

import numpy as np
import pandas as pd
import pytest

from forecause_core.reading.columns import kind
from forecause_core.study.setup import prepare_study
from forecause_core.study.study import Role
from forecause_core.support.errors import ForecauseError

ROWS = 120


def table(t=(1, 0), y=(1, 1, 0, 0, 0), **more):
    cycled = {
        name: (list(values) * ROWS)[:ROWS] for name, values in {"t": t, "y": y, **more}.items()
    }
    return pd.DataFrame(cycled)


@pytest.mark.parametrize(
    "levels",
    [
        (1, 0),
        (1, -1),
        (50, 0),
        (True, False),
        ("1.0", "0.0"),
        ("T", "F"),
        (" yes", "NO "),
        ("Ja", "Nein"),
        ("1. Yes", "2. No"),
        ("2. Yes", "1. No"),
        ("0 = Yes", "1 = No"),
        ("1. Aspirin", "0. Warfarin"),
        ("RHC", "No RHC"),
        ("Aspirin", "None"),
        ("Aspirin", "Control"),
        ("Exposed", "Unexposed"),
        ("smoker", "non-smoker"),
        ("Dead", "Alive"),
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_plain_levels_are_inferred_in_either_order(levels, step):
    study = prepare_study(table(t=levels[::step]), "t", "y")
    assert study.treated[:2].tolist() == [True, False][::step]


@pytest.mark.parametrize(
    "levels",
    [
        (1, 2),
        ("A", "B"),
        ("M", "F"),
        ("NO", "SE"),
        ("1. Aspirin", "2. Warfarin"),
        ("None", "Unknown"),
    ],
)
def test_other_levels_are_asked_for(levels):
    with pytest.raises(
        ForecauseError, match="Say which counts as treated.\n.*--treated"
    ) as refusal:
        prepare_study(table(t=levels), "t", "y")
    assert all(f'"{level}"' in str(refusal.value) for level in levels)
    assert "--" not in str(refusal.value)
    for place, level in enumerate(levels):
        assert prepare_study(table(t=levels), "t", "y", treated=level).treated[place]


def test_spellings_of_one_level_are_merged():
    study = prepare_study(table(t=["Yes", "no", "Y", "No ", "yes", "N"]), "t", "y")
    assert study.treated.tolist() == [True, False] * (ROWS // 2)


@pytest.mark.parametrize(
    ("levels", "wanted"),
    [
        ((0, 1), "0.0"),
        (("no", "yes"), "NO"),
        (("2. No", "1. Yes"), "no"),
        (("2. No", "1. Yes"), 2),
        ((0, 1), False),
    ],
)
def test_a_named_level_overrides_the_plain_one(levels, wanted):
    assert prepare_study(table(y=levels, t=(1, 1, 0)), "t", "y", event=wanted).response[0] == 1


@pytest.mark.parametrize("options", [{}, {"treated": "high"}])
def test_three_levels_are_never_pooled_silently(options):
    with pytest.raises(ForecauseError, match="(?s)3 levels.*--control"):
        prepare_study(table(t=["none", "low", "high"]), "t", "y", **options)


def test_levels_to_compare():
    frame = table(t=["none", "low", "high"])
    study = prepare_study(frame, "t", "y", treated="high", control="none")
    assert (study.rows, study.treated.sum(), study.audit.rows_left_out[0].count) == (80, 40, 40)
    pooled = prepare_study(frame, "t", "y", treated=["low", "high"])
    assert (pooled.treated.sum(), pooled.treatment) == (80, Role("t", "low or high", "none"))


def test_a_dose_needs_a_threshold():
    frame = table(t=[*range(11), np.nan])
    with pytest.raises(ForecauseError, match="(?s)11 levels.*--treatment-above"):
        prepare_study(frame, "t", "y")
    study = prepare_study(frame, "t", "y", treatment_above=7)
    assert (study.rows, study.treated.sum()) == (110, 30)
    assert study.treatment == Role("t", "above 7", "7 or below")


def test_a_value_at_the_threshold_is_not_above_it_in_single_precision():
    frame = table(t=[0, 0.1, 0.2]).astype("float32")
    assert prepare_study(frame, "t", "y", treatment_above=0.1).treated.sum() == 40


@pytest.mark.parametrize("wanted", [0.2, "0.2", np.float32(0.2), "0.200000002980232"])
@pytest.mark.parametrize("widened", [False, True])
def test_a_level_in_single_precision_is_found_and_named_as_typed(wanted, widened):
    frame = table(t=[0.1, 0.2, 0.3]).astype("float32").astype(float if widened else "float32")
    study = prepare_study(frame, "t", "y", treated=wanted, control=0.1)
    assert (study.treatment, study.treated.sum()) == (Role("t", "0.2", "0.1"), 40)


def test_an_outcome_with_many_values_is_continuous():
    frame = table(y=np.arange(15) / 2)
    study = prepare_study(frame, "t", "y")
    assert study.outcome == Role("y")
    np.testing.assert_array_equal(study.response, frame["y"])
    assert prepare_study(frame, "t", "y", outcome_above=6).response.sum() == 16
    with pytest.raises(ForecauseError, match="(?s)3 levels.*--continuous"):
        prepare_study(table(y=[0, 1, 2]), "t", "y")
    assert prepare_study(table(y=[0, 1, 2]), "t", "y", continuous=True).continuous


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (table(t=[1]), {}, 'only the level "1"'),
        (table(y=[np.nan]), {}, '"y" is empty'),
        (table(t=[1] * 3 + [0] * ROWS), {}, 'Only 3 of 120 usable rows have "t" = 1'),
        (table(y=[0] * 2 + [1] * ROWS), {}, 'Only 2 of 120 usable rows have "y" = 0'),
        (table(y=[np.nan, 0, np.nan, 1]), {}, 'Only 0 of 60 usable rows have "t" = 1'),
        (table(), {"treated": "yes"}, 'no level "yes".*"0", "1"'),
        (table(), {"treated": 1, "control": 1}, "both sides"),
        (table(), {"treated": 1, "treatment_above": 0}, "only one of these"),
        (table(t="ab"), {"treatment_above": 0}, "does not hold numbers"),
        (
            table(weight=[1]),
            {"covariates": ["wieght"]},
            'no column "wieght". Did you mean "weight"',
        ),
        (table(), {"catgories": "y"}, "no keyword catgories=. Did you mean categories="),
        (table(), {"zzz": 1}, "no keyword zzz=. There are .*treated"),
        (table(), {"covariates": ["y"]}, "is the outcome"),
        (table(), {"outcome": "t"}, "both the treatment and the outcome"),
        (table(y=[1, 0]), {}, '"y" repeats the treatment "t"'),
        (table(y=["no", "yes"]), {}, '"y" repeats the treatment "t"'),
        (table(y=[7.5, 3]), {"continuous": True}, '"y" repeats the treatment "t"'),
        (table(t=range(20), y=range(20)), {"treatment_above": 9}, "repeats the treatment"),
        (table(x=[1]), {"categories": "x", "quantities": "x"}, "both categories and a quantity"),
        (table(), {"missing_in": [999]}, "values for each column"),
        (table(x=[1]), {"keep": "x", "drop": "x"}, "both kept and dropped"),
        (table(x=[*map(str, range(20)), "<5"]), {}, 'numbers except for "<5"'),
        (table(x=[f"{i} {'kg' if i % 2 else 'lb'}" for i in range(20)]), {}, "more than one unit"),
        (table(x=["01/02/2024", "03/04/2024", "03/04/2024"]), {}, "day or the month first"),
        (table().iloc[:0], {}, "empty"),
        ([[1, 0]], {}, "DataFrame, not list"),
    ],
)
def test_bad_input_names_its_cause(frame, options, message):
    with pytest.raises(ForecauseError, match=message):
        prepare_study(frame, **{"treatment": "t", "outcome": "y", **options})


def test_any_dataframe_is_taken_and_left_unchanged():
    random = np.random.default_rng(0)
    gaps = random.random(ROWS) < 0.2
    frame = pd.DataFrame(
        {
            0: pd.array([True, False, None] * 40, dtype="boolean"),
            ("y", 1): pd.Categorical([0, 1] * 60, categories=[1, 0, 7]),
            "count": pd.Series(random.integers(0, 9, ROWS), dtype="Int64").mask(gaps),
            "words": pd.Series(random.choice(["Male", "male ", "Female"], ROWS), dtype=object),
            "gene": random.choice(["AA", "Aa", "aa"], ROWS),
            "typed": random.choice(["1.5", "2", "NA"], ROWS),
            "ratio": np.where(gaps, np.inf, random.random(ROWS)),
            "when": pd.date_range("2020-01-01", periods=ROWS, tz="Asia/Tokyo"),
            "site": random.integers(1, 4, ROWS),
        }
    ).set_axis(list("abcd") * 30)
    before = frame.copy()
    study = prepare_study(frame, 0, ("y", 1), categories=["site"])
    pd.testing.assert_frame_equal(frame, before)
    used = frame[0].notna().to_numpy()
    assert study.covariates.index.equals(frame.index[used])
    assert [kind(c) for _, c in study.covariates.items()] == [
        *("number", "category", "category", "number", "number", "date", "category")
    ]
    assert study.covariates[["words", "gene"]].nunique().tolist() == [2, 3]
    assert study.covariates["ratio"].isna().tolist() == gaps[used].tolist()


def test_no_covariates_and_a_label():
    study = prepare_study(table(firm=range(ROWS), x=range(7)), "t", "y", [], label="firm")
    assert study.covariates.shape == (ROWS, 0)
    assert study.others["firm"].tolist()[:2] == ["0", "1"]
    assert study.others["x"].tolist()[:2] == [0, 1]
