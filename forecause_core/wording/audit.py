"""The audit in words and small tables, the same for the terminal and the app."""

import pandas as pd

from forecause_core.data.audit import Covariate
from forecause_core.data.study import Role, Study

# The customary standardised difference past which a covariate counts as out of balance.
IMBALANCE = 0.1
TIMING = (
    "The covariates must have been fixed before treatment. Adjusting for something that the "
    "treatment or the outcome changed gives a wrong answer, and the data cannot always show it."
)
_SHOWN = 8


def rows_sentence(study: Study) -> str:
    audit = study.audit
    if not audit.rows_left_out:
        return f"All {audit.rows_used:,} rows are used."
    reasons = "; ".join(f"{rows.count:,} where {rows.reason}" for rows in audit.rows_left_out)
    return f"{audit.rows_used:,} of {audit.rows_read:,} rows are used. Left out: {reasons}."


def roles_sentence(study: Study) -> str:
    t, y = study.treatment, study.outcome
    outcome = (
        f'The outcome "{y.column}" is a quantity.'
        if study.continuous
        else f'The event is "{y.column}" = {y.active}, against {y.reference}.'
    )
    return f'Treated means "{t.column}" = {t.active}, against {t.reference}. {outcome}'


def outcome_table(study: Study) -> pd.DataFrame:
    """The two-by-two table with each arm's risk, or each arm's mean, as text."""
    t, y = study.treatment, study.outcome
    rows = {}
    for active, arm in ((True, study.audit.treated), (False, study.audit.control)):
        cells = {"Rows": f"{arm.rows:,}"}
        if arm.events is None:
            cells[f"Mean of {y.column}"] = "" if arm.mean is None else f"{arm.mean:,.6g}"
        else:
            cells[_level(y, True)] = f"{arm.events:,}"
            cells[_level(y, False)] = f"{arm.rows - arm.events:,}"
            cells["Risk"] = "" if arm.mean is None else f"{arm.mean:.1%}"
        rows[_level(t, active)] = cells
    return pd.DataFrame.from_dict(rows, orient="index")


def _level(role: Role, active: bool) -> str:
    return f"{role.column} = {role.active if active else role.reference}"


def term(covariate: Covariate) -> str:
    return covariate.column + ("" if covariate.level is None else f" = {covariate.level}")


def by_imbalance(study: Study) -> list[Covariate]:
    """The covariates whose balance can be measured, the least balanced first."""
    measured = [c for c in study.audit.covariates if c.difference is not None]
    return sorted(measured, key=lambda c: -abs(c.difference or 0))


def balance_sentence(study: Study) -> str:
    total = len(study.audit.covariates)
    if not total:
        return "There are no covariates, so the comparison is unadjusted."
    count = sum(abs(c.difference or 0) > IMBALANCE for c in study.audit.covariates)
    return (
        f"Before adjustment, the arms differ by more than {IMBALANCE} standard deviations on "
        f"{count:,} of {total:,} covariate{'s' * (total > 1)}."
    )


def missing_sentence(study: Study) -> str:
    gaps = sorted((c for c in study.audit.covariates if c.missing), key=lambda c: -c.missing)
    if not gaps:
        return "No covariate has missing values."
    shown = ", ".join(
        f'"{c.column}" {c.missing:,} ({c.missing / study.rows:.1%})' for c in gaps[:_SHOWN]
    )
    more = f" and {len(gaps) - _SHOWN:,} more columns" if len(gaps) > _SHOWN else ""
    return f"Missing values: {shown}{more}. These rows stay in, and being missing is adjusted for."


def audit_text(study: Study) -> str:
    audit = study.audit
    blocks = [f"{rows_sentence(study)}\n{roles_sentence(study)}", outcome_table(study).to_string()]
    if audit.columns_left_out:
        lines = [f"  {finding}" for finding in audit.columns_left_out]
        blocks.append("\n".join(["Columns left out (--keep puts one back):", *lines]))
    balance = [f"  {c.difference:+.2f}  {term(c)}" for c in by_imbalance(study)[:_SHOWN]]
    if audit.covariates:
        names = ", ".join(c.column for c in audit.covariates)
        blocks.append(f"Adjusted for: {names}\n{TIMING}\n{missing_sentence(study)}")
    blocks.append("\n".join([balance_sentence(study), *balance]))
    blocks += [f"Warning: {warning}" for warning in audit.warnings]
    return "\n\n".join(blocks)
