"""The speed of annealing and of the plain GA beside their peers, and the time for 1,000 queens.

    python benchmarks/search_speed.py FOLDER [--only moves|genetic|queens]

FOLDER holds the TSPLIB files berlin52.tsp and pcb442.tsp.
"""

import argparse
import random
import statistics
import time
from pathlib import Path

import numpy as np
import simanneal

from evosearch import Problem, anneal, compiled, genetic_algorithm, hill_climb
from evosearch.problems import Queens, read_tsplib
from evosearch.problems.distances import tabulate

HOT, COLD = 1.0, 0.02  # Times the mean edge of a nearest-neighbour tour.
POPULATION, GENERATIONS, CROSSED, MUTATED = 300, 60, 0.6, 0.3


class TwoOpt(Problem):
    """Reverse a random stretch of the tour, as a user would write it."""

    def __init__(self, matrix):
        self.matrix, self.n = matrix, len(matrix)

    def random_start(self, rng):
        return rng.sample(range(self.n), self.n)

    def value(self, tour):
        return sum([self.matrix[tour[i - 1]][tour[i]] for i in range(self.n)])

    def random_move(self, tour, rng):
        i, j = rng.randrange(1, self.n), rng.randrange(1, self.n)
        return (i, j) if i < j else (j, i)

    def delta(self, tour, move):
        (i, j), lengths = move, self.matrix
        a, b, c, d = tour[i - 1], tour[i], tour[j], tour[j + 1 - self.n]
        return lengths[a][c] + lengths[b][d] - lengths[a][b] - lengths[c][d]

    def apply(self, tour, move):
        i, j = move
        tour[i : j + 1] = tour[j : i - 1 : -1]
        return tour


@compiled
class CompiledTwoOpt(TwoOpt):
    matrix: np.ndarray
    n: int


class PeerTour(simanneal.Annealer):
    """The same moves and deltas, with simanneal's cheapest copying and no printing."""

    copy_strategy, updates = "slice", 0

    def __init__(self, matrix, steps, edge):
        self.matrix, self.n = matrix, len(matrix)
        self.steps, self.Tmax, self.Tmin = steps, HOT * edge, COLD * edge
        random.seed(0)
        self.state = random.sample(range(self.n), self.n)

    def energy(self):
        return TwoOpt.value(self, self.state)

    def move(self):
        tour, lengths = self.state, self.matrix
        i, j = random.randrange(1, self.n), random.randrange(1, self.n)
        if j < i:
            i, j = j, i
        a, b, c, d = tour[i - 1], tour[i], tour[j], tour[j + 1 - self.n]
        tour[i : j + 1] = tour[j : i - 1 : -1]
        return lengths[a][c] + lengths[b][d] - lengths[a][b] - lengths[c][d]


def fastest(function, *arguments, **options):
    """The least seconds of three runs, which leaves out compilation, and the last result."""
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        result = function(*arguments, **options)
        seconds.append(time.perf_counter() - started)
    return min(seconds), result


def moves(folder):
    yield "Instance", "Annealer", "Moves a second", "Ratio"
    for name in ("berlin52", "pcb442"):
        ready = read_tsplib(folder / f"{name}.tsp")
        matrix = tabulate(ready.distances)
        edge = ready.value(ready.random_start(random.Random(0))) / ready.n
        seconds, _ = fastest(
            lambda *given: PeerTour(*given).anneal(), matrix.tolist(), 200_000, edge
        )
        peer = 200_000 / seconds
        yield name, "simanneal", f"{peer:,.0f}", "1"
        options = {"hot": HOT * edge, "cold": COLD * edge, "random_state": 0}
        for label, problem, count in [
            ("plain Python", TwoOpt(matrix.tolist()), 200_000),
            ("the same class, `@compiled`", CompiledTwoOpt(matrix), 20_000_000),
            ("`TravellingSalesman`", ready, 20_000_000),
        ]:
            speed = count / fastest(anneal, problem, evaluations=count, **options)[0]
            yield name, label, f"{speed:,.0f}", f"{speed / peer:.1f}"


def with_graftwood(fitness, length):
    options = {"length": length, "generations": GENERATIONS + 1, "random_state": 0}
    result = genetic_algorithm(fitness, None, POPULATION, CROSSED, MUTATED, **options)
    return result.value, result.evaluations


def with_deap(fitness, length):
    from deap import algorithms, base, creator, tools

    if not hasattr(creator, "Bits"):
        creator.create("Score", base.Fitness, weights=(1.0,))
        creator.create("Bits", list, fitness=creator.Score)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", lambda bits: (fitness(bits),))
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutFlipBit, indpb=1 / length)
    toolbox.register("select", tools.selTournament, tournsize=2)
    random.seed(0)
    members = [creator.Bits(random.choices((0, 1), k=length)) for _ in range(POPULATION)]
    members, log = algorithms.eaSimple(
        members, toolbox, CROSSED, MUTATED, GENERATIONS, verbose=False
    )
    return max(member.fitness.values[0] for member in members), sum(log.select("nevals"))


def with_pygad(fitness, length):
    import pygad

    calls = []
    search = pygad.GA(
        num_generations=GENERATIONS,
        sol_per_pop=POPULATION,
        num_parents_mating=POPULATION,
        initial_population=np.random.default_rng(0).integers(2, size=(POPULATION, length)),
        fitness_func=lambda search, bits, index: calls.append(index) or fitness(bits),
        gene_type=int,
        gene_space=[0, 1],
        parent_selection_type="tournament",
        K_tournament=2,
        keep_elitism=round((1 - CROSSED) * POPULATION),
        crossover_type="two_points",
        mutation_num_genes=1,
        random_seed=0,
        suppress_warnings=True,
    )
    search.run()
    return max(search.best_solutions_fitness), len(calls)


def genetic(folder):
    weights, values = np.random.default_rng(0).integers(1, 100, (2, 50))

    def knapsack(bits):
        return int(np.dot(values, bits)) if np.dot(weights, bits) <= weights.sum() // 2 else 0

    yield "Fitness", "Library", "Seconds", "Evaluations", "Best", "Times as long"
    for name, fitness, length in [("`sum`, 100 bits", sum, 100), ("knapsack, 50", knapsack, 50)]:
        ours = None
        for label, run in [
            ("Graftwood", with_graftwood),
            ("DEAP", with_deap),
            ("PyGAD", with_pygad),
        ]:
            seconds, (best, count) = fastest(run, fitness, length)
            ours = ours or seconds
            yield name, label, f"{seconds:.3f}", f"{count:,}", f"{best:g}", f"{seconds / ours:.1f}"


def queens(folder):
    yield "Queens", "Search", "Solved", "Median, s", "Slowest, s"
    climbing = {"choice": "first", "sideways": 1000}
    for n, search, options in [
        (1000, anneal, {}),
        (1000, hill_climb, climbing),
        (10_000, anneal, {}),
    ]:
        search(Queens(8), **options)
        results = [search(Queens(n), random_state=seed, **options) for seed in range(10)]
        seconds = [result.seconds for result in results]
        solved = f"{sum(result.value == 0 for result in results)} of 10"
        times = f"{statistics.median(seconds):.3f}", f"{max(seconds):.3f}"
        yield f"{n:,}", f"`{search.__name__}`", solved, *times


def main():
    parts = {part.__name__: part for part in (moves, genetic, queens)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    for name in [options.only] if options.only else parts:
        for number, row in enumerate(parts[name](options.folder)):
            print(f"| {' | '.join(row)} |", flush=True)
            if number == 0:
                print("|---" * len(row) + "|")
        print()


if __name__ == "__main__":
    main()
