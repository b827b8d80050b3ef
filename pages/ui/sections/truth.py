"""The true per-row effect, where a simulation or the user supplies it."""

import numpy as np
import pandas as pd

from forecause_core.posterior import Fit
from pages.ui import choices, state


def column(fit: Fit) -> pd.Series | None:
    """Offer the columns that could hold each row's effect, and return the chosen one's values."""
    if not state.shows_rows():
        return None
    known = state.require_analysis().truth
    if not (found := fit.memo.get((_candidates, known), lambda: _candidates(fit, known))):
        return None
    name = choices.pick(
        "Column with the true effect",
        "truth",
        {"": "None", **{name: name for name in found}},
        known if known in found else None,
        help="For simulated data: each row's true effect, with risks as proportions.",
    )
    return found.get(name)


def _candidates(fit: Fit, known: str | None) -> dict[str, pd.Series]:
    study = fit.require_study()
    return {
        str(name): values
        for name, values in [*study.others.items(), *study.covariates.items()]
        if values.dtype.kind == "f" and np.isfinite(values).all()
        if (values.abs().max() < 1 if fit.outcome.bounded else "true" in str(name).lower())
        or name == known
    }
