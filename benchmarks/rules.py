"""Rule lists beside decision trees and gradient boosting, on the same five folds.

Usage: python benchmarks/rules.py DATA tables|bundled|binned|puzzles|ablation [--seed N]

DATA holds classification/ and regression/, of CSV files with a last column called `target`.
Times are CPU seconds. Ours includes reading the columns; the peers get them already encoded.
"""

import argparse
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn import datasets
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from evosearch.learning.reading import UnseenValuesWarning
from gabil import GabilClassifier
from graftwood.baselines import BASELINES, encode, tree_size

PUZZLES = ["monk1", "monk3", "tic-tac-toe", "mushroom", "multiplexer11"]
DATASETS = Path(__file__).parent.parent / "datasets"


def read(path):
    table = pd.read_csv(path, keep_default_na=False, na_values=[""])
    return table.iloc[:, :-1], table.iloc[:, -1].to_numpy()


def read_folder(data):
    paths = sorted((data / "classification").glob("*.csv*"))
    tables = (path for path in paths if pd.read_csv(path, nrows=0).columns[-1] == "target")
    return {path.name.split(".")[0]: read(path) for path in tables}


def read_bundled():
    names = ("iris", "wine", "breast_cancer", "digits")
    loaded = {name: getattr(datasets, f"load_{name}")(as_frame=True) for name in names}
    return {name: (each.data, each.target.to_numpy()) for name, each in loaded.items()}


def fit_rules(X, y, train, test, seed, **settings):
    rows, start = X.iloc[train], time.process_time()
    model = GabilClassifier(random_state=seed, **settings).fit(rows, y[train])
    return time.process_time() - start, model.predict(X.iloc[test]), model.n_conditions_


def grid_searched_tree(X, y, classes, seed):
    """CART as scikit-learn's users prune it: 12 penalties from its path, tried on three folds."""
    tree = DecisionTreeClassifier(random_state=seed)
    alphas = np.unique(tree.cost_complexity_pruning_path(X, y).ccp_alphas.clip(0))[::-1]
    if len(alphas) > 12:
        alphas = alphas[np.unique(np.geomspace(1, len(alphas), 12).round().astype(int)) - 1]
    folds = StratifiedKFold(3, shuffle=True, random_state=seed)
    return GridSearchCV(tree, {"ccp_alpha": alphas}, cv=folds).fit(X, y).best_estimator_


def fit_peer(learn, X, y, train, test, seed):
    matrix = encode(X, train)
    start = time.process_time()
    model = learn(matrix[train], y[train], True, seed)
    return time.process_time() - start, model.predict(matrix[test]), tree_size(model, "conditions")


def cross_validate(tables, learners, seed):
    records = []
    for name, (X, y) in tables.items():
        for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
            for learner, fit in learners.items():
                seconds, predicted, size = fit(X, y, train, test, seed)
                wrong = predicted != y[test]
                records.append((learner, name, 100 - 100 * wrong.mean(), size, seconds, sum(wrong)))
    columns = ["learner", "table", "accuracy", "conditions", "seconds", "wrong"]
    totals = {"accuracy": "mean", "conditions": "mean", "seconds": "mean", "wrong": "sum"}
    return pd.DataFrame(records, columns=columns).groupby(columns[:2], sort=False).agg(totals)


def show(results):
    for measure, digits in (("accuracy", 2), ("conditions", 1), ("seconds", 3)):
        table = results[measure].unstack("learner", sort=False).dropna(axis=1)
        table.loc["mean" if measure == "accuracy" else "geometric mean"] = (
            table.mean() if measure == "accuracy" else gmean(table)
        )
        print(f"\n{measure}\n{table.round(digits).to_string()}")


def compare(tables, seed):
    learners = {"grid-searched tree": grid_searched_tree, **BASELINES}
    peers = {name: partial(fit_peer, learn) for name, learn in learners.items()}
    show(
        cross_validate(
            tables,
            {"rules": fit_rules, "for accuracy": partial(fit_rules, objective="accuracy"), **peers},
            seed,
        )
    )


def tables(data, seed):
    compare(read_folder(data), seed)


def bundled(data, seed):
    compare(read_bundled(), seed)


def binned(data, seed):
    """The regression tables, with each target cut into thirds."""
    paths = sorted((data / "regression").glob("*.csv*"))
    found = {path.name.split(".")[0]: read(path) for path in paths}
    compare({name: (X, pd.qcut(y, 3, labels=False)) for name, (X, y) in found.items()}, seed)


def puzzles(data, seed):
    """Rows that are wrong over all five folds, for each of ten seeds."""
    found = read_folder(data) | {"multiplexer11": read(DATASETS / "multiplexer11.csv")}
    chosen = {name: found[name] for name in PUZZLES}
    wrong = {
        each: cross_validate(chosen, {"rules": fit_rules}, each).wrong
        for each in range(seed, seed + 10)
    }
    print(pd.DataFrame(wrong))


def ablation(data, seed):
    """Of the search for accuracy. benchmarks/everyday.py has that of the others."""
    fit = partial(fit_rules, objective="accuracy")
    learners = {
        "seeded": partial(fit, generations=1),
        "seeded × 20": partial(fit, generations=1, population_size=320),
        "3 generations": partial(fit, generations=3),
        "no AA or DC": partial(fit, add_alternative=False, drop_condition=False),
        "whole search": fit,
    }
    for group in (read_folder(data), read_bundled()):
        show(cross_validate(group, learners, seed))


def main():
    suites = {each.__name__: each for each in (tables, bundled, binned, puzzles, ablation)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("suite", choices=suites)
    parser.add_argument("--seed", type=int, default=0, help="for the learners, not the folds")
    options = parser.parse_args()
    warnings.simplefilter("ignore", UnseenValuesWarning)
    start = time.process_time()
    GabilClassifier().fit(*datasets.load_iris(return_X_y=True))
    print(f"First fit, with any compilation: {time.process_time() - start:.1f} s")
    suites[options.suite](options.data, options.seed)


if __name__ == "__main__":
    main()
