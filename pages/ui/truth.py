"""The true per-row effect, where a simulation or the user supplies it."""

import numpy as np
import pandas as pd

from forecause_core.fitting.draws import Fit
from pages.ui import choices, state


def column(fit: Fit) -> pd.Series | None:
    """Offer the columns that could hold a risk difference, and return the chosen one's values."""
    if not state.shows_rows():
        return None
    study = fit.require_study()

    def candidates() -> dict[str, pd.Series]:
        columns = [*study.others.items(), *study.covariates.items()]
        return {
            str(name): values
            for name, values in columns
            if values.dtype.kind == "f" and values.abs().max() < 1 and np.isfinite(values).all()
        }

    found = fit.derived("truth columns", candidates)
    if not found:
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
