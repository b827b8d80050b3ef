"""The average effect as the confounder grows. No zero floor applies here."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

from forecause_core.arrays import Floats
from forecause_core.confounders import Confounder, Normal, rho_from_sd
from forecause_core.errors import ForecauseError
from forecause_core.estimate import TAILS
from forecause_core.fitting.draws import Fit
from forecause_core.sensitivity.averages import Averager
from forecause_core.sensitivity.effects import (
    SIGNS,
    choose_direction,
    contrast,
    no_effect,
    require_choice,
)
from forecause_core.sensitivity.surfaces import pushes

MAX_SD = 3.0
AVERAGES = ("risk_difference", "risk_ratio")
NORMAL = Normal(1.0)
# Knots are even in arctan(SD), which follows the effect: fast at first, then levelling off.
_KNOT_SPACING = 0.08


@dataclass(frozen=True, eq=False)
class Curve:
    """``draws`` is (points, draws). A negative ``sd`` stands for the opposite direction."""

    shape: Confounder
    measure: str
    population: str
    sd: Floats
    draws: Floats
    adjusted: float

    def to_frame(self) -> pd.DataFrame:
        """One row a point. ``fraction`` is the share of the adjusted effect that is left."""
        estimate, null = self.draws.mean(axis=1), no_effect(self.measure)
        lower, upper = np.quantile(self.draws, TAILS, axis=1)
        return pd.DataFrame(
            {
                "sd": np.abs(self.sd),
                "rho": np.sign(self.sd) * rho_from_sd(self.sd),
                "direction": np.where(self.sd < 0, "opposite", "same"),
                "estimate": estimate,
                "lower": lower,
                "upper": upper,
                "fraction": (estimate - null) / (self.adjusted - null or np.nan),
            }
        )


@dataclass(frozen=True, eq=False)
class Contour:
    """``estimate[i, j]`` is for SD ``sds[i]`` on the outcome and ``sds[j]`` on the treatment."""

    measure: str
    direction: str
    sds: Floats
    estimate: Floats


def curve(
    fit: Fit,
    shape: Confounder = NORMAL,
    *,
    measure: str = "risk_difference",
    population: str = "all",
    max_sd: float = MAX_SD,
    points: int = 40,
) -> Curve:
    """The effect at ``points`` SDs in each direction, and at zero, for one shape of confounder."""
    sds = np.tan(np.linspace(0, math.atan(checked_sd(max_sd)), points + 1))
    same, opposite = (
        effect_along(fit, shape, direction, measure, population, sds) for direction in SIGNS
    )
    signed, draws = np.concatenate([-sds[:0:-1], sds]), np.concatenate([opposite[:0:-1], same])
    return Curve(shape, measure, population, signed, draws, float(same[0].mean()))


def contour(
    fit: Fit,
    shape: Confounder = NORMAL,
    direction: str | None = None,
    *,
    measure: str = "risk_difference",
    population: str = "all",
    max_sd: float = 2.0,
    points: int = 41,
) -> Contour:
    """The posterior mean effect over separate strengths on the treatment and on the outcome."""
    direction = choose_direction(fit, direction, population)
    require_choice("measure", measure, AVERAGES)
    sds = np.linspace(0, checked_sd(max_sd), points)
    if isinstance(shape, Normal):
        # For a normal only the correlation matters, so the surface is the curve again.
        loading = np.sin(np.arctan(sds))
        rho = np.outer(loading, loading).ravel()
        draws = effect_along(fit, shape, direction, measure, population, np.sqrt(rho / (1 - rho)))
        return Contour(measure, direction, sds, draws.mean(axis=1).reshape(points, points))
    angles = np.linspace(0, math.atan(max_sd), 11)
    rules = [pushes(shape, a, SIGNS[direction] * c) for c in np.tan(angles) for a in np.tan(angles)]
    surface = contrast(Averager.of(fit).risks(rules, population), measure).mean(axis=1)
    surface = surface.reshape(len(angles), len(angles))
    for axis in (0, 1):
        surface = CubicSpline(angles, surface, axis)(np.arctan(sds))
    return Contour(measure, direction, sds, surface)


def effect_along(
    fit: Fit, shape: Confounder, direction: str, measure: str, population: str, sds: Floats
) -> Floats:
    """Draws of the effect at any ``sds``, shaped (sds, draws), from a spline kept with the fit."""
    direction = choose_direction(fit, direction, population)
    require_choice("measure", measure, AVERAGES)
    shape, reach = shape.with_sd(1.0), max(MAX_SD, math.ceil(sds.max() - 1e-9))

    def spline() -> CubicSpline:
        angles = np.linspace(0, math.atan(reach), 1 + round(math.atan(reach) / _KNOT_SPACING))
        rules = [pushes(shape, sd, SIGNS[direction] * sd) for sd in np.tan(angles)]
        risks = Averager.of(fit).risks(rules, population)
        flat = (1, np.zeros_like(risks[:, 0]))  # The effect moves with the square of a small SD.
        return CubicSpline(angles, np.log(risks), axis=1, bc_type=(flat, "not-a-knot"))

    log_risks = fit.derived(("curve", shape, direction, population, reach), spline)
    return contrast(np.exp(log_risks(np.arctan(sds))), measure)


def checked_sd(max_sd: float) -> float:
    if not 0 < max_sd <= 10:
        raise ForecauseError(f"max_sd must be above 0 and at most 10, not {max_sd}.")
    return max_sd
