"""Saying why a formula has no value on some rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gp.formulas.expression.tree import Expression
from gp.formulas.objective.losses import Floats
from gp.numeric.primitives import Function


def causes(formula: Expression, inputs: Mapping[int, tuple[str, Floats]]) -> list[str]:
    """The gaps and operations at fault, given each input's column name and values on those rows."""
    found = []

    def on_input(index: int) -> Floats:
        name, values = inputs[index]
        if np.isnan(values).any():
            found.append(f"column {name!r} has a gap, and had none in training")
        return values

    def on_call(function: Function, *arguments: Any) -> Any:
        result = function(*arguments)
        if (np.isfinite(sum(0 * argument for argument in arguments)) & ~np.isfinite(result)).any():
            found.append(f"{function.name} is outside its domain or overflows")
        return result

    with np.errstate(all="ignore"):
        formula.fold(np.float64, on_input, on_call)
    return found
