"""Bivariate probit with an endogenous treatment: at a fixed rho, profiled over rho, or free."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline
from scipy.special import ndtr

from forecause_core.methods.bivariate import Likelihood, require_rho
from forecause_core.methods.sample import NotApplicable, Sample, wald
from forecause_core.numerics.estimate import Estimate
from forecause_core.numerics.newton import Point, maximise
from forecause_core.support.arrays import Floats
from forecause_core.support.errors import ForecauseError
from forecause_core.support.threads import one_blas_thread

GRID = np.arange(-9, 10) / 10
# The likelihood-ratio test at 5% accepts any rho within this much of the highest log-likelihood.
TOLERATED_DROP = wald(0, 1).upper ** 2 / 2


@dataclass(frozen=True, eq=False)
class Biprobit:
    """One maximum of the likelihood.

    Intervals come from the observed information or, under a design, from the sandwich.

    Attributes
    ----------
    rho : the errors' correlation; its interval has no width where it was held fixed
    coefficient : alpha, the treatment's shift in the outcome's latent score
    coefficient_error : alpha's standard error
    effect : the risk difference averaged over the likelihood's population
    treatment_index, outcome_index : (rows,) mean latent scores, the outcome's without treatment
    instrument_strength : the instruments' Wald statistic in the treatment equation, per instrument
    """

    rho: Estimate
    coefficient: Estimate
    coefficient_error: float
    effect: Estimate
    log_likelihood: float
    instrument_strength: float | None
    treatment_index: Floats = field(repr=False)
    outcome_index: Floats = field(repr=False)

    @property
    def row_effects(self) -> Floats:
        return ndtr(self.outcome_index + self.coefficient.estimate) - ndtr(self.outcome_index)


def summarise(model: Likelihood, top: Point, rho: float, rho_gradient: Floats | None) -> Biprobit:
    """Read a maximum whose argument starts with the coefficients, and on which rho may depend."""
    size = len(model.start)
    coefficients, at = top.at[:size], np.append(top.at[:size], rho)
    chain = np.eye(size + 1, len(top.at))  # From the maximum's argument to ``at``.
    chain[-1] = 0 if rho_gradient is None else rho_gradient
    inverse = chain @ np.linalg.inv(-top.hessian) @ chain.T
    effect, gradient, row_scores = model.effect(at)
    # The covariance of the effect, alpha, rho and the instruments' coefficients, in that order.
    instruments = np.arange(model.controls, model.split)
    wanted = np.column_stack([gradient, np.eye(size + 1)[:, [size - 1, size, *instruments]]])
    covariance = wanted.T @ inverse @ wanted
    if not model.sample.sampling.is_simple:
        scores = model.scores(at, inverse @ wanted)
        scores[:, 0] += row_scores  # In the population that was sampled, the covariates vary too.
        covariance = model.sample.covariance(scores)
    unit, freedom = model.columns.scale[-1], model.sample.design_freedom
    effect_error, alpha_error, rho_error = np.sqrt(np.diag(covariance)[:3]) / [1, unit, 1]

    correlation = Estimate(rho, rho, rho)
    if rho_gradient is not None:
        fisher = wald(np.arctanh(rho), rho_error / (1 - rho**2), freedom)
        correlation = Estimate(rho, float(np.tanh(fisher.lower)), float(np.tanh(fisher.upper)))
    strength = None
    if model.instruments:
        z = coefficients[instruments]
        # With fewer clusters than instruments their covariance is singular.
        strength = float(z @ np.linalg.pinv(covariance[3:, 3:]) @ z / model.instruments)
    return Biprobit(
        correlation,
        wald(coefficients[-1] / unit, alpha_error, freedom),
        float(alpha_error),
        wald(effect, effect_error, freedom),
        model.log_likelihood(coefficients, top.value),
        strength,
        model.treatment_index(coefficients),
        model.outcome_index(coefficients, 0),
    )


@dataclass(frozen=True, eq=False)
class Profile:
    """The maximum at each of ``rhos``. ``coefficients`` is (rhos, coefficients)."""

    model: Likelihood = field(repr=False)
    rhos: Floats
    log_likelihoods: Floats
    effects: tuple[Estimate, ...]
    coefficients: Floats = field(repr=False)

    def at(self, rho: float) -> Biprobit:
        """The exact maximum with rho held fixed, a Newton step or two from the profile."""
        require_rho(rho)
        with one_blas_thread():
            return self._at(float(rho))

    @cached_property
    def _at(self) -> Callable[[float], Biprobit]:
        return lru_cache(maxsize=4)(self._solve)

    def _solve(self, rho: float) -> Biprobit:
        top = _with_rho_fixed(self.model, rho, self._path(np.clip(rho, *self.rhos[[0, -1]])))
        return summarise(self.model, top, float(rho), None)

    @cached_property
    def free(self) -> Biprobit | None:
        """The maximum over rho as well, or None if it lies at rho = 1 or -1.

        Without an instrument this rests on the normal shape alone, and is not evidence.
        """
        best = np.argmax(self.log_likelihoods)
        top = maximise(self.model.evaluate, np.append(self.coefficients[best], self.rhos[best]))
        if top is None or np.linalg.eigvalsh(top.hessian)[-1] >= 0:
            return None
        return summarise(self.model, top, float(top.at[-1]), np.eye(len(top.at))[-1])

    @cached_property
    def tipping_rho(self) -> float | None:
        """The rho nearest zero at which the treatment's coefficient is zero."""
        roots = CubicSpline(self.rhos, self.coefficients[:, -1]).roots(extrapolate=False)
        return float(min(roots, key=abs)) if len(roots) else None

    @cached_property
    def curve(self) -> tuple[Floats, Floats]:
        """A fine grid of rho, and how far the log-likelihood there is below its highest."""
        rhos = np.linspace(self.rhos[0], self.rhos[-1], 361)
        heights = CubicSpline(self.rhos, self.log_likelihoods)(rhos)
        return rhos, heights - heights.max()

    @property
    def is_testable(self) -> bool:
        """Whether likelihood-ratio tests hold, which needs independent, unweighted rows."""
        return self.model.sample.sampling.is_simple

    @property
    def plausible(self) -> tuple[float, float]:
        """The least and greatest profiled rho that a likelihood-ratio test at 5% accepts."""
        rhos, heights = self.curve
        accepted = rhos[heights >= -TOLERATED_DROP]
        return float(accepted[0]), float(accepted[-1])

    @cached_property
    def _path(self) -> CubicSpline:
        return CubicSpline(self.rhos, self.coefficients)


