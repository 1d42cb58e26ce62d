"""Each export reads a cell as `predict` does, or stops. None gives another answer."""

import datetime

import numpy as np
import pandas as pd
import pytest
import sqlglot

from evosearch.export import terms as t
from evosearch.export.outputs import Outputs

NOON = pd.Timestamp("2024-03-05 12:00").timestamp()
ZONED = pd.date_range("2024-03-30 22:00", periods=8, freq="1h", tz="Europe/Oslo", unit="us")
A_TIME, A_DURATION = [pd.Timestamp(0)], [pd.Timedelta(0)]
TEXTS = [
    *["N", "select", "flow rate", 'a"b', "it's", "`", "a\\", "\\'", "温度", "é", "a\nb", "a\tb"],
    *["*/ 1 /*", "-- a", "{x}", "?", ":x", "[a]", "=1+1", "a;b", "*??/", '"""', "x" * 60],
]


@pytest.fixture
def reader(handmade):
    """A model that gives the number in column x."""
    outputs = Outputs("A cell", {"y": t.number(0)})
    return lambda like, **changes: handmade(pd.DataFrame({"x": like}), outputs, **changes)


@pytest.fixture
def matcher(handmade):
    """A model that gives the place of x among the categories, -1 for a gap, or -2 if it is new."""

    def make(categories, name="x", **changes):
        branches = [(t.one_of(0, [value]), t.whole(k)) for k, value in enumerate(categories)]
        place = t.cases([(t.is_gap(0), t.whole(-1)), *branches], t.whole(-2))
        frame = pd.DataFrame({name: pd.Categorical(categories)})
        return handmade(frame, Outputs("A cell", {"y": place}), **changes)

    return make


def column(cells):
    return pd.DataFrame({"x": cells})


VALUES = {
    "numbers as text": ([1.5], {}, ["9", "10.5", " 1e3", None], [9, 10.5, 1000, np.nan]),
    "whole numbers": ([1.5], {}, [7, 2**60 + 1], [7, 2.0**60]),
    "a number for a gap": ([1.5], {"missing": ("-999",)}, [1.5, -999], [1.5, np.nan]),
    "money": ([1.5], {"unit": "€", "decimal": ","}, ["1.250,5 €", "7", "?"], [1250.5, 7, np.nan]),
    "money, typed": ([1.5], {"unit": "€", "decimal": ","}, [1.25, np.nan], [1.25, np.nan]),
    "percent": ([1.5], {"unit": "%"}, ["5%", "12.5 %"], [0.05, 0.125]),
    "truths": ([True], {}, [True, False], [1, 0]),
    "truths as text": ([True], {}, ["TRUE", "false", None], [1, 0, np.nan]),
    "times": (A_TIME, {}, pd.to_datetime([NOON, None], unit="s"), [NOON, np.nan]),
    "microseconds": (A_TIME, {}, [pd.Timestamp("1970-01-01 00:00:00.999901")], [0.999901]),
    "zoned times": (ZONED, {}, ZONED, [time.timestamp() for time in ZONED]),
    "day first": (
        A_TIME,
        {"date_order": "day-first"},
        ["05/03/2024 12:00", "5.3.2024", "2024-03-05 12:00:00", ""],
        [NOON, NOON - 43200, NOON, np.nan],
    ),
    "month first": (A_TIME, {"date_order": "month-first"}, ["3/5/2024 12:00:00"], [NOON]),
    "day first, typed": (ZONED, {"date_order": "day-first"}, ZONED[:1], [ZONED[0].timestamp()]),
    "durations": (
        A_DURATION,
        {},
        pd.to_timedelta([0.25, 93901.5, -60.5, None], "s"),
        [0.25, 93901.5, -60.5, np.nan],
    ),
    "clock times": (A_DURATION, {}, ["09:30", "9:05", "26:00", ""], [34200, 32700, 93600, np.nan]),
    "seconds": (A_DURATION, {}, [90.5, 3600], [90.5, 3600]),
}


@pytest.mark.parametrize(("like", "changes", "cells", "expected"), VALUES.values(), ids=VALUES)
def test_values(reader, database, python, assert_same, like, changes, cells, expected):
    model, expected = reader(like, **changes), np.array(expected, float)
    assert_same(python(model)["predict"](column(cells)), expected, rtol=1e-15)
    assert_same(database.run(model, column(cells)), expected, rtol=1e-15)


def test_values_in_a_spreadsheet(reader, libreoffice, assert_same):
    typed = [
        (reader(like, **changes), column(cells), np.array(expected, float))
        for name, (like, changes, cells, expected) in VALUES.items()
        if name in ("a number for a gap", "truths", "times", "zoned times", "durations")
    ]
    results = libreoffice([(frame, model.to_excel()) for model, frame, _ in typed])
    for found, (*_, expected) in zip(results, typed, strict=True):
        assert_same(found, expected, rtol=1e-14)


