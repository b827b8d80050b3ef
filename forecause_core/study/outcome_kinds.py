"""Which kind of outcome the keywords of `prepare_study` describe, and its values as that kind."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from forecause_core.reading.columns import is_number
from forecause_core.study import follow_up, levels
from forecause_core.study.checks.selection import Declared
from forecause_core.study.questions import refusal
from forecause_core.support.arrays import Indices
from forecause_core.support.errors import ForecauseError

_OUTCOME_KEYWORDS = {"event", "non_event", "outcome_above", "continuous"}


def check_keywords(set_up: Mapping[str, Any]) -> None:
    given = {key for key, value in set_up.items() if value is not None and value is not False}
    for keyword, what in (("horizon", "A horizon"), ("competing", "A competing event")):
        if keyword in given and "time" not in given:
            raise refusal(f"{what} needs a follow-up time. Name the column that holds it.", "time")
    if "time" in given and (extra := given & {"order", "outcome_above", "continuous"}):
        raise ForecauseError(
            "With a follow-up time, the outcome's levels say how follow-up ended. Name the event, "
            f"and leave out the {min(extra)} option."
        )
    if "order" in given and (extra := given & _OUTCOME_KEYWORDS):
        raise ForecauseError(
            f"Ordered levels are all used. Leave out the order, or the {min(extra)} option."
        )
    if "prevalence" in given and ("time" in given or set_up.get("missing_outcomes") == "weight"):
        raise ForecauseError(
            "A prevalence is for rows that were chosen by a known yes/no outcome, so it cannot go "
            "with a follow-up time or with weighting for missing outcomes. Leave one out."
        )
    if (remedy := set_up.get("missing_outcomes")) not in (None, "weight", "drop"):
        raise ForecauseError(f'For missing outcomes, say "weight" or "drop", not {remedy!r}.')


def coded(
    name: str, column: pd.Series, declared: Declared, set_up: Mapping[str, Any], codes_removed: int
) -> tuple[levels.Coded, list[str]]:
    """The coded outcome, and its levels if they are ordered."""
    event, non_event, order = (set_up.get(key) for key in ("event", "non_event", "order"))
    if set_up.get("time") is not None:
        return follow_up.code_endings(name, column, event, non_event, set_up.get("competing")), []
    above, continuous = set_up.get("outcome_above"), set_up.get("continuous")
    unstated = order is None and all(set_up.get(key) is None for key in _OUTCOME_KEYWORDS)
    if unstated and not (
        is_number(column) and column.nunique() + codes_removed > levels.FEW_VALUES
    ):
        order = levels.own_order(column, declared.variable(name))
    if order is not None:
        return levels.code_order(name, column, order)
    sides = event, non_event, above, continuous, codes_removed
    return levels.code_role(name, column, levels.OUTCOME, *sides), []


def at_levels_used(
    result: levels.Coded, scale: list[str], rows: Indices
) -> tuple[levels.Coded, list[str]]:
    used, values = np.unique(result.values[rows]), result.values.copy()
    values[rows] = np.searchsorted(used, values[rows])
    return replace(result, values=values), [scale[int(position)] for position in used]
