"""A circuit's response against its limits."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter
from numpy.typing import NDArray

from gp.circuits.circuit import Circuit
from gp.circuits.task import FilterTask

_LINE, _FORBIDDEN, _LIMIT = "#2a6fb0", "#f9e0da", "#c0392b"


def plot_response(circuit: Circuit, task: FilterTask | None = None) -> Figure:
    """Plot the load's voltage over all the bands, and close up in the pass bands.

    The regions that the task forbids are shaded.
    """
    task = task or FilterTask()
    bands, nominal = task.bands, task.nominal_volts
    hertz = np.concatenate([task.samples(1000), circuit.critical_frequencies()])
    hertz = np.union1d(hertz, np.geomspace(bands[0].low, bands[-1].high, 2000))
    volts = np.abs(circuit.response(hertz)).astype(float)
    figure = Figure(figsize=(8, 6.5), layout="constrained")
    whole, close = figure.subplots(2, height_ratios=(3, 2))

    # A narrow filter would be a sliver among wide outer bands, so they are cut short if met.
    inner = bands[0].high, bands[-1].low
    reach = (inner[1] / inner[0]) ** 3 if len(bands) > 2 and circuit.meets(task) else np.inf
    span = max(bands[0].low, inner[0] / reach), min(bands[-1].high, inner[1] * reach)
    whole.set(yscale="log", ylim=(nominal * task.stop_tolerance / 100, nominal * 3))
    _panel(whole, task, hertz, volts, span, "Response")
    decibels = whole.twinx()
    decibels.set(ylim=20 * np.log10(np.array(whole.get_ylim()) / nominal), ylabel="dB from nominal")

    passed = [band for band in bands if band.passes]
    spare = (passed[-1].high / passed[0].low) ** 0.04
    close.set_ylim(nominal * (1 + task.pass_tolerance * np.array([-1.6, 1.6])))
    span = passed[0].low / spare, passed[-1].high * spare
    _panel(close, task, hertz, volts, span, "Pass band")
    close.ticklabel_format(axis="y", useOffset=False)
    figure.legend(
        [whole.lines[-1], whole.collections[0]],
        ["load voltage", "forbidden"],
        loc="outside lower center",
        ncols=2,
        frameon=False,
    )
    return figure


def _panel(
    axes: Axes,
    task: FilterTask,
    hertz: NDArray[np.float64],
    volts: NDArray[np.float64],
    span: tuple[float, float],
    title: str,
) -> None:
    bottom, top = axes.get_ylim()
    for low, high, passes in task.bands:
        least, most = map(float, task.limits(low))
        for limit, edge in [(most, top), (least, bottom)] if passes else [(most, top)]:
            axes.fill_between([low, high], limit, edge, color=_FORBIDDEN, linewidth=0)
            axes.plot([low, high], [limit, limit], color=_LIMIT, linewidth=0.8)
    axes.plot(hertz, volts, color=_LINE, linewidth=1.3)
    if span[1] > 100 * span[0]:
        axes.set_xscale("log")
    elif span[1] > 4 * span[0]:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    else:
        axes.locator_params("x", nbins=6)
    axes.set(xlim=span, ylabel="volts")
    axes.set_title(title, loc="left")
    axes.xaxis.set_major_formatter(EngFormatter("Hz"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.25)
