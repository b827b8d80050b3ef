"""Nothing in a table is dropped, merged or garbled without a word."""

import datetime as dt
import io

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forecause_core.reading.columns import kind
from forecause_core.reading.tables import read_table
from forecause_core.study.checks.selection import OpenQuestions
from forecause_core.study.setup import prepare_study
from forecause_core.support.errors import ForecauseError

ROWS = 120


def table(**more):
    random = np.random.default_rng(0)
    cycled = {
        name: np.resize(np.array(values, dtype=object), ROWS) for name, values in more.items()
    }
    roles = {name: random.integers(0, 2, ROWS) for name in "ty"}
    return pd.DataFrame({**cycled, "x": random.normal(size=ROWS).round(2), **roles})


def read(frame, below="", **options):
    return read_table((frame.to_csv(index=False) + below).encode(), **options)


RATED = table(rating=["poor", "good", "very good"])


@pytest.mark.parametrize(
    "below",
    [
        "average,0.5,1,0\n",
        "average,0.5,1,0\n" * 30,
        "total,0.5,1,0\nmean,0.1,0,0\n",
        "not yet rated,,1,0\n",
        "Note: good,0.2,0,1\n",
        "\nexcellent,,1,1\n",
        ",,1,\n",
    ],
)
@pytest.mark.parametrize("footer", ["", "\nSource: the registry\n"])
def test_a_row_that_parses_like_the_rest_is_data(below, footer):
    assert len(read(RATED, below + footer).frame) == ROWS + len(below.strip().splitlines())


@pytest.mark.parametrize(
    "below",
    [
        "Total,12.5,61,58\n",
        "Mean,0.02,0.51,0.48\nSD,1.01,0.5,0.5\nMedian,0.1,1,0\n",
        "Compiled,,,\n,by the ward,,\n,,in May,2024 or so\n",
        "These figures are not yet final,,,\n",
        "\nExported,2024-05-01,,\n",
        "Notes:,,,\n" + "* see the codebook,,,\n" * 30,
        "\x1a",
    ],
)
def test_a_footer_is_skipped_and_named(below):
    found = read(RATED, below)
    pd.testing.assert_frame_equal(found.frame, read(RATED).frame)
    assert "footer is skipped" in found.notes[-1]


@pytest.mark.parametrize("last", ["poor,0.5,1,0,7\n", "good, very,0.5,1,0\n", "fair,0.5,1\n"])
def test_a_faulty_last_row_is_no_footer(last):
    with pytest.raises(ForecauseError, match=f"Line {ROWS + 2} has"):
        read(RATED, last)


@pytest.mark.parametrize("shows", ["0,5", "0,5 kg"])
def test_a_decimal_comma_far_down_settles_the_other_columns(shows):
    text = "x\tp\n" + "1.234\t1\n" * 3000 + f"2.500\t{shows}\n"
    assert read_table(text.encode()).frame["x"][0] == 1234


def test_words_and_lists_say_nothing_of_the_decimal_mark():
    frame = table(a=["1,2", "1,2,3"], b=["1,5", "something else"]).assign(x=1.234)
    assert read(frame).frame["x"][0] == 1.234


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 10**6))
def test_no_row_with_a_treatment_and_an_outcome_is_ever_lost(seed):
    random = np.random.default_rng(seed)
    words = ["Total", "Max", "mean", "Note: x", "a b c d", "# one", "N", ""]
    frame = pd.DataFrame({"g": random.choice(words, 40), "x": random.normal(size=40)})
    frame["x"] = frame["x"].mask(random.random(40) < 0.4)
    levels = [["0", "1"], ["no", "yes"]][seed % 2]
    frame[["t", "y"]] = random.choice(levels, (40, 2))
    assert len(read(frame[random.permutation(frame.columns)]).frame) == 40


