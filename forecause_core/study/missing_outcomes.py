"""Rows with no outcome: when they matter, and the weights that keep them in the population."""

from itertools import combinations

import numpy as np
import pandas as pd

from forecause_core.reading.columns import as_category
from forecause_core.study.audit import MissingOutcomes
from forecause_core.study.checks.leaks import BEYOND_CHANCE
from forecause_core.study.levels import Coded
from forecause_core.study.model_matrix import leading_terms, standardised
from forecause_core.study.questions import Answer, Question
from forecause_core.study.study import Role
from forecause_core.support.arrays import Flags, Floats, Indices
from forecause_core.support.threads import one_blas_thread

# The arms clearly differ if their shares with no outcome are this far apart, and beyond chance.
_CLEAR_GAP = 0.05
# No row's chance of being seen is taken as less than this, so none stands for more than 50.
LEAST_CHANCE = 0.02
_MOST_IN_PAIRS = 8


def question(missing: MissingOutcomes, outcome: Role) -> Question | None:
    counts = np.array([missing.treated, missing.control])
    rows = np.array([missing.of_treated, missing.of_control])
    shares, pooled = counts / rows, counts.sum() / rows.sum()
    error = np.sqrt(pooled * (1 - pooled) * (1 / rows).sum())
    if abs(shares[0] - shares[1]) < max(_CLEAR_GAP, BEYOND_CHANCE * error):
        return None
    reason = (
        f'The outcome "{outcome.column}" is missing in {missing}. The rows that have one may not '
        "stand for the rest. Weighting keeps the rest in the population through their covariates."
    )
    answers = (
        Answer("Keep them in the population, by weighting", {"missing_outcomes": "weight"}),
        Answer("Leave them out", {"missing_outcomes": "drop"}),
    )
    return Question((outcome.column,), reason, answers)


def chances_seen(
    table: pd.DataFrame,
    adjusted: pd.DataFrame,
    weight: str | None,
    arm: Coded,
    result: Coded,
    rows: Indices,
) -> Floats:
    """The chance that each of these ``rows`` has an outcome, given its arm and covariates."""
    covariates = table[adjusted.columns].take(rows).reset_index(drop=True)
    for name in adjusted.select_dtypes("category"):
        covariates[name] = as_category(covariates[name])
    weights = table[weight].to_numpy(float)[rows] if weight else np.ones(len(rows))
    weights = np.where(np.isfinite(weights) & (weights > 0), weights, 0)
    treated, seen = arm.values[rows] == 1, ~result.missing[rows]
    return _fitted(covariates, treated, seen, weights / weights.max())


def _fitted(covariates: pd.DataFrame, treated: Flags, seen: Flags, weights: Floats) -> Floats:
    """The chances from a logistic regression with a ridge penalty.

    It has each term, bends in each quantity, products of the leading terms, and the difference
    of each between the arms. A term's scale is its prior SD, on the log odds.
    """
    from sklearn.linear_model import LogisticRegression

    main = leading_terms(covariates, seen.astype(float)).matrix.clip(-4, 4)
    quantities = [x for x in main.T if len(np.unique(x)) > 2]
    flexible = [abs(x - knot) for x in quantities for knot in np.quantile(x, [0.2, 0.5, 0.8])]
    flexible += [a * b for a, b in combinations(main.T[:_MOST_IN_PAIRS], 2)]
    blocks = [main * 2 / np.sqrt(4 + main.shape[1])]
    if flexible:
        blocks.append(standardised(np.column_stack(flexible)) / np.sqrt(4 + len(flexible)))
    terms, arm = np.hstack(blocks), (treated - 0.5)[:, None]
    terms = np.hstack([5 * arm, terms, terms * arm])
    with one_blas_thread():
        model = LogisticRegression(max_iter=1000, tol=1e-6)
        return model.fit(terms, seen, weights / weights.mean()).predict_proba(terms)[:, 1]


def unrepresented(chances: Floats) -> list[str]:
    """A warning if many rows are of a kind that almost never has an outcome."""
    share = np.mean(chances < 2.5 * LEAST_CHANCE)
    warning = (
        f"{share:.0%} of the rows are of a kind that has an outcome less than once in 20, so "
        "weighting cannot make up for them. The effect says little about such rows."
    )
    return [warning] if share >= 0.01 else []
