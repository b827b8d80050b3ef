"""Write one study in many forms, and read the same study back."""

import csv
import gzip
import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forecause_core.reading.tables import read_table
from forecause_core.study.model_matrix import as_numbers
from forecause_core.study.setup import prepare_study

LEVELS = [
    ("1", "0"),
    ("yes", "no"),
    ("TRUE", "FALSE"),
    ("1. Yes", "2. No"),
    ("RHC", "No RHC"),
    (" Y", "N "),
    ("Drug", "Placebo"),
]
NAMES = ["größe", "price ($) vs cost ($)", "<b>x</b>", "![a](b)", "=1+1", "a, b; c", 'say "x"']


def truth(seed, rows=60):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "t": random.permutation(rows) % 2,
            "y": (random.permutation(rows) % 3 == 0).astype(int),
            "income": np.round(random.normal(2000, 4000, rows), 2),
            "score": np.where(np.arange(rows) % 7 == 3, np.nan, random.integers(0, 400, rows) / 4),
            "pain": random.permutation(np.resize(["None", "Légère", "Bad, very; bad"], rows)),
            "seen": pd.Timestamp("2020-01-31")
            + pd.to_timedelta(random.integers(0, 900, rows), "D"),
        }
    )


def assert_same(study, expected):
    np.testing.assert_array_equal(study.treated, expected["t"] == 1)
    np.testing.assert_array_equal(study.response, expected["y"])
    income, score, pain, seen = (column for _, column in study.covariates.items())
    # SAS transport files hold IBM floats, which can lose the last bits.
    np.testing.assert_allclose(income, expected["income"], rtol=1e-14)
    np.testing.assert_array_equal(score, expected["score"])
    assert pain.tolist() == expected["pain"].tolist()
    np.testing.assert_array_equal(as_numbers(seen), as_numbers(expected["seen"]))


@st.composite
def text_files(draw):
    def one(*options):
        return draw(st.sampled_from(options))

    expected = truth(draw(st.integers(0, 1000)))
    decimal, group = one((".", ""), (".", ","), (",", ""), (",", "."), (",", "\xa0"))
    money, percent, gap = one("{}", "${}", "{} €"), one("", "%"), one("", "NA", ".", "n/a", "NULL")
    arms, events = one(*LEVELS), one(*LEVELS)
    dates = one("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y")
    encoding = one("utf-8", "utf-8-sig", "utf-16", "cp1252")
    name = one(*NAMES, *([] if encoding == "cp1252" else ["收入", "доход"]))

    def number(value):
        return f"{value:,.2f}".translate({ord(","): group, ord("."): decimal})

    rows = [[" t", "y ", name, "score", "pain", "seen"]] + [
        [
            arms[1 - row.t],
            events[1 - row.y],
            money.format(number(row.income)),
            gap if np.isnan(row.score) else number(row.score) + percent,
            row.pain,
            row.seen.strftime(dates),
        ]
        for row in expected.itertuples()
    ]
    if draw(st.booleans()):
        rows = [[str(i or ""), *row] for i, row in enumerate(rows)]
    header_end, row_end = one((0, 0), (1, 1), (0, 1), (2, 0))
    rows = [rows[0] + [""] * header_end] + [row + [""] * row_end for row in rows[1:]]
    padding = [""] * (len(rows[1]) - 1) * one(0, 1)
    if draw(st.booleans()):
        rows.insert(draw(st.integers(1, len(rows))), padding)
    if draw(st.booleans()):
        rows = [["Table 1: ward survey, spring", *padding], padding, *rows]
    if draw(st.booleans()):
        rows += [padding, ["Source: the registry", *padding]]
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=one(",", ";", "\t"),
        lineterminator=one("\n", "\r\n", "\r"),
        quoting=one(csv.QUOTE_MINIMAL, csv.QUOTE_ALL),
    ).writerows(rows)
    data = text.getvalue().encode(encoding)
    return gzip.compress(data) if draw(st.booleans()) else data, name, expected


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(text_files())
def test_text_files(case):
    data, name, expected = case
    study = prepare_study(read_table(data).frame, "t", "y")
    assert list(study.covariates.columns) == [name, "score", "pain", "seen"]
    assert_same(study, expected)


LABELS = {"variable_value_labels": {"t": {0: "Control", 1: "Treated"}, "y": {0: "No", 1: "Yes"}}}
WRITERS = {
    "xlsx": lambda frame, path: frame.to_excel(path, startrow=2),
    "parquet": lambda frame, path: frame.astype({"t": bool, "pain": "category"}).to_parquet(path),
    "dta": lambda frame, path: pyreadstat.write_dta(frame, path, **LABELS),
    "old.dta": lambda frame, path: frame.to_stata(path, version=114),
    "sav": lambda frame, path: pyreadstat.write_sav(frame, path, **LABELS),
    "xpt": pyreadstat.write_xport,
}


@pytest.mark.parametrize("suffix", WRITERS)
@settings(max_examples=3, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 1000), packed=st.booleans())
def test_other_formats(suffix, seed, packed):
    expected = truth(seed)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"study.{suffix}"
        WRITERS[suffix](expected, str(path))
        data = path.read_bytes()
    frame = read_table(gzip.compress(data) if packed else data).frame
    assert_same(prepare_study(frame, "t", "y"), expected)
