"""What is shown is what predicts."""

import json
from copy import deepcopy
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evosearch.drawing import render
from gabil import GabilClassifier, OneOf, Within
from gabil.model.conditions import Column

NAMES = ["N", "E", "lambda", "add", "flow rate", 'a"b', "<b>", "温度", "it's", "{x}\\n", "a\nb"]


def fit(X, y, **settings):
    return GabilClassifier(random_state=0, **settings).fit(X, y)


def reloaded(model):
    return GabilClassifier.from_dict(json.loads(json.dumps(model.to_dict())))


def drawn_text(model):
    return "".join(ElementTree.fromstring(render(model.to_graphviz())).itertext())


def test_the_text_of_a_worked_example():
    X = pd.DataFrame({"size": np.tile(np.arange(10), 3), "wood": np.repeat(list("abc"), 10)})
    y = np.where(X["size"].between(3, 6) & (X["wood"] != "b"), "in", "out")
    first, last = fit(X, y, objective="accuracy").export_text().splitlines()
    assert first == "if 3 ≤ size ≤ 6 and wood ≠ b then in  (8 rows, 100% right)"
    assert last == "else out  (22 rows, 100% right)"


@pytest.mark.parametrize("search", ["memetic", "original"])
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (10_000, 0), (1, 100_000), (1e-12, 0)])
def test_exports_equal_predict_on_any_scale_and_on_new_values(
    loans, assert_exports_agree, search, scale, shift
):
    X = loans[0].assign(income=loans[0]["income"] * scale + shift)
    model = fit(X, loans[1], search=search, generations=20)
    new = X.head(60).assign(job=["diver", None] * 30, age=[-5, 500, np.nan] * 20)
    for entry in model.pareto_front_:
        assert_exports_agree(model.use(entry), pd.concat([X, new]))


def test_exports_equal_predict_on_the_thresholds_themselves(fitted, loans, assert_exports_agree):
    tests = [test for rule in fitted.rules_ for test in rule.conditions if isinstance(test, Within)]
    assert tests
    for test in tests:
        for bound in filter(np.isfinite, np.ravel(test.intervals)):
            for value in (bound, np.nextafter(bound, np.inf)):
                assert_exports_agree(fitted, loans[0].head(100).assign(**{test.column.name: value}))


@pytest.mark.parametrize("name", NAMES)
def test_any_name_stays_text(name, assert_exports_agree):
    X = pd.DataFrame({name: [name, "other", "third"] * 10})
    model = reloaded(fit(X, [name, "no", "no"] * 10))
    assert model.predict(X.head(2)).tolist() == [name, "no"]
    assert_exports_agree(model, X)
    for text in (model.export_text(), drawn_text(model)):
        assert name in text or repr(name) in text


@pytest.mark.parametrize("step", ["1D", "7min", "1500ms"])
def test_times_are_shown_as_times(step, assert_exports_agree):
    X = pd.DataFrame({"when": pd.date_range("2024-01-01", periods=60, freq=step)})
    y = np.arange(60) // 20 == 1
    model = reloaded(fit(X, y))
    assert "2024-" in model.export_text() and model.score(X, y) == 1
    assert_exports_agree(model, X)


@pytest.mark.parametrize(
    "column",
    [
        pd.cut(np.arange(40), 4),
        pd.Categorical(np.arange(40) // 10),
        pd.array([True] * 10 + [False, None] * 15, "boolean"),
        pd.to_timedelta(np.arange(40), "h"),
        pd.date_range("2024-03-30", periods=40, freq="6h", tz="Europe/Oslo"),
    ],
    ids=["intervals", "codes", "flags", "durations", "zoned"],
)
def test_the_python_export_reads_columns_as_the_model_does(column):
    X, y, module = pd.DataFrame({"x": column}), np.arange(40) < 10, {}
    exec(fit(X, y).to_python(), module)
    assert (module["predict"](X) == y).all()


numbers = st.floats(-1e300, 1e300) | st.integers(-3, 3) | st.just(np.nan)
rows = st.tuples(numbers, st.sampled_from(["a", "b", "'", "", None]), st.integers(0, 2))


@settings(max_examples=30)
@given(st.lists(rows, min_size=2, max_size=12), st.sampled_from(["memetic", "original"]))
def test_any_small_table_is_exported_and_stored_faithfully(assert_exports_agree, rows, search):
    table = pd.DataFrame(rows * 8, columns=["x", "word", "y"]).astype({"x": float, "word": "str"})
    X, y = table[["x", "word"]], table["y"]
    model = fit(X, y, search=search, generations=5)
    assert model.score(X, y) == pytest.approx(model.pareto_front_[-1].accuracy)
    assert reloaded(model).pareto_front_ == model.pareto_front_
    assert_exports_agree(model, X)


def test_conditions_on_one_column_merge():
    word, number = Column(0, "word", "category"), Column(1, "x", "number")
    assert str(OneOf(word, ("a",), True) & OneOf(word, ("b",), True)) == "word not in {a, b}"
    assert str(OneOf(word, ("a",), True) & OneOf(word, ("a", "b"))) == "word = b"
    assert str(Within(number, ((1, np.inf),), True) & Within(number, ((0, 3),))) == "1 < x ≤ 3"


def test_a_stored_model_is_the_same_model(loans):
    X, y = loans[0], np.unique(loans[1], return_inverse=True)[1]
    model = fit(X, y, class_weight={0: 2.0})
    copy = reloaded(model.use(model.pareto_front_[2]))
    assert copy.get_params() == model.get_params() and copy.rules_ == model.rules_
    assert (copy.predict_proba(X) == model.predict_proba(X)).all()


def places(node, path=()):
    yield path
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield from places(node[key], (*path, key))


def test_every_damage_to_stored_rules_gives_a_clear_error_or_a_working_model(fitted, loans):
    data, X = fitted.to_dict(), loans[0].head(5)
    data["model"] |= {"front": data["model"]["front"][-1:], "chosen": 0}
    data["logbook"], refused, accepted = [], 0, 0
    for *path, last in list(places(data["model"], ("model",))):
        for junk in (None, -1, 1, 10**30, 1e308, np.nan, "time", [], [[2, 1]], {}, "delete"):
            parent = damaged = deepcopy(data)
            for key in path:
                parent = parent[key]
            parent[last] = junk
            if junk == "delete":
                del parent[last]
            try:
                model = GabilClassifier.from_dict(damaged)
            except ValueError:
                refused += 1
                continue
            accepted += 1
            assert model.export_text() and model.to_sql() and model.to_graphviz()
            compile(model.to_python(), "model", "exec")
            assert " nan" not in model.to_sql()
            assert np.isfinite(model.predict_proba(X)).all()
    assert refused > accepted > 0
