"""Columns that were computed from the treatment or the outcome: products, and saved weights."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from forecause_core.reading.columns import is_number
from forecause_core.study.checks.leaks import BEYOND_CHANCE, Leak, RoleValues
from forecause_core.study.checks.screening import words_of
from forecause_core.study.model_matrix import standardised, standardised_terms
from forecause_core.support.arrays import Flags, Floats

_TOPIC = "seem to be made from the treatment or the outcome"
_WEIGHT_NAMES = {"iptw", "ipw", "siptw", "sipw", "iptws", "smrw"}
# The chance below which a column's values are not all at one level by luck.
_LUCK = 1e-7


def products(columns: pd.DataFrame, target: RoleValues, copies: Collection[str]) -> Iterator[Leak]:
    """Columns that are the target, or one of its ``copies``, times something else."""
    numbers = {str(name): c.to_numpy() for name, c in columns.items() if is_number(c)}
    if target.binary:
        found = _products_with_level(numbers, target, {target.role.column, *copies})
    else:
        found = _products_with_quantity(numbers, target)
    for name, reason in found:
        yield Leak(name, reason, topic=_TOPIC)


def _products_with_level(
    numbers: dict[str, Floats], target: RoleValues, names: set[str]
) -> Iterator[tuple[str, str]]:
    """A product is 0 throughout one level. A rare trait can be too, so it takes a second sign."""
    active = target.values == 1
    for name, values in numbers.items():
        filled = np.flatnonzero(abs(values) > 0)
        if not len(filled) or active[filled].any() != active[filled].all():
            continue
        level = bool(active[filled[0]])
        inside = active == level
        if not (values[~inside] == 0).any():
            continue
        luck = inside[~np.isnan(values)].mean() ** len(filled)
        named = any(f"_{word}_" in f"_{name}_" for word in names)
        factor = _factor(values, inside, filled, numbers) if len(filled) >= 5 else None
        if factor is not None:
            yield name, f'equals "{factor}" where {target.level(level)}, and 0 elsewhere'
        elif luck < _LUCK or named:
            yield name, f"is 0 except where {target.level(level)}, as a product with it would be"


def _factor(
    product: Floats, inside: Flags, filled: np.ndarray, numbers: dict[str, Floats]
) -> str | None:
    """A column that equals ``product`` in the rows ``inside`` a level, and goes on outside it."""
    probes = filled[:5].tolist()
    for name, values in numbers.items():
        if all(abs(values[row] - product[row]) <= 1e-4 * abs(product[row]) for row in probes):
            same = np.isclose(values[inside], product[inside], rtol=1e-4, equal_nan=True)
            if same.all() and (abs(values[~inside]) > 0).sum() >= 5:
                return name
    return None


def _products_with_quantity(
    numbers: dict[str, Floats], target: RoleValues
) -> Iterator[tuple[str, str]]:
    rows = target.sample_rows(1_000)
    if not numbers or len(rows) < 20:
        return
    names = list(numbers)
    values = np.nan_to_num(np.column_stack([column[rows] for column in numbers.values()]))
    units = standardised(values)
    # How far each column (down) is from the outcome times each other (across), and from that other.
    misfit = 1 - (units.T @ standardised(values * target.values[rows, None]) / len(rows)) ** 2
    plain = 1 - (units.T @ units / len(rows)) ** 2
    alone = 1 - (units.T @ standardised(target.values[rows]) / len(rows)) ** 2
    exact = (misfit < 1e-3) & (misfit < 0.01 * np.minimum(plain, alone[:, None]) - 1e-9)
    # If all three are positive, the factor may be the one derived, as a ratio. They go as a pair.
    positive = [
        (v.dropna() > 0).all() and v.nunique() > 10 for v in map(pd.Series, numbers.values())
    ]
    for i, j in np.argwhere(exact & ~(np.array(positive) & (target.values.min() > 0))):
        yield names[i], f'is "{names[j]}" times the outcome "{target.role.column}"'


def propensity_weights(columns: pd.DataFrame, treatment: RoleValues) -> Iterator[Leak]:
    """Columns that act as weights made from the treatment, whatever their formula.

    Such a weight falls as the chance of treatment rises among the treated, and rises with it among
    the controls. So the weight and the covariates together give the treatment away. It is known
    by that reversal, and by the balance that weighting by it brings.
    """
    rows = treatment.sample_rows()
    sample, treated = columns.iloc[rows], treatment.values[rows] == 1
    names = [str(n) for n, c in sample.items() if is_number(c) and c.min() >= 0 and (c % 1).any()]
    for name in [name for name in names if _WEIGHT_NAMES.intersection(words_of(name))]:
        yield Leak(name, "is named like a weight that was made from the treatment", topic=_TOPIC)
        names.remove(name)
        sample = sample.drop(columns=name)
    # A skewed confounder can balance the weight, too. So the column that is most like a weight in
    # size is taken first, and the others must then pass without it.
    while names := _balancing(sample, names, treated):
        best = min(names, key=lambda name: _distance_from_weight(columns[name], treatment))
        yield Leak(
            best,
            f'acts as a weight made from the treatment "{treatment.role.column}": it moves with '
            "the covariates in opposite directions in the two arms, and weighting by it evens "
            "them out",
            topic=_TOPIC,
        )
        names.remove(best)
        sample = sample.drop(columns=best)


def _balancing(sample: pd.DataFrame, names: list[str], treated: Flags) -> list[str]:
    """Those of the named columns that reverse between the arms, and balance them as weights."""
    if not names:
        return []
    arms = treated, ~treated
    terms = standardised_terms(sample).matrix
    weights = sample[names].fillna(0)
    ranks = [standardised(weights[arm].rank().to_numpy()) for arm in arms]
    # For each candidate, one score of the terms whose link with it reverses, each counted by its
    # imbalance. The score is higher among the treated: it stands in for the propensity.
    links = [terms[arm].T @ rank for arm, rank in zip(arms, ranks, strict=True)]
    imbalance = terms[treated].mean(axis=0) - terms[~treated].mean(axis=0)
    scores = terms @ (imbalance[:, None] * (links[0] * links[1] < 0))

    z, means, weighted_means = [], [], []
    for arm, rank in zip(arms, ranks, strict=True):
        score, weight = scores[arm], weights[arm].to_numpy()
        z.append((standardised(score) * rank).sum(axis=0) / np.sqrt(arm.sum()))
        means.append(score.mean(axis=0))
        weighted_means.append((score * weight).sum(axis=0) / np.maximum(weight.sum(axis=0), 1e-300))
    reverses = (z[0] <= -BEYOND_CHANCE) & (z[1] >= BEYOND_CHANCE)
    balances = abs(weighted_means[0] - weighted_means[1]) <= 0.5 * (means[0] - means[1])
    return [name for name, passes in zip(names, reverses & balances, strict=True) if passes]


def _distance_from_weight(column: pd.Series, treatment: RoleValues) -> float:
    """In each arm, inverse weights average 1 over the arm's share, and stabilised ones 1."""
    arms = treatment.values == 1, treatment.values == 0
    means = np.array([column[arm].mean() for arm in arms])
    shares = np.array([arm.mean() for arm in arms])
    return float(min(abs(np.log(means * shares)).sum(), abs(np.log(means)).sum()))
