"""Whether the right curve is found from a few noisy points, with default settings.

Usage: python benchmarks/curves.py DATA [--suites curves nist empirical] [--seed 0]

DATA holds laws/curves.csv, nist/ and empirical/. The suite `untuned` is untuned_curves.csv, here.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import sympy
from ablation import add_ablation_option, leave_out
from scipy.optimize import least_squares

import gp

DRAWS, TEST_ROWS, WIDER = 2, 2000, 0.2
NIST_RSS, NIST_SIZE = 1.25, 1.5


class Curve:
    """A formula, its variables as `name:kind:low:high:sign`, and noise as `kind:size`."""

    def __init__(self, formula, variables, rows, noise):
        self.variables = [part.split(":") for part in variables.split(";")]
        self.names, self.rows = [name for name, *_ in self.variables], rows
        self.noise, size = noise.split(":")
        self.size = float(size)
        # Whole numbers belong to the form, and the others are its constants.
        law, self.constants = sympy.sympify(formula, evaluate=False), []
        unknowns = {value: sympy.Dummy() for value in law.atoms(sympy.Float)}
        self.constants = np.array(list(unknowns), float)
        symbols = [*sympy.symbols(self.names), *unknowns.values()]
        self.form = sympy.lambdify(symbols, law.xreplace(unknowns), ["numpy", "scipy"])

    def truth(self, X, constants=None):
        return self.form(*X.to_numpy().T, *(self.constants if constants is None else constants))

    def inputs(self, n_rows, rng, wider=0.0):
        """A range grows at both ends, but keeps the side of 0 that it was on."""
        columns = {}
        for name, kind, low, high, _ in self.variables:
            low, high = (
                np.log([float(low), float(high)]) if kind == "log" else map(float, (low, high))
            )
            start = low - wider / 2 * (high - low)
            start = low if kind != "log" and low >= 0 >= start else start
            values = start + (1 + wider) * (high - low) * rng.random(n_rows)
            columns[name] = np.exp(values) if kind == "log" else values
        return pd.DataFrame(columns)

    def sigma(self, truth, spread):
        if self.noise == "even":
            return np.full(len(truth), self.size * spread)
        return self.size * abs(truth) if self.noise == "relative" else np.sqrt(truth)

    def draw(self, rng):
        X = self.inputs(self.rows, rng)
        sigma = self.sigma(truth := self.truth(X), truth.std())
        y = rng.poisson(truth) * 1.0 if self.noise == "counts" else rng.normal(truth, sigma)
        return X, y, sigma

    def errors(self, predict, X, y, sigma, rng):
        """The root mean square error in σ on wider ranges: the model's, and the true form's."""
        refit = least_squares(
            lambda constants: (self.truth(X, constants) - y) / sigma,
            self.constants,
            x_scale=abs(self.constants),
        )
        far = self.inputs(TEST_ROWS, rng, WIDER)
        truth = self.truth(far)
        scale = self.sigma(truth, self.truth(X).std())
        guesses = predict(far), self.truth(far, refit.x)
        return [np.sqrt(np.mean(((guess - truth) / scale) ** 2)) for guess in guesses]


def fit(X, y, seed):
    return gp.SymbolicRegressor(random_state=seed).fit(X, y)


def simulated(path, seed):
    for number, (name, *curve) in enumerate(pd.read_csv(path).to_numpy()):
        curve = Curve(*curve)
        for draw in range(DRAWS):

            def attempt(curve=curve, rng=np.random.default_rng([seed, number, draw])):  # noqa: B008
                X, y, sigma = curve.draw(rng)
                model = fit(X, y, seed)
                own, best = curve.errors(model.predict, X, y, sigma, rng)
                return own < max(1, 2 * best), f"{own:.2g} σ ({best:.2g})", model

            yield name, attempt


def nodes(expression):
    return 2 * sympy.count_ops(expression) + 1


def nist(folder, seed):
    for certified in pd.read_csv(folder / "models.csv").itertuples():

        def attempt(certified=certified):
            X = pd.read_csv(folder / f"{certified.name}.csv")
            model = fit(X, y := X.pop("target"), seed)
            rss = np.sum((model.predict(X) - y) ** 2) / certified.rss
            size = model.size_ / nodes(sympy.sympify(certified.model))
            return rss <= NIST_RSS and size <= NIST_SIZE, f"RSS {rss:.2f} size {size:.2f}", model

        if certified.name != "Lanczos1":  # Its residuals are float64's rounding.
            yield certified.name, attempt


def is_the_law(model, law, X):
    """Whether the law's own constants can make it the model's function, well beyond the rows."""
    start = {} if pd.isna(law.fitted) else dict(part.split("=") for part in law.fitted.split(";"))
    symbols = {name: sympy.Symbol(name) for name in [*X, *start]}
    form = sympy.lambdify(list(symbols.values()), sympy.sympify(law.law, symbols))
    stretch = np.random.default_rng(0).uniform(0.8, 1.25, (1, X.shape[1]))
    far = pd.concat([X, X * 1.5, X / 1.5, X * stretch])
    values, start = model.predict(far), np.array(list(start.values()), float)
    usable = np.isfinite(form(*far.to_numpy().T, *start))
    if not np.isfinite(values[usable]).all():
        return False

    def errors(scaled):
        misfit = (form(*far.to_numpy().T, *(scaled * start)) - values)[usable]
        return np.nan_to_num(misfit / (abs(values[usable]) + 1), nan=1e3)

    return abs(least_squares(errors, np.ones(len(start)), xtol=1e-15, gtol=1e-15).fun).max() < 1e-6


def empirical(folder, seed):
    for law in pd.read_csv(folder / "laws.csv").itertuples():

        def attempt(law=law):
            X = pd.read_csv(folder / f"{law.name}.csv")
            model = fit(X, X.pop("target"), seed)
            return is_the_law(model, law, X), "", model

        yield law.name, attempt


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--suites", nargs="+", default=["curves", "nist", "empirical", "untuned"])
    parser.add_argument("--only", nargs="+", help="the names of some tasks")
    parser.add_argument("--seed", type=int, default=0, help="for the draws and the search")
    add_ablation_option(parser)
    options = parser.parse_args()
    leave_out(options.without)
    warnings.simplefilter("ignore", RuntimeWarning)
    suites = {
        "curves": simulated(options.data / "laws/curves.csv", options.seed),
        "untuned": simulated(Path(__file__).with_name("untuned_curves.csv"), options.seed),
        "nist": nist(options.data / "nist", options.seed),
        "empirical": empirical(options.data / "empirical", options.seed),
    }
    rows = []
    for suite in options.suites:
        for name, attempt in suites[suite]:
            if not options.only or name in options.only:
                start = time.process_time()
                holds, figures, model = attempt()
                rows.append((suite, holds, seconds := time.process_time() - start))
                noise = f"{getattr(model, 'noise_', '')} -{len(getattr(model, 'strays_', ()))}"
                verdict = f"{'yes' if holds else 'NO':3} {seconds:4.1f} s {figures:20}"
                print(f"{name:22} {verdict} {noise:11} {model.export_text():.150}", flush=True)
    results = pd.DataFrame(rows, columns=["suite", "holds", "seconds"]).groupby("suite")
    print(results.agg(holds=("holds", "sum"), of=("holds", "size"), seconds=("seconds", "median")))


if __name__ == "__main__":
    main()
