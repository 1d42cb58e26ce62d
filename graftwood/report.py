"""One HTML file about a fitted model, with no script and nothing to fetch."""

import copy
import io
import os
import warnings
from collections.abc import Callable
from functools import partial
from itertools import starmap
from typing import Any

import jinja2
import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from evosearch.drawing import render
from evosearch.persistence.files import atomic_write
from graftwood.comparison import MAX_ROWS, as_text_rows, compare_fitted
from graftwood.plots import plot_front, plot_predictions, plot_progress
from graftwood.tables.read import Table
from graftwood.tasks import check_predictor, commonest_class_accuracy, scores, show_score, size_unit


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
    check_predictor(model)
    X, y = test or train
    if np.ndim(y) > 1 and np.shape(y)[1] > 1:
        raise ValueError(f"A report is about one target, but there are {np.shape(y)[1]}.")
    results = {name: show_score(name, value) for name, value in scores(model, X, y).items()}
    picture = _inline(render(model.to_graphviz()).decode())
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
        scores=results,
        to_beat=commonest_class_accuracy(train[1], y) if is_classifier(model) else None,
        alternatives=_scored_front(model, X, y),
        picture=picture,
        picture_width=str(picture).split('width="', 1)[1].split('"', 1)[0],
        predictions=_plot(partial(plot_predictions, model, X, y)),
        front=_plot(partial(plot_front, model)),
        progress=_plot(partial(plot_progress, model)),
        comparison=as_text_rows(compare_fitted(model, *train, X, y)),
        table=table,
        readings=_readings(table, model) if table else {},
    )
    with atomic_write(path) as file:
        file.write(page.encode())


def _readings(table: Table, model: Any) -> dict[str, str]:
    """How each column was read, with no cell of those that the model doesn't use."""
    unused = set(table.X) - {model.columns_[index].name for index in model._used_columns()}
    return table.readings | dict.fromkeys(unused, "not used by the model")


def _scored_front(model: Any, X: Any, y: ArrayLike) -> list[tuple[Any, str]]:
    """Each model on the front with its score, to show whether a smaller one would do."""
    other = copy.copy(model)
    with warnings.catch_warnings(action="ignore"):  # Of rows that a model not in use can't predict
        headlines = [next(iter(scores(other.use(e), X, y).items())) for e in model.pareto_front_]
    return list(zip(model.pareto_front_, starmap(show_score, headlines), strict=True))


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
