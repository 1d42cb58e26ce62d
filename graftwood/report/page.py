"""One HTML file about a fitted model, with no script and nothing to fetch."""

import os
from collections.abc import Sequence
from typing import Any

import jinja2
from numpy.typing import ArrayLike

from evosearch.persistence.files import atomic_write
from graftwood.numerals import typeset
from graftwood.report.sections import Sections
from graftwood.tables.read import Table
from graftwood.tasks import check_predictor
from graftwood.validation.examples import Examples
from graftwood.validation.outcomes import Outcomes, quietly
from graftwood.validation.plan import Plan, plan_with_test
from graftwood.validation.remarks import leak_remarks

Rows = tuple[Any, ArrayLike]


def write_report(
    model: Any,
    path: str | os.PathLike[str],
    train: Rows,
    test: Rows | None = None,
    *,
    table: Table | None = None,
    sample_weight: Any = None,
    sigma: Any = None,
) -> None:
    """Write one HTML file on what the model says, how well it does, and where it fails.

    Args:
        model: A fitted regressor or classifier.
        path: Where to write.
        train: The `(X, y)` that the model learned from. The peers learn from the same rows.
        test: Held-back `(X, y)`. Without them, the report scores the training rows and says so.
        table: What `read_table` gave, to add how each column was read.
        sample_weight: The rows' weights. With `test`, a pair: for training, and for the test.
        sigma: Error bars, in the same way.
    """
    check_predictor(model)
    if test is None:
        plan = Plan(Examples.of(*train, sample_weight, sigma))
    else:
        known = zip(_pair("sample_weight", sample_weight), _pair("sigma", sigma), strict=True)
        sides = [Examples.of(*rows, *more) for rows, more in zip((train, test), known, strict=True)]
        plan = plan_with_test(sides[0], sides[1], "held-back row")
    write_page(model, path, plan, plan.validate(model), table, leak_remarks(model, plan.train))


def write_page(
    model: Any,
    path: str | os.PathLike[str],
    plan: Plan,
    scored: Outcomes,
    table: Table | None,
    remarks: Sequence[str],
) -> None:
    """The report on a model that learned by the `plan`, which gave the `scored` outcomes."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("graftwood"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["typeset"] = typeset
    with quietly():  # Scoring has given the warnings about these rows.
        page = environment.get_template("report.html").render(
            report=Sections(model, plan, scored, table), model=model, plan=plan, remarks=remarks
        )
    with atomic_write(path) as file:
        file.write(page.encode())


def _pair(name: str, values: Any) -> Sequence[Any]:
    if values is None or isinstance(values, int | float):
        return values, values
    if not (isinstance(values, tuple) and len(values) == 2):
        raise ValueError(f"With test rows, {name} must be a pair: for training, and for the test.")
    return values
