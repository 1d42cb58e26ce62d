"""Plot results against time, from the CSV that `--out` of laws.py and noisy_tables.py adds to.

Usage: python benchmarks/against_time.py RESULTS.csv PICTURE.svg
"""

import argparse
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

SUITES = {"laws": ("sum", "Laws recovered"), "tables": ("mean", "Mean test R² on noisy tables")}
TICKS = 0.3, 1, 3, 10
COLOURS = {"Graftwood": "#1b7f4b", "Operon": "#b4531f", "Boosting": "#777777"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("picture", type=Path)
    options = parser.parse_args()
    results = pd.read_csv(options.results).drop_duplicates()
    figure = Figure((8, 3.2), layout="constrained")
    for axes, (suite, (summary, title)) in zip(figure.subplots(1, 2), SUITES.items(), strict=True):
        own = results[results["suite"] == suite]
        for learner, rows in own.groupby("learner"):
            scores = rows.groupby("budget")["score"].agg(summary)
            style = {"color": COLOURS[learner], "label": learner}
            if learner == "Boosting":
                axes.axhline(scores.iloc[0], linestyle=":", **style)
            else:
                axes.plot(scores, marker="o", **style)
        axes.set(xscale="log", title=title, xlabel="Seconds allowed, on one core")
        axes.set_xticks(TICKS, [f"{seconds:g}" for seconds in TICKS])
        axes.minorticks_off()
        axes.legend(frameon=False)
    figure.savefig(options.picture)


if __name__ == "__main__":
    main()
