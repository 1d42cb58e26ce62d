"""`graftwood recount`: fresh counts and chances for a rule list or a scorecard."""

from pathlib import Path
from typing import Annotated

import typer

from graftwood.commands.console import print_lines, say
from graftwood.commands.option_groups import rule_options
from graftwood.commands.option_groups.grouping import option_group
from graftwood.commands.option_groups.table_options import TableFile, Target, hint_options
from graftwood.commands.options import ModelFile, Quiet
from graftwood.commands.outputs import check_outputs, check_replaces_a_model
from graftwood.tables.options import Hints


@option_group("hints", hint_options)
def recount(
    model_file: ModelFile,
    table: TableFile,
    *,
    target: Target,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="FILE", help="Save the model as JSON.")
    ] = None,
    balanced: rule_options.Balanced = False,
    cost: rule_options.Cost = None,
    min_precision: rule_options.MinPrecision = None,
    quiet: Quiet = False,
    hints: Hints,
) -> None:
    """Count a table's rows under each rule or term, and refresh the chances.

    The conditions and points stay as they are, so this is the step after editing rules as text.
    """
    check_outputs([out], [model_file, Path(table)])
    check_replaces_a_model(out)

    from evosearch.learning.columns import holds_classes
    from graftwood.commands.option_groups.model_options import set_options
    from graftwood.model_files import is_json, load, save
    from graftwood.rule_files import load_rules
    from graftwood.tables.read import read_table
    from graftwood.tasks import as_target

    given = load(model_file)
    if not hasattr(given, "recount"):
        raise ValueError(
            f"Only rules and scorecards have counts; this is a {type(given).__name__}."
        )
    data = read_table(table, target, hints)
    # By way of its text, a saved model too finds its columns by name.
    if is_json(model_file.read_bytes()):
        model = type(given).from_text(given.export_text(), **given.get_params())
    else:
        model = load_rules(model_file, holds_classes(data.y))
    y = as_target(data.y, model)
    asked = rule_options.operating_point(y, balanced, cost, min_precision)
    if any(value for _, _, value in asked) and hasattr(model, "class_weight"):
        model.set_params(class_weight=None, min_precision=None)
    set_options(model, asked)
    model = data.schema.applied_to(model.recount(data.X, y))
    if out:
        save(model, out, data.schema)
    print_lines(model.export_text())
    for remark in [] if quiet else [*data.remarks, *[f"Wrote {out}."] * bool(out)]:
        say(remark)
