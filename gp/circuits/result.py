"""What the circuit search returns."""

import io
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from deap.gp import PrimitiveTree
from deap.tools import Logbook

from evosearch.control.result import Result
from gp.circuits import spice
from gp.circuits.building import grow_circuit
from gp.circuits.circuit import Circuit
from gp.circuits.scoring import UNMET, Scorer
from gp.circuits.task import FilterTask

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class CircuitResult:
    """The smallest circuit found that meets a task, or else the one that came closest.

    Attributes:
        task: What was asked.
        circuit: Its values have as few digits as will meet the task, and at least 3.
        met: Whether `circuit` keeps to the limits throughout every band.
        tree: The program that grew the circuit, with its values before rounding.
        stopped_by: "shrunk", "generations", "max_time" or "interrupt".
        generations: Generations run.
        evaluations: Circuits tuned and scored.
        seconds: Time taken, without compilation.
        logbook: One record per generation. `best` is the number of parts once the task is met,
            and until then 1,000 plus the error.
    """

    task: FilterTask
    circuit: Circuit
    met: bool
    tree: PrimitiveTree = field(repr=False)
    stopped_by: str
    generations: int
    evaluations: int
    seconds: float
    logbook: Logbook = field(repr=False)

    @property
    def size(self) -> int:
        """The number of inductors and capacitors."""
        return len(self.circuit.parts)

    def summary(self) -> str:
        """One line that says how large the circuit is, and whether it meets the task."""
        hertz = self.task.sweep()
        allowed = self.task.allows(hertz, self.circuit.response(hertz))
        parts = f"{self.size} part" + "s" * (self.size != 1)
        verdict = "meets the task" if self.met else "does NOT meet the task"
        points = f"{allowed.sum():,} of the sweep's {len(hertz):,} points are within limits"
        return f"LC filter of {parts} that {verdict}: {points}."

    def netlist(self) -> str:
        """A SPICE netlist that `ngspice -b` runs as it is. The load is on node `out`."""
        return spice.netlist(self.circuit, self.task, self.summary())

    def plot(self) -> "Figure":
        """The response against the task's limits."""
        from gp.circuits.pictures.plots import plot_response

        return plot_response(self.circuit, self.task)

    def draw(self) -> "Figure":
        """The circuit's schematic."""
        from gp.circuits.pictures.schematic import draw_schematic

        return draw_schematic(self.circuit)

    def _repr_svg_(self) -> str:
        text = io.StringIO()
        self.draw().savefig(text, format="svg")
        return text.getvalue()


def circuit_result(found: Result, scorer: Scorer) -> CircuitResult:
    task, tree = scorer.task, found.best
    if found.value < UNMET:
        tree = scorer.centre(found.state.champion)[0]
    exact = grow_circuit(tree, task)
    met = exact.meets(task)
    roundings = map(exact.rounded, range(3, 18))
    circuit = next(each for each in roundings if each.meets(task)) if met else exact.rounded(6)
    stopped_by = "shrunk" if found.stopped_by == "callback" else found.stopped_by
    counts = found.generations, found.evaluations, found.seconds
    return CircuitResult(task, circuit, met, tree, stopped_by, *counts, found.logbook)
