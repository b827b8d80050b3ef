"""Whom to cite for each part of a report."""

import pandas as pd

from forecause_core.reporting.result_tables import Table
from forecause_core.reporting.results import Results

_PAPER = "Papakostas, Hahn, Murray, Zhou and Gerakos (2023), Annals of Applied Statistics 17(1)"
_SOURCES = {
    "evalue": "VanderWeele and Ding (2017)",
    "robustness_value": "Cinelli and Hazlett (2020)",
    "double_lasso": "Belloni, Chernozhukov and Hansen (2014)",
    "oster": "Oster (2019)",
    "altonji": "Altonji, Elder and Taber (2005)",
    "bcf": "Hahn, Murray and Carvalho (2020)",
}


def cited(results: Results) -> Table:
    """Only the methods that gave an answer."""
    sources = {"Sensitivity analysis": _PAPER}
    if results.fit.require_study().continuous:
        sources = {"Sensitivity analysis": "Franks, D'Amour and Feller (2019)"}
    else:
        sources["E-value"] = _SOURCES["evalue"]
    sources["R-hat and effective draws"] = "Vehtari and others (2021)"
    for found in results.others:
        if found.status == "done" and found.method.key in _SOURCES:
            sources[found.method.title] = _SOURCES[found.method.key]
    return Table(
        "The methods' sources.", pd.DataFrame(sources.items(), columns=["Method", "Source"])
    )
