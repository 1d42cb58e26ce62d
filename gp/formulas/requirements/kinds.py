"""The requirements. Each has a proof for finished formulas, and a quick test for a generation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gp.formulas.data.sample import Sample
from gp.formulas.expression.tree import Expression, formula_at
from gp.formulas.objective.losses import Floats
from gp.formulas.requirements.proofs import is_monotonic, is_never_negative
from gp.population import Population

Flags = NDArray[np.bool_]
Outputs = Callable[[Floats], Floats]
"""From some points, with a row for each input, to a row of values for each tree."""

_PROBES, _LINES = 96, 8
_ROUNDING = 1e-5
"""The search's constants are good to this share of the target's range."""


@dataclass(frozen=True)
class Requirement:
    """It is on formulas over `sample`'s inputs, in the table's units. `text` is for errors."""

    text: str
    sample: Sample

    def holds(self, formula: Expression) -> bool:
        raise NotImplementedError

    def plainly_broken(self, trees: Population, outputs: Outputs) -> Flags:
        """Which trees are seen to break it. The rest may yet fail the proof."""
        raise NotImplementedError

    def _probes(self, count: int) -> Floats:
        """Corners of the inputs' box, and rows."""
        sample, rng = self.sample, np.random.default_rng(0)
        at_top = rng.random((len(sample.low), count // 2)) < 0.5
        corners = np.where(at_top, sample.high[:, None], sample.low[:, None])
        return np.hstack([corners, sample.inputs[:, : count // 2]])


@dataclass(frozen=True)
class Positive(Requirement):
    def holds(self, formula: Expression) -> bool:
        return is_never_negative(formula, self.sample.low, self.sample.high)

    def plainly_broken(self, trees: Population, outputs: Outputs) -> Flags:
        least = outputs(self._points).min(axis=1)
        return np.asarray(~(least >= -_ROUNDING * np.ptp(self.sample.y)))

    @cached_property
    def _points(self) -> Floats:
        return self._probes(_PROBES)


@dataclass(frozen=True)
class Monotonic(Requirement):
    """In one input. A `sign` of 0 says that the formula must not depend on it."""

    index: int
    sign: int

    def holds(self, formula: Expression) -> bool:
        if not self.sign or self.index not in formula.inputs():
            return self.index not in formula.inputs()
        return is_monotonic(formula, self.index, self.sign, self.sample.low, self.sample.high)

    def plainly_broken(self, trees: Population, outputs: Outputs) -> Flags:
        uses = _counts(trees, [trees.language.first_argument + self.index]) > 0
        if not (self.sign and uses.any()):
            return uses
        values = self.sign * outputs(self._points).reshape(len(trees), -1, len(self._steps))
        falls = (np.maximum.accumulate(values, axis=2) - values).max(axis=(1, 2))
        return uses & ~(falls <= _ROUNDING * np.ptp(self.sample.y))

    @cached_property
    def _steps(self) -> Floats:
        """Even steps along the input, and as many where its rows are."""
        sample, index = self.sample, self.index
        shares = np.linspace(0, 1, _PROBES // (2 if len(sample.inputs) == 1 else _LINES))
        even = sample.low[index] + shares * (sample.high[index] - sample.low[index])
        if np.isin(sample.inputs[index], (0, 1)).all():
            return np.array([0.0, 1.0])
        return np.union1d(even, np.quantile(sample.inputs[index], shares))

    @cached_property
    def _points(self) -> Floats:
        lines = self._probes(_LINES)[:, : 1 if len(self.sample.inputs) == 1 else None]
        points = np.repeat(lines, len(self._steps), axis=1)
        points[self.index] = np.tile(self._steps, lines.shape[1])
        return points


@dataclass(frozen=True)
class Required(Requirement):
    """One of `inputs`, which come from one column, must appear."""

    inputs: Sequence[int]

    def holds(self, formula: Expression) -> bool:
        return not set(self.inputs).isdisjoint(formula.inputs())

    def plainly_broken(self, trees: Population, outputs: Outputs) -> Flags:
        first = trees.language.first_argument
        return np.asarray(_counts(trees, [first + index for index in self.inputs]) == 0)


@dataclass(frozen=True)
class Nesting(Requirement):
    """Inside the function `outer`, the function `inner` may be nested at most `most` deep."""

    outer: str
    inner: str
    most: int

    def holds(self, formula: Expression) -> bool:
        return all(
            max(map(self._depth, node.arguments)) <= self.most
            for node in formula.walk()
            if node.name == self.outer
        )

    def plainly_broken(self, trees: Population, outputs: Outputs) -> Flags:
        nodes = trees.language.nodes
        outer, inner = (
            _counts(trees, [code for code in range(1, len(nodes)) if nodes[code].name == name])
            for name in (self.outer, self.inner)
        )
        broken = (outer > 0) & (inner > self.most + (self.outer == self.inner))
        broken[broken] = [not self.holds(formula_at(trees, at)) for at in np.flatnonzero(broken)]
        return np.asarray(broken)

    def _depth(self, formula: Expression) -> int:
        return (formula.name == self.inner) + max(map(self._depth, formula.arguments), default=0)


def _counts(trees: Population, wanted: Sequence[int]) -> NDArray[np.int64]:
    codes, _, starts = trees.forest
    return np.add.reduceat(np.isin(codes, wanted), starts[:-1], dtype=np.int64)
