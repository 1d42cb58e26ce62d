"""A model beside decision trees and gradient boosting, on the same rows."""

import numbers
import time
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone, is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils.validation import check_consistent_length, column_or_1d

from evosearch.control.budget import Clock
from evosearch.control.progress import progress_bar
from evosearch.learning.columns import from_other_frames
from evosearch.learning.model import ReadableModel
from evosearch.learning.reading import UnseenValuesWarning
from graftwood.baselines import BASELINES, encode, folds_for, tree_size
from graftwood.tasks import as_target, check_predictor, choose_model, scores, show_score, size_unit

MAX_ROWS = 50_000
Rows = NDArray[np.intp]


class Trial(NamedTuple):
    """One model's result on one split of the rows."""

    model: str
    metric: str
    score: float
    size: float
    unit: str
    seconds: float


def compare(
    X: Any,
    y: ArrayLike,
    model: ReadableModel | None = None,
    *,
    cv: Any = 5,
    max_rows: int | None = MAX_ROWS,
    random_state: int = 0,
    verbose: int = 0,
) -> pd.DataFrame:
    """Cross-validate a model beside a pruned tree, a default tree and gradient boosting.

    Args:
        X: A DataFrame or an array, with text and gaps as they are.
        y: The target.
        model: An estimator, which is cloned. By default rules for classes, a formula for numbers.
        cv: The number of folds, which are shuffled, and stratified for classes. Or a scikit-learn
            splitter, or pairs of row indices. All four models get the same folds.
        max_rows: A larger table is sampled down to this, since pruning a tree is slow. With a
            splitter or indices, every row is used.
        random_state: Seeds the folds, the trees, and the model if it has no seed of its own.
        verbose: 1 shows progress.

    Returns:
        A row for each model, ours first. `score` is the mean of the `metric`, accuracy or R², and
        `spread` its standard deviation over the folds. `size` (in the given `unit`) and `seconds`
        are the means for one fit.
    """
    check_consistent_length(X, y)
    X, target = pd.DataFrame(from_other_frames(X)), _as_series(y)
    model = choose_model(target, X=X) if model is None else clone(model)
    check_predictor(model)
    model.set_params(checkpoint=None)
    if model.get_params()["random_state"] is None:
        model.set_params(random_state=random_state)
    labels, classes = as_target(target, model).to_numpy(), is_classifier(model)
    if isinstance(cv, numbers.Number):
        rows = _sample(np.arange(len(labels)), max_rows, random_state)
        X, labels = X.iloc[rows], labels[rows]
        folds = folds_for(labels, classes, _checked(cv, len(labels), classes), random_state)
    else:
        folds = list(check_cv(cv).split(X, labels))
    trials: list[Trial] = []
    # Any fold may lack a rare category, which says nothing about the user's table.
    quietly = warnings.catch_warnings(action="ignore", category=UnseenValuesWarning)
    with progress_bar(verbose > 0) as show, quietly:
        for done, (train, test) in enumerate(folds):
            show(done / len(folds), f"fold {done + 1} of {len(folds)}")
            clock = Clock()
            fitted = clone(model).fit(X.iloc[train], labels[train])
            trials += trials_on_split(fitted, clock.elapsed, X, labels, train, test, random_state)
        show(1.0, f"{len(folds)} folds")
    return summarize(trials)


def trials_on_split(
    fitted: Any,
    seconds: float,
    X: pd.DataFrame,
    y: NDArray[Any],
    train: Rows,
    test: Rows,
    seed: int,
) -> Iterator[Trial]:
    """Score a model that was fitted on the `train` rows, then fit and score each baseline."""
    unit, classes = size_unit(fitted), is_classifier(fitted)
    yield _trial(type(fitted).__name__, fitted, X.iloc[test], y[test], fitted.size_, unit, seconds)
    matrix, goal = encode(X, train), pd.factorize(y, sort=True)[0] if classes else y
    for name, fit in BASELINES.items():
        start = time.perf_counter()
        baseline = fit(matrix[train], goal[train], classes, seed)
        seconds = time.perf_counter() - start
        size = tree_size(baseline, unit)
        yield _trial(name, baseline, matrix[test], goal[test], size, unit, seconds)


def compare_fitted(
    fitted: Any, X_train: Any, y_train: ArrayLike, X_test: Any, y_test: ArrayLike
) -> pd.DataFrame:
    """As `compare`, but on one split and with no refit. Each side is sampled to `MAX_ROWS`."""
    sides = [
        (
            pd.DataFrame(from_other_frames(X)),
            np.ravel(y),
            _sample(np.arange(len(np.ravel(y))), MAX_ROWS, 0),
        )
        for X, y in ((X_train, y_train), (X_test, y_test))
    ]
    X = pd.concat([X.iloc[rows] for X, _, rows in sides])
    y = np.concatenate([y[rows] for _, y, rows in sides])
    train, test = np.split(np.arange(len(y)), [len(sides[0][2])])
    by_formula = {record.get("output"): record.get("seconds", np.nan) for record in fitted.logbook_}
    seconds = sum(by_formula.values())
    return summarize(list(trials_on_split(fitted, seconds, X, y, train, test, 0)))


def summarize(trials: list[Trial]) -> pd.DataFrame:
    return (
        pd.DataFrame(trials)
        .groupby("model", sort=False)
        .agg(
            metric=("metric", "first"),
            score=("score", "mean"),
            spread=("score", "std"),
            size=("size", "mean"),
            unit=("unit", "first"),
            seconds=("seconds", "mean"),
        )
        .round({"size": 1, "seconds": 4})
    )


def as_text_rows(comparison: pd.DataFrame) -> list[list[str]]:
    """A comparison as it is shown, the headings first."""
    metric, unit = comparison["metric"].iloc[0], comparison["unit"].iloc[0]
    rows = [["model", metric, unit, "seconds"]]
    for name, row in comparison.iterrows():
        spread = "" if np.isnan(row["spread"]) else f" ± {show_score(metric, row['spread'])}"
        size = "unreadable" if np.isnan(row["size"]) else f"{row['size']:,.1f}".removesuffix(".0")
        seconds = "unknown" if np.isnan(row["seconds"]) else f"{row['seconds']:.3f}"
        rows.append([name, show_score(metric, row["score"]) + spread, size, seconds])
    return rows


def _trial(name: str, model: Any, X: Any, y: Any, size: float, unit: str, seconds: float) -> Trial:
    metric, score = next(iter(scores(model, X, y).items()))
    return Trial(name, metric, score, size, unit, seconds)


def _sample(rows: Rows, most: int | None, seed: int) -> Rows:
    if most is None or len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def _as_series(y: Any) -> pd.Series:
    target = y if isinstance(y, pd.Series) else pd.Series(column_or_1d(y), name="y")
    if (gaps := target.isna()).any():
        raise ValueError(f"The target is missing in row {gaps.argmax()}.")
    return target.infer_objects()


def _checked(cv: Any, rows: int, classes: bool) -> int:
    if not isinstance(cv, int | np.integer) or cv < 2:
        raise ValueError(f"cv must be a number of folds, at least 2, not {cv!r}.")
    if rows < (needed := cv if classes else 2 * cv):  # R² needs two rows.
        raise ValueError(f"{cv} folds need at least {needed} rows, but there are {rows}.")
    return int(cv)
