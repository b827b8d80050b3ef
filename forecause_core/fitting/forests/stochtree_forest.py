"""A ``Forest`` grown by stochtree.

This calls stochtree's compiled module, as its Python classes do. Importing those would cost each
chain's process a second and 150 MB, for matplotlib and scikit-learn. The compiled module is not a
documented interface, so requirements.txt pins the version, and a test compares this forest's
posterior with that of stochtree's own model.
"""

import numpy as np
import stochtree_cpp as cpp

from forecause_core.fitting.forests.base import (
    LEAF_SCALE,
    LEAF_SHAPE,
    MIN_LEAF,
    USEFUL_COLUMNS,
    ForestPrior,
)
from forecause_core.support.arrays import Flags, Floats

# The variance given to a row that the forest should ignore.
_IGNORED = 1e12
_DEPTH = 10


def _owned(array: Floats) -> Floats:
    """stochtree misreads strided arrays without a word, and refuses read-only ones."""
    return np.array(array, float, order="C", copy=None if array.flags.writeable else True)


def _dataset(features: Floats) -> cpp.ForestDatasetCpp:
    dataset, by_row = cpp.ForestDatasetCpp(), False
    dataset.AddCovariates(_owned(features.T), *features.shape, by_row)
    return dataset


class StochtreeForest:
    def __init__(
        self,
        features: Floats,
        prior: ForestPrior,
        random: np.random.Generator,
        basis: Floats | None = None,
    ) -> None:
        rows, columns = features.shape
        self._prior, self._random, self._basis = prior, random, basis
        self._data, self._leaf_model = _dataset(features), int(basis is not None)
        if basis is not None:
            self._data.AddBasis(_owned(basis), rows, 1, True)
        self._numeric = np.zeros(columns, np.int32)
        self._trees = np.arange(prior.trees, dtype=np.int32)
        self._shares = np.full(columns, 1 / columns)
        self._leaf_variance = np.full((1, 1), prior.leaf_variance)
        self._rng = cpp.RngCpp(int(random.integers(2**31)))
        self._forest = cpp.ForestCpp(prior.trees, 1, basis is None, False)
        self._unused = cpp.ForestContainerCpp(prior.trees, 1, basis is None, False)
        self._residual = cpp.ResidualCpp(np.zeros(rows), rows)
        min_leaf = min(MIN_LEAF, max((rows - 1) // 4, 1))
        self._sampler = cpp.ForestSamplerCpp(
            self._data, self._numeric, prior.trees, rows, prior.alpha, prior.beta, min_leaf, _DEPTH
        )
        self._sampler.InitializeForestModel(
            self._data, self._residual, self._forest, self._leaf_model, np.zeros(1)
        )
        self.fitted = np.zeros(rows)

    def use_rows(self, used: Flags) -> None:
        variances = np.where(used, 1.0, _IGNORED)
        if self._data.HasVarianceWeights():
            self._data.UpdateVarianceWeights(variances, len(used), False)
        else:
            self._data.AddVarianceWeights(variances, len(used))

    def update(self, residual: Floats, noise: float = 1.0, from_root: bool = False) -> None:
        self._residual.ReplaceData(_owned(residual), len(residual))
        self._sampler.SampleOneIteration(
            self._unused,
            self._forest,
            self._data,
            self._residual,
            self._rng,
            self._numeric,
            self._trees,
            100,  # Cutpoints tried when growing from the root.
            self._leaf_variance,
            self._shares,
            1.0,  # The shape and scale of a variance forest's prior, which this is not.
            1.0,
            noise,
            self._leaf_model,
            len(self._shares),  # Columns that a split may choose among.
            False,  # Keep no copy of the forest.
            from_root,
            1,  # Threads.
        )
        residual += self.fitted
        self.fitted = self._sampler.GetCachedForestPredictions()
        residual -= self.fitted
        self._update_hyperparameters()

    def predict(self, features: Floats | None = None) -> Floats:
        if features is not None:
            return self._forest.PredictRaw(_dataset(features)).ravel()
        return self.fitted if self._basis is None else self.fitted / self._basis

    def _update_hyperparameters(self) -> None:
        """Conjugate draws of the leaf variance and of the split shares."""
        self._leaf_variance[0, 0] = cpp.LeafVarianceModelCpp().SampleOneIteration(
            self._forest, self._rng, LEAF_SHAPE, LEAF_SCALE * self._prior.leaf_variance
        )
        columns = len(self._shares)
        splits = self._forest.GetOverallSplitCounts(columns)
        shares = self._random.standard_gamma(splits + min(1.0, USEFUL_COLUMNS / columns))
        self._shares = shares / shares.sum() + 1e-9
