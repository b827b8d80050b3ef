"""Apply one confounder's table at each threshold of an ordered outcome.

Passing a threshold is a yes/no outcome, so the table turns its fitted chance into the causal one.
The model alone is not trusted to have the outcome's shape right, so each row gives a score that is
corrected by its own residuals, and the scores are averaged as ``assumptions.design`` says. Scores
depend on the model only to second order, so a few of its draws serve for all.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from forecause_core.assumptions import design
from forecause_core.assumptions.confounder.averages import LARGE
from forecause_core.assumptions.confounder.equations import compiled, normal_cdf
from forecause_core.assumptions.confounder.surfaces import ProbitGrid, tabulate
from forecause_core.fitting.settings import PROBIT_LIMIT
from forecause_core.outcomes.ordered import Average, Ordered, Thresholds
from forecause_core.posterior import Fit
from forecause_core.support.arrays import Floats, Indices
from forecause_core.support.memo import remembered
from forecause_core.support.threads import in_threads
from forecause_core.targets import Target

_PER_UNIT = 16
# How many of the model's draws are scored: at least this many, and more while the rows, cuts and
# draws multiply to less than the budget.
_FEWEST_SCORED, _FEWEST_SCORED_IF_LARGE, _BUDGET = 10, 2, 1_500_000
_MOST_LEVERAGE = 0.5
_CELLS_PER_TASK = 400_000
F = np.float32


class ThresholdTable(NamedTuple):
    """One confounder's solution, on a grid of the propensity's probit x and a threshold's y.

    Attributes
    ----------
    values : (2, xs, ys, 4) float32. For each arm: the chance p of passing among its own rows; how
        far that chance is shifted for the other arm's rows; and the slopes of the shifted chance
        in this arm's chance and in p.
    origin : the first x and y
    """

    values: Floats
    origin: tuple[float, float]


def table(fit: Fit, rule: Floats) -> ThresholdTable:
    grid = _grid(fit.unmoved)
    x, y = grid.propensity[:, None], grid.risk
    shift = tabulate(rule, grid, step=0.25) - ndtr(y)
    by_x, by_y = np.gradient(shift, 1 / _PER_UNIT, axis=(1, 2))
    by_chance = by_x / _density(x) * np.reshape([1, -1], (2, 1, 1))
    # Far in a tail one row's residual could swing the average, so its slope is capped.
    by_p = (1 + by_y / _density(y)).clip(0, np.sqrt(fit.rows))
    values = np.stack(np.broadcast_arrays(ndtr(y), shift, by_chance, by_p), axis=-1, dtype=F)
    return ThresholdTable(values, (float(x[0, 0]), float(y[0])))


def ordered(fit: Fit) -> Ordered:
    assert isinstance(fit.outcome, Ordered)
    return fit.outcome


@remembered
def summary(fit: Fit) -> Average:
    return ordered(fit).summary(fit.require_study())


@remembered
def at_values(fit: Fit, values: tuple[float, ...]) -> Thresholds:
    return ordered(fit).thresholds(fit.require_study(), np.array(values))


def averages(fit: Fit, target: Target, solved: ThresholdTable, of: Average | None = None) -> Floats:
    """The target's corrected average if treated and if not, shaped (2, draws)."""
    of = of or summary(fit)
    return within_limits(of, target, _corrected(fit, target, solved, of.thresholds, of.steps)[:, 0])


def within_limits(of: Average, target: Target, total: Floats) -> Floats:
    """An average from the ``total`` of its steps' chances, kept inside what the outcome allows."""
    found = of.start + total
    low, high = of.limits
    return found.clip(low + of.steps[:1].sum() * design.half_a_row(target), high)


def chances(fit: Fit, target: Target, solved: ThresholdTable, thresholds: Thresholds) -> Floats:
    """The target's chance of passing each threshold, as (2, thresholds, draws).

    The correction can take a chance a little beyond 0 or 1.
    """
    return _corrected(fit, target, solved, thresholds, np.empty(0))


