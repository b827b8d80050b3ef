"""How each measure is laid along an axis: risks in points, means as they are, ratios in logs."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from forecause_core.charts import figure
from forecause_core.measures import Measure
from forecause_core.support.arrays import Floats


@dataclass(frozen=True)
class Scale:
    measure: Measure

    @property
    def logarithmic(self) -> bool:
        return self.measure.scale == "ratio"

    @property
    def null(self) -> float:
        return self.measure.null

    def shown(self, values: ArrayLike) -> Floats:
        """Values in the axis's units."""
        return np.asarray(values, float) * self.measure.factor

    def position(self, values: ArrayLike) -> Floats:
        """Where values lie along the axis, as Plotly's ``range`` counts it."""
        shown = self.shown(values)
        return np.log10(np.maximum(shown, 1e-300)) if self.logarithmic else shown

    def at(self, positions: ArrayLike) -> Floats:
        """The inverse of ``position``, in the axis's units."""
        return np.power(10.0, positions) if self.logarithmic else np.asarray(positions)

    def span(self, values: ArrayLike) -> tuple[float, float]:
        """Positions that hold these values and no effect, with a margin."""
        places = np.append(self.position(values), 0.0)
        low, high = float(places.min()), float(places.max())
        margin = max(0.06 * (high - low), 0 if self.measure.scale == "units" else 0.01)
        return low - margin, high + margin

    def axis(self, span: tuple[float, float] | None = None, title: str = "") -> dict[str, Any]:
        settings: dict[str, Any] = {"range": list(span)} if span else {}
        if self.logarithmic:
            settings |= {"type": "log", "tickformat": "~g"}
            if span and span[1] - span[0] > 1:
                decades = range(math.floor(span[0]), math.ceil(span[1]) + 1)
                steps = (1, 3) if len(decades) < 6 else (1,)
                settings["tickvals"] = [step * 10.0**n for n in decades for step in steps]
        return figure.axis(title or self.measure.title, **settings)
