"""How fast trees are scored, beside Operon on the trees that Operon evolved.

Usage: python benchmarks/evaluation.py [--threads]
"""

import argparse
import time
from unittest.mock import patch

import numpy as np
import pyoperon
from deap.gp import PrimitiveTree, Terminal
from pyoperon.sklearn import SymbolicRegressor as Operon

import gp

N_COLUMNS = 10
FUNCTION_SETS = {"arithmetic": "add,sub,mul,div", "with exp, sin": "add,sub,mul,div,exp,sin"}


def friedman(n_rows):
    rng = np.random.default_rng(0)
    X = np.asfortranarray(rng.random((n_rows, N_COLUMNS), np.float32))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3]
    return X, (y + 5 * X[:, 4] + rng.normal(size=n_rows)).astype(np.float32)


def best_seconds(work, repeats=5):
    work()
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def as_deap(tree, pset, columns):
    """Operon's trees are postfix, and each variable carries a coefficient."""
    nodes = []
    for node in tree.Nodes:
        if not node.IsLeaf:
            arguments = [nodes.pop() for _ in range(node.Arity)]
            name = {"+": "add", "-": "sub", "*": "mul", "/": "div"}.get(node.Name, node.Name)
            nodes.append([pset.mapping[name], *(part for a in arguments for part in a)])
        elif node.IsConstant:
            nodes.append([Terminal(node.Value, False, object)])
        else:
            variable = pset.mapping[f"ARG{columns[node.HashValue]}"]
            nodes.append([pset.mapping["mul"], Terminal(node.Value, False, object), variable])
    return PrimitiveTree(nodes[0])


def evolved_trees(functions):
    operon = Operon(
        allowed_symbols=f"{functions},constant,variable", generations=25, random_state=0
    )
    X, y = friedman(1500)
    trees = [individual.Genotype for individual in operon.fit(X, y).individuals_[:1000]]
    columns = {variable.Hash: variable.Index for variable in pyoperon.Dataset(X).Variables}
    pset = gp.primitive_set(functions.split(","), N_COLUMNS)
    return trees, gp.Population.from_trees([as_deap(tree, pset, columns) for tree in trees], pset)


def compare_scoring(name, trees, population, n_rows):
    X, y = friedman(n_rows)
    dataset, rows = pyoperon.Dataset(X), pyoperon.Range(0, n_rows)
    outputs = np.empty(len(trees) * n_rows, np.float32)
    theirs = best_seconds(lambda: pyoperon.EvaluateTrees(trees, dataset, rows, outputs, 1))
    ours = best_seconds(lambda: population.mean_squared_error(X, y))
    same = np.isclose(population.evaluate(X).ravel(), outputs, rtol=1e-3, equal_nan=True).mean()
    work = sum(tree.Length for tree in trees) * n_rows / 1e9
    print(
        f"| {name} | {n_rows:,} | {work / ours:.1f} | {work / theirs:.1f} "
        f"| {theirs / ours:.1f}× | {same:.1%} |"
    )


def compare_fits():
    """Both run until their trees are of a like size, with no fitting of constants."""
    X, y = friedman(1000)
    functions = FUNCTION_SETS["with exp, sin"]
    operon = Operon(
        allowed_symbols=f"{functions},constant,variable",
        max_length=25,
        generations=100,
        random_state=0,
    )
    theirs = best_seconds(lambda: operon.fit(X, y), 2)
    their_size = np.mean([one.Genotype.AdjustedLength for one in operon.individuals_[:1000]])
    model = gp.SymbolicRegressor(
        functions=functions.split(","), max_size=80, fit_constants=False, random_state=0
    )
    ours = best_seconds(lambda: model.fit(X, y), 2)
    our_rate = model.logbook_[-1]["evaluations"] / ours
    their_rate = operon.stats_["evaluation_count"] / theirs
    our_size = np.mean(model.logbook_.select("size"))
    print(
        f"\nWhole fit: {our_rate:,.0f} trees a second of {our_size:.0f} nodes; Operon "
        f"{their_rate:,.0f} of {their_size:.0f} nodes; {our_rate / their_rate:.1f}×"
    )
    with patch("gp.formulas.search.racing.Race.set_cutoffs", lambda *_: None):
        seconds = best_seconds(lambda: model.fit(X, y), 2)
    rate = model.logbook_[-1]["evaluations"] / seconds
    print(f"With every tree scored on every row: {rate:,.0f}; {rate / their_rate:.1f}×")


def compare_threads():
    X, y = friedman(1_000_000)
    _, population = evolved_trees(FUNCTION_SETS["with exp, sin"])
    one, two = (
        best_seconds(lambda n=n: population.mean_squared_error(X, y, n_jobs=n), 2) for n in (1, 2)
    )
    print(f"Scoring 1,000,000 rows: {one:.2f} s, {two:.2f} s on two threads; {one / two:.2f}×")
    X, y = friedman(100_000)
    one, two = (
        best_seconds(lambda n=n: gp.SymbolicRegressor(n_jobs=n, random_state=0).fit(X, y), 1)
        for n in (1, 2)
    )
    print(f"Fitting 100,000 rows: {one:.2f} s, {two:.2f} s on two threads; {one / two:.2f}×")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", action="store_true", help="compare one thread with two")
    if parser.parse_args().threads:
        compare_threads()
        return
    print("| Functions | Rows | Graftwood, G node-rows/s | Operon | Ratio | Same outputs |")
    print("|---|---|---|---|---|---|")
    for name, functions in FUNCTION_SETS.items():
        trees, population = evolved_trees(functions)
        for n_rows in (1500, 50_000):
            compare_scoring(name, trees, population, n_rows)
    compare_fits()


if __name__ == "__main__":
    main()
