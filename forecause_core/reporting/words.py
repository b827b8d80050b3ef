"""Numbers and roles as a reader would say them. All results are plain text, never markup."""

import math

from forecause_core.data.study import Role, Study
from forecause_core.estimate import Estimate
from forecause_core.sensitivity.effects import no_effect

POPULATIONS = {"all": "all rows", "treated": "the treated", "controls": "the controls"}
_PLAIN_YES = {"1", "yes", "true", "y"}


def named(role: Role) -> str:
    """The active level: "smoker" for smoker = yes, but "arm = drug" where the level matters."""
    if role.active is None or role.active.casefold() in _PLAIN_YES:
        return role.column
    return f"{role.column} = {role.active}"


def levels(study: Study) -> str:
    """Which level counts as treated and which as the event."""
    return " ".join(
        f'{title}: {role.column} is "{role.active}" rather than "{role.reference}".'
        if role.active is not None
        else f"Outcome: {role.column}."
        for title, role in [("Treated", study.treatment), ("Event", study.outcome)]
    )


def is_ratio(measure: str) -> bool:
    return measure.endswith("ratio")


def in_units(measure: str) -> bool:
    """Whether it is in a continuous outcome's own units."""
    return measure.startswith("mean_") and not is_ratio(measure)


def amount(value: float, measure: str, decimals: int | None = None) -> str:
    """A difference in signed percentage points, a risk in percent, a ratio, or a mean."""
    if in_units(measure):
        decimals = _decimals(value, 3) if decimals is None else decimals
        sign = "+" if measure == "mean_difference" and round(value, decimals) else ""
        return f"{value:{sign}z,.{decimals}f}".replace("-", "−")
    decimals = 1 if decimals is None else decimals
    if is_ratio(measure):
        digits = f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}".rstrip(".")
        return digits.replace("-", "−")
    points = round(100 * value, decimals) + 0.0
    if measure != "risk_difference":
        return f"{points:.{decimals}f}%"
    return f"{points:+.{decimals}f}".replace("-", "−") if points else f"{0:.{decimals}f}"


def _decimals(value: float, digits: int) -> int:
    return max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0


def decimals_for(estimate: Estimate, measure: str = "risk_difference") -> int:
    """Enough decimals, of a percentage point or of the outcome, to show the interval's width."""
    if in_units(measure):
        return _decimals(estimate.upper - estimate.lower or estimate.estimate, 2)
    width = 100 * (estimate.upper - estimate.lower)
    return min(max(1, 1 - math.floor(math.log10(width))), 4) if width > 1e-4 else 1


def figure(estimate: Estimate, measure: str) -> str:
    return amount(estimate.estimate, measure, decimals_for(estimate, measure)) + unit(measure)


def interval(estimate: Estimate, measure: str) -> str:
    limits = (estimate.lower, estimate.upper)
    return " to ".join(amount(limit, measure, decimals_for(estimate, measure)) for limit in limits)


def with_interval(estimate: Estimate, measure: str) -> str:
    return f"{figure(estimate, measure)} (95% interval {interval(estimate, measure)})"


def unit(measure: str) -> str:
    return " points" if measure == "risk_difference" else ""


def percent(share: float) -> str:
    if 0 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def strength(sd: float, rho: float | None) -> str:
    return f"SD {sd:.2f} (rho {round(rho or 0, 2) + 0.0:.2f})".replace("-", "−")


def pushing(study: Study, direction: str) -> str:
    """What a confounder does in this direction, as a clause."""
    treatment, outcome = named(study.treatment), named(study.outcome)
    if direction == "same":
        return f"makes both {treatment} and {outcome} more likely"
    return f"makes {treatment} more likely and {outcome} less likely"


def cell(estimate: Estimate, measure: str) -> str:
    return f"{figure(estimate, measure)} ({interval(estimate, measure)})"


def goal(threshold: float, measure: str) -> str:
    """A threshold as the user typed it."""
    if threshold == no_effect(measure):
        return "no effect"
    scaled = 100 * threshold if measure == "risk_difference" else threshold
    return f"{scaled:g}{unit(measure)}".replace("-", "−")
