"""A circuit's schematic."""

from collections import Counter

import numpy as np
import schemdraw
from matplotlib.figure import Figure
from schemdraw import elements

from evosearch.drawing import INK
from gp.circuits.circuit import Circuit
from gp.circuits.pictures.layout import Layout, lay_out
from gp.circuits.quantities import show
from gp.circuits.task import SOURCE_VOLTS

_SYMBOLS = {
    "L": elements.Inductor,
    "C": elements.Capacitor,
    "R": elements.Resistor,
    "V": elements.SourceSin,
}
_UNITS = {"L": "H", "C": "F", "R": "Ω", "V": "V"}
_INCHES = 0.42
"""The size on paper of one unit of the layout."""


def draw_schematic(circuit: Circuit) -> Figure:
    """Draw a circuit with its source and load. Wires that cross with no dot are not joined."""
    layout = lay_out(circuit)
    values = dict(zip(circuit.names, (part.value for part in circuit.parts), strict=True))
    values |= {"V1": SOURCE_VOLTS, "RS": circuit.source_resistance, "RL": circuit.load_resistance}
    points = np.array([*layout.wires, *layout.parts.values()])
    left, right = points.real.min() - 1, points.real.max() + 2.4
    bottom, top = points.imag.min() - 1, points.imag.max() + 1.5
    figure = Figure(figsize=((right - left) * _INCHES, (top - bottom) * _INCHES))
    axes = figure.add_axes((0, 0, 1, 1))
    drawing = schemdraw.Drawing(canvas=axes, show=False, color=INK, lw=1.3)
    for start, end in layout.wires:
        drawing.add(elements.Line().endpoints(_xy(start), _xy(end)))
    for point in _junctions(layout):
        drawing.add(elements.Dot().at(_xy(point)))
    drawing.add(elements.Ground().at(_xy(layout.nodes["0"])))
    for name, (start, end) in layout.parts.items():
        drawing.add(_SYMBOLS[name[0]]().endpoints(_xy(start), _xy(end)))
        level = abs((end - start).imag) < 1e-9
        offset = 0.33j if level else 0.6 if name == "V1" else 0.38
        across, up = ("center", "bottom") if level else ("left", "center")
        text = f"{name}\n{show(values[name], _UNITS[name[0]])}"
        axes.text(*_xy((start + end) / 2 + offset), text, size=9, color=INK, ha=across, va=up)
    axes.text(*_xy(layout.nodes["out"] + 0.2 + 0.15j), "out", size=9, style="italic", color=INK)
    drawing.draw(show=False)
    axes.set(xlim=(left, right), ylim=(bottom, top))
    axes.set_axis_off()
    return figure


def _junctions(layout: Layout) -> list[complex]:
    ends = np.round([*layout.wires, *layout.parts.values()], 6).ravel().tolist()
    return [point for point, count in Counter(ends).items() if count > 2]


def _xy(point: complex) -> tuple[float, float]:
    return point.real, point.imag