def test_a_spreadsheet_says_what_it_expects_if_the_sheet_differs(reader, libreoffice):
    model, moved = reader([1.5], unit="kg"), pd.DataFrame({"id": [1, 2], "X ": [5, "5 kg"]})
    wrong, right = libreoffice([(moved, model.to_excel()), (moved, model.to_excel(list(moved)))])
    assert wrong.tolist() == ['Expects x in A, a number (in "kg").'] * 2
    assert right.tolist() == [5, 'Expects x in B, a number (in "kg").']


def test_sqlite_reads_every_iso_spelling(reader, sqlite):
    spellings = ["2024-03-05 12:00:00.000000", "2024-03-05T12:00", "2024-03-05T17:45:00.0+05:45"]
    spellings += ["2024-03-05T12:00:00Z", "2024/03/05 12:00:00", "05.03.2024 12:00"]
    assert sqlite.run(reader(A_TIME), column(spellings)).tolist() == [NOON] * 6


def test_python_reads_every_spelling(reader, python):
    times = ["2024/03/05 2:00:00 PM GMT+2", "5 Mar 2024 14:00 UTC+02:00", "05/03/24 12:00"]
    times += [datetime.datetime(2024, 3, 5, 12), "March 5, 2024 12:00"]
    durations = ["9:30 PM", "PT21H30M", "0 days 21:30:00", datetime.time(21, 30)]
    for model, cells, value in [
        (reader(A_TIME, date_order="day-first"), times, NOON),
        (reader(A_DURATION), [*durations, datetime.timedelta(hours=21.5)], 77400),
        (reader([1.5], unit="$"), ["($1,234.5)", "-$1 234.50", "−1'234.5", -1234.5], -1234.5),
    ]:
        assert python(model)["predict"](column(cells)).tolist() == [value] * len(cells)


UNREADABLE = {
    "a word": ([1.5], ["1.5", "about 2"]),
    "another decimal mark": ([1.5], ["1,5"]),
    "a date with two meanings": (A_TIME, ["01/02/2024"]),
    "a word for a time": (A_DURATION, ["soon"]),
    "a word for a truth": ([True], ["perhaps"]),
}


@pytest.mark.parametrize(("like", "cells"), UNREADABLE.values(), ids=UNREADABLE)
def test_a_cell_that_cannot_be_read_is_an_error(reader, database, python, like, cells):
    with pytest.raises(ValueError):
        python(reader(like))["predict"](column(cells))
    with pytest.raises(database.error):
        database.run(reader(like), column(cells))


def test_nanoseconds_are_not_taken_for_seconds(reader, database):
    database.load(column([60 * 10**9]))
    for dialect in (database.dialect, None):
        with pytest.raises(database.error):
            database.select(reader(A_DURATION).to_sql(dialect))


def test_a_missing_column_is_an_error(reader, matcher, database):
    database.load(pd.DataFrame({"other": [1]}))
    for model in (reader([1.5]), reader([True]), matcher(["a", "b"]), matcher([1, 2])):
        for dialect in (database.dialect, None):
            with pytest.raises(database.error):
                database.select(model.to_sql(dialect))


def test_a_category_may_have_its_columns_name(matcher, sqlite):
    sqlite.load(column(["x", "y"]))
    assert sqlite.select(matcher(["x", "y"]).to_sql()).tolist() == [0, 1]
    assert sqlite.select(matcher(["y"], complete=False).to_sql()).tolist() == [-2, 0]


def test_standard_sql_compares_times_rightly_or_stops(handmade, database):
    later = t.cases([(t.number(0) > ZONED[3].timestamp(), t.whole(1))], t.whole(0))
    sql = handmade(column(ZONED), Outputs("A test", {"y": later})).to_sql()
    utc, expected = ZONED.tz_convert("UTC"), [0] * 4 + [1] * 4
    right, refused = [ZONED, utc.tz_localize(None)], []
    if database.dialect == "sqlite":
        right = [utc, utc.tz_localize(None), utc.strftime("%Y-%m-%d %H:%M:%S.%f")]
        refused = [ZONED, utc.strftime("%Y-%m-%dT%H:%M:%S")]
    elif database.dialect == "mysql":
        right, refused = [], right
    for cells in right:
        assert database.load(column(cells)).select(sql).tolist() == expected
    for cells in refused:
        with pytest.raises(database.error):
            database.load(column(cells)).select(sql)


def test_standard_sql_does_not_compare_numbers_as_text(reader, sqlite):
    with pytest.raises(sqlite.error):
        sqlite.load(column(["9", "10"])).select(reader([1.5]).to_sql())


