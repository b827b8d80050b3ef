"""The keywords that describe a design: what they build, and what they refuse."""

import argparse
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forecause_core.commands import study_options
from forecause_core.reading.tables import read_table
from forecause_core.storage.studies import study_from_bytes, study_to_bytes
from forecause_core.study.setup import prepare_study
from forecause_core.support.errors import ForecauseError
from forecause_core.wording.audit import audit_text
from tests.study.cohorts import ROWS, cohort, noise, survey

DESIGN = {"weights": "wt", "strata": "stratum", "cluster": "psu"}


def test_a_survey_nests_its_psus_and_keeps_unused_rows_in_its_design():
    frame = survey()
    frame["y"] = frame.y.mask((frame.stratum == 0) & (frame.psu == 1))
    study = prepare_study(frame, "t", "y", **DESIGN)
    used = frame.dropna()
    assert list(study.covariates) == ["age"]
    assert (study.sampling.design_units, study.audit.design.units) == (20, 19)
    assert study.audit.design.effective_rows == pytest.approx(used.wt.sum() ** 2 / sum(used.wt**2))
    text = audit_text(study)
    for words in ('weighted by "wt"', '19 clusters of "psu", in 10 strata', "Weighted risk"):
        assert words in text


def test_a_gap_in_the_design_matters_only_in_a_row_that_is_used():
    frame = survey()
    frame.loc[:9, ["y", "wt", "psu"]] = np.nan
    assert prepare_study(frame, "t", "y", **DESIGN).rows == ROWS - 10


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from([1e-6, 1, 1e6]))
def test_counts_equal_repeated_rows_and_whole_weights_give_their_means(seed, scale):
    random = np.random.default_rng(seed)
    frame = cohort(seed, 150).assign(
        sex=random.choice(["F", "M"], 150), k=random.integers(0, 4, 150)
    )
    frame.loc[:4, "y"] = np.nan
    counted = prepare_study(frame, "t", "y", counts="k", keep=["age", "sex"])
    long = frame.loc[frame.index.repeat(frame.k)].drop(columns="k")
    repeated = prepare_study(long, "t", "y", keep=["age", "sex"], duplicates="keep")
    pd.testing.assert_frame_equal(counted.covariates, repeated.covariates)
    np.testing.assert_array_equal(counted.response, repeated.response)
    assert counted.audit.to_dict() == repeated.audit.to_dict() | {"counts": "k"}

    weighted = prepare_study(frame.assign(k=scale * frame.k), "t", "y", weights="k").audit
    assert weighted.treated.mean == pytest.approx(repeated.audit.treated.mean)
    for one, other in zip(weighted.covariates, repeated.audit.covariates, strict=True):
        assert one.difference == pytest.approx(other.difference)


def test_a_prevalence_recovers_the_populations_risks():
    cells = {"t": [1, 1, 0, 0], "y": [1, 0, 1, 0]}
    # Risks of 3% in 10,000 and 1% in 30,000 people: every case, and one control in a hundred.
    frame = pd.DataFrame(cells | {"n": [300, 97, 300, 297]})
    study = prepare_study(frame, "t", "y", counts="n", prevalence=600 / 40_000)
    assert (study.audit.treated.mean, study.audit.control.mean) == pytest.approx((0.03, 0.01))
    assert study.sampling.degrees_of_freedom == 994 - 2
    assert "1.5% have the event" in audit_text(study)


def test_a_prevalence_goes_with_weights_and_clusters():
    study = prepare_study(survey(), "t", "y", prevalence=0.1, **DESIGN)
    assert np.average(study.response, weights=study.sampling.weights) == pytest.approx(0.1)
    assert study.sampling.unit_count == 20


@pytest.mark.parametrize("ids", [np.arange(500), 10**17 + np.arange(500), "abcdefghijklmnopqrst"])
def test_a_column_can_be_both_cluster_and_within(ids):
    frame = cohort().assign(firm=np.resize(np.array(list(ids)), ROWS))
    study = prepare_study(frame, "t", "y", ["age", "firm"], cluster="firm", within="firm")
    arms = frame.groupby("firm").t.nunique()
    groups = study.audit.design.within
    assert list(study.covariates) == ["age"]
    assert (study.audit.design.units, groups.count) == (len(ids), len(ids))
    assert groups.with_one_arm == (arms == 1).sum()
    assert groups.rows_with_one_arm == frame.firm.map(arms == 1).sum()


def test_the_audit_of_a_design_is_saved_and_follows_a_subset():
    study = prepare_study(survey(), "t", "y", within="stratum", prevalence=0.1, **DESIGN)
    assert study_from_bytes(study_to_bytes(study)).audit == study.audit
    part = study.take(study.others.stratum.to_numpy() < 3, "the stratum is another").audit
    assert (part.design.units, part.design.within.count, part.prevalence) == (6, 3, 0.1)
    assert "design" not in prepare_study(cohort(), "t", "y").audit.to_dict()


