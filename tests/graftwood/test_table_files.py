"""However a table is saved, it reads as the clean file does, or the error names the cause."""

import csv
import gzip
import io
import re
import sys
from datetime import date, time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graftwood import Hints, read_table
from graftwood.tables import limits
from graftwood.tables.formats import sources

HEADER = "when,length,price,colour,period\n"
ROWS = [
    "2024-01-15,1.25,1234.5,red,2.24\n",
    "2024-02-03,0.5,12000.25,dark blue,1.42\n",
    "2024-11-28,-2.125,87,None,2.9\n",
    "2023-05-06,3,,café,3.47\n",
    "2023-05-07,1.234,5,red,1.5\n",
]
CLEAN = HEADER + "".join(ROWS)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
EXPECTED = {
    "when": [
        date(2024, 1, 15),
        date(2024, 2, 3),
        date(2024, 11, 28),
        date(2023, 5, 6),
        date(2023, 5, 7),
    ],
    "length": [1.25, 0.5, -2.125, 3, 1.234],
    "price": [1234.5, 12000.25, 87, None, 5],
    "colour": ["red", "dark blue", "None", "café", "red"],
    "period": [2.24, 1.42, 2.9, 3.47, 1.5],
}


def assert_clean(table):
    expected = pd.DataFrame(EXPECTED).astype({"when": "datetime64[us]", "colour": "category"})
    found = table.X.assign(period=table.y).rename(columns=str.lower)
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


def with_dates(form):
    return re.sub(r"\d{4}-\d\d-\d\d", lambda day: date.fromisoformat(day[0]).strftime(form), CLEAN)


SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234,5", "1.234,5").replace("12000", "12.000"),
    "thousands spaces": GERMAN.replace("1234,5", "1\xa0234,5").replace("12000", "12 000"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "UTF-8 with a mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Swings, 2024\n\n" + CLEAN,
    "padded title": "period,,,,\n,,,,\n" + CLEAN,
    "title with commas": "Swings, by day, 2024\n" + GERMAN,
    "separator line": "sep=;\n" + GERMAN,
    "group names": "Inputs,,,,Output\n" + CLEAN,
    "savetxt": "# " + CLEAN,
    "units": HEADER + ",m,$,,s\n" + "".join(ROWS),
    "empty rows": HEADER + "\n" + "  \n,,,,\n".join(ROWS) + "\n,,,,\n",
    "repeated header": HEADER + HEADER.join(ROWS),
    "totals": CLEAN + "Total,3.859,13326.75,,11.53\n",
    "unlabelled totals": CLEAN + ",3.859,13326.75,,11.53\n",
    "footnote": CLEAN + ",,,,\nSource: the lab,,,,\n",
    "a note in the margin": CLEAN.replace("\n", ",\n").replace("2.9,", "2.9,check this"),
    "last separator": CLEAN.replace("\n", ",\n"),
    "padding": CLEAN.replace(",", " , "),
    "quotes after spaces": CLEAN.replace(",red", ', "red"'),
    "capitals": HEADER.upper() + "".join(ROWS),
    "a label's case": CLEAN.replace("red,1.5", "RED ,1.5"),
    "separate accents": CLEAN.replace("é", "e\u0301"),
    "signs": CLEAN.replace("-2.125", "−2.125").replace(",3,", ",+3,"),
    "accounts": CLEAN.replace("-2.125", "(2.125)")
    .replace("1234.5", "$1234.5")
    .replace("87", "$87"),
    **{f"missing as {w}": CLEAN.replace(",,", f",{w},") for w in ["?", "NA", "nan", "-", "#N/A"]},
    **{
        f"dates as {form}": with_dates(form)
        for form in ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", '"%B %d, %Y"']
    },
    "dates as in mail": with_dates('"%a, %d %b %Y 00:00:00 GMT"'),
    "dates with short years": with_dates("%d-%b-%y"),
    "dates with a comma": with_dates('"%b %d, %Y, 12:00 AM"'),
    "dates with a clock": with_dates("%m/%d/%Y 12:00 AM"),
    "dates with an offset": with_dates("%Y-%m-%dT02:00:00+02:00"),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_reads_as_the_clean_file(read, way):
    assert_clean(read(SAVED_AS[way], "period"))


@pytest.mark.parametrize("way", ["decimal commas", "empty rows", "repeated header", "CRLF"])
def test_blocks_may_end_anywhere(read, way, small_blocks):
    assert_clean(read(SAVED_AS[way], "period"))


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["Notes on the period"])
    sheet = book.create_sheet("Swings")
    for row in [["A title"], [], list(EXPECTED), *zip(*EXPECTED.values(), strict=True)]:
        sheet.append([None, *row])
    sheet["D6"] = "87"
    book.save(file := io.BytesIO())
    return file.getvalue()


BINARY = {"xlsx": workbook, "parquet": pd.DataFrame(EXPECTED).to_parquet}


@pytest.mark.parametrize("kind", BINARY)
def test_binary_files(read, kind):
    assert_clean(read(BINARY[kind](), "period"))


class Pipe(io.BytesIO):
    def seekable(self):
        return False


@pytest.mark.parametrize("make", [*BINARY.values(), lambda: SAVED_AS["gzip"], GERMAN.encode])
def test_standard_input(monkeypatch, make):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(Pipe(make())))
    assert_clean(read_table("-", "period"))


def test_what_numpy_saves(read):
    numbers = np.random.default_rng(0).normal(size=(5, 3))
    np.savetxt(file := io.StringIO(), numbers, fmt="%26.18e", header="a b y")
    table = read(file.getvalue())
    assert np.array_equal(table.X[["a", "b"]].assign(y=table.y), numbers)


