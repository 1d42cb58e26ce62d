"""`graftwood score`: how a saved model does on new labelled rows."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evosearch.text import count
from graftwood.commands.console import aligned, print_lines, say
from graftwood.commands.option_groups.grouping import option_group
from graftwood.commands.option_groups.row_options import RowOptions
from graftwood.commands.option_groups.table_options import TableFile, hint_options
from graftwood.commands.options import ModelFile, Quiet
from graftwood.tables.options import Hints

if TYPE_CHECKING:
    from graftwood.tables.schema import Record
    from graftwood.validation.review import Review


@option_group("columns", RowOptions, without=("group", "time"))
@option_group("hints", hint_options, without=("category", "keep", "ignore"))
def score(
    model_file: ModelFile,
    table: TableFile,
    *,
    target: Annotated[
        str | None,
        typer.Option(
            "--target", "-t", metavar="COLUMN", help="By default, the column named as in the fit."
        ),
    ] = None,
    columns: RowOptions,
    quiet: Quiet = False,
    hints: Hints,
) -> None:
    """Score a saved model on new labelled rows.

    Each rule's or term's rows are set beside those in training. Numbers outside their training
    range and new categories are counted.
    """
    from graftwood.model_files import load_with_schema

    model, schema = load_with_schema(model_file)

    from graftwood.tables.schema import Layout, Schema
    from graftwood.tasks import check_predictor
    from graftwood.validation.review import digest_of, review

    check_predictor(model)
    if len(outputs := getattr(model, "outputs_", [""])) > 1 and not hasattr(model, "classes_"):
        raise ValueError(f"score takes a model of one target, but this has {len(outputs)}.")
    layout = schema.layout if schema else Layout("")
    target = target or layout.target or ("" if hasattr(model, "classes_") else outputs[0])
    if not target:
        raise ValueError("The model doesn't know its target's name. Give it with --target.")
    schema = Schema(replace(layout, target=target), model.columns_)
    classes = model.classes_.tolist() if hasattr(model, "classes_") else None
    named = hasattr(model, "feature_names_in_")
    rows, remarks = columns.read_more(table, schema, classes, hints, named, model._used_columns())
    for remark in [] if quiet else remarks:
        say(remark)
    record = layout.record if layout.record and layout.record.model == digest_of(model) else None
    found = review(model, rows, record)
    sections = _scores(found, record), _parts(found), _surprises(model, found)
    print_lines("\n\n".join("\n".join(lines) for lines in sections if lines))


def _scores(found: "Review", record: "Record | None") -> list[str]:
    from graftwood.commands.verdicts import score_lines
    from graftwood.validation.scores import show_score

    lines = score_lines(found.outcomes, count(len(found.outcomes.rows), "row"))
    if record:
        shown = [f"{name} {show_score(name, value)}" for name, value in record.scores.items()]
        lines.append(f"At the fit, on {record.scored_on}: {', '.join(shown[:3])}")
        lines += [f"  {', '.join(shown[3:])}"] * (len(shown) > 3)
    return lines


def _parts(found: "Review") -> list[str]:
    from graftwood.validation.parts import as_text_rows

    periods = {} if found.parts_then is None else {"then": found.parts_then}
    rows = as_text_rows(periods | {"now": found.parts}, found.outcomes)
    # The text goes last, where a long rule can't push the numbers apart.
    last = [[*row[1:], row[0]] for row in rows]
    return aligned(last, right=range(len(rows[0]) - 1)) if rows else []


def _surprises(model: Any, found: "Review") -> list[str]:
    from evosearch.text import some

    used = [model.columns_[index] for index in sorted(model._used_columns())]
    unknown = [c.name for c in used if not (c.complete if c.kind == "category" else c.span)]
    if found.surprises.empty:
        lines = ["No input has a value beyond those in training."] * (len(unknown) < len(used))
    else:
        rows = [
            [f"  {name}", what, count(n, "row")] for name, what, n in found.surprises.to_numpy()
        ]
        lines = ["Not seen in training:", *aligned(rows, right=(2,))]
    if unknown:
        lines.append(f"The model doesn't hold training's range or full list for {some(unknown)}.")
    return lines
