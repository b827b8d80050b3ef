"""Stata, SPSS, SAS and R files, whose columns carry labels and formats."""

import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from forecause_core.reading import limits
from forecause_core.reading.cells import Spelling
from forecause_core.reading.codebook import Variable, attach
from forecause_core.reading.columns import labelled_too, level_name, listed, unique_names
from forecause_core.support.errors import ForecauseError

_READERS = {"Stata": "dta", "SPSS": "sav", "SPSS portable": "por", "SAS": "sas7bdat"}
# The display formats of dates, and the seconds in each one's unit; and the day they count from.
_UNITS: dict[str, dict[str, float]] = {
    "Stata": {r"%-?t?d": 86400, r"%-?tc": 0.001},
    "SPSS": {r"[AEJS]?DATE|YMDHMS|MOYR|QYR|WKYR": 1},
    "SAS": {
        r"DATETIME|DATEAMPM|MDYAMPM|DTDATE|NLDATM|..?8601D[NTXZ]": 1,
        r"DATE|DDMMYY|MMDDYY|YYMM|YYMON|MONYY|WORDDAT|WEEKDAT|NLDATE|JULIAN|..?8601DA": 86400,
    },
    "R": {"POSIXct": 1, "I?Date": 86400},
}
_EPOCHS = {"Stata": "1960-01-01", "SAS": "1960-01-01", "SPSS": "1582-10-14", "R": "1970-01-01"}

# For each column: its format or class, value labels, description, and whether it is nominal.
Attributes = dict[str, tuple[str, dict[Any, str], str, bool]]


def read_labelled(
    data: bytes, found: str, encoding: str | None, catalog: bytes | None
) -> tuple[pd.DataFrame, Attributes]:
    """The codes, and each column's attributes. SAS keeps its labels in a separate ``catalog``."""
    import pyreadstat

    read = getattr(pyreadstat, f"read_{_READERS.get(found, 'xport')}")
    options = {"encoding": encoding} if encoding and found != "SPSS portable" else {}
    _, about = read(io.BytesIO(data), metadataonly=True, **options)
    limits.check_shape(about.number_rows or 0, about.number_columns)
    frame, about = read(io.BytesIO(data), disable_datetime_conversion=True, **options)
    labels = about.variable_value_labels
    if catalog is not None:
        sets = pyreadstat.read_sas7bcat(io.BytesIO(catalog), encoding=encoding)[1].value_labels
        labels = {name: sets[own] for name, own in about.variable_to_label.items() if own in sets}
    shown, said = about.original_variable_types, about.column_names_to_labels
    nominal = {name: measure == "nominal" for name, measure in about.variable_measure.items()}
    return frame, {n: (shown[n] or "", labels.get(n, {}), said[n] or "", nominal[n]) for n in frame}


def read_r(data: bytes, wanted: str | None) -> tuple[pd.DataFrame, Attributes, str, list[str]]:
    """With the data frame's name and all their names. rdata cannot convert a whole workspace."""
    import rdata

    def entries(pairs: Any) -> Iterator[tuple[str, Any]]:
        while pairs is not None and pairs.tag is not None:
            yield str(reader.convert(pairs.tag)), pairs.value[0]
            pairs = pairs.value[1]

    def about(item: Any, name: str) -> Any:
        return next((reader.convert(v) for key, v in entries(item.attributes) if key == name), ())

    warnings.simplefilter("ignore")  # of each class that it has no Python type for
    file = rdata.parser.parse_data(data)
    reader = rdata.conversion.SimpleConverter(default_encoding=file.extra.encoding or "utf-8")
    objects = dict(entries(file.object)) or {"": file.object}
    frames = {n: o for n, o in objects.items() if "data.frame" in about(o, "class")}
    if not frames:
        raise ForecauseError("The file holds no data frame. Save one with saveRDS(), or as CSV.")
    name = max(frames, key=lambda n: (n == wanted, sum(len(c.value) for c in frames[n].value)))
    names, columns, attributes = unique_names(about(frames[name], "names")), {}, {}
    for key, item in zip(names, frames[name].value, strict=True):
        values, kind = reader.convert(item), " ".join(about(item, "class"))
        if kind == "integer64":
            values = pd.arrays.IntegerArray(whole := values.view("i8"), whole == -(2**63))
        columns[key] = pd.Series(values[:, 0] if np.shape(values)[1:] == (1,) else values)
        codes = about(item, "labels").to_series().items() if len(about(item, "labels")) else ()
        attributes[key] = kind, {c: str(k) for k, c in codes}, "".join(about(item, "label")), False
    return pd.DataFrame(columns), attributes, name, list(frames)


def apply_labels(
    frame: pd.DataFrame, attributes: Attributes, program: str, spelling: Spelling
) -> list[str]:
    """Make dates of day counts, and put labels in place of codes. Returns notes."""
    notes, variables = [], {}
    for name, (shown_as, labels, description, nominal) in attributes.items():
        coded = {float(code): label for code, label in labels.items() if not isinstance(code, str)}
        variables[name] = Variable(description, coded, nominal)
        own, column = labelled_too(spelling, variables[name]), frame[name]
        present = set(column.dropna().unique() if labels else ()) - {*own.gap_numbers, *own.gaps}
        used = {code: labels[code] for code in sorted(present) if code in labels}
        units = [s for p, s in _UNITS[program].items() if re.match(p, shown_as, re.I)]
        if used and present <= {*used, ""}:
            if len(set(used.values())) < len(used):  # Codes that share a label stay apart.
                used = {code: f"{level_name(code)}. {label}" for code, label in used.items()}
            frame[name] = column.map(used).astype(pd.CategoricalDtype(list(used.values())))
        elif used:
            meanings = listed(f"{level_name(code)} = {label}" for code, label in used.items())
            notes.append(f'"{name}" keeps its codes, as only some have labels: {meanings}.')
        elif units and pd.api.types.is_numeric_dtype(column):
            seconds = (column.astype(float) * units[0]).clip(-1e12, 1e12).to_numpy()
            dates = pd.Series(np.datetime64(_EPOCHS[program]) + (seconds * 1e6).astype("m8[us]"))
            if (bad := column.notna() & ~dates.dt.year.between(1, 9999)).any():
                notes.append(f'Impossible dates in "{name}" are read as missing: {bad.sum():,}.')
            frame[name] = dates.mask(bad)
    attach(frame, variables)
    return notes
