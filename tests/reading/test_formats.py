"""R, SPSS portable, packed files and polars; and public files as their owners saved them."""

import bz2
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import rdata

import forecause_core as fc
from forecause_core.reading.codebook import codebook
from forecause_core.reading.tables import read_table
from forecause_core.study.setup import prepare_study
from forecause_core.support.errors import ForecauseError

FRAME = pd.DataFrame({"T": [0.0, 1, 1], "X": [2.5, np.nan, -3], "G": ["a b", "c", "a b"]})
FOR_R = {"T": "Int32", "G": object}
TEXT = FRAME.to_csv(index=False).encode()


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        zipped({"a.csv": TEXT}),
        zipped({"d/": b"", "d/a.csv": TEXT, "__MACOSX/d/._a.csv": b"x", "d/README.txt": b"Hi"}),
        zipped({"a.parquet": FRAME.to_parquet()}),
        bz2.compress(TEXT),
        lzma.compress(TEXT),
    ],
    ids=range(5),
)
def test_packed_files(data):
    pd.testing.assert_frame_equal(read_table(data).frame, FRAME)


def test_a_zip_of_two_tables_is_not_guessed_at():
    with pytest.raises(ForecauseError, match='Unzip it.*"a.csv", "b.csv"'):
        read_table(zipped({"a.csv": TEXT, "b.csv": TEXT}))


@pytest.mark.parametrize(
    "text",
    [
        '"T" "X" "G"\n"1" 0 2.5 "a b"\n"2" 1 NA "c"\n"3" 1 -3 "a b"\n',
        '"T" "X" "G"\n"Al" 0 2,5 "a b"\n"Bo \\"B\\"" 1 NA "c"\n"Cy" 1 -3 "a b"\n',
        '"T","X","G"\n"9",0,2.5,"a b"\n"4",1,NA,"c"\n"7",1,-3,"a b"\n',
        '  T    X G\n  0  2.5 "a b"\n  1   NA c\n  1   -3 "a b"\n',
        'T X G\n0 2.5 "a b"\n1 NA c\n1 -3 "a b"\n',
    ],
)
def test_r_write_table(text):
    pd.testing.assert_frame_equal(read_table(text.encode()).frame.iloc[:, -3:], FRAME)


@pytest.mark.parametrize("compression", ["gzip", "xz", None])
def test_rds(compression, tmp_path):
    frame = FRAME.assign(F=pd.Categorical(["lo", "hi", "lo"], pd.Index(["lo", "hi"], dtype=object)))
    rdata.write_rds(tmp_path / "a", frame.astype(FOR_R), compression=compression)
    found = read_table(tmp_path / "a").frame
    pd.testing.assert_frame_equal(found, frame, check_categorical=False)
    assert list(found["F"].cat.categories) == ["lo", "hi"]


def test_r_dates_and_value_labels():
    """R's own text serialisation of data.frame(d = a Date, s = a haven_labelled)."""

    def words(*texts):
        return f"16 {len(texts)} " + " ".join(f"262153 {len(t)} {t}" for t in texts)

    def attributes(**values):
        return " ".join(f"1026 1 262153 {len(k)} {k} {v}" for k, v in values.items()) + " 254"

    labels = "526 2 1 2 " + attributes(names=words("Yes", "No"))
    day = "782 2 18292 NA " + attributes(**{"class": words("Date")})
    smokes = "782 2 2 1 " + attributes(labels=labels, **{"class": words("haven_labelled")})
    about = attributes(names=words("d", "s"), **{"class": words("data.frame")})
    data = f"A 2 262914 131840 787 2 {day} {smokes} {about} ".replace(" ", "\n").encode()
    found = read_table(data)
    assert found.frame.to_dict("list") == {
        "d": [pd.Timestamp("2020-01-31"), pd.NaT],
        "s": ["No", "Yes"],
    }
    assert codebook(found.frame)["s"].value_labels == {1: "Yes", 2: "No"}


def test_a_workspace_gives_its_largest_data_frame_or_the_one_named(tmp_path):
    frame = FRAME.astype(FOR_R)
    rdata.write_rda(tmp_path / "a", {"few": frame[:2], "k": np.arange(99.0), "all": frame})
    found = read_table(tmp_path / "a")
    assert (found.sheet, found.sheets, len(found.frame)) == ("all", ("few", "all"), 3)
    assert len(read_table(tmp_path / "a", sheet="few").frame) == 2
    rdata.write_rds(tmp_path / "b", np.arange(3.0))
    with pytest.raises(ForecauseError, match="no data frame"):
        read_table(tmp_path / "b")


def test_spss_portable(tmp_path):
    pyreadstat.write_por(FRAME, tmp_path / "a")
    pd.testing.assert_frame_equal(read_table(tmp_path / "a").frame, FRAME)


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_parquet_in_any_encoding_of_text(encoding):
    nested = FRAME.assign(L=[[1], [2, 3], []])
    found = read_table(nested.to_parquet(use_dictionary=False, column_encoding={"G": encoding}))
    pd.testing.assert_frame_equal(found.frame, FRAME)
    assert '"L"' in found.notes[0]


def test_a_long_cell_is_read_and_an_endless_one_is_named():
    assert len(read_table(b"t,note\n1," + b"a" * 300_000 + b"\n0,b\n").frame["note"][0]) == 300_000
    with pytest.raises(ForecauseError, match="a row is longer than 8 MB"):
        read_table(b"t,note\n" + b"1,a\n" * 300 + b'1,"' + b"a" * 20_000_000 + b'"\n0,b\n')


def test_a_polars_frame_gives_the_same_study_as_pandas():
    random = np.random.default_rng(0)
    columns = {
        "t": random.random(90) < 0.5,
        "y": random.integers(0, 2, 90),
        "x": random.normal(size=90),
        "g": random.choice(["a", "b", "c"], 90),
        "day": np.datetime64("2020-01-01") + random.integers(0, 50, 90),
    }
    frame = pl.DataFrame(columns).with_columns(pl.col("g").cast(pl.Enum(["a", "b", "c"])))
    ours, expected = prepare_study(frame, "t", "y"), prepare_study(pd.DataFrame(columns), "t", "y")
    pd.testing.assert_frame_equal(ours.covariates, expected.covariates)
    assert ours.audit == expected.audit
    assert fc.compare(frame, treatment="t", outcome="y", methods=["crude"])


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("lalonde.tab", (614, 10)),
        ("lalonde.RData", (614, 9)),
        ("NHEFS.xls", (1629, 64)),
        ("datasets.xls", (1000, 5)),
        ("deaths.xlsx", (10, 6)),
        ("Ekaterinburg_IP_9.xlsx", (2191, 11)),
        ("datetime.sav", (2, 3)),
        ("sample.por", (5, 7)),
    ],
)
def test_public_files(public_data, name, shape):
    assert read_table(public_data(f"as-saved/{name}")).frame.shape == shape


def test_a_real_sas_catalogue(public_data):
    data, labels = (public_data(f"as-saved/{n}") for n in ("hadley.sas7bdat", "formats.sas7bcat"))
    frame = read_table(data, catalog=labels).frame
    assert frame["workshop"].tolist() == ["R", "SAS"] * 4
    assert frame["gender"].value_counts().to_dict() == {"Male": 4, "Female": 3}