@pytest.mark.parametrize(("encoding", "city"), [("cp1251", "Казань"), ("cp1250", "Łódź")])
def test_a_guessed_encoding_is_shown_with_a_word(encoding, city):
    data = table(city=["Oslo", city]).to_csv(index=False).encode(encoding)
    (note,) = read_table(data).notes
    assert "guess" in note
    assert f'"{city.encode(encoding).decode("cp1252")}"' in note
    named = read_table(data, encoding=encoding)
    assert (named.frame["city"][1], named.notes) == (city, ())
    assert read(table(city=[city])).notes == ()
    with pytest.raises(ForecauseError, match="in another encoding"):
        read_table(data, encoding="utf-8")


def test_an_old_stata_file_does_not_say_its_encoding():
    file = io.BytesIO()
    table(city=["Zoë"]).to_stata(file, version=114)
    assert "guess" in read_table(file.getvalue()).notes[0]


def test_levels_merged_by_case_are_named_and_can_be_kept_apart():
    frame = table(village=["Um Tai", "Kas", "Um tai", "Um Tai"], gene=["AA", "Aa", "aa"])
    (note,) = read(frame).notes
    assert '"village", "Um Tai", "Um tai" are merged' in note
    merged = prepare_study(frame, "t", "y")
    assert note in merged.audit.warnings
    assert list(merged.covariates["village"].cat.categories) == ["Kas", "Um Tai"]
    for study in (
        prepare_study(frame, "t", "y", keep_case=True),
        prepare_study(read(frame, keep_case=True).frame, "t", "y"),
    ):
        assert study.covariates["village"].tolist() == frame["village"].tolist()
        assert study.audit.warnings == ()


def test_a_final_stop_or_wide_letters_make_no_new_level():
    study = prepare_study(table(city=["Oslo", "Oslo", "Oslo.", "Ｏｓｌｏ", "Bern"]), "t", "y")
    assert list(study.covariates["city"].cat.categories) == ["Bern", "Oslo"]
    assert '"Oslo."' in study.audit.warnings[0]


def test_darfur_gives_the_published_coefficient_with_its_villages_apart(public_data):
    frame = read_table(public_data("darfur.csv"), keep_case=True).frame
    study = prepare_study(frame, "directlyharmed", "peacefactor", keep="village")
    terms = pd.get_dummies(study.covariates).assign(t=study.treated).to_numpy(float)
    assert np.linalg.lstsq(terms, study.response)[0][-1] == pytest.approx(0.0973, abs=5e-5)


@pytest.mark.parametrize(
    "codes",
    [
        [str(10**17 + i) for i in range(4)],
        ["250.0", "250.00", "250.1", "250.10"],
        ["007", "7", "02134"],
        ["01", "1", "2"],
        ["1.1", "1.10", "n/a", "2.1"],
    ],
)
def test_codes_keep_their_spelling(codes):
    frame = read(table(code=codes, name=codes)).frame
    study = prepare_study(frame, "t", "y", ["code"], categories=["code"], label="name")
    expected = [np.nan if code == "n/a" else code for code in codes]
    for column in (study.covariates["code"], study.others["name"]):
        assert column.tolist()[: len(codes)] == pytest.approx(expected, nan_ok=True)


def test_a_quantity_is_one_however_it_is_padded():
    frame = read(table(dose=["2.5", "2.50", "010", "7.25"], gdp=["19588445600000000", "5"])).frame
    assert kind(frame["gdp"]) == "number"
    assert prepare_study(frame, "t", "y").covariates["dose"][:4].tolist() == [2.5, 2.5, 10, 7.25]
    assert read(table(g=["1", "1.0", "2"])).frame["g"].nunique() == 2


def test_long_integers_in_typed_files_stay_apart():
    frame = table().assign(home=pd.array([10**17, 10**17 + 1, None] * 40, dtype="Int64"))
    for source in (frame, read_table(frame.to_parquet()).frame):
        study = prepare_study(source, "t", "y", ["home"], categories="home")
        assert list(study.covariates["home"].cat.categories) == [str(10**17), str(10**17 + 1)]


