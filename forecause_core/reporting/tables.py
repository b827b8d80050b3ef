"""Results as tables of text, for reading rather than computing."""

import pandas as pd

from forecause_core.estimate import Estimate
from forecause_core.reporting import words
from forecause_core.sensitivity.effects import MEASURES


def cell(estimate: Estimate, measure: str) -> str:
    return f"{words.figure(estimate, measure)} ({words.interval(estimate, measure)})"


def scenario_table(scenarios: pd.DataFrame) -> pd.DataFrame:
    """For the result of ``scenarios``."""
    table = pd.DataFrame({"Confounder": scenarios.confounder})
    for name, label in MEASURES.items():
        limits = scenarios[[name, f"{name}_lower", f"{name}_upper"]].to_numpy().tolist()
        table[label.capitalize()] = [cell(Estimate(*row), name) for row in limits]
    if scenarios.floor_share.any():
        table["Rows held at zero"] = scenarios.floor_share.map(words.percent)
    return table
