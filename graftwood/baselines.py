"""The scikit-learn models that ours are compared with."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from evosearch.learning.columns import as_categories, as_numbers, is_categorical

_PENALTIES, _INNER_FOLDS, _MOST_LEAVES = 70, 3, 2000
_MOST_INDICATORS, _INDICATORS_IN_ALL, _WIDE = 100, 500, 200
_MOST_ITERATIONS, _RIDGE_PENALTIES = 200, np.geomspace(1e-3, 1e3, 7)
_NODES_IN_A_TERM = 4  # + c * x

Weights = NDArray[np.float64] | None


def encode(X: Any, train: NDArray[np.intp]) -> NDArray[np.float32]:
    """Indicators for the training rows' categories, and numbers scaled to survive float32."""
    frame = pd.DataFrame(X)
    columns = [frame.iloc[:, place] for place in range(frame.shape[1])]
    categorical = np.array([is_categorical(column) for column in columns])
    matrix = np.column_stack(
        [
            as_categories(column).codes if is_category else as_numbers(column, str(column.name))
            for column, is_category in zip(columns, categorical, strict=True)
        ]
    )
    matrix[:, np.isnan(matrix[train]).all(axis=0)] = 0
    most = int(np.clip(_INDICATORS_IN_ALL // max(categorical.sum(), 1), 8, _MOST_INDICATORS))
    indicators = OneHotEncoder(
        handle_unknown="infrequent_if_exist", max_categories=most, sparse_output=False
    )
    encoder = make_column_transformer((StandardScaler(), ~categorical), (indicators, categorical))
    return encoder.fit(matrix[train]).transform(matrix).clip(-1e30, 1e30).astype(np.float32)


def folds_for(y: NDArray[Any], classes: bool, folds: int, seed: int) -> list[tuple[Any, Any]]:
    """Shuffled folds, stratified if some class has a row for each."""
    stratified = classes and pd.Series(y).value_counts().max() >= folds
    splitter = (StratifiedKFold if stratified else KFold)(folds, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # A rare class is in only some of the folds.
        return list(splitter.split(y, y))


def default_tree(
    X: NDArray[Any], y: NDArray[Any], classes: bool, seed: int, weights: Weights = None
) -> Any:
    return _tree(classes, seed).fit(X, y, weights)


def pruned_tree(
    X: NDArray[Any],
    y: NDArray[Any],
    classes: bool,
    seed: int,
    weights: Weights = None,
    by_chances: bool = False,
) -> Any:
    """Cross-validation chooses the cost-complexity penalty."""
    tree = _tree(classes, seed).set_params(max_leaf_nodes=_MOST_LEAVES)
    if len(y) < 2 * _INNER_FOLDS:
        return tree.fit(X, y, weights)
    each = np.ones(len(y)) if weights is None else weights
    # Harshest first, since the first of equal losses wins.
    alphas = np.geomspace(1, 1e-7, _PENALTIES) * (1 if classes else np.var(y))
    losses = sum(
        losses_when_pruned(
            tree.fit(X[train], y[train], each[train]),
            X[test],
            y[test],
            alphas,
            each[test],
            by_chances,
        )
        for train, test in folds_for(y, classes, _INNER_FOLDS, seed)
    )
    return tree.set_params(ccp_alpha=alphas[np.argmin(losses)]).fit(X, y, weights)


def losses_when_pruned(
    model: Any,
    X: NDArray[Any],
    y: NDArray[Any],
    alphas: NDArray[Any],
    weights: Weights = None,
    by_chances: bool = False,
) -> NDArray[np.float64]:
    """The squared errors, mistakes or Brier scores of a grown tree under each `ccp_alpha`.

    A grid search would grow the same tree again for every penalty.
    """
    tree, (rows, nodes) = model.tree_, model.decision_path(X).nonzero()
    values = tree.value[:, 0]
    if not is_classifier(model):
        errors = (values[nodes, 0] - y[rows]) ** 2
    elif by_chances:
        places = pd.Index(model.classes_).get_indexer(y)[rows]
        errors = 1 + (values**2).sum(axis=1)[nodes] - 2 * values[nodes, places] * (places >= 0)
    else:
        errors = model.classes_[values.argmax(axis=1)][nodes] != y[rows]
    errors = errors if weights is None else errors * weights[rows]
    loss = np.outer(np.bincount(nodes, errors, tree.node_count), np.ones(len(alphas)))
    shares = tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]
    cost = np.add.outer(tree.impurity * shares, alphas)
    left, right = tree.children_left, tree.children_right
    for node in np.flatnonzero(left > 0)[::-1]:  # Children come after their parents.
        below = [left[node], right[node]]
        stays_split = cost[below].sum(axis=0) < cost[node]
        for table in (cost, loss):
            table[node, stays_split] = table[below].sum(axis=0)[stays_split]
    return loss[0]


def boosting(
    X: NDArray[Any], y: NDArray[Any], classes: bool, seed: int, weights: Weights = None
) -> Any:
    # On a wide table, nearly all the time goes to scanning each column's bins.
    settings = {"max_bins": 255 if X.shape[1] <= _WIDE else 31, "random_state": seed}
    if not classes:
        return HistGradientBoostingRegressor(**settings).fit(X, y, weights)
    # Early stopping makes a stratified split, which a class of one row forbids.
    stopping = "auto" if pd.Series(y).value_counts().min() > 1 else False
    return HistGradientBoostingClassifier(early_stopping=stopping, **settings).fit(X, y, weights)


def linear_model(
    X: NDArray[Any], y: NDArray[Any], classes: bool, seed: int, weights: Weights = None
) -> Any:
    """Logistic or ridge regression. A gap gets the mean, and an indicator."""
    model = LogisticRegression(max_iter=_MOST_ITERATIONS) if classes else RidgeCV(_RIDGE_PENALTIES)
    steps = Pipeline([("gaps", SimpleImputer(add_indicator=True)), ("linear", model)])
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return steps.fit(X.astype(np.float64), y, linear__sample_weight=weights)


BASELINES: dict[str, Callable[..., Any]] = {
    "pruned tree": pruned_tree,
    "default tree": default_tree,
    "gradient boosting": boosting,
}


def tree_size(model: Any, unit: str) -> float:
    """A tree's or a linear model's conditions or nodes. Boosting, which nobody reads, has none."""
    if isinstance(model, Pipeline):
        terms = model[-1].coef_.size
        return int(terms if unit == "conditions" else _NODES_IN_A_TERM * terms + 1)
    if not hasattr(model, "tree_"):
        return np.nan
    return model.get_n_leaves() - 1 if unit == "conditions" else model.tree_.node_count


def _tree(classes: bool, seed: int) -> Any:
    return (DecisionTreeClassifier if classes else DecisionTreeRegressor)(random_state=seed)
