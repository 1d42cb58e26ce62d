"""The search's front and its progress."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from graftwood.measurements import misfit_name
from graftwood.plots.style import COLOURS, LINE, MARK, add_legend, number_axis, prepare
from graftwood.tasks import place_in_front, size_unit

_MOST_MARKERS, _WIDE_RATIO = 30, 100


def plot_front(model: Any, ax: Axes | None = None) -> Axes:
    """Plot the least misfit found at each size, and mark the model in use.

    The misfit is a formula's χ² or deviance, the log loss of rules that estimate chances, or else
    the training error.
    """
    check_is_fitted(model)
    front = model.pareto_front_
    if name := misfit_name(model):
        errors = [entry.deviance for entry in front]
    elif all(getattr(entry, "log_loss", None) is not None for entry in front):
        name, errors = "log loss", [entry.log_loss for entry in front]
    else:
        name, errors = "error", [entry.error for entry in front]
    ax = prepare(ax, f"size ({size_unit(model)})", f"{name} on training rows")
    sizes = [entry.size for entry in front]
    ax.plot(sizes, errors, "o-", color=LINE, markersize=4, drawstyle="steps-post")
    if (place := place_in_front(model)) is not None:
        ax.plot(model.size_, errors[place], "o", color=MARK, markersize=9)
        above: Any = {"xytext": (4, 8), "textcoords": "offset points"}
        ax.annotate("in use", (model.size_, errors[place]), color=MARK, **above)
    _scale(ax, errors)
    return ax


def plot_progress(model: Any, ax: Axes | None = None) -> Axes:
    """Plot the best fitness that the search had seen, by generation: a line for each formula."""
    check_is_fitted(model)
    ax = prepare(ax, "generation", "best fitness so far (less is better)")
    records = pd.DataFrame(list(model.logbook_), columns=["gen", "best", "output"])
    lines = []
    for _, own in records.groupby("output", dropna=False):
        marker = "o" if len(own) < _MOST_MARKERS else ""
        lines += ax.step(own["gen"], own["best"], marker=marker, markersize=3, where="post")
    if 1 < len(lines) <= len(COLOURS) and hasattr(model, "predict"):
        titles = [title.removeprefix("log-odds of ") for title in model.outputs_]
        add_legend(ax, lines, titles[: len(lines)])
    _scale(ax, records["best"].tolist())
    return ax


def _scale(ax: Axes, values: list[float]) -> None:
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    known = [value for value in values if np.isfinite(value)] or [0]
    number_axis(ax.yaxis, log=0 < _WIDE_RATIO * min(known) < max(known))
