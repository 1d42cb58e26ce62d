"""Bringing columns of extreme size or offset within reach of float32, and formulas back again.

Ordinary columns are left alone, so a law keeps its own constants and the search counts true sizes.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from gp.formulas.data.sample import Sample
from gp.formulas.expression.tree import Expression, call, number, variable
from gp.formulas.objective.losses import Floats

_SMALLEST, _LARGEST = 1e-3, 1e5
"""Columns of these sizes can be raised to a few powers and multiplied within float32's range."""

_MOST_OFFSET = 300
"""In spans. Further from 0, float32 would keep too few digits of a column's differences."""


def _shift(low: float, high: float) -> float:
    """0, or for values that are close together far from it, the roundest number near them."""
    span = high - low
    if span == 0 or min(abs(low), abs(high)) < _MOST_OFFSET * span:
        return 0.0
    rounded = (float(f"{low:.{digits}g}") for digits in range(1, 18))
    return next(near for near in rounded if low - 3 * span <= near <= high + 3 * span)


def _scale(values: Floats) -> float:
    """1, or for values of extreme size, a power of ten."""
    size = float(np.mean(abs(values)))
    return (
        1.0
        if size == 0 or _SMALLEST < size < _LARGEST
        else float(f"1e{math.floor(math.log10(size))}")
    )


@dataclass(frozen=True)
class Rescaling:
    """A value in the table is `shift + scale * value` in the search. The target comes last."""

    shifts: Floats
    scales: Floats

    @classmethod
    def of(cls, sample: Sample) -> "Rescaling":
        ends = [*zip(sample.low, sample.high, strict=True), (sample.y.min(), sample.y.max())]
        shifts = np.array([_shift(low, high) for low, high in ends])
        rows = zip([*sample.inputs, sample.y], shifts, strict=True)
        scales = np.array([_scale(values - shift) for values, shift in rows])
        if not sample.loss.rescalable:
            shifts[-1], scales[-1] = 0.0, 1.0
        return cls(shifts, scales)

    def shifts_alone(self) -> "Rescaling":
        return Rescaling(self.shifts, np.ones_like(self.scales))

    def scales_alone(self) -> "Rescaling":
        return Rescaling(np.zeros_like(self.shifts), self.scales)

    def apply(self, sample: Sample) -> Sample:
        shifts, scales = self.shifts[:-1], self.scales[:-1]
        same = not shifts.any() and (scales == 1).all()
        return replace(
            sample,
            inputs=sample.inputs if same else (sample.inputs - shifts[:, None]) / scales[:, None],
            y=(sample.y - self.shifts[-1]) / self.scales[-1],
            low=(sample.low - shifts) / scales,
            high=(sample.high - shifts) / scales,
            loss=replace(sample.loss, width=sample.loss.width / self.scales[-1]),
        )

    def to_table(self, formula: Expression) -> Expression:
        def measured(index: int) -> Expression:
            moved = _affine(variable(index), 1.0, -self.shifts[index])
            return _affine(moved, 1 / self.scales[index], 0.0)

        return _affine(formula.substitute(measured), self.scales[-1], self.shifts[-1])

    def to_search(self, formula: Expression) -> Expression:
        inner = formula.substitute(lambda i: _affine(variable(i), self.scales[i], self.shifts[i]))
        return _affine(inner, 1 / self.scales[-1], -self.shifts[-1] / self.scales[-1])


def _affine(formula: Expression, scale: float, shift: float) -> Expression:
    if formula.value is not None:
        return number(formula.value * scale + shift)
    scaled = formula if scale == 1 else call("mul", number(scale), formula)
    return call("add", scaled, number(shift)) if shift else scaled
