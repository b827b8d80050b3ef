"""Put covariates on the scales that the trees and the linear terms need."""

import numpy as np

from forecause_core.arrays import Flags, Floats

_MOST_PRODUCTS = 10
# Each sweep factorises a matrix of this order. The trees still see every column.
_MOST_SLOPES = 200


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


def smooth_terms(
    matrix: Floats, events: Flags, known: list[Floats], seen: Flags
) -> tuple[Floats, Floats]:
    """The columns of an index's linear part, and a rough score for the event from them.

    The columns are the covariates and the few squares and pairwise products that the data clearly
    call for. A pure interaction is what trees find last, since neither of its splits helps alone.
    A product is kept if its score statistic, after a logistic fit on the covariates and ``known``,
    is well above the largest that chance would give among so many. Only rows in ``seen`` count.
    ``events`` may be a continuous outcome instead, and the fit is then linear.
    """
    linear = linear_features(matrix)
    if not linear.size:
        return linear, np.zeros(len(events))
    if linear.shape[1] > _MOST_SLOPES:
        strength = np.abs(linear.T @ ((events - events[seen].mean()) * seen)) / np.linalg.norm(
            linear, axis=0
        )
        linear = linear[:, np.sort(np.argsort(-strength, kind="stable")[:_MOST_SLOPES])]
    baseline = _logistic if events.dtype == bool else _least_squares
    if baseline is _least_squares:
        events = (events - events[seen].mean()) / events[seen].std()
    fitted, _ = baseline(linear, events, known, seen)
    residual, squares = (events - fitted) * seen, linear**2
    spread = fitted * (1 - fitted) if baseline is _logistic else residual[seen].var()
    # Near-certain rows get a little extra variance, so that one surprise cannot pick a term.
    variance = spread * seen + residual**2 / 10
    scores = (linear.T * residual) @ linear / np.sqrt((squares.T * variance) @ squares + 1e-9)
    left, right = np.triu_indices(linear.shape[1])
    sizes = np.abs(scores[left, right])
    best = np.argsort(-sizes, kind="stable")[:_MOST_PRODUCTS]
    best = best[sizes[best] > np.sqrt(2 * np.log(20 * len(sizes)))]
    terms = np.hstack([linear, linear_features(linear[:, left[best]] * linear[:, right[best]])])
    return terms, baseline(terms, events, known, seen)[1]


def _least_squares(
    terms: Floats, response: Floats, known: list[Floats], seen: Flags
) -> tuple[Floats, Floats]:
    """Fitted values, and the part of them that ``terms`` give."""
    from sklearn.linear_model import Ridge

    columns = np.column_stack([terms, *known])
    model = Ridge().fit(columns[seen], response[seen])
    return model.predict(columns), terms @ model.coef_[: terms.shape[1]]


def _logistic(
    terms: Floats, events: Flags, known: list[Floats], seen: Flags
) -> tuple[Floats, Floats]:
    """Fitted chances, and the part of the index that ``terms`` give, on about the probit scale."""
    from sklearn.linear_model import LogisticRegression

    columns = np.column_stack([terms, *known])
    model = LogisticRegression(solver="newton-cholesky").fit(columns[seen], events[seen])
    return model.predict_proba(columns)[:, 1], terms @ model.coef_[0, : terms.shape[1]] / 1.7
