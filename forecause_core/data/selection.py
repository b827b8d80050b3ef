"""Which of the offered columns are adjusted for, which are left out, and which need an answer."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from forecause_core.arrays import Flags
from forecause_core.data import limits, screening
from forecause_core.data.audit import ColumnFinding
from forecause_core.data.columns import as_category, doubt, is_category, is_number, is_text
from forecause_core.data.leaking_pairs import pair_leaks, partial_copies
from forecause_core.data.leaks import RoleValues, leak
from forecause_core.data.questions import Answer, Question, ask_together, instructions
from forecause_core.errors import ForecauseError

BY_CHOICE = "is left out by choice"


class OpenQuestions(ForecauseError):
    """The data cannot decide something. Each of the ``questions`` needs an answer before a fit."""

    def __init__(self, questions: tuple[Question, ...]) -> None:
        self.questions = questions
        opening = "The data cannot settle the following. Add one answer to each, and run again."
        super().__init__("\n\n".join([opening, *map(instructions, questions)]))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.questions,)


@dataclass(frozen=True, eq=False)
class ScreenedColumns:
    """``covariates`` holds the rows used, with text and codes made into categories."""

    covariates: pd.DataFrame
    left_out: tuple[ColumnFinding, ...]
    warnings: tuple[str, ...]


def select(
    offered: pd.DataFrame,
    used: Flags,
    targets: Sequence[RoleValues],
    coded: Collection[str],
    trusted: Collection[str],
    dropped: Collection[str],
) -> ScreenedColumns:
    """Screen typed columns. One that is ``trusted`` stays, with a warning if it is suspect."""
    columns: dict[str, pd.Series] = {}
    left_out: dict[str, ColumnFinding] = {}
    findings: dict[str, ColumnFinding] = {}
    for name in offered.columns:
        column = offered[name] if used.all() else offered[name][used]
        if is_number(column):
            column = column.where(np.isfinite(column))
        if name in dropped:
            left_out[name] = ColumnFinding(name, BY_CHOICE)
            continue
        if unusable := screening.constant(name, column):
            left_out[name] = unusable
            continue
        if is_text(column) and name not in coded and (reason := doubt(name, offered[name])):
            raise ForecauseError(f"{reason} Or leave the column out (drop= or --drop).")
        found = None if name in coded else screening.identifier(name, offered[name])
        if found and screening.may_be_rank(name, column, [target.values for target in targets]):
            reason = "has a different whole number in each row, like an identifier, yet predicts"
            found = ColumnFinding(
                name, f"{reason} the treatment or the outcome, like a rank", False
            )
        if found and found.certain and name not in trusted:
            left_out[name] = found
            continue
        if is_text(column) or is_category(column) or name in coded:
            column = as_category(column)
        columns[name] = column
        if found := found or leak(name, column, targets):
            findings[name] = found

    frame = pd.DataFrame(columns, index=offered.index[used], copy=False)
    certain = [name for name, found in findings.items() if found.certain]
    rest = frame.drop(columns=certain)
    findings |= partial_copies(rest, frame[certain])
    findings |= pair_leaks(rest, targets, findings.keys())
    suspect = [found for name, found in findings.items() if name not in trusted]
    if questions := [_when_fixed(found) for found in suspect if not found.certain]:
        raise OpenQuestions(ask_together(questions))
    left_out |= {found.column: found for found in suspect}
    frame = frame.drop(columns=[found.column for found in suspect])

    widths = {str(n): len(c.cat.categories) if is_category(c) else 1 for n, c in frame.items()}
    limits.check_levels(widths, len(frame))
    warnings = [f"{f} It is adjusted for by choice." for n, f in findings.items() if n in trusted]
    warnings += filter(None, (screening.coding_warning(n, frame[n]) for n in frame.columns))
    in_order = tuple(left_out[name] for name in offered.columns if name in left_out)
    return ScreenedColumns(frame, in_order, tuple(warnings))


def _when_fixed(found: ColumnFinding) -> Question:
    answers = (
        Answer("Came later: leave out", {"drop": [found.column]}),
        Answer("Fixed before treatment: adjust", {"keep": [found.column]}),
    )
    return Question((found.column,), str(found), answers, "may be consequences, not confounders")
