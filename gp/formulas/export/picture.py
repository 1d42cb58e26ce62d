"""Formulas as Graphviz trees."""

from collections.abc import Sequence
from itertools import count

import graphviz

from evosearch.drawing import LEAF, PLAIN, label, new_graph
from gp.formulas.data.features import Feature
from gp.formulas.export.text import effect_title, feature_text, group_text, number_text
from gp.formulas.expression.tree import Expression
from gp.numeric.primitives import Function

_SIGNS = {"add": "+", "sub": "−", "mul": "×", "div": "÷", "neg": "−", "pow": "power"}


def trees(
    formulas: Sequence[Expression],
    titles: Sequence[str],
    features: Sequence[Feature],
    names: Sequence[str],
) -> graphviz.Digraph:
    """One tree for each formula, under its title. Arguments read from left to right."""
    graph, numbers = new_graph(), count()

    def add(text: str, *children: str, **style: str) -> str:
        graph.node(node := f"n{next(numbers)}", label(text), **style)
        for child in children:
            graph.edge(node, child, arrowhead="none")
        return node

    def on_number(value: float) -> str:
        return add(number_text(value).text.replace("pi", "π"), fillcolor=PLAIN)

    def on_input(index: int) -> str:
        feature, name = features[index], names[features[index].column]
        if feature.kind != "effect":
            return add(feature_text(feature, name), fillcolor=LEAF)
        rows = [
            add(f"{group_text(group)}: {number_text(effect).text}", fillcolor=PLAIN)
            for group, effect in feature.levels
        ]
        return add(effect_title(feature, name), *rows, fillcolor=LEAF)

    def on_call(function: Function, *children: str) -> str:
        return add(_SIGNS.get(function.name, function.name), *children)

    for formula, title in zip(formulas, titles, strict=True):
        root = formula.fold(on_number, on_input, on_call)
        if title:
            add(title, root, shape="plaintext", style="")
    return graph
