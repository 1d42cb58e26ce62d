"""What each column is taken to hold."""

import numpy as np
import pandas as pd
import pytest

ROWS = 40


def table_of(separator=",", **columns):
    """The columns, repeated to one length, beside a plain input and target."""
    columns = {name: np.resize(cells, ROWS) for name, cells in columns.items()}
    plain = {"plain": np.arange(ROWS) % 7, "y": np.arange(ROWS) % 13}
    return pd.DataFrame(plain | columns).to_csv(index=False, sep=separator)


def cells(column, count):
    return [None if pd.isna(cell) else cell for cell in column[:count]]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["1,234,567", "12"], [1234567, 12]),
        (["12,34,567.5", "1"], [1234567.5, 1]),
        (["1'234.5", ".5", "5."], [1234.5, 0.5, 5]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["0,234", "2,345"], [0.234, 2.345]),
        (["1,5E-03", "2"], [0.0015, 2]),
        (["-$3.50", "($4)", "5", "$6-"], [-3.5, -4, 5, -6]),
        (["3,5 €", "1.200,5 €"], [3.5, 1200.5]),
        (["7%", "12.3 %"], [0.07, 0.123]),
        (["3 kg", "4.5kg", "None"], [3, 4.5, None]),
        (["２５", "3"], [25, 3]),
        (["USD 5", "USD 7.5"], [5, 7.5]),
        (["$1.2k", "$3k", "0"], [1.2, 3, 0]),
        (["9:30", "14:05", "?"], [34_200, 50_700, None]),
        (["12:10 AM", "12:10 p.m.", "1:00 PM"], [600, 43_800, 46_800]),
        (["26:00:01.5", "-0:00:02"], [93_601.5, -2]),
        (["1 days 02:00:00", "-1 days +23:59:00", "PT26H05M01S"], [93_600, -60, 93_901]),
    ],
)
def test_numbers(read, written, meant):
    assert cells(read(table_of(x=written)).X["x"], len(meant)) == meant


@pytest.mark.parametrize(("separator", "cell"), [(";", "1.234"), (";", "1,234"), ("\t", "1,234")])
def test_a_mark_that_may_be_either_is_asked_about(read, separator, cell):
    content = table_of(separator, x=["12", cell])
    with pytest.raises(ValueError, match=f"'x' has '{cell}' in line 3.*--decimal"):
        read(content)
    assert read(content, decimal=cell[1]).X["x"][1] == 1.234
    assert read(content, decimal="," if "." in cell else ".").X["x"][1] == 1234


def test_other_columns_settle_a_mark(read):
    assert read(table_of(";", x=["1.234", "5"], z=["0,5", "1"])).X["x"][0] == 1234
    assert read(table_of(";", x=["1.234", "5"], z=["0.5", "1"])).X["x"][0] == 1.234


def test_dates_that_may_be_either_are_asked_about(read):
    unclear = ["01/01/2024", "01/02/2024"]
    with pytest.raises(ValueError, match=r"'01/02/2024' in line 3.*--dates day-first"):
        read(table_of(x=unclear))
    assert read(table_of(x=unclear), dates="month-first").X["x"][1] == pd.Timestamp("2024-01-02")
    assert read(table_of(x=unclear, z=["13/01/2024"])).X["x"][1] == pd.Timestamp("2024-02-01")


@pytest.mark.parametrize(
    "written",
    [
        [1, 2, 3] * 13 + ["two"],
        [0, 1] * 19 + [0, "O"],
        [*np.linspace(0.1, 9, 15).round(2), *["<0.1"] * 25],
        ["1.5 kg", "300 g", "2.5 kg", "450 g"],
        [f"{n}{' kg' if n % 3 else ' g'}" for n in range(ROWS)],
        ["1.5", "2,5", "3.25"],
        ["5%", "7%", "7.5%", "8"],
        ["1.2k", "3.5k", "950"],
        ["1:02:10", "1:00:01", "59:30"],
        ["13/01/2024", "01/14/2024", "15/01/2024"],
    ],
)
def test_strays_never_make_a_column_categorical(read, written):
    with pytest.raises(ValueError, match=r"Column 'x' has .* in line \d+.*--category"):
        read(table_of(x=written))
    assert read(table_of(x=written), category="X").X["x"].dtype == "category"


