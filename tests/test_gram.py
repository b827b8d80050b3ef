import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from forecause_core.numerics.gram import gram


@given(st.integers(0, 9000), st.sampled_from([(1, 2), (0, 1, 3), (-1, -2), (-2, 0, 1), (0,)]))
def test_it_is_the_plain_product_for_weights_of_any_sign(rows, values):
    random = np.random.default_rng(rows)
    matrix, weights = random.normal(size=(rows, 3)), random.choice(values, rows)
    expected = np.einsum("ni,n,nj->ij", matrix, weights, matrix)
    np.testing.assert_allclose(gram(matrix, weights), expected, atol=1e-8)


def test_a_missing_weight_is_not_dropped():
    assert np.isnan(gram(np.ones((2, 1)), np.array([1, np.nan]))).all()
