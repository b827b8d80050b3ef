"""Tables whose cells hold sentences."""

import pandas as pd
import streamlit as st

_STYLE = """<style>
.worded { overflow-x: auto; }
.worded table { width: 100%; border-collapse: collapse; font-size: 0.9rem; }
.worded :is(th, td) { padding: 0.35rem 0.9rem 0.35rem 0; text-align: left; vertical-align: top;
  border-bottom: 1px solid #8a8f9840; font-variant-numeric: tabular-nums; }
.worded td:nth-child(3), .worded th { white-space: nowrap; }
.worded td:nth-child(2) { min-width: 6.5rem; }
.worded td:last-child { min-width: 18rem; width: 48%; opacity: 0.78; }
@media (max-width: 640px) {
  .worded tr { display: grid; grid-template-columns: 1.2fr 1fr 1fr;
    border-bottom: 1px solid #8a8f9840; }
  .worded tr > :nth-child(n) { min-width: 0; width: auto; border: 0; padding-right: 0.4rem; }
  .worded td:last-child { grid-column: 1 / -1; padding-top: 0; }
  .worded th:last-child { display: none; }
}
</style>"""


def table(frame: pd.DataFrame) -> None:
    """``st.dataframe`` cuts long cells short, and ``st.table`` reads users' names as Markdown."""
    st.html(
        f'{_STYLE}<div class="worded" tabindex="0">{frame.to_html(index=False, border=0)}</div>'
    )
