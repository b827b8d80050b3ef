"""Numbers as people write them: decimal commas, grouped thousands, currency and percent signs."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from forecause_core.support.errors import ForecauseError

_CURRENCY = r"(?:(?:US|R|A|C|NZ|HK)?\p{Sc}|USD|EUR|GBP|CHF)"
UNIT = r"\d ?([A-Za-zµ°][A-Za-zµ°/²³. ]{0,9})$"
# With D for the decimal mark and G for the other. The third form is India's, as in 12,34,567.
_WHOLE = r"(\d+|[1-9]\d{0,2}([G '’]\d{3})+|[1-9]\d?([G]\d\d)+[G]\d{3})"
_NUMBER = rf"^[-+]?(({_WHOLE}([D]\d*)?|[D]\d+)([eE][-+]?\d+)?|(?i:inf(inity)?))$"
_GRAMMAR = {marks[0]: _NUMBER.translate(str.maketrans("DG", marks)) for marks in (".,", ",.")}
EITHER = "|".join(_GRAMMAR.values())


def found(words: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(words, pattern)).as_py())


def every(words: pa.Array, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(words, pattern)).as_py())


def bare(words: pa.Array) -> pa.Array:
    """Without signs, or a unit that all share. A few doses such as 5 mg stay as they are."""
    if not found(words, r"[^-+\d.,eE]|-$"):
        return words
    present = words.drop_null()
    unit = re.search(UNIT, present[0].as_py()) if len(present) > 10 else None
    if unit and pc.all(pc.ends_with(present, unit[1])).as_py():
        words = pc.utf8_slice_codeunits(words, 0, -len(unit[1]))
    words = pc.replace_substring_regex(pc.replace_substring(words, "\u2212", "-"), r"\p{Zs}", " ")
    words = pc.replace_substring_regex(words, rf"\s*{_CURRENCY}\s*|\s*%$|\s+$", "")
    return pc.replace_substring_regex(words, r"^\(\s*(.*\d)\s*\)$|^(.*\d)-$", r"-\1\2")


def read(name: str, words: pa.Array, decimal: str | None, usual: str | None) -> pa.Array | None:
    """The numbers, or None unless all the words are numbers in one format and on one scale.

    Where either mark could be the decimal one, ``decimal`` says which. Failing that, the ``usual``
    mark is taken for it, and the other for a grouping only if the column shows that.
    """
    plain = bare(words)
    marks = [mark for mark, rule in _GRAMMAR.items() if every(plain, rule)]
    if not marks or (found(words, "%$") and found(words, r"^0?[.,]0*[1-9]\d*$")):
        return None
    signs = pc.unique(pc.extract_regex(words, f"(?P<sign>{_CURRENCY})").drop_null().field("sign"))
    mark = marks[0] if len(marks) == 1 or not found(plain, "[.,]") else decimal
    if mark is None:
        marked = plain.filter(pc.match_substring_regex(plain, "[.,]"))
        seen, other = ".," if "." in (example := marked[0].as_py()) else ",."
        # Three fixed decimals would write 950 as 950,000, and free ones would write 1,250 as 1,25.
        grouped = (len(signs) or found(plain, r"^[-+]?\d+$")) and found(marked, "0$")
        if usual != seen and not grouped:
            raise ForecauseError(
                f'In "{name}", {example} could be {example.replace(seen, "")} or '
                f"{example.replace(',', '.')}, and the other columns do not settle it. Say which "
                'mark is the decimal one (the decimal option: "." or ",").'
            )
        mark = seen if usual == seen else other
    plain = pc.replace_substring_regex(plain, "[, '’]" if mark == "." else "[. '’]", "")
    return None if len(signs) > 1 else pc.cast(pc.replace_substring(plain, ",", "."), pa.float64())
