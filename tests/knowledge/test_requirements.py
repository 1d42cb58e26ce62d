import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import curve_fit

from gp import SymbolicRegressor
from gp.formulas.data.features import Feature
from gp.formulas.expression.parsing import parse
from gp.formulas.expression.tree import call, number, variable
from gp.formulas.requirements.proofs import is_monotonic, is_never_negative
from gp.numeric.primitives import BUILT_IN

QUICK = {"generations": 12, "population_size": 300, "random_state": 0}
LOW, HIGH = np.array([0.0, -1.0]), np.array([50.0, 2.0])


def read(text):
    return parse(text, [Feature(0), Feature(1)], ["x", "z"], BUILT_IN)


def front(model, X):
    return [model.use(entry).predict(X) for entry in model.pareto_front_]


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("12*x/(0.001 + x)", 1),
        ("(z + 1)*x/(3 + x)", 1),
        ("5 + 88*x**2.3/(31 + x**2.3)", 1),
        ("sqrt(x) + sin(z)", 1),
        ("x + 0.9*sin(x)", 1),
        ("1/(1 + exp(x - z))", -1),
        ("min(x, 7) + max(x - 9, 0) + abs(x)", 1),
        ("tanh(x)*z**2", 1),
        ("0.9**x", -1),
        ("x + 1.001*sin(x)", 0),
        ("x*z", 0),
        ("-1/(x - 20)", 0),
        ("x - 0.01*exp(-1e6*(x - 7.123)**2)", 0),
    ],
)
def test_slopes_are_proved_and_not_sampled(text, sign):
    proved = [way for way in (1, -1) if is_monotonic(read(text), 0, way, LOW, HIGH)]
    assert proved == [sign] * abs(sign)


FORMULAS = st.recursive(
    st.sampled_from([variable(0), variable(1), *map(number, (-2, -0.5, 0.3, 1, 2, 3))]),
    lambda parts: st.builds(
        lambda function, *both: call(function, *both[: function.arity]),
        st.sampled_from(list(BUILT_IN.values())),
        parts,
        parts,
    ),
    max_leaves=8,
)


@settings(max_examples=400, deadline=None, derandomize=True)
@given(FORMULAS, st.sampled_from([-1.5, 0.0, 0.2]))
def test_what_is_proved_holds_on_a_grid(formula, start):
    low, high = np.array([start, -1.0]), np.array([0.9, 2.0])
    grid = np.meshgrid(*np.linspace(low, high, 41).T, indexing="ij")
    values = formula.evaluate(grid.__getitem__) + 0 * grid[0]
    rounding = 1e-9 * (1 + abs(values).max())
    if is_never_negative(formula, low, high):
        assert values.min() >= -rounding
    for sign in (1, -1):
        if np.isfinite(values).all() and is_monotonic(formula, 0, sign, low, high):
            assert (sign * np.diff(values, axis=0)).min() >= -rounding


@settings(max_examples=4, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([1, -1]), st.sampled_from([0, 2000]))
def test_no_entry_on_the_front_breaks_a_requirement(seed, sign, offset):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(0, 4, (80, 3)), columns=["a", "b", "idle"])
    y = sign * (X["a"] + 1.5 * np.sin(2 * X["a"])) + X["b"] ** 2 + rng.normal(0, 0.3, 80)
    X["a"] += offset
    model = SymbolicRegressor(
        monotonic={"a": sign}, positive=True, require=["idle"], nesting={"sin": {"sin": 0}}, **QUICK
    ).fit(X, y)
    assert model.score(X, y) > 0.6
    axes = np.linspace(X.min(), X.max(), 200)[:, 0], *np.linspace(X.min(), X.max(), 9).T[1:]
    grid = pd.MultiIndex.from_product(axes, names=X.columns).to_frame(index=False)
    for entry, values in zip(model.pareto_front_, front(model, grid), strict=True):
        assert "idle" in entry.text
        assert values.min() >= 0
        assert (sign * np.diff(values.reshape(200, -1), axis=0)).min() >= -1e-9


@pytest.fixture
def curve():
    X = pd.DataFrame({"x": np.linspace(1, 10, 40)})
    return X, 2 + 8 * X["x"] / (3 + X["x"]) + np.random.default_rng(0).normal(0, 0.1, 40)


