"""What a target asks for, formulas or rules, and what all kinds of model have in common."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

import gabil
import gp
from evosearch.learning.columns import holds_classes, is_categorical
from evosearch.learning.model import ReadableModel
from evosearch.text import quote

_TRIAL_ROWS, _TRIAL_GENERATIONS, _TRIAL_NODES = 1000, 5, 15
_TRIAL_FUNCTIONS = "add", "sub", "mul", "div", "square", "min", "max", "abs"
_EXACT = 1e-9
_SHARED_PARAMETERS = {
    *("random_state", "n_jobs", "max_time", "generations"),
    *("class_weight", "min_precision", "monotonic"),
}


def choose_model(y: pd.Series, kind: str = "auto", X: pd.DataFrame | None = None) -> ReadableModel:
    """A default estimator of a kind: "formula", "rules", "scorecard", "classifier" or "auto"."""
    if kind == "auto":
        kind = "rules" if holds_classes(y) and not _is_computed(y, X) else "formula"
    if kind == "scorecard":
        return _estimator(kind, holds_classes(y) and not _is_computed(y, X))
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
            f"The model must be a Graftwood regressor or classifier, not a {type(model).__name__}."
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


def kind_of_model(model: Any) -> str:
    """The name that `choose_model` and `--model` have for it."""
    if isinstance(model, gabil.GabilClassifier):
        return "rules"
    if hasattr(model, "functions"):
        return "classifier" if is_classifier(model) else "formula"
    return "scorecard"


def kinds_for(model: Any) -> list[str]:
    """The kinds of model that could stand in for this one, its own first."""
    kinds = (
        ["rules", "scorecard", "classifier"] if is_classifier(model) else ["formula", "scorecard"]
    )
    return list(dict.fromkeys([kind_of_model(model), *kinds]))


def similar_model(model: Any, kind: str) -> Any:
    """A default estimator of a kind, with this one's seed, limits and operating point."""
    other = _estimator(kind, is_classifier(model))
    shared = other.get_params().keys() & model.get_params().keys() & _SHARED_PARAMETERS
    return other.set_params(**{name: getattr(model, name) for name in shared})


def _estimator(kind: str, classes: bool) -> Any:
    if kind == "rules":
        return gabil.GabilClassifier()
    if kind == "scorecard":
        return gabil.ScorecardClassifier() if classes else gabil.ScorecardRegressor()
    return gp.SymbolicClassifier() if classes else gp.SymbolicRegressor()


def size_unit(model: Any) -> str:
    """What the model's `size_` counts."""
    return "nodes" if hasattr(model, "functions") else "conditions"


def place_in_front(model: Any) -> int | None:
    """Where the model in use stands in its front. An edited one may not be there."""
    sizes = [entry.size for entry in model.pareto_front_]
    return getattr(model, "chosen_", sizes.index(model.size_) if model.size_ in sizes else None)
