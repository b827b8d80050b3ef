"""The plan of a fit: from a study to the arrays of its draws."""

from collections.abc import Callable
from typing import Any

import numpy as np

from forecause_core.arrays import Flags, Floats, Indices
from forecause_core.data.design import model_matrix
from forecause_core.data.study import Study
from forecause_core.fitting.capacity import check_fittable
from forecause_core.fitting.chain import Problem
from forecause_core.fitting.continuous import outcome_model
from forecause_core.fitting.convergence import Convergence
from forecause_core.fitting.draw_buffer import DrawBuffer, recording
from forecause_core.fitting.features import Predictors, tree_features
from forecause_core.fitting.forests.base import ForestFactory
from forecause_core.fitting.processes import Chains, running
from forecause_core.fitting.settings import THIN, Settings
from forecause_core.fitting.terms import rough_effect
from forecause_core.progress import Listener, Progress, ignore

_ROUGH_ROWS = 50_000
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


def sample(
    study: Study, options: dict[str, Any], listener: Listener = ignore, cores: int | None = None
) -> dict[str, Floats]:
    """Draw the reduced form. Returns the ``arrays`` of a ``Fit``."""
    settings = Settings(**options).for_rows(study.rows)
    check_fittable(study, settings)
    listener(Progress(0.0, "Starting the samplers"))
    trees = ForestFactory(settings.trees, settings.engine)
    with recording(settings.chains, settings.draws_per_chain) as tapes:
        with running(settings.chains, cores, trees, study.rows) as chains:
            problem, order, origin = build_problem(study, settings)
            rough = _provisional(problem)
            listener(Progress(0.0, "Starting the samplers", rough))
            chains.start(problem, settings.seed)
            sweeps = Run(chains, settings, study.rows, listener, rough).record(tapes)
        del problem
        arrays = tapes.arrays({"probits": order, "locations": order})
    more = {"origin": np.array(origin)} if study.continuous else {}
    return arrays | more | {"sweeps": np.array(sweeps)}


def build_problem(study: Study, settings: Settings) -> tuple[Problem, Indices, float]:
    """The chains' problem, the study's rows in its order, and what was taken off the outcome.

    The order is the same for any order of the same rows, so that sorting a file changes no number.
    """
    model = outcome_model(study, settings)
    covariates = model_matrix(study.covariates, every_level=True).matrix
    ranks = tree_features(covariates)
    response: Floats | Flags = study.response if study.continuous else study.response == 1
    outcome = ~response if settings.swaps_outcome else response
    order = np.lexsort([*ranks.T, outcome, study.treated])
    response = response[order]
    # Single precision could not hold a small effect on a large level.
    origin = float(response.mean()) if model == "normal" else 0.0
    problem = Problem(
        Predictors.of(*(matrix.T.take(order, axis=1).T for matrix in (covariates, ranks))),
        study.treated[order],
        response - origin if origin else response,
        np.ones(study.rows, bool),
        model,
        settings.swaps_outcome,
        ForestFactory(settings.trees, settings.engine),
    )
    return problem, order, origin


def _provisional(problem: Problem) -> float | None:
    """An effect to show until there are draws, where one is quick and well posed."""
    some = slice(None, None, 1 + len(problem.treated) // _ROUGH_ROWS)
    linear, treated = problem.predictors.linear[some], problem.treated[some]
    response = problem.response[some]
    if linear.shape[1] > len(linear) // 10 or treated.std() == 0 or response.std() == 0:
        return None
    return rough_effect(linear, response, treated)


class Run:
    def __init__(
        self, chains: Chains, settings: Settings, rows: int, listener: Listener, rough: float | None
    ) -> None:
        self._chains, self._settings, self._rows = chains, settings, rows
        self._listener, self._provisional = listener, rough

    def record(self, tapes: DrawBuffer) -> int:
        """Fill the tapes, doubling the run until the effects on all rows, the treated and the
        controls have converged. Returns the sweeps that the outcome's model took after burn-in."""
        self._chains.call("start_outcome", self._pilot())
        self._burn_in()
        draws, thin, first = self._settings.draws_per_chain, THIN * self._settings.effort, 0
        effects = np.empty((3, self._settings.chains, draws))
        report = self._meter("Fitting the outcome", _BURNT_IN, 1, draws)
        for doublings in range(_MOST_DOUBLINGS + 1):
            size = max(_STEP // (thin * self._rows), 1)
            for start in range(first, draws, size):
                count = min(size, draws - start)
                for chain, block in enumerate(self._chains.call("sample", count, thin)):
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
            total += np.mean(self._chains.call("sweep_propensity", sweeps), axis=0) * (step >= 0)
            report(1, None)
        return total / kept

    def _burn_in(self, steps: int = 10) -> None:
        sweeps = _BURN_IN * self._settings.effort // steps
        report = self._meter("Fitting the outcome", _PILOTED, _BURNT_IN, steps)
        for _ in range(steps):
            blocks = self._chains.call("sample", 1, sweeps, False)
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
