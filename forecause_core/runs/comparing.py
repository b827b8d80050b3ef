"""Run the field's other methods on a study, with the two slow fits cached."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields, replace
from typing import Any

import pandas as pd

from forecause_core.data.setup import prepare_study
from forecause_core.data.study import Study
from forecause_core.errors import ForecauseError
from forecause_core.fitting.draws import Fit
from forecause_core.fitting.settings import Settings
from forecause_core.methods.bcf import ForestEffects, ForestSettings
from forecause_core.methods.comparison import findings
from forecause_core.methods.finding import Finding
from forecause_core.methods.options import Options
from forecause_core.progress import Listener, ignore
from forecause_core.runs.fits import fit_study
from forecause_core.runs.tasks import Task
from forecause_core.sensitivity.effects import choose_direction


def compare(
    source: Fit | Study | pd.DataFrame,
    treatment: str | None = None,
    outcome: str | None = None,
    covariates: list[str] | None = None,
    *,
    methods: Iterable[str] | None = None,
    progress: Listener = ignore,
    **options: Any,
) -> Iterator[Finding]:
    """Yield each method's finding as it finishes, quickest first.

    A method that does not apply, or fails, says why in its finding and the others carry on.

    Parameters
    ----------
    source
        A fit, a study, or a frame with ``treatment`` and ``outcome``. Without a fit, a default
        one is made when forecause's own turn comes.
    methods
        Default: all of "crude", "regression", "evalue", "robustness_value", "double_lasso",
        "oster", "biprobit", "altonji", "forecause" and "bcf". The last two are the slow ones.
    options
        The fields of ``Options`` (``confounder``, ``direction``, ``rho``, ``instrument``,
        ``fixed``, ``penalty``, ``expand``, ``group``, ``seed``) and, for a frame, the keywords of
        ``prepare_study``.
    """
    known = [each.name for each in fields(Options) if each.name in options]
    chosen = Options(**{name: options.pop(name) for name in known})
    study = _study(source, treatment, outcome, covariates, options)
    if isinstance(source, Fit) and not study.continuous:
        chosen = replace(chosen, direction=choose_direction(source, chosen.direction, "all"))

    def fit() -> Fit:
        if isinstance(source, Fit):
            return source
        return fit_study(study, Settings(seed=chosen.seed), progress=progress)

    def forest(settings: ForestSettings) -> ForestEffects:
        return ForestEffects.from_arrays(forest_task(study, settings).result(progress))

    return findings(study, chosen, fit, forest, methods)


def forest_task(study: Study, settings: ForestSettings) -> Task:
    columns = tuple(name for name in study.others.columns if name == settings.group)
    return Task("forecause_core.methods.bcf:sample", study, asdict(settings), columns)


def _study(
    source: object,
    treatment: str | None,
    outcome: str | None,
    covariates: list[str] | None,
    set_up: dict[str, Any],
) -> Study:
    if isinstance(source, pd.DataFrame) and treatment is not None and outcome is not None:
        return prepare_study(source, treatment, outcome, covariates, **set_up)
    if not isinstance(source, Fit | Study):
        raise ForecauseError("Give a fit, a study, or a frame with treatment= and outcome=.")
    roles = {"treatment": treatment, "outcome": outcome, "covariates": covariates}
    if extra := [name for name, value in roles.items() if value is not None] + list(set_up):
        raise ForecauseError(
            f"A fit or a study is already set up, and takes no {', '.join(extra)}. "
            "Check the spelling, or start from the frame."
        )
    return source.require_study() if isinstance(source, Fit) else source