def row_draws(fit: Fit, rows: Indices, solved: ThresholdTable, pooled: bool = False) -> Floats:
    """Rows' averages from the model alone, as (2, rows, draws), or once at its posterior mean."""
    of = summary(fit)
    x, locations, cuts = fit.probits[0], ordered(fit).locations, of.thresholds.cuts
    if pooled:
        (x, locations), cuts = _posterior_means(fit.unmoved), cuts.mean(axis=2, keepdims=True)
    cuts, steps = np.ascontiguousarray(cuts.transpose(2, 0, 1)), of.steps.astype(float)
    blocks = np.array_split(rows.astype(np.int64), 1 + len(rows) * cuts.size // _CELLS_PER_TASK)
    found = in_threads(lambda part: _modelled(solved, x, locations, cuts, steps, part), blocks)
    return of.start + np.concatenate(found, axis=1)


@remembered
def _grid(fit: Fit) -> ProbitGrid:
    propensity = float(fit.probits[0].min()), float(fit.probits[0].max())
    return ProbitGrid.covering((propensity, (-PROBIT_LIMIT, PROBIT_LIMIT)), _PER_UNIT)


def _density(probits: Floats) -> Floats:
    return np.exp(-0.5 * probits**2) / np.sqrt(2 * np.pi)


@remembered
def _posterior_means(fit: Fit) -> tuple[Floats, Floats]:
    x, locations = (
        a.mean(axis=-1, keepdims=True) for a in (fit.probits[0], ordered(fit).locations)
    )
    return x, locations


@remembered
def _held_out_propensity(fit: Fit) -> Floats:
    """The probit of each row's propensity, as if the model had not seen that row's own arm.

    The harmonic mean of a likelihood over the draws is its leave-one-out value. A plain mean would
    understate the weights, and single draws would be noisy where the arms hardly overlap.
    """
    seen = design.observed(fit)
    sides, least = (1 - 2 * seen.arms).astype(F), seen.least_chances[seen.arms].astype(F)

    def harmonic_mean(rows: Indices) -> Floats:
        chances = ndtr(sides[rows, None] * fit.probits[0, rows, :: 1 + fit.rows // LARGE])
        return 1 / np.mean(1 / np.maximum(chances, least[rows, None]), axis=1, dtype=float)

    blocks = np.array_split(np.arange(fit.rows), 1 + fit.probits[0].size // _CELLS_PER_TASK)
    own = ndtri(np.concatenate(in_threads(harmonic_mean, blocks)))
    return (sides * own).clip(*_grid(fit).propensity[[2, -3]]).astype(F)


@remembered
def _held_out_factors(fit: Fit) -> Floats:
    """How many times larger each row's residual would be had the model not seen its outcome.

    That is 1 / (1 - leverage). With noise of SD 1, a row's leverage is the posterior variance of
    its own index.
    """
    outcome, arms, some = (
        ordered(fit),
        design.observed(fit).arms,
        slice(None, None, 1 + fit.draws // 100),
    )
    nearest = np.minimum(outcome.categories.astype(int), outcome.cuts.shape[1] - 1)
    own = outcome.locations[arms, np.arange(fit.rows), some] - outcome.cuts[arms, nearest, some]
    return 1 / (1 - np.minimum(own.var(axis=1), _MOST_LEVERAGE))


@remembered
def _scored_draws(fit: Fit) -> list[tuple[slice, int, Floats]]:
    """Runs of draws, each with the draw that stands for it and a compact copy of its locations."""
    outcome, effort = ordered(fit), fit.settings.effort if fit.settings else 1
    fewest = _FEWEST_SCORED_IF_LARGE if fit.rows > LARGE else _FEWEST_SCORED
    count = effort * max(fewest, _BUDGET // (fit.rows * outcome.cuts.shape[1]))
    runs = np.array_split(np.arange(fit.draws), min(count, fit.draws))
    middles = [int(run[len(run) // 2]) for run in runs]
    return [
        (slice(run[0], run[-1] + 1), draw, outcome.locations[..., draw].copy())
        for run, draw in zip(runs, middles, strict=True)
    ]


def _corrected(
    fit: Fit, target: Target, solved: ThresholdTable, at: Thresholds, steps: Floats
) -> Floats:
    """Shaped (2, thresholds, draws). Given ``steps``, thresholds are summed into one with them."""
    seen, rows = design.observed(fit.unmoved), target.rows.astype(np.int64)
    runs, columns = _scored_draws(fit.unmoved), 1 if len(steps) else at.cuts.shape[1]
    found = np.empty((2, columns, fit.draws))
    held = np.bincount(
        seen.units[rows],
        target.weights * target.counts(seen.arms[rows] == 0),
        len(seen.multipliers),
    )
    x, factors = _held_out_propensity(fit.unmoved), _held_out_factors(fit.unmoved)
    shares, steps = np.array(target.arm_shares), steps.astype(float)

    def work(part: Indices) -> None:
        for run, draw, locations in (runs[i] for i in part):
            sums = np.zeros((len(seen.multipliers), 2, columns))
            model = x, factors, locations, np.ascontiguousarray(at.cuts[..., draw])
            _add_scores(solved, model, at, steps, seen, rows, target.weights, shares, sums)
            multipliers = seen.multipliers[:, run].astype(float)
            totals = sums.reshape(len(sums), -1).T @ multipliers / (held @ multipliers)
            found[..., run] = totals.reshape(2, columns, -1)

    tasks = min(len(runs), 1 + len(runs) * len(rows) * at.cuts.shape[1] // _CELLS_PER_TASK)
    in_threads(work, np.array_split(np.arange(len(runs)), tasks))
    return design.widened(fit.unmoved, target, found)


@compiled
def _place(probit: float, first: float) -> tuple[int, float]:
    """The node below a probit, and how far the probit is towards the next."""
    position = (min(max(probit, -PROBIT_LIMIT), PROBIT_LIMIT) - first) * _PER_UNIT
    node = int(position)
    return node, position - node


@compiled
def _read(near: Floats, far: Floats, across: float, j: int, along: float, item: int) -> float:
    """One of the table's four items, between two of its lines and two of their nodes."""
    low = near[j, item] + along * (near[j + 1, item] - near[j, item])
    high = far[j, item] + along * (far[j + 1, item] - far[j, item])
    return low + across * (high - low)


@compiled
def _add_scores(
    solved: ThresholdTable,
    model: tuple,
    at: Thresholds,
    steps: Floats,
    seen: design.Observed,
    rows: Indices,
    row_weights: Floats,
    shares: Floats,
    sums: Floats,
) -> None:
    """Add each row's weighted score for each arm to its unit's line of ``sums``.

    The population's rows in the arm count as they were seen, and its rows in the other arm take the
    shifted chance. The slopes then carry this row's residuals in treatment and outcome to those.
    """
    x, factors, locations, cuts = model
    for n in range(len(rows)):
        row, weight = rows[n], row_weights[n]
        (i, across), own_arm = _place(x[row], solved.origin[0]), seen.arms[row]
        own_chance = normal_cdf((1 - 2 * own_arm) * x[row])
        capped = max(own_chance, seen.least_chances[own_arm])
        for arm in range(2):
            near, far = solved.values[arm, i], solved.values[arm, i + 1]
            shown, line = arm == own_arm, sums[seen.units[row], arm]
            chance = own_chance if shown else 1 - own_chance
            of_own, of_other = weight * shares[arm], weight * shares[1 - arm]
            on_treatment = of_other * (1 - chance) * (shown - chance) * own_chance / capped
            on_outcome, total = factors[row] * of_other * (1 - chance) / capped, 0.0
            for k in range(cuts.shape[1]):
                j, along = _place(locations[arm, row] - cuts[arm, k], solved.origin[1])
                p = near[j, 0] + along * (near[j + 1, 0] - near[j, 0])
                score = on_treatment * _read(near, far, across, j, along, 2)
                if shown:
                    residual = at.passed[row, k] - p
                    if len(at.weights):
                        residual *= at.weights[row, k]
                    slope = _read(near, far, across, j, along, 3)
                    score += of_own * (p + residual) + on_outcome * slope * residual
                else:
                    score += of_other * (p + _read(near, far, across, j, along, 1))
                if len(steps):
                    total += steps[k] * score
                else:
                    line[k] += score
            line[0] += total


@compiled
def _modelled(
    solved: ThresholdTable, x: Floats, locations: Floats, cuts: Floats, steps: Floats, rows: Indices
) -> Floats:
    """``cuts`` is (draws, 2, thresholds)."""
    found = np.zeros((2, len(rows), x.shape[1]))
    for n in range(len(rows)):
        for d in range(x.shape[1]):
            (i, across), e = _place(x[rows[n], d], solved.origin[0]), normal_cdf(x[rows[n], d])
            for arm in range(2):
                near, far = solved.values[arm, i], solved.values[arm, i + 1]
                unseen, total = e if arm else 1 - e, 0.0
                for k in range(len(steps)):
                    j, along = _place(
                        locations[arm, rows[n], d] - cuts[d, arm, k], solved.origin[1]
                    )
                    p = near[j, 0] + along * (near[j + 1, 0] - near[j, 0])
                    total += steps[k] * (p + unseen * _read(near, far, across, j, along, 1))
                found[arm, n, d] = total
    return found
