"""Weighted cross-products, where the regressions spend most of their time."""

import numpy as np

from forecause_core.support.arrays import Floats

_BLOCK = 4096


def gram(matrix: Floats, weights: Floats | None = None) -> Floats:
    """``matrix.T @ diag(weights) @ matrix`` in double precision, with no copy of the whole.

    A matrix times itself takes half the work of any other product, so the rows are scaled by the
    roots of their weights, one sign at a time. Rows of no weight cost nothing.
    """
    total = np.zeros((matrix.shape[1],) * 2)
    for start in range(0, len(matrix), _BLOCK):
        block = matrix[start : start + _BLOCK].astype(float, copy=False)
        if weights is None:
            total += block.T @ block
            continue
        own = weights[start : start + _BLOCK].astype(float)
        for sign, rows in [(1, ~(own <= 0)), (-1, own < 0)]:  # A NaN must reach the total.
            if rows.any():
                some = slice(None) if rows.all() else np.flatnonzero(rows)
                scaled = block[some] * np.sqrt(sign * own[some])[:, None]
                total += sign * (scaled.T @ scaled)
    return total
