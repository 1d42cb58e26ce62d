"""A circuit as a SPICE netlist."""

from gp.circuits.circuit import Circuit
from gp.circuits.task import SOURCE_VOLTS, FilterTask


def netlist(circuit: Circuit, task: FilterTask | None = None, title: str = "LC filter") -> str:
    """A netlist that `ngspice -b` runs as it is, to print the load's voltage over the task's sweep.

    Values are plain numbers with no suffixes, and the load is on node `out`.
    """
    task = task or FilterTask()
    sweep = task.sweep()
    lines = [
        "* " + " ".join(title.split()),
        *(f"* {line}".replace("µ", "u") for line in task.describe()),
        f"V1 source 0 DC 0 AC {SOURCE_VOLTS:g}",
        f"RS source {circuit.input} {_number(circuit.source_resistance)}",
        *(
            f"{name} {part.start} {part.end} {_number(part.value)}"
            for name, part in zip(circuit.names, circuit.parts, strict=True)
        ),
        f"RL out 0 {_number(circuit.load_resistance)}",
        # A loop of inductors, or a node between capacitors, has no operating point to find.
        ".options noopac",
        f".ac dec {task.points_a_decade} {sweep[0]:g} {sweep[-1]:g}",
        ".print ac vm(out)",
        ".end",
    ]
    return "\n".join(lines) + "\n"


def _number(value: float) -> str:
    return repr(value).removesuffix(".0")
