"""What the search finds, and how it shows it."""

import numpy as np
import pytest
import sympy

from gp import SymbolicRegressor

a, b, c, d = SYMBOLS = sympy.symbols("x0:4", positive=True)


def fit(X, y, **parameters):
    return SymbolicRegressor(**{"random_state": 0, "generations": 200} | parameters).fit(X, y)


@pytest.mark.parametrize(
    "law",
    [
        a * b / c**2,
        a**2 * b / (2 * sympy.pi),
        3 * a + b * c - 7,
        a * sympy.exp(-b / c),
        a / (b + c),
        a * sympy.sin(b) + d,
        sympy.sqrt(a**2 + b**2) * c,
        a * sympy.cos(b - c) / d,
        a / (1 + b * c / d),
    ],
    ids=str,
)
def test_a_law_holds_far_beyond_its_rows_and_ends_the_search(law, rng):
    function = sympy.lambdify(SYMBOLS, law)
    X, far = rng.uniform(1, 5, (300, 4)), rng.uniform(1, 20, (100, 4))
    model = fit(X, function(*X.T))
    np.testing.assert_allclose(model.predict(far), function(*far.T), rtol=1e-9)
    assert len(model.logbook_) < 200


def test_simple_constants_are_shown_as_such(X):
    assert fit(X, X[:, 0] ** 2 / (2 * np.pi)).export_text() == "x0**2/(2*pi)"


def test_a_law_is_spelled_as_usual(X):
    y = X[:, 0] / (4 * np.pi * X[:, 1] ** 2)
    assert fit(X, y).export_text() == "x0/(4*pi*x1**2)"
    assert fit(X, np.sqrt(2 * X[:, 0] * X[:, 1])).export_text() == "sqrt(2*x0*x1)"
    model = fit(X / 5, np.sqrt(1 - (X[:, 0] / 5) ** 2), initial_formulas="cos(asin(x0))")
    assert model.export_text() == "sqrt(1 - x0**2)"


def test_an_odd_constant_keeps_its_digits(X):
    assert fit(X, 9.80665 * X[:, 0]).export_text() == "9.80665*x0"


def test_noise_leaves_the_form_alone(X, rng):
    y = X[:, 0] * X[:, 1] / X[:, 2] ** 2
    model = fit(X, y + rng.normal(0, 0.01 * y.std(), len(y)), generations=30)
    np.testing.assert_allclose(model.predict(3 * X), y, rtol=0.01)
    assert model.size_ <= 8


@pytest.mark.parametrize("n_rows", [12, 60, 400])
@pytest.mark.parametrize("noise", ["normal", "lognormal"])
def test_pure_noise_gives_a_constant(n_rows, noise, rng):
    model = fit(rng.normal(size=(n_rows, 5)), getattr(rng, noise)(size=n_rows), generations=40)
    assert model.size_ == 1


def test_copies_of_noisy_rows_are_no_evidence(rng):
    X, y = rng.normal(size=(40, 3)), rng.normal(size=40)
    assert fit(np.tile(X, (50, 1)), np.tile(y, 50), generations=20).size_ == 1


def test_a_few_wrong_rows_are_not_learned(X, rng):
    y = 2 * X[:, 0] + rng.normal(0, 0.1, len(X))
    y[X[:, 1].argmax()] += 8
    model = fit(X, y, generations=40)
    assert model.sympy().free_symbols == {sympy.Symbol("x0")}


def test_a_rare_category_is_learned(rng):
    X = np.column_stack([rng.normal(size=3000), rng.random(3000) < 0.004])
    model = fit(X, X[:, 0] + 20 * X[:, 1] + rng.normal(0, 0.5, 3000), generations=20)
    assert model.predict([[0, 1]]) == pytest.approx(20, abs=1)


@pytest.mark.parametrize("scale, shift", [(1e-25, 0), (1e25, 0), (1, 1.7e9), (1e5, 1.7e9)])
def test_units_do_not_matter(scale, shift, X):
    y = X[:, 0] * X[:, 1] + 2 * X[:, 2]
    moved = X * scale + shift
    assert fit(moved, y, generations=30).score(moved, y) > 1 - 1e-9
    assert fit(X, y * scale + shift, generations=30).score(X, y * scale + shift) > 1 - 1e-9


def test_inexact_formulas_have_no_pole_within_the_ranges(rng):
    X = rng.uniform(-2, 2, (200, 2))
    model = fit(X, 1 / X[:, 0] + rng.normal(size=200), generations=30)
    grid = np.column_stack([np.linspace(X[:, 0].min(), X[:, 0].max(), 20_001)] * 2)
    grid = np.vstack([grid.clip(X.min(axis=0), X.max(axis=0)), [0, 0]])
    for entry in model.pareto_front_:
        assert np.isfinite(model.use(entry).predict(grid)).all()


def test_an_exact_law_may_have_a_pole(rng):
    X = rng.uniform(-2, 2, (200, 2))
    assert fit(X, X[:, 1] / X[:, 0]).export_text() == "x1/x0"


def test_an_undefined_row_gets_nan_and_a_warning_that_names_the_operation(X):
    model = fit(X, np.log(X[:, 0]))
    with pytest.warns(RuntimeWarning, match="1 of 2 rows: log"):
        np.testing.assert_array_equal(model.predict([[-1, 1, 1], [1, 1, 1]]), [np.nan, 0])


def test_a_law_among_hundreds_of_columns(rng):
    X = rng.uniform(1, 5, (300, 400))
    assert fit(X, X[:, 17] * X[:, 311]).export_text() == "x17*x311"
