"""A Boolean program as S-expressions, as SymPy logic, and as a picture."""

import re
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import graphviz
from deap.gp import PrimitiveSet, PrimitiveTree, graph

from evosearch.drawing import BRANCH, INK, LEAF, PLAIN, label, new_graph
from gp.boolean.gates import GATES

_WIDTH = 88


def s_expressions(
    trees: Sequence[PrimitiveTree], psets: Sequence[PrimitiveSet], names: Sequence[str]
) -> str:
    inputs = dict(zip(psets[0].arguments, map(_lisp_symbol, names), strict=True))
    forms = [
        [f"defun {pset.name} ({' '.join(pset.arguments)})", _fold(tree, str, _as_list)]
        for tree, pset in zip(trees[:0:-1], psets[:0:-1], strict=True)
    ]
    forms.append(_fold(trees[0], inputs.__getitem__, _as_list))
    return "\n".join(_indented(form, 0) for form in forms)


def sympy_logic(
    trees: Sequence[PrimitiveTree], psets: Sequence[PrimitiveSet], names: Sequence[str]
) -> Any:
    import sympy
    from sympy.logic import boolalg

    functions = {n: getattr(boolalg, "ITE" if n == "IF" else n.capitalize()) for n in GATES}

    def expression(tree: PrimitiveTree, pset: PrimitiveSet, symbols: Sequence[Any]) -> Any:
        leaves = dict(zip(pset.arguments, symbols, strict=True))
        return _fold(tree, leaves.__getitem__, lambda name, *parts: functions[name](*parts))

    for tree, pset in zip(trees[:0:-1], psets[:0:-1], strict=True):
        arguments = [sympy.Dummy(name) for name in pset.arguments]
        functions[pset.name] = _short_function(expression(tree, pset, arguments), arguments)
    return expression(trees[0], psets[0], list(map(sympy.Symbol, names)))


def picture(
    trees: Sequence[PrimitiveTree], psets: Sequence[PrimitiveSet], names: Sequence[str]
) -> graphviz.Digraph:
    whole, inputs = new_graph(), dict(zip(psets[0].arguments, names, strict=True))
    for tree, pset in zip(trees, psets, strict=True):
        title = "main" if pset is psets[0] else f"{pset.name}({', '.join(pset.arguments)})"
        with whole.subgraph(name=f"cluster_{pset.name}") as box:
            box.attr(label=label(title), style="rounded", color=INK, labeljust="l")
            for index, node in enumerate(tree):
                colour = LEAF if not node.arity else BRANCH if node.name in GATES else PLAIN
                text = label(inputs.get(node.name, node.name))
                box.node(f"{pset.name}_{index}", text, fillcolor=colour)
            for parent, child in graph(tree)[1]:
                box.edge(f"{pset.name}_{parent}", f"{pset.name}_{child}", arrowhead="none")
    return whole


def _fold(tree: PrimitiveTree, leaf: Callable[[str], Any], call: Callable[..., Any]) -> Any:
    stack: list[Any] = []
    for node in reversed(tree):
        parts = [stack.pop() for _ in range(node.arity)]
        stack.append(call(node.name, *parts) if parts else leaf(node.name))
    return stack[0]


def _as_list(*items: Any) -> list[Any]:
    return list(items)


def _lisp_symbol(name: str) -> str:
    """A name as it is if it is one plain word, and otherwise between bars."""
    if name.isidentifier() and not re.fullmatch(rf"{'|'.join(GATES)}|ADF\d+", name):
        return name
    return "|" + repr(name)[1:-1].replace("|", r"\|") + "|"


def _one_line(form: Any) -> str:
    return form if isinstance(form, str) else f"({' '.join(map(_one_line, form))})"


def _indented(form: Any, indent: int) -> str:
    line = _one_line(form)
    if isinstance(form, str) or indent + len(line) <= max(_WIDTH, indent + _WIDTH // 2):
        return line
    parts = ("\n" + " " * (indent + 2) + _indented(part, indent + 2) for part in form[1:])
    return f"({form[0]}{''.join(parts)})"


def _short_function(body: Any, arguments: list[Any]) -> Callable[..., Any]:
    """Substitutes into the normal form that repeats its arguments least.

    With the body itself, each level of nested calls could double the expression.
    """
    import sympy

    rows = list(product((False, True), repeat=len(arguments)))
    outputs = [int(bool(body.subs(zip(arguments, row, strict=True)))) for row in rows]
    true_rows = [list(map(int, row)) for row, output in zip(rows, outputs, strict=True) if output]
    forms = [
        sympy.SOPform(arguments, true_rows),
        sympy.POSform(arguments, true_rows),
        sympy.logic.boolalg.ANFform(arguments, outputs),
    ]
    form = min(forms, key=lambda form: form.count(sympy.Dummy))
    return lambda *parts: form.xreplace(dict(zip(arguments, parts, strict=True)))
