"""How much selection would a measured covariate amount to, had it been hidden?"""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from forecause_core.arrays import Flags, Floats
from forecause_core.data.design import model_matrix
from forecause_core.estimate import Estimate
from forecause_core.fitting.draws import Fit
from forecause_core.sensitivity.benchmarks import checked_columns, checked_multiple
from forecause_core.sensitivity.selection import LOGISTIC_VARIANCE, Selection
from forecause_core.sensitivity.tilting import solve

_ROWS = 20_000
_LARGEST_SHARE = 0.9


@dataclass(frozen=True)
class SelectionBenchmark:
    """Selection ``multiple`` times as strong as the covariates in ``columns``.

    Attributes
    ----------
    share : of the variance in treatment that the other covariates leave unexplained
    selection, against : every parameter at that share, signed to work against the finding, and
        the effect under it; None if the share is too large to use
    """

    columns: tuple[str, ...]
    multiple: float
    share: float
    selection: Selection | None
    against: Estimate | None

    @property
    def name(self) -> str:
        return f"{self.multiple:g}× {' + '.join(self.columns)}"

    def to_dict(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in ("columns", "multiple", "share")},
            "selection": self.selection and asdict(self.selection),
            "against": self.against and self.against.to_dict(),
        }


def benchmark(
    fit: Fit, columns: str | Sequence[str], multiple: float = 1.0, *, population: str = "all"
) -> SelectionBenchmark:
    """Selection that adds ``multiple`` times the variance that these covariates add to the log-odds
    of treatment, by logistic regression. It is a point of reference, not a bound.
    """
    names = checked_columns(fit.require_study(), columns)
    start = solve(fit, population=population).mean_difference.estimate
    whole, without = (_log_odds(fit, hidden).var(ddof=1) for hidden in ((), names))
    added = checked_multiple(multiple) * max(float(whole - without), 0.0)
    share = added / (added + float(without) + LOGISTIC_VARIANCE)
    if share > _LARGEST_SHARE:
        return SelectionBenchmark(names, multiple, share, None, None)
    selection = Selection.throughout(fit, math.copysign(share, start))
    against = solve(fit, selection, population=population).mean_difference
    return SelectionBenchmark(names, multiple, share, selection, against)


def strongest_covariates(fit: Fit) -> list[str]:
    """The covariates, by how much of the log-odds of treatment the others cannot stand in for."""

    def ranked() -> list[str]:
        terms, sources, _ = _sample(fit)
        precision = np.linalg.inv(terms.T @ terms + 1e-3 * np.eye(terms.shape[1]))
        slopes = precision @ terms.T @ _log_odds(fit, ())

        def own_part(name: str) -> float:
            own = np.flatnonzero(sources == name)
            return slopes[own] @ np.linalg.solve(precision[np.ix_(own, own)], slopes[own])

        return sorted(fit.require_study().covariates.columns, key=own_part, reverse=True)

    return fit.derived("strongest for treatment", ranked)


def _sample(fit: Fit) -> tuple[Floats, Floats, Flags]:
    """Some rows' centred terms, the terms' covariates, and who was treated."""

    def make() -> tuple[Floats, Floats, Flags]:
        study, rows = fit.require_study(), fit.sample_rows(_ROWS)
        terms = model_matrix(study.covariates.iloc[rows])
        matrix = terms.matrix
        units = np.where(np.isin(matrix, (0, 1)).all(axis=0), 1, matrix.std(axis=0))
        return (matrix - matrix.mean(axis=0)) / units, np.array(terms.sources), study.treated[rows]

    return fit.derived("selection sample", make)


def _log_odds(fit: Fit, hidden: tuple[str, ...]) -> Floats:
    """The penalty is slight: just enough to keep a level with no treated row finite."""

    def make() -> Floats:
        from sklearn.linear_model import LogisticRegression

        terms, sources, treated = _sample(fit)
        kept = terms[:, ~np.isin(sources, hidden)]
        if not kept.size:
            return np.zeros(len(treated))
        model = LogisticRegression(C=100, solver="newton-cholesky", tol=1e-8)
        return model.fit(kept, treated).decision_function(kept)

    return fit.derived(("log-odds", frozenset(hidden)), make)
