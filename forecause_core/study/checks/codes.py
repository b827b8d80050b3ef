"""Numbers that are not quantities: codes for a missing value, and codes for groups."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from forecause_core.reading.codebook import Variable
from forecause_core.reading.columns import is_number, listed
from forecause_core.study.checks.screening import named_as_identifier, words_of
from forecause_core.study.levels import as_typed
from forecause_core.study.questions import Answer, Question
from forecause_core.support.arrays import Flags, Floats

# The codes that surveys and registries use: 7 to 9, 97 to 99, 996 to 999 and so on, 77, 888, 99.9.
_HIGH_CODE = re.compile(r"[789]|9+[6-9]|7{2,}|8{2,}|9{2,}\.9+")
_LOW_CODE = re.compile(rf"-([1-6]|{_HIGH_CODE.pattern})")
_MEANS_MISSING = re.compile(
    r"\b(missing|refus\w*|declined|unknown|dk|n/?a|niu|inap\w*|(do ?n.?t|do not|not) ?know\w*"
    r"|no (answer|response|reply|data)|prefer not|skip\w*|not (applicable|answered|asked"
    r"|ascertained|available|in universe|recorded|reported|stated))\b",
    re.IGNORECASE,
)
# This many rows on one value, with none near it, are not the tail of a distribution.
_HEAP = 5

_GROUP_WORDS = {
    *("race", "ethnicity", "ethnic", "religion", "marital", "occupation", "industry", "language"),
    *("region", "state", "province", "county", "country", "birthplace", "zone", "nationality"),
    *("site", "centre", "center", "hospital", "clinic", "type", "category", "code", "group"),
}
# A name with one of these is a count or a measurement, such as "days in hospital".
_QUANTITY_WORDS = {"n", "no", "num", "number", "count", "days", "years", "in", "at", "to", "per"}
_MOST_GROUPS = 60
_CODE_WORDS = {
    "code",
    "icd",
    "dx",
    "diag",
    "diagnosis",
    "cpt",
    "drg",
    "naics",
    "sic",
    "zip",
    "fips",
}


def missing_code_question(
    name: str, column: pd.Series, variable: Variable, valid: Collection[str], role: str = ""
) -> Question | None:
    """A question if values other than those declared ``valid`` may stand for missing.

    ``role`` is "treatment" or "outcome", or empty for a covariate.
    """
    if not role and not is_number(column):
        # In a covariate, "Don't know" is a level of its own, which is all that a gap would be.
        return None
    if is_number(column):
        values, rows = np.unique(column[np.isfinite(column)], return_counts=True)
        counts, suspect = pd.Series(rows, values), _numeric_codes(values, rows, variable)
    else:
        counts = column.astype("str").value_counts(sort=False)
        suspect = np.array([bool(_MEANS_MISSING.search(str(v))) for v in counts.index])
    if not suspect.any() or (~suspect).sum() < 2:
        return None
    found = {_as_typed(value): int(rows) for value, rows in counts[suspect].items()}
    found = {code: rows for code, rows in found.items() if str(code) not in valid}
    if not found:
        return None
    labels = {
        _as_typed(float(code)): f' ("{label}")' for code, label in variable.value_labels.items()
    }
    evidence = ", ".join(
        f"{code!r}{labels.get(code, '')} in {rows:,} row{'s' * (rows > 1)}"
        for code, rows in found.items()
    )
    reason = f'{f"The {role} " if role else ""}"{name}" is {evidence}, which may stand for missing.'
    if is_number(column):
        rest = counts.index[~suspect]
        reason += f" Its other values run from {rest[0]:.6g} to {rest[-1]:.6g}."
    answers = (
        Answer("These mean missing", {"missing_in": {name: list(found)}}),
        Answer("These are real values", {"valid_in": {name: list(found)}}),
    )
    return Question((name,), reason, answers, "have values that may stand for missing")


def _as_typed(value: object) -> int | float | str:
    """A value as one would type it: 999, and not 999.0."""
    if not isinstance(value, float):
        return str(value)
    return int(value) if value.is_integer() else as_typed(float(value))


def _numeric_codes(values: Floats, counts: np.ndarray, variable: Variable) -> Flags:
    """Which of the sorted distinct ``values``, held by ``counts`` rows each, look like codes."""
    labelled = [
        code for code, label in variable.value_labels.items() if _MEANS_MISSING.search(label)
    ]
    suspect = np.isin(values, labelled)
    # Each search sees only what the last one left, so that 999 does not hide -9, nor -9 hide 99.
    for search in (_far_below, _far_above, _below_zero, _spikes):
        rest = np.flatnonzero(~suspect)
        if len(rest) > 2:
            suspect[rest[search(values[rest], counts[rest])]] = True
    return suspect


def _leading_codes(values: Floats, pattern: re.Pattern[str]) -> int:
    """How many of the first values are spelt like codes. Two are always left over."""
    count = 0
    while count < len(values) - 2 and pattern.fullmatch(str(_as_typed(values[count]))):
        count += 1
    return count


def _far_above(values: Floats, counts: np.ndarray) -> np.ndarray:
    return len(values) - 1 - _detached(values[::-1], counts[::-1], _HIGH_CODE)


def _far_below(values: Floats, counts: np.ndarray) -> np.ndarray:
    return _detached(values, counts, _LOW_CODE)


def _detached(values: Floats, counts: np.ndarray, pattern: re.Pattern[str]) -> np.ndarray:
    """The places of the first values, if they are spelt like codes and stand apart from the rest.

    A long tail can end on 99 by chance, so they must lie very far out, or fairly far and in a heap.
    """
    for end in range(_leading_codes(values, pattern), 0, -1):
        rest = values[end:]
        gap, span = abs(values[end - 1] - rest[0]), np.ptp(rest)
        heaped = counts[:end].max() >= _HEAP and gap >= 0.1 * span
        # A lone 9 ends many a small count, where a lone 99 ends few.
        very_far = gap > (1.5 if abs(values[end - 1]) > 10 else 3) * span
        if gap >= 3 * np.median(np.abs(np.diff(rest))) and (heaped or very_far):
            return np.arange(end)
    return np.arange(0)


def _below_zero(values: Floats, counts: np.ndarray) -> np.ndarray:
    """The places of a few negative codes under a quantity that is otherwise never negative."""
    negative = int((values < 0).sum())
    none, codes, rest = np.arange(0), np.arange(negative), values[negative:]
    if not 0 < negative <= min(5, _leading_codes(values, _LOW_CODE)):
        return none
    highest, heap = values[negative - 1], counts[:negative].max()
    if rest[-1] <= -values[0] <= 5:
        return none  # a scale such as -2 to 2
    if highest <= -7 or (rest[0] >= 1 and rest[-1] >= 4):
        return codes if heap >= _HEAP or highest < -9 or len(rest) > 10 <= rest[0] else none
    # -1 beside 0 may be the tail of a difference, but then the counts fade as they near it.
    fading = heap < 2 * counts[negative] and counts[negative] < counts.max()
    return codes if len(rest) > 10 and heap >= _HEAP and not fading else none


def _spikes(values: Floats, counts: np.ndarray) -> np.ndarray:
    """The places of runs of nines inside the range that hold ten times their neighbours' rows."""
    nines = [sign * (10.0**digits - 1) for sign in (1, -1) for digits in range(2, 10)]
    places = []
    for place in np.flatnonzero(np.isin(values, nines) & (counts >= 2 * _HEAP)):
        beside = np.r_[counts[max(0, place - 5) : place], counts[place + 1 : place + 6]]
        # A heap at the very top, with values right up to it, is a cap such as "99 or older".
        if 0 < place < len(values) - 1 and counts[place] >= 10 * beside.max():
            places.append(place)
    return np.array(places, dtype=int)


