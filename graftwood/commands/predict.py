"""`graftwood predict`: a saved model's predictions for a table's rows."""

from pathlib import Path
from typing import Annotated

import typer

from graftwood.commands.console import say
from graftwood.commands.option_groups.grouping import option_group
from graftwood.commands.option_groups.table_options import TableFile, hint_options
from graftwood.commands.options import ModelFile, Quiet
from graftwood.commands.outputs import check_outputs, file_or_standard_output
from graftwood.tables.options import Hints

_USUAL_LEVEL = 0.95


@option_group("hints", hint_options, without=("category", "keep", "ignore"))
def predict(
    model_file: ModelFile,
    table: TableFile,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="FILE", help="A .csv, .tsv, .csv.gz or .parquet."),
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add a column for each class.")
    ] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add each row's rule, or what each term adds.")
    ] = False,
    interval: Annotated[
        bool, typer.Option("--interval", help="Add the range that a new measurement should lie in.")
    ] = False,
    level: Annotated[
        float | None, typer.Option(metavar="CHANCE", help="That it does: 0.95 by default.")
    ] = None,
    with_input: Annotated[
        bool, typer.Option("--with-input", help="Start each row with the table's own cells.")
    ] = False,
    quiet: Quiet = False,
    *,
    hints: Hints,
) -> None:
    """Predict each row of a table, as CSV.

    Columns are matched by name and read as they were for the fit. A table of any length is read
    a block at a time.
    """
    from graftwood.model_files import load_with_schema

    check_outputs([out], [model_file, Path(table)], tables=True)
    model, schema = load_with_schema(model_file)

    from graftwood.predictions import Predictor

    if level is not None and not 0 < level < 1:
        raise ValueError(f"--level must lie between 0 and 1, as 0.95 does, not {level:g}.")
    level = level or (_USUAL_LEVEL if interval else None)
    predictor = Predictor(model, schema, probabilities, with_input, explain, level)
    with file_or_standard_output(out) as file:
        remarks = predictor.write(table, hints, file, out.name if out else "")
    for remark in [] if quiet else remarks:
        say(remark)
