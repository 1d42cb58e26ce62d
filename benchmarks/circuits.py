"""The circuit simulator beside ngspice, and the search on filter tasks that ngspice then checks.

Usage: python benchmarks/circuits.py simulator|search [--seeds N] [--jobs N]
"""

import argparse
import math
import re
import statistics
import subprocess
import tempfile
import time
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np
from deap.gp import PrimitiveTree, genHalfAndHalf
from scipy import signal

from evosearch.seeds import seeded_global_random
from gp import Population
from gp.circuits import (
    FilterTask,
    evolve_circuit,
    grow_circuit,
    netlist,
    primitive_set,
    simulate_trees,
)

TASKS = {
    "Koza's low-pass": FilterTask(),
    "High-pass": FilterTask([(2000, 1e5)], [(1, 1000)]),
    "Band-pass": FilterTask([(1000, 2000)], [(1, 500), (4000, 1e5)]),
    "Band-stop": FilterTask([(0, 800), (1250, math.inf)], [(950, 1050)]),
    "Sharp low-pass": FilterTask([(0, 1000)], [(1100, math.inf)], 0.01, 1e-4),
    "Narrow band-pass": FilterTask(
        [(10.6e6, 10.8e6)], [(0, 10.4e6), (11e6, math.inf)], 0.03, 0.001, 50, 50
    ),
}
N_CIRCUITS = 300


def ngspice(text):
    """Run a netlist, and return the frequencies and the load's voltages."""
    Path("one.cir").write_text(text)
    subprocess.run(
        ["ngspice", "-n", "-b", "-r", "one.raw", "one.cir"], check=True, capture_output=True
    )
    head, data = Path("one.raw").read_bytes().split(b"Binary:\n", 1)
    names = re.findall(r"^\t\d+\t(\S+)", head.decode(), re.MULTILINE)
    columns = np.frombuffer(data, complex).reshape(-1, len(names))
    return columns[:, 0].real, columns[:, names.index("v(out)")]


def best_seconds(work):
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def ngspice_seconds(commands):
    """The time that one ngspice process takes over some commands."""
    Path("all.cir").write_text("\n".join(["*", ".control", *commands, "quit", ".endc", ".end\n"]))
    command = ["ngspice", "-n", "-b", "all.cir"]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert printed.count("No. of Data Rows : 101") == commands.count("run")
    return best_seconds(lambda: subprocess.run(command, check=True, capture_output=True))


def random_trees(pset, hertz):
    """Trees with no cuts, whose circuits have 5 to 30 parts and pass some signal."""
    pset.terminals[object], trees = [pset.mapping["circuit_value"]], []
    with seeded_global_random(np.random.default_rng(0)):
        while len(trees) < N_CIRCUITS:
            tree = PrimitiveTree([pset.mapping["L"], *genHalfAndHalf(pset, 3, 6)])
            circuit = grow_circuit(tree)
            if 5 <= len(circuit.parts) <= 30 and circuit.response(hertz).any():
                trees.append(tree)
    return trees


def simulator(options):
    hertz = FilterTask().sweep()
    trees = random_trees(pset := primitive_set(), hertz)
    circuits, population = list(map(grow_circuit, trees)), Population.from_trees(trees, pset)
    gaps = [
        abs(each.response(at) - volts).max()
        for each in circuits
        for at, volts in [ngspice(netlist(each))]
    ]
    parts = statistics.mean(len(circuit.parts) for circuit in circuits)
    print(f"{len(circuits)} circuits, {parts:.1f} parts each; greatest gap {max(gaps):.1e} V\n")

    for number, circuit in enumerate(circuits):
        Path(f"{number}.cir").write_text(netlist(circuit))

    def script(analyses):
        steps = ["run", "destroy all"] * analyses
        return [c for n in range(len(circuits)) for c in (f"source {n}.cir", *steps, "remcirc")]

    idle, once, thrice = ngspice_seconds([]), ngspice_seconds(script(1)), ngspice_seconds(script(3))
    ours = best_seconds(lambda: [circuit.response(hertz) for circuit in circuits])
    fresh = best_seconds(lambda: [replace(circuit).response(hertz) for circuit in circuits])
    grown = best_seconds(lambda: simulate_trees(population, hertz))
    print("| Work | ngspice, µs | Graftwood, µs | Ratio |\n|---|---|---|---|")
    for work, theirs, own in [
        ("Analyse a circuit that is already built", (thrice - once) / 2, ours),
        ("Build it from a tree or a netlist, and analyse it", once - idle, grown),
        ("Build it in Python from a list of parts, and analyse it", once - idle, fresh),
    ]:
        each = 1e6 / len(circuits)
        print(f"| {work} | {theirs * each:,.0f} | {own * each:.1f} | {theirs / own:.0f}× |")


def textbook_parts(task):
    """The parts in the smaller of a Chebyshev and an elliptic ladder of odd order."""
    edges = [
        [edge for band in task.bands if band.passes == kind for edge in band[:2]]
        for kind in (True, False)
    ]
    outer = task.bands[0].low, task.bands[-1].high
    passes, stops = (np.squeeze([edge for edge in each if edge not in outer]) for each in edges)
    losses = -20 * np.log10([1 - task.pass_tolerance, task.stop_tolerance])
    chebyshev = signal.cheb1ord(passes, stops, *losses, analog=True)[0] | 1
    elliptic = signal.ellipord(passes, stops, *losses, analog=True)[0] | 1
    return min(chebyshev, elliptic + elliptic // 2) * passes.size


def search(options):
    evolve_circuit(generations=30, random_state=0)
    print("| Task | Confirmed | Parts | Textbook | First met, s | Smallest, s | Whole run, s |")
    print("|---" * 7 + "|")
    for name, task in TASKS.items():
        confirmed, sizes, times = 0, [], []
        for seed in range(options.seeds):
            start = time.perf_counter()
            result = evolve_circuit(task, random_state=seed, n_jobs=options.jobs)
            whole, text = time.perf_counter() - start, result.netlist()
            dense = text.replace(f"dec {task.points_a_decade} ", "dec 5000 ")
            confirmed += all(task.allows(*ngspice(each)).all() for each in (text, dense))
            best, seconds = map(np.array, result.logbook.select("best", "seconds"))
            times.append((seconds[np.argmax(best <= 100)], seconds[best.argmin()], whole))
            sizes.append(result.size)
        cells = [name, f"{confirmed} of {options.seeds}", ", ".join(map(str, sizes))]
        cells += [textbook_parts(task), *(f"{slowest:.2f}" for slowest in np.max(times, axis=0))]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main():
    parts = {"simulator": simulator, "search": search}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        parts[options.part](options)


if __name__ == "__main__":
    main()
