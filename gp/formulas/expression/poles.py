"""Proving that a formula has no pole or gap while its inputs stay within their ranges."""

import numpy as np

from gp.formulas.expression.tree import Expression
from gp.formulas.objective.losses import Floats
from gp.numeric.intervals import Range
from gp.numeric.primitives import Function

_MOST_BOXES, _MOST_SPLITS = 2048, 24
"""A true pole never clears, so the subdivision needs an end. Past these, doubt counts as a pole."""


def range_width_of(formula: Expression, low: Floats, high: Floats) -> float:
    """A bound on the width of the formula's range, or infinity if it may be undefined somewhere.

    Interval arithmetic overestimates when an input occurs twice, so boxes in doubt are bisected.
    """
    lows, highs, least, most = low[:, None], high[:, None], np.inf, -np.inf
    suspects: list[int] = []
    for split in range(_MOST_SPLITS):
        bottom, top = np.broadcast_arrays(*bounds_of(formula, lows, highs), lows[:1].sum(axis=0))[
            :2
        ]
        clear = np.isfinite(bottom) & np.isfinite(top)
        least, most = bottom[clear].min(initial=least), top[clear].max(initial=most)
        if clear.all():
            return float(most - least)
        suspects = suspects or _suspects(formula, lows, highs)
        if not suspects or (~clear).sum() > _MOST_BOXES:
            break
        lows, highs = np.tile(lows[:, ~clear], 2), np.tile(highs[:, ~clear], 2)
        index, half = suspects[split % len(suspects)], lows.shape[1] // 2
        middle = (lows[index, :half] + highs[index, :half]) / 2
        highs[index, :half] = lows[index, half:] = middle
    return np.inf


def _suspects(formula: Expression, lows: Floats, highs: Floats) -> list[int]:
    """Inputs that occur twice in the smallest doubtful parts, if each such part has some."""
    doubtful = [
        part for part in formula.arguments if not np.isfinite(bounds_of(part, lows, highs)).all()
    ]
    if doubtful:
        found = [_suspects(part, lows, highs) for part in doubtful]
        return sorted(set().union(*found)) if all(found) else []
    part = formula.arguments[-1] if formula.name == "div" else formula
    uses = [node.index for node in part.walk() if node.index is not None]
    return part.inputs() if len(set(uses)) < len(uses) else []


def bounds_of(formula: Expression, lows: Floats, highs: Floats) -> Range:
    zero = np.zeros(lows.shape[1])
    with np.errstate(all="ignore"):
        return formula.fold(
            lambda c: (zero + c, zero + c), lambda i: (lows[i], highs[i]), Function.over
        )
