"""The linear part of an index, as a block of a Gibbs sampler with normal noise.

Trees build a slope from many small steps and shrink each, which leaves confounding by smooth
covariates in the estimate. Linear terms take up the slopes, and the trees fit what is left.
"""

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from forecause_core.arrays import Flags, Floats


class Linear:
    """``matrix @ coefficients``.

    The first ``len(free)`` columns have normal priors with those SDs. Each later group of columns,
    with sizes and typical scales in ``groups``, has a horseshoe prior: the data decide how many of
    its terms matter.
    """

    def __init__(
        self,
        matrix: Floats,
        free: list[float],
        groups: list[tuple[int, float]],
        random: np.random.Generator,
    ) -> None:
        # Single precision halves the memory that each update reads twice over.
        self.matrix, self._random = np.asfortranarray(matrix, np.float32), random
        self._free = np.square(free)
        self._shrunk = [_Horseshoe(size, scale, random) for size, scale in groups if size]
        self._used: Flags | float = 1.0
        self._gram = _gram(self.matrix)
        self.coefficients = np.zeros(matrix.shape[1])
        self.fitted = np.zeros(len(matrix))

    def use_rows(self, used: Flags) -> None:
        """Learn only from these rows. The cost is in proportion to the rows that change."""
        change = used - np.asarray(self._used, float)
        self._gram += _gram(self.matrix[change > 0]) - _gram(self.matrix[change < 0])
        self._used = used

    def update(self, residual: Floats, noise: float = 1.0) -> None:
        """Redraw the coefficients. ``residual`` is net of the whole model, and is kept so."""
        variances = np.concatenate([self._free, *(group.variances for group in self._shrunk)])
        precision = self._gram / noise + np.diag(1 / variances)
        factor = cholesky(precision, lower=True, check_finite=False)
        score: Floats = self.matrix.T @ (residual * self._used).astype(np.float32)
        score = (score + self._gram @ self.coefficients) / noise
        shocks = self._random.standard_normal(len(score))
        self.coefficients = cho_solve((factor, True), score, check_finite=False)
        self.coefficients += solve_triangular(factor.T, shocks, check_finite=False)
        fitted = (self.matrix @ self.coefficients.astype(np.float32)).astype(float)
        residual -= fitted - self.fitted
        self.fitted = fitted
        start = len(self._free)
        for group in self._shrunk:
            group.update(self.coefficients[start : start + len(group.variances)])
            start += len(group.variances)


def _gram(matrix: Floats) -> Floats:
    double = matrix.astype(float)
    return double.T @ double


class _Horseshoe:
    """Half-Cauchy scales, one shared and one for each term (Makalic and Schmidt 2016)."""

    def __init__(self, size: int, scale: float, random: np.random.Generator) -> None:
        self._scale, self._random = scale, random
        self._shared, self._own = scale**2, np.ones(size)

    @property
    def variances(self) -> Floats:
        # The cap keeps a term that separates the classes from running off to infinity.
        return np.clip(self._shared * self._own, 1e-10, 4.0)

    def update(self, coefficients: Floats) -> None:
        size, random, halves = len(self._own), self._random, coefficients**2 / 2
        rates = random.exponential(size=size) / (1 + 1 / self._own)
        self._own = (rates + halves / self._shared) / random.exponential(size=size)
        rate = random.exponential() / (1 / self._scale**2 + 1 / self._shared)
        self._shared = (rate + np.sum(halves / self._own)) / random.gamma((size + 1) / 2)
