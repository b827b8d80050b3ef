"""A ``Forest`` grown by stochtree."""

import numpy as np
import stochtree

from forecause_core.arrays import Flags, Floats
from forecause_core.fitting.forest import (
    LEAF_SCALE,
    LEAF_SHAPE,
    MIN_LEAF,
    USEFUL_COLUMNS,
    ForestPrior,
)

# The variance given to a row that the forest should ignore.
_IGNORED = 1e12


def _owned(array: Floats) -> Floats:
    """stochtree misreads strided arrays without a word, and refuses read-only ones."""
    return np.require(array, float, ["C", "W"])


def _dataset(features: Floats) -> stochtree.Dataset:
    dataset = stochtree.Dataset()
    dataset.add_covariates(_owned(features))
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
        self._prior, self._random, self._columns = prior, random, columns
        self._data = _dataset(features)
        if basis is not None:
            self._data.add_basis(_owned(basis))
        leaf_model = int(basis is not None)
        self._config = stochtree.ForestModelConfig(
            num_trees=prior.trees,
            num_observations=rows,
            feature_types=np.zeros(columns, int),
            variable_weights=np.full(columns, 1 / columns),
            sweep_update_indices=np.arange(prior.trees),
            alpha=prior.alpha,
            beta=prior.beta,
            min_samples_leaf=min(MIN_LEAF, max((rows - 1) // 4, 1)),
            max_depth=10,
            leaf_model_type=leaf_model,
            leaf_model_scale=prior.leaf_variance,
        )
        self._noise = stochtree.GlobalModelConfig(global_error_variance=1.0)
        self._rng = stochtree.RNG(int(random.integers(2**31)))
        self._forest = stochtree.Forest(prior.trees, 1, basis is None)
        self._unused = stochtree.ForestContainer(prior.trees, 1, basis is None, False)
        self._residual = stochtree.Residual(np.zeros(rows))
        self._sampler = stochtree.ForestSampler(self._data, self._noise, self._config)
        self._sampler.prepare_for_sampler(
            self._data, self._residual, self._forest, leaf_model, np.zeros(1)
        )
        self.fitted = np.zeros(rows)

    def use_rows(self, used: Flags) -> None:
        variances = np.where(used, 1.0, _IGNORED)
        if self._data.has_variance_weights():
            self._data.update_variance_weights(variances)
        else:
            self._data.add_variance_weights(variances)

    def update(self, residual: Floats, noise: float = 1.0) -> None:
        self._noise.update_global_error_variance(noise)
        self._residual.update_data(_owned(residual))
        self._sampler.sample_one_iteration(
            self._unused,
            self._forest,
            self._data,
            self._residual,
            self._rng,
            self._noise,
            self._config,
            keep_forest=False,
            gfr=False,
        )
        fitted = self._sampler.get_cached_forest_predictions()
        residual -= fitted - self.fitted
        self.fitted = fitted
        self._adapt()

    def predict(self, features: Floats | None = None) -> Floats:
        data = self._data if features is None else _dataset(features)
        return self._forest.predict_raw(data).ravel()

    def _adapt(self) -> None:
        """Conjugate draws of the leaf variance and of the split shares."""
        prior, forest = self._prior, self._forest
        variance = stochtree.LeafVarianceModel().sample_one_iteration(
            forest, self._rng, LEAF_SHAPE, LEAF_SCALE * prior.leaf_variance
        )
        self._config.update_leaf_model_scale(float(variance))
        splits = forest.get_overall_split_counts(self._columns)
        shares = self._random.dirichlet(splits + min(1.0, USEFUL_COLUMNS / self._columns))
        self._config.update_variable_weights(shares + 1e-9)
