"""The options that are particular to rule lists and scorecards."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from evosearch.text import quote, some

if TYPE_CHECKING:
    import pandas as pd

Balanced = Annotated[
    bool, typer.Option("--balanced", help="Predict as if each class were equally common.")
]
Cost = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[CLASS=]N",
        help="Missing a row of this class, or of the rarest, costs N times as much. Repeatable.",
    ),
]
MinPrecision = Annotated[
    str | None,
    typer.Option(
        metavar="[CLASS=]SHARE",
        help="Flag as many rows of this class, or of the rarest, as keep this share right.",
    ),
]
Monotonic = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN=up|down",
        help="The prediction may only rise, or only fall, with this column. Repeatable.",
    ),
]

_DIRECTIONS = {"up": 1, "1": 1, "+1": 1, "down": -1, "-1": -1}


def operating_point(
    y: "pd.Series", balanced: bool, cost: list[str] | None, min_precision: str | None
) -> list[tuple[str, str, Any]]:
    """Each of these options with its parameter and value. `y` is as the model takes it."""
    if balanced + bool(cost) + bool(min_precision) > 1:
        raise ValueError("--balanced, --cost and --min-precision each set the cut-off: give one.")
    costs = dict(_for_class("--cost", each, y) for each in cost or ())
    precision = dict([_for_class("--min-precision", min_precision, y)] if min_precision else ())
    if any(share > 1 for share in precision.values()):
        raise ValueError("--min-precision is a share up to 1, such as 0.3 or 30%.")
    return [
        ("--balanced", "class_weight", balanced and "balanced"),
        ("--cost", "class_weight", costs),
        ("--min-precision", "min_precision", precision),
    ]


def directions(given: list[str] | None, names: list[str]) -> dict[str, int]:
    from graftwood.tables.names import locate

    found = {}
    for text in given or ():
        name, _, word = text.rpartition("=")
        if not name or word.strip().lower() not in _DIRECTIONS:
            raise ValueError(f"--monotonic takes COLUMN=up or COLUMN=down, not {quote(text)}.")
        found[names[locate([name.strip()], names)[0]]] = _DIRECTIONS[word.strip().lower()]
    return found


def _for_class(option: str, text: str, y: "pd.Series") -> tuple[Any, float]:
    from evosearch.learning.cells.spelling import category_matcher
    from gabil.model.operating_point import rarest

    name, _, amount = text.rpartition("=")
    try:
        number = float(amount.removesuffix("%")) / (100 if amount.endswith("%") else 1)
    except ValueError:
        number = 0.0
    if not 0 < number < float("inf"):
        raise ValueError(f"{option} takes a number above 0, or CLASS=number, not {quote(text)}.")
    counts = y.value_counts().sort_index()
    classes = counts.index.tolist()
    if not name:
        return classes[rarest(counts.to_numpy(float))], number
    if (label := category_matcher(classes, "folded", ())(name)) not in classes:
        raise ValueError(f"{option} names {quote(name)}, but the classes are {some(classes)}.")
    return label, number
