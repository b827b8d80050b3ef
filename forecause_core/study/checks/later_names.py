"""Columns whose names or descriptions say that they came after treatment.

Such a column can be all but unrelated to the outcome by itself, so no test of its values finds it.
A name is no proof, so each leads to a question.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from forecause_core.reading.codebook import Variable
from forecause_core.study.checks.leaks import CLOSE, Leak, RoleValues
from forecause_core.study.checks.screening import words_of

_TOPIC = "seem to record something that came after treatment"

_END_OF_FOLLOW_UP = {
    *("death", "died", "dead", "deceased", "dth", "mortality"),
    *("survival", "survived", "censor", "censored", "censoring", "cnsr"),
}
# "Date of death" is the row's own death. With any other word, as in "father died", it may not be.
_FILLERS = {
    *("date", "time", "age", "cause", "status", "flag", "any", "all", "ever", "hospital"),
    *("day", "days", "d", "month", "months", "m", "year", "years", "yr", "y"),
    *("of", "to", "at", "in", "by", "within"),
}
_BEFORE, _AFTER = {"pre", "before", "baseline", "bl"}, {"post", "after", "fu"}
_CHANGE = {"change", "chg", "diff", "delta", "gain"}
_FOLLOW_UP = re.compile(r"follow ?up|\bendline|\bpost (treatment|intervention)")
# Two digits under 60 are more often a count of days, a grade or an age than a year.
_YEAR = re.compile(r"(?<!\d)(?:(?:19|20)\d\d|[6-9]\d)(?!\d)")


def named_as_later(
    columns: pd.DataFrame, targets: Sequence[RoleValues], variables: Mapping[str, Variable]
) -> Iterator[Leak]:
    """The columns so named, and those that are recorded only with one or are named after one."""
    treatment, outcome = (target.role.column for target in targets)
    names = [*columns.columns, treatment, outcome]
    earlier = {_stem(name, _BEFORE) for name in names}
    last_year = _outcome_year(treatment, outcome, names)
    later = []
    for name in columns.columns:
        words = set(words_of(name))
        if words & _END_OF_FOLLOW_UP and words <= _END_OF_FOLLOW_UP | _FILLERS:
            reason = "is named like a death or the end of follow-up"
            yield from _recorded_with(name, columns)
        elif _FOLLOW_UP.search(" ".join(words_of(name))) or (
            words & _AFTER and words - _AFTER and _stem(name, _AFTER) in earlier
        ):
            reason = "is named like a later measurement"
        elif name in variables and _FOLLOW_UP.search(" ".join(words_of(variables[name].label))):
            reason = f'is described as "{variables[name].label}"'
        elif _is_change_in(outcome, name):
            reason = "is named like a change in the outcome"
        elif last_year in _YEAR.findall(name):
            reason = f'is named for the same year as the outcome "{outcome}"'
        else:
            continue
        later.append(name)
        yield Leak(name, reason, topic=_TOPIC)
    for source in later:
        made_from = (name for name in columns.columns if f"_{source}_" in f"_{name}_")
        for name in made_from if "_" in source else ():
            yield Leak(name, f'is named after "{source}", which seems to be later', topic=_TOPIC)


def _stem(name: str, without: set[str]) -> tuple[str, ...]:
    return tuple(word for word in words_of(name) if word not in without)


def _is_change_in(outcome: str, name: str) -> bool:
    measured = _stem(outcome, _BEFORE | _AFTER)
    changed = _stem(name, _CHANGE | {"in"})
    return bool(measured and changed == measured and _CHANGE.intersection(words_of(name)))


def _outcome_year(treatment: str, outcome: str, names: list[str]) -> str | None:
    """The last year in the outcome's name, if the treatment may belong to an earlier wave."""
    last = max(_YEAR.findall(outcome), key=int, default=None)
    if last is None or last in _YEAR.findall(treatment):
        return None
    years = (year for name in names for year in _YEAR.findall(name))
    return last if any(len(year) == len(last) and year < last for year in years) else None


def _recorded_with(source: str, columns: pd.DataFrame) -> Iterator[Leak]:
    """Columns that have a value at one level of a yes/no column only, as a year of death does."""
    codes, levels = pd.factorize(columns[source], use_na_sentinel=False)
    if len(levels) != 2:
        return
    first = codes == 0
    for name, column in columns.drop(columns=source).items():
        agree = int((column.isna() == first).sum())
        if min(agree, len(first) - agree) <= CLOSE * min(first.sum(), (~first).sum()):
            reason = f'has a value at one level of "{source}" only, which seems to be later'
            yield Leak(str(name), reason, topic=_TOPIC)
