"""A model as the source of a Python module that needs only NumPy and pandas."""

from collections.abc import Sequence

from gp.formulas.data.features import Feature
from gp.formulas.export.text import infix
from gp.formulas.expression.tree import Expression
from gp.numeric.primitives import BUILT_IN, Function

_NUMBERS = {
    "number": "pd.to_numeric({})",
    "time": '(pd.to_datetime({}, utc=True) - pd.Timestamp(0, unit="s", tz="UTC"))'
    ".dt.total_seconds()",
    "duration": "pd.to_timedelta({}).dt.total_seconds()",
}

_AS_CATEGORY = (
    "lambda c: c if isinstance(c, (int, float, np.number)) and abs(c) < np.inf else str(c)"
)
"""The number 1 and the text "1" are different categories."""

_MODULE = '''"""A model found by Graftwood."""

import numpy as np
import pandas as pd
from numpy import pi, sqrt


def formulas(table{functions}):
    """The formulas' values, a column for each, and NaN where one is undefined."""
    table = pd.DataFrame(table)
{inputs}
    with np.errstate(all="ignore"):
        values = [
{formulas}
        ]
    values = np.column_stack([np.broadcast_to(value, len(table)) for value in values])
    return np.where(np.isfinite(values), values, np.nan)


def predict(table{functions}):
    values = formulas(table{functions})
{ending}
'''


def module(
    formulas: Sequence[Expression],
    features: Sequence[Feature],
    names: Sequence[str] | None,
    ending: Sequence[str],
) -> str:
    """`ending` is the lines that turn `values` into what `predict` returns."""
    used = sorted({index for formula in formulas for index in formula.inputs()})
    called = {node.name for formula in formulas for node in formula.walk() if node.function}
    own = [_own_name(name) for name in sorted(called - set(BUILT_IN))]
    lines = [f"x{index} = {_input(features[index], names)}" for index in used]
    lines += [f"{name} = lambda *xs, f={name}: 1.0 * f(*map(np.copy, xs))" for name in own]
    return _MODULE.format(
        functions="".join(f", {name}" for name in own),
        inputs="\n".join(f"    {line}" for line in lines),
        formulas="\n".join(f"            {infix(f, 'x{}'.format, _function)}," for f in formulas),
        ending="\n".join(f"    {line}" for line in ending),
    )


def _own_name(name: str) -> str:
    """A user's function is an argument, and must not hide a name that the module uses."""
    return f"{name}_function"


def _function(function: Function) -> str:
    if function.name not in BUILT_IN:
        return _own_name(function.name)
    return "sqrt" if function.name == "sqrt" else f"np.{function.apply.__name__}"


def _input(feature: Feature, names: Sequence[str] | None) -> str:
    index = feature.column
    column = f"table.iloc[:, {index}]" if names is None else f"table[{names[index]!r}]"
    if feature.kind == "missing":
        return f"{column}.isna().to_numpy(float)"
    if feature.kind == "equals":
        cells = f"{column}.astype(object)"
        if isinstance(feature.value, str):
            cells += f".map({_AS_CATEGORY}, na_action='ignore')"
        return f"{cells}.isin([{feature.value!r}]).to_numpy(float)"
    fill = "np.nan" if feature.value is None else repr(feature.value)
    return f"{_NUMBERS[feature.kind].format(column)}.to_numpy(float, na_value={fill})"
