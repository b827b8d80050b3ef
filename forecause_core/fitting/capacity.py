"""Refuse, before any slow work, a study that this model or this machine cannot fit."""

from forecause_core.fitting.draw_buffer import check_room
from forecause_core.fitting.settings import Settings, bartz_installed
from forecause_core.study.study import Study
from forecause_core.support.errors import ForecauseError
from forecause_core.support.free_memory import free_bytes

# For each outcome model: the arrays of draws that it keeps, and its forests with the propensity's.
_SIZES = {"normal": (3, 3), "two_part": (5, 5), "single_forest": (3, 2), "ordered": (3, 3)}


def check_capacity(study: Study, settings: Settings, model: str) -> None:
    if settings.engine == "bartz" and not bartz_installed():
        raise ForecauseError('bartz is not installed. Install it with: pip install ".[bartz]"')
    kept, forests = _SIZES.get(model, (3, 3))
    terms = sum(
        len(column.cat.categories) if column.dtype == "category" else 1
        for _, column in study.covariates.items()
    )
    if study.within is not None:
        terms = 2 * terms + 5  # The groups' covariate means, share treated and size.
    # Each forest has its own copies of the covariates, and each tree its bookkeeping of the rows.
    # The draws come into memory only once the samplers have left it.
    samplers = settings.chains * forests * (20 * terms + 16 * settings.trees)
    per_row = max(samplers, 4 * kept * settings.draws) + 24 * terms
    needed, free = study.rows * per_row / 1e9, free_bytes() / 1e9
    if needed > free:
        raise ForecauseError(
            f"This fit needs about {needed:.1f} GB of memory and {free:.1f} GB is free. Keep fewer "
            "draws, leave out covariates with many levels, or analyse a random sample of the rows."
        )
    check_room(4 * kept * settings.draws * study.rows)
