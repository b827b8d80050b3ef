"""Who is affected, in words."""

from forecause_core.reporting import words
from forecause_core.sensitivity.groups import group_measures
from forecause_core.sensitivity.subgroups import Subgroups

EXPLORATORY = (
    "These subgroups are exploratory: the same data chose them and measured them. A risk "
    "difference also varies with the underlying risk, even when the treatment acts alike on "
    "everyone. Confirm a subgroup on other data before you rely on it."
)
EXPLORATORY_MEANS = (
    "These subgroups are exploratory: the same data chose them and measured them. Confirm a "
    "subgroup on other data before you rely on it."
)


def sampled(most: int) -> str:
    return (
        f"To keep up with the sliders, each group's figure on this page comes from a random sample "
        f'of up to {most:,} of its rows. Before you quote one, switch on "Use every row" or '
        "download the report."
    )


def headline(found: Subgroups) -> str:
    study, measure = found.effects.fit.require_study(), found.measure
    subject = f"The {group_measures(found.effects)[measure]} for {words.named(study.outcome)}"
    top, bottom = found.leaves[0], found.leaves[-1]
    if top is bottom:
        return f"{subject} is {words.with_interval(top.effect, measure)}; no subgroup stands out."
    sentence = (
        f"{subject} runs from {words.figure(bottom.effect, measure)} where {bottom.name}, to "
        f"{words.figure(top.effect, measure)} where {top.name}."
    )
    return sentence + (" That gap could be chance." if found.gap.covers(0) else "")
