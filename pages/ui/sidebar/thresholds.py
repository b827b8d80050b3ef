"""An effect size that matters to the visitor, for each measure that has tipping points."""

import math

from forecause_core.measures import Measure
from pages.ui import choices

# By the measure's scale: the name in the URL, the unit, and the limits as typed.
_SCALES = {
    "points": ("threshold_risk_difference", "in points", -100.0, 100.0),
    "ratio": ("threshold_risk_ratio", "as a ratio", 0.001, 1000.0),
    "units": ("threshold_mean", "in the outcome's units", -1e15, 1e15),
}


def ask(measure: Measure) -> None:
    name, unit, low, high = _SCALES[measure.scale]
    choices.typed_number(f"A threshold that matters to you, {unit}", name, low, high, width=380)


def chosen(measure: Measure) -> float | None:
    name, _, low, high = _SCALES[measure.scale]
    value = choices.number(name, math.nan, low, high)
    return None if math.isnan(value) else value / measure.factor
