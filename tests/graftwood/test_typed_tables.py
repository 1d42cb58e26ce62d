"""Parquet files, workbooks and other libraries' frames: typed cells keep their meaning."""

import io
from datetime import date, time
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import graftwood
from gabil import GabilClassifier
from gp import SymbolicRegressor

ROWS = np.arange(60)
PLAIN = pd.DataFrame({"x": ROWS % 7, "y": ROWS % 13})


def workbook(rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_durations_are_read_alike_by_fit_and_predict(run, write, tmp_path, unit):
    minutes = ROWS * 7 % 120 + 2
    trips = pd.DataFrame({"ride": pd.to_timedelta(minutes, "min").as_unit(unit)})
    cost, out = 0.5 + 0.12 * minutes, tmp_path / "m.json"
    run("fit", write(trips.assign(cost=cost).to_parquet()), "-t", "cost", "-o", out)
    for content in (trips.to_parquet(), trips.to_csv()):
        assert np.allclose(run("predict", out, write(content)).table["prediction"], cost, 1e-4)
    assert np.allclose(graftwood.load(out).predict(trips), cost, 1e-4)
    again = run("predict", out, write(trips.to_parquet()), "--with-input").out
    assert np.allclose(run("predict", out, write(again)).table["prediction"], cost, 1e-4)
    assert "not a time" in run("predict", out, write(trips.astype("int64").to_parquet())).err


@pytest.mark.parametrize("index", [pd.RangeIndex(1960, 2020), pd.Index(1960 + ROWS * 7 % 60)])
def test_a_named_index_is_a_column(read, index):
    assert list(read(PLAIN.set_index(index.rename("year")).to_parquet()).X["year"]) == list(index)


def test_an_unnamed_index_is_no_input(read):
    assert list(read(pd.concat([PLAIN[:30], PLAIN[:30]]).to_parquet()).X) == ["x"]


@pytest.mark.parametrize(
    ("stored", "categories"),
    [
        (["02134", "10001"] * 30, ["02134", "10001"]),
        (["1.10", "1.1"] * 30, ["1.1", "1.10"]),
        (["true", "false"] * 30, ["false", "true"]),
        (pd.Categorical(["10", "20"] * 30), ["10", "20"]),
        (pd.Categorical([10, 20] * 30), [10, 20]),
        (pd.Categorical([0.5, 2.5] * 30), [0.5, 2.5]),
    ],
)
def test_a_parquet_files_types_stand(read, stored, categories):
    assert list(read(PLAIN.assign(z=stored).to_parquet()).X["z"].cat.categories) == categories


def test_an_ordered_categorical_keeps_its_order(read):
    scale = ["low", "fair", "high", "extreme"]
    X = PLAIN.assign(z=pd.Categorical(["high", "low", "fair"] * 20, scale, ordered=True))
    read_back = read(X.to_parquet()).X["z"]
    assert (list(read_back.cat.categories), read_back.cat.ordered) == (scale, True)
    column = GabilClassifier(random_state=0).fit(X, X["z"] > "low").columns_[2]
    assert (list(column.categories), column.ordered) == (scale, True)


def test_times_of_day_days_and_decimals(read):
    stored = PLAIN[:2].assign(
        start=[time(9, 30), time(0, 0, 1, 500_000)],
        day=[date(2024, 1, 2), date(2024, 2, 1)],
        amount=[Decimal("1.234"), Decimal("2.500")],
    )
    X = read(stored.to_parquet()).X
    assert list(X.iloc[1]) == [1, 1.5, pd.Timestamp("2024-02-01"), 2.5]


OTHER_FRAMES = {
    "Polars": pl.from_pandas,
    "Arrow": pa.Table.from_pandas,
    "pandas on Arrow": lambda X: pa.Table.from_pandas(X).to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.mark.parametrize("library", OTHER_FRAMES)
@pytest.mark.parametrize("estimator", [GabilClassifier, SymbolicRegressor])
def test_other_frames_mean_what_pandas_frames_do(library, estimator):
    X = pd.DataFrame(
        {
            "when": pd.date_range("2024-01-01", periods=60, tz="Asia/Tokyo"),
            "day": [date(2024, 1, 1 + n % 9) for n in ROWS],
            "wait": pd.to_timedelta(ROWS % 5, "min"),
            "size": np.where(ROWS % 11, ROWS % 4, np.nan),
            "shop": ["a", "b", None] * 20,
            "new": ROWS % 2 == 0,
        }
    )
    y, other = (ROWS > 30) + 2 * (ROWS % 3 == 0), OTHER_FRAMES[library](X)
    model = estimator(generations=2, random_state=0).fit(X, y)
    twin = estimator(generations=2, random_state=0).fit(other, pl.Series(y))
    assert np.array_equal(model.predict(other), model.predict(X))
    assert (twin.export_text(), twin.columns_) == (model.export_text(), model.columns_)


def test_a_merged_label_belongs_to_each_of_its_rows(read):
    rows = [[None, "Sales by shop"], [None, "shop", "x", "y"]]
    rows += [[None, "ab"[n // 10] if n % 10 == 0 else None, n % 3, n] for n in range(20)]
    X = read(workbook(rows, ["B1:D1", "B3:B12", "B13:B22"])).X
    assert list(X["shop"]) == ["a"] * 10 + ["b"] * 10


def test_open_document_merged_cells_and_durations(read):
    from odf.opendocument import OpenDocumentSpreadsheet
    from odf.table import CoveredTableCell, Table, TableCell, TableRow

    def text(value, **options):
        return TableCell(valuetype="string", stringvalue=value, **options)

    def row(shop, duration, y):
        wait = TableCell(valuetype="time", timevalue=duration)
        return [shop, wait, TableCell(valuetype="float", value=y)]

    document, table = OpenDocumentSpreadsheet(), Table(name="Waits")
    for cells in [
        [text("shop"), text("wait"), text("y")],
        row(text("a", numberrowsspanned=2), "PT26H05M01S", 1),
        row(CoveredTableCell(), "PT01H30M00S", 2),
        row(text("b"), "-PT00H00M02.5S", 4),
    ]:
        table.addElement(line := TableRow())
        for cell in cells:
            line.addElement(cell)
    document.spreadsheet.addElement(table)
    document.write(file := io.BytesIO())
    X = read(file.getvalue()).X
    assert X.to_dict("list") == {"shop": ["a", "a", "b"], "wait": [93_901, 5400, -2.5]}


def test_a_workbooks_columns_may_mix_types(read):
    rows = [
        ["amount", "day", "zip", "y"],
        [1.234, date(2024, 1, 2), "02134", 1],
        ["n/a", "3 Jan 2024", "10001", 2],
        ["7", date(2024, 2, 1), "02134", 4],
    ]
    X = read(workbook(rows)).X
    assert np.array_equal(X["amount"], [1.234, np.nan, 7], equal_nan=True)
    assert list(X["day"].dt.strftime("%d %b")) == ["02 Jan", "03 Jan", "01 Feb"]
    assert list(X["zip"]) == ["02134", "10001", "02134"]


def test_a_typed_cell_of_another_kind_is_refused(run, write, formula_file):
    rows = [["floor area", "region", "sold"], [date(2024, 1, 2), "EU", None]]
    assert "not a number" in run("predict", formula_file, write(workbook(rows))).err
    rows[1] = [50, "EU", 45306]
    assert "learned from dates" in run("predict", formula_file, write(workbook(rows))).err


@pytest.mark.parametrize(
    "cells",
    [
        [b"a", b"b"],
        [1.5, 2.0],
        [date(2024, 1, 2), date(2024, 2, 1)],
        [time(9, 30), time(10)],
        pd.to_datetime(["2024-01-02 09:30", "2024-01-02 00:00"]),
        pd.to_timedelta([1, 90], "min"),
    ],
)
def test_typed_categories_are_matched_as_they_were_learned(run, write, tmp_path, cells):
    rows = pd.DataFrame({"x": [*cells, None] * 10, "y": ["up", "down", "level"] * 10})
    table, out = write(rows.to_parquet()), tmp_path / "m.json"
    run("fit", table, "-t", "y", "--category", "x", "-o", out, "--hold-back", 0)
    outcome = run("predict", out, table)
    assert (list(outcome.table["prediction"]), outcome.err) == (list(rows["y"]), "")


def test_a_period_is_the_time_at_which_it_starts(read):
    months = PLAIN.assign(month=pd.period_range("2020-01", periods=60, freq="M"))
    assert read(months.to_parquet()).X["month"][1] == pd.Timestamp("2020-02-01")
    rules = GabilClassifier(random_state=0).fit(months[["month"]], ROWS < 24)
    assert rules.columns_[0].kind == "time"
    assert list(rules.predict(pd.DataFrame({"month": ["2021-11", "2022-02"]}))) == [True, False]


def test_the_options_that_an_error_names_work_on_parquet(read):
    content = PLAIN.assign(x=[np.inf, *ROWS[1:] % 7]).to_parquet()
    with pytest.raises(ValueError, match=r"'inf' in row 1.*--missing.*--skip-line 1"):
        read(content)
    assert len(read(content, skip_line=[1]).X) == read(content, missing="inf").X["x"].count() == 59
