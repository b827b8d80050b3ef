"""The comparison in words and tables. All of it is plain text that may hold users' names."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from forecause_core.measures import Measure, decimals_to_show, with_minus
from forecause_core.methods.comparison import OURS
from forecause_core.methods.finding import Finding, Threshold
from forecause_core.numerics.estimate import Estimate
from forecause_core.outcomes import kind_of
from forecause_core.study.study import Study
from forecause_core.wording.words import POPULATIONS


def ordered(findings: Iterable[Finding]) -> list[Finding]:
    """In reading order, whatever the order in which they finished."""
    return sorted(findings, key=lambda finding: finding.method.position)


def number(value: float) -> str:
    """Three significant digits, without an exponent unless it is tiny."""
    if not math.isfinite(value) or abs(value) < 1e-5:
        return with_minus(f"{value:z.2g}")
    return with_minus(f"{value:,.{decimals_to_show(value, 3)}f}")


def _scaled(study: Study | None) -> Measure | None:
    """The measure of the study's effects, unless they are plain numbers in the outcome's units."""
    measure = study and kind_of(study).difference
    return measure if measure and measure.scale != "units" else None


def amount(value: float, study: Study) -> str:
    """An effect that has no interval."""
    if not (measure := _scaled(study)):
        return number(value)
    decimals = min(max(1, decimals_to_show(measure.factor * value, 2)), 4)
    return measure.amount(value, decimals) + measure.unit


def figure(estimate: Estimate, study: Study) -> str:
    return measure.figure(estimate) if (measure := _scaled(study)) else number(estimate.estimate)


def interval(estimate: Estimate, study: Study | None = None) -> str:
    """Of an effect in this ``study``, or of any other quantity."""
    if measure := _scaled(study):
        return measure.interval(estimate)
    return f"{number(estimate.lower)} to {number(estimate.upper)}"


def effect(estimate: Estimate, study: Study) -> str:
    return f"{figure(estimate, study)} (95% interval {interval(estimate, study)})"


def level(threshold: Threshold) -> str:
    return "none" if threshold.value is None else number(threshold.value)


def subject(study: Study, findings: Iterable[Finding] = ()) -> str:
    """Only our own finding knows which of an ordered outcome's levels its effect is for."""
    event = study.outcome.name
    if follow_up := study.follow_up:
        event += f" by {follow_up.column} {follow_up.horizon:,.6g}"
    event = next(
        (f.detail.fit.event_name for f in findings if f.method == OURS and f.detail), event
    )
    return f"the effect of {study.treatment.name} on {kind_of(study).prefix}{event}"


def ratio_sentence(finding: Finding) -> str:
    if not (ratio := finding.ratio):
        return ""
    value = f"{number(ratio.value.estimate)} (95% interval {interval(ratio.value)})"
    return f"{finding.method.title} gives a {ratio.name} of {value}."


def population(findings: Iterable[Finding]) -> str:
    """The population that was asked for, if any method could estimate for it."""
    return next((each.population for each in findings if each.population != "all"), "all")


def headline(findings: Sequence[Finding], study: Study) -> str:
    """The population's adjusted estimates, the confounding that they allow for, and the design."""
    whom = population(findings)
    adjusted = [each for each in ordered(findings) if each.effect and each.method.adjusts]
    adjusted = [each for each in adjusted if each.population == whom]
    effects = [each.effect for each in adjusted if each.effect]
    lead = f"For {POPULATIONS[whom]}, {_range(effects, study, subject(study, findings))}"
    allowing = [f"{each.method.title} ({each.variant})" for each in adjusted if each.confounded]
    confounding = "Hidden confounding is assumed absent." if adjusted else ""
    if allowing:
        confounding = f"Hidden confounding is allowed for only by {' and '.join(allowing)}."
    ratios = map(ratio_sentence, ordered(findings))
    return " ".join(filter(None, [lead, *ratios, confounding, _design(study)]))


def _design(study: Study) -> str:
    sampling = study.sampling
    if sampling.is_simple:
        return ""
    weighted = "" if sampling.weights is None else "Estimates are weighted. "
    return (
        f"{weighted}Intervals rest on {sampling.unit_count:,} independent units, with "
        f"{sampling.degrees_of_freedom:,} degrees of freedom."
    )


def _range(effects: Sequence[Estimate], study: Study, what: str) -> str:
    """How far the estimates spread, and how many of their intervals exclude zero."""
    if not effects:
        return f"no method has an adjusted estimate of {what}."
    if len(effects) == 1:
        return f"one method puts {what} at {effect(effects[0], study)}."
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
    span = f"{figure(lowest, study)} and {figure(highest, study)}"
    return f"{len(effects)} adjusted estimates put {what} between {span}. {verdict}"


def title(finding: Finding, findings: Iterable[Finding]) -> str:
    """The method's name, and whom its result is for where that is not who was asked for."""
    differs = not finding.reason and finding.population != population(findings)
    return finding.method.title + (f", for {POPULATIONS[finding.population]}" if differs else "")


def title_with_variant(finding: Finding, findings: Iterable[Finding]) -> str:
    return title(finding, findings) + (f" ({finding.variant})" if finding.variant else "")


def effects_table(findings: Sequence[Finding], study: Study) -> pd.DataFrame:
    """A row for each method that estimates the effect, or its reason for not doing so."""
    rows = []
    for each in ordered(findings):
        if "effect" not in each.method.gives:
            continue
        name, remark = title_with_variant(each, findings), each.reason or each.method.assumes
        if each.effect:
            rows.append([name, figure(each.effect, study), interval(each.effect, study), remark])
        if ratio := each.ratio:
            name = f"{each.method.title} ({ratio.name})"
            rows.append([name, number(ratio.value.estimate), interval(ratio.value), remark])
        elif not each.effect:
            rows.append([name, each.status, "", remark])
    return pd.DataFrame(rows, columns=["Method", "Effect", "95% interval", "Assumes"])


def thresholds_table(findings: Sequence[Finding]) -> pd.DataFrame:
    """Each method's answers to "how much would it take?", forecause's first."""
    rows = []
    for each in sorted(ordered(findings), key=lambda finding: finding.method != OURS):
        if each.reason and "threshold" in each.method.gives:
            rows.append([each.method.title, "", each.status, each.reason])
        rows += [[title(each, findings), t.measure, level(t), t.meaning] for t in each.thresholds]
    return pd.DataFrame(rows, columns=["Method", "Measure", "Value", "Meaning"])


def notes(findings: Iterable[Finding]) -> list[str]:
    """Each note once, after the methods that it is about."""
    titles = defaultdict(list)
    for each in ordered(findings):
        for note in each.notes:
            titles[note].append(each.method.title)
    return [f"{', '.join(methods)}: {note}" for note, methods in titles.items()]


def to_dict(findings: Sequence[Finding], study: Study) -> dict[str, Any]:
    """For JSON. Effects are risk differences, not percentage points."""
    return {
        "rows_used": study.rows,
        "independent_units": study.sampling.unit_count,
        "population": population(findings),
        "scale": kind_of(study).difference.key,
        "headline": headline(findings, study),
        "methods": {each.method.key: each.to_dict() | _extras(each) for each in ordered(findings)},
    }


def _extras(finding: Finding) -> dict[str, Any]:
    return finding.method.extras(finding.detail) if finding.method.extras and finding.detail else {}
