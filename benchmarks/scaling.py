"""Time and peak memory of every estimator and command, from small inputs to large.

    python benchmarks/scaling.py estimators|commands|comparisons|searches [--only PATTERN]

Each row runs in a new process on generated data. Unix only. Run a part twice, since the first
run includes compilation.
"""

import argparse
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SHAPES = [
    (100, 2),
    (1000, 10),
    (10_000, 10),
    (100_000, 20),
    (1_000_000, 20),
    (1000, 200),
    (1000, 2000),
]
ESTIMATORS = ["SymbolicRegressor", "SymbolicClassifier", "SymbolicTransformer", "GabilClassifier"]
GRAFTWOOD = [sys.executable, "-m", "graftwood"]


def make_table(rows, columns, classes):
    """Numbers and one column of text, with a noisy law in the first few."""
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(rows + columns)
    numbers = rng.uniform(1, 5, (columns - 1, rows))
    X = pd.DataFrame(numbers.round(4, out=numbers).T, copy=False).add_prefix("c")
    X["kind"] = pd.Categorical.from_codes(rng.integers(0, 4, rows), list("abcd"))
    a, b, c = (numbers[place % len(numbers)] for place in range(3))
    y = a * np.log(b) + 4 / (1 + c) + (X["kind"] == "b") + rng.normal(0, 0.3, rows)
    return X, pd.qcut(y, 3, labels=["low", "middle", "high"]).astype(object) if classes else y


def measure_estimator(name, rows, columns):
    import gabil
    import gp
    import graftwood
    from evosearch.control.budget import Clock
    from evosearch.drawing import render

    model = getattr(gabil if name.startswith("Gabil") else gp, name)(random_state=0)
    X, y = make_table(rows, columns, name.endswith("Classifier"))

    def export():
        model.export_text(), model.to_python(), render(model.to_graphviz())
        (getattr(model, "latex", None) or model.to_sql)()
        graftwood.save(model, "model.json")

    apply = getattr(model, "predict", None) or model.transform
    seconds = []
    for step in (lambda: model.fit(X, y), lambda: apply(X), export):
        clock = Clock()
        step()
        seconds.append(clock.elapsed)
    score = f"{model.score(X, y):.3f}" if hasattr(model, "score") else ""
    print(json.dumps([*(f"{s:.2f}" if s > 0.1 else f"{s:.3f}" for s in seconds), score]))


def write_table(path, rows, columns, classes):
    import pyarrow.csv

    X, y = make_table(rows, columns, classes)
    pyarrow.csv.write_csv(pyarrow.table(X.assign(y=y)), path)


def write_cities(path, cities):
    import numpy as np

    places = np.random.default_rng(cities).integers(0, 100_000, (cities, 2))
    head = f"TYPE: TSP\nDIMENSION: {cities}\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n"
    Path(path).write_text(head + "".join(f"{n} {x} {y}\n" for n, (x, y) in enumerate(places, 1)))


def run(command):
    """Seconds and peak megabytes. What it prints is left in the file "output"."""
    start = time.perf_counter()
    with Path("output").open("wb") as output:
        process = subprocess.Popen(command, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {command}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return time.perf_counter() - start, peak


def call(function, *arguments):
    """In a child, since a process's peak memory starts at its parent's."""
    return run([sys.executable, __file__, "call", json.dumps([function.__name__, *arguments])])


def command(line):
    seconds, peak = run(GRAFTWOOD + line.split())
    return f"{seconds:.1f} s, {peak:,.0f} MB"


def estimators(wanted):
    yield "Estimator", "Rows × columns", "fit, s", "predict, s", "exports, s", "Score", "Peak, MB"
    for name in ESTIMATORS:
        for rows, columns in SHAPES:
            if wanted(name, shape := f"{rows:,} × {columns:,}"):
                _, peak = call(measure_estimator, name, rows, columns)
                yield name, shape, *json.loads(Path("output").read_text()), f"{peak:,.0f}"


def commands(wanted):
    yield from table_commands(
        wanted,
        SHAPES,
        {
            "`fit`": "fit table.csv -t y -q -o model.json",
            "`predict`": "predict model.json table.csv",
            "`show`, SVG": "show model.json -f svg",
        },
    )


def comparisons(wanted):
    yield from table_commands(
        wanted,
        [(1000, 10), (10_000, 10), (1_000_000, 20), (1000, 2000)],
        {
            "`fit --report`": "fit table.csv -t y -q --max-time 1 --report report.html",
            "`compare`": "compare table.csv -t y -q --max-time 1 --folds 2",
        },
    )


def table_commands(wanted, shapes, lines):
    yield "Model", "Rows × columns", *lines
    for kind in ("formula", "rules"):
        for rows, columns in shapes:
            if wanted(kind, shape := f"{rows:,} × {columns:,}"):
                call(write_table, "table.csv", rows, columns, kind == "rules")
                yield kind, shape, *map(command, lines.values())


def searches(wanted):
    yield "Command", "Time, peak memory"
    for cities in (100, 1000, 10_000, 100_000):
        call(write_cities, f"{cities}-cities.tsp", cities)
    for line in [
        "--help",
        "parity 4 --seed 0 -q",
        "parity 8 --adfs --seed 0 -q",
        "parity 11 --adfs --seed 0 -q",
        "parity 15 --adfs --max-time 10 --seed 0 -q",
        "tsp 100-cities.tsp --seed 0 -q",
        "tsp 1000-cities.tsp --seed 0 -q",
        "tsp 10000-cities.tsp --max-time 3 --seed 0 -q",
        "tsp 100000-cities.tsp --max-time 3 --seed 0 -q",
        "circuit --generations 20 --seed 0 -q",
        "circuit --generations 200 --seed 0 -q",
    ]:
        if wanted(line):
            yield f"`{line}`", command(line)


def main():
    if sys.argv[1:2] == ["call"]:
        name, *arguments = json.loads(sys.argv[2])
        globals()[name](*arguments)
        return
    parts = {part.__name__: part for part in (estimators, commands, comparisons, searches)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--only", default="", help="a pattern for the rows to run")
    options = parser.parse_args()
    rows = parts[options.part](lambda *cells: re.search(options.only, " ".join(cells)))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for number, row in enumerate(rows):
            print(f"| {' | '.join(row)} |", flush=True)
            if number == 0:
                print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
