"""From columns of text to numbers, dates and words.

Plain numbers take one cast. Other work is done once for each distinct spelling, in Arrow's kernels.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forecause_core.reading import dates, numerals

MISSING = ["", ".", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "\\n", "#n/a", "#na", "?"]
MISSING += ["#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?"]  # a spreadsheet's errors
# Among words these can be real levels; among numbers or dates they cannot.
_NOT_A_NUMBER = r"(?i)^([-–—]+|\.[a-z_.]|\.\.\.|missing|unknown|n\.?d\.?|\p{Sc}\s*-|-\s*\p{Sc})$"
_SHOWS_MARK = re.compile(r"[^\w.,]*(?:0|[1-9]\d*(?:\D\d{3})*(?!.\d{3}\b))([.,])\d+[^\d.,]{0,5}")
_PROBE = 64


@dataclass(frozen=True)
class Spelling:
    """The user's word on how values are written, and the ``usual`` decimal mark, if any is."""

    decimal: str | None = None
    day_first: bool | None = None
    missing: Sequence[object] = ()
    keep_case: bool = False
    usual: str | None = "."

    @property
    def gaps(self) -> list[str]:
        return [str(value).strip() for value in self.missing]

    @property
    def gap_numbers(self) -> list[float]:
        """So that -99 also stands for -99.0, and 99.9 for its value in single precision."""
        codes = [
            float(w.replace(",", ".")) for w in self.gaps if re.fullmatch(r"-?\d+([.,]\d+)?", w)
        ]
        return codes + pa.array([code for code in codes if code % 1], pa.float32()).to_pylist()


def absent(words: pa.Array, extra: Iterable[str] = ()) -> pa.Array:
    """Which trimmed words are a usual spelling of missing, or one of ``extra``."""
    return pc.is_in(pc.utf8_lower(words), pa.array([*MISSING, *map(str.lower, extra)]))


def evident_mark(column: pa.ChunkedArray, far: bool = False) -> str | None:
    """The decimal mark, if the first values or any ``far`` ones show it: 1,25 does, not 1,250."""
    first = column.slice(0, 30 * _PROBE).drop_null().slice(0, _PROBE).to_pylist()
    first += column.filter(pc.match_substring(column, ","))[:_PROBE].to_pylist() if far else []
    mark = next((match[1] for match in map(_SHOWS_MARK.fullmatch, first) if match), None)
    other = rf"[{mark}].*[{mark}]|^\D{{8}}"  # lists such as 1,2,3, or words
    return mark if mark and not any(re.search(other, word) for word in first) else None


def type_column(
    name: str, column: pa.ChunkedArray, mark: str | None, spelling: Spelling, code: bool
) -> tuple[pd.Series, str]:
    """The column as float64, datetime or text, and a note. ``mark`` is its `evident_mark`.

    If it may be a ``code``, it stays text where its numbers would lose their spelling.
    """
    pointed = mark == "." or (mark != "," and (spelling.decimal or spelling.usual) == ".")
    if pointed or not pc.any(pc.match_substring(column, ".")).as_py():
        with suppress(pa.ArrowInvalid):
            plain = pc.replace_substring(column, ",", ".") if mark == "," else column
            pc.cast(plain.slice(0, _PROBE), pa.float64())  # a cast that fails is slow: fail early
            numbers = _without(pc.cast(plain, pa.float64()), spelling)
            if mark == "," or not _lost(column, numbers, code):
                return numbers.to_pandas(), ""
    encoded = pc.dictionary_encode(column).combine_chunks()
    values, note = _type_words(name, pc.utf8_trim_whitespace(encoded.dictionary), spelling, code)
    return values.take(encoded.indices).to_pandas(), note


def _type_words(name: str, words: pa.Array, spelling: Spelling, code: bool) -> tuple[pa.Array, str]:
    words = pc.if_else(absent(words, spelling.gaps), None, words)
    if words.null_count == len(words):
        return pa.nulls(len(words), pa.float64()), ""
    values = pc.if_else(pc.match_substring_regex(words, _NOT_A_NUMBER), None, words)
    # Beside 0, or beside many numbers, "None" is a gap. Beside 1 and 2 it is a level.
    if len(values) > 12 or numerals.found(values, r"^0([.,]0+)?$"):
        values = pc.if_else(pc.equal(pc.utf8_lower(values), "none"), None, values)
    if not numerals.every(values.drop_null()[:_PROBE], r"(?i)\d|^[-+]?inf"):
        return words, ""
    if (numbers := numerals.read(name, values, spelling.decimal, spelling.usual)) is not None:
        numbers = _without(numbers, spelling)
        lost = _lost(values, numbers, code)
        return pc.if_else(pc.is_null(numbers), None, values) if lost else numbers, ""
    present = (every := values.to_pandas()).dropna()
    if numerals.every(values, r"^\d{1,6}:[0-5]\d:[0-5]\d(\.\d+)?$"):
        return pa.array(pd.to_timedelta(every) / pd.Timedelta(days=1)), ""
    if len(found := dates.readings(present, spelling.day_first)) != 1:
        return values if found else words, ""
    bad = ", ".join(present[found[0].isna()][:3])
    note = bad and f'Impossible dates in "{name}", such as {bad}, are read as missing.'
    return pa.array(found[0].reindex(every.index)), note


def _lost(words: pa.Array, numbers: pa.Array, code: bool) -> bool:
    """Whether numbers cannot stand for the words: 18 digits or, in a code, 007 or 250.00."""
    if numerals.found(words[:_PROBE], r"\.\d{4}"):
        return False  # a measurement
    long = map(str, words.filter(pc.greater_equal(numbers, 2.0**53)))
    if any(word.isdecimal() and Decimal(word) != Decimal(repr(float(word))) for word in long):
        return True
    leading = pc.and_(pc.starts_with(words, "0"), pc.greater_equal(numbers, 1.0))
    padded = pc.unique(words.filter(pc.or_(leading, pc.ends_with(words, "0"))))
    padded = padded.filter(pc.match_substring_regex(padded, r"^(0\d+(\.\d+)?|\d+\.\d+0)$"))
    if not code or not len(padded) or numerals.found(padded, r"^0\d\d"):
        return code and len(padded) > 0
    values = pc.unique(pc.cast(padded, pa.float64()))
    return len(pc.unique(words.filter(pc.is_in(numbers, values)))) > len(values)  # two forms of one


def _without(numbers: pa.Array, spelling: Spelling) -> pa.Array:
    codes = spelling.gap_numbers
    return pc.if_else(pc.is_in(numbers, pa.array(codes)), None, numbers) if codes else numbers
