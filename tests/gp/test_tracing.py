"""Users' NumPy functions as machine code, held against NumPy and against differences."""

import logging
import math

import numpy as np
import pytest
from deap.gp import PrimitiveTree
from scipy import special

import gp
from gp.numeric.intervals import sampled
from gp.numeric.machines import calls_python
from gp.numeric.native_rules import Shape, compile_rule
from gp.numeric.primitives import BUILT_IN, as_function, slopes_of
from gp.numeric.tracing.definitions import UFUNCS

VALUES = [0.0, 1.0, -1.0, 0.3, -0.4, 2.5, -7.0, 1e-6, 30.0, np.inf, -np.inf, np.nan]
GRID = np.stack(np.meshgrid(VALUES, VALUES), axis=-1).reshape(-1, 2)


def in_place(x, y):
    alias = x
    alias += y
    return x * y


TRACEABLE = {
    "protected": lambda x, y: np.where(np.abs(y) > 1e-3, x / y, 1.0),
    "masks": lambda x, y: (x > 0) * y + ((x < y) + (y > 1)) - (x != y).astype(float),
    "boolean": lambda x, y: (x > y) & ~(y > 1),
    "constant": lambda x, y: 2,
    "powers": lambda x, y: x**2 + y**-1 * np.abs(x) ** 0.5 + 2**y,
    "clipped": lambda x, y: np.clip(x, -1, 2) * np.clip(y, None, 1) + np.ones_like(x),
    "rounded": lambda x, y: np.floor(x) * y + np.round(y),
    "numbers_as_condition": lambda x, y: np.where(x, y, -1),
    "in_place": in_place,
} | {ufunc.__name__: lambda *xs, f=ufunc: f(*xs[: f.nin]) for ufunc in UFUNCS}


def evaluate(function, X):
    def mine(x, y):
        return function(x, y)

    pset = gp.primitive_set([mine], 2)
    tree = PrimitiveTree.from_string("mine(ARG0, ARG1)", pset)
    return calls_python(pset.context["mine"]), gp.Population.from_trees([tree], pset).evaluate(X)[0]


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-5), (np.float64, 1e-14)])
@pytest.mark.parametrize("name", TRACEABLE)
def test_a_traced_function_gives_what_numpy_gives(name, dtype, tolerance):
    X = GRID.astype(dtype)
    in_python, found = evaluate(TRACEABLE[name], X)
    with np.errstate(all="ignore"):
        expected = np.broadcast_to(TRACEABLE[name](*X.T.copy()), len(X)).astype(dtype)
    assert not in_python
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=1e-37)


@pytest.mark.parametrize("name", [*TRACEABLE, *BUILT_IN])
def test_traced_derivatives_agree_with_differences(name):
    function = TRACEABLE.get(name) or (lambda *xs: BUILT_IN[name](*xs[: BUILT_IN[name].arity]))
    # Compiling checks the dual numbers against the same rule on arrays, which takes differences.
    assert compile_rule(lambda x, y: slopes_of(function, x, y), Shape(2, 2, 0), np.dtype(float))


def masked(x, y):
    x[x < 0] = 0
    return x


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x, y: special.j0(x), "it calls j0"),
        (lambda x, y: np.interp(x, [0, 1], [2, 3]), "it calls np.interp"),
        (lambda x, y: np.vectorize(math.atan)(x), "it needs a whole array"),
        (lambda x, y: x if isinstance(x, np.ndarray) else y, "it gives other values"),
        (masked, "tracing it raised TypeError"),
    ],
)
def test_other_functions_run_in_python_and_the_reason_is_given_once(function, reason, caplog):
    X = np.random.default_rng(0).normal(size=(9000, 2))
    with caplog.at_level(logging.WARNING):
        in_python, found = evaluate(function, X)
    assert in_python
    np.testing.assert_array_equal(found, function(*X.T.copy()))
    (message,) = caplog.messages
    assert f"mine runs in Python, which is slower, because {reason}" in message


def test_a_function_is_traced_afresh_when_what_it_reads_has_changed():
    def scaled(x):
        return factor * x

    pset = gp.primitive_set([scaled], 1)
    population = gp.Population.from_trees([PrimitiveTree.from_string("scaled(ARG0)", pset)], pset)
    for factor in 2, 2.001:
        assert population.evaluate([[1.0]])[0, 0] == factor


def test_a_users_function_may_have_the_name_of_a_rarer_primitive():
    def log10(x):
        return np.log10(np.abs(x))

    pset = gp.primitive_set([log10], 1)
    population = gp.Population.from_trees([PrimitiveTree.from_string("log10(ARG0)", pset)], pset)
    assert population.evaluate([[-100.0]])[0, 0] == 2
    assert as_function(np.log10).built_in
    assert not as_function(log10).built_in


def test_a_saved_model_keeps_a_users_function_apart_from_ours_of_that_name():
    def erf(x):
        return x * np.abs(x)

    X = np.linspace(-2, 2, 40)[:, None]
    for function, y in (erf, erf(X[:, 0])), ("erf", special.erf(X[:, 0])):
        model = gp.SymbolicRegressor(functions=[function], generations=5, random_state=0).fit(X, y)
        assert model.export_text() == "erf(x0)"
        loaded = gp.SymbolicRegressor.from_dict(model.to_dict(), [erf])
        np.testing.assert_allclose(loaded.predict(X), y)
        if function is erf:
            with pytest.raises(ValueError, match="pass it in"):
                gp.SymbolicRegressor.from_dict(model.to_dict())


def test_a_users_loss_is_compiled_and_finds_its_own_minimum(caplog):
    def pinball(y_true, y_pred):
        return np.maximum(0.9 * (y_true - y_pred), 0.1 * (y_pred - y_true))

    rng = np.random.default_rng(0)
    X = rng.uniform(1, 3, (400, 1))
    y = X[:, 0] * rng.uniform(0, 10, 400)
    model = gp.SymbolicRegressor(loss=pinball, generations=10, random_state=0).fit(X, y)
    assert (model.predict(X) > y).mean() == pytest.approx(0.9, abs=0.03)
    assert not caplog.messages


@pytest.mark.parametrize(
    ("function", "ranges", "expected"),
    [
        (lambda x: x * x, [(-1.0, 3.0)], (0, 9)),
        (lambda x: 1 / (x - 2), [(0.3, 3.1)], (-1 / 0.0375, np.inf)),
        (lambda x, y: x - np.abs(y), [(1.0, 2.0), (-3.0, 0.7)], (-2, 2)),
    ],
)
def test_sampled_bounds_find_zero_and_whole_numbers_traced_or_not(function, ranges, expected):
    bounds = sampled(function)
    with np.errstate(all="ignore"):
        low, high = bounds(*(tuple(np.array([end]) for end in ends) for ends in ranges))
    assert (low[0], high[0]) == pytest.approx(expected)

    def rule(x, y):
        return bounds(*[(x - 1, x + 1), (y, y + 2)][: len(ranges)])

    assert compile_rule(rule, Shape(2, 2, 0), np.dtype(float))
