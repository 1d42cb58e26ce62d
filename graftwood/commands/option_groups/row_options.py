"""The options that say more about a table's rows: their weights, error bars, groups and times."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evosearch.text import quote
from graftwood.tables.options import Hints

if TYPE_CHECKING:
    import pandas as pd

    from evosearch.learning.description import ColumnDescription
    from graftwood.tables.read import Table
    from graftwood.tables.schema import Schema
    from graftwood.validation.examples import Examples

_FIELDS = {"weight": "sample_weight", "sigma": "sigma", "group": "groups", "time": "times"}
_USES = {"weight": "weights", "sigma": "error bars", "group": "groups"}


def _column(name: str, text: str) -> Any:
    return typer.Option(name, metavar="COLUMN", help=text)


@dataclass
class RowOptions:
    weight: Annotated[str | None, _column("--weight", "How much each row counts.")] = None
    sigma: Annotated[
        str | None, _column("--sigma", "The target's error bars: one standard deviation.")
    ] = None
    group: Annotated[
        str | None, _column("--group", "Never split the rows that share a value of this.")
    ] = None
    time: Annotated[
        str | None, _column("--time", "Learn from earlier rows, and score on later ones.")
    ] = None

    @property
    def named(self) -> dict[str, str]:
        return {option: name for option, name in vars(self).items() if name is not None}

    def read_table(self, source: str, target: str, hints: Hints) -> tuple["Table", dict[str, Any]]:
        """The table without these columns, but for a time that is an input, and their values."""
        from graftwood.tables.names import fold_name, locate
        from graftwood.tables.read import read_table

        folded = set(map(fold_name, self.named.values()))
        ignored = [name for name in hints.ignore if fold_name(name) not in folded]
        keep = [*hints.keep, *self.named.values()]
        table = read_table(source, target, replace(hints, ignore=ignored, keep=keep))
        labels, columns = list(table.readings), {c.name: c for c in table.schema.columns}
        values, dropped = {}, set()
        for option, name in self.named.items():
            if (label := labels[locate([name], labels)[0]]) not in columns:
                why = "the target" if label == table.schema.target else "empty"
                raise ValueError(f"--{option} names {quote(label)}, which is {why}.")
            values[_FIELDS[option]] = _checked(option, columns[label], table.X[label], table)
            if option in _USES or fold_name(name) in map(fold_name, hints.ignore):
                table.readings[label] = f"the {_USES.get(option, 'times')}: {table.readings[label]}"
                dropped.add(label)
        if dropped:
            table.X = table.X.drop(columns=list(dropped))
            table.schema.columns = [c for c in table.schema.columns if c.name not in dropped]
        if not table.schema.columns:
            raise ValueError("No column is left to learn from.")
        return table, values

    def read_more(
        self,
        source: str,
        schema: "Schema",
        classes: Any,
        hints: Hints,
        named: bool = True,
        needed: Any = None,
    ) -> tuple["Examples", list[str]]:
        """Other labelled rows for a model, with their weights and error bars, and remarks."""
        from graftwood.tables.labelled import read_labelled
        from graftwood.validation.examples import Examples

        wanted = {key: name for key, name in self.named.items() if key in ("weight", "sigma")}
        table = read_labelled(source, schema, classes, hints, list(wanted.values()), named, needed)
        values = {_FIELDS[o]: _checked(o, *table.others[name], table) for o, name in wanted.items()}
        X = table.X if named else table.X.set_axis(range(table.X.shape[1]), axis=1)
        return Examples(X, table.y, table.lines, **values), table.remarks


def _checked(option: str, column: "ColumnDescription", cells: "pd.Series", table: Any) -> Any:
    import numpy as np

    from evosearch.learning.columns import as_numbers

    if option == "group":
        return cells.to_numpy()
    name = quote(column.name)
    if column.kind == "category" or (column.kind == "time" and option != "time"):
        wanted = "dates or numbers" if option == "time" else "numbers"
        raise ValueError(f"--{option} needs a column of {wanted}, which {name} is not.")
    numbers = as_numbers(cells, column.name)
    if option == "time":
        return numbers
    if option == "sigma" and column.unit == "%":
        raise ValueError(
            f"Column {name} holds percentages, which could be of the target's value or in its "
            "units. Write the error bars as plain numbers, in the units that the target is read in."
        )
    if (bad := ~(numbers > 0 if option == "sigma" else numbers >= 0)).any() or not numbers.any():
        row = int(bad.argmax())
        found = "nothing" if np.isnan(numbers[row]) else f"{numbers[row]:g}"
        needed = (
            "An error bar must be above 0"
            if option == "sigma"
            else "Weights must be 0 or more, and not all 0"
        )
        raise ValueError(f"{needed}, but column {name} has {found} in line {table.lines[row]}.")
    return numbers