@pytest.mark.parametrize("role", ["t", "y"])
def test_a_second_column_with_a_roles_name_is_asked_about(role):
    frame = table(other=[0, 1, 1]).rename(columns={"other": role}).iloc[:, ::-1]
    for source in (frame, read(frame).frame):
        with pytest.raises(OpenQuestions, match=f'More than one column is named "{role}"'):
            prepare_study(source, "t", "y")
        assert list(prepare_study(source, "t", "y", drop=f"{role} (2)").covariates) == ["x"]


def test_missing_finds_single_precision_values():
    file = io.BytesIO()
    table(bmi=[21.5, 99.9]).astype("float32").to_stata(file)
    assert read_table(file.getvalue(), missing=99.9).frame["bmi"].isna().sum() == ROWS / 2


@pytest.mark.parametrize("missing", [9, "Don't know", "don't know"])
def test_missing_finds_a_labelled_code_by_its_number_or_its_label(missing, tmp_path):
    frame = table(all=[1, 2, 9], some=[1, 5, 9]).astype(float)
    labels = {1: "Low", 2: "High", 9: "Don't know"}
    path = tmp_path / "a.dta"
    pyreadstat.write_dta(frame, path, variable_value_labels={"all": labels, "some": labels})
    early = read_table(path, missing=missing).frame
    late = prepare_study(read_table(path).frame, "t", "y", ["all", "some"], missing=missing)
    for found in (early, late.covariates):
        assert found[["all", "some"]][:3].isna().sum(axis=1).tolist() == [0, 0, 2]


@pytest.mark.parametrize(
    ("write", "shown_as", "value"),
    [
        (pyreadstat.write_dta, "%tdDD/NN/CCYY", 21945),
        (pyreadstat.write_dta, "%-tdMon_dd,_CCYY", 21945),
        (pyreadstat.write_dta, "%dD_m_Y", 21945),
        (pyreadstat.write_dta, "%tcCCYY-NN-DD_HH:MM", 21945 * 86_400_000),
        (
            pyreadstat.write_sav,
            "SDATE10",
            (dt.date(2020, 1, 31) - dt.date(1582, 10, 14)).days * 86400,
        ),
        (pyreadstat.write_xport, "WORDDATE18.", 21945),
        (pyreadstat.write_xport, "DATETIME20.", 21945 * 86_400),
    ],
)
def test_dates_are_read_in_any_display_format_and_a_bad_one_spoils_its_cell(
    write, shown_as, value, tmp_path
):
    frame = pd.DataFrame({"day": [value, 1e18, np.nan], "n": [value, 1.0, 2.0]})
    write(frame, tmp_path / "file", variable_format={"day": shown_as})
    found = read_table(tmp_path / "file")
    assert found.frame["day"].tolist() == [pd.Timestamp("2020-01-31"), pd.NaT, pd.NaT]
    assert found.frame["n"][0] == value
    assert found.notes == ('Impossible dates in "day" are read as missing: 1.',)


@pytest.mark.parametrize(
    ("form", "bad"),
    [("%Y-%m-%d", "2024-02-30"), ("%Y-%m-%d", "2024-13-01"), ("%d/%m/%Y", "99/99/9999")],
)
def test_an_impossible_date_in_text_spoils_its_cell(form, bad):
    days = pd.date_range("2024-01-08", periods=9)
    found = read(table(day=[bad, *days.strftime(form)]))
    assert found.frame["day"][:10].tolist() == [pd.NaT, *days]
    assert bad in found.notes[0]


def test_a_date_in_the_other_order_is_not_taken_for_an_impossible_one():
    days = [*pd.date_range("2024-01-08", periods=30).strftime("%d/%m/%Y"), "01/31/2024"]
    assert kind(read(table(day=days)).frame["day"]) == "text"
    assert kind(read(table(day=days), day_first=True).frame["day"]) == "text"


def test_durations_in_text_are_days():
    assert read(table(stay=["36:00:00", "6:00:00"])).frame["stay"][:2].tolist() == [1.5, 0.25]