FOLDED = {"match": "folded", "spellings": (("ｎｏ", "no"), ("yes.", "yes"))}
CATEGORIES = {
    "case that matters": (["AA", "Aa", "aa"], {}, ["aa", "AA ", "aA", "Aa"], [2, 0, -2, 1]),
    "padding that matters": ([" a", "a"], {}, ["a", " a", "a ", None], [1, 0, -2, -1]),
    "accents": (["e", "é"], {}, ["é", "e", "è"], [1, 0, -2]),
    "other spellings": (
        ["no", "yes", "été"],
        FOLDED,
        ["No", "YES ", "ｎｏ", "yes.", "ÉTÉ", "maybe"],
        [0, 1, 0, 1, 2, -2],
    ),
    "gaps": (["EU", "NA"], FOLDED, ["NA", "n/a", "", " ", None, "NULL"], [1, -1, -1, -1, -1, -1]),
    "codes": ([1, 20], {}, [20.0, 1.0, 3.0, None], [1, 0, -2, -1]),
    "codes as text": ([1, 20], {}, ["20", "1"], [1, 0]),
    "codes that lost a zero": (["02134", "7"], {}, [2134, 7, 5], [0, 1, -2]),
    "long codes": ([2**60, 2**60 + 1], {}, [2**60 + 1, 2**60 + 2], [1, -2]),
    "truths": ([False, True], {}, [True, False], [1, 0]),
    "truths as text": ([False, True], {}, ["TRUE", "false", None], [1, 0, -1]),
}


@pytest.mark.parametrize(
    ("known", "changes", "cells", "places"), CATEGORIES.values(), ids=CATEGORIES
)
def test_categories(matcher, database, python, known, changes, cells, places):
    model = matcher(known, **changes)
    assert python(model)["predict"](column(cells)).tolist() == places
    assert database.run(model, column(cells)).tolist() == places
    is_refused = database.dialect == "mysql" or (database.dialect, cells[0]) == ("postgres", "20")
    if not is_refused:
        assert database.select(model.to_sql()).tolist() == places


def test_a_line_end_or_a_tab_is_padding(matcher, database):
    cells = column(["no\r", "\tyes\xa0", "No."])
    assert database.run(matcher(["no", "yes"], match="folded"), cells).tolist() == [0, 1, 0]


def test_categories_in_a_spreadsheet_and_in_c(matcher, libreoffice, c_compiler):
    within_doubles = (case for name, case in CATEGORIES.items() if name != "long codes")
    cases = [(matcher(k, **changes), column(c), p) for k, changes, c, p in within_doubles]
    results = libreoffice([(frame, model.to_excel()) for model, frame, _ in cases])
    for found, (model, frame, places) in zip(results, cases, strict=True):
        assert found.tolist() == places
        assert c_compiler(model.to_c(), model.columns_, frame).tolist() == places


@pytest.fixture
def wordy(handmade):
    """A model whose names, categories and classes are all awkward, and rows that show each."""
    frame = pd.DataFrame(np.where(np.eye(len(TEXTS)), TEXTS, "other"), columns=TEXTS)
    label = t.cases([(t.one_of(k, [text]), t.label(k)) for k, text in enumerate(TEXTS)], t.label(0))
    return handmade(frame, Outputs("Words", {"y": label}), TEXTS), frame


def test_text_stays_text_in_sql_and_python(wordy, database, python):
    model, frame = wordy
    assert python(model)["predict"](frame).tolist() == TEXTS
    assert database.run(model, frame).tolist() == TEXTS


def test_text_stays_text_in_a_spreadsheet_and_in_c(wordy, libreoffice, c_compiler):
    model, frame = wordy
    assert model.to_excel().isprintable()
    assert libreoffice([(frame, model.to_excel())])[0].tolist() == TEXTS
    codes = c_compiler(model.to_c(), model.columns_, frame)
    assert [TEXTS[int(code) - 1] for code in codes] == TEXTS


def test_text_stays_in_comments_in_fortran_and_matlab(wordy):
    for source, sign in [(wordy[0].to_fortran(), "! "), (wordy[0].to_matlab(), "% ")]:
        code = "".join(line.partition(sign)[0] for line in source.splitlines())
        assert code.isascii() and not set(code) & set("\"'`\\%!") and "温度" in source


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "spark", "trino", "tsql", "oracle"])
def test_other_dialects_read_back_with_the_same_names_and_text(wordy, dialect):
    tree = sqlglot.parse_one(f"SELECT {wordy[0].to_sql(dialect)}", read=dialect)
    assert {name.name for name in tree.find_all(sqlglot.exp.Column)} == set(TEXTS)
    strings = tree.find_all(sqlglot.exp.Literal, sqlglot.exp.National)
    assert {string.name for string in strings} >= set(TEXTS)


def test_bigquery_gets_backticks(matcher):
    assert "`outlook`" in matcher(["sunny"], "outlook").to_sql("bigquery")


def test_every_export_opens_with_what_it_expects(reader):
    model = reader(A_TIME)
    for source in (model.to_sql("sqlite"), model.to_python(), model.to_c(), model.to_fortran()):
        opening = source.split("UTC")[0]
        assert opening[0] in "/#!" and '"x"' in opening and len(opening) < 500
