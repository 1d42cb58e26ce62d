"""Plots of a fitted model. Each draws on the given Matplotlib axes, or on new ones."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from evosearch.text import printable
from graftwood.tasks import size_unit

_LINE, _MARK, _GUIDE = "#2a6fb0", "#d9730d", "#90a4ae"
_MOST_POINTS, _MOST_CLASSES, _MOST_IN_LEGEND = 2000, 15, 8


def plot_front(model: Any, ax: Axes | None = None) -> Axes:
    """Plot the least training error found at each size, and mark the model in use."""
    check_is_fitted(model)
    ax = _prepare(ax, f"size ({size_unit(model)})", "error on training rows")
    sizes = [entry.size for entry in model.pareto_front_]
    errors = [entry.error for entry in model.pareto_front_]
    ax.plot(sizes, errors, "o-", color=_LINE, markersize=4, drawstyle="steps-post")
    if model.size_ in sizes:
        chosen = errors[sizes.index(model.size_)]
        ax.plot(model.size_, chosen, "o", color=_MARK, markersize=9)
        above: Any = {"xytext": (4, 8), "textcoords": "offset points"}
        ax.annotate("in use", (model.size_, chosen), color=_MARK, **above)
    _scale(ax, errors)
    return ax


def plot_progress(model: Any, ax: Axes | None = None) -> Axes:
    """Plot the best fitness that the search had seen, by generation: a line for each formula."""
    check_is_fitted(model)
    ax = _prepare(ax, "generation", "best fitness so far (less is better)")
    records = pd.DataFrame(list(model.logbook_), columns=["gen", "best", "output"])
    lines = []
    for _, own in records.groupby("output", dropna=False):
        marker = "o" if len(own) < 30 else ""
        lines += ax.step(own["gen"], own["best"], marker=marker, markersize=3, where="post")
    if 1 < len(lines) <= _MOST_IN_LEGEND and hasattr(model, "predict"):
        titles = [_short(title.removeprefix("log-odds of ")) for title in model.outputs_]
        for text in ax.legend(lines, titles[: len(lines)], frameon=False).get_texts():
            text.set_parse_math(False)
    _scale(ax, records["best"].tolist())
    return ax


def plot_predictions(model: Any, X: Any, y: ArrayLike, ax: Axes | None = None) -> Axes:
    """Plot predicted against actual values, or for a classifier the confusion matrix.

    At most 2,000 rows are drawn. Past the 14 commonest classes, the rest count as one.
    """
    name = _short(getattr(y, "name", None) or "value")
    titles, values = (f"actual {name}", f"predicted {name}"), (y, model.predict(X))
    if is_classifier(model):  # A row for each actual class, as scikit-learn has it
        _confusion(ax := _prepare(ax, *reversed(titles)), *map(np.ravel, values))
    else:
        _scatter(ax := _prepare(ax, *titles), *map(np.ravel, values))
    return ax


def _scatter(ax: Axes, actual: NDArray[Any], predicted: NDArray[Any]) -> None:
    shown = np.random.default_rng(0).permutation(len(actual))[:_MOST_POINTS]
    ax.plot(actual[shown], predicted[shown], "o", color=_LINE, markersize=3.5, alpha=0.5, mew=0)
    ends = [actual[shown].min(), actual[shown].max()]
    ax.plot(ends, ends, color=_GUIDE, linewidth=1, zorder=0)


def _confusion(ax: Axes, actual: NDArray[Any], predicted: NDArray[Any]) -> None:
    labels = pd.Series(np.concatenate([actual, predicted])).value_counts().index
    lumped = len(labels) > _MOST_CLASSES
    labels = labels[: _MOST_CLASSES - lumped].sort_values()
    names = [*map(_short, labels), *["(others)"] * lumped]
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, (labels.get_indexer(actual), labels.get_indexer(predicted)), 1)
    edges = np.arange(len(names) + 1) - 0.5
    ax.pcolormesh(edges, edges, counts, cmap="Blues", vmin=0, edgecolors="white", linewidth=1)
    for (row, column), rows in np.ndenumerate(counts):
        if rows:
            colour = "white" if rows > 0.6 * counts.max() else "black"
            size = 10 if len(names) < 8 else 7
            ax.text(column, row, f"{rows:,}", ha="center", va="center", color=colour, size=size)
    slant: Any = {"rotation": 40, "ha": "right"} if sum(map(len, names)) > 36 else {}
    ax.set_xticks(range(len(names)), names, parse_math=False, **slant)
    ax.set_yticks(range(len(names)), names, parse_math=False)
    ax.tick_params(length=0, pad=6)
    ax.invert_yaxis()
    ax.spines[:].set_visible(False)


def _prepare(ax: Axes | None, x_label: str, y_label: str) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(layout="constrained").add_subplot()
    ax.set_xlabel(x_label, parse_math=False)
    ax.set_ylabel(y_label, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _scale(ax: Axes, values: list[float]) -> None:
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    positive = [value for value in values if value > 0]
    if positive and len(positive) == len(values) and max(positive) > 100 * min(positive):
        ax.set_yscale("log")


def _short(label: object) -> str:
    text = printable(str(label))
    return text if len(text) <= 24 else text[:23] + "…"
