"""Whether the fit can be trusted, in words."""

import pandas as pd

from forecause_core.diagnostics.checks import Diagnostics, Overlap
from forecause_core.reporting import words
from forecause_core.sensitivity.effects import MEASURES
from forecause_core.sensitivity.groups import MEAN_MEASURES

TARGETS = {
    "propensity": "Chance of treatment",
    "risk_treated": "Risk among the treated",
    "risk_control": "Risk among the controls",
}
TWO_PART_TARGETS = TARGETS | {
    "risk_treated": "Above zero, among the treated",
    "risk_control": "Above zero, among the controls",
}
_AVERAGES = MEASURES | MEAN_MEASURES


def headline(found: Diagnostics, population: str) -> str:
    unsettled = [_AVERAGES[name] for name, check in found.convergence.items() if not check.enough]
    sampler = "The sampler has converged"
    if unsettled:
        sampler = f"The sampler needs longer for the {' and the '.join(unsettled)}"
    poor = found.overlap.poor(population)
    return (
        f"{sampler}, {'and' if poor == bool(unsettled) else 'but'} the arms overlap "
        f"{'too little' if poor else 'enough'} to estimate the effect on "
        f"{words.POPULATIONS[population]}."
    )


def support(overlap: Overlap) -> str:
    shares = {name: words.percent(share) for name, share in overlap.unsupported.items()}
    return (
        f"Rows without support: {shares['all']} of all rows, {shares['treated']} of the treated "
        f"and {shares['controls']} of the controls. Their chance of treatment is below "
        f"{100 * overlap.low:.2g}% or above {100 * overlap.high:.4g}% (the dashed lines), so "
        "their effect comes from the model's shape, not from similar rows in the other arm."
    )


def convergence_table(found: Diagnostics) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Average": _AVERAGES[name].capitalize(),
            "R-hat": f"{check.rhat:.3f}",
            "Effective draws": round(check.effective_draws),
            "Verdict": "Enough" if check.enough else "Sample more",
        }
        for name, check in found.convergence.items()
    )
