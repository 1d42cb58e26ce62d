"""`graftwood compare`: our model beside decision trees."""

from typing import Annotated

import typer

from graftwood.commands import options
from graftwood.commands.console import aligned, print_lines, say
from graftwood.commands.table_options import (
    Kind,
    ModelKind,
    TableFile,
    Target,
    read_task,
    takes_hints,
)
from graftwood.tables.hints import Hints


@takes_hints()
def compare(
    table: TableFile,
    target: Target,
    kind: Kind = ModelKind.auto,
    folds: Annotated[int, typer.Option(min=2, metavar="N", help="For cross-validation.")] = 5,
    all_rows: Annotated[
        bool, typer.Option("--all-rows", help="Don't sample a large table, however slow that is.")
    ] = False,
    generations: options.Generations = None,
    max_time: options.MaxTime = None,
    seed: Annotated[int, options.SEED] = 0,
    jobs: options.Jobs = -1,
    quiet: options.Quiet = False,
    *,
    hints: Hints,
) -> None:
    """Cross-validate a model beside decision trees.

    --max-time and --generations limit each fold's search.
    """
    data, y, model = read_task(table, target, kind, hints, quiet)

    from graftwood import comparison

    model.set_params(max_time=max_time, n_jobs=jobs)
    if generations:
        model.set_params(generations=generations)
    rows = len(y) if all_rows else min(len(y), comparison.MAX_ROWS)
    if rows < len(y) and not quiet:
        say(f"Comparing on a random sample of {rows:,} rows; --all-rows uses every one.")
    result = comparison.compare(
        data.X, y, model, cv=folds, max_rows=rows, random_state=seed, verbose=not quiet
    )
    print_lines("\n".join(aligned(comparison.as_text_rows(result), right=(1, 2, 3))))
    print_lines(f"\nMeans over {folds} folds of {rows:,} rows, ± the standard deviation.")
