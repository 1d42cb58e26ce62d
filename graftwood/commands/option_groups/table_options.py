"""The options of every command that reads a table, and the account of how it was read."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evosearch.text import count
from graftwood.commands.console import aligned, say
from graftwood.commands.option_groups.model_options import Kind, ModelOptions
from graftwood.commands.option_groups.row_options import RowOptions
from graftwood.tables.options import Hints

if TYPE_CHECKING:
    from graftwood.tables.read import Table
    from graftwood.validation.examples import Examples
    from graftwood.validation.plan import Plan

TableFile = Annotated[
    str, typer.Argument(metavar="TABLE", help="CSV, TSV, gzip, Excel or Parquet; - reads a pipe.")
]
Target = Annotated[
    str, typer.Option("--target", "-t", metavar="COLUMN", help="The column to predict.")
]
_MOST_COLUMNS_LISTED = 40
_PLAIN = re.compile(r"numbers from \S+ to \S+(, decimal commas)?(; \S+ missing)?")


def _one(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def _many(metavar: str, text: str) -> Any:
    return _one(metavar, f"{text} Repeatable.")


def hint_options(
    separator: Annotated[str | None, _one("CHARACTER", "What stands between cells.")] = None,
    encoding: Annotated[str | None, _one("NAME", "If not UTF-8, UTF-16 or Windows-1252.")] = None,
    sheet: Annotated[str | None, _one("NAME", "The workbook's sheet.")] = None,
    decimal: Annotated[str | None, _one("MARK", "The decimal mark: . or ,")] = None,
    dates: Annotated[str | None, _one("ORDER", "day-first or month-first.")] = None,
    missing: Annotated[list[str] | None, _many("WORD", "Also means a missing value.")] = None,
    skip_line: Annotated[list[int] | None, _many("N", "No part of the table.")] = None,
    category: Annotated[list[str] | None, _many("COLUMN", "Read as categories.")] = None,
    keep: Annotated[list[str] | None, _many("COLUMN", "Not an identifier: use it.")] = None,
    ignore: Annotated[list[str] | None, _many("COLUMN", "Leave it out.")] = None,
) -> Hints:
    separator = "\t" if separator in ("\\t", "tab") else separator
    return Hints(**{name: value for name, value in locals().items() if value})


def read_task(
    source: str, target: str, choices: ModelOptions, hints: Hints, quiet: bool, columns: RowOptions
) -> tuple["Table", "Examples", Any]:
    """Read the table, choose an estimator for its target, and say how both went."""
    table, known = columns.read_table(source, target, hints)

    from sklearn.base import is_classifier
    from sklearn.utils.validation import has_fit_parameter

    from graftwood.tasks import as_target
    from graftwood.validation.examples import Examples

    if not quiet:
        _describe(table)
    model = choices.estimator_for(table.X, table.y, measured=bool(columns.sigma))
    if columns.sigma and not has_fit_parameter(model, "sigma"):
        raise ValueError(f"--sigma doesn't apply to a {type(model).__name__}. Use --model formula.")
    rows = Examples(table.X, as_target(table.y, model), table.lines, **known)
    if not quiet:
        if choices.kind == Kind.auto and is_classifier(model) and table.y.dtype.kind in "fi":
            say("The target's few values are taken as classes; --model formula fits numbers.")
        say("")
    return table, rows, model


def read_test(
    source: str,
    table: "Table",
    train: "Examples",
    model: Any,
    columns: RowOptions,
    hints: Hints,
    quiet: bool,
) -> "Plan":
    """Read a table to score on, with its cells spelled as those of the training table are."""
    from sklearn.base import is_classifier

    from graftwood.validation.plan import plan_with_test

    classes = train.y.unique().tolist() if is_classifier(model) else None
    try:  # Lines to skip are those of the training file.
        test, remarks = columns.read_more(
            source, table.schema, classes, replace(hints, skip_line=())
        )
    except ValueError as error:
        raise ValueError(f"In the test table: {error}") from None
    if not (plan := plan_with_test(train, test)).test:
        raise ValueError("Every row of the test table is in the training table too.")
    for remark in [] if quiet else [*(f"In the test table: {r}" for r in remarks), *plan.remarks]:
        say(remark)
    return plan


def _describe(table: "Table") -> None:
    say(f"Read {count(len(table.y), 'row')} from {table.form}.")
    readings = dict(table.readings)
    readings[table.schema.target] = f"the target: {readings[table.schema.target]}"
    plain = []
    if len(readings) > _MOST_COLUMNS_LISTED:
        plain = [name for name, reading in readings.items() if _PLAIN.fullmatch(reading)]
    for name in plain:
        del readings[name]
    for line in aligned([[name[:40], reading] for name, reading in readings.items()]):
        say(f"  {line}")
    if plain:
        say(f"  and {count(len(plain), 'column')} of numbers")
    for remark in table.remarks:
        say(remark)
