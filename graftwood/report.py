"""One HTML file about a fitted model, with no script and nothing to fetch."""

import io
import os
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import jinja2
import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from evosearch.drawing import render
from evosearch.files import atomic_write
from graftwood.comparison import MAX_ROWS, as_text_rows, compare_fitted
from graftwood.plots import plot_front, plot_predictions, plot_progress
from graftwood.tables.training import Table
from graftwood.tasks import scores, show_score, size_unit


def write_report(
    model: Any,
    path: str | os.PathLike[str],
    train: tuple[Any, ArrayLike],
    test: tuple[Any, ArrayLike] | None = None,
    *,
    table: Table | None = None,
) -> None:
    """Write a self-contained HTML report: the model, its picture, its plots, and trees beside it.

    Args:
        model: A fitted regressor or classifier.
        path: Where to write.
        train: The `(X, y)` that the model learned from. The trees learn from the same rows.
        test: Held-back `(X, y)`. Without them, the report scores the training rows and says so.
        table: What `read_table` gave, to add how each column was read.
    """
    X, y = test or train
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("graftwood"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = environment.get_template("report.html").render(
        model=model,
        target=getattr(y, "name", None) or "the target",
        classes=is_classifier(model),
        unit=size_unit(model),
        held_back=test is not None,
        train_rows=len(train[0]),
        test_rows=len(X),
        max_rows=MAX_ROWS,
        scores={name: show_score(name, value) for name, value in scores(model, X, y).items()},
        picture=_inline(render(model.to_graphviz()).decode()),
        predictions=_plot(partial(plot_predictions, model, X, y)),
        front=_plot(partial(plot_front, model)),
        progress=_plot(partial(plot_progress, model)),
        comparison=as_text_rows(compare_fitted(model, *train, X, y)),
        table=table,
    )
    with atomic_write(path) as file:
        file.write(page.encode())


def _plot(draw: Callable[..., Any]) -> Markup:
    figure, svg = Figure(figsize=(4.8, 3.6), layout="constrained"), io.StringIO()
    # Text is left to the browser, which has fonts for the scripts that Matplotlib's lack.
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        draw(ax=figure.add_subplot())
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    return _inline(svg.getvalue())


def _inline(svg: str) -> Markup:
    """Graphviz and Matplotlib have escaped the text inside."""
    return Markup(svg[svg.index("<svg") :])
