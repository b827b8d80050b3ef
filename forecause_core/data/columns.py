"""Any DataFrame's columns in a study's four types: float64, datetime, category, text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from forecause_core.data import dates
from forecause_core.data.cells import Spelling, absent, missing_numbers, type_columns
from forecause_core.data.numerals import UNIT, Numerals

_LISTED = 8
_SHORT_WORDS = {"yes", "no", "y", "n", "m", "f"}


def clean_name(name: object) -> str:
    words = " ".join(map(str, name)) if isinstance(name, tuple) else str(name)
    return " ".join(unicodedata.normalize("NFC", re.sub("[\ufeff\u200b]", "", words)).split())


def unique_names(names: Iterable[object]) -> list[str]:
    """Trimmed names, with "Column 3" for a blank one and "age (2)" for a repeat."""
    given = [clean_name(name) or f"Column {j}" for j, name in enumerate(names, 1)]
    taken, seen, result = set(given), set(), []
    for name in given:
        unique, copy = name, 1
        while name in seen and unique in taken:
            copy += 1
            unique = f"{name} ({copy})"
        seen.add(name)
        taken.add(unique)
        result.append(unique)
    return result


def typed_frame(frame: pd.DataFrame, spelling: Spelling) -> pd.DataFrame:
    """``frame`` with unique text names, a RangeIndex and typed columns."""
    names = unique_names(frame.columns)
    typed = {
        name: _native(column.reset_index(drop=True), spelling)
        for name, (_, column) in zip(names, frame.items(), strict=True)
    }
    text = {name: pa.chunked_array(pa.array(c)) for name, c in typed.items() if is_text(c)}
    typed |= type_columns(text, spelling)[0]
    result = pd.DataFrame(typed, index=pd.RangeIndex(len(frame)), copy=False)
    result.attrs = frame.attrs
    return result


def _native(column: pd.Series, spelling: Spelling) -> pd.Series:
    if is_category(column):
        words = pd.Series([level_name(level) for level in column.cat.categories], dtype="str")
        words = words.mask(np.asarray(absent(pa.array(words), spelling.missing)))
        levels = pd.Index(words.dropna().unique())
        codes = np.append(levels.get_indexer(words), -1)[column.cat.codes]
        return pd.Series(pd.Categorical.from_codes(codes, levels))
    if types.is_datetime64_any_dtype(column):
        return pd.Series(pd.to_datetime(column, utc=True).to_numpy("datetime64[us]"))
    if types.is_timedelta64_dtype(column):
        return column / pd.Timedelta(days=1)
    if types.is_any_real_numeric_dtype(column):
        numbers = pd.Series(column.to_numpy(dtype=float, na_value=np.nan))
        return numbers.mask(numbers.isin(missing_numbers(spelling.missing)))
    return column.astype("str")


def is_text(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.StringDtype)


def is_category(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def is_number(column: pd.Series) -> bool:
    return bool(types.is_float_dtype(column))


def kind(column: pd.Series) -> str:
    if is_number(column):
        return "number"
    return "text" if is_text(column) else "category" if is_category(column) else "date"


def level_name(value: object) -> str:
    """A value as the user would type it: 1, not 1.0."""
    if isinstance(value, float | np.floating):
        return f"{value + 0.0:.15g}"
    return clean_name(value)


def listed(values: Iterable[object]) -> str:
    """The first few values, quoted, for a message."""
    words = [f'"{level_name(value)[:60]}"' for value in values]
    more = f" and {len(words) - _LISTED:,} more" if len(words) > _LISTED else ""
    return ", ".join(words[:_LISTED]) + more


def as_category(column: pd.Series) -> pd.Series:
    """Levels named as text. Male, male and MALE are one level; genotypes AA, Aa and aa are not."""
    if is_category(column):
        return column.cat.remove_unused_categories()
    codes, values = pd.factorize(column, sort=True)
    names = [level_name(value) for value in values]
    counts = np.bincount(codes + 1, minlength=len(names) + 1)[1:]
    commonest: dict[str, str] = {}
    for j in np.argsort(-counts, kind="stable"):
        commonest.setdefault(_folded(names[j]), names[j])
    merged = [commonest[_folded(name)] for name in names]
    levels = pd.Index(list(Counter(merged)), dtype="str")
    codes = np.append(levels.get_indexer(merged), -1)[codes]
    return pd.Series(pd.Categorical.from_codes(codes, levels), index=column.index)


def as_text(column: pd.Series) -> pd.Series:
    words = column.astype("str")
    return words.str.removesuffix(".0") if is_number(column) else words


def _folded(name: str) -> str:
    folded = name.casefold()
    genotype = re.fullmatch(r"(?:([a-z])\1)+", folded)
    return folded if (len(name) > 2 and not genotype) or folded in _SHORT_WORDS else name


def doubt(name: str, column: pd.Series) -> str | None:
    """Why a text column that is nearly numbers or dates was not read as such, and the remedy."""
    words = pd.Series(column.dropna().unique())
    if len(dates.readings(words, None)) > 1:
        return (
            f'In "{name}", {words[0]} could have the day or the month first, and no date in the '
            "column settles it. Say which (the day_first option; --day-first or --month-first)."
        )
    if len(words) <= 10:
        return None
    numeric = np.asarray(Numerals.of(pa.array(words)).either)
    if words.str.match(rf"-?[\d.,]*{UNIT}").mean() > 0.8:
        return (
            f'"{name}" holds numbers in more than one unit, such as {listed(words[:4])}. Convert '
            "them to one unit, or mark the column as categories."
        )
    for what, fits in (("numbers", numeric), ("dates", words.str.match(dates.DATE).to_numpy())):
        if fits.all():
            return (
                f'"{name}" holds {what} that no single format reads, among them {listed(words[:4])}'
                ". Write them all one way, or mark the column as categories."
            )
        if fits.sum() >= 10 and fits.mean() > 0.3:
            return (
                f'"{name}" holds {what} except for {listed(words[~fits])}. Correct these, say that '
                "they mean missing (the missing option), or mark the column as categories."
            )
    return None
