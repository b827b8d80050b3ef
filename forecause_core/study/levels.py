"""The treatment and the outcome: which level is which, and never by alphabetical order."""

import re
from collections.abc import Iterable, Set
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from forecause_core.reading.codebook import Variable
from forecause_core.reading.columns import (
    as_category,
    as_list,
    doubt,
    is_category,
    is_number,
    is_text,
    level_name,
    listed,
)
from forecause_core.study.questions import refusal
from forecause_core.study.study import Role
from forecause_core.support.arrays import Flags, Floats
from forecause_core.support.errors import ForecauseError

# A numeric outcome with more distinct values than this is continuous.
FEW_VALUES = 10
MOST_ORDERED = 40

_YES = {"1", "yes", "y", "true", "t", "ja", "oui", "si", "sí", "sì", "sim", "wahr", "vrai", "да"}
_NO = {"0", "no", "n", "false", "f", "nein", "nee", "non", "não", "falsch", "faux", "нет"}
_UNTREATED = {"control", "controls", "ctrl", "placebo", "none", "untreated", "sham", "usual care"}
# An arm with such a name may be no more treated than a placebo is.
_PASSIVE = re.compile(
    r"\b(no|not|non|nothing|never|without|un(treated|exposed)|controls?|placebo|sham|usual|standard"
    r"|routine|vehicle|saline|wait\w*|observation|baseline|reference)\b"
)
_UNCLEAR = {"unknown", "missing", "other", "refused", "don't know", "-"}
_OPPOSITES = (
    ({"dead", "died", "death", "deceased"}, {"alive", "survived", "living", "survivor"}),
    ({"positive", "pos", "+"}, {"negative", "neg", "-"}),
    ({"present"}, {"absent"}),
    ({"ever"}, {"never"}),
    ({"1"}, {"-1"}),
)
_CODE = re.compile(r"[(\[]?(\d+)\s*(?:[.:=)\]]|\s-)\s*(?=[^\d\s])")


@dataclass(frozen=True)
class RoleKeywords:
    """What a role and its options are called, for messages."""

    role: str
    question: str
    active: str
    reference: str
    above: str


TREATMENT = RoleKeywords("treatment", "counts as treated", "treated", "control", "treatment_above")
OUTCOME = RoleKeywords("outcome", "counts as the event", "event", "non_event", "outcome_above")


@dataclass(frozen=True, eq=False)
class Coded:
    """A role, with ``values`` that are NaN in rows that are ``missing`` or in another level."""

    role: Role
    values: Floats
    missing: Flags


def as_typed(number: float) -> float:
    """A number as it was typed: 0.2, where single precision holds 0.20000000298."""
    with np.errstate(over="ignore"):
        single = np.float32(number)
    return float(str(single)) if float(single) == number and number % 1 else number


def role_levels(column: pd.Series) -> pd.Series:
    """The column as a category, with one level for Yes, yes and Y."""
    if is_number(column):
        column = column.map({value: as_typed(value) for value in column.dropna().unique()})
    levels = as_category(column)
    names = list(levels.value_counts().index)
    keys = [name.casefold() for name in names]
    if set(keys) <= _YES | _NO:
        keys = [str(key in _YES) for key in keys]
    commonest = dict(zip(keys[::-1], names[::-1], strict=True))
    if len(commonest) == len(names):
        return levels
    merged = {name: commonest[key] for name, key in zip(names, keys, strict=True)}
    return levels.map(merged).astype("category")


def plain_active(levels: Iterable[str]) -> str | None:
    """Of exactly two levels, the one that plainly means treated or the event."""
    pair = list(levels)
    if len(pair) != 2:
        return None
    for read in (_meaning, _code):
        found = [a for a, b in (pair, pair[::-1]) if _opposes(read(a), read(b))]
        if len(found) == 1:
            return found[0]
    return None


def _meaning(level: str) -> str:
    return " ".join(_CODE.sub("", level, count=1).casefold().replace("_", " ").split())


def _code(level: str) -> str:
    match = _CODE.match(level)
    return match[1] if match else ""


