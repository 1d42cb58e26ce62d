"""From trees to their circuits, in henries and farads, and to their responses."""

import math
from collections.abc import Iterable

import numpy as np
from deap.gp import PrimitiveTree
from numpy.typing import ArrayLike, NDArray

from evosearch.jit import lean_kernel
from gp.circuits.circuit import MAX_PARTS, TERMINALS, Circuit, Part
from gp.circuits.kernels.analysis import (
    FIRST_INNER,
    Simulator,
    angular,
    new_simulator,
    write_voltages,
)
from gp.circuits.kernels.growth import GrowthSpace, count_grown, grow, new_growth_space
from gp.circuits.language import SERIES, language
from gp.circuits.task import FilterTask
from gp.forest import Forest
from gp.operators import Tree
from gp.population import Population


def grow_circuit(tree: PrimitiveTree, task: FilterTask | None = None) -> Circuit:
    """The circuit that a tree of `primitive_set()` builds.

    A tree that shorts the input or the load gives a circuit with no parts, which passes nothing.

    Args:
        tree: Its numbers are the logarithms of the parts' values, in the task's units.
        task: Gives the resistances and the units. The default is Koza's low-pass.
    """
    task = task or FilterTask()
    resistances = task.source_resistance, task.load_resistance
    growth, forest = new_growth_space(len(tree)), Population.from_trees([tree], language()).forest
    n_parts, n_nodes, through = count_grown(growth, Tree(forest.codes, forest.values))
    if not n_nodes:
        return Circuit([], *resistances)
    names = {number: name for name, number in TERMINALS.items()}
    omega, parts = math.tau * task.unit_frequency, []
    for index, ends in enumerate(growth.ends[:n_parts].tolist()):
        if ends[0] != ends[1]:
            start, end = (names.setdefault(node, f"n{len(names) - 2}") for node in ends)
            admittance = growth.strength[index] / task.unit_resistance
            if growth.inductive[index]:
                parts.append(Part("L", start, end, 1 / (admittance * omega)))
            else:
                parts.append(Part("C", start, end, admittance / omega))
    return Circuit(parts, *resistances, "out" if through else "in")


def simulate_trees(
    trees: Iterable[PrimitiveTree] | Population,
    frequencies: ArrayLike,
    task: FilterTask | None = None,
) -> NDArray[np.complex128]:
    """Grow and simulate many trees in one compiled call, as for a fitness function of your own.

    Args:
        trees: Trees of `primitive_set()`, with up to 500 `series` nodes each.
        frequencies: Hertz.
        task: Gives the resistances and the units. The default is Koza's low-pass.

    Returns:
        The load's complex voltage, with a row for each tree.
    """
    task = task or FilterTask()
    if not isinstance(trees, Population):
        trees = Population.from_trees(trees, language())
    elif trees.language.pset.mapping.keys() != language().pset.mapping.keys():
        raise ValueError("The trees must be made of the circuits' primitive set.")
    splits = np.diff(np.r_[0, np.cumsum(trees.forest.codes == SERIES)][trees.forest.starts])
    if splits.max(initial=0) > MAX_PARTS:
        raise ValueError(f"A tree can have {MAX_PARTS} series nodes at most.")
    omega = angular(np.asarray(frequencies, float).ravel(), task.unit_frequency)
    source = task.source_resistance / task.unit_resistance
    simulator = new_simulator(source, 1 / source, omega, FIRST_INNER + splits.max(initial=0))
    volts = np.zeros((len(trees), len(omega)), complex)
    _simulate(new_growth_space(trees.sizes.max(initial=0)), simulator, trees.forest, volts)
    return volts


@lean_kernel
def _simulate(
    growth: GrowthSpace, simulator: Simulator, trees: Forest, volts: NDArray[np.complex128]
) -> None:
    for index in range(len(volts)):
        own = slice(trees.starts[index], trees.starts[index + 1])
        network = grow(growth, Tree(trees.codes[own], trees.values[own]))
        if network.n_nodes:
            write_voltages(simulator, network, volts[index])
