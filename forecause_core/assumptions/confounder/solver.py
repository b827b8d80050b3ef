"""Carry one confounder's table to every row and draw of a fit."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from forecause_core.assumptions.base import Totals
from forecause_core.assumptions.confounder.equations import compiled, unseen_risks
from forecause_core.assumptions.confounder.surfaces import checked_table, extent
from forecause_core.posterior import Fit
from forecause_core.support.arrays import Floats, Indices
from forecause_core.support.threads import in_threads
from forecause_core.targets import Target

_ALLOWED_SIGNS = {None: 0.0, "increasing": 1.0, "decreasing": -1.0}
_CELLS_PER_TASK = 500_000
F = np.float32


class Tabulated(NamedTuple):
    """One confounder's solution on a grid of probits.

    Attributes
    ----------
    unseen : (2, propensities x risks), m1 and m0; NaN where interpolation cannot be trusted
    chances, risks : e and 1 - e, and p, at the grid's nodes
    origin : the first node's two probits, and the nodes for each unit of a probit
    chance_logits, risk_logits : what ``unseen_risks`` solves from, beside a NaN
    allowed_sign : the only sign that a row's effect may have, or 0 for either
    """

    unseen: Floats
    chances: Floats
    risks: Floats
    origin: Floats
    chance_logits: Floats
    risk_logits: Floats
    allowed_sign: float


class RowDraws(NamedTuple):
    """One row's solution, with the draws along each last axis. Pairs run treated, then control.

    Attributes
    ----------
    chances : e and 1 - e
    seen, unseen : p1 and p0, and m1 and m0
    floored : 1 where the declared direction was contradicted
    cells, fractions : working space, for where the propensity and a risk lie on the grid
    """

    chances: Floats
    seen: Floats
    unseen: Floats
    floored: Floats
    cells: Indices
    fractions: Floats


class Solver:
    """Solves any rows of one fit under one ``surfaces.quadrature_rule``."""

    def __init__(self, fit: Fit, rule: Floats, floor: bool = True) -> None:
        grid, table, logits = checked_table(rule, extent(fit))
        self._probits = fit.probits
        self._table = Tabulated(
            table.reshape(2, -1),
            ndtr([grid.propensity, -grid.propensity]).astype(F),
            ndtr(grid.risk).astype(F),
            np.array([grid.propensity[0], grid.risk[0], grid.per_unit], F),
            *logits,
            _ALLOWED_SIGNS[fit.monotone] if floor else 0.0,
        )

    def totals(self, target: Target) -> Totals:
        rows = target.rows.astype(np.int64)
        shares = np.outer(target.weights, target.arm_shares).astype(F)
        row_risks = np.empty((len(rows), 2))
        size = max(_CELLS_PER_TASK // self._probits.shape[2], 1)

        def work(start: int) -> Floats:
            part = slice(start, start + size)
            return _sum_rows(self._probits, rows[part], self._table, shares[part], row_risks[part])

        sums = np.sum(in_threads(work, range(0, len(rows), size)), axis=0)
        means = sums[1:] / sums[0]
        return Totals(means[:2].clip(0, 1), row_risks.T, means[2], float(means[3].mean()))

    def risks(self, rows: Indices) -> Floats:
        """The risks if treated and if not, shaped (2, rows, draws)."""
        return _each_row(self._probits, rows, self._table)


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
def _blank_row(draws: int) -> RowDraws:
    pairs, cells = np.zeros((4, 2, draws), F), np.empty((2, draws), np.uint32)
    return RowDraws(pairs[0], pairs[1], pairs[2], np.zeros(draws, F), cells, pairs[3])


@compiled
def _solve_row(probits: Floats, row: int, table: Tabulated, out: RowDraws) -> None:
    first_e, first_p, per_unit = table.origin
    risks, cells, across, along = table.risks, out.cells, out.fractions[0], out.fractions[1]
    width, one = np.uint32(len(risks)), np.uint32(1)
    _locate(probits[0, row], first_e, per_unit, cells[0], across)
    for arm in range(2):
        nodes, chance = table.chances[arm], out.chances[arm]
        for d in range(len(chance)):
            i = cells[0, d]
            chance[d] = nodes[i] + across[d] * (nodes[i + one] - nodes[i])
    for arm in range(2):
        surface, seen, unseen = table.unseen[arm], out.seen[arm], out.unseen[arm]
        _locate(probits[1 + arm, row], first_p, per_unit, cells[1], along)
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
            own, other = table.risk_logits[arm], table.risk_logits[1 - arm]
            point = probits[0, row], probits[1 + arm, row]
            unseen_risks(table.chance_logits, own, other, point[0], point[1], unseen)
    if table.allowed_sign != 0:
        e, not_e, p1, p0, m1, m0 = _named(out)
        floored = out.floored
        for d in range(len(e)):
            # Against the declared direction the effect is zero: each arm keeps the risk it showed.
            effect = F(table.allowed_sign) * (e[d] * (p1[d] - m0[d]) + not_e[d] * (m1[d] - p0[d]))
            m1[d] = p0[d] if effect < 0 else m1[d]
            m0[d] = p1[d] if effect < 0 else m0[d]
            floored[d] = F(1) if effect < F(-1e-6) else F(0)  # Rounding alone is no contradiction.


@compiled
def _named(row: RowDraws) -> tuple:
    """The draws of e, 1 - e, p1, p0, m1 and m0."""
    return row.chances[0], row.chances[1], row.seen[0], row.seen[1], row.unseen[0], row.unseen[1]


@compiled
def _sum_rows(
    probits: Floats, rows: Indices, table: Tabulated, shares: Floats, row_risks: Floats
) -> Floats:
    """Per draw, sums of the population's weight, two risks, their ratio and the floor flag.

    ``shares`` is (rows, 2): how much each row's treated part, and its control part, counts.
    """
    draws = probits.shape[2]
    solved, sums = _blank_row(draws), np.zeros((5, draws))
    e, not_e, p1, p0, m1, m0 = _named(solved)
    floored = solved.floored
    weight, treated, control = np.empty(draws, F), np.empty(draws, F), np.empty(draws, F)
    for n in range(len(rows)):
        _solve_row(probits, rows[n], table, solved)
        of_treated, of_controls = shares[n, 0], shares[n, 1]
        if_treated = if_not = F(0)
        for d in range(draws):
            if_treated += e[d] * p1[d] + not_e[d] * m1[d]
            if_not += e[d] * m0[d] + not_e[d] * p0[d]
        row_risks[n, 0], row_risks[n, 1] = min(if_treated / draws, 1), min(if_not / draws, 1)
        for d in range(draws):
            a, b = of_treated * e[d], of_controls * not_e[d]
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
def _each_row(probits: Floats, rows: Indices, table: Tabulated) -> Floats:
    draws = probits.shape[2]
    solved, risks = _blank_row(draws), np.empty((2, len(rows), draws), F)
    e, not_e, p1, p0, m1, m0 = _named(solved)
    for n in range(len(rows)):
        _solve_row(probits, rows[n], table, solved)
        for d in range(draws):
            risks[0, n, d] = min(e[d] * p1[d] + not_e[d] * m1[d], F(1))
            risks[1, n, d] = min(e[d] * m0[d] + not_e[d] * p0[d], F(1))
    return risks
