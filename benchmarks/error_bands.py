"""How often the 95% bands and intervals hold, and how often pure noise gives a constant.

Usage: python benchmarks/error_bands.py CURVES.csv [--draws 4] [--noise-draws 8]
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from curves import Curve, fit

POINTS = 200
NOISE_ROWS, NOISE_INPUTS = (8, 12, 30, 100, 1000), (1, 1, 2, 5)


def coverage(curve, rng, seed):
    """The shares of the true curve within the band, and of new measurements within the interval."""
    X, y, _ = curve.draw(rng)
    model, new = fit(X, y, seed), curve.inputs(POINTS, rng)
    sigma = curve.sigma(truth := curve.truth(new), curve.truth(X).std())
    measured = rng.poisson(truth) if curve.noise == "counts" else rng.normal(truth, sigma)
    ends = model.predict_interval(new, of_curve=True).T, model.predict_interval(new).T
    pairs = zip((truth, measured), ends, strict=True)
    return [np.mean((low <= values) & (values <= high)) for values, (low, high) in pairs]


def is_constant(noise, n_rows, draw, seed):
    rng = np.random.default_rng([seed, n_rows, draw, len(noise)])
    X = rng.uniform(1, 5, (n_rows, NOISE_INPUTS[draw % len(NOISE_INPUTS)]))
    model = fit(X if draw % 3 else X - 3, getattr(rng, noise)(size=n_rows), seed)
    return not model.sympy().free_symbols


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("curves", type=Path)
    parser.add_argument("--draws", type=int, default=4, help="of each curve")
    parser.add_argument("--noise-draws", type=int, default=8, help="of each kind and size of noise")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    warnings.simplefilter("ignore", RuntimeWarning)
    shares = [
        (
            name,
            *coverage(Curve(*curve), np.random.default_rng([options.seed, n, draw]), options.seed),
        )
        for n, (name, *curve) in enumerate(pd.read_csv(options.curves).to_numpy())
        for draw in range(options.draws)
    ]
    if shares:
        table = pd.DataFrame(shares, columns=["curve", "band", "interval"]).groupby("curve").mean()
        print(table.round(3), table.mean().round(3), sep="\n")
    for noise in ("normal", "lognormal", "standard_cauchy") if options.noise_draws else ():
        draws = range(options.noise_draws)
        counts = [sum(is_constant(noise, n, d, options.seed) for d in draws) for n in NOISE_ROWS]
        print(f"{noise}: constants of {len(draws)} on {NOISE_ROWS} rows: {counts}", flush=True)


if __name__ == "__main__":
    main()
