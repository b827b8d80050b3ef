"""The one kind of result that every method gives."""

from dataclasses import dataclass, field
from typing import Any, Literal

from scipy.special import ndtri

from forecause_core.errors import ForecauseError
from forecause_core.estimate import TAILS, Estimate

CRITICAL = float(ndtri(TAILS[1]))


class NotApplicable(ForecauseError):
    """The method has no answer for this study. The message says why."""


@dataclass(frozen=True)
class Method:
    """A method's name in code and in print, what it assumes, and which questions it answers."""

    key: str
    title: str
    assumes: str
    gives_effect: bool = False
    gives_threshold: bool = False


@dataclass(frozen=True)
class Threshold:
    """An answer to "how much would it take?". ``value`` is None where no amount would do."""

    key: str
    measure: str
    value: float | None
    meaning: str


@dataclass(frozen=True)
class Finding:
    """What one method says about one study.

    Attributes
    ----------
    effect : the average effect over all rows, as a risk difference or in the outcome's units
    variant : which form of the method gave ``effect``
    notes : cautions that belong beside the numbers
    detail : the method's own result, for its charts
    confounded : whether ``effect`` allows for some hidden confounding
    reason : why there are no numbers, unless ``status`` is "done"
    """

    method: Method
    effect: Estimate | None = None
    variant: str = ""
    thresholds: tuple[Threshold, ...] = ()
    notes: tuple[str, ...] = ()
    detail: Any = field(default=None, repr=False, compare=False)
    confounded: bool = False
    status: Literal["done", "not applicable", "failed"] = "done"
    reason: str = ""

    def to_dict(self) -> dict[str, Any]:
        return {
            "title": self.method.title,
            "assumes": self.method.assumes,
            "status": self.status,
            "reason": self.reason or None,
            "variant": self.variant or None,
            "effect": self.effect.to_dict() if self.effect else None,
            "thresholds": {threshold.key: threshold.value for threshold in self.thresholds},
            "notes": list(self.notes),
        }


def wald(value: float, error: float, critical: float = CRITICAL) -> Estimate:
    """The 95% interval of an estimate with this standard error."""
    return Estimate(float(value), float(value - critical * error), float(value + critical * error))
