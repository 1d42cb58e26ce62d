"""Every primitive and random formulas give NumPy's values, and its NaNs, in every language."""

import math
from functools import partial

import numpy as np
import pandas as pd
import pytest

from evosearch.export import terms as t
from evosearch.export.functions import FUNCTIONS
from evosearch.export.outputs import Outputs, highest, softmax
from gp.formulas.data.calendar import CYCLES
from gp.formulas.data.features import Feature
from gp.formulas.export.lowering import lower
from gp.formulas.expression.tree import call, number, variable
from gp.numeric.primitives import BUILT_IN

A, B, C = map(variable, range(3))
ROWS = pd.DataFrame(
    [
        (0.3, 1.7, 1_700_000_001),
        (-0.6, 2.0, 1_700_000_002),
        (2.5, -3.0, 1_700_000_003),
        (-8.0, 1 / 3, 1_700_000_004),
        (-1.5, -2.0, 1_700_000_005),
        (np.nan, 0.4, 1_700_000_006),
        (0.7, np.nan, 1_700_000_007),
    ],
    columns=["a", "b", "c"],
)
EXTREMES = pd.DataFrame({"a": [0.0, 5000, -5000, 2], "b": [1.0, 0, -1, 0], "c": [3, 4, 5, 6]})


def logistic(x):
    return call("div", number(1), call("add", number(1), call("mul", number(3), call("exp", x))))


def random_formula(rng, depth):
    if depth == 0:
        return [A, B][rng.integers(2)]
    function = BUILT_IN[rng.choice([*BUILT_IN, *["add", "sub", "mul", "div", "neg"] * 4])]
    parts = [random_formula(rng, depth - 1)]
    if function.arity == 2:
        constant = number(rng.choice([-1, 1, -2.5, 0.1, 3]))
        parts.append(constant if rng.random() < 0.4 else random_formula(rng, rng.integers(depth)))
    return call(function, *parts[:: rng.choice([1, -1])])


def problems():
    rng = np.random.default_rng(0)
    yield ROWS, [call(name, *(A, B)[: BUILT_IN[name].arity]) for name in BUILT_IN]
    powers = [call("pow", A, number(power)) for power in (-2, -1, -0.5, 0.5, 1 / 3, 3)]
    shifted = call("mul", number(0.1), call("sub", C, number(1.7e9)))
    yield ROWS, [*powers, shifted, call("div", C, C), call("neg", call("square", A)), number(2)]
    yield ROWS, [random_formula(rng, 4) for _ in range(60)]
    saturating = call("div", number(1), call("add", call("div", number(0.3), A), number(0.08)))
    peak = call("exp", call("neg", call("square", A)))
    undefined = [call("exp", A), call("div", A, B), call("log", A), call("pow", A, number(-2))]
    decay = call("pow", number(0.5), call("abs", A))
    yield EXTREMES, [logistic(A), call("tanh", A), saturating, peak, decay, *undefined]


@pytest.fixture(params=list(problems()), ids=["primitives", "powers", "random", "extremes"])
def case(request, handmade):
    frame, formulas = request.param
    model = handmade(frame, None)
    terms = [lower(f, list(map(Feature, range(3))), model.columns_) for f in formulas]
    model.outputs = Outputs("Formulas", {f"f{k}": term for k, term in enumerate(terms)})
    columns = frame.to_numpy(float).T
    values = np.array([np.full(len(frame), f.evaluate(columns.__getitem__)) for f in formulas]).T
    return model, frame, np.where(np.isfinite(values), values, np.nan)


def test_python(case, python):
    model, frame, expected = case
    np.testing.assert_allclose(python(model)["predict"](frame), expected, rtol=1e-14)


def test_sql(case, database, assert_same):
    model, frame, expected = case
    assert_same(database.run(model, frame), expected, rtol=1e-9)
    if database.dialect != "mysql":
        assert_same(database.select(model.to_sql()), expected, rtol=1e-9)


def test_c(case, c_compiler, assert_same):
    model, frame, expected = case
    assert_same(c_compiler(model.to_c(), model.columns_, frame), expected, rtol=1e-9)


def test_excel(case, libreoffice, assert_same):
    model, frame, expected = case
    assert_same(libreoffice([(frame, model.to_excel())])[0], expected, rtol=1e-9)


