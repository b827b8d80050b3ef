"""Which of the offered columns are adjusted for, which are left out, and which need an answer."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from forecause_core.reading import limits
from forecause_core.reading.codebook import Variable
from forecause_core.reading.columns import as_category, doubt, is_category, is_number, is_text
from forecause_core.study.audit import ColumnFinding
from forecause_core.study.checks import codes, derived, leaking_pairs, screening
from forecause_core.study.checks.absence import absence_follows_outcome
from forecause_core.study.checks.follow_up_signs import more_follow_up
from forecause_core.study.checks.later_names import named_as_later
from forecause_core.study.checks.leaks import Leak, RoleValues, leak
from forecause_core.study.checks.separation import lost_overlap
from forecause_core.study.questions import Answer, Question, ask_together, instructions, refusal
from forecause_core.support.arrays import Indices
from forecause_core.support.errors import ForecauseError

BY_CHOICE = "is left out by choice"


class OpenQuestions(ForecauseError):
    """The data cannot decide something. Each of the ``questions`` needs an answer before a fit."""

    def __init__(self, questions: tuple[Question, ...]) -> None:
        self.questions = questions
        opening = "The data cannot settle the following. Add one answer to each, and run again."
        super().__init__("\n\n".join([opening, *map(instructions, questions)]))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.questions,)


def ask(questions: Iterable[Question | None]) -> None:
    """Stop, if there is anything to ask."""
    if asked := ask_together(filter(None, questions)):
        raise OpenQuestions(asked)


@dataclass(frozen=True)
class Declared:
    """What the user and the file have said about the columns.

    Attributes
    ----------
    trusted, dropped : to be adjusted for, or not, whatever is found
    coded, quantities : numbers that are codes for groups, and numbers that are not
    valid : for each column, the values that look like codes for missing but are real
    variables : the file's codebook
    """

    trusted: Collection[str]
    dropped: Collection[str]
    coded: Collection[str]
    quantities: Collection[str]
    valid: Mapping[str, Collection[str]]
    variables: Mapping[str, Variable]

    def variable(self, name: str) -> Variable:
        return self.variables.get(name, Variable())

    def missing_code(self, name: str, column: pd.Series, role: str = "") -> Question | None:
        valid = self.valid.get(name, ())
        return codes.missing_code_question(name, column, self.variable(name), valid, role)


@dataclass(frozen=True, eq=False)
class ScreenedColumns:
    """``covariates`` holds the rows used, with text and codes made into categories."""

    covariates: pd.DataFrame
    left_out: tuple[ColumnFinding, ...]
    warnings: tuple[str, ...]


def select(
    offered: pd.DataFrame,
    rows: Indices,
    targets: Sequence[RoleValues],
    declared: Declared,
    time: RoleValues | None = None,
) -> ScreenedColumns:
    """Screen typed columns in these rows. A trusted one stays, with a warning if it is suspect."""
    frame, left_out, findings = _usable(offered, rows, targets, declared)
    # A dropped column is screened too, since it can be the evidence against another.
    findings = _leaks(frame, targets, declared) | findings
    for found in more_follow_up(frame, time) if time else ():
        if found.column not in findings or not findings[found.column].certain:
            findings[found.column] = found
    left_out |= {name: ColumnFinding(name, BY_CHOICE) for name in declared.dropped}
    findings = {name: found for name, found in findings.items() if name not in left_out}
    suspect = {name: found for name, found in findings.items() if name not in declared.trusted}
    frame = frame.drop(columns=[*left_out, *suspect], errors="ignore")

    # Only what would be adjusted for can leak together, or cost the arms their overlap.
    unexplained = frame.drop(columns=list(findings), errors="ignore")
    joint = _disjoint(leaking_pairs.leaking_pairs(unexplained, [*targets, *filter(None, [time])]))
    lost = None if joint else lost_overlap(unexplained, targets[0])
    joint += [lost.leak] if lost and lost.suspect else []
    doubts = [found for found in suspect.values() if not found.certain] + joint
    ask(
        [
            *(_when_fixed(found, declared.trusted) for found in doubts),
            *(declared.missing_code(name, frame[name]) for name in frame.columns),
        ]
    )

    widths = {str(n): len(c.cat.categories) if is_category(c) else 1 for n, c in frame.items()}
    limits.check_levels(widths, len(frame))
    chosen = {found.column: found for found in joint} | findings
    warnings = [f"{f} It is adjusted for by choice." for n, f in chosen.items() if n in frame]
    warnings += [str(lost.leak)] if lost and lost.leak.column not in chosen else []
    for name, column in frame.items():
        if is_category(column) and is_number(offered[name]) and name not in declared.coded:
            warnings.append(
                f'"{name}" is taken as {len(column.cat.categories)} categories, since its numbers '
                "seem to be codes. If they measure something, mark it as a quantity."
            )
        elif name not in declared.quantities:
            warnings += filter(None, [screening.coding_warning(str(name), column)])
    left_out |= {name: found.finding() for name, found in suspect.items()}
    in_order = tuple(left_out[name] for name in offered.columns if name in left_out)
    return ScreenedColumns(frame, in_order, tuple(warnings))


def _usable(
    offered: pd.DataFrame, rows: Indices, targets: Sequence[RoleValues], declared: Declared
) -> tuple[pd.DataFrame, dict[str, ColumnFinding], dict[str, Leak]]:
    """The columns that could be covariates, why the others cannot, and any that may be neither."""
    columns: dict[str, pd.Series] = {}
    left_out: dict[str, ColumnFinding] = {}
    doubtful: dict[str, Leak] = {}
    in_use = offered.take(rows).reset_index(drop=True)
    for name in offered.columns:
        column = in_use[name]
        if is_number(column):
            column = column.where(np.isfinite(column))
        if unusable := screening.constant(name, column):
            left_out[name] = unusable
            continue
        coded = name in declared.coded
        if is_text(column) and not coded and (reason := doubt(name, offered[name])):
            if name in declared.dropped:
                continue
            raise refusal(f"{reason} Or leave the column out.", "drop")
        if found := None if coded else screening.identifier(name, offered[name]):
            if screening.may_be_rank(name, column, [target.values for target in targets]):
                reason = "has a different whole number in each row, like an identifier, yet "
                doubtful[name] = Leak(
                    name, f"{reason}predicts the treatment or the outcome, like a rank"
                )
            elif name in declared.trusted:
                doubtful[name] = Leak(name, found.reason)
            else:
                left_out[name] = found
                continue
        if not coded and name not in declared.quantities:
            coded = codes.stands_for_groups(name, column, declared.variable(name))
        is_levels = coded or is_text(column) or is_category(column)
        columns[name] = as_category(column) if is_levels else column
    return pd.DataFrame(columns, index=in_use.index, copy=False), left_out, doubtful


def _leaks(
    frame: pd.DataFrame, targets: Sequence[RoleValues], declared: Declared
) -> dict[str, Leak]:
    """For each column that may have come after treatment, the most telling sign of it."""
    treatment, outcome = targets
    alone = {n: found for n in frame.columns if (found := leak(n, frame[n], targets))}
    certain = [name for name, found in alone.items() if found.certain]
    rest = frame.drop(columns=certain)
    signs = [
        *(alone[name] for name in certain),
        *leaking_pairs.event_times(rest, outcome, alone.keys() - certain),
        *derived.products(rest, outcome, certain),
        *derived.products(rest, treatment, certain),
        *leaking_pairs.partial_copies(rest, frame[certain]),
        *named_as_later(frame, targets, declared.variables),
        *alone.values(),
    ]
    findings = {found.column: found for found in reversed(signs)}
    # These two judge a column beside the others, which must therefore be sound.
    sound = frame.drop(columns=[*findings, *declared.dropped], errors="ignore")
    for found in [
        *derived.propensity_weights(sound, treatment),
        *absence_follows_outcome(sound, treatment, outcome),
    ]:
        findings.setdefault(found.column, found)
    return {name: findings[name] for name in frame.columns if name in findings}


def _disjoint(pairs: Iterable[Leak]) -> list[Leak]:
    """The first pairs that share no column, so that no two answers can contradict each other."""
    kept: list[Leak] = []
    for pair in pairs:
        if not any({pair.column, pair.partner} & {one.column, one.partner} for one in kept):
            kept.append(pair)
    return kept


def _when_fixed(found: Leak, trusted: Collection[str]) -> Question | None:
    names = [name for name in (found.column, found.partner) if name and name not in trusted]
    if len(names) == 2:
        leave_out = (Answer(f'"{name}" came later: leave out', {"drop": [name]}) for name in names)
        adjust = Answer("Both fixed before treatment: adjust", {"keep": names})
        return Question(tuple(names), str(found), (*leave_out, adjust))
    answers = (
        Answer("Came later: leave out", {"drop": names}),
        Answer("Fixed before treatment: adjust", {"keep": names}),
    )
    return Question(tuple(names), str(found), answers, found.topic) if names else None
