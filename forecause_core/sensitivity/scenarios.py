"""Several confounders side by side."""

from collections.abc import Iterable

import pandas as pd

from forecause_core.confounders import PAPER_DENSITIES, Confounder
from forecause_core.fitting.draws import Fit
from forecause_core.sensitivity.effects import MEASURES, solve


def scenarios(
    fit: Fit,
    confounders: Iterable[Confounder] = PAPER_DENSITIES,
    direction: str | None = None,
    population: str = "all",
) -> pd.DataFrame:
    """A row for each confounder, with every measure and its limits. Default: the paper's seven."""

    def row(confounder: Confounder) -> dict[str, object]:
        effects = solve(fit, confounder, direction, population)
        cells = {"confounder": confounder.describe(), "sd": confounder.sd}
        cells["direction"] = effects.direction
        for name in MEASURES:
            found = effects.measure(name)
            cells |= {name: found.estimate, f"{name}_lower": found.lower}
            cells[f"{name}_upper"] = found.upper
        return {**cells, "floor_share": effects.floor_share}

    return pd.DataFrame(map(row, confounders))
