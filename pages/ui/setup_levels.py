"""Ask which values of the treatment count as treated, or of the outcome as the event."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
import streamlit as st

from forecause_core.data import levels
from forecause_core.data.columns import is_number
from pages.ui import text
from pages.ui.setup_memory import remembered

_MOST_LEVELS = 200
_LEVELS, _THRESHOLD, _QUANTITY = "Compare levels", "Cut at a threshold", "Use as a quantity"


@dataclass(frozen=True)
class _Values:
    """``counts`` gives the rows in each level, and is empty if there are too many to offer."""

    distinct: int
    counts: dict[str, int]
    span: tuple[float, float] | None


def choose_levels(
    frame: pd.DataFrame, name: str, options: levels.RoleKeywords
) -> dict[str, Any] | None:
    """Keywords for `prepare_study`, or None while an answer is owed."""
    values = remembered(options.role, frame, name, lambda: _values(frame[name]), "Counting levels")
    assert isinstance(values, _Values)
    key = f"setup.{options.role}.{name}"
    if len(values.counts) == 2:
        return _two(values.counts, options, key)
    ways = [_LEVELS] * bool(values.counts) + [_THRESHOLD] * bool(values.span)
    if values.distinct < 2 or len(values.counts) == 1 or not ways:
        return {}  # the set-up refuses it, and says why
    many = values.distinct > levels.FEW_VALUES
    ways = ways[::-1] if many else ways
    if values.span and options is levels.OUTCOME:
        ways.insert(0 if many else len(ways), _QUANTITY)
    way = ways[0]
    if len(ways) > 1:
        label = f"{text.literal(name)} has {values.distinct:,} different values"
        way = st.radio(label, ways, horizontal=True, key=f"{key}.way", persist_state="session")
    if way == _QUANTITY:
        return {"continuous": True}
    if way == _THRESHOLD and values.span:
        return _threshold(values.span, options, key)
    return _several(values.counts, options, key)


def _values(column: pd.Series) -> _Values:
    distinct = column.nunique()
    counts = {}
    if distinct <= _MOST_LEVELS:
        counts = levels.role_levels(column).value_counts(sort=False).to_dict()
    return _Values(distinct, counts, (column.min(), column.max()) if is_number(column) else None)


def _two(counts: dict[str, int], options: levels.RoleKeywords, key: str) -> dict[str, Any] | None:
    names, plain = list(counts), levels.plain_active(counts)
    level = st.selectbox(
        f"Level that {options.question}",
        names,
        index=None if plain is None else names.index(plain),
        format_func=lambda name: f"{name} ({counts[name]:,} rows)",
        placeholder="Choose a level",
        # The levels are in the key, so that another file's answer is never carried over.
        key=f"{key}.level.{names}",
        persist_state="session",
    )
    return None if level is None else {options.active: level}


def _several(
    counts: dict[str, int], options: levels.RoleKeywords, key: str
) -> dict[str, Any] | None:
    sides = {
        option: st.multiselect(
            label,
            list(counts),
            format_func=lambda name: f"{name} ({counts[name]:,} rows)",
            key=f"{key}.{option}",
            persist_state="session",
        )
        for option, label in (
            (options.active, f"What {options.question}"),
            (options.reference, "Compared with"),
        )
    }
    return sides if all(sides.values()) else None


def _threshold(
    span: tuple[float, float], options: levels.RoleKeywords, key: str
) -> dict[str, Any] | None:
    above = st.number_input(
        f"A value {options.question} if it is above",
        value=None,
        format="%g",
        placeholder=f"Between {span[0]:g} and {span[1]:g}",
        key=f"{key}.above",
        persist_state="session",
    )
    return None if above is None else {options.above: above}
