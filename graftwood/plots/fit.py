"""The figure of a fit: the measurements, the curve with its band, and the residuals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_regressor
from sklearn.utils.validation import check_is_fitted

from evosearch.learning.description import ColumnDescription
from evosearch.text import quote, some
from graftwood.inputs import Input, read_inputs, with_values
from graftwood.measurements import has_errors
from graftwood.numerals import plain
from graftwood.plots import style
from graftwood.validation.examples import Examples, Floats
from graftwood.validation.outcomes import quietly

_PANEL_WIDTH, _PANEL_HEIGHT, _PANELS_ACROSS, _MOST_PANELS = 4.8, 4.2, 3, 12
_CURVE_POINTS, _MOST_CATEGORIES, _MOST_CURVES = 500, 12, 6
_JITTER = 0.25
_RELATIVE_RATIO = 10
"""Under relative noise, values that span this ratio get a log axis, where their bars look alike."""
_STRAY_LEVEL = 0.95
_ROOM_FOR_THE_CURVE, _ROOM_FOR_STRAYS = 0.25, 1.4


def plot_fit(
    model: Any,
    X: Any,
    y: ArrayLike,
    sigma: ArrayLike | None = None,
    *,
    level: float = 0.95,
    inputs: Sequence[str] | None = None,
    figure: Figure | None = None,
) -> Figure:
    """Plot the points with their error bars, the curve with its band, and the residuals below.

    With several inputs, each gets a panel in which the others are held at their medians. The points
    are moved to those medians by the model, so each keeps its distance from the curve.

    Args:
        model: A fitted regressor with one target.
        X: The rows to draw, of which at most 2,000 are. Pass those of the fit, in their order, to
            have its strays marked.
        y: Their measurements.
        sigma: Their error bars: one standard deviation.
        level: The chance that the true curve lies within the band at any one point.
        inputs: The names of the columns to draw. By default, the first 12 that the model uses.
        figure: An empty figure to draw on. By default a new one.

    Returns:
        The figure. Its `axes` are each panel's curve and then its residuals.
    """
    check_is_fitted(model)
    if not is_regressor(model):
        raise ValueError(
            f"plot_fit is for numbers, not for a {type(model).__name__}. Try plot_predictions."
        )
    fit = Fit.of(model, Examples.of(X, y, sigma=sigma), level)
    panels = (
        fit.panels() if inputs is None else read_inputs(model, fit.rows.X, _find(model, inputs))
    )
    across = 2 if len(panels) == 4 else min(len(panels), _PANELS_ACROSS)
    down = -(-len(panels) // across)
    if figure is None:
        from matplotlib import pyplot

        size = across * _PANEL_WIDTH, down * _PANEL_HEIGHT
        figure = pyplot.figure(figsize=size, layout="constrained")
    grid = figure.add_gridspec(down, across)
    for place, one in enumerate(panels):
        fit.draw(one, figure, grid[place], legend=not place)
    return figure


@dataclass
class Fit:
    """Rows beside a regressor's values for them.

    Attributes:
        used: The inputs that the model uses.
        series: An input of a few categories, each of which gets its own curve.
        strays: Whether the fit set each row aside.
    """

    model: Any
    rows: Examples
    level: float
    fitted: Floats
    used: list[Input]
    series: Input | None
    strays: NDArray[np.bool_]

    @classmethod
    def of(cls, model: Any, rows: Examples, level: float = 0.95) -> "Fit":
        strays = _strays(model, rows)
        shown = np.random.default_rng(0).permutation(len(rows))[: style.MOST_POINTS]
        shown = np.union1d(shown, strays[: style.MOST_POINTS])
        rows, used = rows[shown], read_inputs(model, rows.X.iloc[shown])
        if (fitted := model.predict(rows.X)).size != len(rows):
            raise ValueError("plot_fit takes a model of one target.")
        labels = [one for one in used if one.categories is not None]
        few = len(labels) == 1 < len(used) and len(np.unique(labels[0].values)) <= _MOST_CURVES
        series = labels[0] if few else None
        return cls(model, rows, level, fitted.ravel(), used, series, np.isin(shown, strays))

    @property
    def measured(self) -> Floats:
        return np.asarray(self.rows.y, np.float64)

    @property
    def noise(self) -> str:
        return getattr(self.model, "noise_", "even")

    def panels(self) -> list[Input]:
        """The inputs to draw. A constant is drawn against the first numbers that there are."""
        if self.used:
            return [one for one in self.used if one is not self.series][:_MOST_PANELS]
        numeric = [i for i, column in enumerate(self.model.columns_) if column.kind != "category"]
        return read_inputs(self.model, self.rows.X, numeric[:1]) or [self._row_numbers()]

    def _row_numbers(self) -> Input:
        """In place of categories that the model doesn't use, which may be private."""
        return Input(-1, ColumnDescription("row", "number"), self.rows.lines.astype(np.float64))

    def draw(self, one: Input, figure: Figure, place: Any = None, legend: bool = True) -> None:
        """Draw one input's panel on the figure, in a place of its grid or else on the whole."""
        place = place or figure.add_gridspec()[0]
        above, below = place.subgridspec(2, 1, height_ratios=(3, 1), hspace=0.02)
        top = figure.add_subplot(above)
        with quietly():
            _Panel(self, one, top, figure.add_subplot(below, sharex=top)).draw(legend)