def test_sql_has_erf_to_rounding(handmade, database):
    frame = pd.DataFrame({"x": [*np.linspace(-7, 7, 141), 1e300, np.nan]})
    model = handmade(frame, Outputs("erf", {"y": t.call("erf", t.number(0))}))
    found = pd.Series(database.run(model, frame), dtype=float)
    np.testing.assert_allclose(found, frame["x"].map(math.erf), rtol=0, atol=1e-14)


def test_every_primitive_has_an_export():
    assert set(BUILT_IN) - set(FUNCTIONS) == {"add", "sub", "mul", "div", "neg", "square"}


@pytest.fixture
def other_terms(handmade):
    a, b, c = map(t.number, range(3))
    x, y, seconds = ROWS.to_numpy(float).T
    floor = partial(t.call, "floor")
    with np.errstate(all="ignore"):
        pairs = [
            (t.call(f, a), getattr(np, f)(x)) for f in ("sinh", "cosh", "tan", "log10", "floor")
        ]
    pairs += [
        (t.clip(t.fill(a, 9), -1, 2), np.nan_to_num(x, nan=9).clip(-1, 2)),
        (t.clip(a, 0, math.inf), x.clip(0)),
        (CYCLES["weekday"].place(c * 1000, floor), (seconds * 1000 // 86400 + 3) % 7),
        (softmax([a, b, t.constant(1)])[0], np.exp(x) / (np.exp(x) + np.exp(y) + math.e)),
    ]
    outputs = Outputs("Terms", {f"f{k}": term for k, (term, _) in enumerate(pairs)})
    return handmade(ROWS, outputs), np.array([values for _, values in pairs]).T


def test_other_terms_in_python_and_sql(other_terms, python, database, assert_same):
    model, expected = other_terms
    assert_same(python(model)["predict"](ROWS), expected)
    assert_same(database.run(model, ROWS), expected)


def test_other_terms_in_c_and_excel(other_terms, c_compiler, libreoffice, assert_same):
    model, expected = other_terms
    assert_same(c_compiler(model.to_c(), model.columns_, ROWS), expected)
    assert_same(libreoffice([(ROWS, model.to_excel())])[0], expected)


@pytest.fixture
def scores(handmade):
    frame = pd.DataFrame({"a": [1, 2, 0, 0], "b": [1, 3, 2, 0], "c": [0, 1, 2, 1]})
    best = highest([t.number(0), t.number(1), t.number(2), t.constant(0.5)])
    return handmade(frame, Outputs("Scores", {"class": best}), "abcd"), frame


def test_the_first_of_the_highest_scores_wins(scores, python, database):
    model, frame = scores
    assert "".join(python(model)["predict"](frame)) == "".join(database.run(*scores)) == "abbc"
    assert database.dialect == "mysql" or "".join(database.select(model.to_sql())) == "abbc"


def test_the_highest_score_in_excel_and_c(scores, libreoffice, c_compiler):
    model, frame = scores
    assert "".join(libreoffice([(frame, model.to_excel())])[0]) == "abbc"
    assert c_compiler(model.to_c(), model.columns_, frame).tolist() == [1, 2, 2, 3]


@pytest.mark.parametrize(
    ("term", "export", "message"),
    [
        (t.call_own("gate", t.number(0)), "to_c", "your function gate"),
        (t.total([t.number(0)] * 3000), "to_excel", "8,192 characters"),
    ],
)
def test_what_a_language_cannot_say_is_refused(handmade, term, export, message):
    with pytest.raises(ValueError, match=message):
        getattr(handmade(ROWS, Outputs("A term", {"y": term})), export)()


def test_a_tower_of_functions_is_refused_at_once_or_stays_small(handmade):
    term = t.number(0)
    for _ in range(80):
        term = t.call("log", term)
    model = handmade(ROWS, Outputs("A tower", {"y": term}))
    for export in (model.to_sql, model.to_excel):
        with pytest.raises(ValueError, match=r"100,000 parts|64 levels"):
            export()
    for export in (model.to_python, model.to_c, model.to_fortran, model.to_matlab):
        assert len(export()) < 20_000
