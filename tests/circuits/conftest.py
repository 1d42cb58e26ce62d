import random
import re
import subprocess

import numpy as np
import pytest
from deap.gp import PrimitiveTree, genHalfAndHalf

from evosearch.seeds import seeded_global_random
from gp.circuits import grow_circuit, primitive_set


@pytest.fixture
def ngspice(tmp_path):
    """Runs a netlist as it is, and gives the frequencies and the load's complex voltages."""

    def run(netlist):
        (tmp_path / "spice.cir").write_text(netlist)
        command = ["ngspice", "-n", "-b", "-r", "spice.raw", "spice.cir"]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        head, data = (tmp_path / "spice.raw").read_bytes().split(b"Binary:\n", 1)
        names = re.findall(r"^\t\d+\t(\S+)", head.decode(), re.MULTILINE)
        columns = np.frombuffer(data, complex).reshape(-1, len(names))
        return columns[:, 0].real, columns[:, names.index("v(out)")]

    return run


@pytest.fixture(scope="session")
def trees():
    """Random trees from DEAP's own generator, under an L or a C so that they have parts."""
    pset = primitive_set()
    pset.terminals[object] += [pset.mapping["circuit_value"]] * 9  # Fewer wires and cuts.
    with seeded_global_random(np.random.default_rng(0)):
        return [
            PrimitiveTree([pset.mapping[random.choice("LC")], *genHalfAndHalf(pset, 1, 7)])
            for _ in range(800)
        ]


@pytest.fixture(scope="session")
def circuits(trees):
    return [circuit for circuit in map(grow_circuit, trees) if len(circuit.parts) > 1]
