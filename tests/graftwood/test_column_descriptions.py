"""A model reads a cell in one way, whoever asks, and keeps no cell that it doesn't need."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest

import graftwood
from evosearch.learning.description import ColumnDescription
from evosearch.learning.reading import UnseenValuesWarning
from gabil import GabilClassifier
from gp import SymbolicClassifier, SymbolicRegressor, SymbolicTransformer

ROWS = np.arange(120)
YES = ROWS % 4 > 1
DAYS = pd.Timestamp("2024-01-01") + pd.to_timedelta(ROWS * 3, "D")
WRITTEN = {
    "spellings": (["no", "No", "yes ", "Yes"] * 30, YES),
    "day first": (DAYS.strftime("%d/%m/%Y"), ROWS > 50),
    "month names": (DAYS.strftime("%d %b %Y"), ROWS > 50),
    "decimal commas": (["900,5 €", "1.200 €", "1.800,5 €", "2.100 €"] * 30, YES),
    "percentages": ([f"{n % 4 * 10}%" for n in ROWS], YES),
    "clock times": (["09:30", "10:15", "14:00", "17:45"] * 30, YES),
    "gap words": (["1.5", "2.5", "?", "-999"] * 30, YES),
    "truth values": (["false", "FALSE", "True", "TRUE"] * 30, YES),
    "levels": (["2", "4", "more", "more"] * 30, ROWS % 4 == 1),
}


@pytest.mark.parametrize("kind", ["rules", "classifier"])
@pytest.mark.parametrize("way", WRITTEN)
def test_a_loaded_model_reads_the_fitted_table_as_the_command_does(run, write, tmp_path, way, kind):
    cells, y = WRITTEN[way]
    y = np.where(y, "up", "down")
    table, out = write(pd.DataFrame({"x": cells, "y": y}).to_csv(index=False)), tmp_path / "m.json"
    options = ["--model", kind, "--missing", "-999", "--hold-back", 0, "--generations", 2]
    run("fit", table, "-t", "y", "-o", out, *options)
    predicted = run("predict", out, table).table["prediction"].to_numpy()
    assert np.mean(predicted == y) > 0.95
    model = graftwood.load(out)
    for X in (pd.read_csv(table)[["x"]], pd.read_csv(table, dtype=str)[["x"]]):
        assert list(model.predict(X)) == list(predicted)
        assert [model.predict(X[n : n + 1])[0] for n in range(4)] == list(predicted[:4])


@pytest.mark.parametrize("categories", [[" a", "a", "b"], ["a", "A", "b"], ["NA", "", "b"]])
@pytest.mark.parametrize("first", [0, 1])
def test_the_command_keeps_apart_what_python_did(run, write, tmp_path, categories, first):
    X = pd.DataFrame({"x": categories * 20, "z": ROWS[:60] % 2})
    y = np.where(X["x"] == categories[first], "up", "down")
    graftwood.save(GabilClassifier(random_state=0).fit(X, y), out := tmp_path / "m.json")
    for content in (X.to_csv(index=False), X.to_parquet()):
        assert list(run("predict", out, write(content)).table["prediction"]) == list(y)


@pytest.mark.parametrize(
    ("match", "meant"),
    [
        ("exact", [" yes", "YES", "aa", "NA", "n/a", "7", 2134]),
        ("trimmed", ["yes", "YES", "aa", "NA", None, 7, "02134"]),
        ("folded", ["yes", "yes", "aa", "NA", None, 7, "02134"]),
    ],
)
def test_how_cells_match_categories(match, meant):
    categories = "yes", "AA", "Aa", "NA", 7, "02134"
    column = ColumnDescription("x", "category", categories=categories, match=match)
    assert list(map(column.category_of, [" yes", "YES", "aa", "NA", "n/a", "7", 2134])) == meant


def test_a_gap_is_alike_for_categories_and_numbers():
    X = pd.DataFrame({"smoker": np.where(YES, "yes", "no"), "age": ROWS % 50 + 20.0})
    price = 10 * X["age"] + 500 * YES
    formula = SymbolicRegressor(generations=2, random_state=0).fit(X, price)
    rules = GabilClassifier(random_state=0).fit(X, YES & (X["age"] > 40))
    for name in X:
        rows = X[:2].assign(**{name: [X[name][0], None]})
        with pytest.warns(RuntimeWarning, match=f"1 of 2 rows: column '{name}' has a gap"):
            assert np.isnan(formula.predict(rows)).tolist() == [False, True]
        with pytest.warns(UnseenValuesWarning, match=f"'{name}' has a gap in 1 row"):
            rules.predict(rows)


def test_a_renamed_category_is_counted(run, write, houses, rules_file, small_blocks):
    renamed = houses.replace({"region": {"NA": "Americas"}})
    message = f"such as 'Americas', in {(houses['region'] == 'NA').sum()} rows"
    model = graftwood.load(rules_file)
    with pytest.warns(UnseenValuesWarning, match=message):
        model.predict(renamed[model.feature_names_in_])
    remarks = run("predict", rules_file, write(renamed.to_csv()), "--probabilities").err
    assert (remarks.count("Warning"), remarks.count(message)) == (1, 1)


def customers(n_addresses):
    rng = np.random.default_rng(0)
    addresses = [f"person{n}@example.org" for n in rng.integers(0, n_addresses, 600)]
    X = pd.DataFrame({"email": addresses, "x": rng.uniform(0, 9, 600), "pin": ROWS.repeat(5) % 2})
    X["pin"] = np.where(rng.random(600) < 0.1, np.nan, 987654 + X["pin"])
    return X, 3 * X["x"] + rng.normal(0, 1, 600)


@pytest.mark.parametrize("n_addresses", [8, 150])
@pytest.mark.parametrize(
    "estimator", [GabilClassifier, SymbolicRegressor, SymbolicClassifier, SymbolicTransformer]
)
def test_no_cell_of_an_unused_column_is_saved(tmp_path, estimator, n_addresses):
    X, y = customers(n_addresses)
    model = estimator(generations=3, random_state=0)
    if estimator is SymbolicTransformer:
        model.set_params(n_components=1)
    model.fit(X, y > 13 if hasattr(estimator, "predict_proba") else y)
    assert "email" not in model.export_text()
    graftwood.save(model, out := tmp_path / "m.json")
    assert b"example.org" not in out.read_bytes() + pickle.dumps(model)


def test_no_cell_of_an_unused_column_is_shown(run, write, tmp_path):
    X, y = customers(150)
    table, out, page = write(X.assign(y=y).to_csv()), tmp_path / "m.json", tmp_path / "r.html"
    outcome = run("fit", table, "-t", "y", "-o", out, "--report", page, "--generations", 3)
    assert outcome.code == 0
    assert "example.org" not in out.read_text() + page.read_text() + outcome.out + outcome.err
    assert "987654" not in page.read_text()


def test_a_used_column_with_many_categories_keeps_only_those_named(tmp_path):
    X, _ = customers(100)
    X.loc[:99, "email"] = "boss@example.org"
    model = GabilClassifier(max_conditions=1, random_state=0).fit(X, X.index < 100)
    assert model.columns_[0].categories == ("boss@example.org",)


def test_a_schema_gives_a_model_fitted_in_python_the_files_spelling(read, tmp_path):
    content = pd.DataFrame({"x": WRITTEN["day first"][0], "y": ROWS > 50}).to_csv(index=False)
    table = read(content)
    model = GabilClassifier(random_state=0).fit(table.X, table.y)
    graftwood.save(model, out := tmp_path / "m.json", table.schema)
    as_text = pd.read_csv(io.StringIO(content))[["x"]][:3]
    assert list(graftwood.load(out).predict(as_text)) == list(table.y[:3])
    with pytest.raises(ValueError, match="'04/01/2024' in row 1, which can be read in two ways"):
        model.predict(as_text)
