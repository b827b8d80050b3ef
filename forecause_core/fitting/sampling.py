"""The plan of a fit: which models run, in what order, and what is kept of them."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import psutil
from scipy.special import ndtr

from forecause_core.arrays import Flags, Floats
from forecause_core.data.design import design
from forecause_core.data.study import Study
from forecause_core.errors import ForecauseError
from forecause_core.fitting.chains import running
from forecause_core.fitting.continuous import is_two_part
from forecause_core.fitting.features import linear_features, tree_features
from forecause_core.fitting.forest import Trees
from forecause_core.fitting.residuals import Residuals
from forecause_core.fitting.run import Run, limited
from forecause_core.fitting.settings import Settings, bartz_installed
from forecause_core.progress import Listener, Progress, ignore

_MODELS = "forecause_core.fitting.models"
_CONTINUOUS = "forecause_core.fitting.continuous_models"


def sample(
    study: Study, options: dict[str, Any], listener: Listener = ignore, cores: int | None = None
) -> dict[str, Floats]:
    """Draw the reduced form. Returns the ``arrays`` of a ``Fit``."""
    settings = Settings(**options).for_rows(study.rows)
    trees = Trees(settings.trees, settings.engine)
    check_fittable(study, settings)
    two_part = study.continuous and is_two_part(study, settings)
    listener(Progress(0.0, "Starting the samplers"))
    with running(settings.chains, cores, trees.module) as chains:
        covariates = design(study.covariates, every_level=True).matrix
        rough = _by_least_squares(study, covariates)
        listener(Progress(0.0, "Starting the samplers", rough))
        components = import_module(_CONTINUOUS).COMPONENTS if two_part else 1
        import_module(trees.module)
        events = study.response == (0 if settings.swaps_outcome else 1)
        outcome = study.response if study.continuous else events
        # One order for any order of the same rows, so that sorting a file changes no number.
        order = np.lexsort([*tree_features(covariates).T, outcome, study.treated])
        outcome, treated = outcome[order], study.treated[order]
        shared = {
            "covariates": covariates[order],
            "treated": treated,
            "seen": np.ones(study.rows, bool),
            "trees": trees,
        }
        run = Run(chains, settings, order, listener, rough)
        probits = run.empty(1 if study.continuous and not two_part else 3, study.rows)

        chains.start(f"{_MODELS}:Propensity", shared, [settings.seed, 0])
        propensity = run.propensity(probits[0])

        def start(model: str, **data: Floats) -> None:
            chains.start(model, shared | data | {"propensity": propensity}, [settings.seed, 1])

        @cache
        def again() -> None:
            """Sample the propensity for longer, once at most."""
            with chains.paused():
                chains.start(f"{_MODELS}:Propensity", shared, [settings.seed, 2])
                run.propensity(probits[0], longer=True)

        if study.continuous:
            # Single precision could not hold a small effect on a large level.
            origin = 0.0 if two_part else outcome.mean()
            model = "TwoPart" if two_part else "NormalArms"
            start(f"{_CONTINUOUS}:{model}", response=outcome - origin)
            arrays = _amounts(run, probits, treated, components) | {"origin": np.array(origin)}
        else:
            start(f"{_MODELS}:{settings.outcome_model}", events=outcome)
            arrays = _risks(run, probits, propensity, -1 if settings.swaps_outcome else 1, again)
    return arrays | {"probits": _joined(probits)}


def check_fittable(study: Study, settings: Settings) -> None:
    """Refuse, before any slow work, a study that this model or this machine cannot fit."""
    if settings.engine == "bartz" and not bartz_installed():
        raise ForecauseError('bartz is not installed. Install it with: pip install ".[bartz]"')
    kept, forests = 3, 1
    if study.continuous and is_two_part(study, settings):
        kept, forests = 5, 3
    elif not study.continuous and settings.distribution != "auto":
        raise ForecauseError(
            f'The outcome "{study.outcome.column}" is yes/no. Leave out distribution, which is '
            "for a continuous outcome."
        )
    terms = sum(
        len(column.cat.categories) if column.dtype == "category" else 1
        for _, column in study.covariates.items()
    )
    # The draws, then each chain's copies of the covariates and its row bookkeeping for each tree.
    per_chain = forests * (72 * terms + 24 * settings.trees)
    per_row = 4 * kept * settings.draws + settings.chains * per_chain
    needed, free = study.rows * per_row / 1e9, psutil.virtual_memory().available / 1e9
    if needed > free:
        raise ForecauseError(
            f"This fit needs about {needed:.1f} GB of memory and {free:.1f} GB is free. Keep fewer "
            "draws, leave out covariates with many levels, or analyse a random sample of the rows."
        )


def _by_least_squares(study: Study, covariates: Floats) -> float | None:
    """A rough adjusted effect to show until there are draws, where it is quick and well posed."""
    if covariates.shape[1] > min(study.rows // 10, 400):
        return None
    columns = np.column_stack([linear_features(covariates), study.treated - study.treated.mean()])
    return float(np.linalg.lstsq(columns.T @ columns, study.response @ columns)[0][-1])


def _risks(
    run: Run, probits: Floats, propensity: Floats, sign: int, again: Callable[[], None]
) -> dict[str, Floats]:
    """Sample a yes/no outcome's two risks into ``probits``."""
    weights = _populations(propensity)

    def average(block: Floats) -> Floats:
        treated, control = ndtr(limited(block))
        return sign * np.tensordot(weights, treated - control, 1)

    def unpack(block: Floats) -> Floats:
        return sign * limited(block.take(run.unsort, axis=1))

    def confirm() -> bool:
        if run.arms_converged(probits):
            return True
        again()
        return run.arms_converged(probits)

    return {"sweeps": np.array(run.outcome(list(probits[1:]), unpack, average, confirm))}


def _amounts(run: Run, probits: Floats, treated: Flags, components: int) -> dict[str, Floats]:
    """Sample a continuous outcome, and a two-part model's chances into ``probits``."""
    rows, size, two_part = len(treated), 1 + 2 * components, len(probits) > 1
    kept = {"locations": run.empty(2, rows), "packed": run.empty(2, size)}
    kept["corrections"], weights = run.empty(2, 2), _populations(treated)
    cuts = [rows, -size - 2, -2]

    def average(block: Floats) -> Floats:
        means, chances, packed, corrections = np.split(block, cuts, axis=1)
        if two_part:
            both = corrections * [Residuals.unpack(arm).mean_of_exp[None] for arm in packed]
            factors = [both[0, np.where(treated, 0, 1)], both[1, np.where(treated, 1, 0)]]
            means = np.exp(means) * ndtr(chances) * factors
        return np.tensordot(weights, means[0] - means[1], 1)

    def unpack(block: Floats) -> list[Floats]:
        locations, chances, *rest = np.split(block, cuts, axis=1)
        chances = limited(chances.take(run.unsort, axis=1)) if two_part else chances[:0]
        return [locations.take(run.unsort, axis=1), *rest, *chances]

    sweeps = run.outcome([*kept.values(), *probits[1:]], unpack, average)
    return {name: _joined(draws) for name, draws in kept.items()} | {"sweeps": np.array(sweeps)}


def _populations(treated: Floats) -> Floats:
    """Weights that average over all rows, the treated and the controls."""
    weights = np.array([np.ones_like(treated), treated, 1 - treated], np.float32)
    return weights / weights.sum(axis=1, keepdims=True)


def _joined(draws: Floats) -> Floats:
    """The chains end to end."""
    return draws.reshape(*draws.shape[:2], -1)
