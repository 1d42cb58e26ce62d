"""`graftwood fit`: from a table to a readable model."""

from pathlib import Path
from typing import Annotated, Any

import typer

from evosearch.text import count
from graftwood.commands import options
from graftwood.commands.console import print_lines, say
from graftwood.commands.grouping import option_group
from graftwood.commands.model_options import ModelOptions
from graftwood.commands.outputs import check_outputs, check_replaces_a_model, check_replaces_a_page
from graftwood.commands.table_options import TableFile, Target, hint_options, read_task
from graftwood.tables.options import Hints

_USUAL_SHARE, _FEWEST_ROWS_TO_SPLIT = 0.2, 30


@option_group("choices", ModelOptions)
@option_group("hints", hint_options)
def fit(
    table: TableFile,
    *,
    target: Target,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="FILE", help="Save the model as JSON.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option("--report", metavar="FILE", help="Write an HTML report.")
    ] = None,
    share: Annotated[
        float | None,
        typer.Option(
            "--hold-back",
            min=0,
            max=0.9,
            metavar="SHARE",
            help="Of the rows, to score the model on: 0.2, or none if there are under 30.",
        ),
    ] = None,
    choices: ModelOptions,
    max_time: options.MaxTime = None,
    seed: Annotated[int, options.SEED] = 0,
    jobs: options.Jobs = -1,
    islands: options.Islands = 1,
    scheduler: options.Scheduler = None,
    checkpoint: options.Checkpoint = None,
    quiet: options.Quiet = False,
    hints: Hints,
) -> None:
    """Learn a formula or rules from a table.

    Ctrl-C ends the search early; the best model so far is still shown and saved.
    """
    check_outputs([out, report, checkpoint], [Path(table)])
    check_replaces_a_model(out)
    check_replaces_a_page(report)
    data, y, model = read_task(table, target, choices, hints, quiet)
    model.set_params(
        **options.search_settings(max_time, seed, jobs, islands, scheduler, checkpoint, quiet)
    )
    train, test = _split(data.X, y, model, share, seed)
    interrupted = _learn(model, train)
    if interrupted and not model.logbook_ and out and out.exists():
        say(f"The search had not begun, so {out} is left as it was.")
        raise KeyboardInterrupt
    model = data.schema.applied_to(model)
    try:  # Saving comes first, and printing follows even if that fails, so one copy survives.
        if out:
            from graftwood.model_files import save

            save(model, out, data.schema)
    finally:
        if interrupted:
            say("Interrupted. This is the best model so far.")
        print_lines(model.export_text())
    print_lines(_verdict(model, train, test))
    if not quiet:
        say(f"Wrote {out}." if out else "The model was not saved; --out FILE does that.")
    if interrupted:
        raise KeyboardInterrupt
    if report:
        from graftwood.report import write_report

        write_report(model, report, train, test, table=data)
        if not quiet:
            say(f"Wrote {report}.")


def _split(X: Any, y: Any, model: Any, share: float | None, seed: int) -> tuple[Any, Any]:
    """The rows to learn from and those held back, each as `(X, y)`. The second may be None."""
    from sklearn.base import is_classifier

    from graftwood.tasks import hold_back

    if share is None:
        share = _USUAL_SHARE if len(y) >= _FEWEST_ROWS_TO_SPLIT else 0
    held = hold_back(y, share, is_classifier(model), seed)
    return ((X[~held], y[~held]), (X[held], y[held])) if held.sum() > 1 else ((X, y), None)


def _learn(model: Any, train: Any) -> bool:
    """Fit the model, and return whether Ctrl-C cut that short."""
    try:
        model.fit(*train)
    except KeyboardInterrupt:
        if not hasattr(model, "pareto_front_"):
            raise
        return True
    return False


def _verdict(model: Any, train: Any, test: Any) -> str:
    from sklearn.base import is_classifier

    from graftwood.tasks import commonest_class_accuracy, scores, show_score, size_unit

    lines = ["", f"Size: {count(model.size_, size_unit(model).removesuffix('s'))}"]
    for noun, rows in (("training row", train), ("held-back row", test)):
        if rows:
            shown = (f"{k} {show_score(k, value)}" for k, value in scores(model, *rows).items())
            lines.append(f"On {count(len(rows[1]), noun)}: {', '.join(shown)}")
    if not test:
        lines.append("No rows were held back, so expect worse on new rows.")
    elif is_classifier(model):
        lines[-1] += f" (the commonest class alone: {commonest_class_accuracy(train[1], test[1])})"
    return "\n".join(lines)
