"""From a tree to a `Circuit` in henries and farads."""

import math

from deap.gp import PrimitiveTree

from gp.circuits.circuit import TERMINALS, Circuit, Part
from gp.circuits.growth import count_grown, new_nursery
from gp.circuits.language import language
from gp.circuits.task import FilterTask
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
    nursery, forest = new_nursery(len(tree)), Population.from_trees([tree], language()).forest
    n_parts, n_nodes, through = count_grown(nursery, Tree(forest.codes, forest.values))
    if not n_nodes:
        return Circuit([], *resistances)
    names = {number: name for name, number in TERMINALS.items()}
    omega, parts = math.tau * task.unit_frequency, []
    for index, ends in enumerate(nursery.ends[:n_parts].tolist()):
        if ends[0] != ends[1]:
            start, end = (names.setdefault(node, f"n{len(names) - 2}") for node in ends)
            admittance = nursery.strength[index] / task.unit_resistance
            if nursery.inductive[index]:
                parts.append(Part("L", start, end, 1 / (admittance * omega)))
            else:
                parts.append(Part("C", start, end, admittance / omega))
    return Circuit(parts, *resistances, "out" if through else "in")
