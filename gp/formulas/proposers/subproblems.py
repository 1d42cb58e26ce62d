"""Other ways to pose a search: for one part, on joined inputs, or on a power of the target."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from gp.formulas.data.sample import Sample
from gp.formulas.expression.simplifying import Simplifier
from gp.formulas.expression.tree import Expression, call, number, variable

HOLE = 10**6 - 1
"""The index of the input that stands for the missing part of a formula."""

_ONE, _ALL_HOLE = number(1), variable(HOLE)

_POWERS = {-1.0: 0.35, 2.0: 0.2, -2.0: 0.2, 0.0: 0.15, 0.5: 0.05, -0.5: 0.05}
"""Powers of the target, where 0 is its logarithm, and how often each is tried."""

_WIDEST_LOGARITHMS = 40.0
"""The exponential of a wider range would have a square beyond float32."""

_ONE_SIGN = 0.7
"""A target keeps one sign but for noise if the mean of its signs is at least this."""


@dataclass(frozen=True)
class Subproblem:
    """The claim that (`rows.y` / `factor`) ** `power` is a simple function of `inputs`.

    Attributes:
        rows: The search's inputs, with what should fill the hole in `frame`.
        estimate: The best that is known to fill that hole.
    """

    rows: Sample
    estimate: Expression
    inputs: tuple[Expression, ...]
    factor: Expression = _ONE
    power: float = 1.0
    frame: Expression = _ALL_HOLE

    @classmethod
    def whole(cls, rows: Sample, estimate: Expression, inputs: list[int]) -> "Subproblem":
        return cls(rows, estimate, tuple(map(variable, inputs)))

    def to_power(self, power: float) -> "Subproblem | None":
        """For a power of the target, unless the target changes sign."""
        if power == 1:
            return self
        sign = np.sign(self.rows.y * self.rows.values_of(self.factor)).mean()
        if not abs(sign) >= _ONE_SIGN:
            return None
        return replace(self, factor=call("mul", number(np.sign(sign)), self.factor), power=power)

    def exponential(self) -> "Subproblem | None":
        """For the exponential of the target, which is often a logarithm already."""
        rows, middle = self.rows, float(np.median(self.rows.y))
        if self.factor != _ONE or not np.ptp(rows.y) < _WIDEST_LOGARITHMS:
            return None
        y, logarithm = np.exp(rows.y - middle), call("add", call("log", _ALL_HOLE), number(middle))
        return replace(
            self,
            rows=replace(rows, y=y, weights=rows.weights / y**2),
            estimate=call("exp", call("sub", self.estimate, number(middle))),
            frame=self._filled(logarithm),
        )

    def powers(self, *powers: float) -> Iterator["Subproblem"]:
        return filter(None, map(self.to_power, powers))

    def posed(self) -> Sample | None:
        """The rows for that function, weighted so that small errors keep their size."""
        rows = self.rows
        inputs = np.array([rows.values_of(one) for one in self.inputs]).reshape(-1, len(rows))
        slope = rows.values_of(self.factor)
        y = rows.y / slope
        if self.power != 1:
            usable = y > 0
            y = np.where(usable, y, np.median(y))
            slope = usable * slope * y ** (1 - self.power) / (self.power or 1)
            y = y**self.power if self.power else np.log(y)
        weights = rows.weights * slope**2
        if not (np.isfinite([y, weights]).all() and weights.any()):
            return None
        ends = {"low": inputs.min(axis=1), "high": inputs.max(axis=1)}
        features = list(range(len(inputs)))
        return replace(rows, inputs=inputs, y=y, weights=weights, features=features, **ends)

    def restore(self, formula: Expression) -> Expression:
        """A formula for the function, as a formula for the target."""
        inner = formula.substitute(self.inputs.__getitem__)
        rest = call("pow", inner, number(1 / self.power)) if self.power else call("exp", inner)
        return self._filled(call("mul", self.factor, rest))

    def _filled(self, part: Expression) -> Expression:
        return self.frame.substitute(lambda index: part if index == HOLE else variable(index))


class Reformulation:
    """One way to pose a problem afresh, which is taken with some `chance`."""

    name: ClassVar[str]
    chance: ClassVar[float]

    def apply(
        self, problem: Subproblem, simplifier: Simplifier, rng: np.random.Generator
    ) -> Subproblem | None:
        raise NotImplementedError


class TargetExponential(Reformulation):
    name = "target-exponential"
    chance = 0.15

    def apply(
        self, problem: Subproblem, simplifier: Simplifier, rng: np.random.Generator
    ) -> Subproblem | None:
        return problem.exponential()


class TargetPowers(Reformulation):
    """`1/y`, `y**2` or `log(y)` is often a plainer function than `y`."""

    name = "target-powers"
    chance = 0.5

    def apply(
        self, problem: Subproblem, simplifier: Simplifier, rng: np.random.Generator
    ) -> Subproblem | None:
        return problem.to_power(float(rng.choice(list(_POWERS), p=list(_POWERS.values()))))
