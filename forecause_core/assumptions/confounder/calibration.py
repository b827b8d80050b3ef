"""What confounder would a measured covariate have been, had it been hidden?"""

import math
from typing import NamedTuple

import numpy as np

from forecause_core.assumptions.base import Calibration
from forecause_core.assumptions.screening import SampledTerms, by_own_part, sampled_terms
from forecause_core.confounders import Normal, sd_from_rho
from forecause_core.fitting.features import linear_features
from forecause_core.posterior import Fit
from forecause_core.support.arrays import Flags, Floats
from forecause_core.support.memo import remembered

_ROWS = 6000
# At this SD a confounder accounts for 90% of what the covariates leave unexplained.
_LARGEST_SD = 3.0


class _Sample(NamedTuple):
    """Some rows' terms, those terms scaled, and the centred indices of treatment and outcome."""

    terms: SampledTerms
    linear: Floats
    indices: Floats


def calibrate(fit: Fit, columns: tuple[str, ...], multiple: float) -> Calibration:
    """A normal confounder with ``multiple`` times the variance that these add to each index.

    Its strength is that of the equivalent confounder that is equally strong on both sides.
    """
    added = _unexplained(fit, frozenset(columns)) - _unexplained(fit, frozenset())
    a, c = map(float, np.sqrt(np.diag(added).clip(0)))
    correlation = float(np.clip(added[0, 1] / (a * c), -1, 1)) if a * c > 0 else 0.0
    on_treatment, on_outcome = a * multiple**0.5, c * multiple**0.5
    rho = correlation * _loading(on_treatment) * _loading(on_outcome)
    sd, sign, problem = sd_from_rho(rho), 1 if correlation >= 0 else -1, None
    if max(on_treatment, on_outcome) > _LARGEST_SD:
        problem = (
            f"At {multiple:g} times its strength, a confounder would account for over 90% of what "
            f"the covariates leave unexplained in the {'treatment' if a > c else 'outcome'}, "
            "leaving almost nothing to chance. The largest usable multiple is "
            f"{(_LARGEST_SD / max(a, c)) ** 2:.2g}."
        )
    # The strength on the outcome that, with the one on the treatment, gives this rho.
    aligned = math.tan(math.asin(abs(correlation) * _loading(on_outcome)))
    direction = "same" if sign > 0 else "opposite"
    fields = {"sd": sd, "rho": rho, "direction": direction, "problem": problem}
    details = {"on_treatment": on_treatment, "on_outcome": on_outcome, "correlation": correlation}
    place = on_treatment, aligned
    return Calibration(sd, sign, place, problem, fields, {**details, "confounder": Normal(sd)})


@remembered
def ranked_covariates(fit: Fit) -> list[str]:
    """By how much of both indices the other covariates cannot stand in for."""
    terms, linear, indices = _sample(fit)
    return by_own_part(fit, terms, linear, *indices.T)


def _loading(sd: float) -> float:
    return sd / math.sqrt(1 + sd**2)


@remembered
def _sample(fit: Fit) -> _Sample:
    terms = sampled_terms(fit, _ROWS)
    g = fit.probits[0, terms.rows].mean(axis=1, dtype=float)
    b1, b0 = fit.outcome.indices[:, terms.rows].mean(axis=2, dtype=float)
    linear, indices = linear_features(terms.matrix), np.column_stack([g, (b1 + b0) / 2])
    return _Sample(terms, terms.centred(linear), terms.centred(indices))


@remembered
def _unexplained(fit: Fit, hidden: frozenset[str]) -> Floats:
    """The covariance of what a regression without ``hidden`` misses in the two indices.

    The regression is linear, then boosted trees, and the trees are judged on units they did not
    see. What it misses with nothing hidden is its own error, which the caller subtracts.
    """
    from sklearn.ensemble import HistGradientBoostingRegressor
    from threadpoolctl import threadpool_limits

    terms, linear, indices = _sample(fit)
    kept, weights = linear[:, ~np.isin(terms.sources, list(hidden))], terms.weights
    if not kept.size:
        return np.cov(indices.T, aweights=weights)
    slopes, _, rank, _ = np.linalg.lstsq(terms.scaled(kept), terms.scaled(indices), rcond=None)
    missed = (indices - kept @ slopes) * (len(kept) / max(len(kept) - int(rank), 1)) ** 0.5
    left = missed.copy()
    trees = HistGradientBoostingRegressor(
        learning_rate=0.3, max_iter=20, max_leaf_nodes=12, max_bins=32, random_state=0
    )
    half = _half_of_the_units(fit, terms)
    with threadpool_limits(1):
        for training in (half, ~half):
            for side in (0, 1):
                own_weights = None if weights is None else weights[training]
                trees.fit(kept[training], missed[training, side], own_weights)
                left[~training, side] -= trees.predict(kept[~training])
    better = terms.scaled(left).var(axis=0) < terms.scaled(missed).var(axis=0)
    return np.cov(np.where(better, left, missed).T, aweights=weights)


def _half_of_the_units(fit: Fit, terms: SampledTerms) -> Flags:
    distinct, units = np.unique(fit.sampling.row_units[terms.rows], return_inverse=True)
    return (np.random.default_rng(0).permutation(len(distinct)) % 2 == 0)[units]
