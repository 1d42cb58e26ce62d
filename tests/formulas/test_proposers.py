"""Each proposer and each reformulation by itself, with no main search to help it."""

import numpy as np
import pytest

from evosearch.control.budget import Clock
from evosearch.members import Scored
from evosearch.state import Turn
from gp import SymbolicRegressor, primitive_set
from gp.formulas.data.features import Feature
from gp.formulas.estimators.base import DEFAULT_FUNCTIONS
from gp.formulas.export.text import formula_text
from gp.formulas.expression.parsing import parse
from gp.formulas.expression.simplifying import Simplifier
from gp.formulas.expression.tree import number, to_population
from gp.formulas.objective.fitter import Fitter
from gp.formulas.objective.losses import AbsoluteError, LogLoss
from gp.formulas.proposers.base import Progress, Proposer
from gp.formulas.proposers.monomials import Monomials
from gp.formulas.proposers.parts import Parts
from gp.formulas.proposers.rational import RationalFunctions
from gp.formulas.proposers.registry import PROPOSERS
from gp.formulas.proposers.shapes import Shapes
from gp.formulas.proposers.sparse_regression import SparseRegression
from gp.formulas.proposers.subproblems import Subproblem
from gp.formulas.proposers.symmetries import Symmetries
from gp.language import Language
from gp.numeric.forward_selection import ForwardSelection
from gp.numeric.primitives import BUILT_IN

NAMES, FEATURES = list("abc"), [Feature(index) for index in range(3)]
ROWS = np.random.default_rng(0).uniform([[0.5], [0.5], [-2]], 2, (3, 200))
SIMPLIFIER = Simplifier(BUILT_IN, [0, 1])


def read(text):
    return parse(text, FEATURES, NAMES, BUILT_IN)


def text(formula):
    return formula_text(SIMPLIFIER.simplify(formula), FEATURES, NAMES)


@pytest.fixture
def rows_of(sample_of):
    def rows_of(law, n_inputs=3, loss=None):
        return sample_of(ROWS[:n_inputs], read(law).evaluate(ROWS.__getitem__), loss)

    return rows_of


def proposals(kind, rows, generation=1, closest=None, names=DEFAULT_FUNCTIONS):
    functions = [BUILT_IN[name] for name in names]
    language = Language(primitive_set(functions, len(rows.inputs)))
    closest = closest or number(rows.best_constant)
    progress = Progress(
        population=Scored(to_population([closest], language), np.ones(1)),
        fitter=Fitter(language, rows, np.float32, 84),
        closest=closest,
        unexplained=1.0,
        floor=0.0,
        reweighted=False,
    )
    turn = Turn(generation, np.random.default_rng(0), {}, Clock())
    with np.errstate(all="ignore"):
        return kind(functions, rows, 1).propose(progress, turn)


def least_share_left(formulas, rows):
    return min(rows.loss_of(rows.values_of(formula)) for formula in formulas) / rows.baseline


@pytest.mark.parametrize(
    "kind, law, n_inputs, generation",
    [
        (Monomials, "3*a**2/b", 3, 1),
        (SparseRegression, "2.5*a**0.37*exp(1.7*c - 4/b)", 3, 1),
        (SparseRegression, "1/(0.3 + 2*a + b**2)", 3, 1),
        (RationalFunctions, "(1 + 2*a - a**2)/(1 - 1.5*a + 0.9*a**2)", 1, 1),
        (RationalFunctions, "4/sqrt((1.6 - a**2)**2 + 0.1*a**2)", 1, 1),
        (Shapes, "3*exp(-((a - 1.1)/0.1)**2) + 2*exp(-((a - 1.6)/0.2)**2)", 1, 1),
        (Shapes, "2*exp(-1.3*a)*sin(57*a + 1)", 1, 1),
        (Shapes, "log(0.4 + 0.3*exp(2.5*a))", 1, 5),
    ],
)
def test_a_proposer_finds_the_laws_of_its_kind(kind, law, n_inputs, generation, rows_of):
    rows = rows_of(law, n_inputs)
    assert least_share_left(proposals(kind, rows, generation), rows) < 1e-9


