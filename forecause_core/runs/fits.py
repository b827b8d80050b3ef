"""Fit a study once."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from forecause_core.data.setup import prepare_study
from forecause_core.data.study import Study
from forecause_core.fitting.capacity import check_capacity
from forecause_core.fitting.continuous import OWN_ARRAYS, ContinuousFit
from forecause_core.fitting.draws import Fit
from forecause_core.fitting.settings import Settings
from forecause_core.outcomes import kind_of
from forecause_core.progress import Listener, ignore
from forecause_core.runs.cache import Arrays
from forecause_core.runs.tasks import Task
from forecause_core.threads import count_cores


def fit(
    frame: pd.DataFrame,
    treatment: str,
    outcome: str,
    covariates: list[str] | None = None,
    monotone: str | None = None,
    seed: int = 0,
    *,
    cores: int | None = None,
    cache: bool = True,
    progress: Listener = ignore,
    **options: Any,
) -> Fit:
    """Fit the propensity and each arm's outcome with BART, or fetch the same fit from the cache.

    A continuous outcome gives a ``ContinuousFit``.

    Parameters
    ----------
    covariates
        Default: every other usable column. ``fit(...).study.audit`` says what was left out.
    monotone
        "increasing" or "decreasing" declares that treatment can only raise, or only lower, the
        outcome. The fit then finds that sign whatever the data say, so declare it only if sure.
    cores
        At most one for each chain is used. Default, or -1: all. It never changes the result.
    options
        The fields of ``Settings`` (``model``, ``chains``, ``draws``, ``trees``, ``effort``,
        ``distribution``, ``engine``) and the keywords of ``prepare_study`` (``treated``,
        ``event``, ``label`` and others).
    """
    cores = count_cores(cores)
    expert = {name: options.pop(name) for name in asdict(Settings()) if name in options}
    settings = Settings(monotone=monotone, seed=seed, **expert)
    study = prepare_study(frame, treatment, outcome, covariates, **options)
    return fit_study(study, settings, cores=cores, cache=cache, progress=progress)


def fit_study(
    study: Study,
    settings: Settings,
    *,
    cores: int | None = None,
    cache: bool = True,
    progress: Listener = ignore,
) -> Fit:
    task = fit_task(study, settings)
    run = task.result if cache else task.compute
    return assemble(study, settings, run(progress, cores=cores))


def fit_task(study: Study, settings: Settings) -> Task:
    options = asdict(settings.for_rows(study.rows))
    model = kind_of(study).model_for(study, settings)
    return Task("forecause_core.fitting.sampling:sample", study, options, implied={"model": model})


def check_fittable(study: Study, settings: Settings) -> None:
    """Refuse, before any slow work, what the outcome's model or this machine cannot fit."""
    check_capacity(study, settings, kind_of(study).model_for(study, settings))


def assemble(study: Study, settings: Settings, arrays: Arrays) -> Fit:
    """The fit that ``fit_task``'s arrays stand for."""
    settings = settings.for_rows(study.rows)
    index, sweeps = study.covariates.index, int(arrays["sweeps"])
    shared = (arrays["probits"], index, study, settings, settings.monotone, sweeps)
    if not study.continuous:
        return Fit(*shared)
    own: dict[str, Any] = {name: arrays[name][()] for name in OWN_ARRAYS}
    return ContinuousFit(*shared, **own)
