"""Show what a study uses and what it leaves out."""

import pandas as pd
import streamlit as st

from forecause_core.charts.balance import balance
from forecause_core.data.study import Study
from forecause_core.reporting import audit as words
from pages.ui import live, text


def show_audit(study: Study, key: str = "audit") -> None:
    """``key`` tells two audits on one page apart."""
    audit = study.audit
    text.say(f"{words.rows_sentence(study)} {words.roles_sentence(study)}")
    st.dataframe(words.outcome_table(study))
    for warning in audit.warnings:
        text.say(warning, "warning")
    if audit.columns_left_out:
        with st.expander(f"Columns left out ({len(audit.columns_left_out):,})", expanded=True):
            st.text("\n".join(map(str, audit.columns_left_out)))
    if not audit.covariates:
        text.say(words.balance_sentence(study), "info")
        return
    text.say(f"Adjusted for: {', '.join(c.column for c in audit.covariates)}.", "note")
    chart, table = st.tabs(["Balance", "Missing values and types"])
    with chart:
        text.say(words.balance_sentence(study), "note")
        live.chart(balance(study), key=f"{key}-balance")
    with table:
        text.say(words.missing_sentence(study), "note")
        st.dataframe(
            _covariate_table(study),
            hide_index=True,
            column_config={
                "Share missing": st.column_config.NumberColumn(format="percent"),
                "Standardised difference": st.column_config.NumberColumn(format="%+.2f"),
            },
        )


def _covariate_table(study: Study) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Covariate": c.column,
            "Used as": c.kind,
            "Missing": c.missing,
            "Share missing": c.missing / study.rows,
            "Standardised difference": c.difference,
            "At level": c.level or "",
        }
        for c in sorted(study.audit.covariates, key=lambda c: -c.missing)
    )
