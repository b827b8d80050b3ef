"""The likelihood of a probit for the treatment and one for the outcome, with correlated errors.

T = 1{X'b + Z'c + u > 0} and Y = 1{X'g + alpha T + e > 0}, where (u, e) is standard bivariate
normal with correlation rho and Z holds the instruments, if any.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag
from scipy.special import log_ndtr, logsumexp, ndtr, owens_t, roots_laguerre

from forecause_core.methods.linear import Columns, independent
from forecause_core.methods.probit import (
    log_density,
    outcome_probit,
    penalty,
    probit,
    require_cases,
)
from forecause_core.methods.sample import NotApplicable, Sample
from forecause_core.numerics.newton import Point
from forecause_core.support.arrays import Floats
from forecause_core.support.errors import ForecauseError
from forecause_core.support.threads import in_threads

LARGEST_RHO = 0.99
# Owen's formula is a difference of terms near 1/2, so below this it has few digits left.
_TAIL = 1e-7
_ROWS_PER_TASK = 8000
_NODES, _WEIGHTS = roots_laguerre(48)


def require_rho(rho: float) -> None:
    if not abs(rho) <= LARGEST_RHO:
        raise ForecauseError(f"rho is {rho:g}. Give one from -{LARGEST_RHO} to {LARGEST_RHO}.")


def log_orthant(first: ArrayLike, second: ArrayLike, correlation: ArrayLike) -> Floats:
    """log P(U < first, V < second) for standard normal U and V, accurate far into the tails."""
    h, k, r = np.broadcast_arrays(*map(np.atleast_1d, (first, second, correlation)))
    h, k = (np.where(np.abs(limit) < 1e-12, 1e-12, limit) for limit in (h, k))
    s = np.sqrt(1 - r**2)
    chance = (ndtr(h) + ndtr(k) - (h * k < 0)) / 2
    chance -= owens_t(h, (k - r * h) / (h * s)) + owens_t(k, (h - r * k) / (k * s))
    tail = chance < _TAIL
    logs = np.log(np.where(tail, 1, chance))
    if tail.any():
        logs[tail] = _log_tail(np.minimum(h, k)[tail], np.maximum(h, k)[tail], r[tail], s[tail])
    return logs


def _log_tail(h: Floats, k: Floats, r: Floats, s: Floats) -> Floats:
    """Integrates phi(x) Phi((k - r x) / s) up to h, below which it decays almost exponentially."""
    edge = (k - r * h) / s
    rate = -h - r / s * np.exp(log_density(edge) - log_ndtr(edge))
    x = h - _NODES[:, None] / rate
    terms = log_density(x) + log_ndtr((k - r * x) / s) + (_NODES + np.log(_WEIGHTS))[:, None]
    return logsumexp(terms, axis=0) - np.log(rate)


class Likelihood:
    """The two equations for one sample, with ``instruments`` shaped (rows, instruments).

    Coefficients are one vector on the scale of ``columns``: the treatment equation's (controls,
    then instruments), then the outcome equation's (controls, then the treatment).

    Attributes
    ----------
    start : the two separate probits, which are the maximum at rho = 0
    separated : (rows,) bool, the rows that either equation predicts perfectly
    certainty : (rows,) added to the outcome's index, it takes a perfectly predicted row to its
        limit, where no finite effect of the treatment changes the outcome
    population : whose average effect ``effect`` gives
    """

    def __init__(
        self, sample: Sample, instruments: Floats | None = None, population: str = "all"
    ) -> None:
        self.sample, self.population = sample, population
        outcome = sample.once(outcome_probit)
        self.controls = len(sample.controls)
        self.instruments = 0 if instruments is None else instruments.shape[1]
        parts = [sample.terms[:, sample.controls[1:] - 1], instruments, sample.treatment]
        self.columns = Columns(
            np.column_stack([part for part in parts if part is not None]), sample.weights
        )
        self.split = self.controls + self.instruments
        self._first = np.arange(self.split)
        self._second = np.append(np.arange(self.controls), self.split)
        if len(independent(self.columns.gram, self._first + 1)) <= self.split:
            raise NotApplicable(
                "The instrument repeats the covariates or the treatment. Choose another column."
            )
        require_cases(sample.treatment, self.split, "treatment")
        selection = probit(self.columns, self._first, sample.treatment)
        if selection.separated.mean() > 0.5:
            raise NotApplicable(
                "The treatment is predicted perfectly in most rows, so its equation has no finite "
                "fit. Leave out the columns that reveal the treatment."
            )
        self.start = np.concatenate([selection.coefficients, outcome.coefficients])
        self.separated = selection.separated | outcome.separated
        self.certainty = 100 * np.sign(outcome.index) * outcome.separated
        self._left, self._right = (self.columns.matrix[:, at] for at in (self._first, self._second))
        self._ridge = block_diag(*(penalty(self.columns, at) for at in (self._first, self._second)))
        self._signs = 2 * sample.treatment - 1, 2 * sample.response - 1

    def outcome_index(self, coefficients: Floats, treatment: int) -> Floats:
        """With every row's treatment set to 0 or 1."""
        own = coefficients[self.split :]
        return self._right[:, :-1] @ own[:-1] + self._level(treatment) * own[-1] + self.certainty

    def _level(self, treatment: int) -> float:
        return self._right[:, -1].max() if treatment else self._right[:, -1].min()

    def effect(self, at: Floats) -> tuple[float, Floats, Floats]:
        """The population's risk difference, its gradient in ``at``, and each row's score for it.

        It is a ratio of sums over rows: the chance of being in the population and having the event
        if treated, less the same if untreated, over the chance of being in the population.
        """
        coefficients, rho = at[:-1], at[-1]
        h, spread = self.treatment_index(coefficients), np.sqrt(1 - rho**2)
        k = np.array([self.outcome_index(coefficients, treatment) for treatment in (0, 1)])
        side = {"all": 0, "treated": 1, "controls": -1}[self.population]
        inside, joint, by_k = np.ones(len(h)), ndtr(k), np.exp(log_density(k))
        if side:
            inside, joint = ndtr(side * h), np.exp(log_orthant(side * h, k, side * rho))
            by_k *= ndtr(side * (h - rho * k) / spread)
        shares = self.sample.weights / (self.sample.weights @ inside)
        value = float(shares @ (joint[1] - joint[0]))
        # Only the chance of being in one arm depends on the treatment's equation and on rho.
        edge, given = side * shares * np.exp(log_density(h)), (k - rho * h) / spread
        by_h = edge * (ndtr(given[1]) - ndtr(given[0]) - value)
        by_rho = edge @ (np.exp(log_density(given[1])) - np.exp(log_density(given[0]))) / spread
        gradient = np.append(self._stack(by_h, shares * (by_k[1] - by_k[0])), by_rho)
        gradient[-2] = shares @ (self._level(1) * by_k[1] - self._level(0) * by_k[0])
        return value, gradient, shares * (joint[1] - joint[0] - value * inside)

    def scores(self, at: Floats, directions: Floats) -> Floats:
        """Each row's weighted gradient at ``at``, times each column of ``directions``."""
        t, y = self._signs
        dh, dk, dr = self._rows(at)[-3:]
        first, second = directions[: self.split], directions[self.split : -1]
        scores = (t * dh) * (self._left @ first).T + (y * dk) * (self._right @ second).T
        return (self.sample.weights * (scores + np.outer(directions[-1], t * y * dr))).T

    def treatment_index(self, coefficients: Floats) -> Floats:
        return self._left @ coefficients[: self.split]

    def log_likelihood(self, coefficients: Floats, value: float) -> float:
        """The ``value`` that ``evaluate`` gave, without the penalty."""
        return float(value + coefficients @ self._ridge @ coefficients / 2)

    def _rows(self, at: Floats) -> tuple[Floats, ...]:
        """Each row's likelihood is P(U < h, V < k) at correlation r. Gives h, k and r; each limit
        given the other, a and b; the log-likelihood; and its derivatives in h, k and r."""
        coefficients, rho = at[:-1], at[-1]
        t, y = self._signs
        h = t * self.treatment_index(coefficients)
        k = y * (self._right @ coefficients[self.split :])
        r, s = t * y * rho, np.sqrt(1 - rho**2)
        blocks = np.array_split(np.array([h, k, r]), 1 + len(h) // _ROWS_PER_TASK, axis=1)
        logs = np.concatenate(in_threads(lambda block: log_orthant(*block), blocks))
        a, b = (k - r * h) / s, (h - r * k) / s
        dh = np.exp(log_density(h) + log_ndtr(a) - logs)
        dk = np.exp(log_density(k) + log_ndtr(b) - logs)
        dr = np.exp(log_density(h) + log_density(a) - logs) / s
        return h, k, r, a, b, logs, dh, dk, dr

    def evaluate(self, at: Floats) -> Point | None:
        """The weighted log-likelihood and its derivatives in the coefficients and, last, rho."""
        coefficients, rho = at[:-1], at[-1]
        if abs(rho) > LARGEST_RHO:
            return None
        (t, y), w, s = self._signs, self.sample.weights, np.sqrt(1 - rho**2)
        h, k, r, a, b, logs, dh, dk, dr = self._rows(at)

        curvatures = -dh * (h + dh) - r * dr, -dk * (k + dk) - r * dr, t * y * (dr - dh * dk)
        hh, kk, hk = in_threads(self.columns.weighted, curvatures)
        first, second = self._first, self._second
        hh, kk, hk = hh[np.ix_(first, first)], kk[np.ix_(second, second)], hk[np.ix_(first, second)]
        with_rho = self._stack(-w * y * dr * (b / s + dh), -w * t * dr * (a / s + dk))
        rr = (w * dr) @ ((r + h * k - r * (h**2 + a**2)) / s**2 - dr)

        pull = self._ridge @ coefficients
        inner = np.block([[hh, hk], [hk.T, kk]]) - self._ridge
        return Point(
            at,
            (w * logs).sum() - coefficients @ pull / 2,
            np.append(self._stack(w * t * dh, w * y * dk) - pull, (w * t * y) @ dr),
            np.block([[inner, with_rho[:, None]], [with_rho, rr]]),
        )

    def _stack(self, first: Floats, second: Floats) -> Floats:
        return np.concatenate([first @ self._left, second @ self._right])
