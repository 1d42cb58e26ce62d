"""`graftwood fit`: from a table to a readable model."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evosearch.text import count
from graftwood.commands import options
from graftwood.commands.console import print_lines, say
from graftwood.commands.option_groups.grouping import option_group
from graftwood.commands.option_groups.model_options import ModelOptions
from graftwood.commands.option_groups.row_options import RowOptions
from graftwood.commands.option_groups.table_options import (
    TableFile,
    Target,
    hint_options,
    read_task,
    read_test,
)
from graftwood.commands.outputs import check_outputs, check_replaces_a_model, check_replaces_a_page
from graftwood.tables.options import Hints

if TYPE_CHECKING:
    from graftwood.tables.read import Table
    from graftwood.validation.outcomes import Outcomes
    from graftwood.validation.plan import Plan

# Cross-validation takes this share of --max-time. Trying other kinds of model adds the second.
_FOLDS_SHARE, _RIVALS_SHARE = 0.5, 0.1


@option_group("columns", RowOptions)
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
            help="Of the rows, to score the model on: 0.2, but under 200 rows are cross-validated.",
        ),
    ] = None,
    folds: Annotated[
        int | None,
        typer.Option(min=2, metavar="N", help="Learn from every row, and score in so many folds."),
    ] = None,
    test: options.TestTable = None,
    columns: RowOptions,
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
    options.check_one_split(test=test, hold_back=share, folds=folds)
    options.check_one_split(test=test, time=columns.time)
    check_outputs([out, report, checkpoint], [Path(name) for name in (table, test) if name])
    check_replaces_a_model(out)
    check_replaces_a_page(report)
    data, rows, model = read_task(table, target, choices, hints, quiet, columns)

    from sklearn.base import is_classifier

    from graftwood.validation.plan import make_plan, plan_of_version_1

    model.set_params(
        **options.search_settings(max_time, seed, jobs, islands, scheduler, checkpoint, quiet)
    )
    if test:
        plans = [read_test(test, data, rows, model, columns, hints, quiet)]
    else:
        plans = [make_plan(rows, is_classifier(model), seed, share, folds)]
        _remark(plans[0].remarks, quiet)
    if checkpoint and checkpoint.exists() and not (test or folds or columns.named):
        plans.append(plan_of_version_1(rows, is_classifier(model), seed, share))
    plan, interrupted = _learn(model, plans)
    if interrupted and not model.logbook_ and out and out.exists():
        say(f"The search had not begun, so {out} is left as it was.")
        raise KeyboardInterrupt
    model = data.schema.applied_to(model)
    try:  # Saving comes first, and printing follows even if that fails, so one copy survives.
        _save(model, out, data)
    finally:
        if interrupted:
            say("Interrupted. This is the best model so far.")
        print_lines(model.export_text())
    if interrupted and plan.cross_validates:
        plan = replace(plan, folds=[])
    scored = _judge(model, plan, data, max_time, quiet)
    if out and out.is_file():
        _save(model, out, data)
    _remark([f"Wrote {out}." if out else "The model was not saved; --out FILE does that."], quiet)
    if interrupted:
        raise KeyboardInterrupt
    if report or not quiet:
        from graftwood.validation.remarks import cutoff_remarks, leak_remarks, rival_remarks

        _remark(remarks := leak_remarks(model, plan.train) + cutoff_remarks(model, scored), quiet)
        seconds = max_time and max_time * _RIVALS_SHARE
        _remark(rivals := rival_remarks(model, plan, scored, seconds), quiet)
    if report:
        from graftwood.report.page import write_page

        write_page(model, report, plan, scored, data, remarks + rivals)
        _remark([f"Wrote {report}."], quiet)


def _learn(model: Any, plans: list["Plan"]) -> tuple["Plan", bool]:
    """Fit by the first plan whose rows suit the checkpoint, and say if Ctrl-C cut that short."""
    plan, max_time = plans[0], model.max_time
    if max_time and plan.cross_validates:
        model.set_params(max_time=max_time * (1 - _FOLDS_SHARE))
    try:
        plan.train.teach(model)
    except KeyboardInterrupt:
        if not hasattr(model, "pareto_front_"):
            raise
        return plan, True
    except ValueError:
        if len(plans) == 1:
            raise
        return _learn(model.set_params(max_time=max_time), plans[1:])
    finally:
        model.set_params(max_time=max_time)
    return plan, False


def _save(model: Any, out: Path | None, data: "Table") -> None:
    if out:
        from graftwood.model_files import save

        save(model, out, data.schema)


def _judge(
    model: Any, plan: "Plan", data: "Table", max_time: float | None, quiet: bool
) -> "Outcomes":
    """Print how well the model does, put that on record in the schema, and return the outcomes."""
    from graftwood.commands.verdicts import measurement_lines, score_lines
    from graftwood.tasks import size_unit
    from graftwood.validation.outcomes import Outcomes
    from graftwood.validation.review import make_record

    if measured := measurement_lines(model, plan.train.lines, "line"):
        print_lines("\n".join(["", *measured]))
    scored = trained = Outcomes.of(model, plan.train)
    lines = score_lines(trained, count(len(plan.train), "training row"), in_full=not plan.folds)
    size = count(model.size_, size_unit(model).removesuffix("s"))
    print_lines("\n".join(["", f"Size: {size}", *lines]))
    if plan.folds:
        scored = plan.validate(model, max_time and max_time * _FOLDS_SHARE, not quiet)
        print_lines("\n".join(score_lines(scored, plan.scored_on)))
    else:
        print_lines("No rows were held back, so expect worse on new rows.")
    data.schema.layout.record = make_record(model, trained, scored, plan.scored_on)
    return scored


def _remark(remarks: list[str], quiet: bool) -> None:
    for remark in [] if quiet else remarks:
        say(remark)
