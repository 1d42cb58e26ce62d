"""Constraints: what a formula must obey, beside fitting. The search and finishing both ask them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gp.formulas.data.sample import Sample
from gp.formulas.expression.poles import range_width_of
from gp.formulas.expression.tree import Expression, formula_at
from gp.formulas.objective.fitter import MARGIN
from gp.formulas.objective.losses import Floats
from gp.population import Population

_NEAR_POLE = 8.0
"""Nats for a pole that is outside the inputs' ranges, but within their margin."""

_TAME_RANGES, _WILDEST, _PER_LOG_RANGE = 10.0, 1e6, 2.0
"""A formula may span so many times the target's range for free, on mixes of inputs not yet seen.
Beyond that, each factor of e costs so many nats."""


@dataclass(frozen=True)
class Candidates:
    """A generation's trees, as the kernels scored them.

    Attributes:
        promising: Which fit well enough to be worth a check.
        widths: For those, a bound on the width of their range, or infinity if there may be a pole.
    """

    trees: Population
    promising: NDArray[np.bool_]
    widths: Floats


class Constraint:
    """Gives a formula a price in nats, which is infinite if the formula breaks the constraint.

    The formula is in the units of the `sample` that comes with it.
    """

    binds_exact_formulas = True

    def nats(self, formula: Expression, sample: Sample) -> float:
        raise NotImplementedError

    def screen(self, candidates: Candidates, sample: Sample) -> Floats:
        """The price of each tree in a generation. Override this with a quicker estimate."""
        trees, nats = candidates.trees, np.zeros(len(candidates.trees))
        for index in np.flatnonzero(candidates.promising):
            nats[index] = self.nats(formula_at(trees, index), sample)
        return nats


class Bounded(Constraint):
    """No pole or gap within the inputs' ranges, and no wild values, by interval arithmetic."""

    binds_exact_formulas = False

    def nats(self, formula: Expression, sample: Sample) -> float:
        if math.isfinite(widths := range_width_of(formula, *sample.widened(MARGIN))):
            return float(_wildness(widths, sample))
        return _NEAR_POLE + float(
            _wildness(range_width_of(formula, sample.low, sample.high), sample)
        )

    def screen(self, candidates: Candidates, sample: Sample) -> Floats:
        return _wildness(candidates.widths, sample)


def total_nats(
    constraints: Sequence[Constraint], formula: Expression, sample: Sample, exact: bool
) -> float:
    binding = (one for one in constraints if one.binds_exact_formulas or not exact)
    return sum(one.nats(formula, sample) for one in binding)


def _wildness(widths: Any, sample: Sample) -> Any:
    ranges = widths / (_TAME_RANGES * sample.loss.usual_range(sample.y))
    return np.where(np.isinf(widths), np.inf, _PER_LOG_RANGE * np.log(np.clip(ranges, 1, _WILDEST)))
