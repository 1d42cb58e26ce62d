"""Nodal analysis of an LC network between two resistors, at all frequencies at once.

Inner nodes touch only inductors and capacitors, so they can be eliminated in real arithmetic, on
susceptances. Each elimination turns a star of links into a mesh. That is Gaussian elimination on
the nodal matrix, except that a pivot is summed afresh from its row, so that a tiny part beside a
huge one isn't lost to rounding. Three links remain: in to ground, out to ground, and in to out.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from evosearch.jit import kernel, lean_step
from gp.circuits.task import SOURCE_VOLTS

GROUND, OUT, IN = 0, 1, 2
FIRST_INNER = 3

_WIRE = 1e40
"""The susceptance of a plain wire."""
_LEAST_PIVOT = 1e-9
"""At exact resonance a pivot is 0. Moving it by this share of its terms keeps the rest finite."""
_BLOCK = 128
"""Frequencies solved together when there are many."""

Floats = NDArray[np.float64]
fast_step = lean_step(fastmath={"reassoc", "contract"})


class Network(NamedTuple):
    """Parts between numbered nodes.

    A part's susceptance is its `strength` (C or 1/L) times ω or, if `inductive`, times −1/ω.
    `through` says that a plain wire joins `IN` to `OUT`.
    """

    ends: NDArray[np.int64]
    inductive: NDArray[np.int64]
    strength: Floats
    n_nodes: int
    through: bool


class Simulator(NamedTuple):
    """The resistors and frequencies, and room to work. Each last axis runs over the frequencies.

    Attributes:
        source: Conductance of the source resistor.
        load: Conductance of the load.
        shapes: ω and −1/ω.
        links: Susceptance between each node and each lower one, wherever `linked` is set.
        inverse_pivots: For each eliminated node, one over the sum of its links.
        voltages: Each node's voltage with 1 V on `IN` and none on `OUT`, and the other way round.
        scratch: Rows that any step may use.
        power: The square of the load's voltage over the source's.
    """

    source: float
    load: float
    shapes: Floats
    links: Floats
    linked: NDArray[np.bool_]
    inverse_pivots: Floats
    voltages: Floats
    scratch: Floats
    power: Floats


@register_jitable
def new_simulator(source: float, load: float, omega: Floats, n_nodes: int) -> Simulator:
    """A simulator for two resistances, angular frequencies, and networks of up to `n_nodes`."""
    count = len(omega)
    shapes = np.empty((2, count))
    for point in range(count):
        shapes[0, point], shapes[1, point] = omega[point], -1 / omega[point]
    return Simulator(
        1 / source,
        1 / load,
        shapes,
        np.empty((n_nodes, n_nodes, count)),
        np.empty((n_nodes, n_nodes), np.bool_),
        np.empty((n_nodes, count)),
        np.empty((n_nodes, 2, count)),
        np.empty((3, count)),
        np.empty(count),
    )


@kernel
def find_voltages(
    hertz: Floats, source: float, load: float, fields: tuple[Any, ...]
) -> NDArray[np.complex128]:
    """The load's voltage. A `Network` comes as a plain tuple, which Numba takes in far sooner."""
    network, volts = Network(*fields), np.empty(len(hertz), np.complex128)
    for first in range(0, len(hertz), _BLOCK):
        omega = angular(hertz[first : first + _BLOCK], 1 / math.tau)
        write_voltages(new_simulator(source, load, omega, network.n_nodes), network, volts[first:])
    return volts


@register_jitable
def angular(hertz: Floats, unit: float) -> Floats:
    """Check frequencies, and give them as multiples of `unit`."""
    omega = np.empty(len(hertz))
    for point in range(len(hertz)):
        if not 0 < hertz[point] < math.inf:
            raise ValueError("Frequencies must be finite and above 0.")
        omega[point] = hertz[point] / unit
    return omega


@fast_step
def write_voltages(simulator: Simulator, network: Network, volts: NDArray[np.complex128]) -> None:
    simulate(simulator, network)
    current = SOURCE_VOLTS * simulator.source
    for point in range(len(simulator.power)):
        real, imaginary = _determinant(simulator, point)
        scale = current * simulator.links[IN, OUT, point] / (real**2 + imaginary**2)
        volts[point] = complex(scale * imaginary, scale * real)


@fast_step
def simulate(simulator: Simulator, network: Network) -> None:
    """Reduce the network to three links, and set `power`."""
    _connect(simulator, network)
    # Trees number their nodes from the outside in, so this order adds few new links.
    for node in range(network.n_nodes - 1, FIRST_INNER - 1, -1):
        _eliminate(simulator, node)
    across = simulator.links[IN, OUT]
    for point in range(len(across)):
        real, imaginary = _determinant(simulator, point)
        simulator.power[point] = (simulator.source * across[point]) ** 2 / (real**2 + imaginary**2)


