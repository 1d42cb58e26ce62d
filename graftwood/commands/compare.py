"""`graftwood compare`: our model beside decision trees."""

from typing import Annotated

import typer

from graftwood.commands import options
from graftwood.commands.console import aligned, print_lines, say
from graftwood.commands.grouping import option_group
from graftwood.commands.model_options import ModelOptions
from graftwood.commands.table_options import TableFile, Target, hint_options, read_task
from graftwood.tables.options import Hints


@option_group("choices", ModelOptions)
@option_group("hints", hint_options)
def compare(
    table: TableFile,
    *,
    target: Target,
    folds: Annotated[int, typer.Option(min=2, metavar="N", help="For cross-validation.")] = 5,
    all_rows: Annotated[
        bool, typer.Option("--all-rows", help="Don't sample a large table, however slow that is.")
    ] = False,
    choices: ModelOptions,
    max_time: options.MaxTime = None,
    seed: Annotated[int, options.SEED] = 0,
    jobs: options.Jobs = -1,
    quiet: options.Quiet = False,
    hints: Hints,
) -> None:
    """Cross-validate a model beside decision trees.

    --max-time and --generations limit each fold's search.
    """
    data, y, model = read_task(table, target, choices, hints, quiet)

    from graftwood import comparison

    model.set_params(max_time=max_time, n_jobs=jobs)
    rows = len(y) if all_rows else min(len(y), comparison.MAX_ROWS)
    if rows < len(y) and not quiet:
        say(f"Comparing on a random sample of {rows:,} rows; --all-rows uses every one.")
    result = comparison.compare(
        data.X, y, model, cv=folds, max_rows=rows, random_state=seed, verbose=not quiet
    )
    print_lines("\n".join(aligned(comparison.as_text_rows(result), right=(1, 2, 3))))
    print_lines(f"\nMeans over {folds} folds of {rows:,} rows, ± the standard deviation.")
