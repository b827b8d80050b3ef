"""An effect size that matters to the visitor, for each measure that has tipping points."""

import math

from pages.ui import choices

# The name in the URL, the unit, the limits as typed, and typed units for each of the measure's.
_KINDS = {
    "risk_difference": ("threshold_risk_difference", "in points", -100.0, 100.0, 100),
    "risk_ratio": ("threshold_risk_ratio", "as a risk ratio", 0.001, 1000.0, 1),
    "mean_difference": ("threshold_mean", "in the outcome's units", -1e15, 1e15, 1),
}


def ask(measure: str) -> float | None:
    name, unit, low, high, _ = _KINDS[measure]
    choices.typed_number(f"A threshold that matters to you, {unit}", name, low, high, width=380)
    return chosen(measure)


def chosen(measure: str) -> float | None:
    name, _, low, high, scale = _KINDS[measure]
    value = choices.number(name, math.nan, low, high)
    return None if math.isnan(value) else value / scale
