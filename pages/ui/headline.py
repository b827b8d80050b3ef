"""A page's opening sentence, with the cautions that belong to it."""

import streamlit as st

from forecause_core.diagnostics.checks import overlap
from forecause_core.estimate import Estimate
from forecause_core.fitting.draws import Fit
from forecause_core.fitting.settings import LIMITS
from forecause_core.reporting import findings, words
from pages.ui import choices, state, text


def show(sentence: str, fit: Fit, population: str, average: Estimate | None = None) -> None:
    with st.container(key="headline"):
        if caution := findings.direction_caution(fit):
            text.say(caution, "error")
        text.say(sentence, "lead")
        if caution := findings.overlap_caution(fit, population):
            text.say(caution, "warning")
            for other in ("treated", "controls"):
                if not overlap(fit).poor(other):
                    label = f"Show the effect on {words.POPULATIONS[other]}"
                    if st.button(label):
                        choices.put("population", other)
                        st.rerun()
        if average and (caution := findings.convergence_caution(fit, average)):
            text.say(caution, "warning")
            sample_more(fit, "headline_more")


def figures(fit: Fit, measure: str, start: Estimate, now: Estimate, title: str) -> None:
    """The effect with no adjustment, with the covariates, and with what the sidebar assumes."""
    crude = fit.derived(("crude", measure), lambda: findings.crude(fit.require_study(), measure))
    decimals = words.decimals_for(start, measure) if words.in_units(measure) else None
    raw = "–" if crude is None else words.amount(crude, measure, decimals) + words.unit(measure)
    text.figures(
        ("Crude", raw, "No adjustment"),
        ("Adjusted for covariates", words.figure(start, measure), words.interval(start, measure)),
        (title, words.figure(now, measure), words.interval(now, measure)),
    )


def sample_more(fit: Fit, key: str) -> None:
    """One click for a run at least twice as long as this one turned out to be."""
    settings = fit.settings
    if settings is None or not state.is_owner():
        return
    effort = settings.longer_effort(fit.sweeps)
    hint = "Fits again with chains twice as long. Your choices are kept."
    if st.button("Sample more", key=key, help=hint, disabled=effort > LIMITS["effort"][1]):
        state.refit(effort=effort, draws=max(settings.draws, 500))
        st.rerun()


def footer(fit: Fit) -> None:
    """Which rows and levels the page is about."""
    analysis = state.require_analysis()
    audit = analysis.study.audit
    left_out = [f"{entry.count:,} left out: {entry.reason}" for entry in audit.rows_left_out]
    if fit.rows < audit.rows_used:
        left_out.append(f"{audit.rows_used - fit.rows:,} left out for lack of support")
    rows = f"{fit.rows:,} rows used" + (f" ({'; '.join(left_out)})." if left_out else ".")
    text.say(f"{words.levels(analysis.study)} {rows} {analysis.source}", "note")
    if state.require_access().from_file:
        text.say("This fit came from a saved file. This server did not run or check it.", "note")