def _opposes(active: str, other: str) -> bool:
    if not active or any(active in yes and other in no for yes, no in _OPPOSITES):
        return bool(active)
    negated = (
        rf"(no|not|non|un|never|without|did not)[- ]?{re.escape(active.removeprefix('with '))}"
    )
    passive = active in _UNTREATED | _UNCLEAR | _NO or _PASSIVE.search(active) is not None
    return (
        (active in _YES and other in _NO)
        or (other in _UNTREATED and not passive)
        or (other == "0" and re.fullmatch(r"\d*\.?\d+", active) is not None)
        or re.fullmatch(negated, other) is not None
    )


def code_role(
    name: str,
    column: pd.Series,
    keywords: RoleKeywords,
    active: object = None,
    reference: object = None,
    above: float | None = None,
    continuous: bool | None = False,
    codes_removed: int = 0,
) -> Coded:
    """Code a typed column as 1 and 0, or leave it continuous (if None, when it has many values).

    ``active`` and ``reference`` are each a level or a list of levels. Values that were codes for
    missing still count towards many, so that removing them does not turn a scale into levels.
    """
    if is_number(column):
        column = column.where(np.isfinite(column))
    missing = column.isna().to_numpy()
    chosen = active is not None or reference is not None
    if missing.all():
        raise ForecauseError(f'The {keywords.role} "{name}" is empty. Choose another column.')
    if is_text(column) and not chosen and (reason := doubt(name, column)):
        raise ForecauseError(reason)
    if (above is not None) + chosen + bool(continuous) > 1:
        raise ForecauseError(
            f'The {keywords.role} "{name}" can have levels, a threshold or be continuous, but only '
            "one of these. Leave the other options out."
        )
    if (above is not None or continuous) and not is_number(column):
        raise refusal(
            f'The {keywords.role} "{name}" does not hold numbers. Name its levels instead.',
            keywords.active,
        )
    if above is not None:
        cut = level_name(float(above))
        role = Role(name, f"above {cut}", f"{cut} or below")
        # Stata's single precision holds 0.1 as 0.10000000149, which must not count as above 0.1.
        level = (column == float(np.float32(above))) & (above % 1 != 0)
        return Coded(role, np.where(missing, np.nan, (column > above) & ~level), missing)
    distinct = column.nunique() if is_number(column) and not chosen else 0
    many = distinct > 2 and distinct + codes_removed > FEW_VALUES
    if continuous or (many and continuous is None):
        return Coded(Role(name), column.to_numpy(dtype=float), missing)
    if many:
        raise _not_two(name, np.sort(column.dropna().unique()).tolist(), keywords, True)
    levels = role_levels(column)
    ones, zeros = _sides(
        name, list(levels.cat.categories), keywords, active, reference, is_number(column)
    )
    values = np.select([levels.isin(ones), levels.isin(zeros)], [1.0, 0.0], np.nan)
    return Coded(Role(name, " or ".join(ones), " or ".join(zeros)), values, missing)


def own_order(column: pd.Series, variable: Variable) -> list[str] | None:
    """Three or more levels, lowest first, if their order is declared or their codes give it."""
    if not 2 < column.nunique() <= (FEW_VALUES if is_number(column) else MOST_ORDERED):
        return None
    found = list(role_levels(column).cat.categories)
    labelled = variable.value_labels and not variable.nominal and not is_text(column)
    if not labelled and not (is_category(column) and column.cat.ordered):
        if len({_code(level) for level in found} - {""}) < len(found):
            return None
        found.sort(key=lambda level: int(_code(level)))
    return found if len(found) > 2 else None


