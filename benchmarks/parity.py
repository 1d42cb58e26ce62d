"""Boolean programs: Koza's preset and the default search, beside plain DEAP and a decision tree.

Usage: python benchmarks/parity.py {success,speed,goals,tables,threads,islands} [options]
"""

import argparse
import math
import operator
import random
import resource
import time
from functools import partial
from typing import NamedTuple

import numpy as np
from deap import algorithms, base, creator
from deap import gp as deap
from matplotlib.figure import Figure
from scipy.stats import binomtest
from sklearn.tree import DecisionTreeClassifier
from sympy import isprime

import gp
from gp.boolean import koza
from gp.boolean.gates import KOZA_GATES, primitive_sets

creator.create("Errors", base.Fitness, weights=(-1.0,))
creator.create("Program", deap.PrimitiveTree, fitness=creator.Errors)


class Run(NamedTuple):
    """One search: its CPU seconds, its evaluations up to each generation, and all nodes bred."""

    solved: bool
    size: int
    seconds: float
    work: list[int]
    nodes: float


def plain_deap(X, y, seed, generations=koza.GENERATIONS):
    """Koza's set-up as a DEAP script: `eaSimple`, and one call of the compiled tree per case."""
    random.seed(seed)
    rng, (pset,) = np.random.default_rng(seed), primitive_sets(KOZA_GATES, X.shape[1])
    cases, toolbox = list(zip(X.tolist(), y.tolist(), strict=True)), base.Toolbox()

    def errors(tree):
        function = deap.compile(tree, pset)
        return (sum(function(*row) != wanted for row, wanted in cases),)

    def select(trees, _):
        picks = koza.over_select(np.array([tree.fitness.values[0] for tree in trees]), rng)
        return [trees[pick] for pick in picks]

    toolbox.register("evaluate", errors)
    toolbox.register("select", select)
    toolbox.register("mate", deap.cxOnePointLeafBiased, termpb=0.1)
    toolbox.decorate("mate", deap.staticLimit(operator.attrgetter("height"), 16))
    start, count, work, nodes = time.process_time(), koza.POPULATION_SIZE, [], 0
    trees = [creator.Program(deap.genHalfAndHalf(pset, *koza.DEPTHS)) for _ in range(count)]
    for generation in range(generations):
        algorithms.eaSimple(trees, toolbox, 0.9, 0.0, min(generation, 1), verbose=False)
        work.append(count * (generation + 1))
        nodes += sum(map(len, trees))
        best = min(trees, key=lambda tree: (tree.fitness.values, len(tree)))
        if solved := best.fitness.values == (0,):
            break
    return Run(solved, len(best), time.process_time() - start, work, nodes)


def checked(X, y, seed, **options):
    """A search, whose count of errors is confirmed by DEAP's compiler on every case."""
    result = gp.evolve_boolean(X, y, random_state=seed, **options)
    outputs = deap.compileADF(result.trees, result.psets)(*X.T.copy())
    assert np.count_nonzero(outputs != y) == result.logbook[-1]["errors"]
    return result


def graftwood(X, y, seed, **options):
    start, result = time.process_time(), checked(X, y, seed, **options)
    seconds, work = time.process_time() - start, result.logbook.select("evaluations")
    nodes = koza.POPULATION_SIZE * sum(record.get("mean_size", 0) for record in result.logbook)
    return Run(not result.errors, result.size, seconds, work, nodes)


SEARCHES = {
    "default": partial(graftwood, shrink=0),
    "preset, compiled": partial(graftwood, preset="koza"),
    "preset, DEAP engine": partial(graftwood, preset="koza", engine="deap"),
    "plain DEAP": plain_deap,
}


def tree_size(X, y):
    return DecisionTreeClassifier(random_state=0).fit(X, y).tree_.node_count


def header(*names):
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def success_curve(runs):
    """By generation: the share of runs solved, and its 95% Wilson interval."""
    solved = [sum(r.solved and len(r.work) <= g + 1 for r in runs) for g in range(koza.GENERATIONS)]
    intervals = [binomtest(count, len(runs)).proportion_ci(method="wilson") for count in solved]
    return np.column_stack([np.divide(solved, len(runs)), intervals])


