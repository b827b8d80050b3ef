"""Carry one confounder's table to every row and draw of a fit."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from forecause_core.arrays import Floats, Indices
from forecause_core.fitting.draws import Fit
from forecause_core.sensitivity.equations import compiled, unseen_risks
from forecause_core.sensitivity.surfaces import checked_table
from forecause_core.threads import in_threads

# How much each population counts the treated part of a row, e, and its control part, 1 - e.
POPULATIONS = {"all": (1.0, 1.0), "treated": (1.0, 0.0), "controls": (0.0, 1.0)}
_FLOORS = {None: 0.0, "increasing": 1.0, "decreasing": -1.0}
_CELLS_PER_TASK = 500_000
F = np.float32


class Totals(NamedTuple):
    """A population's means for each draw, each shaped (draws,), and each row's mean over draws."""

    risk_treated: Floats
    risk_control: Floats
    mean_ratio: Floats
    floor_share: float
    row_risks: Floats


class Solver:
    """Solves any rows of one fit under one quadrature rule (see ``surfaces.pushes``)."""

    def __init__(self, fit: Fit, rule: Floats, floor: bool = True) -> None:
        grid, table, smooth = checked_table(rule, fit.extent)
        self._probits = fit.probits
        self._model = (
            table.reshape(2, -1),
            ndtr([grid.propensity, -grid.propensity]).astype(F),
            ndtr(grid.risk).astype(F),
            np.array([grid.propensity[0], grid.risk[0], grid.per_unit], F),
            smooth,
            _FLOORS[fit.monotone] if floor else 0.0,
        )

    def totals(self, rows: Indices, population: str) -> Totals:
        draws = self._probits.shape[2]
        row_risks = np.empty((len(rows), 2))
        shares = np.array(POPULATIONS[population], F)
        size = max(_CELLS_PER_TASK // draws, 1)

        def work(start: int) -> Floats:
            part = slice(start, start + size)
            return _sum_rows(self._probits, rows[part], self._model, shares, row_risks[part])

        sums = np.sum(in_threads(work, range(0, len(rows), size)), axis=0)
        treated, control, ratio, floored = sums[1:] / sums[0]
        return Totals(treated.clip(0, 1), control.clip(0, 1), ratio, floored.mean(), row_risks)

    def risks(self, rows: Indices) -> Floats:
        """The risks if treated and if not, shaped (2, rows, draws)."""
        return _each_row(self._probits, rows, self._model)


@compiled
def _locate(probits: Floats, first: float, per_unit: float, cells: Indices, along: Floats) -> None:
    """Each probit's cell, and how far across it the probability (not the probit) lies.

    Interpolating in probability makes the answer exact when there is no confounding.
    """
    offset, half_step = first * per_unit, F(0.5) / per_unit
    for d in range(len(probits)):
        scaled = probits[d] * per_unit
        node = np.floor(scaled)
        t = scaled - node
        cells[d] = np.int32(node - offset)
        along[d] = t + t * (F(1) - t) * (probits[d] + (F(1) - t - t) * half_step / F(3)) * half_step


@compiled
def _solve_row(probits: Floats, row: int, model: tuple, cells: Indices, work: Floats) -> None:
    """Fill ``work`` with e, 1 - e, p1, m1, p0, m0 and a floor flag, for each draw of one row."""
    table, propensities, risks, (first_e, first_p, per_unit), (chances, logits), floor = model
    width, one = np.uint32(len(risks)), np.uint32(1)
    across, along = work[7], work[8]
    _locate(probits[0, row], first_e, per_unit, cells[0], across)
    for side in range(2):
        nodes, share = propensities[side], work[side]
        for d in range(len(share)):
            i = cells[0, d]
            share[d] = nodes[i] + across[d] * (nodes[i + one] - nodes[i])
    for side in range(2):
        surface, seen, unseen = table[side], work[2 + 2 * side], work[3 + 2 * side]
        _locate(probits[1 + side, row], first_p, per_unit, cells[1], along)
        for d in range(len(seen)):
            j, t = cells[1, d], along[d]
            k = cells[0, d] * width + j
            near = surface[k] + t * (surface[k + one] - surface[k])
            far = surface[k + width] + t * (surface[k + width + one] - surface[k + width])
            unseen[d] = near + across[d] * (far - near)
            seen[d] = risks[j] + t * (risks[j + one] - risks[j])
        total = F(0)
        for d in range(len(seen)):
            total += unseen[d]
        if np.isnan(total):
            point = probits[0, row], probits[1 + side, row]
            unseen_risks(chances, logits[side], logits[1 - side], point[0], point[1], unseen)
    if floor != 0:
        e, rest, p1, m1, p0, m0, floored = (
            work[0], work[1], work[2], work[3], work[4], work[5], work[6],
        )  # fmt: skip
        for d in range(len(e)):
            # Against the declared direction the effect is zero: each arm keeps the risk it showed.
            wrong = F(floor) * (e[d] * (p1[d] - m0[d]) + rest[d] * (m1[d] - p0[d]))
            m1[d] = p0[d] if wrong < 0 else m1[d]
            m0[d] = p1[d] if wrong < 0 else m0[d]
            floored[d] = F(1) if wrong < F(-1e-6) else F(0)  # Rounding alone is no contradiction.


@compiled
def _sum_rows(
    probits: Floats, rows: Indices, model: tuple, shares: Floats, row_risks: Floats
) -> Floats:
    """Per draw, sums of the population's weight, two risks, their ratio and the floor flag."""
    draws = probits.shape[2]
    cells, work = np.empty((2, draws), np.uint32), np.zeros((9, draws), F)
    sums = np.zeros((5, draws))
    e, rest, p1, m1, p0, m0, floored = work[0], work[1], work[2], work[3], work[4], work[5], work[6]
    weight, treated, control = np.empty(draws, F), np.empty(draws, F), np.empty(draws, F)
    of_treated, of_controls = shares
    for n in range(len(rows)):
        _solve_row(probits, rows[n], model, cells, work)
        if_treated = if_not = F(0)
        for d in range(draws):
            if_treated += e[d] * p1[d] + rest[d] * m1[d]
            if_not += e[d] * m0[d] + rest[d] * p0[d]
        row_risks[n, 0], row_risks[n, 1] = min(if_treated / draws, 1), min(if_not / draws, 1)
        for d in range(draws):
            a, b = of_treated * e[d], of_controls * rest[d]
            weight[d] = a + b
            treated[d], control[d] = a * p1[d] + b * m1[d], a * m0[d] + b * p0[d]
        for d in range(draws):
            sums[0, d] += weight[d]
            sums[1, d] += treated[d]
            sums[2, d] += control[d]
        for d in range(draws):
            sums[3, d] += weight[d] * (treated[d] / max(control[d], F(1e-30)))
            sums[4, d] += weight[d] * floored[d]
    return sums


@compiled
def _each_row(probits: Floats, rows: Indices, model: tuple) -> Floats:
    draws = probits.shape[2]
    cells, work = np.empty((2, draws), np.uint32), np.zeros((9, draws), F)
    risks = np.empty((2, len(rows), draws), F)
    for n in range(len(rows)):
        _solve_row(probits, rows[n], model, cells, work)
        for d in range(draws):
            risks[0, n, d] = min(work[0, d] * work[2, d] + work[1, d] * work[3, d], F(1))
            risks[1, n, d] = min(work[0, d] * work[5, d] + work[1, d] * work[4, d], F(1))
    return risks
