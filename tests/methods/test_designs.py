"""The other methods under weights, clusters, strata and fixed effects."""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from forecause_core.methods.biprobit import biprobit, summarise
from forecause_core.methods.comparison import QUICK
from forecause_core.methods.regression import adjusted
from forecause_core.methods.sample import Sample
from forecause_core.numerics.newton import maximise
from forecause_core.runs.comparing import compare
from forecause_core.study.sampling import Sampling, group_codes
from forecause_core.study.study import Role, Study
from forecause_core.wording import comparison as words

LINEAR = ("regression", "double_lasso", "oster", "robustness_value", "altonji")


def results(study, methods=QUICK, **options):
    found = list(compare(study, methods=methods, **options))
    assert not [each.reason for each in found if each.status == "failed"]
    json.dumps(words.to_dict(found, study), allow_nan=False)
    return {each.method.key: each for each in found}


def numbers(found, intervals=True):
    """Every effect and threshold, by name."""
    values = {}
    for key, each in found.items():
        effect = each.effect.to_dict() if each.effect else {}
        values |= {(key, t.key): t.value for t in each.thresholds}
        values |= {(key, "effect", end): value for end, value in effect.items()}
    wanted = [
        name for name in values if intervals or name[-1] not in ("lower", "upper", "interval")
    ]
    return {name: values[name] for name in wanted}


def width(estimate):
    return estimate.upper - estimate.lower


def repeated(study, counts):
    rows = np.repeat(np.arange(study.rows), counts)
    return replace(study.take(rows, "unused"), sampling=None), rows


def weighted(study, weights):
    return replace(study, sampling=Sampling.of(study.rows, pd.Series(weights)))


def from_frame(frame, treated, outcome, covariates, continuous=True, **design):
    role = Role(outcome) if continuous else Role(outcome, "1", "0")
    values = treated.to_numpy(), frame[outcome].to_numpy(float)
    return Study(Role("t", "1", "0"), role, *values, covariates, frame[[]], **design)


def test_nhanes_matches_r_survey(public_data):
    frame = pd.read_csv(public_data("nhanes_chol.csv"))
    design = Sampling.of(len(frame), frame["WTMEC2YR"], frame["SDMVPSU"], frame["SDMVSTRA"])
    known = frame["HI_CHOL"].notna().to_numpy()
    frame, design = frame[known], design.take(known)
    parts = frame, frame["RIAGENDR"] == 2, "HI_CHOL", frame[["race", "agecat"]].astype("category")
    linear, logistic = (results(from_frame(*parts, c, sampling=design)) for c in (True, False))
    assert design.degrees_of_freedom == 16
    for finding, effect, error in [
        (logistic["crude"], 0.02235, 0.00748),
        (linear["regression"], 0.02013, 0.00792),
        # With the covariates held fixed it is 0.0078. The stratified jackknife gives 0.00786.
        (logistic["regression"], 0.02019, 0.00785),
    ]:
        assert round(finding.effect.estimate, 5) == effect
        assert round(width(finding.effect) / 2 / 2.119905, 5) == error  # t on 16 degrees


def test_schools_match_the_clustered_regression(public_data):
    frame = pd.read_csv(public_data("hsb.csv"))
    x = frame[["minrty", "sx", "ses", "meanses"]].astype({"minrty": "category", "sx": "category"})
    design = Sampling.of(len(frame), cluster=frame["school"])
    study = from_frame(frame, frame["sector"] == "Catholic", "mAch", x, sampling=design)
    found = results(study)["regression"]
    assert list(found.effect.to_dict().values()) == pytest.approx([1.775, 1.236, 2.314], abs=5e-4)