@fast_step
def find_slopes(simulator: Simulator, network: Network, slopes: Floats) -> None:
    """After `simulate`, set each part's row to d ln|gain| / d ln(strength)."""
    _back_substitute(simulator, network.n_nodes)
    by_in, by_out, by_across = simulator.scratch[0], simulator.scratch[1], simulator.scratch[2]
    links, source, load = simulator.links, simulator.source, simulator.load
    for point in range(len(by_in)):
        real, imaginary = _determinant(simulator, point)
        scale = 1 / (real**2 + imaginary**2)
        left, right = links[IN, GROUND, point], links[OUT, GROUND, point]
        across = links[IN, OUT, point]
        by_in[point] = (real * (right + across) - imaginary * load) * scale
        by_out[point] = (real * (left + across) - imaginary * source) * scale
        by_across[point] = (real * (left + right) - imaginary * (source + load)) * scale
        by_across[point] += 1 / across
    for part in range(len(network.strength)):
        start = simulator.voltages[network.ends[part, 0]]
        end = simulator.voltages[network.ends[part, 1]]
        shape, strength = simulator.shapes[network.inductive[part]], network.strength[part]
        row = slopes[part]
        for point in range(len(shape)):
            # The voltage across the part when it is driven from `IN`, and from `OUT`.
            a, b = start[0, point] - end[0, point], start[1, point] - end[1, point]
            slope = (a + b) * (a * by_in[point] + b * by_out[point]) - a * b * by_across[point]
            row[point] = slope * strength * shape[point]


@lean_step(inline="always")
def _determinant(simulator: Simulator, point: int) -> tuple[float, float]:
    """The real and imaginary parts of the determinant of the last two nodes' matrix."""
    links, source, load = simulator.links, simulator.source, simulator.load
    left, right = links[IN, GROUND, point], links[OUT, GROUND, point]
    across = links[IN, OUT, point]
    real = source * load - left * right - across * (left + right)
    return real, source * (right + across) + load * (left + across)


@lean_step(inline="always")
def _link(simulator: Simulator, high: int, low: int) -> Floats:
    """The susceptance between two nodes, which starts at 0."""
    row = simulator.links[high, low]
    if not simulator.linked[high, low]:
        simulator.linked[high, low] = True
        for point in range(len(row)):
            row[point] = 0.0
    return row


@fast_step
def _connect(simulator: Simulator, network: Network) -> None:
    for high in range(network.n_nodes):
        for low in range(high):
            simulator.linked[high, low] = high < FIRST_INNER
    for point in range(len(simulator.power)):
        simulator.links[IN, GROUND, point] = simulator.links[OUT, GROUND, point] = 0.0
        simulator.links[IN, OUT, point] = _WIRE if network.through else 0.0
    for part in range(len(network.strength)):
        start, end = network.ends[part, 0], network.ends[part, 1]
        if start != end:
            row = _link(simulator, max(start, end), min(start, end))
            shape, strength = simulator.shapes[network.inductive[part]], network.strength[part]
            for point in range(len(row)):
                row[point] += strength * shape[point]


@fast_step
def _eliminate(simulator: Simulator, node: int) -> None:
    star, linked = simulator.links[node], simulator.linked[node]
    inverse, total, size = simulator.inverse_pivots[node], simulator.scratch[0], simulator.power
    for point in range(len(total)):
        total[point], size[point] = 0.0, 1e-200
    for other in range(node):
        if linked[other]:
            for point in range(len(total)):
                total[point] += star[other, point]
                size[point] += abs(star[other, point])
    for point in range(len(total)):
        pivot = max(abs(total[point]), _LEAST_PIVOT * size[point])
        inverse[point] = math.copysign(1.0, total[point]) / pivot
    for high in range(node):
        for low in range(high):
            if linked[high] and linked[low]:
                row = _link(simulator, high, low)
                for point in range(len(row)):
                    row[point] += star[high, point] * star[low, point] * inverse[point]


@fast_step
def _back_substitute(simulator: Simulator, n_nodes: int) -> None:
    """Set `voltages`: each inner node's voltage is a weighted mean of its neighbours'."""
    voltages = simulator.voltages
    for node in range(n_nodes):
        own, inverse = voltages[node], simulator.inverse_pivots[node]
        for point in range(len(inverse)):
            own[0, point], own[1, point] = node == IN, node == OUT
        for other in range(OUT, node if node >= FIRST_INNER else OUT):
            if simulator.linked[node, other]:
                link, theirs = simulator.links[node, other], voltages[other]
                for point in range(len(inverse)):
                    weight = link[point] * inverse[point]
                    own[0, point] += weight * theirs[0, point]
                    own[1, point] += weight * theirs[1, point]
