"""Everything that one slider position shows, at a cost that stops growing with the rows."""

from dataclasses import dataclass, replace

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
    fit = effects.fit
    # The zero floor and the mean of ratios need a pass over the rows; the other averages do not.
    linear = not effects.floor and measure != "mean_inducement_ratio"
    whole = exact or fit.rows <= (SAMPLE if linear else LARGE)
    rows, part = fit.sample_rows(fit.rows if whole else SAMPLE), effects
    if not whole:
        sample = fit.derived("explored rows", lambda: fit.select(rows))
        part = replace(effects, fit=sample)
    sampled = not (whole or linear)
    if whole or sampled:
        average = part.measure(measure)
    else:
        average = Estimate.from_draws(contrast(effects.summed_risks, measure))
    per_row = contrast(part.for_rows(np.arange(len(rows))).row_risks.T, measure)
    return View(effects, measure, average, sampled, part.floor_share, rows, per_row)


def adjusted_view(fit: Fit, population: str, measure: str) -> View:
    key = ("adjusted view", population, measure)
    return fit.derived(key, lambda: view(adjusted(fit, population), measure))


def landmarks(current: View) -> list[View]:
    """Views from no confounding to a great deal, from which charts take axes that hold still."""
    effects = current.effects
    fit, direction, population = effects.fit, effects.direction, effects.population
    return fit.derived(
        ("landmarks", direction, population, current.measure),
        lambda: [
            view(solve(fit, Normal(sd), direction, population), current.measure)
            for sd in (0.0, 0.5, 1.0, MAX_SD)
        ],
    )


def warm_up() -> None:
    """Compile, or load from numba's cache, every kernel that a page will call."""
    fit = Fit.from_probabilities(*np.random.default_rng(0).uniform(0.2, 0.8, (3, 16, 2)))
    effects = solve(fit, Normal(0.5))
    Convergence.of(np.reshape(np.asarray(effects.risk_difference.draws), (2, -1)))
    effects.row_draws(np.arange(2))
    curve(fit)
