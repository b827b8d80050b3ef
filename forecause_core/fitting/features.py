"""Put covariates on the scales that the trees and the linear terms need."""

import numpy as np

from forecause_core.arrays import Floats


def tree_features(matrix: Floats) -> Floats:
    """Each column as mid-ranks in (0, 1), with one constant column if there are none.

    stochtree proposes cutpoints evenly over a column's range, and starts that range at zero, so
    raw skewed or negative columns are split badly.
    """
    rows, columns = matrix.shape
    ranks = np.ones((rows, max(columns, 1)))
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
    for j, column in enumerate(matrix.T):
        clipped = np.clip(column, *np.quantile(column, [0.005, 0.995]))
        low, high = column.min(), column.max()
        if clipped.min() == clipped.max() or np.isin(column, (low, high)).all():
            clipped, unit = column, (high - low) / 2 or 1.0
        else:
            unit = clipped.std()
        scaled[:, j] = np.clip((clipped - clipped.mean()) / unit, -4, 4)
    return scaled
