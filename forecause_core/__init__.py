"""How far a causal claim from observational data survives hidden confounding.

Each public name is imported on first use, so that the app and the CLI start quickly.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "confounders": ["Laplace", "Mixture", "Normal", "Sharkfin"],
    "data.reading": ["read_table"],
    "diagnostics.checks": ["diagnose", "with_support"],
    "diagnostics.prediction": ["calibration"],
    "errors": ["ForecauseError"],
    "fitting.draws": ["Fit"],
    "methods.evalue": ["evalue", "evalues"],
    "reporting.document": ["report"],
    "runs.comparing": ["compare"],
    "runs.fits": ["fit"],
    "runs.saved": ["load", "refit", "save"],
    "runs.tasks": ["data_hash"],
    "runs.validating": ["roc"],
    "sensitivity.either": ["benchmark", "contour", "curve", "solve", "tipping_point"],
    "sensitivity.groups": ["effect_by"],
    "sensitivity.scenarios": ["scenarios"],
    "sensitivity.selection": ["Selection"],
    "sensitivity.shapes": ["no_assumption_bounds", "search_shapes"],
    "sensitivity.subgroups": ["subgroups"],
    "simulation.designs": ["simulate"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