@pytest.mark.parametrize(
    "written",
    [
        ["2", "3", "4", "5more"],
        ["2", "4", "more"],
        ["0", "1", "2", "3+"],
        ["10-19", "20-29", "5-9"],
        ["1st", "2nd", "3rd", "crew"],
        ["None", "Low", "High"],
        ["NA", "EU", "APAC"],
        ["NA", "Europe", "Asia"],
        ["Na", "k", "ca"],
        ["+", "-"],
        ["AA", "Aa", "aa"],
        ["may", "june"],
    ],
)
def test_categories_survive(read, written):
    assert cells(read(table_of(x=written)).X["x"], len(written)) == written


def test_a_word_that_makes_levels_of_numbers_is_named(read):
    assert "because of 'unknown'" in read(table_of(x=[1, 2, 3, "unknown"])).readings["x"]


def test_spellings_of_a_label_are_one_category(read):
    written = ["yes", "Yes.", "ｙｅｓ", "no", "yes"]
    assert cells(read(table_of(x=written)).X["x"], 4) == ["yes", "yes", "yes", "no"]
    assert cells(read(table_of(x=["NY", "ny", "CA"])).X["x"], 3) == ["NY", "NY", "CA"]


def test_missing_categories(read):
    assert cells(read(table_of(x=["y", "NA", "n", "Y"])).X["x"], 4) == ["y", None, "n", "y"]
    assert cells(read(table_of(x=["Up", "?", "", "N/A"])).X["x"], 4) == ["Up", None, None, None]
    from_r = read(table_of(x=["Oak", "NA"], z=["NA", "1.5"], region=["NA", "EU"]))
    assert cells(from_r.X["x"], 2) == ["Oak", None]
    assert cells(from_r.X["region"], 2) == ["NA", "EU"]
    assert cells(read(table_of(x=["y", "NA"]), category="x").X["x"], 2) == ["y", "NA"]
    assert cells(read(table_of(x=["EU", "NA"]), missing="NA").X["x"], 2) == ["EU", None]


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("id", np.arange(ROWS) * 7 % 41),
        ("customerID", np.arange(ROWS) * 7 % 41),
        ("", np.arange(ROWS)),
        ("specimen", np.arange(ROWS) + 1001),
        ("name", [f"person {chr(65 + n)}{n}" for n in range(ROWS)]),
    ],
)
def test_identifiers_are_left_out_and_named(read, name, written):
    content, label = table_of(**{name: written}), name or "column 3"
    table = read(content)
    assert list(table.X) == ["plain"]
    assert "identifier" in table.readings[label]
    assert list(read(content, keep=label).X) == ["plain", label]


@pytest.mark.parametrize("name", ["x", "year", "Time (s)"])
def test_a_quantity_may_rise_by_one(read, name):
    assert name in read(table_of(**{name: np.arange(ROWS)})).X


def test_the_only_input_is_kept(read):
    assert list(read("planet,y\n" + "".join(f"{n},{n * n}\n" for n in range(30))).X) == ["planet"]


def test_useless_columns_are_left_out(read):
    table = read(table_of(empty=[""], same=["a"], tick=["x", ""], z=[1, "?x"]), ignore="z")
    assert list(table.X) == ["plain", "tick"]


def test_names_that_differ_only_in_case(read):
    table = read("t,T,m\n1,2,3\n4,6,5\n", "T")
    assert list(table.X) == ["t", "m"]
    assert list(table.y) == [2, 6]


def test_rows_with_no_target_are_left_out_and_counted(read):
    table = read("x,y\n1,2\n2,\n3,NA\n4,5\n")
    assert list(table.X["x"]) == [1, 4]
    assert len(table.remarks) == 2


def test_a_last_row_named_total_stays_unless_it_adds_up(read):
    assert len(read("firm,y\nShell,2\nBP,3\nEni,4\nTotal,5\n").y) == 4
    assert len(read("firm,y\nShell,2\nBP,3\nEni,4\nTotal,9\n").y) == 3


