"""Rows that are not further people: stacked imputations, and duplicates."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from forecause_core.reading.columns import as_text, is_number, listed
from forecause_core.study.audit import RowsLeftOut
from forecause_core.study.checks import screening
from forecause_core.study.questions import Answer, Question
from forecause_core.support.arrays import Flags, Indices
from forecause_core.support.errors import ForecauseError

# As mice, Amelia, SPSS, SAS and Stata name the column.
_IMPUTATION = re.compile(r"[._]?(imp|imputation|impnum|mi_m|mj|implicate)_?", re.IGNORECASE)
_MOST_IMPUTATIONS = 200
# Rows are largely duplicates if no more than this share of them are distinct.
_DISTINCT = 0.75

ONE_IMPUTATION = (
    "One imputation leaves out the uncertainty of the imputed values, so the interval is too "
    "narrow. Analyse each in turn, and combine the results by Rubin's rules."
)


def without_repeats(
    table: pd.DataFrame, imputation: Mapping[str, Sequence[str]], duplicates: str | None
) -> tuple[Flags, tuple[RowsLeftOut, ...]]:
    """The rows that remain with one imputation chosen and, if asked, one of each duplicate."""
    if duplicates not in (None, "drop", "keep"):
        raise ForecauseError(f'Duplicates take "drop" or "keep", not "{duplicates}".')
    kept, left_out = np.ones(len(table), dtype=bool), []
    for name, values in imputation.items():
        numbers = as_text(table[name])
        if len(values) != 1 or not (kept := (numbers == values[0]).to_numpy()).any():
            raise ForecauseError(
                f'Choose one of the imputations in "{name}": {listed(numbers.dropna().unique())}.'
            )
        left_out.append(RowsLeftOut(int((~kept).sum()), f'"{name}" is not {values[0]}'))
    if duplicates == "drop":
        repeated = table.loc[kept, _telling(table)].duplicated()
        kept = kept & ~repeated.reindex(table.index, fill_value=False).to_numpy()
        left_out.append(RowsLeftOut(int(repeated.sum()), "the row repeats an earlier one"))
    return kept, tuple(rows for rows in left_out if rows.count)


def imputation_question(
    table: pd.DataFrame, roles: Sequence[str], candidates: Collection[str]
) -> Question | None:
    """A question if a column numbers copies of the same people. ``roles`` names two columns."""
    for name in candidates:
        column = table[name]
        if not is_number(column) or column.min() not in (0, 1):
            continue
        if not 1 <= column.max() <= _MOST_IMPUTATIONS or len(table) < 20 * column.max():
            continue
        named = _IMPUTATION.fullmatch(name) is not None
        # Unless it is so named, each copy is whole, so their number divides the rows.
        if not named and (len(table) % (column.max() - column.min() + 1) or column.max() < 2):
            continue
        blocks = column.groupby(column).indices
        copies = [rows for number, rows in blocks.items() if number != 0]
        if len(copies) < 2 or len(set(map(len, copies))) > 1:
            continue
        if not named and not _same_people(table.drop(columns=name), roles, *copies[:2]):
            continue
        reason = (
            f'"{name}" seems to number {len(copies)} imputations of the same {len(copies[0]):,} '
            "people, stacked. Together they would count each person many times. Gaps in covariates "
            "need no imputing here, so use the original rows if you have them. Otherwise analyse "
            "each imputation, and combine the results by Rubin's rules."
        )
        original = len(blocks.get(0, ())) == len(copies[0])
        first = 0 if original else int(column[column > 0].min())
        label = "Use the original rows" if original else "Use the first imputation"
        answers = (
            Answer(label, {"imputation": {name: [first]}}),
            Answer("These are different rows", {"not_design": [name]}),
        )
        return Question((name,), reason, answers)
    return None


def _same_people(table: pd.DataFrame, roles: Sequence[str], one: Indices, other: Indices) -> bool:
    """Whether two sets of rows agree in the roles far more than two waves of a panel would."""
    for name in roles:
        codes = pd.factorize(table[name], use_na_sentinel=False)[0]
        by_chance = 1 - ((np.bincount(codes) / len(codes)) ** 2).sum()
        if by_chance * len(one) < 10 or (codes[one] != codes[other]).mean() > 0.02 * by_chance:
            return False
    # A regular pattern, as in a table of counts, repeats without any column that varies finely.
    return any(column.iloc[one].nunique() > 20 for _, column in table.items())


def duplicates_question(table: pd.DataFrame, roles: Sequence[str]) -> Question | None:
    """A question if many rows are repeats, and not because their columns have few values.

    People who share their covariates by chance often differ in treatment or outcome. Copies never
    do, so the rows are compared with what shuffling those two would give.
    """
    most = _DISTINCT * len(table)
    fine = (n for n, c in table.items() if c.iloc[:200].nunique() > 100 and c.nunique() > most)
    if any(not screening.is_key(str(name), table[name]) for name in fine):
        return None
    rest = [name for name in _telling(table) if name not in roles]
    if not rest:
        return None
    patterns, results = (_row_codes(table[list(names)]) for names in (rest, roles))
    shuffled = np.random.default_rng(0).permutation(results)
    distinct, by_chance = (len(pd.unique(patterns * len(table) + r)) for r in (results, shuffled))
    mixed, expected = distinct - (patterns.max() + 1), by_chance - (patterns.max() + 1)
    if distinct > most or distinct < 30 or expected < 10 or mixed > 0.05 * expected:
        return None
    reason = (
        f"{len(table) - distinct:,} of the {len(table):,} rows repeat another row exactly, which "
        "is far more than chance would give. A merge or a double export may have copied them, and "
        "copies make an interval too narrow."
    )
    answers = (
        Answer("Use one of each", {"duplicates": "drop"}),
        Answer("They are different people", {"duplicates": "keep"}),
    )
    return Question((), reason, answers)


def _row_codes(table: pd.DataFrame) -> Indices:
    return pd.factorize(pd.util.hash_pandas_object(table, index=False))[0]


def _telling(table: pd.DataFrame) -> list[str]:
    """The columns in which a duplicate must agree: all but those that number the rows."""
    return [name for name in table.columns if not screening.is_key(name, table[name])]
