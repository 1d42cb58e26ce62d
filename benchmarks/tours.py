"""How far annealing's tours are from the shortest, and its memory on many cities.

    python benchmarks/tours.py FOLDER [--seconds 10] [--seeds 1] [--only PATTERN] [--peer]
    python benchmarks/tours.py --cities 10000

FOLDER holds TSPLIB files, and optima.csv with the columns name and optimum.
"""

import argparse
import csv
import json
import math
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random


def peer_length(problem, seconds):
    """simanneal, with 2-opt moves, deltas, and temperatures to suit the mean edge."""
    from search_speed import PeerTour

    from evosearch.problems.distances import tabulate

    matrix = tabulate(problem.distances).tolist()
    edge = problem.value(problem.random_start(Random(0))) / problem.n
    peer, started = PeerTour(matrix, 20_000, edge), time.perf_counter()
    peer.anneal()
    steps = int(peer.steps * seconds / (time.perf_counter() - started))
    return PeerTour(matrix, steps, edge).anneal()[1]


def quality(options):
    from evosearch import anneal
    from evosearch.problems import read_tsplib

    with (options.folder / "optima.csv").open() as file:
        optima = {row["name"]: float(row["optimum"]) for row in csv.DictReader(file)}
    print("| Instance | Cities | Above the optimum |" + " simanneal |" * options.peer)
    print("|---|---|---|" + "---|" * options.peer)
    gaps = []
    for name in filter(re.compile(options.only).fullmatch, optima):
        problem = read_tsplib(options.folder / f"{name}.tsp")
        lengths = [
            anneal(problem, max_time=options.seconds, random_state=seed).value
            for seed in range(options.seeds)
        ]
        gaps += [length / optima[name] - 1 for length in lengths]
        shown = [statistics.mean(lengths)]
        if options.peer:
            shown.append(peer_length(problem, options.seconds))
        cells = " | ".join(f"{length / optima[name] - 1:.2%}" for length in shown)
        print(f"| {name} | {problem.n:,} | {cells} |", flush=True)
    print(f"Mean {statistics.mean(gaps):.2%}, worst {max(gaps):.2%}")


def memory(options):
    """Run the command on random cities. Unix only."""
    from scaling import write_cities

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cities.tsp")
        write_cities(path, options.cities)
        command = [sys.executable, "-m", "graftwood", "tsp", path, "--json", "--seed", "0", "-q"]
        started = time.perf_counter()
        output = subprocess.check_output([*command, "--max-time", str(options.seconds)])
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    scaled = json.loads(output)["length"] / 100_000 / math.sqrt(options.cities)
    print(
        f"{options.cities:,} cities: {time.perf_counter() - started:.1f} s in all, "
        f"{peak / (1e6 if sys.platform == 'darwin' else 1e3):.0f} MB, "
        f"length {scaled:.4f} √(cities × area)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("folder", type=Path, nargs="?")
    source.add_argument("--cities", type=int, help="measure memory on so many random cities")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--only", default=".*", help="a pattern for the instances to run")
    parser.add_argument("--peer", action="store_true", help="give simanneal the same time")
    options = parser.parse_args()
    (memory if options.cities else quality)(options)


if __name__ == "__main__":
    main()
