import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import forecause_core as fc
from forecause_core import confounders

SHAPES = [fc.Normal(1), fc.Laplace(1), fc.Sharkfin(1, 0.1), confounders.SKEWED_MIXTURE]


@given(st.sampled_from(SHAPES), st.floats(0.2, 3))
def test_rule_and_density_have_mean_zero_and_the_stated_sd(shape, sd):
    confounder = shape.with_sd(sd)
    u = np.linspace(-15 * sd, 15 * sd, 30_001)
    for nodes, weights in [confounder.rule(), (u, confounder.density(u) * (u[1] - u[0]))]:
        moments = [weights @ (nodes / sd) ** power for power in range(3)]
        assert moments == pytest.approx([1, 0, 1], abs=1e-5)  # The plain sum's error at a kink.


def test_the_papers_densities_have_its_sds():
    sds = [confounder.sd for confounder in confounders.PAPER_DENSITIES]
    assert sds == pytest.approx([0.1, 0.5, 1, 1.055, 0.879, 0.634, 0.486], abs=5e-4)


@pytest.mark.parametrize("confounder", SHAPES)
def test_a_confounder_survives_being_written_down(confounder):
    assert confounders.from_dict(confounder.to_dict()) == confounder


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: fc.Normal(-1), "sd must be"),
        (lambda: fc.Normal(float("nan")), "sd must be"),
        (lambda: fc.Laplace("1"), "sd must be"),
        (lambda: fc.Sharkfin(1, q=1), "q must be"),
        (lambda: fc.Mixture([0.5, 0.4], [0, 1], [1, 1]), "sum to 0.9"),
        (lambda: fc.Mixture([0.5, 0.5], [0], [1, 1]), "for each of"),
        (lambda: confounders.from_dict({"family": "cauchy"}), "needs a family"),
    ],
)
def test_a_bad_parameter_is_named(make, cause):
    with pytest.raises(fc.ForecauseError, match=cause):
        make()