def test_every_entry_passes_through_the_points(curve):
    model = SymbolicRegressor(through=[({"x": 0}, 2), ({"x": 5}, 7)], **QUICK).fit(*curve)
    points = pd.DataFrame({"x": [0, 5]})
    assert model.score(*curve) > 0.98
    assert model.predict(points, return_std=True)[1].max() < 1e-6
    assert np.array(front(model, points)) - [2, 7] == pytest.approx(0, abs=1e-8)
    loaded = SymbolicRegressor.from_dict(json.loads(json.dumps(model.to_dict())))
    assert loaded.fit(*curve).predict(points) == pytest.approx([2, 7])


def test_a_template_through_a_point_is_the_fit_with_one_constant_fewer(curve):
    X, y = curve
    model = SymbolicRegressor(template="a*x/(b + x) + c", through=[({"x": 3}, 6)], noise="even")
    found, covariance = curve_fit(lambda x, a, b: 6 + a * (x / (b + x) - 3 / (b + 3)), X["x"], y)
    constants = model.fit(X, y).constants_[:2]
    assert constants["value"].to_numpy() == pytest.approx(found, rel=1e-5)
    assert constants["standard_error"].to_numpy() == pytest.approx(
        np.diag(covariance) ** 0.5, rel=0.02
    )
    assert model.predict(pd.DataFrame({"x": [3]})) == pytest.approx(6, abs=1e-8)


def test_nesting_keeps_out_even_the_true_law():
    X = np.linspace(0, 3, 60)[:, None]
    options = {"functions": ["add", "mul", "sin", "exp"], "initial_formulas": "sin(exp(x0))"}
    model = SymbolicRegressor(nesting={"sin": {"exp": 0}}, **options, **QUICK)
    for entry in model.fit(X, np.sin(np.exp(X[:, 0]))).pareto_front_:
        waves = [node for node in entry.formulas[0].walk() if node.name == "sin"]
        assert not any("exp" in wave.key for wave in waves)


def test_an_exact_law_that_obeys_is_still_found():
    X = np.random.default_rng(0).uniform(1, 5, (100, 2))
    model = SymbolicRegressor(monotonic={"x0": 1, "x1": -1}, positive=True, **QUICK)
    assert model.fit(X, X[:, 0] / X[:, 1]).export_text() == "x0/x1"


def test_against_the_rows_a_constant_is_left(curve):
    X, y = curve
    assert SymbolicRegressor(monotonic={"x": -1}, **QUICK).fit(X, y).size_ == 1
    assert SymbolicRegressor(positive=True, **QUICK).fit(X, -y).predict(X).min() >= 0


def test_a_checkpoint_is_for_one_set_of_requirements(curve, tmp_path):
    options = {"checkpoint": tmp_path / "run", **QUICK}
    first = SymbolicRegressor(positive=True, **options).fit(*curve)
    again = SymbolicRegressor(positive=True, **options).fit(*curve)
    assert again.export_text() == first.export_text()
    with pytest.raises(ValueError, match="checkpoint"):
        SymbolicRegressor(monotonic={"x": 1}, **options).fit(*curve)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotonic": {"X": 1}}, "Did you mean .x."),
        ({"monotonic": {"x": "up"}}, "use 1 or -1"),
        ({"monotonic": ["x"]}, "must be a dict"),
        ({"monotonic": {"kind": 1}}, "holds categories"),
        ({"positive": "yes"}, "True or False"),
        ({"require": ["same"]}, "never varies"),
        ({"positive": True, "functions": [np.cbrt]}, "exact bounds"),
        ({"require": 3}, "list of columns"),
        ({"require": ["x", "kind"], "max_size": 1}, "No formula was found .* use .x. and use"),
        ({"nesting": {"sine": {"sin": 0}}}, "Did you mean 'sin'"),
        ({"nesting": {"sin": 0}}, "dict of dicts"),
        ({"through": [(0, 0)]}, "list of points"),
        ({"through": [({"x": 0}, -1)], "positive": True}, "No positive formula"),
        ({"through": [({"x": 0}, 1), ({"x": 0}, 2)]}, "at one place"),
        ({"through": [({"x": 0}, 2), ({"x": 1}, 1)], "monotonic": {"x": 1}}, "against monotonic"),
        ({"template": "a*x + b", "monotonic": {"x": -1}}, "proved to never rise with"),
        ({"template": "a*x", "through": [({"x": 0}, 1)]}, "pass through"),
    ],
)
def test_what_cannot_be_met_gets_a_clear_error(curve, options, message):
    X, y = curve
    with pytest.raises(ValueError, match=message):
        SymbolicRegressor(**options, **QUICK).fit(X.assign(kind=["a", "b"] * 20, same=1.0), y)
