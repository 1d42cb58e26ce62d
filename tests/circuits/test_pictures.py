from itertools import combinations

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from gp.circuits import Circuit, FilterTask, draw_schematic, plot_response
from gp.circuits.pictures.layout import lay_out

BUTTERWORTH = Circuit(
    [("C", "in", "0", 1.6e-7), ("L", "in", "out", 0.32), ("C", "out", "0", 1.6e-7)]
)


def rounded(lines):
    return np.round(list(lines), 6).reshape(-1, 2).tolist()


def meeting(first, second):
    """The corners of the box that two level or upright lines share, or None."""
    lines = np.array([first, second])
    low = complex(lines.real.min(axis=1).max(), lines.imag.min(axis=1).max())
    high = complex(lines.real.max(axis=1).min(), lines.imag.max(axis=1).min())
    return (low, high) if low.real <= high.real and low.imag <= high.imag else None


def test_the_drawn_wires_join_what_the_netlist_joins(circuits):
    largest = sorted(circuits, key=lambda circuit: len(circuit.parts))[-10:]
    for circuit in [Circuit([]), Circuit([], input="out"), *circuits[:60], *largest]:
        layout = lay_out(circuit)
        wires, places = rounded(layout.wires), rounded(layout.parts.values())
        nets = DisjointSet(np.ravel(wires + places).tolist())
        for wire in wires:
            nets.merge(*wire)
        nodes = dict(zip(circuit.names, (part[1:3] for part in circuit.parts), strict=True))
        nodes |= {"V1": ("source", "0"), "RS": ("source", circuit.input), "RL": ("out", "0")}
        assert layout.parts.keys() == nodes.keys()
        drawn = {
            name: [nets[end] for end in ends]
            for name, ends in zip(layout.parts, places, strict=True)
        }
        assert groups(drawn) == groups(nodes), circuit
        for first, second in combinations(wires + places, 2):
            if (shared := meeting(first, second)) and not {*first} & {*second}:
                crossing = shared[0] == shared[1] and shared[0] not in (*first, *second)
                assert crossing and first in wires and second in wires


def groups(ends):
    """For each node, the parts that touch it."""
    nodes = {node for pair in ends.values() for node in pair}
    return sorted(sorted(name for name in ends if node in ends[name]) for node in nodes)


def test_the_schematic_labels_every_part():
    texts = {text.get_text() for text in draw_schematic(BUTTERWORTH).axes[0].texts}
    assert {"C1\n160 nF", "L1\n320 mH", "C2\n160 nF", "RS\n1 kΩ", "RL\n1 kΩ", "out"} <= texts


def test_the_plot_shows_the_response_and_the_limits():
    *limits, curve = plot_response(BUTTERWORTH, FilterTask()).axes[0].lines
    np.testing.assert_allclose(curve.get_ydata(), abs(BUTTERWORTH.response(curve.get_xdata())))
    assert [line.get_xydata().ravel().tolist() for line in limits] == [
        [1, 1.03, 1000, 1.03],
        [1, 0.97, 1000, 0.97],
        [1995, 0.001, 1e5, 0.001],
    ]
