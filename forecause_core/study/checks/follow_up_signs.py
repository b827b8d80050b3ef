"""Columns that look like a follow-up time, or like the flag that says how follow-up ended."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from forecause_core.reading.columns import is_category, is_number, is_text
from forecause_core.study.checks.leaks import BEYOND_CHANCE, Leak, RoleValues
from forecause_core.study.checks.screening import words_of
from forecause_core.study.model_matrix import as_numbers

# Each is matched against a name's words, joined without spaces.
_UNIT = r"(time|days?|weeks?|months?|mos?|years?|yrs?|duration|length)"
_CENSORED = r"(is|right)?(cens(or(ed|ing)?)?|cnsr)"
_EVENT = (
    r"(status|event|death|died|dead|dth|mortality|recur(rence|red)?|relapsed?|progress(ion|ed)"
    rf"|fail(ure|ed)?|churn(ed)?|os|pfs|dfs|rfs|efs|{_CENSORED})"
)
_FOLLOW_UP = re.compile(
    rf"(overall|total)?(follow(up|ed)|fup?|surv(ival)?|person|{_EVENT}){_UNIT}(in)?{_UNIT}?"
    rf"|{_UNIT}(of)?(follow(up|ed)|fup?|surv(ival|ived)|atrisk|(to|until){_EVENT})\w*"
    r"|followup|survival|lenfol|tte|pyears|pyrs"
)
_TIME = re.compile(rf"\w{{0,3}}time(in)?{_UNIT}?")
_UNTIL = re.compile(rf"{_UNIT}(to|until)\w+")
_DURATION = re.compile(r"days|weeks?|months|years|duration|t|tenure|spell|os|[pdre]fs|aval")
_FLAG = re.compile(rf"(vital|fu?)?{_EVENT}(status|event|flag|ind(icator)?|observed)?")
_CENSORING = re.compile(rf"\w*censor(ed|ing)?(flag|status|ind(icator)?)?|(\w?fs|os)?{_CENSORED}")
_NO_EVENT = re.compile(r"(is|still)?(alive|living|surviv(ed|or))|lost(tofollowup)?|noevent")
_TOPIC = "seem to record more of the follow-up"


def _called(name: str, *patterns: re.Pattern[str]) -> bool:
    return any(pattern.fullmatch("".join(words_of(name))) for pattern in patterns)


def marks_censoring(name: str) -> bool:
    return _called(name, _CENSORING)


def means_no_event(name: str) -> bool:
    """Of a column's name, or a level's."""
    return _called(name, _CENSORING, _NO_EVENT)


def _is_length(column: pd.Series) -> bool:
    """Lengths of time begin near zero, as calendar years do not. A few may be miscoded."""
    if not is_number(column) or column.nunique() <= 5:
        return False
    return bool((column < 0).mean() < 0.02 and column.min() < column.max() / 2)


def possible_times(columns: pd.DataFrame, outcome: RoleValues) -> list[str]:
    """For a yes/no outcome, the columns that may say how long it took, the likeliest first."""
    name, scores = outcome.role.column, {}
    events = (outcome.values == 1) != means_no_event(name)
    flag = _called(name, _FLAG) or means_no_event(name)
    for other in map(str, columns.columns):
        named = _called(other, _FOLLOW_UP) or (flag and _called(other, _TIME))
        possible = _called(other, _TIME, _UNTIL) or (flag and _called(other, _DURATION))
        if not (named or possible) or not _is_length(columns[other]):
            continue
        times = columns[other].where(np.isfinite(columns[other]))
        # Where every row with no event was followed to the end, a yes/no outcome is right.
        if not (times[~events] < times[events].max()).mean() > 0.02:
            continue
        earlier = -times.rank().corr(pd.Series(events, times.index, float))
        clear = earlier > max(0.15, BEYOND_CHANCE / np.sqrt(times.count()))
        if named or clear or marks_censoring(name):
            scores[other] = earlier
    return sorted(scores, key=lambda other: -scores[other])


def possible_flags(columns: pd.DataFrame, outcome: RoleValues) -> list[str]:
    """For an outcome that may be a duration, the columns that may say where it was cut short."""
    duration = _called(outcome.role.column, _FOLLOW_UP, _TIME, _UNTIL, _DURATION)
    names = [str(n) for n in columns if marks_censoring(str(n)) or (duration and _is_flag(str(n)))]
    is_length = _is_length(pd.Series(outcome.values))
    return [name for name in names if is_length and 2 <= columns[name].nunique() <= 4]


def _is_flag(name: str) -> bool:
    return _called(name, _FLAG, _CENSORING, _NO_EVENT)


def more_follow_up(columns: pd.DataFrame, time: RoleValues) -> Iterator[Leak]:
    """Copies of the follow-up time, the times of other events, and those events' flags."""
    own, subject = pd.Series(time.values, columns.index), f'the follow-up time "{time.role.column}"'
    ranks, others = own.rank(), []
    for name in map(str, columns.columns):
        if is_category(columns[name]) or is_text(columns[name]):
            continue
        values = pd.Series(as_numbers(columns[name]), columns.index)
        known, same = values.notna(), own[values == own]
        if values.nunique() < 3 or own[known].nunique() < 3:
            continue
        correlation = values.rank().corr(ranks if known.all() else own[known].rank())
        if known.sum() >= 20 and abs(correlation) >= 0.99:
            yield Leak(name, f"all but repeats {subject}", topic=_TOPIC)
        elif len(same) >= known.sum() / 4 and same.nunique() > 10:
            others.append(name)
            yield Leak(name, f"equals {subject} in {len(same):,} rows", topic=_TOPIC)
        elif _called(name, _FOLLOW_UP, _TIME) and _is_length(columns[name]):
            others.append(name)
            yield Leak(name, "is named like another follow-up time", topic=_TOPIC)
    for other in others:
        sooner = columns[other] < own
        for name in (str(n) for n, column in columns.items() if column.nunique() == 2):
            agree = np.mean((pd.factorize(columns[name])[0] == 0) == sooner)
            wrong, rarer = min(agree, 1 - agree), min(sooner.mean(), 1 - sooner.mean())
            if _is_flag(name) or wrong < rarer / 3:
                yield Leak(name, f'seems to say how the time "{other}" ended', topic=_TOPIC)
