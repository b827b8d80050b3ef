"""Tables as files that a spreadsheet opens without running anything."""

import pandas as pd

# A spreadsheet reads a CSV cell that starts with one of these as a formula.
_FORMULA = r"^(?=[\t\r]|\s*[=+\-@])"


def to_csv(table: pd.DataFrame) -> bytes:
    """UTF-8 with the mark that Excel needs. An apostrophe goes before text that would run."""

    def inert(values: pd.Series | pd.Index) -> pd.Series | pd.Index:
        if values.dtype.kind in "biufM":
            return values
        return values.astype(str).str.replace(_FORMULA, "'", regex=True)

    safe = pd.DataFrame({j: inert(column) for j, (_, column) in enumerate(table.items())})
    return safe.set_axis(inert(table.columns), axis=1).to_csv(index=False).encode("utf-8-sig")
