"""Run a model's chains, report progress, and go on until the averages have converged."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from scipy.special import ndtr

from forecause_core.arrays import Floats
from forecause_core.fitting.chains import Chains
from forecause_core.fitting.convergence import MAX_RHAT, MIN_EFFECTIVE_DRAWS, Convergence
from forecause_core.fitting.draws import PROBIT_LIMIT, mean_probability
from forecause_core.fitting.settings import THIN, Settings
from forecause_core.progress import Listener, Progress

_BURN_IN = 120
_MOST_DOUBLINGS = 4
_LONGER = 8
# Sweeps times rows beyond which a run is not lengthened unasked: a few minutes' work.
_PATIENCE = 2.5e8
# Row-sweeps between progress reports.
_STEP = 60_000
_PROPENSITY_SHARE = 0.2


class Run:
    """Fills arrays shaped (..., chains, draws), from chains that see the rows in ``order``."""

    def __init__(
        self,
        chains: Chains,
        settings: Settings,
        order: Floats,
        listener: Listener,
        provisional: float | None,
    ) -> None:
        self._provisional = provisional
        self._chains, self._settings, self._listener = chains, settings, listener
        self._order, self.unsort = order, np.argsort(order)
        self._draws = settings.draws_per_chain
        self._burn_in = _BURN_IN * settings.effort

    def empty(self, *shape: int) -> Floats:
        return np.empty((*shape, self._settings.chains, self._draws), np.float32)

    def propensity(self, probits: Floats, longer: bool = False) -> Floats:
        """Sample the propensity's probits, and return its posterior mean in the chains' order."""
        thin, stage = self._settings.effort, ("Fitting the propensity", 0.0, _PROPENSITY_SHARE)
        if longer:
            thin, stage = _LONGER * thin, ("Sampling the propensity for longer", 0.5, 1.0)
        report = self._meter(*stage, self._sweeps(thin))
        for _, sweeps in self._blocks(0, self._burn_in // 10, 10):
            report(sweeps, None)
        for (place, block), sweeps in self._blocks(0, self._draws, thin):
            probits[..., place] = limited(block[0].take(self.unsort, axis=0))
            report(sweeps, None)
        mean = mean_probability(probits.reshape(len(self._order), -1))
        return mean[self._order].clip(1e-4, 1 - 1e-4)

    def outcome(
        self,
        arrays: list[Floats],
        unpack: Callable[[Floats], Iterable[Floats]],
        average: Callable[[Floats], Floats],
        confirm: Callable[[], bool] = lambda: True,
    ) -> int:
        """Sample the outcome model, doubling the run until its averages have converged.

        From a block of draws, ``unpack`` gives each of the ``arrays`` its part, and ``average``
        gives the effect on all rows, the treated and the controls. Once those have converged,
        ``confirm`` has the last word. Returns the sweeps it took.
        """
        averages = np.empty((3, self._settings.chains, self._draws))
        thin, first = THIN * self._settings.effort, 0
        report = self._meter("Fitting the outcome", _PROPENSITY_SHARE, 1, self._sweeps(thin))
        for (_, block), sweeps in self._blocks(0, self._burn_in // 10, 10):
            report(sweeps, average(block)[0].mean())
        for doublings in range(_MOST_DOUBLINGS + 1):
            for (place, block), sweeps in self._blocks(first, self._draws, thin):
                for kept, part in zip(arrays, unpack(block), strict=True):
                    kept[..., place] = part
                averages[:, :, place] = average(block)
                report(sweeps, averages[0, :, : place.stop].mean())
            spent = self._draws * thin * len(self._order)
            last = doublings == _MOST_DOUBLINGS or 2 * spent > _PATIENCE
            if (_settled(averages) and confirm()) or last:
                break
            first, thin = self._draws // 2, 2 * thin
            for kept in (averages, *arrays):
                kept[..., :first] = kept[..., 1::2]
            report = self._meter("Sampling longer, until the chains agree", 0.5, 1, first * thin)
        return self._draws * thin

    def arms_converged(self, probits: Floats) -> bool:
        """Whether the effects on the treated and the controls have, or the study is too large.

        ``outcome`` weights rows by their mean propensity, but the reported averages weight them by
        each draw's, and that moves slowly when an arm is small.
        """
        if _LONGER * self._draws * self._settings.effort * len(self._order) > _PATIENCE:
            return True
        sums = np.zeros((2, 2, *probits.shape[2:]))
        for block in np.array_split(probits, 1 + probits.size // 3_000_000, axis=1):
            e, treated, control = ndtr(block)
            weights = np.array([e, 1 - e])
            sums += weights.sum(axis=1), (weights * (treated - control)).sum(axis=1)
        enough = min(0.4 * sums[0, 0].size, MIN_EFFECTIVE_DRAWS)
        checks = map(Convergence.of, sums[1] / sums[0])
        return all(one.rhat < MAX_RHAT and one.effective_draws >= enough for one in checks)

    def _sweeps(self, thin: int) -> int:
        return self._burn_in + self._draws * thin

    def _blocks(
        self, first: int, last: int, thin: int
    ) -> Iterator[tuple[tuple[slice, Floats], int]]:
        """Draws ``first`` to ``last`` a few at a time, with their place and their sweeps."""
        size = max(_STEP // (thin * len(self._order)), 1)
        for start in range(first, last, size):
            count = min(size, last - start)
            block = self._chains.advance(count, thin)
            yield (slice(start, start + count), block), count * thin

    def _meter(
        self, stage: str, start: float, end: float, total: int
    ) -> Callable[[int, float | None], None]:
        done = 0

        def report(sweeps: int, provisional: float | None) -> None:
            nonlocal done
            done += sweeps
            self._provisional = self._provisional if provisional is None else float(provisional)
            self._listener(Progress(start + (end - start) * done / total, stage, self._provisional))

        return report


def limited(probits: Floats) -> Floats:
    return probits.clip(-PROBIT_LIMIT, PROBIT_LIMIT)


def _settled(averages: Floats) -> bool:
    """With a margin, so that the averages under a confounder are likely to pass as well."""
    checks = [Convergence.of(chains) for chains in averages]
    wanted = min(0.46 * averages[0].size, 230)
    return all(check.rhat < 1.04 and check.effective_draws >= wanted for check in checks)
