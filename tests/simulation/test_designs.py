import numpy as np
import pytest

import forecause_core as fc
from forecause_core.simulation.planting import simulate_like
from forecause_core.simulation.suites import SUITES

# The paper's true mean risk differences and ratios, in the order of its table.
PAPER = [(0.30, 4.43), (0.26, 2.80), (0.23, 2.14), (0.20, 1.81), (0.17, 8.18), (0.28, 1.79)]
PAPER += [(0.24, 13.4), (0.29, 2.90), (0.47, 5.35), (0.58, 8.34), (0.29, 2.90)]


@pytest.mark.parametrize(("cell", "published"), list(zip(SUITES["paper"], PAPER, strict=True)))
def test_the_designs_have_the_papers_true_values(cell, published):
    truth = cell.simulate(seed=0).truth.mean()
    assert truth.risk_difference == pytest.approx(published[0], abs=0.008)  # Printed to 0.01.
    assert truth.risk_ratio == pytest.approx(published[1], rel=0.06)  # A heavy-tailed mean.


def test_the_tutorial_has_its_published_effect_and_crude_gap():
    data = fc.simulate("tutorial", 200_000)
    crude = data.event[data.treated].mean() - data.event[~data.treated].mean()
    assert [data.truth.risk_difference.mean(), crude] == pytest.approx([0.201, 0.416], abs=0.005)


def test_the_rare_design_has_the_shape_of_the_papers_data():
    data = fc.simulate("rare", 200_000)
    assert [data.treated.mean(), data.event.mean()] == pytest.approx([0.07, 0.025], rel=0.06)


@pytest.mark.parametrize("effect", [0.0, 0.05, -0.1])
def test_a_planted_effect_is_exactly_the_one_asked_for(tutorial_fit, tutorial, effect):
    data = simulate_like(tutorial_fit, effect, fc.Sharkfin(1, 0.2))
    assert data.truth.risk_difference.mean() == pytest.approx(effect, abs=1e-9)
    assert data.treated.mean() == pytest.approx(tutorial.treated.mean(), abs=0.05)
    assert np.corrcoef(data.truth.risk_control, tutorial.truth.risk_control)[0, 1] > 0.8


def test_an_impossible_effect_is_refused(tutorial_fit):
    with pytest.raises(fc.ForecauseError, match="smaller effect"):
        simulate_like(tutorial_fit, -0.5)
