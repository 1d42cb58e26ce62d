"""Whether one form is found for six noisy experiments, and how the time grows with their number.

Usage: python benchmarks/groups.py DATA [--seed 0]

DATA holds laws/curves.csv, whose first ten curves of one input are used.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from curves import WIDER, Curve

import gp

CURVES, GROUPS, ROWS, TEST_ROWS = 10, 6, 14, 200
SPREAD = 0.25
"""A curve's first and last constants differ between groups by up to this share."""


def draw(curve, constants, n_rows, rng, wider=0.0):
    """Each group's rows, their true values, and the noise's standard deviation."""
    tables = []
    for group, own in enumerate(constants):
        X = curve.inputs(n_rows, rng, wider)
        truth, spread = curve.truth(X, own), curve.truth(curve.inputs(TEST_ROWS, rng)).std()
        tables.append(X.assign(group=group, truth=truth, sigma=curve.sigma(truth, spread)))
    X = pd.concat(tables, ignore_index=True)
    return X, X.pop("truth").to_numpy(), X.pop("sigma").to_numpy()


def attempt(curve, n_groups, seed, template=None):
    rng = np.random.default_rng(seed)
    constants = np.tile(curve.constants, (n_groups, 1))
    constants[:, [0, -1]] *= rng.uniform(1 - SPREAD, 1 + SPREAD, (n_groups, 2))
    X, truth, sigma = draw(curve, constants, ROWS, rng)
    y = rng.poisson(truth) * 1.0 if curve.noise == "counts" else rng.normal(truth, sigma)
    start = time.process_time()
    model = gp.SymbolicRegressor(template=template, constants_by="group", random_state=0).fit(X, y)
    seconds = time.process_time() - start
    X, truth, sigma = draw(curve, constants, TEST_ROWS, rng, WIDER)
    return model, np.sqrt(np.mean(((model.predict(X) - truth) / sigma) ** 2)), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", help="the names of some curves, or scaling")
    options = parser.parse_args()
    warnings.simplefilter("ignore", RuntimeWarning)
    tasks = pd.read_csv(options.data / "laws/curves.csv")
    tasks, held = tasks[~tasks["variables"].str.contains(";")][:CURVES].to_numpy(), []
    for number, (name, *curve) in enumerate(tasks):
        if not options.only or name in options.only:
            model, error, seconds = attempt(Curve(*curve), GROUPS, [options.seed, number])
            n_constants = model.constants_["name"].nunique()
            held.append(error < 1 and n_constants == len(Curve(*curve).constants))
            form = pd.Series([model.export_text()]).str.replace(r"effect\(.*?\)", "C", regex=True)[
                0
            ]
            print(
                f"{name:24} {'yes' if held[-1] else 'NO':3} {error:5.2f} σ {seconds:4.1f} s  {form}"
            )
    print(f"{sum(held)} of {len(held)} hold.")
    if not options.only or "scaling" in options.only:
        for template in (None, "a*x/(b + x)"):
            few, many = (attempt(Curve(*tasks[0][1:]), n, 0, template)[2] for n in (100, 1000))
            print(f"Template {template}: 100 groups {few:.2f} s, 1,000 groups {many:.2f} s.")


if __name__ == "__main__":
    main()
