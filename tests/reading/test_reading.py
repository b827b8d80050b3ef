"""Each kind of file that people bring is read as its clean twin, or refused by name."""

import gzip
import io

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from forecause_core.reading import delimited
from forecause_core.reading.codebook import codebook
from forecause_core.reading.columns import kind
from forecause_core.reading.tables import read_table
from forecause_core.study.setup import prepare_study
from forecause_core.support.errors import ForecauseError

ROWS = "1,0,2.5,Zoë\n2,1,3.25,Al\n3,1,,Bo\n"
CLEAN = "id,t,x,who\n" + ROWS
FRAME = pd.DataFrame(
    {"id": [1.0, 2, 3], "t": [0.0, 1, 1], "x": [2.5, 3.25, np.nan], "who": ["Zoë", "Al", "Bo"]}
)


def read(text, **options):
    return read_table(text.encode(), **options)


def column(values, delimiter=",", **options):
    lines = [f'{i}{delimiter}"{value}"' for i, value in enumerate(values)]
    return read("\n".join([f"i{delimiter}x", *lines]), **options).frame["x"]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ", ").replace("Al", '"Al"'),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Survey, spring wave\n\n" + CLEAN,
        "Survey,,,\nExported:,2024-01-05,,\n,,,\n" + CLEAN,
        "# made by a script, on a Monday, at noon, by hand\n" + CLEAN,
        "One line of a long preamble\n" * 60 + CLEAN.replace(",", "\t"),
        ",Measured,,Named\n" + CLEAN,
        CLEAN + "\nSource: the registry, wards 1, 2, 3 and 4, 2024\n",
        CLEAN + "Total,2,5.75,\n",
        CLEAN + "(3 rows)\n",
        CLEAN + ",,,\n   \n,,\n",
        "id,t,x,who\n" + ROWS.replace("\n", ",\n"),
        "id,t,x,who,,\n" + ROWS,
        CLEAN.replace("Al\n", "Al,,\n"),
        CLEAN.replace("Al\n", "Al\nid,t,x,who\n"),
    ],
)
def test_layouts_give_the_clean_table(text):
    pd.testing.assert_frame_equal(read(text).frame, FRAME)


def test_what_is_skipped_is_said():
    table = read("Title\n" + CLEAN.replace("Al\n", "Al\n\n") + "Source: us\n")
    assert table.header_row == 2
    assert table.notes == (
        "The column names are on row 2; what is above is skipped.",
        "Blank rows skipped: 1.",
        'The footer is skipped, from line 7 ("Source: us").',
    )


def test_names_are_trimmed_and_made_unique():
    frame = read(", a ,a,a (2),возраст\n1,2,3,4,5\n").frame
    assert list(frame.columns) == ["Column 1", "a", "a (3)", "a (2)", "возраст"]


def test_row_names_without_a_heading_do_not_shift_the_columns():
    frame = read('"t"\t"y"\n"1"\t0\t7\n"2"\t1\t8\n').frame
    assert frame.to_dict("list") == {"Column 1": [1, 2], "t": [0, 1], "y": [7, 8]}


def test_a_header_with_a_blank_name_is_not_passed_over_for_a_row_of_words():
    frame = read(",t,y\nAl,yes,no\nBo,no,no\nCy,yes,yes\n").frame
    assert (list(frame.columns), len(frame)) == (["Column 1", "t", "y"], 3)


def test_a_name_can_start_with_a_hash():
    assert read("# of children at home,t\n1,0\n2,1\n").frame.shape == (2, 2)


def test_years_can_be_names_but_a_row_of_data_cannot():
    assert list(read("t,2019,2020\n1,5,6\n0,7,8\n").frame.columns) == ["t", "2019", "2020"]
    with pytest.raises(ForecauseError, match="Row 1 looks like data"):
        read(ROWS)
    assert len(read(ROWS, header_row=1).frame) == 2


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_down_the_file_is_decoded(encoding):
    text = "t,who\n" + "1,somebody with a long name\n" * 10_000 + "0,Zoë\n"
    assert read_table(text.encode(encoding)).frame["who"].iloc[-1] == "Zoë"


