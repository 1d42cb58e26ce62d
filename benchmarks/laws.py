"""How many physical laws are recovered from their data, beside Operon.

Usage: python benchmarks/laws.py DATA [--seconds 10] [--noise 0.01] [--irrelevant 5] [--operon]

DATA is a CSV file with each law's name, formula and `variable:low:high` ranges, or a folder that
holds one as feynman.csv.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import sympy
from ablation import add_ablation_option, leave_out
from deap import gp as deap_gp
from scipy.optimize import least_squares

import gp


class Law:
    def __init__(self, formula, variables, irrelevant):
        names, *ends = zip(*(part.split(":") for part in variables.split(";")), strict=True)
        self.function = sympy.lambdify(sympy.symbols(names), sympy.sympify(formula))
        self.n_inputs = len(names)
        self.low, self.high = (
            np.append(np.array(end, float), [extra] * irrelevant)
            for end, extra in zip(ends, (1, 5), strict=True)
        )

    def draw(self, n_rows, rng, stretch=1):
        X = self.low + stretch * (self.high - self.low) * rng.random((n_rows, len(self.low)))
        y = self.function(*X.T[: self.n_inputs])
        return X[np.isfinite(y)], y[np.isfinite(y)]

    def is_recovered_by(self, predict, rng):
        X, y = self.draw(2000, rng, stretch=2)
        return np.mean(abs(predict(X) - y) <= 1e-4 * abs(y)) >= 0.9


def refitted(model, X, y):
    """The model's formula with its constants fitted again, by SciPy, to clean rows."""
    tree, pset = model.program_, model.pset_
    places = [i for i, node in enumerate(tree) if isinstance(getattr(node, "value", ""), float)]
    start = np.array([tree[place].value for place in places])
    for number, place in enumerate(places):
        tree[place] = deap_gp.Terminal(f"constants[{number}]", True, object)
    pset.arguments.append("constants")
    function = deap_gp.compile(tree, pset)

    def errors(constants):
        return np.nan_to_num(function(*X.T, constants) - y, nan=1e9, posinf=1e9, neginf=1e9)

    if places and abs(errors(start)).max() > 1e-9 * abs(y).max():
        start = least_squares(errors, start, method="lm", xtol=1e-14, ftol=1e-14, max_nfev=2000).x
    return lambda X: function(*X.T, start)


def fit_graftwood(X, y, seconds, seed):
    return gp.SymbolicRegressor(max_time=seconds, random_state=seed).fit(X, y)


def fit_operon(X, y, seconds, seed):
    from pyoperon.sklearn import SymbolicRegressor

    return SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,sin,cos,exp,log,sqrt,square,constant,variable",
        objectives=["r2", "length"],
        optimizer_iterations=5,
        max_length=30,
        model_selection_criterion="mean_squared_error",
        generations=10**6,
        max_evaluations=10**12,
        max_time=int(seconds),
        random_state=seed,
    ).fit(X, y)


def attempt(fit, law, options, seed):
    rng = np.random.default_rng(seed)
    X, y = law.draw(1000, rng)
    noisy = y + options.noise * y.std() * rng.normal(size=len(y))
    start = time.perf_counter()
    model = fit(X, noisy, options.seconds, seed)
    seconds = time.perf_counter() - start
    predict = refitted(model, *law.draw(1000, rng)) if options.noise else model.predict
    return law.is_recovered_by(predict, rng), seconds, model


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--noise", type=float, default=0, help="as a share of the target's spread")
    parser.add_argument("--irrelevant", type=int, default=0, help="columns to add")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--operon", action="store_true", help="run Operon too, without noise")
    parser.add_argument("--out", type=Path, help="a CSV file to add the results to")
    add_ablation_option(parser)
    options = parser.parse_args()
    leave_out(options.without)
    if options.operon and options.noise:
        parser.error("Operon's constants aren't refitted, so it runs without noise only.")
    warnings.simplefilter("ignore", RuntimeWarning)
    learners = {"Graftwood": fit_graftwood} | ({"Operon": fit_operon} if options.operon else {})
    fit_graftwood(np.arange(1.0, 31)[:, None], np.arange(30.0) ** 2, 1, 0)  # Compile.

    laws = pd.read_csv(options.data / "feynman.csv" if options.data.is_dir() else options.data)
    rows = []
    for number, (name, *law) in enumerate(laws.to_numpy()):
        for learner, fit in learners.items():
            seed = 1000 * options.seed + number
            found, seconds, model = attempt(fit, Law(*law, options.irrelevant), options, seed)
            rows.append(("laws", learner, options.seconds, name, float(found), seconds))
            text = model.export_text() if learner == "Graftwood" else ""
            print(
                f"{name:22} {learner:10} {'yes' if found else 'no':4}{seconds:5.1f} s  {text:.150}",
                flush=True,
            )
    results = pd.DataFrame(rows, columns=["suite", "learner", "budget", "task", "score", "seconds"])
    print(results.groupby("learner").agg(recovered=("score", "sum"), seconds=("seconds", "sum")))
    if options.out:
        results.to_csv(options.out, mode="a", header=not options.out.exists(), index=False)


if __name__ == "__main__":
    main()
