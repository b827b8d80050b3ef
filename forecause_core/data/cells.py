"""From columns of text to numbers, dates and words.

Work is done once for each distinct spelling, in Arrow's kernels, and plain numbers take one cast.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forecause_core.data import dates
from forecause_core.data.numerals import Numerals
from forecause_core.errors import ForecauseError
from forecause_core.threads import in_threads

MISSING = ("", ".", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "\\n", "#n/a", "#na", "?")
_SPREADSHEET_ERRORS = ("#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?")
# Among words these can be real levels; among numbers or dates they cannot.
_NOT_A_NUMBER = r"(?i)^([-–—]+|\.[a-z_.]|\.\.\.|missing|unknown|n\.?d\.?|\p{Sc}\s*-|-\s*\p{Sc})$"
_PROBE = 64


@dataclass(frozen=True)
class Spelling:
    """What is known of how the values are written.

    ``decimal`` is the user's choice. ``usual`` is the decimal mark to assume when no column shows
    which is meant, and None where assuming would be a guess.
    """

    decimal: str | None = None
    usual: str | None = "."
    day_first: bool | None = None
    missing: tuple[str, ...] = ()

    @classmethod
    def given(
        cls, decimal: str | None, day_first: bool | None, missing: Iterable[object]
    ) -> "Spelling":
        """From a caller's options, where ``missing`` may be one value or several."""
        values = [missing] if isinstance(missing, str | int | float) else missing
        return cls(decimal, ".", day_first, tuple(map(str, values)))


@dataclass(frozen=True, eq=False)
class _Words:
    """A column as ``codes`` into its distinct ``words``, which are trimmed and null if missing."""

    codes: pa.Array
    words: pa.Array
    values: pa.Array  # the words again, null also where one cannot be a number or date
    numerals: Numerals | None

    def spread(self, values: pa.Array) -> pd.Series:
        return values.take(self.codes).to_pandas()


def type_columns(
    columns: Mapping[str, pa.ChunkedArray], spelling: Spelling
) -> tuple[dict[str, pd.Series], str]:
    """Each column as float64, datetime or text, and the table's decimal mark."""
    plain, rest, shown = {}, {}, set[str]()
    # Plain columns in which a point, if there is one, might group thousands.
    unproven: list[str] = []

    def parse(column: pa.ChunkedArray) -> tuple[str | None, pd.Series | _Words]:
        mark = _evident_mark(column)
        numbers = _plain_numbers(column, mark or ".")
        if numbers is not None:
            return mark, _without(numbers, spelling.missing).to_pandas()
        words = _words(column, spelling)
        return _shown_mark(words.numerals), words

    for name, (mark, parsed) in zip(columns, in_threads(parse, columns.values()), strict=True):
        if isinstance(parsed, _Words):
            rest[name] = parsed
        else:
            plain[name] = parsed
            unproven += [] if mark else [name]
        shown |= {mark} if mark else set()
    if spelling.decimal == "," or (not spelling.decimal and (not spelling.usual or "," in shown)):
        for name in unproven:
            if pc.any(pc.match_substring(columns[name], ".")).as_py():
                rest[name] = _words(columns[name], spelling)
                shown |= {mark} if (mark := _shown_mark(rest[name].numerals)) else set()
    agreed = next(iter(shown)) if len(shown) == 1 else None
    usual = spelling.usual if not shown else None
    typed = {
        name: _typed(name, rest[name], spelling, agreed, usual) if name in rest else plain[name]
        for name in columns
    }
    return typed, spelling.decimal or agreed or "."


def absent(words: pa.Array, extra: Iterable[str] = ()) -> pa.Array:
    """Which trimmed words are a usual spelling of missing, or one of ``extra``."""
    spellings = [*MISSING, *_SPREADSHEET_ERRORS, *(word.strip().lower() for word in extra)]
    return pc.is_in(pc.utf8_lower(words), pa.array(spellings))


