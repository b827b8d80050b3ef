"""Run the chains, report progress, and go on until the averages have converged."""

from collections.abc import Callable

import numpy as np

from forecause_core.arrays import Floats
from forecause_core.fitting.convergence import Convergence
from forecause_core.fitting.processes import Chains
from forecause_core.fitting.settings import THIN, Settings
from forecause_core.fitting.tape import Tapes
from forecause_core.progress import Listener, Progress

# Sweeps, at an effort of 1: the propensity's before and during its estimate, and the outcome's.
_PILOT_BURN_IN, _PILOT, _BURN_IN = 60, 100, 120
_PILOT_THIN = 4
_MOST_DOUBLINGS = 4
# Sweeps times rows beyond which a run is not lengthened unasked: a few minutes' work.
_PATIENCE = 2.5e8
# Row-sweeps between progress reports.
_STEP = 200_000
# The shares of a run of the usual length that have passed when each stage ends.
_PILOTED, _BURNT_IN = 0.13, 0.26


class Run:
    def __init__(
        self, chains: Chains, settings: Settings, rows: int, listener: Listener, rough: float | None
    ) -> None:
        self._chains, self._settings, self._rows = chains, settings, rows
        self._listener, self._provisional = listener, rough

    def record(self, tapes: Tapes) -> int:
        """Fill the tapes, doubling the run until the effects on all rows, the treated and the
        controls have converged. Returns the sweeps that the outcome's model took after burn-in."""
        self._chains.call("begin", self._pilot())
        self._burn_in()
        draws, thin, first = self._settings.draws_per_chain, THIN * self._settings.effort, 0
        effects = np.empty((3, self._settings.chains, draws))
        report = self._meter("Fitting the outcome", _BURNT_IN, 1, draws)
        for doublings in range(_MOST_DOUBLINGS + 1):
            size = max(_STEP // (thin * self._rows), 1)
            for start in range(first, draws, size):
                count = min(size, draws - start)
                for chain, block in enumerate(self._chains.call("advance", count, thin)):
                    for place, draw in enumerate(block, start):
                        effects[:, chain, place] = draw.pop("effects")
                        tapes.put(chain, place, draw)
                report(count, effects[0, :, : start + count].mean())
            last = doublings == _MOST_DOUBLINGS or 2 * draws * thin * self._rows > _PATIENCE
            if last or _settled(effects):
                break
            first, thin = draws // 2, 2 * thin
            effects[..., :first] = effects[..., 1::2]
            tapes.halve()
            report = self._meter("Sampling longer, until the chains agree", 0.5, 1, first)
        return draws * thin

    def _pilot(self) -> Floats:
        """The propensity's posterior mean, which the outcome's model takes as given."""
        sweeps, total = _PILOT_THIN * self._settings.effort, np.zeros(self._rows)
        skipped, kept = _PILOT_BURN_IN // _PILOT_THIN, _PILOT // _PILOT_THIN
        report = self._meter("Fitting the propensity", 0, _PILOTED, skipped + kept)
        for step in range(-skipped, kept):
            total += np.mean(self._chains.call("pilot", sweeps), axis=0) * (step >= 0)
            report(1, None)
        return total / kept

    def _burn_in(self, steps: int = 10) -> None:
        sweeps = _BURN_IN * self._settings.effort // steps
        report = self._meter("Fitting the outcome", _PILOTED, _BURNT_IN, steps)
        for _ in range(steps):
            blocks = self._chains.call("advance", 1, sweeps, False)
            report(1, float(np.mean([draw["effects"][0] for (draw,) in blocks])))

    def _meter(
        self, stage: str, start: float, end: float, total: int
    ) -> Callable[[int, float | None], None]:
        done = 0

        def report(steps: int, provisional: float | None) -> None:
            nonlocal done
            done += steps
            self._provisional = self._provisional if provisional is None else float(provisional)
            self._listener(Progress(start + (end - start) * done / total, stage, self._provisional))

        return report


def _settled(effects: Floats) -> bool:
    """With a margin, so that the averages under a confounder are likely to pass as well."""
    wanted = min(0.46 * effects[0].size, 230)
    checks = map(Convergence.of, effects)
    return all(check.rhat < 1.04 and check.effective_draws >= wanted for check in checks)