def test_a_named_encoding_is_used():
    table = read_table("имя,t\nИван,1\n".encode("cp1251"), encoding="cp1251")
    assert table.frame["имя"].tolist() == ["Иван"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("2,1,3.25", "2,3.25"), "Line 3 has 3 cells, but the header has 4"),
        (CLEAN.replace("3.25", "3,25"), "Line 3 has 5 cells"),
        ("Title\n\n" + CLEAN.replace("Zoë", '"Zo\ne"') + "4,1\n", "Line 8 has 2 cells"),
        ("a,b\n" + "7,2,5\n" * 5, "Line 2 has 3 cells"),
        ("a,b,c\n" + "1,2,3\n" * 300 + "1,2\n" * 500, "Line 302 has 2 cells"),
        (CLEAN.replace("Zoë", '"Zoë') + "\nthe end\n", "quote opened on line 2"),
        (CLEAN.replace("Zoë", '"').replace("Al", '"'), "quote opened on line 2"),
        (CLEAN.replace("Al", "A\0l") + ROWS * 50, "Line 3 holds a NUL"),
        ("", "empty"),
        (" \n\n", "empty"),
        ("a,b\n", "no rows"),
        ("Hello\nGoodbye\n", "not a table"),
        ('{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n', "not a table"),
    ],
)
def test_faults_are_named(text, message):
    with pytest.raises(ForecauseError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (bytes(range(256)) * 9, "not a table"),
        (gzip.compress(CLEAN.encode())[:-12], "cannot be read as gzip"),
        (b"PK\x03\x04 not really", "cannot be read as zip"),
        (b"PAR1 not really", "cannot be read as Parquet"),
        (b"<stata_dta> not really", "cannot be read as Stata"),
    ],
)
def test_damaged_files_are_refused(data, message):
    with pytest.raises(ForecauseError, match=message):
        read_table(data)


def test_a_file_of_many_blocks_keeps_its_rows_in_order(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 500)
    lines = [
        f'{i % 2},{int(i % 3 == 0)},"{i},5",g{i // 100}' + "," * (i % 50 == 7) for i in range(700)
    ]
    study = prepare_study(read("\n".join(["t,y,x,g", *lines])).frame, "t", "y")
    assert study.covariates["x"].tolist() == [i + 0.5 for i in range(700)]
    assert study.covariates["g"].tolist() == [f"g{i // 100}" for i in range(700)]
    lines[600] = "1,0"
    with pytest.raises(ForecauseError, match="Line 602 has 2 cells"):
        read("\n".join(["t,y,x,g", *lines]))


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(ForecauseError, match=r"Cannot open .*gone\.csv"):
        read_table(tmp_path / "gone.csv")


def test_line_breaks_inside_quotes_are_one_value():
    notes = ["first\nthen, later, more\nlast", "one\ntwo", 'a, ""b""']
    assert column(notes).tolist() == [*notes[:2], 'a, "b"']


@pytest.mark.parametrize(
    ("values", "delimiter", "expected"),
    [
        (["1,5", "2"], ";", [1.5, 2]),
        (["1.234,5", "7"], ";", [1234.5, 7]),
        (["1,234.5", "1,000,000"], ",", [1234.5, 1e6]),
        (["950", "1,250"], ",", [950, 1250]),
        (["950", "1.250"], ";", [950, 1250]),
        (["1.234", "2.345"], ",", [1.234, 2.345]),
        (["$52,000", "$1,234"], ",", [52000, 1234]),
        (["1\u202f234,5 €", "-2,5 €"], ";", [1234.5, -2.5]),
        (["1'234.5", "12,34,567"], ",", [1234.5, 1234567]),
        (["(5)", "\u22126", "7-", "+8"], ",", [-5, -6, -7, 8]),
        (["7-", "8"], ",", [-7, 8]),
        (["12%", "7.5 %"], ",", [12, 7.5]),
        (["1,5E-03", "2"], ";", [0.0015, 2]),
        ([f"{i}.5 kg" for i in range(12)], ",", [i + 0.5 for i in range(12)]),
        (["0", ".", ".a", " NA", "n/a", "#DIV/0!", "-", "None"], ",", [0] + [np.nan] * 7),
    ],
)
def test_numbers(values, delimiter, expected):
    np.testing.assert_array_equal(column(values, delimiter), expected)


@pytest.mark.parametrize("values", [["$5", "€6"], ["5%", "0.06"], ["1,5", "2.5"], ["1,2,3", "4"]])
def test_values_on_no_single_scale_stay_text(values):
    assert column(values).tolist() == values


