"""The true per-row effect, where a simulation or the user supplies it."""

import numpy as np
import pandas as pd

from forecause_core.posterior import Fit
from pages.ui import choices, state


def column(fit: Fit) -> pd.Series | None:
    """Offer the columns that could hold a risk difference, and return the chosen one's values."""
    if not (fit.outcome.bounded and state.shows_rows()):
        return None
    if not (found := fit.memo.get(_candidates, lambda: _candidates(fit))):
        return None
    known = state.require_analysis().truth
    name = choices.pick(
        "Column with the true effect",
        "truth",
        {"": "None", **{name: name for name in found}},
        known if known in found else None,
        help="For simulated data: each row's true risk difference, as a proportion.",
    )
    return found.get(name)


def _candidates(fit: Fit) -> dict[str, pd.Series]:
    study = fit.require_study()
    return {
        str(name): values
        for name, values in [*study.others.items(), *study.covariates.items()]
        if values.dtype.kind == "f" and values.abs().max() < 1 and np.isfinite(values).all()
    }
