"""The pieces of the search, each against an oracle."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.optimize import least_squares

from gp import SymbolicRegressor, primitive_set
from gp.formulas.data.features import Feature
from gp.formulas.export.text import formula_text
from gp.formulas.expression.parsing import parse
from gp.formulas.expression.poles import range_width_of
from gp.formulas.expression.simplifying import Simplifier
from gp.formulas.expression.spelling import Speller, reading_cost
from gp.formulas.expression.tree import call, from_tree, number, to_population, tree_at, variable
from gp.formulas.objective.fitter import Fitter
from gp.language import Language
from gp.numeric.primitives import BUILT_IN

NAMES, FEATURES = list("abc"), [Feature(index) for index in range(3)]
ROWS = np.random.default_rng(0).uniform([[0.5], [0.5], [-2]], 2, (3, 200))
LANGUAGE = Language(primitive_set(BUILT_IN, 3))

formulas = st.recursive(
    st.sampled_from([*map(variable, range(3)), *map(number, (-2, -1, 0.3, 0.5, 1, 2, np.pi))]),
    lambda parts: st.builds(
        lambda name, *arguments: call(name, *arguments[: BUILT_IN[name].arity]),
        st.sampled_from([*BUILT_IN, *["add", "sub", "mul", "div"] * 4]),
        parts,
        parts,
    ),
    max_leaves=10,
)


def read(text):
    return parse(text, FEATURES, NAMES, BUILT_IN)


def text(formula):
    return formula_text(formula, FEATURES, NAMES)


def values(formula, rows=ROWS):
    return np.broadcast_to(formula.evaluate(rows.__getitem__), rows.shape[1])


def tame_rows(formula):
    return np.all([abs(values(node)) < 1e3 for node in formula.walk()], axis=0)


@given(formulas)
def test_simplifying_keeps_the_value_and_never_adds_nodes(formula):
    simpler, tame = Simplifier(BUILT_IN, [0, 1]).simplify(formula), tame_rows(formula)
    assert simpler.size <= formula.size
    np.testing.assert_allclose(values(simpler)[tame], values(formula)[tame], rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    "before, after",
    [
        ("a*b/a + 0*c", "b"),
        ("2*a*b + 2*a*c", "2*a*(b + c)"),
        ("(a + b)**2 - a**2 - b**2", "2*a*b"),
        ("sqrt(a**2*b**2)", "a*b"),
        ("sqrt(c**2)", "abs(c)"),
        ("sqrt(exp(4*a))", "exp(2*a)"),
        ("sin(a + pi/2)", "cos(a)"),
        ("((c**2 + a**2)**2)**0.25", "sqrt(a**2 + c**2)"),
    ],
)
def test_worked_simplifications(before, after):
    assert text(Simplifier(BUILT_IN, [0, 1]).simplify(read(before))) == after


def test_a_sum_that_cannot_be_made_smaller_still_loses_its_brackets():
    nested = read("a + (b + (min(c, sin(2*a)) - c))").fold(lambda n: number(-n), variable, call)
    assert text(Simplifier(BUILT_IN).spelled_as_usual(nested)) == "a + b + min(c, sin(-2*a)) - c"


@given(formulas)
def test_respelling_keeps_the_value_and_never_reads_worse(formula):
    plainer, tame = Speller(BUILT_IN, [0, 1]).simplify(formula), tame_rows(formula)
    assert reading_cost(plainer, 1e-8) <= reading_cost(formula, 1e-8)
    np.testing.assert_allclose(values(plainer)[tame], values(formula)[tame], rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    "before, after",
    [
        ("1.4142135623730951*sqrt(a*b)", "sqrt(2*a*b)"),
        ("0.123456789*(a - b)/log((a/b)**0.123456789)", "(a - b)/log(a/b)"),
        ("0.370370367*c/(0.123456789 - 1.23456789/a)", "3*a*c/(a - 10)"),
        ("cos(a + 0.5707963267948966)", "-sin(a - 1)"),
        ("c/(b/a + 1)", "a*c/(a + b)"),
        ("c/sqrt(1 - (a/b)**2)", "c/sqrt(1 - (a/b)**2)"),
    ],
)
def test_worked_respellings(before, after):
    assert text(Speller(BUILT_IN, [0, 1]).simplify(read(before))) == after


@given(formulas)
def test_text_reads_back_with_the_same_value(formula):
    tame = tame_rows(formula)
    np.testing.assert_allclose(values(read(text(formula)))[tame], values(formula)[tame], 1e-7, 1e-7)


@given(formulas)
def test_a_finite_range_width_bounds_the_formula(formula):
    reach = range_width_of(formula, ROWS.min(axis=1), ROWS.max(axis=1))
    assume(reach < np.inf)
    assert np.ptp(values(formula)) <= reach * (1 + 1e-9) + 1e-12


@pytest.mark.parametrize("name", BUILT_IN)
def test_fitted_constants_agree_with_scipy(name, rng, sample_of):
    def formula(constants):
        inner = [f"{constants[0]}*a", f"{constants[1]}*b"][: BUILT_IN[name].arity]
        return call("add", call(name, *map(read, inner)), read(f"{constants[2]}*c"))

    y = values(formula([0.4, 0.35, 1])) + rng.normal(0, 0.01, 200)
    start = [0.35, 0.4, 0.5]
    oracle = least_squares(lambda constants: values(formula(constants)) - y, start, xtol=1e-14)
    tree = tree_at(to_population([formula(start)], LANGUAGE), 0)
    fitter = Fitter(LANGUAGE, sample_of(ROWS, y), np.float64, 30)
    loss = fitter.fit(tree, np.zeros(tree.values.shape, bool), 50, 1e-9).loss
    assert loss == pytest.approx(np.mean(oracle.fun**2), rel=1e-5)
    assert loss == pytest.approx(np.mean((values(from_tree(tree, LANGUAGE)) - y) ** 2))


junk = st.sampled_from([None, -1, 1, 10**30, 0.5, "", "add", [], {}, {"input": 99}, [[]], True])


@pytest.fixture(scope="module")
def stored():
    return SymbolicRegressor(generations=4, random_state=0).fit(ROWS.T, np.sin(ROWS.sum(axis=0)))


@given(data=st.data())
def test_damaged_data_is_refused_or_works(stored, data):
    document = place = stored.to_dict()
    key = "model"
    while place[key] and isinstance(place[key], dict | list) and data.draw(st.integers(0, 5)) < 5:
        place = place[key]
        key = data.draw(
            st.sampled_from(list(place if isinstance(place, dict) else range(len(place))))
        )
    place[key] = data.draw(junk)
    try:
        model = SymbolicRegressor.from_dict(document)
    except ValueError:
        return
    assert model.predict(ROWS.T).shape == (200,)
    assert model.export_text()
