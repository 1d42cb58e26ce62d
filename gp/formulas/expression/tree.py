"""A formula as plain, immutable data, between the flat trees of the search and the exports."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from gp.forest import Forest
from gp.language import CONSTANT, Language
from gp.numeric.primitives import BUILT_IN, Function
from gp.numeric.tape import RELAXED
from gp.operators import Tree
from gp.population import Population

T = TypeVar("T")

MAX_SIZE, MAX_DEPTH = 500, 80
"""Limits on any formula. Python can't compile much deeper ones."""


@dataclass(frozen=True, order=True, slots=True)
class Expression:
    """A number, an input, or a function of other expressions. `key` spells it out in full."""

    key: str
    size: int = field(default=1, compare=False)
    depth: int = field(default=0, compare=False)
    value: float | None = field(default=None, compare=False)
    index: int | None = field(default=None, compare=False)
    function: Function | None = field(default=None, compare=False, repr=False)
    arguments: tuple["Expression", ...] = field(default=(), compare=False, repr=False)

    @property
    def name(self) -> str:
        return self.function.name if self.function else ""

    def walk(self) -> Iterator["Expression"]:
        """Every node, in prefix order."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.arguments)

    def inputs(self) -> list[int]:
        return sorted({node.index for node in self.walk() if node.index is not None})

    def summands(self, sign: float = 1.0) -> Iterator[tuple[float, "Expression"]]:
        """The parts of a sum as it is written, each with its sign."""
        if self.name in ("add", "sub"):
            yield from self.arguments[0].summands(sign)
            yield from self.arguments[1].summands(sign if self.name == "add" else -sign)
        else:
            yield sign, self

    def terms(self) -> Iterator["Expression"]:
        """The parts of a sum that hold inputs, without their coefficients."""
        is_scaled = self.name == "mul" and self.arguments[0].value is not None
        if self.name in ("add", "sub") or is_scaled:
            for part in self.arguments:
                yield from part.terms()
        elif self.inputs():
            yield self

    def constants(self) -> dict[int, float]:
        """The numbers, by their place in prefix order."""
        return {at: node.value for at, node in enumerate(self.walk()) if node.value is not None}

    def replacing(self, parts: Mapping[int, "Expression"]) -> "Expression":
        """The formula with other subtrees at some places, which count in prefix order."""

        def rebuilt(node: Expression, place: int) -> Expression:
            if place in parts or not node.function:
                return parts.get(place, node)
            places = place + 1, place + 1 + node.arguments[0].size
            return call(node.function, *map(rebuilt, node.arguments, places))

        return rebuilt(self, 0)

    def fold(
        self,
        on_number: Callable[[float], T],
        on_input: Callable[[int], T],
        on_call: Callable[..., T],
    ) -> T:
        """Translate from the leaves up. `on_call` gets a function and its translated arguments."""
        if self.function:
            parts = (part.fold(on_number, on_input, on_call) for part in self.arguments)
            return on_call(self.function, *parts)
        return on_input(self.index) if self.index is not None else on_number(self.value or 0.0)

    def substitute(self, replacement: Callable[[int], "Expression"]) -> "Expression":
        return self.fold(number, replacement, call)

    def evaluate(self, column: Callable[[int], Any]) -> Any:
        """The formula's value by NumPy, where `column(i)` gives input `i`."""
        with np.errstate(all="ignore"):
            return self.fold(np.float64, column, Function.__call__)

    def gradient(self, column: Callable[[int], Any], places: Sequence[int]) -> list[Any]:
        """The derivative by the node at each of `places`, by a forward and a backward pass."""
        nodes = list(self.walk())
        children = [
            (at + 1, at + 1 + n.arguments[0].size)[: len(n.arguments)] if n.function else ()
            for at, n in enumerate(nodes)
        ]
        values: list[Any] = [None] * len(nodes)
        adjoints: list[Any] = [1.0] * len(nodes)
        with np.errstate(all="ignore"):
            for at, node in reversed(list(enumerate(nodes))):
                arguments = [values[child] for child in children[at]]
                values[at] = node.function(*arguments) if node.function else node.evaluate(column)
            for at, node in enumerate(nodes):
                if node.function:
                    arguments = [values[child] for child in children[at]]
                    slopes = node.function.slopes(*arguments, values[at])
                    for child, slope in zip(children[at], slopes, strict=True):
                        adjoints[child] = adjoints[at] * slope
        # At a kink such as sqrt(0), take 0.
        return [np.where(np.isfinite(adjoints[at]), adjoints[at], 0.0) for at in places]


def number(value: float) -> Expression:
    return Expression(repr(float(value) + 0.0), value=float(value) + 0.0)


def variable(index: int) -> Expression:
    return Expression(f"${index:06}", index=int(index))


def call(function: Function | str, *arguments: Expression) -> Expression:
    function = BUILT_IN[function] if isinstance(function, str) else function
    first, last = arguments[0], arguments[-1]
    if len(arguments) == 1:
        key, size = f"{function.name}({first.key})", 1 + first.size
    else:
        key, size = f"{function.name}({first.key},{last.key})", 1 + first.size + last.size
    return Expression(key, size, 1 + max(first.depth, last.depth), None, None, function, arguments)


def linear_sum(
    coefficients: Sequence[float] | Any, terms: Sequence[Expression], intercept: float
) -> Expression:
    total = number(intercept)
    for coefficient, term in zip(coefficients, terms, strict=True):
        total = call("add", total, call("mul", number(coefficient), term))
    return total


def from_tree(
    tree: Tree, language: Language, relaxed: Callable[[Any], Expression] | None = None
) -> Expression:
    """Read a flat tree. `relaxed` spells out a relaxed constant from its row of values."""
    stack: list[Expression] = []
    for code, values in zip(tree.codes[::-1].tolist(), tree.values[::-1].tolist(), strict=True):
        if code == CONSTANT:
            stack.append(relaxed(values) if relaxed and values[RELAXED] else number(values[0]))
        elif code >= language.first_argument:
            stack.append(variable(code - language.first_argument))
        else:
            function = language.pset.context[language.nodes[code].name]
            stack.append(call(function, *[stack.pop() for _ in range(function.arity)]))
    return stack[0]


def to_population(expressions: Sequence[Expression], language: Language) -> Population:
    codes_of = {node.name: code for code, node in enumerate(language.nodes[1:], 1) if node.arity}
    nodes = [node for expression in expressions for node in expression.walk()]
    codes = [
        codes_of.get(node.name, CONSTANT)
        if node.index is None
        else language.first_argument + node.index
        for node in nodes
    ]
    values = np.array([node.value or 0.0 for node in nodes]).reshape(-1, 1)
    starts = np.cumsum([0] + [expression.size for expression in expressions])
    return Population(language, Forest(np.array(codes, np.uint16), values, starts))


def to_tree(expression: Expression, language: Language) -> Tree:
    return Tree(*to_population([expression], language).forest[:2])


def formulas_in(forest: Forest | None, language: Language) -> list[Expression]:
    trees = Population(language, forest) if forest else None
    return [formula_at(trees, index) for index in range(len(trees))] if trees else []


def formula_at(population: Population, index: int | np.intp) -> Expression:
    return from_tree(tree_at(population, index), population.language)


def tree_at(population: Population, index: int | np.intp) -> Tree:
    codes, values, starts = population.forest
    nodes = slice(starts[index], starts[index + 1])
    return Tree(codes[nodes].copy(), values[nodes].copy())
