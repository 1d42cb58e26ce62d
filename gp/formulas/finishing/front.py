"""The front of size against error, and the default choice from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from evosearch.pareto import pareto_front
from gp.formulas.expression.tree import Expression
from gp.formulas.finishing.polishing import Polished
from gp.formulas.objective.criterion import Criterion

_CHANCE = 3.5
"""To show that there is any pattern at all, some formula must pay its nats this many times over.
A search of millions of formulas finds some that fit noise well enough to pay them once."""

_OUTLIERS, _DOUBT = 4, 0.85
"""Most of what a formula gains on its few best rows is discounted: they may be slips of the pen."""


@dataclass(frozen=True)
class Entry:
    """A model on the front. Pass it to the estimator's `use` to make it the model.

    Attributes:
        size: Nodes in its formulas.
        error: Its mean loss on the training rows: by default, the mean squared error.
        formulas: One for each output.
    """

    size: int
    error: float
    formulas: tuple[Expression, ...] = field(repr=False)
    text: str = ""

    def __str__(self) -> str:
        return self.text


class Front(NamedTuple):
    """One output's formulas, each more accurate than all smaller ones, and which is chosen."""

    formulas: list[Expression]
    errors: list[float]
    chosen: int


def front_of(found: Sequence[Polished], errors: Sequence[float], criterion: Criterion) -> Front:
    """`found` starts with the constant. `errors` are on the whole table."""
    kept: list[tuple[Polished, float]] = []
    for index in pareto_front([one.formula.size for one in found], errors):
        kept.append((found[index], errors[index]))
        if found[index].exact or errors[index] <= criterion.floor:
            break
    candidates = [one for one, _ in kept]
    chosen = len(kept) - 1 if candidates[-1].exact else _choice(candidates, found[0], criterion)
    return Front([one.formula for one in candidates], [error for _, error in kept], chosen)


def _choice(candidates: Sequence[Polished], constant: Polished, criterion: Criterion) -> int:
    """Go up the front, to each formula whose gain pays for its further nats."""
    if all(_profit(constant, one, criterion, _CHANCE) <= 0 for one in candidates):
        return 0
    chosen, capped = 0, criterion.capped()
    # Where little is left unexplained there may be a true law, which another term would spoil.
    unexplained = candidates[-1].losses.sum() / constant.losses.sum()
    price = float(np.interp(-np.log10(unexplained + 1e-300), (1.3, 2.3), (1.0, 3.0)))
    for index, one in enumerate(candidates):
        if _profit(candidates[chosen], one, capped, price) > 0:
            chosen = index
    return chosen


def _profit(smaller: Polished, larger: Polished, criterion: Criterion, price: float) -> float:
    gains = smaller.losses - larger.losses
    few = min(_OUTLIERS, len(gains) // 30)
    doubtful = _DOUBT * np.partition(-gains, few)[:few].clip(max=0).sum()
    gain = criterion.length(smaller.losses.sum()) - criterion.length(larger.losses.sum() - doubtful)
    return float(gain - price * (larger.nats - smaller.nats))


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
    stride = -(-(len(smaller) + len(larger)) // 64) or 1
    smaller = smaller[::-1][::stride]
    return [*smaller, default, *larger[::stride]], len(smaller)


def _gain_per_node(front: Front, index: int) -> float:
    nodes = front.formulas[index + 1].size - front.formulas[index].size
    return (front.errors[index] - front.errors[index + 1]) / nodes
