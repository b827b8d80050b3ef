"""How strongly treatment selects on a continuous outcome (Franks, D'Amour and Feller, 2019)."""

import math
from dataclasses import asdict, dataclass
from numbers import Real

import numpy as np
from scipy.special import logit

from forecause_core.errors import ForecauseError
from forecause_core.fitting.continuous import ContinuousFit
from forecause_core.fitting.draws import Fit

LOGISTIC_VARIANCE = math.pi**2 / 3
# How far sliders, curves and the search for a tipping point go.
MAX_SHARE = 0.5


@dataclass(frozen=True)
class Selection:
    """How the log-odds of treatment rise with each potential outcome, given the covariates.

    Positive values lower the effect. All zero is no hidden confounding.

    Attributes
    ----------
    gamma_control, gamma_treated : for each unit of the outcome if untreated, and if treated; in a
        two-part fit, for each unit of the log of a positive outcome
    omega_control, omega_treated : for that outcome being above zero, in a two-part fit
    """

    gamma_control: float = 0.0
    gamma_treated: float = 0.0
    omega_control: float = 0.0
    omega_treated: float = 0.0

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not isinstance(value, Real) or not math.isfinite(value):
                raise ForecauseError(f"{name} must be a finite number, not {value!r}.")
            object.__setattr__(self, name, float(value) + 0.0)

    @classmethod
    def from_shares(
        cls, fit: Fit, control: float = 0.0, treated: float = 0.0, zero: float = 0.0
    ) -> "Selection":
        """From signed shares of the variance in treatment that the covariates leave unexplained.

        ``zero`` is the share for being above zero, in each arm of a two-part fit.
        """
        units = _units(require_continuous(fit))
        if zero and len(units) == 2:
            raise ForecauseError(NO_ZERO_PART)
        shares = (control, treated, zero, zero)
        return cls(*(_strength(share) * unit for share, unit in zip(shares, units, strict=False)))

    @classmethod
    def throughout(cls, fit: Fit, share: float) -> "Selection":
        """The same signed share for every parameter that the fit has."""
        return cls.from_shares(fit, share, share, share * require_continuous(fit).two_part)

    def shares(self, fit: Fit) -> dict[str, float]:
        """The signed share that each of this fit's parameters stands for."""
        pairs = zip(asdict(self).items(), _units(require_continuous(fit)), strict=False)
        return {name: value * abs(value) / (value**2 + unit**2) for (name, value), unit in pairs}

    def describe(self) -> str:
        given = [f"{name} {value:.3g}" for name, value in asdict(self).items() if value]
        return ", ".join(given).replace("-", "−") or "no hidden confounding"

    def tilts(self, arm: int) -> tuple[float, float]:
        """The exponents that carry an arm's amount, and its zero part, to the other arm's rows."""
        if arm == 0:
            return -self.gamma_treated, -self.omega_treated
        return self.gamma_control, self.omega_control


NO_ZERO_PART = (
    "This fit has no zero part to select on. Leave that at 0, or fit with the two-part "
    "distribution."
)


def require_continuous(fit: object) -> ContinuousFit:
    if not isinstance(fit, ContinuousFit):
        raise ForecauseError(
            "A Selection is for the fit of a continuous outcome. For a yes/no outcome, give a "
            "density such as Normal(sd=0.5)."
        )
    return fit


def _strength(share: float) -> float:
    if not -1 < share < 1:
        raise ForecauseError(f"A share must lie between -1 and 1, not {share}. Give 0.05 for 5%.")
    return math.copysign(math.sqrt(abs(share) / (1 - abs(share))), share)


def _units(fit: ContinuousFit) -> list[float]:
    """Each parameter's size at a share of one half: the paper's equation 18."""

    def make() -> list[float]:
        variances = [fit.residuals[arm].variance.mean() for arm in (1, 0)]
        if fit.two_part:
            chances = (fit.means[1 + arm][fit.seen_in(arm)] for arm in (1, 0))
            variances += [np.mean(p * (1 - p)) for p in chances]
        total = logit(fit.mean_propensity).var(ddof=1) + LOGISTIC_VARIANCE
        return [math.sqrt(total / variance) for variance in variances]

    return fit.derived("selection units", make)
