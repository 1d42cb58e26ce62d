"""What units add: speed on exact rows, and more laws from a few noisy ones.

Usage: python benchmarks/units.py DATA [--seconds 10] [--every 1]

DATA holds feynman.csv, and units.csv with each variable's exponents of m, s, kg, K and A.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import sympy
from laws import Law, refitted

import gp

TASKS = {"exact": (1000, 0.0), "noisy": (20, 0.02)}
"""Rows, and noise as a share of the value."""


def dimension(expression, exponents):
    """The law's own, since the table of units doesn't name the targets."""
    if expression.is_Symbol:
        return exponents.loc[expression.name.rstrip("_")].to_numpy(float)
    parts = [dimension(part, exponents) for part in expression.args]
    if expression.is_Pow and expression.exp.is_number:
        return parts[0] * float(expression.exp)
    if expression.is_Mul:
        return sum(parts)
    return parts[0] if expression.is_Add else np.zeros(exponents.shape[1])


def main():
    parser = argparse.ArgumentParser(description="What units add to the search for laws.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--every", type=int, default=1, help="take only every so-manyth law")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    exponents = pd.read_csv(options.data / "units.csv", index_col="variable").iloc[:, 1:]

    def text(powers):
        return "*".join(f"{u}**{p:g}" for u, p in zip(exponents, powers, strict=True) if p)

    warm_up = gp.SymbolicRegressor(generations=2, units={"x0": "m"}, target_units="m")
    warm_up.fit(np.arange(1.0, 31)[:, None], np.arange(30.0) ** 2)
    laws, rows = pd.read_csv(options.data / "feynman.csv")[:: options.every], []
    for seed, name, formula, variables in laws.itertuples():
        law, names = Law(formula, variables, 0), [v.split(":")[0] for v in variables.split(";")]
        symbolic = sympy.sympify(formula, {one: sympy.Symbol(one) for one in names})
        known = {
            "units": {
                f"x{at}": text(exponents.loc[one.rstrip("_")]) for at, one in enumerate(names)
            },
            "target_units": text(dimension(symbolic, exponents)),
        }
        for task, (n_rows, noise) in TASKS.items():
            for label, given in (("without", {}), ("with", known)):
                X, y = law.draw(n_rows, rng := np.random.default_rng(seed))
                model = gp.SymbolicRegressor(max_time=options.seconds, random_state=seed, **given)
                start = time.process_time()
                model.fit(X, y * rng.normal(1, noise, len(y)))
                seconds = time.process_time() - start
                predict = refitted(model, *law.draw(1000, rng)) if noise else model.predict
                rows.append((task, label, found := law.is_recovered_by(predict, rng), seconds))
                verdict = f"{'yes' if found else 'no':3} {seconds:4.1f} s"
                print(
                    f"{name:20} {task} {label:7} {verdict}  {model.export_text():.90}", flush=True
                )
    results = pd.DataFrame(rows, columns=["task", "units", "recovered", "seconds"])
    print(f"Of {len(laws)} laws:\n{results.groupby(['task', 'units']).sum().round(1)}")


if __name__ == "__main__":
    main()