def test_darfur_with_village_effects(public_data):
    frame = pd.read_csv(public_data("darfur.csv"))
    x = frame[["female", "age", "farmer_dar", "herder_dar", "pastvoted", "hhsize_darfur"]] * 1.0
    parts = frame, frame["directlyharmed"] == 1, "peacefactor", x
    study = from_frame(*parts, within=group_codes(frame["village"]))
    robustness = results(study)["robustness_value"].detail
    assert (robustness.freedom, round(robustness.value(), 3)) == (783, 0.139)
    clustered = replace(study, sampling=Sampling.of(len(frame), cluster=frame["village"]))
    found = results(clustered)["regression"]
    assert (round(found.effect.estimate, 4), round(found.detail.error, 4)) == (0.0973, 0.0303)


@pytest.mark.parametrize(("continuous", "population"), [(False, "treated"), (True, "all")])
def test_weights_of_any_scale_estimate_what_repeated_rows_do(simulate, continuous, population):
    study = simulate(rows=500, continuous=continuous, push=0.7)
    counts = np.random.default_rng(0).integers(3, size=500) + 2 * (study.response > 0.5)
    options = {"population": population, "fixed": ["age", "size"][: 2 * continuous]}
    options |= {"instrument": "lottery"}
    found = results(weighted(study, counts), **options)
    expected = results(repeated(study, counts)[0], **options)
    # Variances divide by rows - 1, which moves the E-value of a continuous outcome slightly.
    assert numbers(found, False) == pytest.approx(numbers(expected, False), rel=1e-3)
    assert numbers(found) == pytest.approx(
        numbers(results(weighted(study, 1e-7 * counts), **options)), rel=1e-6
    )
    if not continuous:
        equal = [each["altonji"].detail.equal.effect.estimate for each in (found, expected)]
        assert equal[0] == pytest.approx(equal[1], rel=1e-4)


@pytest.mark.parametrize("continuous", [False, True])
def test_copies_of_a_row_in_one_cluster_add_no_information(simulate, continuous):
    study = simulate(rows=800, continuous=continuous)
    copies, rows = repeated(study, 6)
    clustered = replace(copies, sampling=Sampling.of(copies.rows, cluster=pd.Series(rows)))
    plain, found = results(study), results(clustered)
    # Ignoring the clusters would make each interval 0.41 times as wide.
    for key in [key for key in found if found[key].effect]:
        assert width(found[key].effect) == pytest.approx(width(plain[key].effect), rel=0.06)
    for key in ("robustness_value", "evalue"):
        values = [each[key].thresholds[1].value for each in (plain, found)]
        assert values[1] == pytest.approx(values[0], rel=0.03)
    bounds = [width(each["oster"].detail.bounds().adjusted) for each in (plain, found)]
    assert bounds[1] == pytest.approx(bounds[0], rel=0.2)  # Each is from 400 resamples.
    assert "800 independent units" in words.headline(list(found.values()), clustered)


@pytest.mark.parametrize("penalty", ["plugin", "cv1se"])
def test_the_lasso_does_not_learn_from_copies_of_a_row(simulate, penalty):
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(150, 30))).add_prefix("noise")
    study = simulate(rows=150, continuous=True)
    copies, rows = repeated(replace(study, covariates=study.covariates.join(noise)), 12)
    clustered = replace(copies, sampling=Sampling.of(copies.rows, cluster=pd.Series(rows)))
    naive, found = (results(s, "double_lasso", penalty=penalty) for s in (copies, clustered))
    assert len(naive["double_lasso"].detail.controls) > 12
    assert "age" in found["double_lasso"].detail.controls
    assert len(found["double_lasso"].detail.controls) <= 4
    assert results(clustered, "double_lasso", penalty="bic")["double_lasso"].reason