def named_as_code(name: str) -> bool:
    """Whether a column's numbers keep their spelling unasked, as the diagnosis 250.00 must."""
    return named_as_identifier(name) or not _CODE_WORDS.isdisjoint(words_of(name))


def spelling_question(name: str, words: pd.Series) -> Question | None:
    """A question if reading text as numbers would merge many values, as it does 1.1 and 1.10."""
    spellings = pd.Series(words.dropna().drop_duplicates().str.strip().unique())
    numbers = pd.to_numeric(spellings, errors="coerce").dropna()
    merged = numbers[numbers.duplicated(keep=False)].sort_values(kind="stable")
    if merged.nunique() < max(2, numbers.nunique() / 3) or not (merged % 1).any():
        return None
    twins = spellings.loc[merged.index[:2]]
    reason = (
        f'"{name}" has values that are the same number but are written differently, such as '
        f"{listed(twins)}. As codes they are different."
    )
    answers = (
        Answer("Codes: keep their spelling", {"categories": [name]}),
        Answer("Numbers: merge them", {"quantities": [name]}),
    )
    return Question((name,), reason, answers, "may be codes that differ only in their zeros")


def stands_for_groups(name: str, column: pd.Series, variable: Variable) -> bool:
    """Whether a few whole numbers are codes for groups, by their labels or the column's name."""
    words = [word for word in words_of(name) if word not in ("status", "id", "cat")]
    named = bool(words) and words[-1] in _GROUP_WORDS and not _QUANTITY_WORDS.intersection(words)
    if not is_number(column) or not (named or variable.value_labels or variable.nominal):
        return False
    values = np.sort(column.dropna().unique())
    if not 3 <= len(values) <= min(_MOST_GROUPS, column.count() / 5) or (values % 1).any():
        return False
    labels = (variable.value_labels.get(value) for value in values)
    real = [label for label in labels if not _MEANS_MISSING.search(label or "")]
    # A rating scale is labelled at its ends only. SPSS calls counts nominal too, but they have a 0.
    mostly_labelled = sum(label is not None for label in real) > len(real) / 2
    numbered = len(values) <= 10 and np.array_equal(values, np.arange(len(values)) + 1)
    return named or mostly_labelled or (variable.nominal and numbered)