def biprobit(
    sample: Sample, instruments: ArrayLike | None = None, population: str = "all"
) -> Profile:
    """Profile the likelihood over rho. ``instruments`` enter the treatment equation only."""
    if instruments is None:
        return _profile(Likelihood(sample, None, population))
    values = np.asarray(instruments, dtype=float)
    if len(values) != sample.rows or not values.size or not np.isfinite(values).all():
        raise ForecauseError("An instrument needs a finite value in every row. Drop or fill gaps.")
    return _profile(Likelihood(sample, values.reshape(sample.rows, -1), population))


def _profile(model: Likelihood) -> Profile:
    """Walk out from rho = 0, extrapolating each fit's start from the fits before it."""
    found = {0.0: _with_rho_fixed(model, 0.0, model.start)}
    for side in (GRID[GRID > 0], GRID[GRID < 0][::-1]):
        for rho in side:
            near = sorted(sorted(found, key=lambda known: abs(known - rho))[:4])
            start = model.start
            if len(near) > 1:
                path = CubicSpline(np.arctanh(near), [found[known].at for known in near])
                start = path(np.arctanh(rho))
            found[rho] = _with_rho_fixed(model, rho, start)
    fits = (summarise(model, found[rho], float(rho), None) for rho in GRID)
    heights, effects = zip(*((fit.log_likelihood, fit.effect) for fit in fits), strict=True)
    coefficients = np.array([found[rho].at for rho in GRID])
    return Profile(model, GRID, np.array(heights), effects, coefficients)


def _with_rho_fixed(model: Likelihood, rho: float, start: Floats) -> Point:
    def objective(at: Floats) -> Point | None:
        full = model.evaluate(np.append(at, rho))
        return full and Point(at, full.value, full.gradient[:-1], full.hessian[:-1, :-1])

    top = maximise(objective, start, tolerance=0.01)
    if top is None:
        raise NotApplicable(
            f"The likelihood has no clear maximum at rho = {rho:g}. Use fewer covariates."
        )
    return top
