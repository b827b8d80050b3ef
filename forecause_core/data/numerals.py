"""Numbers as people write them: decimal commas, grouped thousands, currency and percent signs."""

import re
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

_CURRENCY = r"(?:(?:US|R|A|C|NZ|HK)?\p{Sc}|USD|EUR|GBP|CHF)"
UNIT = r"\d ?([A-Za-zµ°][A-Za-zµ°/²³. ]{0,9})$"
_ORNAMENTS = rf"\s*{_CURRENCY}\s*|\s*%$"


def _grammar(decimal: str, group: str) -> str:
    # The third form is the Indian grouping, as in 12,34,567.
    whole = rf"(\d+|[1-9]\d{{0,2}}([{group} '’]\d{{3}})+|[1-9]\d?([{group}]\d\d)+[{group}]\d{{3}})"
    return rf"^[-+]?(({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?|(?i:inf(inity)?))$"


_GRAMMAR = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_GROUPING = {".": "[, '’]", ",": "[. '’]"}


@dataclass(frozen=True, eq=False)
class Numerals:
    """A column's distinct spellings, without ornaments.

    ``fits[mark]`` says which of them are numbers when ``mark`` is the decimal mark. ``signs`` holds
    the currency signs seen, and ``mixed`` says that the values are not all on one scale.
    """

    bare: pa.Array
    fits: dict[str, pa.Array]
    signs: frozenset[str] = frozenset()
    mixed: bool = False

    @classmethod
    def of(cls, words: pa.Array) -> "Numerals":
        bare, signs, mixed = words, frozenset[str](), False
        if _any(words, r"[^-+\d.,eE]|-$"):
            found = pc.extract_regex(words, f"(?P<sign>{_CURRENCY})").drop_null().field("sign")
            signs = frozenset(pc.unique(found).to_pylist())
            mixed = len(signs) > 1 or (_any(words, "%$") and _any(words, r"^0?[.,]0*[1-9]\d*$"))
            bare = pc.replace_substring(_without_unit(bare), "\u2212", "-")
            bare = pc.replace_substring_regex(bare, r"\p{Zs}", " ")
            bare = pc.replace_substring_regex(bare, _ORNAMENTS, "")
            bare = pc.replace_substring_regex(bare, r"^\(\s*(.*\d)\s*\)$|^(.*\d)-$", r"-\1\2")
        fits = {mark: pc.match_substring_regex(bare, rule) for mark, rule in _GRAMMAR.items()}
        return cls(bare, fits, signs, mixed)

    @property
    def marks(self) -> list[str]:
        """The decimal marks under which every spelling is a number, all on one scale."""
        return [mark for mark, fit in self.fits.items() if pc.all(fit).as_py() and not self.mixed]

    @property
    def either(self) -> pa.Array:
        """Which spellings are numbers under one mark or the other."""
        return pc.or_(*self.fits.values())

    def marked(self) -> pa.Array:
        return self.bare.filter(pc.match_substring_regex(self.bare, "[.,]"))

    def grouped(self) -> bool:
        """Whether the mark in spellings such as 1,250 can only be grouping thousands.

        A fixed three decimals would also write 950 as 950,000, and free decimals would write
        1,250 as 1,25. A column with both 950 and 1,250 has neither format. Nor is money
        written to three decimals that end in 0.
        """
        whole = bool(self.signs) or _any(self.bare, r"^[-+]?\d+$")
        return whole and _any(self.marked(), "0$")

    def values(self, mark: str) -> pa.Array:
        plain = self.bare
        if _any(plain, _GROUPING[mark]):
            plain = pc.replace_substring_regex(plain, _GROUPING[mark], "")
        return pc.cast(pc.replace_substring(plain, ",", "."), pa.float64())


def _without_unit(words: pa.Array) -> pa.Array:
    """Take off a unit that every value shares. A few doses such as 5 mg stay as levels."""
    present = words.drop_null()
    unit = re.search(UNIT, present[0].as_py()) if len(present) > 10 else None
    if unit is None or not pc.all(pc.ends_with(present, unit[1])).as_py():
        return words
    return pc.utf8_rtrim_whitespace(pc.utf8_slice_codeunits(words, 0, -len(unit[1])))


def _any(words: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(words, pattern)).as_py())