def test_an_ambiguous_mark_is_settled_by_other_columns_or_by_the_user():
    with pytest.raises(ForecauseError, match=r'"x", 1\.234 could be 1234 or 1\.234'):
        column(["1.234", "5.678"], ";")
    assert column(["1.234", "5.678"], ";", decimal=",").tolist() == [1234, 5678]
    assert column(["1.234", "5.678"], ";", decimal=".").tolist() == [1.234, 5.678]
    assert read("x;y\n1.234;0,5\n").frame["x"].tolist() == [1234]
    assert read("x;y\n1.234;0.5\n").frame["x"].tolist() == [1.234]
    assert read('x,y\n"1,234",0.5\n').frame["x"].tolist() == [1234]


@pytest.mark.parametrize("values", [["None", "Mild", "Unknown"], ["None", "1", "2"]])
def test_none_can_be_a_level(values):
    assert column(values).tolist() == values


def test_the_users_own_spellings_of_missing():
    assert column(["-99.0", "3"], missing=[-99]).isna().tolist() == [True, False]
    np.testing.assert_array_equal(column(["Refused", "3"], missing="refused"), [np.nan, 3])


@pytest.mark.parametrize(
    "values",
    [
        ["2024-02-01", "1999-03-31"],
        ["2024/2/1", "1999/3/31"],
        ["01/02/2024", "31/03/1999"],
        ["2/1/24", "3/31/99"],
        ["01.02.2024 00:00", "31.03.1999 00:00"],
        ["2/1/2024 12:00 AM", "3/31/1999 12:00 AM"],
        ["01feb2024", "31mar1999"],
        ["1-Feb-24", "31-Mar-99"],
        ["February 1, 2024", "March 31, 1999"],
        ["2024-02-01T01:00:00+01:00", "1999-03-31T00:00:00Z"],
    ],
)
def test_dates(values):
    dates = column([*values, "NA"])
    assert dates[:2].tolist() == [pd.Timestamp("2024-02-01"), pd.Timestamp("1999-03-31")]
    assert pd.isna(dates[2])


def test_the_order_of_day_and_month_is_not_guessed():
    values = ["01/02/2024", "03/04/2024"]
    assert kind(column(values)) == "text"
    assert column(values, day_first=True).dt.month.tolist() == [2, 4]
    assert column(values, day_first=False).dt.month.tolist() == [1, 3]
    assert kind(column(["13/01/2024", "01/13/2024"])) == "text"
    assert kind(column(["24-01-31", "23-02-15"])) == "text"


def test_a_workbook_gives_its_largest_sheet_or_the_one_named():
    file = io.BytesIO()
    exact = FRAME.assign(x=[1.234, 2.345, np.nan], typed=["0,5", "1,5", "2"])
    with pd.ExcelWriter(file, engine="xlsxwriter") as book:
        pd.DataFrame({"about": ["us"], "year": [2024]}).to_excel(
            book, sheet_name="Notes", index=False
        )
        exact.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=1)
        book.sheets["Data"].write("B2", "A title")
    table = read_table(file.getvalue())
    pd.testing.assert_frame_equal(table.frame, exact.assign(typed=[0.5, 1.5, 2]))
    assert (table.sheet, table.sheets, table.header_row) == ("Data", ("Notes", "Data"), 4)
    assert list(read_table(file.getvalue(), sheet="Notes").frame.columns) == ["about", "year"]
    with pytest.raises(ForecauseError, match='no sheet "Other".*"Notes", "Data"'):
        read_table(file.getvalue(), sheet="Other")


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_value_labels_are_applied_only_where_they_cover_the_column(write, tmp_path):
    labels = {"t": {1: "Yes", 2: "No"}, "age": {99: "Refused"}, "g": {1: "Other", 2: "Other"}}
    frame = pd.DataFrame({"t": [1, 2, np.nan], "age": [30, 99, 40], "g": [1, 2, 1]})
    write(frame, str(tmp_path / "file"), variable_value_labels=labels)
    table = read_table(tmp_path / "file")
    assert table.frame["t"].tolist()[:2] == ["Yes", "No"]
    assert table.frame["g"].nunique() == 2
    assert table.frame["age"].tolist() == [30, 99, 40]
    assert "99 = Refused" in table.notes[0]
    assert codebook(table.frame[["age"]].dropna())["age"].value_labels == {99: "Refused"}