def effort(runs, shares):
    """Koza's effort: the fewest evaluations that give a solution with probability 0.99."""
    efforts = []
    for generation in np.flatnonzero(shares):
        if work := [run.work[generation] for run in runs if generation < len(run.work)]:
            failure = 1 - shares[generation]
            repeats = math.ceil(math.log(0.01) / math.log(failure)) if failure else 1
            efforts.append(np.mean(work) * repeats)
    return min(efforts, default=math.inf)


def success(arguments):
    figure, marks = Figure((4.5 * len(arguments.k), 3.4), layout="constrained"), (2, 5, 10, 20, 50)
    header("k", "Search", "Runs", *(f"By {g}" for g in marks), "Effort", "Size", "CPU s")
    for k, ax in zip(
        arguments.k, figure.subplots(1, len(arguments.k), squeeze=False)[0], strict=True
    ):
        X, y = gp.even_parity(k)
        curves = {}
        for name, search in SEARCHES.items():
            count = arguments.runs if name == "preset, compiled" else arguments.slow_runs
            runs = [search(X, y, seed) for seed in range(count)]
            curve = curves[name] = success_curve(runs)
            cells = ("{:.0%} ({:.0%}–{:.0%})".format(*curve[g]) for g in marks)
            size = np.median([run.size for run in runs if run.solved] or [math.nan])
            seconds = np.median([run.seconds for run in runs])
            row(k, name, count, *cells, f"{effort(runs, curve[:, 0]):,.0f}", size, f"{seconds:.2f}")
            (line,) = ax.step(range(len(curve)), curve[:, 0], where="post", label=name)
            ax.fill_between(
                range(len(curve)),
                *curve.T[1:],
                step="post",
                alpha=0.12,
                lw=0,
                color=line.get_color(),
            )
        row(k, "decision tree", *[""] * (len(marks) + 2), tree_size(X, y), "")
        a, b = curves["preset, compiled"], curves["preset, DEAP engine"]
        apart = np.flatnonzero((a[:, 1] > b[:, 2]) | (b[:, 1] > a[:, 2])).tolist()
        print(f"Generations at which the two engines' intervals don't overlap: {apart}")
        ax.set(title=f"even-{k}-parity", xlabel="generation", ylabel="share of runs solved")
        ax.set_xlim(0, 15 if k <= 3 else koza.GENERATIONS - 1)
    figure.axes[0].legend(frameon=False, loc="lower right")
    figure.savefig(arguments.plot)


def speed(arguments):
    X, y = gp.even_parity(5)
    header("Search", "Mean size", "ms a generation", "ns a node", "Ratio", "Ratio per node")
    plain = None
    for name, seeds in ("plain DEAP", 1), ("preset, DEAP engine", 1), ("preset, compiled", 10):
        runs = [SEARCHES[name](X, y, s, generations=arguments.generations) for s in range(seeds)]
        seconds, generations, nodes = np.sum([(r.seconds, len(r.work), r.nodes) for r in runs], 0)
        costs = np.array([1e3 * seconds / generations, 1e9 * seconds / nodes])
        plain = costs if plain is None else plain
        size = nodes / generations / koza.POPULATION_SIZE
        row(
            name,
            f"{size:.0f}",
            *(f"{c:,.1f}" for c in costs),
            *(f"{r:.0f}×" for r in plain / costs),
        )


def table(k, function):
    """The truth table of a function of the number whose bits are the `k` inputs."""
    return gp.even_parity(k)[0], np.array([bool(function(n)) for n in range(2**k)])


def multiplexer(address):
    return table(address + 2**address, lambda n: n >> address + n % 2**address & 1)


def coin_flips(k):
    return gp.even_parity(k)[0], np.random.default_rng(k).random(2**k) < 0.5


