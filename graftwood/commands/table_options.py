"""The options of every command that reads a table, and the account of how it was read."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

from graftwood.commands.console import aligned, say
from graftwood.tables.hints import Hints
from graftwood.words import count

if TYPE_CHECKING:
    import pandas as pd

    from evosearch.learning.model import ReadableModel
    from graftwood.tables.training import Table


class ModelKind(StrEnum):
    auto = "auto"
    formula = "formula"
    rules = "rules"
    classifier = "classifier"


TableFile = Annotated[
    str, typer.Argument(metavar="TABLE", help="CSV, TSV, gzip, Excel or Parquet; - reads a pipe.")
]
Target = Annotated[
    str, typer.Option("--target", "-t", metavar="COLUMN", help="The column to predict.")
]
Kind = Annotated[
    ModelKind,
    typer.Option(
        "--model",
        metavar="KIND",
        help="formula for numbers, rules for classes, or classifier for a formula per class. "
        "auto chooses between the first two.",
    ),
]

_HINTS: dict[str, tuple[Any, str, str]] = {
    "separator": (str, "CHARACTER", "What stands between cells."),
    "encoding": (str, "NAME", "If it is not UTF-8, UTF-16 or Windows-1252."),
    "sheet": (str, "NAME", "The workbook's sheet."),
    "decimal": (str, "MARK", "The decimal mark: . or ,"),
    "dates": (str, "ORDER", "day-first or month-first."),
    "missing": (list[str], "WORD", "Also means a missing value. Repeatable."),
    "skip_line": (list[int], "N", "A line that is no part of the table. Repeatable."),
    "category": (list[str], "COLUMN", "Read as categories, as spelled. Repeatable."),
    "keep": (list[str], "COLUMN", "Use it though it looks like an identifier. Repeatable."),
    "ignore": (list[str], "COLUMN", "Leave it out. Repeatable."),
}
_MOST_COLUMNS_LISTED = 40


def takes_hints(*without: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command one option for each field of `Hints`, in place of its `hints` parameter."""
    options = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                kind | None, typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=text)
            ],
        )
        for name, (kind, metavar, text) in _HINTS.items()
        if name not in without
    ]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def run(**arguments: Any) -> None:
            given = {o.name: value for o in options if (value := arguments.pop(o.name))}
            if given.get("separator") in ("\\t", "tab"):
                given["separator"] = "\t"
            command(**arguments, hints=Hints(**given))

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "hints"]
        run.__signature__ = inspect.Signature([*own, *options])  # type: ignore[attr-defined]
        return run

    return decorate


def read_task(
    source: str, target: str, kind: ModelKind, hints: Hints, quiet: bool
) -> tuple["Table", "pd.Series", "ReadableModel"]:
    """Read the table, choose an estimator for its target, and say how both went."""
    from graftwood.tables.training import read_table

    table = read_table(source, target, hints)

    from sklearn.base import is_classifier

    from graftwood.tasks import as_target, choose_model

    model = choose_model(table.y, kind)
    y = as_target(table.y, model)
    if not quiet:
        _describe(table)
        if kind == ModelKind.auto and is_classifier(model) and table.y.dtype.kind == "f":
            say("The target's few values are taken as classes; --model formula fits numbers.")
        say("")
    return table, y, model


def _describe(table: "Table") -> None:
    say(f"Read {count(len(table.y), 'row')} from {table.form}.")
    readings = dict(table.readings)
    readings[table.schema.target] = f"the target: {readings[table.schema.target]}"
    plain = []
    if len(readings) > _MOST_COLUMNS_LISTED:
        plain = [name for name, reading in readings.items() if reading.startswith("numbers")]
    for name in plain:
        del readings[name]
    for line in aligned([[name[:40], reading] for name, reading in readings.items()]):
        say(f"  {line}")
    if plain:
        say(f"  and {count(len(plain), 'column')} of numbers")
    for remark in table.remarks:
        say(remark)