@pytest.mark.parametrize("population", ["all", "treated", "controls"])
def test_survey_errors_match_the_jackknife(simulate, population):
    study = simulate(rows=1200, rho=0.3, push=1)
    units, weights = np.arange(1200) % 24, np.exp(study.response + study.covariates["size"] / 3)
    columns = weights, pd.Series(units), pd.Series(units % 3)
    sample = Sample.of(replace(study, sampling=Sampling.of(1200, *columns)))
    lottery = study.others[["lottery"]].to_numpy()
    profile = biprobit(sample, lottery, population)
    start = np.append(profile.coefficients[12], 0.3)

    def estimates(dropped):
        factors = np.where(units == dropped, 1e-12, 1 + (units % 3 == dropped % 3) / 7)
        part = Sample.of(weighted(study, weights * factors))
        model = type(profile.model)(part, lottery, population)
        top = maximise(model.evaluate, start)
        free = summarise(model, top, top.at[-1], np.eye(len(start))[-1])
        return adjusted(part, population).effect.estimate, free.effect.estimate

    replicates = pd.DataFrame(map(estimates, range(24))).groupby(np.arange(24) % 3)
    expected = np.sqrt(7 * replicates.var(ddof=0).sum())
    errors = adjusted(sample, population).error, width(profile.free.effect) / 2 / 2.079614
    assert errors == pytest.approx(tuple(expected), rel=0.04)


def in_sites(simulate, rows, sites):
    """The site drives both treatment and outcome, and the true effect is 0."""
    study, random = simulate(rows=rows, alpha=0, continuous=True), np.random.default_rng(2)
    site = np.arange(rows) % sites
    level = random.normal(size=sites)[site]
    treated = level + study.covariates["age"].to_numpy() + random.normal(size=rows) > 0
    x = study.covariates.assign(level=np.exp(level))
    return replace(study, treated=treated, response=study.response + level, covariates=x), site


@pytest.mark.parametrize("clustered", [False, True])
def test_absorbing_groups_equals_keeping_their_dummies(simulate, clustered):
    study, site = in_sites(simulate, 400, 80)
    weights = pd.Series(np.random.default_rng(0).gamma(3, size=400))
    if clustered:
        study = replace(study, sampling=Sampling.of(400, weights, pd.Series(site // 2)))
    dummies = replace(study, covariates=study.covariates.assign(site=pd.Categorical(site)))
    found = results(replace(study, within=site, within_column="site"), LINEAR)
    assert numbers(found) == pytest.approx(numbers(results(dummies, LINEAR, fixed="site")))
    if clustered:
        x = np.column_stack([study.treated, study.covariates.iloc[:, :3], np.eye(80)[site]])
        robust = {"cov_type": "cluster", "cov_kwds": {"groups": site // 2}, "use_t": True}
        interval = sm.WLS(study.response, x, weights).fit(**robust).conf_int()[0]
        effect = found["regression"].effect
        assert (effect.lower, effect.upper) == pytest.approx(tuple(interval))


def test_what_a_design_leaves_unanswerable_is_said(simulate):
    study = simulate()

    def reasons(methods=QUICK, **design):
        found = results(replace(study, **design), methods)
        return {key: each.reason for key, each in found.items() if each.reason}

    assert set(reasons(within=np.arange(600) % 20)) == {"biprobit", "altonji", "evalue"}
    assert "never varies within" in reasons(within=study.treated * 1)["regression"]
    one_treated = pd.Series(np.where(study.treated, -1, np.arange(600) % 9))
    lonely = reasons(sampling=Sampling.of(600, cluster=one_treated))
    assert set(lonely) == set(QUICK)
    assert "clusters" in reasons("bcf", sampling=Sampling.of(600, cluster=one_treated))["bcf"]


def test_a_category_of_thousands_of_levels_is_absorbed_in_little_memory(simulate):
    peaks = {}
    for levels in (50, 4900):
        study, site = in_sites(simulate, 15_000, levels)
        as_covariate = replace(study, covariates=study.covariates.assign(site=pd.Categorical(site)))
        tracemalloc.start()
        found = list(compare(as_covariate, methods=LINEAR))
        peaks[levels] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    within = results(replace(study, within=site), LINEAR)
    assert numbers({each.method.key: each for each in found}) == pytest.approx(numbers(within))
    assert within["regression"].effect.covers(0)
    assert peaks[4900] < peaks[50]