def goals(arguments):
    """Seconds to a program that is right and small, since a large right one is no feat."""
    header("Table", "Goal", "Met", "Median s", "Worst s", "Final sizes", "Decision tree")
    for name, (X, y), adfs, most_nodes, seconds in [
        ("even-5", gp.even_parity(5), False, 110, 30),
        ("even-6", gp.even_parity(6), False, 158, 60),
        ("11-multiplexer", multiplexer(3), False, 100, 10),
        ("even-11, ADFs", gp.even_parity(11), True, 100, 60),
        ("even-16, ADFs", gp.even_parity(16), True, 150, 600),
        ("even-22, ADFs", gp.even_parity(22), True, 200, 600),
    ]:
        times, sizes, large = [], [], X.shape[1] > 11
        for seed in range(3 if large else arguments.runs):
            result = checked(X, y, seed, adfs=adfs, max_time=seconds, shrink=2 if large else None)
            good = (r for r in result.logbook if not r["errors"] and r["size"] <= most_nodes)
            times.append(next(good, {"seconds": math.inf})["seconds"])
            sizes.append(result.size)
        met = f"{np.sum(np.less_equal(times, seconds))} of {len(times)}"
        spent = f"{np.median(times):.1f}", f"{max(times):.1f}"
        baseline = "" if large else f"{tree_size(X, y):,}"
        row(
            name,
            f"{most_nodes} nodes in {seconds} s",
            met,
            *spent,
            f"{min(sizes)}–{max(sizes)}",
            baseline,
        )


def tables(arguments):
    header("Table", "Inputs", "Errors", "Size", "Seconds", "Decision tree")
    for name, (X, y) in {
        "even-7": gp.even_parity(7),
        "even-8": gp.even_parity(8),
        "4-bit adder, bit 2": table(8, lambda n: n // 16 + n % 16 & 4),
        "4-bit adder, bit 3": table(8, lambda n: n // 16 + n % 16 & 8),
        "4-bit adder, carry": table(8, lambda n: n // 16 + n % 16 & 16),
        "4-bit multiplier, bit 4": table(8, lambda n: n // 16 * (n % 16) & 16),
        "majority of 7": table(7, lambda n: n.bit_count() > 3),
        "primes below 256": table(8, isprime),
        "8-bit comparator": table(16, lambda n: n // 256 > n % 256),
        "20-multiplexer": multiplexer(4),
        "coin flips, 8 inputs": coin_flips(8),
        "coin flips, 12 inputs": coin_flips(12),
    }.items():
        result = checked(X, y, 0, max_time=arguments.max_time)
        found = result.errors, f"{result.size:,}", f"{result.seconds:.1f}"
        row(name, X.shape[1], *found, f"{tree_size(X, y):,}")


def threads(arguments):
    header("Search", "One thread, s", "Two, s", "Ratio")
    for name, k, options in [
        ("default, even-7", 7, {"generations": 5}),
        ("preset, even-9", 9, {"preset": "koza"}),
    ]:
        one, two = (checked(*gp.even_parity(k), 0, n_jobs=n, **options).seconds for n in (1, 2))
        row(name, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}×")


def islands(arguments):
    options = {"preset": "koza", "population_size": 640_000, "n_islands": 64}
    result = checked(*gp.even_parity(6), 0, n_jobs=arguments.jobs, **options)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # Linux counts in KiB.
    header("Generations", "Errors", "Last mean size", "Seconds", "Peak GB")
    size = result.logbook[-1]["mean_size"]
    row(result.generations, result.errors, f"{size:.0f}", f"{result.seconds:.0f}", f"{peak:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)

    def command(function, **defaults):
        own = commands.add_parser(function.__name__)
        own.set_defaults(function=function)
        for name, default in defaults.items():
            kind = {"type": int, "nargs": "+"} if name == "k" else {"type": type(default)}
            own.add_argument("--" + name.replace("_", "-"), default=default, **kind)

    command(success, k=[3, 4], runs=100, slow_runs=20, plot="parity.svg")
    command(speed, generations=21)
    command(goals, runs=10)
    command(tables, max_time=10.0)
    command(threads)
    command(islands, jobs=1)
    arguments = parser.parse_args()
    for preset in "default", "koza":  # Loads the kernels.
        gp.evolve_boolean(*gp.even_parity(6), preset=preset, population_size=4, generations=2)
    arguments.function(arguments)


if __name__ == "__main__":
    main()
