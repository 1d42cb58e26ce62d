"""`graftwood compare`: our models beside trees, boosting and a linear model."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from evosearch.text import count
from graftwood.commands import options
from graftwood.commands.console import aligned, print_lines, say
from graftwood.commands.option_groups.grouping import option_group
from graftwood.commands.option_groups.model_options import Kind, ModelOptions
from graftwood.commands.option_groups.row_options import RowOptions
from graftwood.commands.option_groups.table_options import (
    TableFile,
    Target,
    hint_options,
    read_task,
    read_test,
)
from graftwood.tables.options import Hints

if TYPE_CHECKING:
    import pandas as pd

_USUAL_FOLDS, _MOST_INPUTS_NAMED = 5, 12
_SECOND_TABLE = ("log loss", "precision", "recall", "lift", "calibration error")


@option_group("columns", RowOptions, without=("sigma",))
@option_group("choices", ModelOptions)
@option_group("hints", hint_options)
def compare(
    table: TableFile,
    *,
    target: Target,
    folds: Annotated[
        int | None, typer.Option(min=2, metavar="N", help="For cross-validation: 5 by default.")
    ] = None,
    test: options.TestTable = None,
    columns: RowOptions,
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
    """Cross-validate each kind of model beside trees, boosting and a linear model.

    --model picks one kind. --max-time and --generations limit each search in each fold.
    """
    options.check_one_split(test=test, folds=folds, time=test and columns.time)
    data, whole, model = read_task(table, target, choices, hints, quiet, columns)

    from sklearn.base import is_classifier

    from graftwood import tasks
    from graftwood.commands.verdicts import about_class
    from graftwood.validation import comparison

    model.set_params(max_time=max_time, n_jobs=jobs, random_state=seed)
    kinds = tasks.kinds_for(model)[1:] if choices.kind == Kind.auto else []
    models = [model, *(tasks.similar_model(model, kind) for kind in kinds)]
    rows = whole.sample(None if all_rows else comparison.MAX_ROWS, seed)
    if len(rows) < len(whole) and not quiet:
        say(f"Comparing on a random sample of {len(rows):,} rows; --all-rows uses every one.")
    pairs: Any
    if test:
        plan = read_test(test, data, whole, model, columns, hints, quiet)
        pairs, n_folds, method = [(rows, plan.test)], 1, f"On {plan.scored_on}."
    else:
        found = comparison.folds_of(rows, folds or _USUAL_FOLDS, is_classifier(model), seed)
        pairs, n_folds = ((rows[train], rows[test]) for train, test in found), len(found)
        periods = ", each scored on the next period" * (rows.times is not None)
        method = (
            f"Means over {count(n_folds, 'fold')} of {len(rows):,} rows{periods}, "
            "± the standard deviation."
        )
    trials = comparison.run_trials(models, pairs, n_folds, rows, seed, verbose=not quiet)
    result = comparison.summarize(trials)
    shown = comparison.as_text_columns(result)
    second = {name: shown.pop(name) for name in _SECOND_TABLE if name in shown}
    sections = [_table(shown)]
    if second:
        about = about_class(next(iter(trials.values()))[0].outcomes)
        sections.append(_table({"model": shown["model"], **second}))
        method += f"\nPrecision, recall, lift and calibration are {about}."
    sections += [method, *([_changes(result, n_folds, bool(second))] if n_folds > 1 else [])]
    print_lines("\n\n".join(sections))


def _table(columns: dict[str, list[str]]) -> str:
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    return "\n".join(aligned(rows, right=range(1, len(columns))))


def _changes(result: "pd.DataFrame", n_folds: int, classes: bool) -> str:
    moves = (
        "a row's chances move"
        if classes
        else "a prediction moves, as a share of the target's spread,"
    )
    lines = [
        f"Change is how far {moves} from one fold's model to another's.",
        f"The inputs used, with the number of folds if not all {n_folds}:",
    ]
    rows = []
    for name, inputs in result["inputs"].dropna().items():
        named = [f"{column}{f' ({n})' * (n < n_folds)}" for column, n in inputs.items()]
        rest = len(named) - _MOST_INPUTS_NAMED
        listed = ", ".join(named[:_MOST_INPUTS_NAMED]) + f" and {rest:,} more" * (rest > 0)
        rows.append([f"  {name}", listed or "none"])
    return "\n".join(lines + aligned(rows))
