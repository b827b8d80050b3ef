"""Selection on observables as a guide to that on unobservables (Altonji, Elder, Taber 2005)."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from forecause_core.methods.biprobit import Biprobit, Profile, biprobit, summarise
from forecause_core.methods.finding import Finding, Method, Threshold
from forecause_core.methods.probit import outcome_probit, probit
from forecause_core.methods.sample import NotApplicable, Sample
from forecause_core.numerics.newton import Point, maximise
from forecause_core.support.arrays import Floats
from forecause_core.support.errors import ForecauseError


@dataclass(frozen=True)
class ImpliedBias:
    """The treatment's ``coefficient``, and the ``bias`` that equal selection would put in it.

    Both are on the probit's scale for a yes/no outcome, where the ``set_aside`` rows whose outcome
    the covariates predict perfectly are left out: their index is infinite.
    """

    coefficient: float
    bias: float
    set_aside: int = 0

    @property
    def ratio(self) -> float:
        """Selection on unobservables, over that on observables, that explains the estimate."""
        return self.coefficient / self.bias


@dataclass(frozen=True)
class Altonji:
    """``equal`` is the equal-selection bivariate probit, or else ``unsolved`` says why not.

    It is slow, and is solved when first asked for.
    """

    implied: ImpliedBias
    sample: Sample = field(repr=False)

    @property
    def equal(self) -> Biprobit | None:
        return self.sample.once(_equal_or_why_not)[0]

    @property
    def unsolved(self) -> str:
        return self.sample.once(_equal_or_why_not)[1]

    def to_dict(self) -> dict[str, Any]:
        equal = self.equal
        return {"equal_selection": equal and {"rho": equal.rho.estimate, **equal.effect.to_dict()}}


def implied_bias(sample: Sample, fixed: Collection[str] = ()) -> ImpliedBias:
    """By probit for a yes/no outcome, otherwise by least squares net of ``fixed`` covariates."""
    short, long = sample.short_and_long(sample.terms_of(fixed))
    if not sample.yes_no:
        bias = long.yy * (short.ty - long.ty) / ((short.yy - long.yy) * long.tt)
        return ImpliedBias(long.slope, bias)
    if fixed:
        raise ForecauseError("A probit cannot partial covariates out. Leave `fixed` empty.")
    coefficient = sample.once(outcome_probit).coefficients[-1] / sample.columns.scale[-2]
    null = probit(sample.columns, sample.controls, sample.response)
    kept = ~null.separated
    weights = sample.weights * kept
    (variance, covariance), _ = np.cov(null.index, sample.treatment, ddof=0, aweights=weights)
    if variance < 1e-8:
        raise NotApplicable(
            "The covariates say nothing about the outcome beyond the rows that they predict "
            "perfectly. Add covariates to compare with."
        )
    tau = sample.sums(gram=sample.columns.weighted(kept.astype(float))).tt / weights.sum()
    return ImpliedBias(float(coefficient), float(covariance / (variance * tau)), int((~kept).sum()))


def equal_selection(profile: Profile) -> Biprobit | None:
    """The maximum with rho = Cov(X'b, X'g) / Var(X'g), or None if that drives |rho| to 1."""
    model, size = profile.model, profile.model.controls
    if model.instruments or size < 2:
        raise ForecauseError("Equal selection needs covariates and no instrument. Refit that way.")
    gram = model.columns.weighted(~model.separated)[:size, :size]
    gram /= gram[0, 0]
    spread = gram - np.outer(gram[0], gram[0])

    def objective(at: Floats) -> Point | None:
        rho = _implied_rho(at, spread)
        full = model.evaluate(np.append(at, rho.value))
        if full is None:
            return None
        chain = np.vstack([np.eye(len(at)), rho.gradient])
        hessian = chain.T @ full.hessian @ chain + full.gradient[-1] * rho.hessian
        return Point(at, full.value, full.gradient @ chain, hessian)

    # Start wherever the profile comes closest to meeting the constraint, moved to meet it.
    gaps = profile.rhos - [_implied_rho(at, spread).value for at in profile.coefficients]
    distance = np.pad(np.abs(gaps), 1, constant_values=np.inf)
    tops = []
    for j in np.flatnonzero(distance[1:-1] <= np.minimum(distance[:-2], distance[2:])):
        start = profile.coefficients[j].copy()
        slopes = start[size + 1 : -1]
        start[:size] += gaps[j] * np.append(-gram[0, 1:] @ slopes, slopes)
        tops.append(maximise(objective, start))
    top = max(filter(None, tops), key=lambda point: point.value, default=None)
    if top is None:
        return None
    rho = _implied_rho(top.at, spread)
    return summarise(model, top, rho.value, rho.gradient)


def _implied_rho(at: Floats, spread: Floats) -> Point:
    """b'Sg / g'Sg and its derivatives in (b, g, alpha), with S the controls' covariance."""
    b, g = np.split(at[:-1], 2)
    scaled = spread / (g @ spread @ g)
    by_b = scaled @ g
    rho = float(b @ by_b)
    by_g = scaled @ b - 2 * rho * by_b
    bg = scaled - 2 * np.outer(by_b, by_b)
    gg = -2 * (rho * scaled + np.outer(by_b, by_g) + np.outer(by_g, by_b))
    hessian = np.pad(np.block([[np.zeros_like(bg), bg], [bg, gg]]), (0, 1))
    return Point(at, rho, np.concatenate([by_b, by_g, [0.0]]), hessian)


def assess(sample: Sample, fixed: Collection[str] = ()) -> Finding:
    implied = implied_bias(sample, () if sample.yes_no else fixed)
    meaning = (
        "How many times as strong as selection on the covariates the selection on unobservables "
        "must be to produce the whole estimate."
    )
    if implied.ratio < 0:
        meaning += " It is negative: the two would have to run in opposite directions."
    notes = list(sample.absorbed_notes)
    if implied.set_aside:
        notes.append(
            f"The ratio leaves out {implied.set_aside:,} rows whose outcome the covariates "
            "predict perfectly."
        )
    if fixed and sample.yes_no:
        notes.append("A probit cannot partial covariates out, so all of them are compared with.")
    threshold = Threshold("ratio", "Implied-bias ratio", implied.ratio, meaning)
    detail = Altonji(implied, sample)
    return Finding(METHOD, thresholds=(threshold,), notes=tuple(notes), detail=detail)


def _equal_or_why_not(sample: Sample) -> tuple[Biprobit | None, str]:
    if not sample.yes_no:
        return None, "For a continuous outcome it is Oster's estimate at delta = 1 and Rmax = 1."
    try:
        equal = equal_selection(sample.once(biprobit, None, "all"))
    except NotApplicable as error:
        return None, str(error)
    except np.linalg.LinAlgError:
        return None, "The likelihood is flat there. Use fewer covariates."
    return equal, "" if equal else "The constraint drives rho to 1 or -1, so it has no solution."


METHOD = Method(
    "altonji",
    "Altonji-Elder-Taber",
    "The covariates are like a random draw from everything that drives the outcome.",
    lambda given: given.sample.once(assess, given.options.fixed),
    outcomes=("yes_no", "continuous"),
    designs=("weights", "clusters", "within"),
    reads=("fixed",),
    gives=("threshold",),
    position=7,
    extras=Altonji.to_dict,
)
