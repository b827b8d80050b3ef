"""Post-double-selection LASSO (Belloni, Chernozhukov and Hansen 2014)."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement, compress

import numpy as np

from forecause_core.methods.finding import Finding, Inputs, Method
from forecause_core.methods.lasso import PENALTIES, select
from forecause_core.methods.linear import REDUNDANT
from forecause_core.methods.sample import NotApplicable, Sample, wald
from forecause_core.numerics.estimate import Estimate

# The expanded matrix and its cross-products are held in memory several times over.
_MOST_TERMS, _MOST_CELLS = 3_000, 30_000_000


@dataclass(frozen=True)
class DoubleSelection:
    """The effect, its robust standard error, and the terms that each equation chose."""

    effect: Estimate
    error: float
    for_outcome: tuple[str, ...]
    for_treatment: tuple[str, ...]
    forced: tuple[str, ...]
    candidates: int

    @property
    def controls(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.forced + self.for_outcome + self.for_treatment))


def double_lasso(
    sample: Sample,
    fixed: Collection[str] = (),
    *,
    penalty: str = "plugin",
    expand: bool = False,
    seed: int = 0,
) -> DoubleSelection:
    """Regress on the treatment, the ``fixed`` covariates and the terms that either LASSO keeps.

    ``expand`` adds the other covariates' squares and pairwise products to the candidates.
    ``seed`` draws the folds for cross-validation.
    """
    if expand:
        sample = expanded(sample, fixed)
    forced = sample.terms_of(fixed)
    base = sample.keeping(forced)
    base.require_regression()
    both = sample.centred(np.column_stack([sample.response, sample.treatment, sample.terms]))
    left = base.columns.residual(both, base.controls[1:])
    free = left[:, 2:].var(axis=0) > REDUNDANT * both[:, 2:].var(axis=0)
    free &= np.ptp(sample.terms, axis=0) > 0
    chosen = np.zeros((2, len(free)), dtype=bool)
    chosen[:, free] = select(left[:, 2:][:, free], left[:, :2].T, penalty, seed, sample.sampling)

    slope = sample.keeping(forced | chosen.any(axis=0)).require_regression()
    # The authors' small-sample factor counts one parameter fewer than HC1 does.
    error = float(slope.robust_error * np.sqrt(slope.freedom / (slope.freedom + 1)))
    for_outcome, for_treatment = (tuple(compress(sample.names, kept)) for kept in chosen)
    effect = wald(slope.value, error, sample.design_freedom)
    return DoubleSelection(effect, error, for_outcome, for_treatment, base.names, int(free.sum()))


def expanded(sample: Sample, fixed: Collection[str] = ()) -> Sample:
    """Adds squares and products of the terms that are not ``fixed``.

    Numbers are centred first, so that where a scale has its zero does not change the choice.
    """
    terms = sample.terms
    two_valued = ((terms == terms.min(axis=0)) | (terms == terms.max(axis=0))).all(axis=0)
    means = np.average(terms, axis=0, weights=sample.weights)
    centred = np.asfortranarray(terms - np.where(two_valued, terms.min(axis=0), means))
    pairs = [
        (i, j)
        for i, j in combinations_with_replacement(np.flatnonzero(~sample.terms_of(fixed)), 2)
        if sample.sources[i] != sample.sources[j] or (i == j and not two_valued[i])
    ]
    size = len(pairs) + len(sample.names)
    if size > min(_MOST_TERMS, _MOST_CELLS / sample.rows):
        raise NotApplicable(
            f"Squares and interactions would make {size:,} terms on {sample.rows:,} rows, which is "
            "too many. Use fewer covariates, or leave the squares and interactions out."
        )
    matrix = np.column_stack([terms, *(centred[:, i] * centred[:, j] for i, j in pairs)])
    names = sample.names
    added = tuple(f"{names[i]} squared" if i == j else f"{names[i]} × {names[j]}" for i, j in pairs)
    return replace(sample, terms=matrix, names=names + added, sources=sample.sources + added)


def _run(given: Inputs) -> Finding:
    chosen = given.options
    return given.sample.once(_assess, chosen.fixed, chosen.penalty, chosen.expand, chosen.seed)


def _assess(
    sample: Sample, fixed: Collection[str], penalty: str, expand: bool, seed: int
) -> Finding:
    if not sample.names:
        raise NotApplicable("It chooses among covariates, and there are none. Add some.")
    result = double_lasso(sample, fixed, penalty=penalty, expand=expand, seed=seed)
    variant = PENALTIES[penalty] + (", with squares and interactions" if expand else "")
    return Finding(METHOD, result.effect, variant, notes=sample.absorbed_notes, detail=result)


METHOD = Method(
    "double_lasso",
    "Post-double-selection",
    "No hidden confounding, one linear effect for all rows, and few controls that matter.",
    _run,
    outcomes=("yes_no", "continuous"),
    designs=("weights", "clusters", "within"),
    reads=("fixed", "penalty", "expand"),
    position=3,
    extras=lambda kept: {"for_outcome": kept.for_outcome, "for_treatment": kept.for_treatment},
)
