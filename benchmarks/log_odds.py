"""SymbolicClassifier beside decision trees and gradient boosting, on tables of numbers.

Usage: python benchmarks/log_odds.py DATA
"""

import argparse
from pathlib import Path

import pandas as pd
from rules import read_bundled, read_folder

import gp
from graftwood import compare


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds classification/")
    tables = read_folder(parser.parse_args().data) | read_bundled()
    results = {
        name: compare(X, y, gp.SymbolicClassifier())[["score", "size", "seconds"]]
        for name, (X, y) in tables.items()
        if all(dtype.kind in "if" for dtype in X.dtypes)
    }
    print(pd.concat(results).round(3).to_string())


if __name__ == "__main__":
    main()