@pytest.mark.parametrize(
    ("columns", "set_up", "message"),
    [
        ({"w": lambda f: noise() - 0.01}, {"weights": "w"}, "negative in .* Correct"),
        ({"w": lambda f: f.age.shift()}, {"weights": "w"}, "missing in 1 .* weight of 0"),
        ({"w": 0}, {"weights": "w"}, "weight of zero"),
        ({"w": lambda f: f.t}, {"weights": "w"}, 'Only 0 .* nonzero weight have "t" = 0'),
        ({"w": "heavy"}, {"weights": "w"}, "not numbers"),
        ({"g": lambda f: f.age.round().shift()}, {"cluster": "g"}, "missing in 1 .* Fill"),
        ({"g": lambda f: f.age.round().shift()}, {"within": "g"}, "missing in 1 .* Fill"),
        ({"g": lambda f: f.t * (1 + f.index % 9)}, {"cluster": "g"}, 'Only 1 .* "t" = 0'),
        ({"g": lambda f: f.t * 9 + f.index % 9}, {"within": "g"}, "No group .* cluster"),
        ({"g": lambda f: f.index % 21}, {"cluster": "g", "strata": "g"}, "both the cluster and"),
        (
            {"g": lambda f: f.index % 21, "s": lambda f: f.g // 2},
            {"cluster": "g", "strata": "s"},
            "only one cluster.* Merge",
        ),
        ({"g": lambda f: f.index % 21}, {"cluster": "g", "keep": "g"}, "compare within"),
        ({"n": 1.5}, {"counts": "n"}, "whole numbers.* weights"),
        ({"n": -1}, {"counts": "n"}, "negative"),
        ({"n": np.nan}, {"counts": "n"}, "missing"),
        ({"n": 0}, {"counts": "n"}, "is zero"),
        ({"n": 1e308}, {"counts": "n"}, "more than the limit"),
        ({"n": 3000}, {"counts": "n"}, "more than the limit of 5,000,000"),
        ({}, {"prevalence": 2}, "between 0 and 1"),
        ({}, {"prevalence": np.nan}, "between 0 and 1"),
        ({"y": noise()}, {"prevalence": 0.1}, "yes/no outcome"),
        ({}, {"cluster": "t"}, "both the treatment and the cluster"),
        ({}, {"cluster": ["age", "y"]}, "one column, not a list"),
        ({}, {"weights": "wieght"}, 'no column "wieght"'),
        ({}, {"imputation": {"t": 7}}, 'imputations in "t"'),
        ({}, {"duplicates": "first"}, '"drop" or "keep"'),
    ],
)
def test_bad_input_names_its_cause_and_remedy(columns, set_up, message):
    with pytest.raises(ForecauseError, match=message) as refused:
        prepare_study(cohort().assign(**columns), "t", "y", **set_up)
    assert "--" not in str(refused.value)


def test_extreme_weights_and_few_clusters_are_warned_of():
    frame = cohort().assign(w=[2000] + [1] * (ROWS - 1), g=np.arange(ROWS) % 6)
    *few, extreme = prepare_study(frame, "t", "y", weights="w", cluster="g").audit.warnings
    assert ["Only 6 of the clusters" in warning for warning in few] == [True, True]
    assert "worth 4 of equal weight" in extreme


def test_the_command_line_gives_the_same_study(tmp_path):
    frame = survey().assign(n=2)
    frame.to_csv(path := tmp_path / "survey.csv", index=False)
    set_up = DESIGN | {"counts": "n", "within": "stratum", "prevalence": 0.2}
    study_options.add_arguments(parser := argparse.ArgumentParser())
    typed = [f"--{name}={value}" for name, value in set_up.items()]
    args = parser.parse_args([str(path), "--treatment=t", "--outcome=y", *typed])
    expected = prepare_study(read_table(path).frame, "t", "y", **set_up)
    assert study_options.load_study(args).audit == expected.audit


def test_thousands_of_groups_take_no_more_memory_than_fifty():
    def peak(levels):
        frame = cohort(rows=20_000).assign(site=[f"s{i % levels}" for i in range(20_000)])
        tracemalloc.start()
        prepare_study(frame, "t", "y", within="site", cluster="site")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(4900) < 2 * peak(50)


def test_nhanes_has_the_design_that_r_survey_finds(public_data):
    frame = read_table(public_data("nhanes_chol.csv")).frame
    design = {"weights": "WTMEC2YR", "strata": "SDMVSTRA", "cluster": "SDMVPSU"}
    study = prepare_study(frame, "RIAGENDR", "HI_CHOL", treated=2, **design)
    assert (study.rows, study.sampling.degrees_of_freedom) == (7846, 16)
    assert study.audit.treated.mean - study.audit.control.mean == pytest.approx(0.02235, abs=1e-5)


def test_clusters_that_differ_in_case_stay_apart():
    keys = np.resize([f"{stem}{i}" for i in range(10) for stem in ("aBx", "Abx")], ROWS)
    audit = prepare_study(cohort().assign(key=keys), "t", "y", cluster="key").audit
    assert audit.design.units == 20
    assert audit.warnings == ('In "key", names that differ only in case are different groups.',)
