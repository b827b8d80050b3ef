"""A probit that knows which rows it predicts perfectly.

A level in which everyone has the same outcome sends its coefficient to infinity. A negligible
penalty on the index keeps the fit finite, and the rows whose index only that penalty holds in
place are the separated ones. Library probits stop there without saying which rows they are.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from forecause_core.methods.linear import Columns
from forecause_core.methods.sample import NotApplicable, Sample
from forecause_core.numerics.newton import Point, maximise
from forecause_core.support.arrays import Flags, Floats, Indices

# Costs RIDGE / 2 times the mean squared index: a hundred-millionth of 10,000 rows' information.
RIDGE = 1e-4
# Dividing the penalty by e moves a separated index by about 0.2, and any other by about 1e-7.
_DRIFT = 0.02
_FEWEST_PER_TERM = 2


@dataclass(frozen=True, eq=False)
class ProbitFit:
    """``index`` and ``separated`` are (rows,); ``unbounded`` flags coefficients with no maximum."""

    coefficients: Floats
    index: Floats
    separated: Flags
    unbounded: Flags


def log_density(z: Floats) -> Floats:
    return -(z**2 + np.log(2 * np.pi)) / 2


def penalty(columns: Columns, among: Indices) -> Floats:
    """The ridge matrix. Outliers count less, or a row coded 99999 would shrink a coefficient."""
    return (
        RIDGE
        * columns.weighted(columns.outlier_weight**2)[np.ix_(among, among)]
        / len(columns.matrix)
    )


def probit(columns: Columns, among: Indices, response: Floats) -> ProbitFit:
    """The probit of a 0/1 ``response`` on the full-rank columns ``among``."""
    matrix, ridge, sign = columns.matrix[:, among], penalty(columns, among), 2 * response - 1

    def objective(at: Floats) -> Point:
        z = sign * (matrix @ at)
        logs = log_ndtr(z)
        hazard = np.exp(log_density(z) - logs)
        information = columns.weighted(hazard * (hazard + z))[np.ix_(among, among)]
        gradient = matrix.T @ (columns.weights * sign * hazard) - ridge @ at
        value = (columns.weights * logs).sum() - at @ ridge @ at / 2
        return Point(at, value, gradient, -information - ridge)

    top = maximise(objective, np.zeros(len(among)))
    if top is None:
        raise NotApplicable("The probit fit did not converge. Use fewer covariates.")
    drift = np.linalg.solve(-top.hessian, ridge @ top.at)
    unbounded = np.abs(drift / columns.scale[among]) > _DRIFT
    separated = np.abs(matrix @ drift) * columns.outlier_weight > _DRIFT
    return ProbitFit(top.at, matrix @ top.at, separated, unbounded)


def outcome_probit(sample: Sample) -> ProbitFit:
    """The outcome on the controls and, last, the treatment, if its coefficient is finite."""
    if not sample.yes_no:
        raise NotApplicable("It models a yes/no outcome, and this outcome is continuous.")
    if sample.groups is not None:
        raise NotApplicable("A probit or logistic model cannot absorb fixed effects.")
    sample.require_regression()
    require_cases(sample.response, len(sample.controls), "outcome")
    among = np.append(sample.controls, len(sample.names) + 1)
    fitted = probit(sample.columns, among, sample.response)
    if fitted.unbounded[-1] or fitted.separated[sample.treatment == 1].all():
        raise NotApplicable(
            "The outcome is predicted perfectly, so the treatment has no finite coefficient in a "
            "yes/no model. Look for a group with no events, or a covariate that reveals them."
        )
    return fitted


def require_cases(response: Floats, terms: int, role: str) -> None:
    rarer = int(min(response.sum(), len(response) - response.sum()))
    if rarer < _FEWEST_PER_TERM * terms:
        raise NotApplicable(
            f"The {role}'s rarer level has {rarer:,} rows, too few to fit {terms:,} terms of a "
            "yes/no model by maximum likelihood. Use fewer covariates, or fewer levels."
        )
