"""Everything that one slider position shows, at a cost that stops growing with the rows."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from forecause_core.arrays import Floats, Indices
from forecause_core.confounders import Normal
from forecause_core.estimate import Estimate
from forecause_core.fitting.convergence import Convergence
from forecause_core.fitting.draws import Fit
from forecause_core.sensitivity.averages import LARGE
from forecause_core.sensitivity.curves import MAX_SD, curve
from forecause_core.sensitivity.effects import Effects, adjusted, contrast, solve

SAMPLE = 3000
_LANDMARKS = (0.0, 0.5, 1.0, MAX_SD)


@dataclass(frozen=True, eq=False)
class View:
    """One measure under one confounder.

    Attributes
    ----------
    average : over every row unless ``average_sampled``
    rows : positions of the rows in ``per_row``: all of them, or a fixed sample of a large study
    per_row : each of those rows' posterior mean difference or ratio
    """

    effects: Effects
    measure: str
    average: Estimate
    average_sampled: bool
    floor_share: float
    rows: Indices
    per_row: Floats


def view(effects: Effects, measure: str = "risk_difference", *, exact: bool = False) -> View:
    """With ``exact``, use every row however long that takes."""
    fit, linear = effects.fit, _linear(effects, measure)
    whole = exact or fit.rows <= (SAMPLE if linear else LARGE)
    rows, part = fit.sample_rows(fit.rows if whole else SAMPLE), effects
    if not whole:
        part = _on_sample(effects)
    sampled = not (whole or linear)
    if whole or sampled:
        average = part.measure(measure)
    else:
        average = Estimate.from_draws(contrast(effects.summed_risks, measure))
    per_row = contrast(part.for_rows(np.arange(len(rows))).row_risks.T, measure)
    return View(effects, measure, average, sampled, part.floor_share, rows, per_row)


def averages(effects: Effects) -> tuple[dict[str, Estimate], list[str]]:
    """Each measure's average, and the measures that a large study takes from its sample."""
    large = effects.fit.rows > LARGE
    sampled = [name for name in effects.measures if large and not _linear(effects, name)]
    part = _on_sample(effects) if sampled else effects
    found = {
        name: (part if name in sampled else effects).measure(name) for name in effects.measures
    }
    return found, sampled


def _linear(effects: Effects, measure: str) -> bool:
    """The zero floor and the mean of ratios need a pass over the rows. Other averages do not."""
    return not effects.floor and measure != "mean_inducement_ratio"


def _on_sample(effects: Effects) -> Effects:
    fit = effects.fit
    sample = fit.derived("explored rows", lambda: fit.select(fit.sample_rows(SAMPLE)))
    return replace(effects, fit=sample)


def adjusted_view(fit: Fit, population: str, measure: str) -> View:
    key = ("adjusted view", population, measure)
    return fit.derived(key, lambda: view(adjusted(fit, population), measure))


def landmarks(current: View) -> list[View]:
    """Views from no confounding to the next of a few SDs that lies beyond the current view.

    Charts take their axes from these, so the axes hold still until the slider passes one. Axes for
    the slider's whole range would crowd a small effect into a corner.
    """
    effects, found = current.effects, []
    fit, scope = effects.fit, (effects.direction, effects.population)

    def at(sd: float) -> View:
        return view(solve(fit, Normal(sd), *scope), current.measure)

    for sd in _LANDMARKS:
        found.append(fit.derived(("landmark", sd, *scope, current.measure), partial(at, sd)))
        # Another shape can go further than a normal of the same SD.
        ends = [limit for one in found for limit in (one.average.lower, one.average.upper)]
        if 0 < sd >= effects.confounder.sd and min(ends) <= current.average.estimate <= max(ends):
            break
    return found


def warm_up() -> None:
    """Compile, or load from numba's cache, every kernel that a page will call."""
    fit = Fit.from_probabilities(*np.random.default_rng(0).uniform(0.2, 0.8, (3, 16, 2)))
    effects = solve(fit, Normal(0.5))
    Convergence.of(np.reshape(np.asarray(effects.risk_difference.draws), (2, -1)))
    effects.row_draws(np.arange(2))
    curve(fit)