def test_a_far_off_cell_is_named_before_it_takes_the_memory(read):
    book = openpyxl.Workbook()
    book.active.append(["length", "period"])
    book.active["CZ900000"] = "stray"
    book.save(file := io.BytesIO())
    with pytest.raises(ValueError, match="CZ900000"):
        read(file.getvalue(), "period")


def test_a_workbooks_times_are_seconds(read):
    book = openpyxl.Workbook()
    book.active.append(["start", "y"])
    book.active.append([time(9, 30), timedelta(hours=26, seconds=1.5)])
    book.active.append([time(0, 0, 1), timedelta(minutes=2)])
    book.save(file := io.BytesIO())
    table = read(file.getvalue())
    assert (list(table.X["start"]), list(table.y)) == ([34_200, 1], [93_601.5, 120])


def test_a_sheet_can_be_named(read):
    assert_clean(read(workbook(), "period", sheet="swings"))
    with pytest.raises(ValueError, match="Did you mean 'Swings'"):
        read(workbook(), "period", sheet="swing")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (HEADER, "no rows"),
        ("1,2\n3,4\n", "row of names"),
        (CLEAN.replace(",", "~"), "--separator"),
        (b"\x89PNG\r\n\x1a\n\0\0", "save it as CSV"),
        (CLEAN.replace("period", "periods"), "Did you mean 'periods'"),
        (CLEAN.replace("price", "period"), "More than one column is named 'period'"),
        (CLEAN.replace("dark blue", "dark, blue"), "Line 3 has 6 cells"),
        (CLEAN + "2024-01-01,2", "Line 7 has 2 cells.*--skip-line 7"),
        (CLEAN.replace("2.9", '"2.9'), "Line 4 has an unmatched quote"),
        (CLEAN.replace("0.5", "about 0.5"), "'length' has 'about 0.5' in line 3.*--missing"),
        (CLEAN.replace("red,2.24", '"r\ned",2.24').replace("0.5", "x"), "'x' in line 4"),
        (CLEAN.replace("0.5", "inf"), "'inf' in line 3"),
        (CLEAN.replace("0.5", "1e999"), "'1e999' in line 3"),
        (CLEAN.replace("02-03", "02-30"), "'2024-02-30' in line 3, which is not a date"),
        (gzip.compress(CLEAN.encode())[:-20], "gzip file is damaged"),
        (b"PK\x03\x04 and no more", "not a workbook"),
        (b"PAR1\0\0 and no more", "Parquet"),
    ],
)
def test_errors_name_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content, "period")


def test_options_settle_what_the_errors_ask(read):
    assert_clean(read(CLEAN + "checked by Ada\n", "period", skip_line=[7]))
    assert_clean(read(CLEAN.replace(",,", ",-999,"), "period", missing=["-999"]))
    assert_clean(read(CLEAN.encode("mac-roman"), "period", encoding="mac-roman"))
    assert_clean(read(CLEAN.replace(",", "~"), "period", separator="~"))


def test_an_accent_past_the_sample_is_never_garbled(read, monkeypatch):
    monkeypatch.setattr(sources, "_HEAD_BYTES", 50)
    assert_clean(read(CLEAN, "period"))
    with pytest.raises(ValueError, match="--encoding cp1252"):
        read(CLEAN.encode("cp1252"), "period")


def test_a_label_is_not_taken_for_the_header(read):
    with pytest.raises(ValueError, match="No column is named 'yes'"):
        read("sky,play\nsun,no\nrain,yes\nfog,yes\n", "yes")
    assert list(read(",sky,spam\n0,sun,ham\n1,rain,spam\n", "spam").y) == ["ham", "spam"]
    assert len(read("folder,spam\ninbox,ham\nspam,spam\nspam,ham\n", "spam").y) == 3


@pytest.mark.parametrize(
    ("limit", "value", "content"),
    [
        ("COLUMNS", 4, CLEAN),
        ("LINE_CHARACTERS", 100, "period," * 50),
        ("CELLS_IN_MEMORY", 20, CLEAN),
        ("BYTES_IN_MEMORY", 100, SAVED_AS["gzip"]),
        ("WORKBOOK_BYTES", 1000, workbook()),
    ],
    ids=lambda value: str(value)[:20] if isinstance(value, str) else "",
)
def test_limits(read, monkeypatch, limit, value, content):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(ValueError, match="limit"):
        read(content, "period")


@given(
    numbers=st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=3, max_size=3),
    labels=st.lists(st.text('ab,;"\n é', max_size=5), min_size=3, max_size=3),
    separator=st.sampled_from(",\t|"),
)
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, numbers, labels, separator):
    path, labels = tmp_path_factory.mktemp("csv") / "t", [f"a{label}b" for label in labels]
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = zip(numbers, labels, [1, 2, 4], strict=True)
        csv.writer(file, delimiter=separator).writerows([["x", "label", "y"], *rows])
    table = read_table(path, "y", Hints(category=["label"], keep=["x", "label"]))
    assert np.array_equal(table.X["x"], numbers)
    assert list(table.X["label"]) == labels


@given(place=st.integers(0, len(CLEAN)), junk=st.binary(max_size=4), cut=st.integers(0, 8))
def test_damage_gives_a_table_or_a_value_error(tmp_path_factory, place, junk, cut):
    path, data = tmp_path_factory.mktemp("csv") / "t", CLEAN.encode()
    path.write_bytes(data[:place] + junk + data[place + cut :])
    try:
        table = read_table(path, "period")
    except ValueError as error:
        assert type(error) is ValueError  # Ours, not a library's
    else:
        assert len(table.X) == len(table.y) >= 3
