"""Description length: how much better a formula must fit to be worth each further node."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gp.formulas.data.sample import Sample
from gp.formulas.expression.tree import Expression

PER_NODE = 0.6
"""Nats for a number, an input, a sum or a product."""

_PER_FUNCTION = dict.fromkeys(("add", "sub", "mul"), PER_NODE)
_PER_FUNCTION |= dict.fromkeys(("div", "neg", "square", "sqrt"), 1.0)
_PER_FUNCTION |= dict.fromkeys(("sin", "cos", "tanh", "asin", "acos", "atan"), 4.5)
"""Some functions can pass for plainer ones, as 9000*cos(x) does for a square, so they cost more."""

_EASY_SIZE, _PER_FURTHER_NODE = 23, 1.0
"""Readers tire, so each node beyond this many costs more."""

MOST_NATS = 550.0
"""However many rows there are, a node must cut the loss by a share that a reader would notice."""

_RARE = 0.2
"""A constant's log loss for a class of one row in 20. For rarer ones, `MOST_NATS` is scaled up."""


@dataclass(frozen=True)
class Criterion:
    """Weighs loss against size.

    Attributes:
        nats: What the data pay for a fall in the loss: by a factor of e, or for log loss, by 1.
        floor: Losses under this are rounding, and count as equal.
        relative: Whether the loss is judged by its ratio, because the noise level is unknown.
        most_nats: A cap on `nats`, for choosing among sizes.
    """

    nats: float
    floor: float
    relative: bool
    most_nats: float = MOST_NATS

    @classmethod
    def of(cls, sample: Sample, evidence: float, precision: float) -> "Criterion":
        """For `evidence` independent rows, and predictions right to a share `precision`."""
        if sample.loss.spec == "log_loss":
            at_stake = sample.loss_of(sample.best_constant())
            return cls(evidence, 0.0, False, MOST_NATS * max(1.0, _RARE / at_stake))
        rounding = precision * np.sqrt(sample.mean(sample.y**2))
        floor = max(
            sample.loss_of(sample.y + rounding), sample.loss_of(sample.y - rounding), 1e-300
        )
        return cls(evidence * (1 if sample.loss.spec == "absolute_error" else 0.5), floor, True)

    def with_nats(self, nats: float) -> "Criterion":
        return replace(self, nats=min(nats, self.nats))

    def capped(self) -> "Criterion":
        return self.with_nats(self.most_nats)

    def length(self, loss: Any) -> Any:
        """The nats that the errors take."""
        return self.nats * (np.log(np.maximum(loss, self.floor)) if self.relative else loss)

    def slope(self, loss: float) -> float:
        return self.nats / max(loss, self.floor) if self.relative else self.nats

    def penalised(self, loss: Any, nats: Any) -> Any:
        """The loss that would take `nats` more."""
        if self.relative:
            return np.maximum(loss, self.floor) * np.exp(np.minimum(nats / self.nats, 200))
        return loss + nats / self.nats


def function_nats(name: str) -> float:
    return _PER_FUNCTION.get(name, 2.0)


def input_nats(choices: int) -> float:
    """For a use of one of so many columns."""
    return PER_NODE + math.log(max(choices / 10, 1))


def size_nats(size: Any) -> Any:
    return _PER_FURTHER_NODE * np.maximum(size - _EASY_SIZE, 0)


def formula_nats(formula: Expression, choices: int) -> float:
    own = formula.fold(
        lambda _: PER_NODE,
        lambda _: input_nats(choices),
        lambda function, *parts: function_nats(function.name) + sum(parts),
    )
    return float(own + size_nats(formula.size))


def wildness_nats(reach: Any, sample: Sample) -> Any:
    """For a formula that could go far beyond the targets, on some mix of inputs not yet seen."""
    usual = 20.0 if sample.loss.spec == "log_loss" else np.ptp(sample.y) or 1.0
    return 2.0 * np.log(np.clip(reach / (10.0 * usual), 1, 1e6))
