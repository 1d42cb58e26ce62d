"""`graftwood predict`."""

import io

import numpy as np
import pandas as pd
import pytest

import graftwood
from evosearch.learning.description import ColumnDescription as Column
from gabil import GabilClassifier
from gp import SymbolicRegressor, SymbolicTransformer
from graftwood.tables import stream
from graftwood.tables.formats.sources import open_sheet
from graftwood.tables.schema import Layout, Schema

HEADER = "floor area,region,sold\n"


def as_workbook(frame):
    frame.to_excel(file := io.BytesIO(), index=False)
    return file.getvalue()


SAVED_AS = {
    "the same": lambda t: t.to_csv(index=False),
    "reordered": lambda t: t[t.columns[::-1]].to_csv(),
    "renamed": lambda t: t.rename(columns={"floor area": " Floor_Area"}).to_csv(),
    "lower-case labels": lambda t: t.assign(region=t["region"].str.lower()).to_csv(),
    "German": lambda t: t.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y").encode("utf-16"),
    "money": lambda t: t.assign(**{"floor area": "$" + t["floor area"].astype(str)}).to_csv(),
    "xlsx": as_workbook,
    "Parquet": lambda t: t.to_parquet(),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_predictions_equal_pythons(run, write, houses, formula_file, way):
    model = graftwood.load(formula_file)
    predicted = run("predict", formula_file, write(SAVED_AS[way](houses))).table
    assert list(predicted) == ["prediction"]
    assert np.array_equal(predicted["prediction"], model.predict(houses[model.feature_names_in_]))


def test_every_row_is_kept_in_order(run, write, houses, rules_file, small_blocks):
    rows = pd.concat([houses[:10], houses[:10]], ignore_index=True)
    rows.loc[[4, 5]] = None
    predicted = run("predict", rules_file, write(rows.to_csv(index=False) + "\n,,,,,\n")).table
    known = rows["verdict"].notna()
    assert len(predicted) == 20
    assert list(predicted["prediction"][known]) == list(rows["verdict"][known])


@pytest.mark.parametrize("repeats", [1, 20], ids=["one block", "many blocks"])
def test_totals_are_pointed_out(run, write, formula_file, small_blocks, repeats):
    rows = "1,EU,\n2,EU,\n" * repeats + f"{3 * repeats},Total,\n"
    outcome = run("predict", formula_file, write(HEADER + rows), "-q")
    assert len(outcome.table) == 2 * repeats + 1
    assert f"--skip-line {2 * repeats + 2}" in outcome.err


def test_a_model_from_the_command_takes_the_table_as_pandas_loads_it(run, write, tmp_path):
    X = pd.DataFrame({"member": [True, True, False] * 12, "shop": [7, 80] * 18})
    y = np.where(X["member"] & (X["shop"] == 7), "buy", "pass")
    table, out = write(X.assign(y=y).to_csv(index=False)), tmp_path / "m.json"
    run("fit", table, "-t", "y", "--category", "shop", "-o", out)
    assert list(graftwood.load(out).predict(X)) == list(y)
    assert list(run("predict", out, table).table["prediction"]) == list(y)


def test_a_long_list_of_categories_stays_out_of_the_file(run, write, tmp_path):
    names = ["Ada"] * 300 + [f"customer {number}" for number in range(300)] * 2
    content = pd.DataFrame({"name": names, "y": ["yes"] * 300 + ["no"] * 600}).to_csv(index=False)
    run("fit", write(content), "-t", "y", "-o", out := tmp_path / "m.json", "--max-size", 1)
    assert out.read_text().count("customer") < 10
    outcome = run("predict", out, write("name\nADA\ncustomer 7\n"))
    assert (list(outcome.table["prediction"]), outcome.err) == (["yes", "no"], "")


def test_case_matters_to_a_model_fitted_in_python(run, write, tmp_path):
    X = pd.DataFrame({"genes": ["AA", "Aa", "aa"] * 20})
    y = np.where(X["genes"] == "aa", "white", "purple")
    graftwood.save(GabilClassifier(random_state=0).fit(X, y), tmp_path / "m.json")
    outcome = run("predict", tmp_path / "m.json", write(X.to_csv(index=False)))
    assert list(outcome.table["prediction"]) == list(y)
    assert "never saw" not in outcome.err


def test_probabilities_and_input(run, write, rules_file):
    outcome = run(
        "predict",
        rules_file,
        write(HEADER + "9,na,\n-3,Mars,\n"),
        "--probabilities",
        "--with-input",
    )
    table = outcome.table
    assert list(table)[2:] == ["sold", "prediction", "P(buy)", "P(pass)"]
    assert list(table["floor area"]) == [9, -3]
    assert table["P(buy)"][0] > 0.9
    assert np.allclose(table["P(buy)"] + table["P(pass)"], 1)
    assert "never saw, such as 'Mars'" in outcome.err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("floor aera,region,sold\n1,EU,\n", "Did you mean 'floor aera'?"),
        (HEADER, "no rows"),
        (HEADER + "1,EU,\n" * 30 + "big,EU,\n", "'floor area' has 'big' in line 32"),
        (HEADER + "1,EU,45306\n", "'45306' in line 2, but the model learned from dates"),
        (HEADER + "12%,EU,\n", "numbers with no unit"),
        ("floor area;region;sold\n1.234;EU;\n", "--decimal"),
    ],
)
def test_errors_leave_the_old_output(run, write, formula_file, small_blocks, content, message):
    old = write("older predictions", "out.csv")
    code, _, remarks = run("predict", formula_file, write(content), "--out", old)
    assert code == 1
    assert message in remarks
    assert old.read_text() == "older predictions"


