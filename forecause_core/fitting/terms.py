"""Choose the columns of an index's linear part, from a quick regression."""

import numpy as np
from scipy.special import expit

from forecause_core.fitting.features import linear_features, side_by_side
from forecause_core.numerics.gram import gram
from forecause_core.numerics.newton import Point, maximise
from forecause_core.support.arrays import Flags, Floats, Indices

_MOST_PRODUCTS = 10
# Each sweep factorises a matrix of this order. The trees still see every column.
_MOST_SLOPES = 200
_LOGITS_PER_PROBIT = 1.7


def smooth_terms(
    linear: Floats, response: Floats, known: list[Floats], training_rows: Flags
) -> tuple[Floats, Floats]:
    """The columns of an index's linear part, and a rough score for the response from them.

    The columns are the covariates and the few squares and pairwise products that the data clearly
    call for. A pure interaction is what trees find last, since neither of its splits helps alone.
    Products are judged by their score statistics, after a logistic fit on the covariates and
    ``known``. Only training rows count. For a continuous response the fit is linear.
    """
    if not linear.size:
        return linear, np.zeros(len(response))
    centred = response - response[training_rows].mean()
    if linear.shape[1] > _MOST_SLOPES:
        strength = np.abs(linear.T @ (centred * training_rows)) / np.linalg.norm(linear, axis=0)
        linear = linear[:, np.sort(np.argsort(-strength, kind="stable")[:_MOST_SLOPES])]
    yes_no = response.dtype == bool
    target = response if yes_no else centred / (response[training_rows].std() or 1)
    fitted, score = _regress(linear, target, known, training_rows)
    residual = (target - fitted) * training_rows
    spread = fitted * (1 - fitted) if yes_no else residual[training_rows].var()
    # Near-certain rows get a little extra variance, so that one surprise cannot pick a term.
    variance = spread * training_rows + residual**2 / 10
    scores = gram(linear, residual) / np.sqrt(gram(linear**2, variance) + 1e-9)
    left, right = np.triu_indices(linear.shape[1])
    best = strongest(scores[left, right])
    if not len(best):
        return linear, score
    terms = side_by_side(linear, linear_features(linear[:, left[best]] * linear[:, right[best]]))
    return terms, _regress(terms, target, known, training_rows)[1]


def strongest(scores: Floats) -> Indices:
    """The places of the few z-scores that are well above the largest that chance would give."""
    sizes = np.abs(scores)
    best = np.argsort(-sizes, kind="stable")[:_MOST_PRODUCTS]
    return best[sizes[best] > np.sqrt(2 * np.log(20 * max(len(sizes), 1)))]


def rough_effect(linear: Floats, response: Floats, treated: Flags) -> float:
    """The average effect by that quick regression, with every row treated and then with none."""
    everyone = np.ones(len(treated), bool)
    terms, _ = smooth_terms(linear, response, [treated], everyone)
    columns = side_by_side(terms, treated)
    if response.dtype != bool:
        unit = response.std()
        return float(unit * _ridge(columns, response / unit, everyone)[1][-1])
    index, slopes = _ridge(columns, response, everyone)
    untreated = index - slopes[-1] * treated
    return float(np.mean(expit(untreated + slopes[-1]) - expit(untreated)))


def _regress(
    terms: Floats, target: Floats, known: list[Floats], training_rows: Flags
) -> tuple[Floats, Floats]:
    """The fitted values, and the part of the index that ``terms`` give."""
    index, slopes = _ridge(side_by_side(terms, *known), target, training_rows)
    own = terms @ slopes[: terms.shape[1]]
    return (expit(index), own / _LOGITS_PER_PROBIT) if target.dtype == bool else (index, own)


def _ridge(matrix: Floats, target: Floats, training_rows: Flags) -> tuple[Floats, Floats]:
    """The index and the slopes of a lightly penalised regression, logistic for a yes/no target."""
    columns = side_by_side(matrix, np.ones(len(matrix))).astype(float)
    ridge, yes_no = np.append(np.ones(columns.shape[1] - 1), 1e-6), target.dtype == bool

    def objective(at: Floats) -> Point:
        index = columns @ at
        fitted = expit(index) if yes_no else index
        value = training_rows @ (
            target * index - (np.logaddexp(0, index) if yes_no else index**2 / 2)
        )
        gradient = ((target - fitted) * training_rows) @ columns - ridge * at
        information = gram(columns, training_rows * (fitted * (1 - fitted) if yes_no else 1))
        return Point(at, value - ridge @ at**2 / 2, gradient, -information - np.diag(ridge))

    maximum = maximise(objective, np.zeros(len(ridge)))
    assert maximum, "a strictly concave function has a maximum"
    return columns @ maximum.at, maximum.at[:-1]
