"""Steps, sets, tables of effects and dates, and the safeguards for everyday tables."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from gp import SymbolicClassifier, SymbolicRegressor
from gp.formulas.data.calendar import CYCLES
from gp.formulas.data.features import Feature
from gp.formulas.export.text import formula_text
from gp.formulas.expression.parsing import parse

QUICK = {"generations": 14, "population_size": 400, "random_state": 0}
TOWNS = [f"town {letter}" for letter in "ABCDEFGHIJKLMNOP"]


def has_wave(model):
    return any(re.search(r"\b(sin|cos)\(", str(entry)) for entry in model.pareto_front_)


def houses(rng, n):
    table = pd.DataFrame(
        {
            "area": np.exp(rng.normal(7.3, 0.35, n)).round(),
            "built": rng.integers(1900, 2011, n),
            "town": rng.choice(TOWNS, n),
            "roof": rng.choice(["slate", "felt"], n),
            "lot": np.exp(rng.normal(9, 0.8, n)).round(),
            "owner": [f"owner{row}@example.org" for row in range(n)],
        }
    )
    premium = table["town"].map(dict(zip(TOWNS, np.repeat([-0.4, 0, 0.3, 0.6], 4), strict=True)))
    level = 0.8 * np.log(table["area"]) + 0.004 * (table["built"] - 1950) + premium
    return table, 450 * np.exp(level + rng.normal(0, 0.15, n))


@pytest.fixture(scope="module")
def priced():
    table, price = houses(np.random.default_rng(0), 900)
    table.loc[0, ["area", "roof"]] = 6000, "clay"  # One vast house that sold cheaply
    return table, price, SymbolicRegressor(**QUICK).fit(table, price)


def test_a_price_is_a_product_with_a_table_and_no_term_for_one_house(priced):
    _, _, model = priced
    assert model.noise_ == "relative"
    assert "effect(town, {" in model.export_text()
    assert not has_wave(model)
    assert not any("clay" in str(entry) for entry in model.pareto_front_)
    table, price = houses(np.random.default_rng(1), 3000)
    assert model.score(table, price) > 0.87


def test_rows_far_outside_training_get_values(priced):
    table, _, model = priced
    far = table.head(4).assign(area=[150, 9000, 150, 9000], built=[1850, 1850, 2060, 2060])
    for entry in model.pareto_front_:
        other = pickle.loads(pickle.dumps(model)).use(entry)
        assert np.isfinite(other.predict(far.assign(lot=[300, 2e5, 2e5, 300]))).all()


def test_an_amount_near_zero_may_be_zero(rng):
    table = pd.DataFrame({"lot": (0.01 + rng.exponential(0.3, 600)).round(2)})
    table["town"] = rng.choice(TOWNS[:2], 600)
    model = SymbolicRegressor(**QUICK).fit(table, np.log(table["lot"]) + rng.normal(0, 0.5, 600))
    assert -7 < model.predict(table.head(1).assign(lot=0))[0] < -2


def test_a_model_with_a_table_is_saved_explained_and_drawn(priced):
    table, _, model = priced
    text = json.dumps(model.to_dict())
    assert "example.org" not in text
    loaded = SymbolicRegressor.from_dict(json.loads(text))
    assert loaded.export_text() == model.export_text()
    np.testing.assert_array_equal(loaded.predict(table), model.predict(table))
    np.testing.assert_allclose(model.explain(table).sum(axis=1), model.predict(table))
    assert "effect of town" in model.to_graphviz().source
    assert r"\begin{cases}" in model.latex()


def test_a_printed_formula_starts_another_fit(priced):
    table, price, model = priced
    again = SymbolicRegressor(initial_formulas=model.export_text(), generations=1, random_state=0)
    assert again.fit(table, price).score(table, price) > model.score(table, price) - 0.01


def test_a_warm_start_and_a_checkpoint_go_on_with_the_same_inputs(priced, tmp_path):
    table, price, _ = priced
    for options in ({"warm_start": True}, {"checkpoint": tmp_path / "run"}):
        model = SymbolicRegressor(**QUICK | {"generations": 3}, **options)
        first = model.fit(table, price).logbook_[-1]
        model.set_params(generations=5).fit(table, price)
        assert model.logbook_[-1]["gen"] > first["gen"]
        assert "effect(town" in model.export_text()


def test_a_charge_that_jumps_at_a_bmi_of_30(rng):
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 65, 1000),
            "bmi": rng.normal(30, 6, 1000).round(2),
            "smoker": rng.choice(["no", "yes"], 1000, p=[0.8, 0.2]),
        }
    )
    smokes = table["smoker"] == "yes"
    charge = 260 * table["age"] + smokes * (13000 + 20000 * (table["bmi"] > 30))
    model = SymbolicRegressor(**QUICK).fit(table, charge + rng.normal(0, 3000, 1000))
    assert "(bmi > 30)" in model.export_text()
    assert model.score(table, charge) > 0.995


@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_jump_in_a_curve(rng, noise):
    x = rng.uniform(0, 10, 300)
    y = 2 * x + 5 * (x > 4) + rng.normal(0, noise, 300)
    assert "(x0 > 4)" in SymbolicRegressor(**QUICK).fit(x[:, None], y).export_text()


@pytest.mark.parametrize(
    "law", [lambda x: np.tanh(4 * (x - 3)), lambda x: np.sin(3 * x), lambda x: 1 / (x - 0.9)]
)
def test_smooth_laws_get_no_derived_inputs(X, law):
    model = SymbolicRegressor(generations=2, population_size=100, random_state=0)
    for inputs in (X, X[:, :1]):
        assert not any(f.is_derived for f in model.fit(inputs, law(X[:, 0])).features_)


def test_a_heavy_tail_is_no_jump(rng):
    for _ in range(5):
        X = 10 ** rng.uniform(-1, 1, (1000, 3))
        model = SymbolicRegressor(generations=2, population_size=50, functions=["max"])
        model.set_params(random_state=0).fit(X, X[:, 0] * X[:, 1] ** 2 / X[:, 2] ** 3)
        assert not any(feature.is_derived for feature in model.features_)


@pytest.mark.parametrize(("scale", "shift"), [(1e-100, 0), (1e100, 0), (1, 1e9)])
def test_a_step_is_found_in_any_units(rng, scale, shift):
    table = pd.DataFrame({"x": rng.uniform(0, 10, 400), "town": rng.choice(TOWNS[:4], 400)})
    y = 3 * (table["x"] > 5) + rng.normal(0, 0.5, 400)
    model = SymbolicRegressor(generations=3, population_size=100, random_state=0)
    model.fit(table.assign(x=table["x"] * scale + shift), y * scale + shift)
    assert "(x >" in model.export_text()


def test_no_steps_without_min_or_max(rng):
    x = rng.uniform(0, 10, 300)
    model = SymbolicRegressor(functions=["add", "mul"], **QUICK).fit(x[:, None], x + 5 * (x > 4))
    assert ">" not in model.export_text()


def test_a_classifier_finds_a_set_and_a_step(rng):
    table = pd.DataFrame({"calls": rng.poisson(2.5, 2000), "town": rng.choice(TOWNS[:8], 2000)})
    log_odds = 3 * (table["calls"] >= 4) + 2 * table["town"].isin(TOWNS[:3]) - 2.5
    model = SymbolicClassifier(**QUICK).fit(table, log_odds + rng.logistic(size=2000) > 0)
    assert re.search(r"calls (>= 4|> 3)\b", model.export_text())
    assert "(town in (" in model.export_text()


def test_dates_offer_their_weekday_and_month(rng):
    days = pd.Series(pd.date_range("2021-01-01", periods=1100))
    sales = 100 + 30 * (days.dt.day_of_week > 4) + 50 * days.dt.month.isin([11, 12])
    model = SymbolicRegressor(**QUICK).fit(days.to_frame("day"), sales + rng.normal(0, 8, 1100))
    assert "weekday(day)" in model.export_text()
    assert "month(day)" in model.export_text()
    assert model.score(days.to_frame("day"), sales) > 0.99


def test_a_column_that_repeats_gets_its_wave(rng):
    table = pd.DataFrame({"week": rng.integers(0, 260, 800), "shop": rng.choice(["a", "b"], 800)})
    sales = 3 * np.sin(2 * np.pi * table["week"] / 52 + 1) + 4 * (table["shop"] == "a")
    model = SymbolicRegressor(**QUICK).fit(table, sales + rng.normal(0, 2, 800))
    assert has_wave(model)
    assert model.score(table, sales) > 0.98


def test_noise_on_many_categories_gives_a_constant(rng):
    table, _ = houses(rng, 600)
    assert SymbolicRegressor(**QUICK).fit(table, rng.normal(size=600)).size_ == 1


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.datetimes(pd.Timestamp("1700-01-01"), pd.Timestamp("2200-01-01")))
def test_the_calendar_agrees_with_pandas(moment):
    moment = pd.Timestamp(moment).floor("s")
    expected = {"hour": moment.hour, "weekday": moment.weekday(), "month": moment.month - 1}
    seconds = np.array([moment.timestamp(), np.nan])
    for name, cycle in CYCLES.items():
        assert cycle.of(seconds).codes.tolist() == [expected[name], -1]


NAMES = ["x", "day", "the town"]


def read(text):
    features = [Feature(0), Feature(1, "time"), *(Feature(2, "equals", c) for c in ("a", "b", 7))]
    return formula_text(parse(text, features, NAMES, {}), features, NAMES)


@pytest.mark.parametrize(
    "text",
    [
        "(x > -1.5)",
        '(day >= "2024-02-29")',
        '(day > "2024-02-29 09:30:00")',
        '(`the town` in ("a", 7))',
        'effect(`the town`, {("a", "b"): -0.25, 7: 1/3})',
        '(weekday(day) == "Sun")',
        "effect(hour(day), {(0, 23): 2, 12: 1})",
    ],
)
def test_derived_inputs_read_back_as_printed(text):
    assert read(text) == text


def test_less_than_is_the_opposite_step():
    assert read("x < 3") == "1 - (x >= 3)"
    assert read("x <= 3") == "1 - (x > 3)"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(`the town` > 1)", "holds categories"),
        ("(x in (1, 2))", "holds numbers"),
        ('(x > "a")', "a finite number"),
        ("(x > day)", "only with numbers"),
        ("(day > 1e30)", "a date such as"),
        ('(weekday(x) == "Mon")', "column of dates"),
        ('(month(day) == "June")', "like 'Jan'"),
        ('(`the town` in ("a", "c"))', "no value 'c'"),
        ('effect(`the town`, {"a": 1, ("a", "b"): 2})', "each once"),
        ('effect(`the town`, {"a": x})', "must be a number"),
        ("effect(`the town`, {})", "name some values"),
    ],
)
def test_a_wrong_derived_input_names_its_cause(text, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        read(text)


@pytest.fixture
def written(rng):
    """A model that is exactly its starting formula. Only `x` had gaps."""
    table = pd.DataFrame({"x": rng.uniform(0, 9, 90).round(1), "g": rng.choice(list("abcd"), 90)})
    table.loc[:9, "x"] = np.nan
    y = 5 * (table["x"] > 4.25) + table["g"].map({"a": 2, "b": 2, "c": -7, "d": 0})
    start = '5*(x > 4.25) + effect(g, {("a", "b"): 2, "c": -7})'
    return SymbolicRegressor(initial_formulas=start, generations=1, random_state=0).fit(table, y)


@pytest.mark.filterwarnings("ignore:Column")
def test_gaps_and_new_categories(written):
    rows = pd.DataFrame({"x": [np.nan, 8, 8], "g": ["c", "new", None]})
    with pytest.warns(RuntimeWarning, match="'g' has a gap"):
        np.testing.assert_allclose(written.predict(rows), [-7, 5, np.nan])


def test_where_some_amounts_go_missing_any_may(rng):
    table = pd.DataFrame(rng.uniform(0, 10, (300, 2)), columns=["sales", "stock"])
    table = table.assign(town=rng.choice(TOWNS[:2], 300), stock=table["stock"].shift(9))
    y = 2 * table["sales"] + 9 * (table["sales"] > 7) + rng.normal(0, 0.5, 300)
    model = SymbolicRegressor(**QUICK).fit(table, y)
    assert "(sales > 7)" in model.export_text()
    with pytest.warns(UserWarning, match="'sales' has a gap in 1 row"):
        predicted = model.predict(table.head(1).assign(sales=np.nan))
    assert predicted == pytest.approx(2 * table["sales"].median(), abs=0.3)


def test_sympy_computes_what_predict_does(written):
    values = {"x": 8, "g=a": 0, "g=b": 1, "g=c": 0, "g=d": 0}
    assert written.sympy().subs({sympy.Symbol(k): v for k, v in values.items()}) == 7
    assert r"\left[x >" in written.latex()


@pytest.mark.parametrize(
    "damage", [{"effects": [1.0]}, {"view": "month"}, {"column": 0}, {"groups": [[], ["c"]]}]
)
def test_a_damaged_table_is_refused(written, damage):
    data = written.to_dict()
    next(f for f in data["model"]["features"] if f.get("kind") == "effect").update(damage)
    with pytest.raises(ValueError, match="input"):
        SymbolicRegressor.from_dict(data)
