"""Show users' text as typed. Streamlit reads Markdown in labels and in most text elements."""

import html
import re
from typing import Literal

import streamlit as st

Tone = Literal["lead", "body", "note", "info", "warning", "error"]


def say(words: str, tone: Tone = "body") -> None:
    """A paragraph that may hold users' names and levels. Nothing in it is read as markup."""
    role = ' role="alert"' if tone == "error" else ""
    st.html(f'<p class="say say-{tone}"{role}>{html.escape(words)}</p>')


def literal(name: object) -> str:
    """A user's name or level inside a Markdown label, as a code span."""
    words = " ".join(str(name).splitlines())
    fence = "`" * (1 + max(map(len, re.findall("`+", words)), default=0))
    return f"{fence} {words} {fence}"


def figures(*cards: tuple[str, str, str]) -> None:
    """A row of headline numbers, each a title, a value and a note, as one light element."""
    parts = (
        "<div><small>{}</small><strong>{}</strong><small>{}</small></div>".format(
            *map(html.escape, card)
        )
        for card in cards
    )
    st.html(f'<div class="figures">{"".join(parts)}</div>')
