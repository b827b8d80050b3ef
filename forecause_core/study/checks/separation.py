"""Overlap that is lost through one column, as it is when the column was made from the treatment."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from forecause_core.numerics.newton import Point, maximise
from forecause_core.study.checks.leaks import Leak, RoleValues
from forecause_core.study.model_matrix import leading_terms
from forecause_core.support.arrays import Floats

# With the arms made equally large, a row with a chance under this of the other arm has no match.
_LEAST_CHANCE = 0.01
# Shares of rows with no match: where an effect counts as extrapolation, and where it is mostly so.
_MANY, _MOST = 0.25, 0.5
_FEWEST_IN_ARM, _SUSPECTS = 30, 4


@dataclass(frozen=True)
class LostOverlap:
    """The ``leak`` names the column. It is ``suspect`` unless a confounder might do as much."""

    leak: Leak
    suspect: bool


def lost_overlap(columns: pd.DataFrame, treatment: RoleValues) -> LostOverlap | None:
    """The column without which the arms overlap again, if they do not overlap with it.

    A logistic regression stands in for the propensity model. It weighs the arms equally, since a
    rare treatment is no column's fault.
    """
    rows = treatment.sample_rows()
    treated = treatment.values[rows]
    if min(treated.sum(), (1 - treated).sum()) < _FEWEST_IN_ARM:
        return None
    terms = leading_terms(columns.iloc[rows], treated)
    sources = np.array(terms.sources)
    share, slopes = _without_counterpart(terms.matrix, treated)
    if share < _MANY:
        return None
    strongest = list(dict.fromkeys(terms.sources[j] for j in np.argsort(-abs(slopes))))
    left = {
        name: _without_counterpart(terms.matrix[:, sources != name], treated)[0]
        for name in strongest[:_SUSPECTS]
    }
    # Of two causes, the likelier is the one that was added to the table last.
    causes = [name for name in columns.columns[::-1] if left.get(name, 1) <= share / 5]
    if not causes:
        return None
    name, partner = causes[0], causes[1] if len(causes) > 1 else None
    together = f', together with "{partner}"' if partner else ""
    reason = (
        f"is why the arms do not overlap{together}: {share:.0%} of rows have no counterpart in "
        f"the other arm, and {left[name]:.0%} without it. If the treatment shaped it, leave out "
        "the column, not the rows"
    )
    # A confounder predicts treatment by itself. A derived column needs those it was derived from.
    alone = _without_counterpart(terms.matrix[:, sources == name], treated)[0]
    derived = partner is None and alone <= share / 2
    return LostOverlap(Leak(name, reason, topic="", partner=partner), derived or share >= _MOST)


def _without_counterpart(terms: Floats, treated: Floats) -> tuple[float, Floats]:
    """The share of rows with no counterpart in the other arm, and the terms' slopes."""
    x = np.column_stack([np.ones(len(treated)), terms])
    weights = 0.5 / np.where(treated == 1, treated.mean(), 1 - treated.mean())
    # A standard normal prior in each direction keeps a small sample from separating by luck.
    prior = x.T @ x / len(x) + 1e-6 * np.eye(x.shape[1])

    def likelihood(slopes: Floats) -> Point:
        index = x @ slopes
        chance = expit(index)
        value = weights @ (treated * index - np.logaddexp(0, index)) - slopes @ prior @ slopes / 2
        gradient = x.T @ (weights * (treated - chance)) - prior @ slopes
        hessian = -(x.T * weights * chance * (1 - chance)) @ x - prior
        return Point(slopes, value, gradient, hessian)

    start = np.zeros(x.shape[1])
    top = maximise(likelihood, start, tolerance=1.0)
    slopes = start if top is None else top.at
    lacking = abs(x @ slopes) > -logit(_LEAST_CHANCE)
    return float(np.average(lacking, weights=weights)), slopes[1:]
