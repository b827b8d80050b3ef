"""Any DataFrame's columns in a study's four types: float64, datetime, category, text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from forecause_core.reading import dates, numerals
from forecause_core.reading.cells import Spelling, absent, evident_mark, type_column
from forecause_core.reading.codebook import Variable, codebook
from forecause_core.support.errors import ForecauseError
from forecause_core.support.threads import in_threads

_MERGED = 'In "{}", {} are merged, as spellings of one level. Undo it (the keep_case option).'
_SHORT_WORDS = {"yes", "no", "y", "n", "m", "f"}


def clean_name(name: object) -> str:
    words = " ".join(map(str, name)) if isinstance(name, tuple) else str(name)
    return " ".join(unicodedata.normalize("NFC", re.sub("[\ufeff\u200b]", "", words)).split())


def unique_names(names: Iterable[object]) -> list[str]:
    """Trimmed names, with "Column 3" for a blank one and "age (2)" for a repeat."""
    given = [clean_name(name) or f"Column {j}" for j, name in enumerate(names, 1)]
    taken, result = set(given), dict[str, None]()
    for name in given:
        copies = (copy for k in count(2) if (copy := f"{name} ({k})") not in taken)
        taken.add(unique := next(copies) if name in result else name)
        result[unique] = None
    return list(result)


def as_pandas(frame: Any) -> pd.DataFrame:
    """From polars, or any library that speaks Arrow. Long identifiers with gaps stay whole."""
    if isinstance(frame, pd.DataFrame):
        return frame
    if not hasattr(frame, "__arrow_c_stream__") or not hasattr(frame, "columns"):
        raise ForecauseError(f"The data must be a DataFrame, not {type(frame).__name__}.")
    whole = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    return pa.table(frame).to_pandas(types_mapper=whole.get, date_as_object=False)


def typed_frame(
    frame: pd.DataFrame, spelling: Spelling, codes: Container[str] | None = None
) -> tuple[pd.DataFrame, str, list[str]]:
    """``frame`` with unique text names, a RangeIndex and typed columns; its decimal mark; notes.

    ``codes`` names the columns whose numbers keep their spelling. By default, any may.
    """
    names, book = unique_names(frame.columns), codebook(frame)
    codes = names if codes is None else codes
    typed = {
        name: column if is_text(column) else _native(column, labelled_too(spelling, book.get(name)))
        for name, (_, column) in zip(names, frame.items(), strict=True)
    }
    text = {name: pa.chunked_array(pa.array(c.array)) for name, c in typed.items() if is_text(c)}
    marks = {name: evident_mark(column) for name, column in text.items()}
    if not any(marks.values()) and any(numerals.found(c[:999], r"\d\.\d") for c in text.values()):
        marks = {name: evident_mark(column, far=True) for name, column in text.items()}
    if shown := set(marks.values()) - {None}:
        agreed = shown.pop() if len(shown) == 1 else None
        spelling = replace(spelling, decimal=spelling.decimal or agreed, usual=None)

    def parse(name: str) -> str:
        typed[name], note = type_column(name, text[name], marks[name], spelling, name in codes)
        if is_text(typed[name]) and (twins := listed(_case_twins(typed[name]))):
            if not spelling.keep_case:
                return _MERGED.format(name, twins)
            typed[name] = _native(typed[name].astype("category"), spelling)  # its levels are final
        return note

    renamed = zip(map(clean_name, frame.columns), names, strict=True)
    notes = [f'A second "{a}" is called "{b}" here.' for a, b in renamed if a and a != b]
    notes += filter(None, in_threads(parse, text))
    result = pd.DataFrame({name: column.array for name, column in typed.items()}, copy=False)
    result.attrs = frame.attrs
    return result, spelling.decimal or ".", notes


def labelled_too(spelling: Spelling, variable: Variable | None) -> Spelling:
    """For a labelled column: a code that means missing takes its label along, and the reverse."""
    missing, said = spelling.gaps, set(map(str.casefold, spelling.gaps))
    for code, label in variable.value_labels.items() if variable and said else ():
        if code in spelling.gap_numbers or label.casefold() in said:
            missing += [level_name(code), label, f"{level_name(code)}. {label}"]
    return replace(spelling, missing=missing)


def _native(column: pd.Series, spelling: Spelling) -> pd.Series:
    if is_category(column):
        names = pd.Index(map(level_name, column.cat.categories), dtype="str")
        names = names.where(~np.asarray(absent(pa.array(names), spelling.gaps)))
        return _renamed(column, names, bool(column.cat.ordered))
    if types.is_datetime64_any_dtype(column):
        return pd.Series(pd.to_datetime(column, utc=True).to_numpy("datetime64[us]"))
    if types.is_timedelta64_dtype(column):
        return (column / pd.Timedelta(days=1)).astype(float)
    long = types.is_integer_dtype(column) and (column.abs() > 2**53).any()
    if types.is_any_real_numeric_dtype(column) and not long:
        numbers = pd.Series(column.to_numpy(dtype=float, na_value=np.nan))
        return numbers.mask(numbers.isin(spelling.gap_numbers))
    return column.astype("str")


def _case_twins(column: pd.Series) -> list[str]:
    words = pc.unique(pa.array(column.array))
    lower = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(words, "NFKC")), ".")
    shared = (counts := pc.value_counts(lower)).field(0).filter(pc.greater(counts.field(1), 1))
    alike = sorted(words.filter(pc.is_in(lower, shared)).to_pylist(), key=str.lower)
    merged = Counter(map(_folded, alike))
    return [word for word in alike if merged[_folded(word)] > 1]


def is_text(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.StringDtype)


def is_category(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def is_number(column: pd.Series) -> bool:
    return bool(types.is_float_dtype(column))


def kind(column: pd.Series) -> str:
    tests = {"number": is_number, "text": is_text, "category": is_category}
    return next((name for name, test in tests.items() if test(column)), "date")


def level_name(value: object) -> str:
    """A value as the user would type it: 1, not 1.0."""
    if isinstance(value, float | np.floating):
        return f"{value + 0.0:.{17 if abs(float(value)) >= 1e15 else 15}g}"
    return clean_name(value)


def listed(values: Iterable[object]) -> str:
    """The first few values, quoted, for a message."""
    words = [f'"{level_name(value)[:60]}"' for value in values]
    return ", ".join(words[:8]) + (f" and {len(words) - 8:,} more" if len(words) > 8 else "")


def as_category(column: pd.Series) -> pd.Series:
    """Levels named as text. Male, male and MALE. are one level; genotypes AA, Aa and aa are not."""
    if is_category(column):
        return column.cat.remove_unused_categories()
    column = column.astype("category")
    rarest_first = column.value_counts(sort=False)[::-1].sort_values(kind="stable").index
    commonest = {_folded(name): name for name in map(level_name, rarest_first)}
    return _renamed(column, [commonest[_folded(level_name(v))] for v in column.cat.categories])


def _renamed(column: pd.Series, names: Iterable[str], ordered: bool = False) -> pd.Series:
    """A category with new names for its levels, of which some may be alike or missing."""
    codes, levels = pd.Index(names, dtype="str").factorize()
    codes = np.append(codes, -1)[column.cat.codes]
    return pd.Series(pd.Categorical.from_codes(codes, levels, ordered), column.index)


def as_text(column: pd.Series) -> pd.Series:
    return (as_category(column) if is_number(column) else column).astype("str")


def _folded(name: str) -> str:
    folded = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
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
    if len(words) <= 10 or words.str.fullmatch(r"\d+(\.\d+)?").all():
        return None
    numeric = numerals.bare(pa.array(words)).to_pandas().str.match(numerals.EITHER)
    remedy = "Write them all one way, or mark the column as categories."
    if words.str.match(rf"-?[\d.,]*{numerals.UNIT}").mean() > 0.8:
        return f'"{name}" has numbers in more than one unit: {listed(words[:4])}. {remedy}'
    for what, fits in (("numbers", numeric), ("dates", words.str.match(dates.DATE))):
        if fits.all():
            return f'"{name}" has {what} that no single format reads: {listed(words[:4])}. {remedy}'
        if fits.sum() >= 10 and fits.mean() > 0.3:
            return (
                f'"{name}" holds {what} except for {listed(words[~fits])}. Correct these, say that '
                "they mean missing (the missing option), or mark the column as categories."
            )
    return None


def as_list(given: object) -> list[Any]:
    """A keyword that takes None, one value or several, as a list."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]