def code_order(name: str, column: pd.Series, order: object) -> tuple[Coded, list[str]]:
    """Each row's position among the levels, and those levels. Two of them are a yes/no outcome."""
    column = role_levels(column.where(np.isfinite(column)) if is_number(column) else column)
    found, ranked = list(column.cat.categories), []
    if isinstance(order, Set):
        raise ForecauseError("A set has no order. Give the levels as a list, lowest first.")
    if len(found) > MOST_ORDERED:
        raise ForecauseError(
            f'The outcome "{name}" has {len(found):,} levels, and an ordered one can have '
            f"{MOST_ORDERED}. Merge some, or use numbers as a quantity."
        )
    for level in as_list(order):
        with suppress(ForecauseError):  # A scale can have a level that no row is at.
            ranked += named(name, found, [level])
    if twice := [level for level in found if ranked.count(level) > 1]:
        raise ForecauseError(f'The order of "{name}" has {listed(twice)} twice. Give it once.')
    if unplaced := [level for level in found if level not in ranked]:
        raise refusal(
            f'The order of "{name}" has no place for {listed(unplaced)}. List every level from '
            "lowest to highest, or say which mean missing.",
            "order",
            "missing_in",
        )
    if len(ranked) < 3:
        return code_role(name, column, OUTCOME, ranked[-1:]), []
    codes = column.cat.reorder_categories(ranked).cat.codes.to_numpy()
    return Coded(Role(name), np.where(codes < 0, np.nan, codes), codes < 0), ranked


def _sides(
    name: str,
    levels: list[str],
    keywords: RoleKeywords,
    active: object,
    reference: object,
    numeric: bool,
) -> tuple[list[str], list[str]]:
    if len(levels) == 1:
        raise ForecauseError(
            f'The {keywords.role} "{name}" has only the level {listed(levels)}, so there is '
            "nothing to compare. Choose another column, or fill in the other level where it was "
            "left blank."
        )
    ones, zeros = (named(name, levels, wanted) for wanted in (active, reference))
    if shared := set(ones) & set(zeros):
        raise ForecauseError(
            f'{listed(sorted(shared))} is on both sides of the {keywords.role} "{name}". Choose '
            "different levels to compare."
        )
    if ones and zeros:
        return ones, zeros
    if len(levels) == 2 and not ones and not zeros:
        plain = plain_active(levels)
        if plain is None:
            raise refusal(
                f'The {keywords.role} "{name}" has the levels {listed(levels)}. Say which '
                f"{keywords.question}.",
                keywords.active,
            )
        ones = [plain]
    rest = [level for level in levels if level not in ones + zeros]
    if len(rest) != 1:
        raise _not_two(name, levels, keywords, numeric)
    return ones or rest, zeros or rest


def _not_two(name: str, levels: list[str], keywords: RoleKeywords, numeric: bool) -> ForecauseError:
    remedy, options = "Name the levels to compare", [keywords.active, keywords.reference]
    if numeric:
        remedy += ", or give a threshold"
        options.append(keywords.above)
    if numeric and keywords is OUTCOME:
        remedy += ", or treat it as a quantity"
        options.append("continuous")
    if keywords is OUTCOME and len(levels) <= MOST_ORDERED:
        remedy += ", or give their order from lowest to highest"
        options.append("order")
    found = f'The {keywords.role} "{name}" has {len(levels):,} levels, not two: {listed(levels)}.'
    return refusal(f"{found} {remedy}.", *options)


def named(name: str, levels: list[str], wanted: object) -> list[str]:
    return list(dict.fromkeys(_find(name, levels, level_name(value)) for value in as_list(wanted)))


def _find(name: str, levels: list[str], wanted: str) -> str:
    """The level that the user means: as written, else by its words, its number or its sense."""
    for read in (str, str.casefold, _meaning, _number, _sense):
        found = [level for level in levels if read(level) == read(wanted) != ""]
        if len(found) == 1:
            return found[0]
    raise ForecauseError(f'"{name}" has no level "{wanted}". Its levels are {listed(levels)}.')


def _number(level: str) -> str:
    """The number in a level's name, with a fraction in single precision, as Stata holds it."""
    try:
        number = float(_code(level) or level)
    except ValueError:
        return ""
    return level_name(np.float32(number) if number % 1 else number)


def _sense(level: str) -> str:
    """True, T and 1 name the same level, but the code 1 says nothing about Yes and No."""
    word = level.casefold()
    return "1" if word in ("true", "1") else "0" if word in ("false", "0") else ""
