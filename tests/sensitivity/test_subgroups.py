import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import forecause_core as fc
from forecause_core.sensitivity.groups import round_cut
from forecause_core.simulation.designs import plant


@pytest.fixture(scope="module")
def planted():
    """Only the north's rows aged over 50 are affected."""
    random, rows = np.random.default_rng(3), 5000
    covariates = pd.DataFrame(
        {
            "age": random.integers(20, 80, rows),
            "region": random.choice(["north", "south", "east"], rows, p=[0.5, 0.3, 0.2]),
            "noise": np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows)),
        }
    )
    affected = ((covariates.age > 50) & (covariates.region == "north")).to_numpy()
    g, b0 = (covariates.age.to_numpy() - 50) / 60, np.full(rows, -0.6)
    frame = plant(covariates, g, b0, b0 + affected, fc.Normal(0.5), random).frame
    fit = fc.fit(frame, "treated", "event", draws=200, cores=1)
    return frame, affected, fc.solve(fit, fc.Normal(0.5), "same")


def test_the_tree_recovers_a_planted_subgroup(planted):
    _, affected, effects = planted
    found = fc.subgroups(effects)
    top = found.leaves[0]
    assert "region is north" in top.name
    assert "age > " in top.name
    assert np.mean(np.isin(np.arange(len(affected)), top.rows) == affected) > 0.96
    # An affected row's effect is Φ(0.4 / √1.25) - Φ(-0.6 / √1.25), and any other's is zero.
    assert top.effect.covers(0.344 * affected[top.rows].mean())
    assert all(gap.lower > 0.1 for gap in found.gaps([fc.Normal(0), fc.Laplace(1)]).values())


def test_a_limit_on_the_rows_samples_only_the_groups_above_it(planted):
    _, _, effects = planted
    pairs = zip(*(fc.effect_by(effects, "region", most=n) for n in (None, 2000)), strict=True)
    each = effects.to_frame().risk_difference.to_numpy()
    for whole, quick in pairs:
        assert quick.rows.tolist() == whole.rows.tolist()
        assert (quick.effect == whole.effect) == (len(whole.rows) <= 2000)
        error = each[whole.rows].std() / 2000**0.5
        assert quick.effect.estimate == pytest.approx(whole.effect.estimate, abs=3 * error)


def test_remembered_gaps_follow_the_leaves_and_the_confounder(planted):
    _, _, effects = planted
    for depth in (1, 2):
        found = fc.subgroups(effects, depth=depth)
        top, bottom = (found.leaves[i].rows for i in (0, -1))
        for confounder, gap in found.gaps([fc.Normal(0), effects.confounder]).items():
            each = fc.solve(effects.fit, confounder, "same").to_frame().risk_difference.to_numpy()
            assert gap.estimate == pytest.approx(each[top].mean() - each[bottom].mean(), abs=1e-6)


def test_each_leaf_holds_exactly_the_rows_that_its_rule_names(planted):
    frame, _, effects = planted
    for leaf in fc.subgroups(effects, depth=3).leaves:
        inside = pd.Series(True, frame.index)
        for rule in leaf.name.split(" and "):
            column, relation, value = rule.removesuffix(" (or missing)").split(" ", 2)
            values = frame[column]
            if relation == "is":
                holds = (values == value.removeprefix("not ")) != value.startswith("not ")
            else:
                holds = values > float(value) if relation == ">" else values <= float(value)
            inside &= holds | (values.isna() & rule.endswith("(or missing)"))
        assert leaf.rows.tolist() == np.flatnonzero(inside).tolist()


@pytest.mark.parametrize("column", ["age", "region", "noise"])
def test_groups_cover_every_row_once_and_average_to_the_whole(planted, column):
    _, _, effects = planted
    groups = fc.effect_by(effects, column)
    assert sorted(np.concatenate([group.rows for group in groups])) == list(range(5000))
    mean = sum(len(group.rows) * group.effect.estimate for group in groups) / 5000
    assert mean == pytest.approx(effects.risk_difference.estimate, abs=1e-6)
    assert (groups[-1].name == "missing") == (column == "noise")


@given(st.floats(-1e9, 1e9), st.floats(1e-6, 1e6))
def test_a_rounded_cut_splits_the_same_rows(low, gap):
    assert low <= round_cut(low, low + gap) < low + gap


def test_cuts_are_short():
    assert [round_cut(49.73, 50.21), round_cut(0.1234, 0.1311), round_cut(1999, 2000)] == [
        50,
        0.13,
        1999,
    ]
