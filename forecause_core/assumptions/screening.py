"""The regressions on the covariates that benchmarks start from."""

from dataclasses import dataclass

import numpy as np

from forecause_core.posterior import Fit
from forecause_core.study.model_matrix import model_matrix
from forecause_core.support.arrays import Floats, Indices
from forecause_core.targets import fixed_sample


@dataclass(frozen=True, eq=False)
class SampledTerms:
    """Some rows' regression terms, each term's covariate, and the rows' weights if any."""

    rows: Indices
    matrix: Floats
    sources: Indices
    weights: Floats | None

    def centred(self, columns: Floats) -> Floats:
        return columns - np.average(columns, axis=0, weights=self.weights)

    def scaled(self, columns: Floats) -> Floats:
        """Times the root of the weights, which makes least squares weighted."""
        return columns if self.weights is None else (columns.T * np.sqrt(self.weights)).T


def sampled_terms(fit: Fit, most: int) -> SampledTerms:
    sampling = fit.sampling
    rows = fixed_sample(np.flatnonzero(sampling.row_weights), most)
    terms = model_matrix(fit.require_study().covariates.iloc[rows])
    weights = None if sampling.weights is None else sampling.take(rows).row_weights
    return SampledTerms(rows, terms.matrix, np.array(terms.sources), weights)


def by_own_part(
    fit: Fit, terms: SampledTerms, predictors: Floats, first: Floats, second: Floats
) -> list[str]:
    """The covariates, by how much of two indices' covariance the others cannot stand in for."""
    predictors = terms.scaled(predictors)
    precision = np.linalg.inv(predictors.T @ predictors + 1e-3 * np.eye(predictors.shape[1]))
    slopes = precision @ predictors.T @ terms.scaled(np.column_stack([first, second]))

    def own_part(name: str) -> float:
        own = np.flatnonzero(terms.sources == name)
        block = precision[np.ix_(own, own)]
        return abs(slopes[own, 0] @ np.linalg.solve(block, slopes[own, 1])) if own.size else 0

    return sorted(fit.require_study().covariates.columns, key=own_part, reverse=True)
