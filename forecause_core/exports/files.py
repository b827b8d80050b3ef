"""Every file that results can be taken away as, for the app and the CLI alike."""

import pandas as pd

from forecause_core.analysis import Analysis
from forecause_core.exports import document, latex, numbers
from forecause_core.exports.spreadsheets import check_excel_rows, to_csv, to_excel
from forecause_core.wording import findings, tables

_UNITS = "Risks, their differences and shares are proportions. Intervals are 95%."


def report_html(analysis: Analysis) -> bytes:
    return document.html(analysis).encode()


def rows_csv(analysis: Analysis) -> bytes:
    return to_csv(numbers.per_row(analysis))


def rows_excel(analysis: Analysis) -> bytes:
    check_excel_rows(analysis.fit.rows)
    return to_excel({"Rows": numbers.per_row(analysis), "About": _about(analysis)})


def summary_csv(analysis: Analysis) -> bytes:
    """The tables end to end, with each one's name in the first column."""
    about = _about(analysis).set_axis(["item", "note"], axis=1)
    parts = numbers.summary(analysis) | {"About": about}
    return to_csv(pd.concat(parts, names=["table"]).reset_index(level=0))


def summary_excel(analysis: Analysis) -> bytes:
    return to_excel(numbers.summary(analysis) | {"About": _about(analysis)})


def summary_latex(analysis: Analysis) -> bytes:
    return latex.document(analysis).encode()


def _about(analysis: Analysis) -> pd.DataFrame:
    record = tables.record(analysis).frame
    rows = [
        ("Finding", findings.headline(analysis.view)),
        *record.itertuples(index=False),
        ("Units", _UNITS),
    ]
    if note := findings.rows_note(analysis):
        rows.append(("Rows and averages", note))
    return pd.DataFrame(rows, columns=record.columns)


ROWS_BY_SUFFIX = {".csv": rows_csv, ".xlsx": rows_excel}
SUMMARY_BY_SUFFIX = {".csv": summary_csv, ".xlsx": summary_excel, ".tex": summary_latex}