def _evident_mark(column: pa.ChunkedArray) -> str | None:
    """The decimal mark, if the first values show it: 0,5 and 1,25 do, but 1,250 does not."""
    for word in column.slice(0, _PROBE).drop_null().to_pylist():
        if re.fullmatch(r"-?(0[.,]\d+|\d+[.,](\d\d?|\d{4,}))", word):
            return "," if "," in word else "."
    return None


def _plain_numbers(column: pa.ChunkedArray, mark: str) -> pa.ChunkedArray | None:
    if mark == ",":
        if pc.any(pc.match_substring(column, ".")).as_py():
            return None
        column = pc.replace_substring(column, ",", ".")
    try:
        pc.cast(column.slice(0, _PROBE), pa.float64())  # a cast that fails is slow: fail early
        return pc.cast(column, pa.float64())
    except pa.ArrowInvalid:
        return None


def _words(column: pa.ChunkedArray, spelling: Spelling) -> _Words:
    encoded = pc.dictionary_encode(column).combine_chunks()
    words = pc.utf8_trim_whitespace(encoded.dictionary)
    words = pc.if_else(absent(words, spelling.missing), None, words)
    values = pc.if_else(pc.match_substring_regex(words, _NOT_A_NUMBER), None, words)
    # Beside 0, or beside many numbers, "None" is a gap. Beside 1 and 2 it is a level.
    if len(values) > 12 or pc.any(pc.match_substring_regex(values, r"^0([.,]0+)?$")).as_py():
        values = pc.if_else(pc.equal(pc.utf8_lower(values), "none"), None, values)
    first = values.drop_null().slice(0, _PROBE)
    numeric = pc.all(pc.match_substring_regex(first, r"(?i)\d|^[-+]?inf")).as_py()
    return _Words(encoded.indices, words, values, Numerals.of(values) if numeric else None)


def _shown_mark(numerals: Numerals | None) -> str | None:
    marks = numerals.marks if numerals else []
    return marks[0] if len(marks) == 1 else None


def _typed(
    name: str, column: _Words, spelling: Spelling, agreed: str | None, usual: str | None
) -> pd.Series:
    if column.words.null_count == len(column.words):
        return column.spread(pa.nulls(len(column.words), pa.float64()))
    if column.numerals is None:
        return column.spread(column.words)
    marks = column.numerals.marks
    if marks:
        mark = marks[0] if len(marks) == 1 else spelling.decimal
        mark = mark or _settle(name, column.numerals, agreed, usual)
        numbers = column.numerals.values(mark)
        return column.spread(_without(numbers, spelling.missing))
    words = column.values.to_pandas()
    found = dates.readings(words.dropna(), spelling.day_first)
    if len(found) == 1:
        return column.spread(pa.array(found[0].reindex(words.index)))
    return column.spread(column.values if found else column.words)


def _settle(name: str, numerals: Numerals, agreed: str | None, usual: str | None) -> str:
    """The decimal mark of a column that can be read with either."""
    marked = numerals.marked()
    if not len(marked):
        return "."
    example = marked[0].as_py()
    seen, other = (".", ",") if "." in example else (",", ".")
    if agreed:
        return agreed
    if usual == seen:
        return seen
    if numerals.grouped():
        return other
    raise ForecauseError(
        f'In "{name}", {example} could be {example.replace(seen, "")} or '
        f"{example.replace(',', '.')}, and the other columns do not settle it. Say which mark is "
        'the decimal one (the decimal option: "." or ",").'
    )


def missing_numbers(missing: Iterable[str]) -> list[float]:
    """The numbers among the user's spellings of missing, so that -99 also stands for -99.0."""
    words = (word.strip().replace(",", ".") for word in missing)
    numbers = [float(word) for word in words if re.fullmatch(r"-?\d+(\.\d+)?", word)]
    return numbers + [pa.scalar(n, pa.float32()).as_py() for n in numbers if n % 1]


def _without(numbers: pa.Array, missing: tuple[str, ...]) -> pa.Array:
    if not missing:
        return numbers
    codes = pa.array(missing_numbers(missing), pa.float64())
    return pc.if_else(pc.is_in(numbers, codes), None, numbers)
