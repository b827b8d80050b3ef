"""The comparison in words and tables. All of it is plain text that may hold users' names."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from forecause_core.data.study import Study
from forecause_core.estimate import Estimate
from forecause_core.methods.altonji import Altonji
from forecause_core.methods.biprobit_finding import Reported
from forecause_core.methods.comparison import OURS
from forecause_core.methods.double_lasso import DoubleSelection
from forecause_core.methods.finding import Finding
from forecause_core.methods.oster import Oster
from forecause_core.reporting import words

_RISK = "risk_difference"
_EFFECTS = ("crude", "regression", "double_lasso", "bcf", "biprobit", "forecause")
_ORDER = (*_EFFECTS, "altonji", "oster", "robustness_value", "evalue")


def ordered(findings: Iterable[Finding]) -> list[Finding]:
    """In reading order, whatever the order in which they finished."""
    return sorted(findings, key=lambda finding: _ORDER.index(finding.method.key))


def number(value: float) -> str:
    """Three significant digits, without an exponent unless it is tiny."""
    if not math.isfinite(value) or abs(value) < 1e-5:
        return f"{value:z.2g}".replace("-", "−")
    return f"{value:,.{_decimals(value, 3)}f}".replace("-", "−")


def amount(value: float, study: Study) -> str:
    """An effect that has no interval."""
    if study.continuous:
        return number(value)
    decimals = min(max(1, _decimals(100 * value or 1, 2)), 4)
    return words.amount(value, _RISK, decimals) + words.unit(_RISK)


def figure(estimate: Estimate, study: Study) -> str:
    return number(estimate.estimate) if study.continuous else words.figure(estimate, _RISK)


def interval(estimate: Estimate, study: Study | None = None) -> str:
    """Of an effect in this ``study``, or of any other quantity."""
    if study and not study.continuous:
        return words.interval(estimate, _RISK)
    return f"{number(estimate.lower)} to {number(estimate.upper)}"


def effect(estimate: Estimate, study: Study) -> str:
    return f"{figure(estimate, study)} (95% interval {interval(estimate, study)})"


def subject(study: Study) -> str:
    target = ("" if study.continuous else "the chance of ") + words.named(study.outcome)
    return f"the effect of {words.named(study.treatment)} on {target}"


def _decimals(value: float, digits: int) -> int:
    return max(0, digits - 1 - math.floor(math.log10(abs(value))))


def headline(findings: Sequence[Finding], study: Study) -> str:
    """The range of the adjusted estimates, and how many of their intervals exclude zero."""
    effects = [each.effect for each in findings if each.effect and each.method.key != "crude"]
    if not effects:
        return f"No method has an adjusted estimate of {subject(study)}."
    if len(effects) == 1:
        return f"One method puts {subject(study)} at {effect(effects[0], study)}."
    lowest, *_, highest = sorted(effects, key=lambda each: each.estimate)
    above, below = sum(e.lower > 0 for e in effects), sum(e.upper < 0 for e in effects)
    if above and below:
        verdict = f"They disagree, with {above} clearly above zero and {below} clearly below."
    elif above + below == len(effects):
        verdict = "Every interval excludes zero."
    elif above + below:
        verdict = f"The interval excludes zero for {above + below} of them."
    else:
        verdict = "Every interval includes zero."
    if 0 < len(allowing := [each for each in findings if each.confounded]) < len(effects):
        verdict += f" Hidden confounding is allowed for in only {len(allowing)}."
    span = f"{figure(lowest, study)} and {figure(highest, study)}"
    return f"{len(effects)} adjusted estimates put {subject(study)} between {span}. {verdict}"


def effects_table(findings: Iterable[Finding], study: Study) -> pd.DataFrame:
    """A row for each method that estimates the effect, or its reason for not doing so."""
    rows = [
        [
            each.method.title + (f" ({each.variant})" if each.variant else ""),
            figure(each.effect, study) if each.effect else each.status,
            interval(each.effect, study) if each.effect else "",
            each.reason or each.method.assumes,
        ]
        for each in ordered(findings)
        if each.method.gives_effect
    ]
    return pd.DataFrame(rows, columns=["Method", "Effect", "95% interval", "Assumes"])


def thresholds_table(findings: Iterable[Finding]) -> pd.DataFrame:
    """Each method's answers to "how much would it take?", forecause's first."""
    rows = []
    for each in sorted(ordered(findings), key=lambda finding: finding.method != OURS):
        if each.reason and each.method.gives_threshold:
            rows.append([each.method.title, "", each.status, each.reason])
        for threshold in each.thresholds:
            value = "none" if threshold.value is None else number(threshold.value)
            rows.append([each.method.title, threshold.measure, value, threshold.meaning])
    return pd.DataFrame(rows, columns=["Method", "Measure", "Value", "Meaning"])


def notes(findings: Iterable[Finding]) -> list[str]:
    return [f"{each.method.title}: {note}" for each in ordered(findings) for note in each.notes]


def to_dict(findings: Sequence[Finding], study: Study) -> dict[str, Any]:
    """For JSON. Effects are risk differences, not percentage points."""
    return {
        "rows_used": study.rows,
        "scale": "mean_difference" if study.continuous else "risk_difference",
        "headline": headline(findings, study),
        "methods": {
            each.method.key: each.to_dict() | _details(each.detail) for each in ordered(findings)
        },
    }


def _details(detail: object) -> dict[str, Any]:
    if isinstance(detail, DoubleSelection):
        return {"for_outcome": detail.for_outcome, "for_treatment": detail.for_treatment}
    if isinstance(detail, Reported):
        return {
            "rho": detail.fitted.rho.to_dict(),
            "coefficient": detail.fitted.coefficient.to_dict(),
        }
    if isinstance(detail, Altonji):
        equal = detail.equal
        return {"equal_selection": equal and {"rho": equal.rho.estimate, **equal.effect.to_dict()}}
    if isinstance(detail, Oster):
        bounds = detail.bounds()
        ends = bounds and {name: end.to_dict() for name, end in vars(bounds).items()}
        return {"rmax": detail.moments.default_rmax, "bounding_set": ends}
    return {}
