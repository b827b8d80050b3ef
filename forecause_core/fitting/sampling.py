"""The plan of a fit: from a study to the arrays of its draws."""

from typing import Any

import numpy as np

from forecause_core.arrays import Flags, Floats, Indices
from forecause_core.data.design import model_matrix
from forecause_core.data.study import Study
from forecause_core.fitting.capacity import check_fittable
from forecause_core.fitting.chain import Problem
from forecause_core.fitting.continuous import outcome_model
from forecause_core.fitting.features import Predictors, tree_features
from forecause_core.fitting.forest import Trees
from forecause_core.fitting.processes import running
from forecause_core.fitting.run import Run
from forecause_core.fitting.settings import Settings
from forecause_core.fitting.tape import recording
from forecause_core.fitting.terms import rough_effect
from forecause_core.progress import Listener, Progress, ignore

_ROUGH_ROWS = 50_000


def sample(
    study: Study, options: dict[str, Any], listener: Listener = ignore, cores: int | None = None
) -> dict[str, Floats]:
    """Draw the reduced form. Returns the ``arrays`` of a ``Fit``."""
    settings = Settings(**options).for_rows(study.rows)
    check_fittable(study, settings)
    listener(Progress(0.0, "Starting the samplers"))
    trees = Trees(settings.trees, settings.engine)
    with recording(settings.chains, settings.draws_per_chain) as tapes:
        with running(settings.chains, cores, trees, study.rows) as chains:
            problem, order, origin = pose(study, settings)
            rough = _provisional(problem)
            listener(Progress(0.0, "Starting the samplers", rough))
            chains.start(problem, settings.seed)
            sweeps = Run(chains, settings, study.rows, listener, rough).record(tapes)
        del problem
        arrays = tapes.arrays({"probits": order, "locations": order})
    more = {"origin": np.array(origin)} if study.continuous else {}
    return arrays | more | {"sweeps": np.array(sweeps)}


def pose(study: Study, settings: Settings) -> tuple[Problem, Indices, float]:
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
        Trees(settings.trees, settings.engine),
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
