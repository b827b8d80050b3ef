"""Put covariates on the scales that the trees and the linear terms need."""

from dataclasses import dataclass

import numpy as np

from forecause_core.support.arrays import Flags, Floats


@dataclass(frozen=True, eq=False)
class Predictors:
    """The covariates as ``tree_features`` and as ``linear_features``, made once for every model."""

    ranks: Floats
    linear: Floats

    @classmethod
    def of(cls, matrix: Floats, ranks: Floats) -> "Predictors":
        return cls(*(np.asfortranarray(x, np.float32) for x in (ranks, linear_features(matrix))))

    def with_columns(self, matrix: Floats) -> "Predictors":
        ranks = side_by_side(self.ranks, tree_features(matrix))
        linear = side_by_side(self.linear, linear_features(matrix))
        return Predictors(np.asfortranarray(ranks), np.asfortranarray(linear))

    def clipped_to(self, rows: Flags) -> "Predictors":
        """Each column held within the range that it has among these rows."""
        both = self.ranks, self.linear
        return Predictors(*(x.clip(x[rows].min(axis=0), x[rows].max(axis=0)) for x in both))

    def ranks_with(self, propensity: Floats) -> Floats:
        """The trees' columns in an outcome model."""
        # Without covariates the estimated propensity is one number, give or take rounding.
        more = [tree_features(propensity[:, None])] if self.linear.size else []
        return side_by_side(self.ranks, *more)


def side_by_side(*parts: Floats) -> Floats:
    """Vectors and matrices as the columns of one matrix, in single precision to halve its size."""
    return np.concatenate([np.atleast_2d(part.T) for part in parts], dtype=np.float32).T


def tree_features(matrix: Floats) -> Floats:
    """Each column as mid-ranks in (0, 1), with one constant column if there are none.

    stochtree proposes cutpoints evenly over a column's range, and starts that range at zero, so
    raw skewed or negative columns are split badly.
    """
    rows, columns = matrix.shape
    ranks = np.ones((rows, max(columns, 1)), order="F")
    for j in range(columns):
        _, codes, counts = np.unique(matrix[:, j], return_inverse=True, return_counts=True)
        ranks[:, j] = ((np.cumsum(counts) - counts / 2) / rows)[codes]
    return ranks


def linear_features(matrix: Floats) -> Floats:
    """Centred columns of about unit size, with outliers pulled in so that none has much leverage.

    A two-valued column is coded in whole units however rare a value is, so a rare level gets no
    wider a prior than a common one.
    """
    scaled = np.empty(matrix.shape, order="F")
    for j in range(matrix.shape[1]):
        column = np.array(matrix[:, j], float)
        clipped = np.clip(column, *np.quantile(column, [0.005, 0.995]))
        low, high = column.min(), column.max()
        if clipped.min() == clipped.max() or ((column == low) | (column == high)).all():
            clipped, unit = column, (high - low) / 2 or 1.0
        else:
            unit = clipped.std()
        scaled[:, j] = np.clip((clipped - clipped.mean()) / unit, -4, 4)
    return scaled
