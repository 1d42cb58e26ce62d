"""What is shown is what predicts."""

import datetime
import warnings
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
import sympy
from deap import gp as deap_gp

from evosearch.drawing import render
from gp import SymbolicClassifier, SymbolicRegressor, SymbolicTransformer

NAMES = ["N", "E", "lambda", "add", "flow rate", 'a"b', "<b>", "温度", "a\\", "`", "x_1$%"]
X0 = {"input": 0}
NUMPY = vars(np) | {"asin": np.arcsin, "min": np.minimum, "max": np.maximum}


def from_python(model):
    exec(model.to_python(), module := {})
    return module["predict"]


def by_other_means(model, X):
    columns = {f"x{index}": column for index, column in enumerate(X.T)}
    yield eval(model.export_text(), NUMPY | columns)
    yield from_python(model)(X)
    yield deap_gp.compile(model.program_, model.pset_)(*X.T)
    yield sympy.lambdify(sympy.symbols(list(columns)), model.sympy())(*X.T)


@pytest.mark.parametrize("scale, shift", [(1, 0), (10_000, 0), (1, 100_000)])
def test_every_export_of_every_entry_equals_predict(X, noisy, scale, shift):
    X = X * scale + shift
    model = SymbolicRegressor(generations=25, random_state=0).fit(X, noisy)
    assert len(model.pareto_front_) > 3
    for entry in model.pareto_front_:
        predicted = model.use(entry).predict(X)
        assert entry.error == pytest.approx(np.mean((predicted - noisy) ** 2), rel=1e-12)
        assert entry.size == model.size_ == len(model.program_)
        assert str(entry) == model.export_text()
        for values in by_other_means(model, X):
            np.testing.assert_allclose(values, predicted, rtol=1e-8, atol=1e-8)


def test_the_front_trades_size_for_error(X, noisy):
    front = SymbolicRegressor(generations=25, random_state=0).fit(X, noisy).pareto_front_
    assert (np.diff([entry.size for entry in front]) > 0).all()
    assert (np.diff([entry.error for entry in front]) < 0).all()


def test_any_name_stays_text(rng):
    table = pd.DataFrame(rng.uniform(1, 2, (120, len(NAMES))), columns=NAMES)
    y = table.prod(axis=1).rename("<y>")
    model = SymbolicRegressor(random_state=0).fit(table, y)
    assert {symbol.name for symbol in model.sympy().free_symbols} == set(NAMES)
    drawn = ET.fromstring(render(model.to_graphviz()))
    assert {*NAMES, "<y>"} <= {text.text for text in drawn.iterfind(".//{*}text")}
    assert r"\text{x\_1\$\%}" in model.latex()
    np.testing.assert_allclose(from_python(model)(table), y)

    again = SymbolicRegressor(initial_formulas=model.export_text(), generations=1).fit(table, y)
    assert again.export_text() == model.export_text()
    assert SymbolicRegressor.from_dict(model.to_dict()).export_text() == model.export_text()


def test_categories_gaps_and_times_show_in_every_export(mixed):
    table, y = mixed
    model = SymbolicRegressor(generations=40, random_state=0).fit(table, y)
    assert model.score(table, y) > 0.995
    assert '(colour == "red")' in model.export_text()
    assert "fill(age, " in model.export_text()
    assert "colour=red" in model.latex()
    unseen = table.assign(colour=["pink", None, "red"] * 80, dose=9.0)
    for rows in (table, unseen):
        np.testing.assert_allclose(from_python(model)(rows), model.predict(rows), rtol=1e-9)


def test_every_spelling_of_a_gap_gives_one_model(mixed):
    table, y = mixed
    table.loc[::7, "colour"] = np.nan
    as_none = table.astype({"colour": object, "age": object}).where(table.notna(), None)
    forms = [table, as_none, table.convert_dtypes(), table.astype({"colour": "category"})]
    fits = [SymbolicRegressor(generations=5, random_state=0).fit(form, y) for form in forms]
    assert len({model.export_text() for model in fits}) == 1


