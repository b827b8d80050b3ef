"""The plan of a fit: which models run, in what order, and for how long."""

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

import numpy as np
import psutil
from scipy.special import ndtr

from forecause_core.arrays import Floats
from forecause_core.data.design import design
from forecause_core.data.study import Study
from forecause_core.errors import ForecauseError
from forecause_core.fitting.chains import Chains, running
from forecause_core.fitting.convergence import Convergence
from forecause_core.fitting.draws import PROBIT_LIMIT, mean_probability
from forecause_core.fitting.features import tree_features
from forecause_core.fitting.settings import THIN, Settings
from forecause_core.progress import Listener, Progress, ignore

_MODELS = "forecause_core.fitting.models"
_BURN_IN = 120
_MOST_DOUBLINGS = 4
# Sweeps times rows beyond which a run is not lengthened unasked: a few minutes' work.
_PATIENCE = 2.5e8
# Row-sweeps between progress reports.
_STEP = 60_000
_PROPENSITY_SHARE = 0.2


def sample(
    study: Study, options: dict[str, Any], listener: Listener = ignore, cores: int | None = None
) -> dict[str, Floats]:
    """Draw the reduced form. Returns the ``probits`` and ``sweeps`` of a ``Fit``."""
    settings = Settings(**options)
    check_fittable(study, settings)
    listener(Progress(0.0, "Starting the samplers"))
    with running(settings.chains, cores) as chains:
        import_module(_MODELS)
        covariates = design(study.covariates, every_level=True).matrix
        events = study.response == (0 if settings.swaps_outcome else 1)
        # One order for any order of the same rows, so that sorting a file changes no number.
        order = np.lexsort([*tree_features(covariates).T, events, study.treated])
        shared = {
            "covariates": covariates[order],
            "treated": study.treated[order],
            "seen": np.ones(study.rows, bool),
            "trees": settings.trees,
        }
        run = _Run(chains, settings, order, listener)

        chains.start(f"{_MODELS}:Propensity", shared, [settings.seed, 0])
        propensity = run.propensity()

        shared |= {"events": events[order], "propensity": propensity}
        chains.start(f"{_MODELS}:{settings.outcome_model}", shared, [settings.seed, 1])
        sweeps = run.outcome(propensity)
    return {"probits": run.probits.reshape(3, study.rows, -1), "sweeps": np.array(sweeps)}


def check_fittable(study: Study, settings: Settings) -> None:
    """Refuse, before any slow work, a study that this model or this machine cannot fit."""
    if study.continuous:
        raise ForecauseError(
            f'The outcome "{study.outcome.column}" is continuous, and this model needs two '
            "levels. Give a threshold for it, or choose a yes/no outcome."
        )
    terms = sum(
        len(column.cat.categories) if column.dtype == "category" else 1
        for _, column in study.covariates.items()
    )
    # The draws, then each chain's copies of the covariates and its row bookkeeping for each tree.
    per_row = 12 * settings.draws + settings.chains * (72 * terms + 24 * settings.trees)
    needed, free = study.rows * per_row / 1e9, psutil.virtual_memory().available / 1e9
    if needed > free:
        raise ForecauseError(
            f"This fit needs about {needed:.1f} GB of memory and {free:.1f} GB is free. Keep fewer "
            "draws, leave out covariates with many levels, or analyse a random sample of the rows."
        )


class _Run:
    """Fills ``probits``, shaped (3, rows, chains, draws), from chains that see sorted rows."""

    def __init__(self, chains: Chains, settings: Settings, order: Floats, listener: Listener):
        self._chains, self._settings, self._listener = chains, settings, listener
        self._order, self._unsort = order, np.argsort(order)
        self._draws = settings.draws_per_chain
        self._burn_in = _BURN_IN * settings.effort
        self.probits = np.empty((3, len(order), settings.chains, self._draws), np.float32)

    def propensity(self) -> Floats:
        """Sample the propensity, and return its posterior mean in the chains' order."""
        thin = self._settings.effort
        report = self._meter("Fitting the propensity", 0, _PROPENSITY_SHARE, self._sweeps(thin))
        for _, sweeps in self._blocks(0, self._burn_in // 10, 10):
            report(sweeps, None)
        for (place, block), sweeps in self._blocks(0, self._draws, thin):
            self.probits[:1, :, :, place] = block[:, self._unsort]
            report(sweeps, None)
        mean = mean_probability(self.probits[0].reshape(len(self._order), -1))
        return mean[self._order].clip(1e-4, 1 - 1e-4)

    def outcome(self, propensity: Floats) -> int:
        """Sample the risks, doubling the run until its averages have converged."""
        sign = -1 if self._settings.swaps_outcome else 1
        weights = np.array([np.ones_like(propensity), propensity, 1 - propensity], np.float32)
        weights /= weights.sum(axis=1, keepdims=True)
        averages = np.empty((3, *self.probits.shape[2:]))

        def average(block: Floats) -> Floats:
            return sign * np.tensordot(weights, ndtr(block[0]) - ndtr(block[1]), 1)

        thin, first = THIN * self._settings.effort, 0
        report = self._meter("Fitting the outcome", _PROPENSITY_SHARE, 1, self._sweeps(thin))
        for (_, block), sweeps in self._blocks(0, self._burn_in // 10, 10):
            report(sweeps, average(block)[0].mean())
        for doublings in range(_MOST_DOUBLINGS + 1):
            for (place, block), sweeps in self._blocks(first, self._draws, thin):
                self.probits[1:, :, :, place] = sign * block[:, self._unsort]
                averages[:, :, place] = average(block)
                report(sweeps, averages[0, :, : place.stop].mean())
            spent = self._draws * thin * len(propensity)
            if doublings == _MOST_DOUBLINGS or 2 * spent > _PATIENCE or _settled(averages):
                break
            first, thin = self._draws // 2, 2 * thin
            for kept in (averages, *self.probits[1:]):
                kept[..., :first] = kept[..., 1::2]
            report = self._meter("Sampling longer, until the chains agree", 0.5, 1, first * thin)
        return self._draws * thin

    def _sweeps(self, thin: int) -> int:
        return self._burn_in + self._draws * thin

    def _blocks(
        self, first: int, last: int, thin: int
    ) -> Iterator[tuple[tuple[slice, Floats], int]]:
        """Draws ``first`` to ``last`` a few at a time, with their place and the sweeps they took."""
        size = max(_STEP // (thin * len(self._order)), 1)
        for start in range(first, last, size):
            count = min(size, last - start)
            block = self._chains.advance(count, thin).clip(-PROBIT_LIMIT, PROBIT_LIMIT)
            yield (slice(start, start + count), block), count * thin

    def _meter(
        self, stage: str, start: float, end: float, total: int
    ) -> Callable[[int, float | None], None]:
        done = 0

        def report(sweeps: int, provisional: float | None) -> None:
            nonlocal done
            done += sweeps
            estimate = None if provisional is None else float(provisional)
            self._listener(Progress(start + (end - start) * done / total, stage, estimate))

        return report


def _settled(averages: Floats) -> bool:
    """With a margin, so that the averages under a confounder are likely to pass as well."""
    checks = [Convergence.of(chains) for chains in averages]
    wanted = min(0.46 * averages[0].size, 230)
    return all(check.rhat < 1.04 and check.effective_draws >= wanted for check in checks)
