"""Whether NIST's certified fits are reached from the model alone, with no starting values.

Usage: python benchmarks/templates.py DATA [--seeds 1] [--noise even]

DATA holds nist/. The peer is SciPy's curve_fit from its default start, which is all ones.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import sympy
from scipy.optimize import curve_fit

import gp

TOLERANCE = 1.01


def curve_fit_rss(model, X, y, names, start=None):
    """The sum of squares and the standard errors, or infinity if it gives up."""
    law = sympy.lambdify(sympy.symbols([*X, *names]), sympy.sympify(model))

    def curve(columns, *constants):
        return law(*columns, *constants)

    try:
        found, covariance = curve_fit(curve, X.to_numpy().T, y, start or [1.0] * len(names))
    except RuntimeError:
        return np.inf, None
    return np.sum((curve(X.to_numpy().T, *found) - y.to_numpy()) ** 2), np.diag(covariance) ** 0.5


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--noise", default="even", help="NIST certifies plain least squares")
    parser.add_argument("--only", nargs="+", help="the names of some sets")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = []
    for task in pd.read_csv(options.data / "nist/models.csv").itertuples():
        if options.only and task.name not in options.only:
            continue
        X = pd.read_csv(options.data / f"nist/{task.name}.csv")
        y = X.pop("target")
        names, values = zip(*(part.split("=") for part in task.certified.split(";")), strict=True)
        peer = curve_fit_rss(task.model, X, y, names)[0] / task.rss
        errors = curve_fit_rss(task.model, X, y, names, list(map(float, values)))[1]
        for seed in range(options.seeds):
            model = gp.SymbolicRegressor(
                template=task.model, noise=options.noise, random_state=seed
            )
            start = time.process_time()
            model.fit(X, y)
            seconds = time.process_time() - start
            rss = np.sum((model.predict(X) - y) ** 2) / task.rss
            # Terms that can swap places have no order, so the errors are compared by size.
            gap = abs(np.sort(model.constants_["standard_error"]) / np.sort(errors) - 1).max()
            rows.append(
                (task.name, seed, rss, seconds, gap, model.noise_, len(model.strays_), peer)
            )
    columns = ["set", "seed", "rss", "seconds", "errors_gap", "noise", "strays", "curve_fit_rss"]
    results = pd.DataFrame(rows, columns=columns)
    print(results.to_string(index=False, float_format="{:.4g}".format))
    reached = (results[["rss", "curve_fit_rss"]] <= TOLERANCE).groupby(results["seed"]).sum()
    print(f"Within 1% of the certified sum, of {results['set'].nunique()}:\n{reached}")
    print(f"Seconds: median {results['seconds'].median():.2f}, most {results['seconds'].max():.2f}")


if __name__ == "__main__":
    main()
