"""Simulated studies with a known effect, drawn from the method's own model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from forecause_core.confounders import Confounder, Normal
from forecause_core.posterior import Fit
from forecause_core.reading.limits import MAX_ROWS
from forecause_core.study.study import Role, Study
from forecause_core.support.arrays import Flags, Floats
from forecause_core.support.errors import ForecauseError

# The treatment index g, the untreated outcome index b0, and the effect b1 - b0.
Indices3 = tuple[Floats, Floats, Floats]
EFFECTS = {"harmful": 1.0, "none": 0.0, "protective": -1.0}


@dataclass(frozen=True)
class Design:
    """``indices`` maps covariates, uniform on (-1, 1) and shaped (columns, rows), to indices."""

    rows: int
    columns: int
    indices: Callable[[Floats], Indices3]
    confounder: Confounder


@dataclass(frozen=True, eq=False)
class Simulation:
    """``truth`` has each row's true risks, in the columns of ``Effects.to_frame``."""

    covariates: pd.DataFrame
    treated: Flags
    event: Flags
    truth: pd.DataFrame
    confounder: Confounder

    @property
    def frame(self) -> pd.DataFrame:
        """What an analyst would see: the covariates, then ``treated`` and ``event``."""
        seen = {"treated": self.treated.astype(int), "event": self.event.astype(int)}
        clashes = {name: f"{name} (covariate)" for name in seen}
        return self.covariates.rename(columns=clashes).assign(**seen)

    def study(self) -> Study:
        roles = Role("treated", "1", "0"), Role("event", "1", "0")
        unused = self.covariates.iloc[:, :0]
        return Study(*roles, self.treated, self.event.astype(float), self.covariates, unused)

    def truth_for(self, fit: Fit) -> tuple[pd.DataFrame, float]:
        """Each row's true effects, and the true average."""
        return self.truth, self.true_effect()

    def true_effect(self) -> float:
        """The risk difference that an estimate for everyone should find."""
        return float(self.truth.risk_difference.mean())


def _tutorial(x: Floats) -> Indices3:
    b0 = -1.16 + x[4] + x[0] * np.sin(2 * x[3])
    return 0.25 + 0.75 * b0 + x[1], b0, 0.6 + 0.4 * np.abs(x[2])


def _nonlinear(x: Floats) -> Indices3:
    b0 = x[4] + x[0] * np.sin(2 * x[5]) - 1.75
    return 0.5 * b0 + x[1] + 0.25, b0, np.full_like(b0, 1.5)


def _rare(x: Floats) -> Indices3:
    """The shape of the paper's data: about 7% treated and 2.5% with the event."""
    distress = 0.7 * x[4] + 0.6 * x[0] * np.sin(2 * x[3]) + 0.3 * x[5]
    return -1.89 + distress + 0.6 * x[1], -2.65 + distress, 0.6 + 0.4 * np.abs(x[2])


def bivariate_probit(gamma: float = 1.0, rho: float = 0.25) -> Design:
    """Linear indices whose errors have correlation ``rho``, and a constant effect ``gamma``."""
    stretch = (1 - rho) ** -0.5

    def indices(x: Floats) -> Indices3:
        total = x.sum(axis=0) * stretch
        return -0.2 * total, -0.5 * stretch + 0.7 * total, np.full_like(total, gamma * stretch)

    return Design(25_000, 5, indices, Normal(rho**0.5 * stretch))


DESIGNS = {
    "tutorial": Design(1_600, 5, _tutorial, Normal(0.5)),
    "nonlinear": Design(25_000, 8, _nonlinear, Normal(1.0)),
    "probit": bivariate_probit(),
    "rare": Design(20_773, 20, _rare, Normal(0.5)),
}


def simulate(
    design: str | Design = "tutorial",
    rows: int | None = None,
    *,
    effect: str = "harmful",
    confounder: Confounder | None = None,
    mean: float = 0.0,
    seed: int = 0,
) -> Simulation:
    """Draw a study. Size and confounder default to the design's own. U has this ``mean``."""
    if isinstance(design, str):
        if design not in DESIGNS:
            raise ForecauseError(f"design must be one of {', '.join(DESIGNS)}, not {design!r}.")
        design = DESIGNS[design]
    check_request(rows, effect)
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 1, (design.columns, rows or design.rows))
    g, b0, shift = design.indices(x)
    g, b0 = g + mean, b0 + mean
    covariates = pd.DataFrame({f"x{j + 1}": column for j, column in enumerate(x)})
    return plant(
        covariates, g, b0, b0 + EFFECTS[effect] * shift, confounder or design.confounder, random
    )


def check_request(
    rows: int | None, effect: str, most_rows: int = MAX_ROWS, fewest: int = 100
) -> None:
    if effect not in EFFECTS:
        raise ForecauseError(f"effect must be one of {', '.join(EFFECTS)}, not {effect!r}.")
    if rows is not None and not fewest <= rows <= most_rows:
        raise ForecauseError(f"rows must be from {fewest} to {most_rows:,}, not {rows}.")


def plant(
    covariates: pd.DataFrame,
    g: Floats,
    b0: Floats,
    b1: Floats,
    confounder: Confounder,
    random: np.random.Generator,
) -> Simulation:
    """Draw a confounder, a treatment and an outcome for rows with these indices.

    U is drawn from the confounder's quadrature nodes. Treatment and outcome see U only through
    normal CDFs, which the rule integrates to 1e-7, so the data cannot tell this from the density.
    """
    nodes, weights = confounder.rule()
    u = random.choice(nodes, len(g), p=weights)
    treated = g + u + random.standard_normal(len(g)) > 0
    event = np.where(treated, b1, b0) + u + random.standard_normal(len(g)) > 0
    truth = true_risks(b0, b1, confounder, covariates.index)
    return Simulation(covariates, treated, event, truth, confounder)


def true_risks(b0: Floats, b1: Floats, confounder: Confounder, index: pd.Index) -> pd.DataFrame:
    """A ``Simulation``'s ``truth``, from each row's untreated and treated outcome indices."""
    risk_treated, risk_control = risk(b1, confounder), risk(b0, confounder)
    return pd.DataFrame(
        {
            "risk_treated": risk_treated,
            "risk_control": risk_control,
            "risk_difference": risk_treated - risk_control,
            "risk_ratio": risk_treated / risk_control,
        },
        index=index,
    )


def risk(index: Floats, confounder: Confounder) -> Floats:
    """E[Φ(index + U)]."""
    return np.asarray(sum(w * ndtr(index + u) for u, w in zip(*confounder.rule(), strict=True)))
