import numpy as np
import pytest

import forecause_core as fc
from forecause_core.examples import EXAMPLES
from forecause_core.simulation.sampled import SAMPLED_DESIGNS, simulate_sampled


@pytest.mark.parametrize("design", SAMPLED_DESIGNS)
def test_the_weighted_sample_stands_for_the_population(design):
    """The rows' truth comes from quadrature, and the population's from other simulated rows."""
    samples = [simulate_sampled(design, seed=seed) for seed in range(20)]
    found = []
    for data in samples:
        weights, effects = data.study().sampling.row_weights, data.truth.risk_difference
        risk = np.where(data.treated, data.truth.risk_treated, data.truth.risk_control)
        found.append([np.average(x, weights=weights) for x in (effects, data.event - risk)])
    effect, selection = np.mean(found, axis=0)
    assert effect == pytest.approx(samples[0].effects["all"], abs=0.005)  # Three standard errors.
    assert abs(selection) < 0.03  # The confounder raises one arm's risk and lowers the other's.
    assert len(samples[0].frame) == pytest.approx(SAMPLED_DESIGNS[design].rows, rel=0.08)


def test_the_effect_on_the_treated_is_theirs():
    """Without a confounder, it is the mean of the treated rows' own effects."""
    data = simulate_sampled("case_control", 40_000, confounder=fc.Normal(0))
    weights = data.study().sampling.row_weights * data.treated
    assert data.effects["treated"] > 1.5 * data.effects["all"]
    found = np.average(data.truth.risk_difference, weights=weights)
    assert found == pytest.approx(data.effects["treated"], abs=0.004)


def test_each_design_has_the_shape_that_it_is_named_for():
    def sizes(design, *columns):
        return simulate_sampled(design).frame.groupby(list(columns)).size()

    assert sizes("firms", "firm").tolist() == [16] * 100
    assert sizes("villages", "village", "treated", "x1").tolist() == [27] * 60
    assert sizes("few_clusters", "village").tolist() == [80] * 20
    assert sizes("sites", "site").tolist() == [4] * 1000
    assert sizes("case_control", "event").tolist() == [800, 800]
    assert sizes("unequal_clusters", "firm").std() > 8
    two_stage = simulate_sampled("two_stage")
    assert two_stage.keywords == {"cluster": "psu", "strata": "stratum", "weights": "weight"}
    assert two_stage.study().sampling.degrees_of_freedom == 40 - 10


def test_a_sample_with_too_few_clusters_in_an_arm_is_drawn_again():
    study = simulate_sampled("few_clusters", seed=1045).study()  # At first, 4 are treated.
    assert 5 * 80 <= study.treated.sum() <= 15 * 80


def test_the_panel_example_rests_on_its_firms():
    study = EXAMPLES["panel"].study()
    assert (study.rows, study.sampling.unit_count, study.covariates.shape[1]) == (1600, 100, 5)


def test_the_effect_can_be_turned_off_and_bad_requests_are_named():
    assert simulate_sampled("firms", effect="none").effects == {"all": 0, "treated": 0}
    with pytest.raises(fc.ForecauseError, match="one of firms, villages"):
        simulate_sampled("panel")
    with pytest.raises(fc.ForecauseError, match="rows must be"):
        simulate_sampled("two_stage", 1_000_000)
