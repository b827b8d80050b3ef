"""What confounder would a measured covariate have been, had it been hidden?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from forecause_core.arrays import Floats
from forecause_core.confounders import Normal, sd_from_rho
from forecause_core.data.design import ModelMatrix, model_matrix
from forecause_core.data.study import Study
from forecause_core.errors import ForecauseError
from forecause_core.estimate import Estimate
from forecause_core.fitting.draws import Fit
from forecause_core.fitting.features import linear_features
from forecause_core.sensitivity.curves import MAX_SD, NORMAL, effect_along
from forecause_core.sensitivity.effects import choose_direction

# The strengths at which every page and report shows a benchmark.
MULTIPLES = (1, 2, 3)
_ROWS = 6000


@dataclass(frozen=True)
class Benchmark:
    """A normal confounder ``multiple`` times as strong as the covariates in ``columns``.

    Attributes
    ----------
    on_treatment, on_outcome : SDs of what they add to each probit index, times sqrt(multiple)
    correlation : between those two additions; its sign gives the direction
    effect : under this confounder, in its own direction; None if the multiple is too large
    against : the same, were the confounder to work against the finding
    problem : why the multiple is too large, if it is
    """

    columns: tuple[str, ...]
    multiple: float
    on_treatment: float
    on_outcome: float
    correlation: float
    effect: Estimate | None = None
    against: Estimate | None = None
    problem: str | None = None

    @property
    def name(self) -> str:
        return f"{self.multiple:g}× {' + '.join(self.columns)}"

    @property
    def rho(self) -> float:
        return self.correlation * _loading(self.on_treatment) * _loading(self.on_outcome)

    @property
    def sd(self) -> float:
        """The SD of the equivalent confounder that is equally strong on both sides."""
        return sd_from_rho(self.rho)

    @property
    def direction(self) -> str:
        return "same" if self.correlation >= 0 else "opposite"

    @property
    def confounder(self) -> Normal:
        return Normal(self.sd)

    @property
    def aligned_on_outcome(self) -> float:
        """The strength on the outcome that, with ``on_treatment``, gives this rho."""
        return math.tan(math.asin(abs(self.correlation) * _loading(self.on_outcome)))

    def to_dict(self) -> dict[str, Any]:
        plain = ("columns", "multiple", "sd", "rho", "direction", "problem")
        return {
            **{name: getattr(self, name) for name in plain},
            "effect": self.effect and self.effect.to_dict(),
            "against": self.against and self.against.to_dict(),
        }


def benchmark(
    fit: Fit,
    columns: str | Sequence[str],
    multiple: float = 1.0,
    *,
    measure: str = "risk_difference",
    population: str = "all",
) -> Benchmark:
    """A confounder ``multiple`` times as strong, in variance, as a covariate or a group of them.

    It is a point of reference, not a bound: nothing stops a hidden confounder being stronger.
    """
    names = checked_columns(fit.require_study(), columns)
    checked_multiple(multiple)
    added = _unexplained(fit, names) - _unexplained(fit, ())
    a, c = map(float, np.sqrt(np.diag(added).clip(0)))
    correlation = float(np.clip(added[0, 1] / (a * c), -1, 1)) if a * c > 0 else 0.0
    strengths = (names, multiple, a * multiple**0.5, c * multiple**0.5, correlation)
    if multiple * max(a, c) ** 2 > MAX_SD**2:
        side = "treatment" if a > c else "outcome"
        return Benchmark(
            *strengths,
            problem=f"At {multiple:g} times its strength, a confounder would account for over 90% "
            f"of what the covariates leave unexplained in the {side}, leaving almost nothing to "
            f"chance. The largest usable multiple is {(MAX_SD / max(a, c)) ** 2:.2g}.",
        )
    found = Benchmark(*strengths)
    effect, against = (
        Estimate.from_draws(
            effect_along(fit, NORMAL, direction, measure, population, np.array([found.sd]))[0]
        )
        for direction in (found.direction, choose_direction(fit, None, population))
    )
    return Benchmark(*strengths, effect, against)


def checked_columns(study: Study, columns: str | Sequence[str]) -> tuple[str, ...]:
    names = (columns,) if isinstance(columns, str) else tuple(columns)
    if not names or not set(names) <= set(study.covariates):
        raise ForecauseError(
            f"A benchmark needs one or more of the study's covariates, not {list(names)}. "
            f"They are: {', '.join(study.covariates) or 'none'}."
        )
    return names


def checked_multiple(multiple: float) -> float:
    if not 0 < multiple < math.inf:
        raise ForecauseError(f"The multiple must be a number above 0, not {multiple}.")
    return multiple


def strongest_covariates(fit: Fit) -> list[str]:
    """The covariates, from the most to the least confounding, by a quick linear screen."""

    def ranked() -> list[str]:
        terms, linear, indices = _sample(fit)
        precision = np.linalg.inv(linear.T @ linear + 1e-3 * np.eye(linear.shape[1]))
        slopes, sources = precision @ linear.T @ indices, np.array(terms.sources)

        def shared(name: str) -> float:
            own = np.flatnonzero(sources == name)
            block = precision[np.ix_(own, own)]
            return abs(slopes[own, 0] @ np.linalg.solve(block, slopes[own, 1])) if own.size else 0

        return sorted(fit.require_study().covariates.columns, key=shared, reverse=True)

    return fit.derived("strongest", ranked)


def _loading(sd: float) -> float:
    return sd / math.sqrt(1 + sd**2)


def _sample(fit: Fit) -> tuple[ModelMatrix, Floats, Floats]:
    """Some rows' terms, raw and scaled, and their centred treatment and outcome indices."""

    def make() -> tuple[ModelMatrix, Floats, Floats]:
        rows = fit.sample_rows(_ROWS)
        terms = model_matrix(fit.require_study().covariates.iloc[rows])
        g, b1, b0 = fit.require_yes_no().probits[:, rows].mean(axis=2, dtype=float)
        indices = np.column_stack([g, (b1 + b0) / 2])
        return terms, linear_features(terms.matrix), indices - indices.mean(axis=0)

    return fit.derived("benchmark sample", make)


def _unexplained(fit: Fit, hidden: tuple[str, ...]) -> Floats:
    """The covariance of what a regression without ``hidden`` misses in the two indices.

    The regression is linear, then boosted trees, and the trees are judged on rows they did not
    see. What it misses with nothing hidden is its own error, which the caller subtracts.
    """

    def make() -> Floats:
        from sklearn.ensemble import HistGradientBoostingRegressor
        from threadpoolctl import threadpool_limits

        terms, linear, indices = _sample(fit)
        kept = linear[:, ~np.isin(terms.sources, hidden)]
        if not kept.size:
            return np.cov(indices.T)
        slopes, _, rank, _ = np.linalg.lstsq(kept, indices, rcond=None)
        smooth = kept @ slopes
        missed = (indices - smooth) * (len(kept) / max(len(kept) - int(rank), 1)) ** 0.5
        left = missed.copy()
        trees = HistGradientBoostingRegressor(
            learning_rate=0.3, max_iter=20, max_leaf_nodes=12, max_bins=32, random_state=0
        )
        half = np.random.default_rng(0).permutation(len(kept)) % 2 == 0
        with threadpool_limits(1):
            for seen in (half, ~half):
                for side in (0, 1):
                    trees.fit(kept[seen], missed[seen, side])
                    left[~seen, side] -= trees.predict(kept[~seen])
        return np.cov(np.where(left.var(axis=0) < missed.var(axis=0), left, missed).T)

    return fit.derived(("unexplained", frozenset(hidden)), make)
