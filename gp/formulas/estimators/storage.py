"""A fitted formula model as the plain data of a model file, and back, with every part checked."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

import msgspec

from evosearch.learning.columns import Category
from gp.formulas.data.features import MOST_CATEGORIES, Feature
from gp.formulas.expression.tree import MAX_DEPTH, MAX_SIZE, Expression, call, number, variable
from gp.formulas.finishing.uncertainty import Estimate, NonNegative
from gp.numeric.primitives import Function


class Input(msgspec.Struct, forbid_unknown_fields=True):
    input: Annotated[int, msgspec.Meta(ge=0)]


Tokens = Annotated[list[str | float | Input], msgspec.Meta(max_length=MAX_SIZE)]
"""A formula in prefix order: functions by name, numbers, and inputs by index in `features`."""


class StoredEntry(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    error: float
    formulas: list[Tokens]
    deviance: float | None = None
    nats: NonNegative | None = None
    estimates: list[Estimate | None] = []


class StoredRival(msgspec.Struct, forbid_unknown_fields=True):
    formula: Tokens
    estimate: Estimate
    probability: Annotated[float, msgspec.Meta(gt=0, le=1)]


class StoredFindings(msgspec.Struct, forbid_unknown_fields=True):
    noise: Literal["even", "relative", "counts", "sigma"]
    strays: list[Annotated[int, msgspec.Meta(ge=0, le=2**62)]]
    rivals: Annotated[list[StoredRival], msgspec.Meta(max_length=MAX_SIZE)]


class Stored(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    features: list[Feature]
    outputs: Annotated[list[str], msgspec.Meta(min_length=1)]
    front: Annotated[list[StoredEntry], msgspec.Meta(max_length=MAX_SIZE)]
    chosen: Annotated[int, msgspec.Meta(ge=0)]
    classes: list[Category] = []
    shares: list[float] = []
    findings: list[StoredFindings] = []

    def check(self, n_columns: int) -> None:
        if self.chosen >= len(self.front):
            raise ValueError("The chosen model is not on the front.")
        if any(len(entry.formulas) != len(self.outputs) for entry in self.front):
            raise ValueError("A model on the front hasn't one formula for each output.")
        lengths = {len(self.findings), *(len(entry.estimates) for entry in self.front)}
        if not lengths <= {0, len(self.outputs)}:
            raise ValueError("The errors don't match the outputs.")
        categories = [feature.column for feature in self.features if feature.kind == "equals"]
        if len(categories) > MOST_CATEGORIES * len(set(categories)):
            raise ValueError("A column has too many categories.")
        for feature in self.features:
            if not (feature.is_well_formed() and 0 <= feature.column < n_columns):
                raise ValueError(f"An input has a wrong column or value: {feature}.")
        texts = {feature.column for feature in self.features[:n_columns] if feature.is_indicator}
        if any(f.is_derived and f.reads_categories != (f.column in texts) for f in self.features):
            raise ValueError("An input takes categories for numbers, or numbers for categories.")


def to_tokens(formula: Expression) -> Tokens:
    return [
        node.function.stored_name
        if node.function
        else (float(node.value or 0) if node.index is None else Input(node.index))
        for node in formula.walk()
    ]


def from_tokens(
    tokens: Sequence[str | float | Input], functions: Mapping[str, Function], n_features: int
) -> Expression:
    stack: list[Expression] = []
    for token in reversed(tokens):
        if isinstance(token, Input) and token.input < n_features:
            stack.append(variable(token.input))
        elif isinstance(token, float) and math.isfinite(token):
            stack.append(number(token))
        elif isinstance(token, str) and token not in functions:
            raise ValueError(f"The model uses the function {token!r}: pass it in `functions`.")
        elif isinstance(token, str) and len(stack) >= functions[token].arity:
            stack.append(
                call(functions[token], *[stack.pop() for _ in range(functions[token].arity)])
            )
        else:
            raise ValueError(f"A formula is damaged at {token!r}.")
    if len(stack) != 1 or stack[0].depth > MAX_DEPTH:
        raise ValueError(f"A formula is not one tree, or is more than {MAX_DEPTH} deep.")
    return stack[0]
