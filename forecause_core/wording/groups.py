"""Who is affected, in words."""

from collections.abc import Sequence

import pandas as pd

from forecause_core.posterior import Fit
from forecause_core.sensitivity.effects import Effects, Scenario
from forecause_core.sensitivity.subgroups import Subgroups
from forecause_core.support.arrays import Indices
from forecause_core.support.memo import remembered
from forecause_core.wording import words


def exploratory(caveat: str = "") -> str:
    """``caveat`` is the outcome's own."""
    parts = [
        "These subgroups are exploratory: the same data chose them and measured them.",
        caveat,
        "Confirm a subgroup on other data before you rely on it.",
    ]
    return " ".join(filter(None, parts))


def sampled(most: int) -> str:
    return (
        f"To keep up with the sliders, each group's figure on this page comes from a random sample "
        f'of up to {most:,} of its rows. Before you quote one, switch on "Use every row" or '
        "download the report."
    )


def size(effects: Effects, rows: Indices) -> str:
    """How many of these an effect is about: "1,200 rows", or for one arm "85 treated rows"."""
    count = effects.count(rows)
    arm = {"all": "", "treated": " treated", "controls": " control"}[effects.population]
    return f"{count:,}{arm} row{'s' * (count != 1)}"


@remembered
def row_names(fit: Fit) -> pd.Series:
    """From the study's label column, or else each row's place in the file."""
    study = fit.require_study()
    if study.label is not None:
        column = study.others[study.label]
        names = column.map("{:.15g}".format) if column.dtype.kind == "f" else column.astype(str)
        return names.where(column.notna(), "(no name)").reset_index(drop=True)
    counted = fit.index + 1 if fit.index.dtype.kind == "i" else fit.index
    return "Row " + pd.Series(counted.astype(str))


def headline(found: Subgroups) -> str:
    effects, measure = found.effects, found.measure
    subject = (
        f"With {effects.assumption.brief()}, the {measure.label} for "
        f"{effects.fit.event_name}{words.AMONG[effects.population]}"
    )
    top, bottom = found.leaves[0], found.leaves[-1]
    if top is bottom:
        return f"{subject} is {measure.with_interval(top.effect)}; no subgroup stands out."
    sentence = (
        f"{subject} runs from {measure.figure(bottom.effect)} where {bottom.name}, to "
        f"{measure.figure(top.effect)} where {top.name}."
    )
    return sentence + (" That gap could be chance." if found.gap.covers(0) else "")


def gaps(found: Subgroups, scenarios: Sequence[Scenario]) -> pd.DataFrame:
    """The highest subgroup less the lowest, as assumed now and in each of these scenarios."""
    effects = found.effects
    scale = found.measure if found.measure.scale == "ratio" else effects.measures[0]
    cells = {
        effects.under(scenario).assumption.describe(): scale.cell(gap)
        for scenario, gap in found.gaps([effects.assumption.given, *scenarios]).items()
    }
    heading = "Highest subgroup less lowest (95% interval)"
    return pd.DataFrame(cells.items(), columns=["Assuming", heading])
