"""What a target asks for, formulas or rules, and how a model of it is scored."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier
from sklearn.metrics import r2_score

import gabil
import gp
from evosearch.learning.columns import holds_classes, is_categorical
from evosearch.learning.model import ReadableModel
from evosearch.text import count, quote

_TRIAL_ROWS, _TRIAL_GENERATIONS, _TRIAL_NODES = 1000, 5, 15
_TRIAL_FUNCTIONS = "add", "sub", "mul", "div", "square", "min", "max", "abs"
_EXACT = 1e-9


def choose_model(y: pd.Series, kind: str = "auto", X: pd.DataFrame | None = None) -> ReadableModel:
    """A default estimator of a kind: "formula", "rules", "classifier", or "auto" to suit `y`."""
    if kind == "auto":
        kind = "rules" if holds_classes(y) and not _is_computed(y, X) else "formula"
    if kind == "formula":
        if is_categorical(y):
            raise ValueError(
                f"The target {quote(y.name)} holds classes, but a formula needs numbers. "
                "Pass --model rules or --model classifier."
            )
        return gp.SymbolicRegressor()
    return gabil.GabilClassifier() if kind == "rules" else gp.SymbolicClassifier()


def _is_computed(y: pd.Series, X: pd.DataFrame | None) -> bool:
    """Whether a target of a few whole numbers is exactly a short formula of the numeric columns."""
    if X is None or y.dtype.kind not in "fiu" or y.nunique() < 3:
        return False
    # Arithmetic on a column whose values seldom recur would give more than a few results.
    numbers = X.select_dtypes("number").dropna(axis=1)
    numbers = numbers.loc[:, numbers.nunique() <= len(y) // 2]
    cases = pd.DataFrame(np.column_stack([numbers, y])).drop_duplicates()
    inputs, results = cases.iloc[:, :-1], cases.iloc[:, -1]
    if inputs.empty or inputs.duplicated().any():
        return False
    trial = gp.SymbolicRegressor(
        functions=_TRIAL_FUNCTIONS,
        # Enough nodes would pass through any few cases.
        max_size=min(_TRIAL_NODES, len(cases) + 1),
        generations=_TRIAL_GENERATIONS,
        random_state=0,
    )
    sample = cases.sample(min(len(cases), _TRIAL_ROWS), random_state=0).to_numpy()
    trial.fit(sample[:, :-1], sample[:, -1])
    with warnings.catch_warnings(action="ignore"):  # A formula may be undefined on the other rows.
        errors = trial.use(trial.pareto_front_[-1]).predict(inputs.to_numpy()) - results
    return bool((errors.abs() <= _EXACT * np.ptp(results)).all())


def check_predictor(model: Any) -> None:
    if not (isinstance(model, ReadableModel) and hasattr(model, "predict")):
        raise ValueError(
            "The model must be a SymbolicRegressor, SymbolicClassifier or GabilClassifier, "
            f"not a {type(model).__name__}."
        )


def as_target(y: pd.Series, model: ReadableModel) -> pd.Series:
    """`y` as the model takes it. For a classifier, 3.0 is 3, and 0.5 is a label."""
    if y.dtype.kind != "f" or not is_classifier(model):
        return y.astype(object).infer_objects() if is_categorical(y) else y
    if y.nunique() > max(100, len(y) // 2):
        raise ValueError(
            f"The target {quote(y.name)} has {y.nunique():,} different numbers, "
            "too many to be classes. Pass --model formula."
        )
    whole = (y % 1 == 0).all() and y.abs().max() < 2**53
    return y.astype(np.int64) if whole else y.map("{:.15g}".format).astype(object)


def hold_back(y: pd.Series, share: float, classes: bool, seed: int) -> NDArray[np.bool_]:
    """Mark a random share of the rows, or of each class. Every class keeps a row to learn from."""
    order = np.random.default_rng(seed).permutation(len(y))
    shuffled = y.iloc[order]
    groups = shuffled.groupby(shuffled.to_numpy() if classes else np.zeros(len(y)), sort=False)
    sizes = groups.transform("size")
    held = np.empty(len(y), bool)
    held[order] = groups.cumcount() < np.minimum(np.round(share * sizes), sizes - 1)
    return held


def scores(model: Any, X: Any, y: ArrayLike) -> dict[str, float]:
    """Accuracy, or R², RMSE and MAE. The first is the headline."""
    actual, predicted = np.asarray(y), model.predict(X)
    if is_classifier(model):
        return {"accuracy": float(np.mean(actual.ravel() == predicted))}
    actual = actual.astype(float).reshape(predicted.shape)
    if (undefined := ~np.isfinite(predicted)).any():
        rows = count(undefined.sum(), "row")
        warnings.warn(f"The formula has no value for {rows}, scored as the mean.", stacklevel=2)
        predicted = np.where(undefined, actual.mean(axis=0), predicted)
    errors = predicted - actual
    return {
        "R²": float(r2_score(actual, predicted)) if len(actual) > 1 else np.nan,
        "RMSE": float(np.sqrt(np.mean(errors**2))),
        "MAE": float(np.mean(np.abs(errors))),
    }


def commonest_class_accuracy(learned: ArrayLike, scored: ArrayLike) -> str:
    """The score to beat."""
    commonest = pd.Series(np.ravel(learned)).mode()[0]
    return show_score("accuracy", float(np.mean(np.ravel(scored) == commonest)))


def show_score(name: str, value: float) -> str:
    if name == "accuracy":
        return (
            f"{value:.1%}" if value < 0.999 or value == 1 else f"{np.floor(value * 1e4) / 1e4:.2%}"
        )
    return f"{value:z.4f}" if name == "R²" and value > -100 else f"{value:.4g}"


def size_unit(model: Any) -> str:
    """What the model's `size_` counts."""
    return "conditions" if hasattr(model, "rules_") else "nodes"
