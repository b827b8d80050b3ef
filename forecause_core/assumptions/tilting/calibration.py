"""How much selection would a measured covariate amount to, had it been hidden?"""

import numpy as np

from forecause_core.assumptions.base import Calibration
from forecause_core.assumptions.screening import SampledTerms, by_own_part, sampled_terms
from forecause_core.assumptions.tilting.selection import LOGISTIC_VARIANCE, Selection, continuous
from forecause_core.posterior import Fit
from forecause_core.support.arrays import Floats
from forecause_core.support.memo import remembered

_ROWS = 20_000
_LARGEST_SHARE = 0.9


def calibrate(fit: Fit, columns: tuple[str, ...], multiple: float, against: int) -> Calibration:
    """Selection that adds ``multiple`` times the variance that these add to treatment's log-odds.

    Its strength is a share of the variance that the other covariates leave unexplained.
    """
    weights = _sample(fit)[0].weights
    whole, without = (
        float(np.cov(_log_odds(fit, frozenset(hidden)), aweights=weights))
        for hidden in ((), columns)
    )
    added = multiple * max(whole - without, 0.0)
    return at_share(fit, added / (added + without + LOGISTIC_VARIANCE), None, against)


def at_share(
    fit: Fit, share: float, sign: int | None, against: int, problem: str | None = None
) -> Calibration:
    if share >= _LARGEST_SHARE - 1e-9:
        problem = (
            f"Selection this strong would explain over {_LARGEST_SHARE:.0%} of the variance in "
            "treatment, which leaves almost nothing to chance and is too much to use."
        )
    signed = (sign or against) * share
    selection = None if problem else Selection.throughout(fit, signed)
    # A benchmark sets the zero part as well, so it does not lie on a two-part fit's contour.
    place = None if continuous(fit).two_part else (signed, signed)
    return Calibration(share, sign, place, problem, {"share": share, "selection": selection})


@remembered
def ranked_covariates(fit: Fit) -> list[str]:
    """By how much of the log-odds of treatment the other covariates cannot stand in for."""
    log_odds = _log_odds(fit, frozenset())
    return by_own_part(fit, *_sample(fit), log_odds, log_odds)


@remembered
def _sample(fit: Fit) -> tuple[SampledTerms, Floats]:
    """Some rows' terms, and the same centred, with quantities in SDs."""
    terms = sampled_terms(fit, _ROWS)
    units = np.where(np.isin(terms.matrix, (0, 1)).all(axis=0), 1, terms.matrix.std(axis=0))
    return terms, terms.centred(terms.matrix) / units


@remembered
def _log_odds(fit: Fit, hidden: frozenset[str]) -> Floats:
    """The penalty is slight: just enough to keep a level with no treated row finite."""
    from sklearn.linear_model import LogisticRegression

    terms, predictors = _sample(fit)
    kept = predictors[:, ~np.isin(terms.sources, list(hidden))]
    if not kept.size:
        return np.zeros(len(terms.rows))
    model = LogisticRegression(C=100, solver="newton-cholesky", tol=1e-8)
    treated = fit.require_study().treated[terms.rows]
    return model.fit(kept, treated, terms.weights).decision_function(kept)
