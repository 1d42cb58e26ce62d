"""How each input moves the prediction: partial dependence."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.base import is_classifier

from evosearch.learning.columns import from_other_frames
from graftwood.inputs import Input, read_inputs, with_values
from graftwood.plots import style
from graftwood.validation.examples import Floats
from graftwood.validation.outcomes import quietly

MOST_INPUTS = 12
_ROWS, _STEPS, _MOST_CATEGORIES, _MOST_CLASSES = 200, 60, 12, 6
_TAIL = 0.01
_PANEL_SIZE, _PANELS_ACROSS = (3.4, 2.7), 3


class Effect(NamedTuple):
    """The mean prediction with an input set to each of `values`: a column for each class shown."""

    input: Input
    values: Floats
    means: pd.DataFrame
    strength: float


def plot_effects(model: Any, X: Any, *, figure: Figure | None = None) -> Figure:
    """Plot the mean prediction as each input alone is changed, for the 12 that move it most.

    The means are over 200 rows of `X`. Of two classes, the chance of the second is drawn.
    """
    effects = find_effects(model, pd.DataFrame(from_other_frames(X)))[:MOST_INPUTS]
    across = min(len(effects), _PANELS_ACROSS) or 1
    down = -(-len(effects) // across) or 1
    if figure is None:
        from matplotlib import pyplot

        size = np.multiply(_PANEL_SIZE, (across, down))
        figure = pyplot.figure(figsize=tuple(size), layout="constrained")
    for place, effect in enumerate(effects):
        draw_effect(effect, effects, figure.add_subplot(down, across, place + 1))
    return figure


def find_effects(model: Any, X: pd.DataFrame, focus: Any = None) -> list[Effect]:
    """The effect of each input that the model uses, strongest first."""
    sample, effects = np.random.default_rng(0).permutation(len(X))[:_ROWS], []
    shown = _outputs_shown(model, X.iloc[sample], focus)
    for one in read_inputs(model, X):
        values, shares = _grid(one)
        if not len(values):
            continue
        rows = with_values(X, {one: np.repeat(values, len(sample))}, np.tile(sample, len(values)))
        predicted = _predict(model, rows).iloc[:, shown]
        means = predicted.groupby(np.arange(len(rows)) // len(sample)).mean()
        moves = shares * (means - shares @ means.fillna(means.mean())).abs().sum(axis=1).to_numpy()
        if one.categories is not None:  # Of many categories, those that matter most
            kept = np.sort(np.argsort(-moves, kind="stable")[:_MOST_CATEGORIES])
            values, means = values[kept], means.iloc[kept]
        effects.append(Effect(one, values, means, float(moves.sum())))
    return sorted(effects, key=lambda effect: -effect.strength)


def draw_effect(effect: Effect, beside: Sequence[Effect], ax: Axes) -> None:
    """Draw one effect, on the same scale as those `beside` it."""
    one, values, means, _ = effect
    chances, several = means.columns.name == "chance", means.shape[1] > 1
    title = f"chance of {style.shortened(means.columns[0], 14)}" if chances else "mean prediction"
    style.prepare(ax, style.shortened(one.name, 36), "chance" if several else title)
    if one.categories is not None or len(values) <= 2:
        lines = ax.plot(means.to_numpy(), "o", markersize=6)
        style.category_axis(ax, list(map(one.show, values)))
        ax.grid(axis="x", color="#e0e6ea")
    else:
        lines = ax.plot(style.positions(one, values), means.to_numpy(), linewidth=1.8)
        style.input_axis(ax, one)
        deciles = style.positions(one, np.quantile(one.known, np.arange(1, 10) / 10))
        ax.vlines(deciles, 0, 0.04, style.GUIDE, transform=ax.get_xaxis_transform())
    (style.share_axis if chances else style.number_axis)(ax.yaxis)
    every = pd.concat([other.means for other in beside])
    low, high = 0 if chances else every.min(axis=None), every.max(axis=None)
    if low < high:
        ax.set_ylim(low - 0.06 * (high - low) * (not chances), high + 0.06 * (high - low))
    if several and effect is beside[0]:
        style.add_legend(ax, lines, list(means), fontsize="small")


def _predict(model: Any, X: pd.DataFrame) -> pd.DataFrame:
    with quietly():
        if is_classifier(model):
            columns = pd.Index(model.classes_, name="chance")
            return pd.DataFrame(model.predict_proba(X), columns=columns)
        return pd.DataFrame(model.predict(X))


def _outputs_shown(model: Any, X: pd.DataFrame, focus: Any) -> list[int]:
    if not is_classifier(model):
        return [0]
    if len(classes := model.classes_.tolist()) == 2:
        return [1 if focus is None else classes.index(focus)]
    return sorted(np.argsort(-_predict(model, X).mean().to_numpy())[:_MOST_CLASSES].tolist())


def _grid(one: Input) -> tuple[Floats, Floats]:
    """The values to try, and the share of the rows that lie nearest to each."""
    known = one.known
    if one.categories is not None:
        values = one.commonest(_STEPS)
        known = known[np.isin(known, values)]
    elif len(values := np.unique(known)) > _STEPS:
        steps = np.quantile(known, np.linspace(_TAIL, 1 - _TAIL, _STEPS // 2))
        low, high = steps[[0, -1]] if np.ptp(steps) else values[[0, -1]]
        values = np.union1d(steps, np.linspace(low, high, _STEPS // 2))
    nearest = np.searchsorted((values[1:] + values[:-1]) / 2, known)
    return values, np.bincount(nearest, minlength=len(values)) / max(len(known), 1)
