"""Show what a study uses and what it leaves out."""

from forecause_core.charts.balance import balance
from forecause_core.study.study import Study
from forecause_core.wording import audit as words
from pages.ui import live, text
from pages.ui.setup.wording import for_the_page


def show_audit(study: Study, key: str = "audit") -> None:
    """``key`` tells two audits on one page apart."""
    text.say(f"{words.rows_sentence(study)} {words.roles_sentence(study)}")
    if design := words.design_sentences(study):
        text.say(" ".join(design))
    text.table(words.outcome_table(study).reset_index(names="", allow_duplicates=True))
    for warning in study.audit.warnings:
        text.say(for_the_page(warning), "warning")
    if not study.audit.covariates:
        text.say(words.balance_sentence(study), "info")
        return
    text.say(f"{words.missing_sentence(study)} {words.balance_sentence(study)}", "note")
    live.chart(balance(study), key=f"{key}-balance")


def show_columns(study: Study) -> None:
    """For a study with no file behind it, and so no table of columns."""
    if study.audit.covariates:
        text.say(f"Adjusted for: {', '.join(c.column for c in study.audit.covariates)}.", "note")
    if study.audit.columns_left_out:
        left_out = "\n".join(map(for_the_page, study.audit.columns_left_out))
        text.say(f"Left out:\n{left_out}", "note")
