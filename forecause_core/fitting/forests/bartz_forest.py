"""A ``Forest`` grown by bartz, which sweeps a large study faster once JAX has compiled it."""

import os
from dataclasses import replace

# Each chain has a process of its own. JAX would let the first claim most of a GPU's memory, and
# give each a thread for every core.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("PJRT_NPROC", "1")
os.environ.setdefault("JAX_CPU_ENABLE_ASYNC_DISPATCH", "false")

import jax
import numpy as np
from bartz import mcmcstep
from bartz.grove import evaluate_forest

from forecause_core.fitting.forests.base import (
    LEAF_SCALE,
    LEAF_SHAPE,
    MIN_LEAF,
    USEFUL_COLUMNS,
    ForestPrior,
)
from forecause_core.support.arrays import Flags, Floats

_CUTS, _DEPTH = 255, 6
# Blank columns round the count up, so that forests of nearly one width share one compilation.
_COLUMNS_IN_STEPS_OF = 8


class BartzForest:
    """bartz has no basis, but f(x) b + noise is f(x) + noise / b, and it does take error scales."""

    def __init__(
        self,
        features: Floats,
        prior: ForestPrior,
        random: np.random.Generator,
        basis: Floats | None = None,
    ) -> None:
        self._bins, self._prior, self._basis = _binned(features), prior, basis
        self._columns = features.shape[1]
        self._key = jax.random.key(int(random.integers(2**31)))
        self._used: Flags | None = None
        self._state: mcmcstep.State | None = None
        self.fitted = np.zeros(len(features))

    def use_rows(self, used: Flags) -> None:
        self._used = used
        if self._state is not None:
            assert self._basis is None, "a forest with a basis keeps the rows that it started with"
            self._state = _with_rows(self._state, used)

    def update(self, residual: Floats, noise: float = 1.0) -> None:
        before = (residual if self._basis is None else residual / self._basis).astype(np.float32)
        state = self._start() if self._state is None else self._state
        self._key, self._state, change = _sweep(self._key, state, before, np.float32(1 / noise))
        change = np.asarray(change) if self._basis is None else np.asarray(change) * self._basis
        residual -= change
        self.fitted = self.fitted + change

    def predict(self, features: Floats | None = None) -> Floats:
        assert self._state is not None
        forest = self._state.forest
        if features is None:
            return np.asarray(_at_own_rows(forest))
        return np.asarray(_evaluate(_binned(features), forest))

    def _start(self) -> mcmcstep.State:
        prior, columns, (padded, rows) = self._prior, self._columns, self._bins.shape
        state = mcmcstep.init(
            X=self._bins,
            y=np.zeros(rows, np.float32),
            offset=0.0,
            max_split=np.where(np.arange(padded) < columns, _CUTS, 0).astype(np.uint8),
            filter_splitless_vars=_COLUMNS_IN_STEPS_OF - 1,
            num_trees=prior.trees,
            p_nonterminal=mcmcstep.make_p_nonterminal(_DEPTH, prior.alpha, prior.beta),
            leaf_prior_cov_inv=mcmcstep.Wishart(
                LEAF_SHAPE, LEAF_SCALE * prior.leaf_variance, 1 / prior.leaf_variance
            ),
            error_cov_inv=mcmcstep.Wishart(1.0, 1.0, 1.0),
            error_scale=None
            if self._basis is None
            else np.float32(1) / np.abs(self._basis, dtype="f"),
            missing=None if self._used is None else ~self._used,
            min_points_per_decision_node=2 * MIN_LEAF,
            min_points_per_leaf=MIN_LEAF,
            theta=padded * min(1.0, USEFUL_COLUMNS / columns),
            sparse_on_at=0,
            augment=False,
            # On a CPU, counting every tree's rows at once makes a sweep three times as slow.
            prec_count_num_trees=1 if jax.default_backend() == "cpu" else "auto",
            sequential_unroll=1,
        )
        # The noise is the caller's to draw. `init` insists on a prior for it, but `step` does not.
        return replace(state, error_cov_inv=mcmcstep.Wishart(None, None, 1.0))


def _binned(features: Floats) -> Floats:
    bins = (features.T * _CUTS).round().astype(np.uint8, order="C")
    return np.pad(bins, [(0, -len(bins) % _COLUMNS_IN_STEPS_OF), (0, 0)])


def _step(
    key: jax.Array, state: mcmcstep.State, residual: Floats, precision: Floats
) -> tuple[jax.Array, mcmcstep.State, jax.Array]:
    """One sweep from this residual, and how much it raised the forest at each row."""
    key, own = jax.random.split(key)
    noise = mcmcstep.Wishart(None, None, precision)
    state = replace(state, resid=residual / state.resid_unit, error_cov_inv=noise)
    state = mcmcstep.step(own, state)
    return key, state, residual - state.resid * state.resid_unit


def _reweigh(state: mcmcstep.State, used: Flags) -> mcmcstep.State:
    """bartz keeps each leaf's sum of the rows' weights, so that must follow the rows in use."""
    forest, weights = state.forest, used.astype(state.prec_scale.dtype)
    empty = jax.numpy.zeros_like(forest.prec_tree[0])
    sums = jax.lax.map(lambda leaves: empty.at[leaves].add(weights), forest.leaf_indices)
    # After a prune, the rows stay listed under the two old leaves until the next sweep.
    pairs = sums.reshape(len(sums), -1, 2).sum(axis=2)
    sums = sums.at[:, : pairs.shape[1]].add(pairs)
    forest = replace(forest, prec_tree=sums)
    return replace(state, forest=forest, prec_scale=weights, inv_sdev_scale=weights)


def _sum_leaves(forest: mcmcstep.Forest) -> jax.Array:
    def add(total: jax.Array, tree: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, None]:
        return total + tree[0][tree[1]], None

    start = jax.numpy.zeros(forest.leaf_indices.shape[1])
    return forest.leaf_unit * jax.lax.scan(add, start, (forest.leaf_tree, forest.leaf_indices))[0]


# The lower level compiles a fifth sooner, and sweeps as fast.
_sweep = jax.jit(_step, donate_argnums=1, compiler_options={"xla_backend_optimization_level": 1})
_with_rows = jax.jit(_reweigh, donate_argnums=0)
_at_own_rows = jax.jit(_sum_leaves)
_evaluate = jax.jit(lambda bins, forest: evaluate_forest(bins, forest, sum_batch_axis=-1))
