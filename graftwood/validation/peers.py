"""Scikit-learn's models on our rows, with our weights and our operating point."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.dummy import DummyClassifier

from evosearch.control.budget import Clock
from gabil.model.operating_point import OperatingPoint
from graftwood import baselines
from graftwood.tasks import size_unit
from graftwood.validation.examples import Examples, Floats

_INNER_FOLDS = 3


class Contestant(NamedTuple):
    """A fitted model, with the tables that it is to predict in the form that it takes them."""

    name: str
    model: Any
    tables: Sequence[Any]
    size: float
    unit: str
    seconds: float
    inputs: list[str] | None = None


class AtOperatingPoint(ClassifierMixin, BaseEstimator):
    """A fitted classifier's chances, and its classes at another model's operating point."""

    def __init__(self, model: Any, like: Any, classes: NDArray[Any]) -> None:
        self.model, self.like, self.classes = model, like, classes
        self.classes_ = classes

    def fit(
        self, X: Any, y: Any, sample_weight: Floats, chances: Floats | None = None
    ) -> "AtOperatingPoint":
        """Set the operating point from the training rows' `chances`, or else the model's own."""
        counts = (np.asarray(y)[:, None] == self.classes_) * sample_weight[:, None]
        asked = (getattr(self.like, name, None) for name in ("class_weight", "min_precision"))
        self.point_ = OperatingPoint.of(self.classes_.tolist(), counts.sum(axis=0), *asked)
        if self.point_.flagged is not None:
            chances = self.predict_proba(X) if chances is None else chances
            self.cutoff_ = self.point_.least_chance(chances[:, self.point_.flagged], counts)
        return self

    def predict_proba(self, X: Any) -> Floats:
        return np.asarray(self.model.predict_proba(X), np.float64)

    def predict(self, X: Any) -> NDArray[Any]:
        scores = self.predict_proba(X) * self.point_.costs
        if (flagged := self.point_.flagged) is not None:
            scores[:, flagged] = np.where(scores[:, flagged] >= self.cutoff_, np.inf, -1)
        return np.asarray(self.classes_[scores.argmax(axis=1)])


class InUnits(RegressorMixin, BaseEstimator):
    """A regressor that learned a standardised target, and predicts in the target's own units."""

    def __init__(self, model: Any, mean: float, scale: float) -> None:
        self.model, self.mean, self.scale = model, mean, scale

    def predict(self, X: Any) -> Floats:
        return np.asarray(self.mean + self.scale * self.model.predict(X))


def fit_peers(
    like: Any, train: Examples, scored: Sequence[Examples], seed: int
) -> Iterator[Contestant]:
    """Fit each peer to `train`, for the same task as the model that it is `like`."""
    train, classes, unit = train[train.weights > 0], is_classifier(like), size_unit(like)
    parts = [train, *scored]
    matrix = baselines.encode(Examples.joined(parts).X, np.arange(len(train)))
    X, *tables = np.split(matrix, np.cumsum([len(part) for part in parts[:-1]]))
    y = labels = train.y.to_numpy()
    if classes:
        y, labels = pd.factorize(y, sort=True)
    else:  # Trees take a variance of 1e-19 for none, and boosting works in float32.
        mean, scale = y.mean(), y.std() or 1.0
        y = (y - mean) / scale
    for name, fit in _learners(like).items():
        clock = Clock()
        if classes and len(labels) == 1:
            model = DummyClassifier().fit(X, y)
        else:
            model = fit(X, y, classes, seed, _weights(train))
        seconds, size = clock.elapsed, baselines.tree_size(model, unit)
        if classes:
            precise = getattr(like, "min_precision", None) and np.bincount(y).min() >= _INNER_FOLDS
            chances = (
                _chances_out_of_fold(fit, X, y, seed, _weights(train))
                if precise and len(labels) > 1
                else None
            )
            model = AtOperatingPoint(model, like, labels).fit(X, train.y, train.weights, chances)
        else:
            model = InUnits(model, mean, scale)
        yield Contestant(name, model, tables, size, unit, seconds)


def _chances_out_of_fold(
    fit: Callable[..., Any], X: NDArray[Any], y: NDArray[Any], seed: int, weights: Floats | None
) -> Floats:
    """On its own training rows, a peer that overfits would meet any precision."""
    chances = np.empty((len(y), y.max() + 1))
    for train, test in baselines.folds_for(y, True, _INNER_FOLDS, seed):
        model = fit(X[train], y[train], True, seed, None if weights is None else weights[train])
        chances[test] = model.predict_proba(X[test])
    return chances


def _learners(like: Any) -> dict[str, Callable[..., Any]]:
    linear = "logistic regression" if is_classifier(like) else "linear regression"
    # Pruned by its mistakes, a tree of a rare class is a single leaf.
    by_chances = getattr(like, "objective", None) != "accuracy"
    pruned = partial(baselines.pruned_tree, by_chances=by_chances)
    return baselines.BASELINES | {"pruned tree": pruned, linear: baselines.linear_model}


def _weights(train: Examples) -> Floats | None:
    """With a mean of 1, since the peers' penalties depend on their scale."""
    if train.sample_weight is None and train.sigma is None:
        return None
    weights = train.weights if train.sigma is None else train.weights / train.sigma**2
    return np.asarray(weights / weights.mean())
