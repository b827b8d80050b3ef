"""The table of confounders that the user has pinned."""

from collections.abc import Iterable
from contextlib import suppress

import streamlit as st

from forecause_core import confounders
from forecause_core.confounders import PAPER_DENSITIES, Confounder
from forecause_core.reporting.tables import scenario_row, scenario_table
from forecause_core.sensitivity.curves import MAX_SD
from forecause_core.sensitivity.effects import Effects, solve
from pages.ui import choices, text

_MOST = 20


def pinned() -> list[Confounder]:
    found = []
    for fields in choices.parsed("pinned", [])[:_MOST]:
        with suppress(ValueError):
            found.append(confounders.from_dict(fields))
    return [confounder for confounder in found if confounder.sd <= MAX_SD + 1e-9]


def table(effects: Effects) -> None:
    current = pinned()
    if current:
        text.table(scenario_table(_row(effects, confounder) for confounder in current))
    else:
        st.caption("Pin confounders here to compare them, in the sidebar's direction.")
    full = len(current) >= _MOST
    with st.container(horizontal=True):
        more = {"Pin the sidebar's confounder": [effects.confounder]}
        for label, added in (more | {"Add the paper's seven": list(PAPER_DENSITIES)}).items():
            st.button(label, on_click=_keep, args=[[*current, *added]], disabled=full)
        st.button("Remove the last", on_click=_keep, args=[current[:-1]], disabled=not current)
        st.button("Clear", on_click=_keep, args=[[]], disabled=not current)


def _row(effects: Effects, confounder: Confounder) -> dict[str, str]:
    asked = confounder, effects.direction, effects.population
    return effects.fit.derived(
        ("scenario", asked), lambda: scenario_row(solve(effects.fit, *asked))
    )


def _keep(chosen: Iterable[Confounder]) -> None:
    choices.put("pinned", [confounder.to_dict() for confounder in dict.fromkeys(chosen)])