@pytest.mark.parametrize("kind", PROPOSERS)
def test_a_proposer_keeps_to_the_primitives_it_is_given(kind, rows_of):
    found = proposals(kind, rows_of("exp(-a)/a", 1), names=["add", "mul", "div"])
    assert {node.name for formula in found for node in formula.walk()} <= {"", "add", "mul", "div"}


def test_proposers_work_under_a_robust_loss(rows_of):
    rows = rows_of("2*exp(-3*a)", 1, AbsoluteError(1e-6))
    assert least_share_left(proposals(Shapes, rows), rows) < 1e-4


def test_proposers_work_under_log_loss(sample_of):
    rows = sample_of(ROWS[:1], abs(ROWS[0] - 1.2) < 0.2, LogLoss.for_rows(200))
    assert least_share_left(proposals(Shapes, rows), rows) < 0.7


def test_a_new_proposer_is_one_class_in_the_list(X):
    law = "sin(2.1*a + b**2)/(1.7 + cos(c))"

    class Oracle(Proposer):
        name = "oracle"

        def propose(self, progress, turn):
            return [read(law)]

    y = read(law).evaluate(X.T.__getitem__)
    PROPOSERS.append(Oracle)
    try:
        assert SymbolicRegressor(generations=2, random_state=0).fit(X, y).score(X, y) > 1 - 1e-12
    finally:
        PROPOSERS.remove(Oracle)


@pytest.mark.parametrize(
    "law, factor, inputs",
    [("a**2*cos(3*(b - c))", "a**2", ["b - c"]), ("sin(3*a*b) + c**3", "1", ["c", "a*b"])],
)
def test_symmetries_are_found(law, factor, inputs, rows_of, rng):
    problem = Symmetries().apply(
        Subproblem.whole(rows_of(law), read(law), [0, 1, 2]), SIMPLIFIER, rng
    )
    assert text(problem.factor) == factor
    assert sorted(map(text, problem.inputs)) == sorted(inputs)


def test_a_part_is_asked_for_what_would_make_the_whole_right(rows_of, rng):
    whole = Subproblem.whole(rows_of("c*exp(a*b)"), read("c*exp(a*b + 0.001*a**3*b**3)"), [0, 1, 2])
    for _ in range(10):
        part = Parts().apply(whole, SIMPLIFIER, rng)
        filled = part.frame.evaluate(lambda i, part=part: ROWS[i] if i < 3 else part.rows.y)
        assert np.median(abs(filled / whole.rows.y - 1)) < 1e-4


@pytest.mark.parametrize("power", [1, -1, 2, -0.5, 0, "exponential"])
def test_a_subproblem_and_its_undoing_agree(power, rows_of):
    rows = rows_of("-2*b*(1 + a**2)")
    whole = Subproblem(rows, number(1), (read("a - c"), read("b")))
    problem = whole.exponential() if power == "exponential" else whole.to_power(power)
    restored = problem.restore(read("b"))
    posed = problem.posed()
    np.testing.assert_allclose(restored.evaluate(lambda _: posed.y), rows.y)


def test_forward_selection_leaves_what_least_squares_does(rng):
    candidates, target = rng.normal(size=(8, 30)), rng.normal(size=(1, 30))
    candidates[7] = candidates[0] + candidates[1]
    selection = ForwardSelection(candidates, target)
    for index in (0, 1, 4):
        expected = selection.unexplained - selection.gains()[index]
        selection.add(index)
        left = np.linalg.lstsq(candidates[selection.chosen].T, target[0])[1]
        np.testing.assert_allclose([selection.unexplained, expected], [left, left])
    assert selection.gains()[7] == 0
