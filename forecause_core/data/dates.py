"""Dates as people write them. The order of day and month is never guessed."""

import re

import pandas as pd

_CLOCK = r"(?:[ T,]+\d{1,2}:\d\d.*)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_CLOCK}"
_YEAR_LAST = rf"\d\d?[-/.]\d\d?[-/.](?:\d{{4}}|\d\d){_CLOCK}"
_NAMED = (
    rf"(?:[a-z]+day,? )?(?:\d\d?(?:st|nd|rd|th|\.)?[- /]?{_MONTH},?[- /]?(?:\d{{4}}|\d\d)"
    rf"|{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}}){_CLOCK}"
)
DATE = f"(?i)^(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED})$"
# Two-digit years above this are in the 1900s, as in Excel.
_PIVOT = 29


def readings(words: pd.Series, day_first: bool | None) -> list[pd.Series]:
    """Each distinct way to read all of ``words`` as dates: none, one or, if in doubt, more."""
    if words.empty or not words.str.match(DATE).all():
        return []
    if not words.str.match(f"^{_YEAR_LAST}$").any():
        orders = [words]
    else:
        full = _full_years(words)
        orders = [
            full.str.replace(r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})", iso, regex=True)
            for first, iso in ((True, r"\3-\2-\1"), (False, r"\3-\1-\2"))
            if day_first in (None, first)
        ]
        if day_first is None and words.str.match(r"\d\d-\d\d-\d\d\b").all():
            orders.append("20" + words)  # 24-01-31 may start with its year
    found = [dates for dates in map(_parse, orders) if dates.notna().all()]
    return found[:1] if len(found) == 2 and found[0].equals(found[1]) else found


def _full_years(words: pd.Series) -> pd.Series:
    def widen(match: re.Match[str]) -> str:
        return f"{match[1]}{19 if int(match[2]) > _PIVOT else 20}{match[2]}"

    short = r"^(\d\d?[-/.]\d\d?[-/.]|\d\d?[- /]?[A-Za-z]+[- /]?)(\d\d)\b"
    return words.str.replace(short, widen, regex=True) if words.str.match(short).any() else words


def _parse(words: pd.Series) -> pd.Series:
    dates = pd.to_datetime(words, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    if dates.notna().all():
        return dates.dt.tz_localize(None)
    # The flexible parser swaps day and month to make a date fit, so it only sees valid ones.
    day = pd.to_datetime(
        words.str.replace(r"[ T,].*", "", regex=True), format="ISO8601", errors="coerce"
    )
    rest = dates.isna() & (day.notna() | ~words.str.match(r"\d{4}[-/.]"))
    if rest.any():
        dates[rest] = pd.to_datetime(
            _full_years(words[rest]), format="mixed", errors="coerce", utc=True
        ).dt.as_unit("us")
    return dates.dt.tz_localize(None)