class _Panel:
    """The fit against one input, with the others held at typical values."""

    def __init__(self, fit: Fit, one: Input, top: Axes, bottom: Axes) -> None:
        self.fit, self.one, self.top, self.bottom = fit, one, top, bottom
        self.series = fit.series if one.categories is None else None
        others = (other for other in fit.used if other.index != one.index)
        self.held = {other: other.typical() for other in others if other is not self.series}
        self.y, self.sigma = self._moved_points()
        self.log_y = self._wants_log(self.y[~fit.strays]) and bool((self.y > 0).all())
        self.log_x = one.column.kind == "number" and style.spans_decades(one.values)
        if one.categories is None:
            low, high = (one.known.min(), one.known.max()) if len(one.known) else (np.nan, np.nan)
            self.grid = (np.geomspace if self.log_x else np.linspace)(low, high, _CURVE_POINTS)
            self.x = style.positions(one, one.values)
        else:
            self.grid = one.commonest(_MOST_CATEGORIES)
            jitter = np.random.default_rng(0).uniform(-_JITTER, _JITTER, len(one.values))
            places = np.searchsorted(self.grid, one.values) + jitter
            self.x = np.where(np.isin(one.values, self.grid), places, np.nan)

    def _moved_points(self) -> tuple[Floats, Floats | None]:
        fit, sigma = self.fit, self.fit.rows.sigma
        if not self.held:
            return fit.measured, sigma
        moved = fit.model.predict(with_values(fit.rows.X, self.held, np.arange(len(fit.rows))))
        ratio = moved.ravel() / fit.fitted
        in_proportion = fit.noise == "relative" or style.spans_decades(fit.measured)
        if in_proportion and (ratio[~np.isnan(ratio)] > 0).all():
            return fit.measured * ratio, None if sigma is None else sigma * ratio
        return fit.measured - fit.fitted + moved.ravel(), sigma

    def _wants_log(self, y: Floats) -> bool:
        y = y[~np.isnan(y)]
        if self.fit.noise == "relative" and len(y):
            return bool(0 < _RELATIVE_RATIO * y.min() < y.max())
        # A log axis would blow up an even noise's scatter among the smallest values.
        return style.spans_decades(y) and (
            self.fit.noise != "even"
            or bool(np.nanstd(self.fit.measured - self.fit.fitted) < y.min())
        )

    def draw(self, legend: bool) -> None:
        fit, series = self.fit, self.series
        name = fit.rows.y.name or next(iter(getattr(fit.model, "outputs_", ())), "") or "y"
        residuals, title = self._residuals()
        style.prepare(self.top, "", style.shortened(name, 36)).tick_params(labelbottom=False)
        style.prepare(self.bottom, style.shortened(self.one.name, 48), title)
        style.number_axis(self.top.yaxis, self.log_y)
        style.number_axis(self.bottom.yaxis)
        if self.one.categories is None:
            style.input_axis(self.bottom, self.one, self.log_x)
        else:
            style.category_axis(self.bottom, list(map(self.one.show, self.grid)))
        handles: dict[str, Any] = {}
        if series is None:
            handles["measured"] = self._points(~fit.strays, residuals, style.INK)
            handles |= self._curve({}, style.LINE)
        else:
            for value, colour in zip(np.unique(series.values), style.COLOURS, strict=False):
                own = np.isnan(series.values) if np.isnan(value) else series.values == value
                points = self._points(own & ~fit.strays, residuals, colour)
                handles[series.show(value)] = points, self._curve({series: value}, colour)["fit"]
        if fit.strays.any():
            handles["set aside"] = self._points(fit.strays, residuals, None)
        self._frame()
        if legend:
            title = style.shortened(series.name) if series else ""
            style.add_legend(
                self.top, [*handles.values()], [*handles], title=title, fontsize="small"
            )

    def _residuals(self) -> tuple[Floats, str]:
        """On the scale where the noise should be of one size."""
        fit = self.fit
        errors = fit.measured - fit.fitted
        if fit.rows.sigma is not None:
            return errors / fit.rows.sigma, "residual / σ"
        if fit.noise == "counts":
            return errors / np.sqrt(np.maximum(fit.fitted, 1)), "residual / √fit"
        if fit.noise == "relative" or (self.log_y and fit.noise == "sigma"):
            return 100 * errors / abs(fit.fitted), "residual, %"
        return errors, "residual"

    def _points(self, rows: NDArray[np.bool_], residuals: Floats, colour: str | None) -> Any:
        """Draw some rows in both parts of the panel. With no colour, they are drawn as strays."""
        bold = len(rows) <= style.MOST_BOLD_POINTS
        look: Any = {"marker": "o", "markersize": 4 if bold else 2.5, "mew": 0, "color": colour}
        look |= {"linestyle": "", "alpha": 1 if bold else 0.45, "zorder": 3}
        if colour is None:
            look |= {"marker": "x", "markersize": 6, "mew": 1.5, "color": "#c62828", "alpha": 1}
        if colour is None:
            self._stray_residuals(self.x[rows], residuals[rows], look)
        else:
            unit = None if self.sigma is None or not bold else 1
            self.bottom.errorbar(self.x[rows], residuals[rows], unit, elinewidth=0.9, **look)
        if self.sigma is None:
            return self.top.plot(self.x[rows], self.y[rows], **look)[0]
        bars = np.nan_to_num(self.sigma[rows])
        return self.top.errorbar(self.x[rows], self.y[rows], bars, elinewidth=0.9, **look)

    def _stray_residuals(self, x: Floats, residuals: Floats, look: dict[str, Any]) -> None:
        """One that is off the scale is an arrowhead at its edge."""
        reach = self._reach()
        sides = np.sign(residuals) * (abs(residuals) > reach)
        for side, marker in {-1: "v", 0: "x", 1: "^"}.items():
            shown = residuals[sides == side].clip(-reach, reach)
            own: Any = look | {"marker": marker, "markersize": 5}
            self.bottom.plot(x[sides == side], shown, **own)

    def _curve(self, settings: dict[Input, Any], colour: str) -> dict[str, Any]:
        fit, one, grid = self.fit, self.one, self.grid
        drawn: dict[str, Any] = {}
        settings = self.held | settings | ({one: grid} if one.index >= 0 else {})
        X = with_values(fit.rows.X, settings, np.zeros(len(grid), np.intp))
        lines = [fit.model.predict(X).ravel()]
        if has_errors(fit.model):
            lines += list(fit.model.predict_interval(X, fit.level, of_curve=True).T)
        if one.categories is None:
            x = style.positions(one, grid)
        else:  # A level stretch for each category, with a break after it
            x = np.add.outer(np.arange(len(grid)), [-0.4, 0.4, np.nan]).ravel()
            lines = [np.repeat(line, 3) for line in lines]
        # A pole between two points must not flatten them, so the curve doesn't set the limits.
        limits = self.top.dataLim.frozen()
        drawn["fit"] = self.top.plot(
            x,
            lines[0],
            color=colour,
            linewidth=1.5,
            zorder=4 if len(self.y) > style.MOST_BOLD_POINTS else 2,
        )[0]
        if lines[1:]:
            band = self.top.fill_between(x, *lines[1:], color=colour, alpha=0.22, linewidth=0)
            drawn[f"{plain(100 * fit.level)}% band"] = band
        self._extend(limits, np.concatenate(lines))
        return drawn

    def _extend(self, limits: Any, values: Floats) -> None:
        """Make room for the curve's values, as far as they are near the points."""
        forth, back = (np.log, np.exp) if self.log_y else (np.asarray, np.asarray)
        low, high = forth([np.nanmin(self.y), np.nanmax(self.y)])
        room = _ROOM_FOR_THE_CURVE * (high - low)
        values = forth(values)
        near = back(values[np.isfinite(values)].clip(low - room, high + room))
        if len(near) and np.isfinite(limits.intervaly).all():
            self.top.dataLim.intervaly = min(limits.y0, near.min()), max(limits.y1, near.max())

    def _reach(self) -> float:
        """How far the residuals' axis goes. Strays don't stretch it."""
        kept = abs(self._residuals()[0][~self.fit.strays])
        reach = kept[np.isfinite(kept)].max(initial=0) + (self.sigma is not None)
        return float(reach * (_ROOM_FOR_STRAYS if self.fit.strays.any() else 1)) or 1.0

    def _frame(self) -> None:
        reach = self._reach()
        self.top.autoscale_view()
        self.bottom.axhline(0, color=style.GUIDE, linewidth=1, zorder=0)
        self.bottom.set_ylim(-1.15 * reach, 1.15 * reach)
        if self.held:
            values = (f"{style.shortened(o.name)} = {o.show(v)}" for o, v in self.held.items())
            title = f"at {', '.join(values)}"
            title = title if len(title) <= 52 else "with the other inputs at typical values"
            self.top.set_title(
                style.shortened(title, 52), size="small", loc="left", parse_math=False
            )
        self.top.figure.align_ylabels([self.top, self.bottom])


def _strays(model: Any, rows: Examples) -> NDArray[np.intp]:
    """The places of the fit's strays. Other rows than the fit's would be near the curve there."""
    places = np.asarray(getattr(model, "strays_", ()), np.intp).ravel()
    if not len(places := places[places < len(rows)]):
        return places
    suspects = rows[places]
    with quietly():
        low, high = model.predict_interval(suspects.X, _STRAY_LEVEL, sigma=suspects.sigma).T
    return np.asarray(places[~suspects.y.between(low, high).to_numpy()])


def _find(model: Any, names: Sequence[str]) -> list[int]:
    known = [column.name for column in model.columns_]
    names = [names] if isinstance(names, str) else names
    if unknown := [name for name in names if name not in known] or [""] * (not names):
        raise ValueError(f"No column is named {quote(unknown[0])}. There are {some(known)}.")
    return list(map(known.index, names))
