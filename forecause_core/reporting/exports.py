"""Every file that results can be taken away as, for the app and the CLI alike."""

from collections.abc import Callable

import pandas as pd

from forecause_core.reporting import document, latex, result_numbers, result_tables
from forecause_core.reporting.results import Results
from forecause_core.reporting.spreadsheets import check_excel_rows, to_csv, to_excel

_UNITS = "Risks, their differences and shares are proportions. Intervals are 95%."


def report_html(results: Results) -> bytes:
    return document.html(results).encode()


def rows_csv(results: Results) -> bytes:
    return to_csv(result_numbers.per_row(results))


def rows_excel(results: Results) -> bytes:
    check_excel_rows(results.fit.rows)
    return to_excel({"Rows": result_numbers.per_row(results), "About": _about(results)})


def summary_csv(results: Results) -> bytes:
    """The tables end to end, with each one's name in the first column."""
    about = _about(results).set_axis(["item", "note"], axis=1)
    tables = result_numbers.summary(results) | {"About": about}
    return to_csv(pd.concat(tables, names=["table"]).reset_index(level=0))


def summary_excel(results: Results) -> bytes:
    return to_excel(result_numbers.summary(results) | {"About": _about(results)})


def summary_latex(results: Results) -> bytes:
    return latex.document(results).encode()


def _about(results: Results) -> pd.DataFrame:
    record = result_tables.record(results).frame
    rows = [("Finding", results.headline), *record.itertuples(index=False), ("Units", _UNITS)]
    return pd.DataFrame(rows, columns=record.columns)


Writer = Callable[[Results], bytes]
ROWS: dict[str, Writer] = {".csv": rows_csv, ".xlsx": rows_excel}
SUMMARY: dict[str, Writer] = {".csv": summary_csv, ".xlsx": summary_excel, ".tex": summary_latex}
