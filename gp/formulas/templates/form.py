"""A formula whose constants are unknowns, computed for many sets of their values at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gp.formulas.expression.tree import Expression, number, variable
from gp.formulas.objective.losses import Floats
from gp.numeric.primitives import Function

_NOT_LINEAR = 2


@dataclass(frozen=True)
class Form:
    """Input `n_inputs + k` of `expression` is constant `k`, which may stand in several places.

    Attributes:
        names: Of the constants. One that the user didn't name has an empty one.
        low: Each constant's lower bound, and `high` its upper one.
    """

    expression: Expression
    n_inputs: int
    names: tuple[str, ...]
    low: Floats
    high: Floats

    @classmethod
    def freeing(cls, formula: Expression, places: Sequence[int], n_inputs: int) -> "Form":
        """With an unknown for the number at each of `places`."""
        unknowns = {place: variable(n_inputs + k) for k, place in enumerate(places)}
        widest = np.full(len(places), np.inf)
        return cls(formula.replacing(unknowns), n_inputs, ("",) * len(places), -widest, widest)

    @cached_property
    def places(self) -> list[list[int]]:
        """Where each constant stands, in prefix order."""
        indices = [node.index for node in self.expression.walk()]
        return [
            [at for at, index in enumerate(indices) if index == self.n_inputs + k]
            for k in range(len(self.names))
        ]

    @cached_property
    def linear(self) -> list[int]:
        """Constants in all of which together the formula is linear."""
        found: list[int] = []
        for k in range(len(self.names)):
            if self._degree({self.n_inputs + one for one in (*found, k)}) == 1:
                found.append(k)
        return found

    def formula(self, constants: Floats) -> Expression:
        n = self.n_inputs
        return self.expression.substitute(
            lambda i: variable(i) if i < n else number(constants[i - n])
        )

    def constants_in(self, formula: Expression) -> Floats:
        """The inverse of `formula`."""
        numbers = formula.constants()
        return np.array([numbers[places[0]] for places in self.places])

    def values(self, constants: Floats, inputs: Floats) -> Floats:
        """A row of values for each row of `constants`."""
        zero = np.zeros((len(constants), inputs.shape[-1]))
        return self.expression.evaluate(self._reader(constants, inputs)) + zero

    def slopes(self, constants: Floats, inputs: Floats, by: Sequence[int] | None = None) -> Floats:
        """The derivatives, with axes for the rows of `constants`, the constants and the inputs."""
        own = self.places if by is None else [self.places[k] for k in by]
        wanted = [(k, at) for k, places in enumerate(own) for at in places]
        parts = self.expression.gradient(self._reader(constants, inputs), [at for _, at in wanted])
        slopes = np.zeros((len(constants), len(own), inputs.shape[-1]))
        for (k, _), part in zip(wanted, parts, strict=True):
            slopes[:, k] += part
        return slopes

    def steepness(self, constants: Floats, inputs: Floats) -> Floats:
        """The sum of the squares of the derivatives by the inputs, for each row of `constants`."""
        indices = [node.index for node in self.expression.walk()]
        total = np.zeros((len(constants), inputs.shape[-1]))
        for index in set(indices) & set(range(self.n_inputs)):
            places = [at for at, own in enumerate(indices) if own == index]
            slopes = self.expression.gradient(self._reader(constants, inputs), places)
            with np.errstate(all="ignore"):
                total += (sum(slopes) * np.ptp(inputs[index])) ** 2
        return total.sum(axis=1)

    def _reader(self, constants: Floats, inputs: Floats) -> Callable[[int], Any]:
        n = self.n_inputs
        return lambda index: inputs[index] if index < n else constants[:, index - n, None]

    def _degree(self, unknowns: set[int]) -> int:
        def on_call(function: Function, *degrees: int) -> int:
            if function.name in ("add", "sub", "neg"):
                return max(degrees)
            if function.name == "mul" or (function.name == "div" and not degrees[1]):
                return sum(degrees)
            return _NOT_LINEAR * any(degrees)

        return self.expression.fold(lambda _: 0, lambda index: int(index in unknowns), on_call)