def read_rows(path, *columns):
    names, hints = [column.name for column in columns], graftwood.Hints()
    with open_sheet(path, names, hints) as sheet:
        reader = stream.read_rows(
            sheet, Schema(Layout("y", ","), list(columns)), range(len(names)), hints
        )
        return pd.concat(frame for _, frame in reader)


def test_unclear_cells_are_read_as_in_the_fit(write):
    rows = read_rows(
        write('when,price\n01/02/2024,"1,234"\n'),
        Column("when", "time", date_order="day-first"),
        Column("price", "number", decimal="."),
    )
    assert list(rows.iloc[0]) == [pd.Timestamp("2024-02-01").timestamp(), 1234]


def test_a_column_cannot_change_its_convention(write, small_blocks):
    path = write("when\n" + "01/02/2024\n" * 20 + "01/31/2024\n")
    with pytest.raises(ValueError, match="'01/31/2024' in line 22"):
        read_rows(path, Column("when", "time", date_order="day-first"))


def test_a_lone_column_keeps_its_gaps(write):
    rows = read_rows(write('x\n1\n""\n3\n\n'), Column("x", "number"))
    assert np.array_equal(rows["x"], [1, np.nan, 3], equal_nan=True)


def test_text_stays_text_in_a_spreadsheet(run, write, tmp_path):
    labels = ["=1+1", "@SUM(A1)", "-1", "+", 'a,"b"']
    X = pd.DataFrame({"=k": list("abcde") * 6})
    graftwood.save(GabilClassifier(random_state=0).fit(X, labels * 6), tmp_path / "m.json")
    text = run("predict", tmp_path / "m.json", write(X[:5].to_csv(index=False)), "--with-input").out
    assert text == '\'=k,prediction\na,\'=1+1\nb,\'@SUM(A1)\nc,-1\nd,+\ne,"a,""b"""\n'


def test_a_model_fitted_in_python(run, write, tmp_path):
    X = pd.DataFrame(
        {
            "doors": ["2", "5more"] * 20,
            "code": pd.Categorical([7, 7, 8, 8] * 10),
            "new": [True] * 20 + [False] * 20,
            "sold": pd.date_range("2024-01-01", periods=40),
        }
    )
    y = (X["doors"] == "2") & (X["code"] == 7) & X["new"]
    graftwood.save(GabilClassifier(random_state=0).fit(X, y), tmp_path / "m.json")
    predicted = run("predict", tmp_path / "m.json", write(X[::2].to_csv(index=False))).table
    assert list(predicted["prediction"]) == list(y[::2])


@pytest.mark.parametrize("estimator", [SymbolicRegressor, SymbolicTransformer])
def test_a_model_with_no_column_names(run, write, tmp_path, estimator):
    X, path = np.random.default_rng(0).uniform(1, 2, (30, 2)), tmp_path / "m.json"
    model = estimator(generations=2, random_state=0).fit(X, X[:, 0] / X[:, 1])
    graftwood.save(model, path)
    expected = (getattr(model, "predict", None) or model.transform)(X).reshape(30, -1)
    by_place = pd.DataFrame(X, columns=["a", "b"])
    by_name = pd.DataFrame({"x1": X[:, 1], "x0": X[:, 0]})
    for frame in (by_place, by_name):
        assert np.array_equal(
            run("predict", path, write(frame.to_csv(index=False))).table, expected
        )
    assert "2 columns with no names" in run("predict", path, write(by_place.to_csv())).err


@pytest.mark.parametrize(
    ("name", "reader"),
    [
        ("p.csv.gz", pd.read_csv),
        ("p.TSV", lambda path: pd.read_csv(path, sep="\t")),
        ("p.parquet", pd.read_parquet),
    ],
)
def test_the_output_is_what_its_name_says(
    run, write, houses, rules_file, small_blocks, name, reader
):
    table = write(houses[:9].to_csv(index=False))
    run("predict", rules_file, table, "--probabilities", "-o", out := table.with_name(name))
    assert list(reader(out)["prediction"]) == list(houses["verdict"][:9])


@pytest.mark.parametrize("name", ["p.xlsx", "p.json"])
def test_an_output_of_another_kind_is_refused(run, write, houses, rules_file, name):
    old = write("older", name)
    assert ".parquet" in run("predict", rules_file, write(houses.to_csv()), "-o", old).err
    assert old.read_text() == "older"


def test_a_name_above_two_columns(run, write, formula_file, tmp_path):
    header = "floor area,region,sold,region\n"
    assert len(run("predict", formula_file, write(header + "1,EU,,EU\n")).table) == 1
    assert "they differ" in run("predict", formula_file, write(header + "1,EU,,NA\n")).err
    table = write("a,a,y\n" + "p,u,up\np,v,down\nq,u,up\nq,v,down\n" * 5)
    run("fit", table, "-t", "y", "-o", out := tmp_path / "m.json")
    assert list(run("predict", out, table).table["prediction"]) == ["up", "down"] * 10


def test_each_column_keeps_its_own_order_of_dates(write):
    rows = read_rows(
        write("a,b\n01/02/2024,01/31/2024\n"),
        Column("a", "time", date_order="day-first"),
        Column("b", "time", date_order="month-first"),
    )
    assert rows["a"][0] == pd.Timestamp("2024-02-01").timestamp()