def test_the_python_export_of_classes_and_features(X):
    labels = np.array(["it's", "b", "c"])[X.argmax(axis=1)]
    classifier = SymbolicClassifier(generations=8, random_state=0).fit(X, labels)
    np.testing.assert_array_equal(from_python(classifier)(X), classifier.predict(X))
    transformer = SymbolicTransformer(generations=8, random_state=0).fit(X, labels)
    np.testing.assert_allclose(from_python(transformer)(X), transformer.transform(X))
    assert classifier.latex().count("&=") == 3
    assert len(transformer.sympy()) == 5


def test_exports_agree_on_undefined_rows(X):
    model = SymbolicRegressor(random_state=0).fit(X, np.sqrt(X[:, 0]) / X[:, 1])
    rows = np.array([[-1.0, 1, 1], [1, 0, 1], [4, 1, 1]])
    with warnings.catch_warnings(action="ignore"):
        np.testing.assert_array_equal(from_python(model)(rows), model.predict(rows))


@pytest.mark.parametrize(
    "tokens",
    [
        ["add", X0, *["pow", 9] * 6, 9],
        ["add", X0, "sin", *["exp"] * 20, 9.5],
        [*["square"] * 60, "mul", 9, X0],
        [*["pow"] * 30, "mul", 9, X0, *[60] * 30],
        ["mul", 2, "exp", "mul", 1e14, "log", "mul", 9, X0],
        ["mul", 2, "exp", "add", X0, "mul", 1e14, "log", "mul", 9, X0],
    ],
)
def test_a_tower_of_powers_is_not_worked_out(tokens, X):
    data = SymbolicRegressor(random_state=0).fit(X, X[:, 0]).to_dict()
    data["model"]["front"][-1]["formulas"] = [tokens]
    assert 0 < len(SymbolicRegressor.from_dict(data).latex()) < 200


def test_any_models_text_can_start_a_fit(X):
    table = pd.DataFrame(X, columns=["pi", "b", "c"])
    y = pd.DataFrame({"the area": np.pi * X[:, 0] ** 2, "rate": X[:, 1] / X[:, 2]})
    text = "`the area` = pi*`pi`**2\nrate = b/c"
    for formulas in (text, np.array(text.splitlines())):
        model = SymbolicRegressor(initial_formulas=formulas, generations=1, population_size=2)
        assert model.set_params(random_state=0).fit(table, y).export_text() == text

    labels = X.argmax(axis=1)
    first = SymbolicClassifier(generations=10, random_state=0).fit(X, labels)
    again = SymbolicClassifier(initial_formulas=first.export_text(), generations=1, random_state=0)
    assert again.fit(X, labels).score(X, labels) > 0.95


@pytest.mark.parametrize(
    "values, dtype",
    [
        ([0.5, np.inf, 2.0], "category"),
        ([1, "1", "a"], object),
        ([datetime.timedelta(0), datetime.timedelta(1), datetime.timedelta(0)], object),
    ],
)
def test_odd_columns_fit_export_and_reload(values, dtype):
    table, y = pd.DataFrame({"z": pd.Series(values * 20, dtype=dtype)}), [0, 5, 0] * 20
    model = SymbolicRegressor(generations=4, random_state=0).fit(table, y)
    again = SymbolicRegressor.from_dict(model.to_dict())
    for predict in (model.predict, again.predict, from_python(model)):
        np.testing.assert_allclose(predict(table), y, atol=1e-9)


def above(a, b):
    return a > b


def gate(x):
    x[x < 2] = 0
    return x


@pytest.mark.parametrize(
    "function, text, law",
    [
        (above, "above(x0, x1) + above(x0, x2)", lambda a, b, c: 1.0 * (a > b) + (a > c)),
        (gate, "gate(x0) + x0*x1", lambda a, b, c: a * (a >= 2) + a * b),
    ],
)
def test_a_users_function_may_give_booleans_or_write_in_place(function, text, law, X):
    y, before = law(*X.T), X.copy()
    model = SymbolicRegressor(functions=[function], initial_formulas=text, random_state=0)
    model.set_params(generations=2, population_size=50).fit(X, y)
    np.testing.assert_allclose(model.predict(X), y)
    np.testing.assert_allclose(from_python(model)(X, function), y)
    np.testing.assert_array_equal(X, before)
