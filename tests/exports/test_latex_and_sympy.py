"""Formulas in SymPy and LaTeX."""

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.mathtext import MathTextParser

from gp import SymbolicRegressor
from gp.formulas.data.features import Feature
from gp.formulas.export.latex import to_latex
from gp.formulas.export.symbolic import to_sympy
from gp.formulas.expression.tree import call, number, variable
from gp.numeric.primitives import BUILT_IN

X, Z = variable(0), variable(1)


def symbolic(formula, names=("x", "z"), to_print=False):
    return to_sympy(formula, [Feature(0), Feature(1)], names, to_print)


def latex(formula, names=("x", "z"), title="y", left_side=False):
    return to_latex([symbolic(formula, names, True)], [title], names, left_side)


def test_an_absolute_value_is_of_real_numbers_in_the_users_own_symbols():
    expression = symbolic(call("abs", call("mul", Z, call("exp", X))))
    assert str(expression) == "Abs(z*exp(x))"
    assert expression.subs({sympy.Symbol("x"): 0, sympy.Symbol("z"): -2}) == 2


def calls(parts):
    return st.sampled_from(list(BUILT_IN.values())).flatmap(
        lambda f: st.tuples(*[parts] * f.arity).map(lambda arguments: call(f, *arguments))
    )


@given(st.recursive(st.sampled_from([X, Z, number(-2), number(0.3)]), calls, max_leaves=6))
def test_no_formula_has_real_or_imaginary_parts(formula):
    assert not symbolic(formula).has(sympy.re, sympy.im, sympy.arg, sympy.conjugate)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (call("pow", number(1.7e-7), X), r"{\left(1.7 \cdot 10^{-7}\right)}^{x}"),
        (call("pow", number(1e6), X), r"{\left(10^{6}\right)}^{x}"),
        (call("pow", number(0.92), X), "{0.92}^{x}"),
        (call("mul", number(2.4e7), X), r"2.4 \cdot 10^{7} \cdot x"),
        (call("mul", number(-0.00025), X), r"- 2.5 \cdot 10^{-4} \cdot x"),
        (call("mul", number(0.0025), X), r"0.0025 \cdot x"),
        (call("mul", number(6500), X), r"6500 \cdot x"),
        (call("add", number(299792458), X), "x + 299792458"),
    ],
)
def test_powers_of_ten(formula, expected):
    assert latex(formula) == expected


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (call("exp", call("div", call("neg", X), number(11.8))), r"e^{- \frac{x}{11.8}}"),
        (call("exp", call("div", X, number(95))), r"e^{\frac{x}{95}}"),
        (call("div", Z, call("mul", number(0.3), X)), r"\frac{z}{0.3 \cdot x}"),
        (call("square", call("mul", number(0.7), X)), r"0.7^{2} \cdot x^{2}"),
        (call("exp", call("add", X, number(0.3))), "e^{0.3 + x}"),
    ],
)
def test_numbers_stay_as_they_are_written(formula, expected):
    assert latex(formula) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("theta", r"\theta"),
        ("λ", r"\lambda"),
        ("Omega_0", r"\Omega_{0}"),
        ("x12", "x_{12}"),
        ("T_max", r"T_{\text{max}}"),
        ("E_gamma", r"E_{\gamma}"),
        ("flow_rate", r"\text{flow\_rate}"),
        ("pi", r"\text{pi}"),
        ("x_{1}$", r"\text{x\_\{1\}\$}"),
    ],
)
def test_greek_letters_and_subscripts(name, expected):
    equation = latex(call("square", X), [name, "z"], "v_0", left_side=True)
    assert equation == f"v_{{0}} = {expected}^{{2}}"
    if "text{" not in expected or "max" in expected:
        assert MathTextParser("path").parse(f"${equation}$").width > 0


def test_different_names_look_different():
    assert latex(call("div", X, Z), ["x1", "x_1"]) == r"\frac{\text{x1}}{\text{x\_1}}"
    assert latex(call("exp", X), ["e", "z"]) == r"\exp\left(e\right)"


def test_the_left_side_can_be_left_out():
    x = np.linspace(1, 2, 30)[:, None]
    model = SymbolicRegressor(generations=3, random_state=0).fit(x, 2 * x[:, 0])
    assert model.latex() == r"y = 2 \cdot x_{0}"
    assert model.latex(left_side=False) == r"2 \cdot x_{0}"
