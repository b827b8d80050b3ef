"""A time to an event: how each row's follow-up ended, how long it took, and the horizon."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from forecause_core.reading.columns import doubt, is_number, is_text, kind, level_name, listed
from forecause_core.study import levels
from forecause_core.study.checks.follow_up_signs import means_no_event
from forecause_core.study.checks.leaks import RoleValues
from forecause_core.study.checks.selection import OpenQuestions
from forecause_core.study.questions import Answer, Question, refusal
from forecause_core.study.study import FollowUp, Role
from forecause_core.support.arrays import Flags, Floats, Indices
from forecause_core.support.errors import ForecauseError

# The fewest events that may come by the horizon, and the fewest rows at risk at a default one.
MIN_EVENTS = _AT_RISK = 5
_MOST_ENDINGS = 30


@dataclass(frozen=True, eq=False)
class Endings(levels.Coded):
    """The event as 1 and every other ending as 0, with those that are ``competing``."""

    competing: Flags
    competing_name: str | None


def plain_event(name: str, endings: list[str]) -> str | None:
    """The ending that is plainly the event. A 1 under "censored" or "alive" is not."""
    rest = [level for level in endings if not means_no_event(level)]
    if len(endings) == 2 and len(rest) == 1:
        return rest[0]
    if means_no_event(name):
        return None
    if len(endings) == 1:  # Nobody is censored.
        return endings[0] if levels.plain_active([endings[0], "no"]) == endings[0] else None
    return levels.plain_active(endings)


def code_endings(
    name: str, column: pd.Series, event: object, censored: object, competing: object
) -> Endings:
    """Each argument after the column is a level or a list of levels, or None if not named."""
    column = levels.role_levels(column.where(np.isfinite(column)) if is_number(column) else column)
    found = list(column.cat.categories)
    if not 0 < len(found) <= _MOST_ENDINGS:
        raise ForecauseError(
            f'With a follow-up time, the outcome says how follow-up ended, and "{name}" has '
            f"{len(found):,} different values. Choose the column that marks the event."
        )
    events, lost, rivals = (levels.named(name, found, x) for x in (event, censored, competing))
    if twice := [level for level in found if (events + lost + rivals).count(level) > 1]:
        raise ForecauseError(
            f'{listed(twice)} in "{name}" can be the event, censoring or a competing event, but '
            "only one of these."
        )
    events = events or _event(name, [level for level in found if level not in rivals], lost)
    rest = [level for level in found if level not in events + rivals]
    if competing is None and len(rest) > 1 and rest != sorted(lost, key=found.index):
        raise OpenQuestions((_competing_question(name, rest, lost),))
    role = Role(name, " or ".join(events), " or ".join(rest) or "censored")
    missing, is_rival = column.isna().to_numpy(), column.isin(rivals).to_numpy()
    values = np.where(missing, np.nan, column.isin(events))
    return Endings(role, values, missing, is_rival, " or ".join(rivals) or None)


def _event(name: str, endings: list[str], lost: list[str]) -> list[str]:
    if not (rest := [level for level in endings if level not in lost]):
        raise ForecauseError(f'No level of "{name}" is left to be the event. Name fewer others.')
    if event := rest[0] if lost and len(rest) == 1 else plain_event(name, endings):
        return [event]
    reason = f'The outcome "{name}" has the levels {listed(endings)}. Say which is the event.'
    if len(endings) != 2:
        raise refusal(reason, "event", "competing")
    answers = tuple(
        Answer(f'"{a}" is the event, and "{b}" is censoring', {"event": a})
        for a, b in (endings, endings[::-1])
    )
    raise OpenQuestions((Question((name,), reason, answers),))


def _competing_question(name: str, rest: list[str], lost: list[str]) -> Question:
    reason = (
        f'Besides the event, follow-up ends in {listed(rest)} in "{name}". An ending that rules '
        "the event out, such as death from another cause, is a competing event. To count it as "
        "censoring would overstate the risk."
    )
    lost = lost or [level for level in rest if level == "0" or means_no_event(level)]
    choices = [[level for level in rest if level not in lost]] if lost else [[x] for x in rest]
    answers = [Answer(f"Competing: {listed(x)}", {"competing": x}) for x in choices if x]
    return Question((name,), reason, (*answers, Answer("All are censoring", {"non_event": rest})))


def times_of(name: str, column: pd.Series, rows: Indices) -> RoleValues:
    subject = f'The follow-up time "{name}"'
    if kind(column) == "date":
        raise ForecauseError(
            f"{subject} holds dates. Subtract the date on which each row's follow-up began, and "
            "give that length of time."
        )
    if not is_number(column):
        reason = doubt(name, column) if is_text(column) else None
        raise ForecauseError(reason or f"{subject} does not hold numbers. Choose another column.")
    times = column.to_numpy()[rows]
    if unknown := int((~np.isfinite(times)).sum()):
        raise ForecauseError(
            f"{subject} is missing in {unknown:,} of the rows. A row with no event needs the time "
            "at which it was last seen. Where that is unknown, leave its outcome blank too."
        )
    if negative := int((times < 0).sum()):
        raise ForecauseError(
            f"{subject} is negative in {negative:,} of the rows, down to {times.min():g}. Count "
            "it from the start of follow-up, and remove any rows whose event came before that."
        )
    if not times.any():
        raise ForecauseError(f"{subject} is 0 in every row. Choose another column.")
    return RoleValues("follow-up time", Role(name), times)


def followed(
    time: RoleValues,
    endings: Endings,
    rows: Indices,
    treatment: RoleValues,
    counted: Flags,
    horizon: object,
) -> FollowUp:
    """The follow-up of these ``rows``. Only those ``counted``, by their weight, can support it."""
    name, times = time.role.column, time.values
    arms = {on: np.sort(times[counted & (treatment.values == on)]) for on in (True, False)}
    events = np.sort(times[counted & (endings.values[rows] == 1)])
    shorter = min(arms, key=lambda on: arms[on][-1])
    last = arms[shorter][-1]
    end = f'follow-up with {treatment.level(shorter)} ends at "{name}" = {level_name(last)}'
    if last == 0 or (events <= last).sum() < MIN_EVENTS:
        raise ForecauseError(
            f"Only {(events <= last).sum()} events come before {end}, and at least {MIN_EVENTS} "
            "are needed. Check the times, and which level is the event."
        )
    first = events[MIN_EVENTS - 1]
    if horizon is None:
        well_followed = min(arm[-min(_AT_RISK, len(arm))] for arm in arms.values())
        horizon = _round_time(times[counted], first, max(first, well_followed) or last)
    if not isinstance(horizon, Real) or isinstance(horizon, bool) or not float(horizon) > 0:
        raise ForecauseError(
            f'The horizon must be a number above 0, in the units of "{name}", not {horizon!r}.'
        )
    at = float(horizon)
    if at > last:
        raise ForecauseError(
            f"The horizon {level_name(at)} is beyond the data: {end}. Choose a horizon no later "
            "than that, in the same units."
        )
    if at < first:
        raise ForecauseError(
            f"Only {(events <= at).sum()} events come by the horizon {level_name(at)}, and at "
            f"least {MIN_EVENTS} are needed. Choose a horizon of {level_name(first)} or later, in "
            f'the units of "{name}".'
        )
    return FollowUp(name, times, at, endings.competing[rows], endings.competing_name)


def _round_time(times: Floats, low: float, high: float) -> float:
    """The roundest time within a quarter of the median, from ``low`` to ``high`` and above 0."""
    target = float(np.clip(np.median(times[times > 0]), low, high))
    if np.mean(times == target) >= 0.1:  # Such as day 365, on which a study ends.
        return target
    for digits in range(3):
        rounded = float(f"{target:.{digits}e}")
        below = float(f"{rounded - 10 ** (np.floor(np.log10(target)) - digits):.{digits}e}")
        for time in (rounded, below):
            if low <= time <= high and abs(time - target) <= target / 4:
                return time
    return target
