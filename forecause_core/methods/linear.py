"""Least squares from cross-products, so that refits and resamples do not revisit the rows."""

from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from forecause_core.numerics.gram import gram
from forecause_core.support.arrays import Floats, Indices

# A column is redundant when the others leave less than this share of its sum of squares.
# Rounding in the cross-products is near 1e-14; a year beside its square leaves about 1e-6.
REDUNDANT = 1e-10
_MOSTLY_ZERO = 0.05


class Columns:
    """An intercept (column 0) and the given columns, each divided by its ``scale``.

    Columns are centred, except the mostly-zero ones: those are also held sparsely, which keeps
    weighted cross-products fast when a category has hundreds of levels. Every cross-product
    and residual uses the rows' sampling ``weights``.
    """

    def __init__(self, values: Floats, weights: Floats | None = None) -> None:
        self.weights = np.ones(len(values)) if weights is None else weights
        matrix = np.ones((len(values), values.shape[1] + 1), order="F")
        matrix[:, 1:] = values
        rare = np.count_nonzero(matrix, axis=0) < _MOSTLY_ZERO * len(matrix)
        varies = np.ptp(matrix, axis=0) > 0
        self.scale = np.where(varies, matrix.std(axis=0), 1.0)
        matrix -= np.where(varies & ~rare, matrix.mean(axis=0), 0.0)
        matrix /= self.scale
        self.matrix = matrix
        self._dense = np.ascontiguousarray(matrix[:, ~rare])
        self._sparse = sparse.csr_array(matrix[:, rare].T)
        self._order = np.argsort(np.concatenate([np.flatnonzero(~rare), np.flatnonzero(rare)]))
        self.gram = self.weighted(np.ones(len(matrix)))

    def weighted(self, factors: Floats) -> Floats:
        """The cross-products X'WX, with each row's weight times its factor, of either sign."""
        weights = self.weights * factors
        dense = gram(self._dense, weights)
        if not self._sparse.shape[0]:
            return dense
        scaled = self._sparse * weights
        mixed, rare = scaled @ self._dense, (scaled @ self._sparse.T).toarray()
        return np.block([[dense, mixed.T], [mixed, rare]])[np.ix_(self._order, self._order)]

    @cached_property
    def outlier_weight(self) -> Floats:
        """For each row, a factor up to 1 that brings its wildest value within a typical range."""
        wildest = np.ones(len(self.matrix))
        for values in self.matrix.T:
            distance = np.abs(values - np.median(values))
            if distance.any():
                wildest = np.maximum(wildest, distance / (5 * np.median(distance[distance > 0])))
        return 1 / wildest

    def residual(self, values: Floats, given: Indices) -> Floats:
        """What the intercept and the ``given`` columns leave of ``values``."""
        kept = independent(self.gram, given)
        matrix = self.matrix[:, kept]
        return values - matrix @ _solve(self.gram, kept, matrix.T @ (self.weights * values.T).T)


def independent(gram: Floats, among: Indices) -> Indices:
    """The intercept, then enough of the columns ``among`` to span them all."""
    among = among[gram[among, among] > 0]
    size = np.sqrt(gram[among, among])
    centred = gram[np.ix_(among, among)] - np.outer(gram[0, among], gram[0, among]) / gram[0, 0]
    centred /= np.outer(size, size)
    # LAPACK applies its tolerance from the second pivot on.
    if np.diag(centred).max(initial=0) <= REDUNDANT:
        return np.array([0])
    _, pivots, rank, _ = linalg.lapack.dpstrf(centred, tol=REDUNDANT)
    return np.concatenate([[0], np.sort(among[pivots[:rank] - 1])])


def leftover(gram: Floats, targets: Indices, given: Indices) -> Floats:
    """Cross-products of the ``targets``' residuals on the intercept and the ``given`` columns."""
    kept = independent(gram, given)
    cross = gram[np.ix_(kept, targets)]
    return gram[np.ix_(targets, targets)] - cross.T @ _solve(gram, kept, cross)


def _solve(gram: Floats, kept: Indices, right: Floats) -> Floats:
    return linalg.cho_solve(linalg.cho_factor(gram[np.ix_(kept, kept)]), right)
