"""Dates as people write them. The order of day and month is never guessed."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
# The shape of a whole date. pandas would also take "3", "May" or "10:30" for one.
DATE = (
    rf"(?i)^(?:(?:\d{{4}}|\d\d?)[-/.]\d\d?[-/.](?:\d{{4}}|\d\d?)|(?:[a-z]+day,? )?"
    rf"(?:{_DAY}[- /]?{_MONTH},?[- /]?|{_MONTH} {_DAY},? \d\d)(?:\d\d){{1,2}})"
    r"(?:[ T,]+\d\d?:\d\d.*)?$"
)
_SHORT_YEAR = r"^(\d\d?[-/.]\d\d?[-/.]|\d\d?[- /]?[A-Za-z]+[- /]?)"
_YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})"


def readings(words: pd.Series, day_first: bool | None) -> list[pd.Series]:
    """Each distinct way to read ``words`` as dates: none, one or, if in doubt, more.

    A few may be dates in no order, such as 30 February or a sheet's day -5. Those are NaT.
    """
    if not words.str.match(DATE).any() or not words.str.match(rf"{DATE}|^(0|-\d+|\d{{7,}})$").all():
        return []
    full, orders = pa.array(words), dict[bool | None, pa.Array]()
    for year, century in ((r"([0-2]\d)\b", "20"), (r"(\d\d)\b", "19")):  # as in Excel
        full = pc.replace_substring_regex(full, _SHORT_YEAR + year, rf"\1{century}\2")
    for first, iso in ((True, r"\3-\2-\1"), (False, r"\3-\1-\2")):
        orders[first] = pc.replace_substring_regex(full, _YEAR_LAST, iso)
    if day_first is None and words.str.match(r"\d\d-\d\d-\d\d\b").all():
        orders[None] = pa.array("20" + words)  # 24-01-31 may start with its year
    parsed = {
        first: _parse(pd.Series(order, words.index, "str")) for first, order in orders.items()
    }
    possible = pd.concat(parsed.values(), axis=1).count(axis=1).gt(0)
    found = [d for first, d in parsed.items() if day_first in (None, first)]
    found = [d for d in found if d.count() == possible.sum() >= 0.75 * len(words)]
    return found[:1] if len(found) == 2 and found[0].equals(found[1]) else found


def _parse(words: pd.Series) -> pd.Series:
    """pandas would swap the day and the month to make a date fit, so it sees no month above 12."""
    words = words.mask(words.str.match(r"\d{4}[-/.](?:1[3-9]|[2-9]\d)|\d\d?[-/.]\d+[-/.]"))
    dates = pd.to_datetime(words, format="mixed", errors="coerce", utc=True)
    return dates.dt.as_unit("us").dt.tz_localize(None)