def test_parquet_types(read):
    frame = pd.DataFrame(
        {
            "whole": pd.array([1, None, 3], "Int8"),
            "flag": [True, False, False],
            "label": pd.Categorical(["a", None, "b"]),
            "wait": pd.to_timedelta([1, 2, 90], unit="s"),
            "when": pd.to_datetime(["2024-01-01 01:00+01:00"] * 2 + [None]),
            "nested": [[1], [2], [3]],
            "y": [0.5, np.nan, 2.5],
        }
    )
    with pytest.raises(ValueError, match=r"'nested' holds list.*--ignore"):
        read(frame.to_parquet())
    table = read(frame.to_parquet(), ignore="nested")
    assert cells(table.X.iloc[0], 5) == [1, True, "a", 1, pd.Timestamp("2024-01-01")]
    assert cells(table.X.iloc[1], 5) == [3, False, "b", 90, None]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2024/01/05 9:30:00 AM GMT+2", "2024-01-05 07:30"),
        ("2024/01/05 9:30:00 AM UTC+02:00", "2024-01-05 07:30"),
        ("2024-01-05 09:30 GMT-0530", "2024-01-05 15:00"),
        ("Fri Jan 05 2024 09:30:00 GMT+0100 (Central European Time)", "2024-01-05 08:30"),
        ("2024-01-05 09:30:00+02", "2024-01-05 07:30"),
        ("2024-01-05T09:30:00.25Z", "2024-01-05 09:30:00.25"),
        ("2024-01-05 09:30:00,25", "2024-01-05 09:30:00.25"),
        ("Friday, January 5th, 2024 at 9:30\u202fPM", "2024-01-05 21:30"),
        ("5. 1. 2024", "2024-01-05"),
        ("5-Sept-69", "1969-09-05"),
        ("March 2024", "2024-03-01"),
        ("2024-03", "2024-03-01"),
    ],
)
def test_dates(read, written, meant):
    for other in ("2020-01-01", "2020-01-01T00:00Z"):
        assert read(table_of(x=[written, other])).X["x"][0] == pd.Timestamp(meant)


@pytest.mark.parametrize("written", ["2024-01-05 09:30 CST", "2024-01-05 25:30", "31 Apr 2024"])
def test_a_date_that_is_unclear_or_impossible_is_refused(read, written):
    with pytest.raises(ValueError, match="line 2, which is not a date"):
        read(table_of(x=[written, "2020-01-01"]))


@pytest.mark.parametrize("word", ["#SPILL!", "#CALC!", "#WERT!", "Err:502"])
def test_spreadsheet_errors_are_missing(read, word):
    X = read(table_of(x=["1.5", word, "2"], z=["a", word, "b"])).X
    assert X.iloc[1].isna().tolist() == [False, True, True]


@pytest.mark.parametrize(("name", "first"), [("temperature", 20), ("dose", 1), ("specimen", 1)])
def test_the_order_of_rows_changes_no_columns_fate(read, name, first):
    sweep = pd.DataFrame({name: np.arange(ROWS) + first, "p": np.arange(ROWS) % 3, "y": 1.5})
    for rows in (sweep, sweep[::-1], sweep.sample(frac=1, random_state=0)):
        assert (name in read(rows.to_csv(index=False)).X) == (name != "specimen")


@pytest.mark.parametrize(
    "written",
    [
        ["9", "10", "11", "12"] * 4 + ["other"],
        ["1 vehicle"] * 15 + ["2 vehicles", "3 to 4"],
        ["K", *map(str, range(1, 13))],
        ["0.5", "1.5", "2.5", "placebo"],
    ],
)
def test_a_few_values_that_each_recur_are_categories(read, written):
    assert cells(read(table_of(x=written)).X["x"], len(written)) == written


@pytest.mark.parametrize("others", [{}, {"z": ["NA", "1.5"]}, {"z": ["NA", "yes", "no"]}])
def test_na_is_read_alike_in_like_columns(read, others):
    grades = {"a": ["NA", "Gd", "TA"], "b": ["NA", "No", "Av"], "c": ["NA", "TA"]}
    X = read(table_of(**grades, **others)).X
    assert X.loc[0, list(grades)].isna().tolist() == [bool(others)] * 3


def test_a_target_of_whole_numbers_is_integers(read):
    assert str(read("x,y\n1,0\n2,1\n3,NA\n").y.tolist()) == "[0, 1]"


def test_a_name_may_stand_above_two_columns(read):
    assert list(read("a,b,a,y\n1,5,1,2\n3,6,3,4\n").X) == ["a", "b"]
    content = "a,b,a,y\n1,5,7,2\n3,6,8,4\n"
    assert read(content).X.to_dict("list") == {"a": [1, 3], "b": [5, 6], "a.1": [7, 8]}
    assert list(read(content, ignore="a.1").X) == ["a", "b"]
    assert list(read(content, ignore="a").X) == ["b"]
    assert list(read(content, ignore="a", keep="a.1").X) == ["b", "a.1"]
    assert list(read(content, "a", ignore="a.1").y) == [1, 3]
