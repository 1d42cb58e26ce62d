"""Predictions against what was so."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from graftwood.plots.style import (
    GUIDE,
    LINE,
    MOST_BOLD_POINTS,
    MOST_POINTS,
    add_legend,
    number_axis,
    prepare,
    share_axis,
    shortened,
    spans_decades,
)
from graftwood.validation.examples import Examples
from graftwood.validation.outcomes import Outcomes
from graftwood.validation.scores import Ranking

_MOST_CLASSES, _MOST_CURVES = 15, 6
_STEPS_OF_A_CURVE = 400


def plot_predictions(model: Any, X: Any, y: ArrayLike, ax: Axes | None = None) -> Axes:
    """Plot predicted against actual values, or for a classifier the confusion matrix.

    At most 2,000 rows are drawn. Past the 14 commonest classes, the rest count as one.
    """
    name, values = getattr(y, "name", None), (np.ravel(y), np.ravel(model.predict(X)))
    return (draw_confusion if hasattr(model, "classes_") else draw_scatter)(*values, name, ax)


def plot_calibration(model: Any, X: Any, y: ArrayLike, ax: Axes | None = None) -> Axes:
    """Plot how often a class occurs against its predicted chance, in ten bins of the rows.

    Of two classes, this shows the one that the scores are about. Of more, the six commonest.
    """
    return draw_calibration(_classified(model, X, y), ax)


def plot_gains(model: Any, X: Any, y: ArrayLike, ax: Axes | None = None) -> Axes:
    """Plot the share of a class that is found against the share of rows taken, likeliest first."""
    return draw_gains(_classified(model, X, y), ax)


def draw_scatter(actual: NDArray[Any], predicted: NDArray[Any], name: Any, ax: Axes | None) -> Axes:
    ax = prepare(ax, *_titles(name))
    shown = np.random.default_rng(0).permutation(len(actual))[:MOST_POINTS]
    actual, predicted = actual[shown], predicted[shown]
    few = len(shown) <= MOST_BOLD_POINTS
    ax.plot(
        actual,
        predicted,
        "o",
        color=LINE,
        markersize=4 if few else 3,
        alpha=0.9 if few else 0.45,
        mew=0,
    )
    ends = [actual.min(), actual.max()]
    ax.plot(ends, ends, color=GUIDE, linewidth=1, zorder=0)
    for axis in (ax.xaxis, ax.yaxis):
        number_axis(axis, log=spans_decades(np.append(actual, predicted)))
    return ax


def draw_confusion(
    actual: NDArray[Any], predicted: NDArray[Any], name: Any, ax: Axes | None
) -> Axes:
    ax = prepare(ax, *reversed(_titles(name)))  # A row for each actual class, as in scikit-learn
    labels = pd.Series(np.concatenate([actual, predicted])).value_counts().index
    lumped = len(labels) > _MOST_CLASSES
    labels = labels[: _MOST_CLASSES - lumped].sort_values()
    names = [*map(shortened, labels), *["(others)"] * lumped]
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
    return ax


def draw_calibration(outcomes: Outcomes, ax: Axes | None) -> Axes:
    ax = prepare(ax, "predicted chance", "actual share")
    for ranking in (rankings := _rankings(outcomes)).values():
        chances, weights, hits = ranking.binned()
        ax.plot(chances, hits / weights, "o-", markersize=5, linewidth=1, clip_on=False)
    return _finish_shares(ax, list(rankings), min(1.0, 1.1 * max(ax.dataLim.max)) or 1.0)


def draw_gains(outcomes: Outcomes, ax: Axes | None) -> Axes:
    ax = prepare(ax, "rows taken, likeliest first", "share of the class found")
    for ranking in (rankings := _rankings(outcomes)).values():
        steps = np.linspace(0, 1, _STEPS_OF_A_CURVE + 1)
        with np.errstate(invalid="ignore"):
            ax.plot(steps, np.interp(steps, *ranking.gains()), clip_on=False)
    return _finish_shares(ax, list(rankings), 1.0)


def _classified(model: Any, X: Any, y: ArrayLike) -> Outcomes:
    if not hasattr(model, "predict_proba"):
        raise ValueError(f"This plot is for classes, not for a {type(model).__name__}.")
    return Outcomes.of(model, Examples.of(X, y))


def _rankings(outcomes: Outcomes) -> dict[Any, Ranking]:
    commonest = set(outcomes.rows.y.value_counts().index[:_MOST_CURVES]) | {outcomes.focus}
    return {label: Ranking.of(outcomes, label) for label in outcomes.judged if label in commonest}


def _finish_shares(ax: Axes, labels: list[Any], top: float) -> Axes:
    add_legend(ax, list(ax.lines), labels)
    ax.plot([0, top], [0, top], color=GUIDE, linewidth=1, zorder=0)
    ax.set(xlim=(0, top), ylim=(0, top))
    for axis in (ax.xaxis, ax.yaxis):
        share_axis(axis)
    return ax


def _titles(name: Any) -> list[str]:
    return [f"{which} {shortened(name or 'value')}" for which in ("actual", "predicted")]
