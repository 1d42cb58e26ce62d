"""Test R² and size on real, noisy tables, beside Operon and gradient boosting.

Usage: python benchmarks/noisy_tables.py DATA [--seconds 2.5] [--operon SECONDS]

DATA holds regression/*.csv or *.csv.gz, each with its target last.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from ablation import add_ablation_option, leave_out
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

import gp


def fit_graftwood(X, y, seconds, seed):
    model = gp.SymbolicRegressor(max_time=seconds, random_state=seed).fit(X, y)
    return model.predict, model.size_


def fit_boosting(X, y, seconds, seed):
    return HistGradientBoostingRegressor(random_state=seed).fit(X, y).predict, np.nan


def fit_operon(X, y, seconds, seed):
    from pyoperon.sklearn import SymbolicRegressor

    scale = StandardScaler().fit(X).transform
    target = (y - y.mean()) / y.std()
    forest = RandomForestRegressor(random_state=seed).fit(X[:2000], target[:2000])
    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,aq,sin,tanh,square,constant,variable",
        objectives=["r2", "length"],
        optimizer_iterations=1,
        max_length=50,
        uncertainty=[float(np.sqrt(np.mean((forest.predict(X[:2000]) - target[:2000]) ** 2)))],
        generations=10**6,
        max_evaluations=10**12,
        max_time=int(seconds),
        random_state=seed,
    ).fit(scale(X), target)
    return lambda X: model.predict(scale(X)) * y.std() + y.mean(), model.stats_["model_complexity"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seconds", type=float, default=2.5)
    parser.add_argument("--operon", type=int, default=0, help="seconds for Operon")
    parser.add_argument("--splits", type=int, nargs="+", default=[0, 1], help="their seeds")
    parser.add_argument("--seed", type=int, default=0, help="added to the split's, for the search")
    parser.add_argument("--out", type=Path, help="a CSV file to add the results to")
    add_ablation_option(parser)
    options = parser.parse_args()
    leave_out(options.without)
    learners = [("Graftwood", fit_graftwood, options.seconds), ("Boosting", fit_boosting, 0)]
    learners += [("Operon", fit_operon, options.operon)] * (options.operon > 0)
    fit_graftwood(np.arange(1.0, 31)[:, None], np.arange(30.0) ** 2, 1, 0)  # Compile.

    rows = []
    for path in sorted((options.data / "regression").glob("*.csv*")):
        table = pd.read_csv(path).to_numpy(float)
        for split in options.splits:
            X, X_test, y, y_test = train_test_split(
                table[:, :-1], table[:, -1], test_size=0.25, random_state=split
            )
            for learner, fit, budget in learners:
                start = time.perf_counter()
                predict, size = fit(X, y, budget, split + options.seed)
                seconds, predicted = time.perf_counter() - start, predict(X_test)
                score = r2_score(y_test, predicted) if np.isfinite(predicted).all() else -np.inf
                task = path.name.split(".")[0]
                rows.append(("tables", learner, budget, task, max(score, 0), seconds, size, score))
    columns = ["suite", "learner", "budget", "task", "score", "seconds"]
    results = pd.DataFrame(rows, columns=[*columns, "size", "unfloored"])
    print(results.pivot_table(["score", "size"], "task", "learner").round(3))
    summary = {"score": "mean", "size": "median", "unfloored": "min", "seconds": "mean"}
    print(results.groupby("learner").agg(summary).rename(columns={"unfloored": "worst"}).round(4))
    if options.out:
        results[columns].to_csv(options.out, mode="a", header=not options.out.exists(), index=False)


if __name__ == "__main__":
    main()
