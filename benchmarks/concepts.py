"""Batch-incremental learning of the 12 reconstructed concepts: predict each example, then learn it.

Usage: python benchmarks/concepts.py [--draws 5] [--only LEARNER ...]

The score is the share predicted right of the 255 examples after the first, which no model precedes.
"""

import argparse
import runpy
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from evosearch.learning.reading import UnseenValuesWarning
from gabil import GabilClassifier

GENERATE = runpy.run_path(str(Path(__file__).parent.parent / "datasets" / "generate.py"))


class RefittedTree:
    """CART, fitted anew to all the one-hot rows so far."""

    def __init__(self, random_state):
        self.tree, self.X, self.y = DecisionTreeClassifier(random_state=random_state), [], []

    def partial_fit(self, X, y, classes):
        self.X.extend(X)
        self.y.extend(y)
        self.tree.fit(self.X, self.y)

    def predict(self, X):
        return self.tree.predict(X)


LEARNERS = {
    "plain": partial(GabilClassifier.original, False, False),
    "AA": partial(GabilClassifier.original, True, False),
    "DC": partial(GabilClassifier.original, False, True),
    "both": partial(GabilClassifier.original, True, True),
    "adaptive": partial(GabilClassifier.original, adaptive=True),
    "default": GabilClassifier,
    "CART": RefittedTree,
}


def score(model, X, y):
    """A model changes only after a mistake, so the rows up to the next one go in as one batch."""
    start, stop, mistakes = 0, 1, 0
    while stop < len(y):
        model.partial_fit(X[start:stop], y[start:stop], classes=[0, 1])
        wrong = np.flatnonzero(model.predict(X[stop:]) != y[stop:])
        if not len(wrong):
            break
        start, stop, mistakes = stop, stop + wrong[0] + 1, mistakes + 1
    return 100 * (1 - mistakes / (len(y) - 1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    options = parser.parse_args()
    warnings.simplefilter("ignore", UnseenValuesWarning)
    scores = {}
    for terms, size in GENERATE["CONCEPT_SHAPES"]:
        for draw in range(options.draws):
            order = np.random.default_rng([draw, terms, size]).permutation(256)
            table = GENERATE["concept"](terms, size, draw).iloc[order]
            X, y = table.iloc[:, :-1], table["target"].to_numpy()
            inputs = {"CART": pd.get_dummies(X).to_numpy()}
            scores[f"{terms}D{size}C", draw] = {
                name: score(LEARNERS[name](random_state=draw), inputs.get(name, X), y)
                for name in options.only
            }
    results = pd.DataFrame(scores).T
    table = results.groupby(level=0).mean()
    table.loc["mean"] = results.mean()
    table.loc["standard error"] = results.groupby(level=1).mean().sem()
    print(table.round(2).to_string())


if __name__ == "__main__":
    main()
