"""The front of size against accuracy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from evosearch.pareto import pareto_front
from gp.formulas.expression.tree import Expression
from gp.formulas.finishing.presenting import Finished
from gp.formulas.finishing.uncertainty import Estimate

_MOST_JOINT_ENTRIES = 64


@dataclass(frozen=True)
class Entry:
    """A model on the front. Pass it to the estimator's `use` to make it the model.

    Attributes:
        size: Nodes in its formulas.
        error: Its mean loss on the training rows: by default, the mean squared error.
        formulas: One for each output.
        deviance: Its misfit under the noise model, less any strays. With `sigma`, this is χ².
        nats: How much longer its description is than that of the entry chosen at first.
    """

    size: int
    error: float
    formulas: tuple[Expression, ...] = field(repr=False)
    text: str = ""
    deviance: float | None = None
    nats: float | None = None
    estimates: tuple[Estimate | None, ...] = field(default=(), repr=False, compare=False)

    @property
    def relative_likelihood(self) -> float | None:
        """How likely it is, given the rows, beside the entry chosen at first: 0.01 is 1 to 100."""
        return None if self.nats is None else math.exp(-self.nats)

    def __str__(self) -> str:
        return self.text


class Front(NamedTuple):
    """One output's formulas by rising size, their errors on the whole table, and the best."""

    finished: list[Finished]
    errors: list[float]
    chosen: int

    @property
    def formulas(self) -> list[Expression]:
        return [one.formula for one in self.finished]


def front_of(found: Sequence[Finished], errors: Sequence[float], by_error: bool) -> Front:
    """The first of `found` is the best. Accuracy is `errors`, or else the noise model's misfit."""
    sizes = np.array([one.formula.size for one in found])
    accuracy = np.array(errors if by_error else [one.misfit for one in found])
    # A formula that is smaller and closer than the best, yet less likely, is a fluke.
    flukes = (sizes <= sizes[0]) & ((accuracy <= accuracy[0]) | (sizes == sizes[0]))
    accuracy = np.where(flukes & (np.arange(len(found)) > 0), np.inf, np.minimum(accuracy, 1e300))
    kept = {*pareto_front(sizes, accuracy), *(at for at, one in enumerate(found) if one.pinned)}
    order = sorted(
        (at for at in kept if math.isfinite(errors[at]) or not at), key=lambda at: (sizes[at], at)
    )
    return Front([found[at] for at in order], [errors[at] for at in order], order.index(0))


def joint_choices(fronts: Sequence[Front]) -> tuple[list[tuple[int, ...]], int]:
    """For several outputs: a choice from each front, from smallest to largest, and the default.

    From the default outwards, each step changes the one output that trades size for error best.
    """
    default = tuple(front.chosen for front in fronts)

    def walk(direction: int) -> list[tuple[int, ...]]:
        path, choice = [], list(default)
        while rates := {
            k: _gain_per_node(front, min(choice[k], choice[k] + direction))
            for k, front in enumerate(fronts)
            if 0 <= choice[k] + direction < len(front.formulas)
        }:
            choice[max(rates, key=lambda k: direction * rates[k])] += direction
            path.append(tuple(choice))
        return path

    smaller, larger = walk(-1), walk(1)
    stride = -(-(len(smaller) + len(larger)) // _MOST_JOINT_ENTRIES) or 1
    smaller = smaller[::-1][::stride]
    return [*smaller, default, *larger[::stride]], len(smaller)


def _gain_per_node(front: Front, index: int) -> float:
    nodes = front.formulas[index + 1].size - front.formulas[index].size
    return (front.errors[index] - front.errors[index + 1]) / max(nodes, 1)
