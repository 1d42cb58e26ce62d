"""What a model predicted for some rows, beside what was so."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import is_classifier

from evosearch.learning.reading import UnseenValuesWarning
from evosearch.text import count
from graftwood.validation.examples import Examples, Floats

_CLEAR_MINORITY = 0.4


@dataclass(frozen=True)
class Outcomes:
    """Predictions for labelled rows.

    Attributes:
        rows: The rows.
        predicted: A number or a class for each.
        chances: For classes, a column of probabilities for each.
        focus: Of two classes, the one that precision, recall and lift are about.
    """

    rows: Examples
    predicted: NDArray[Any]
    chances: pd.DataFrame | None = None
    focus: Any = None

    @classmethod
    def of(cls, model: Any, rows: Examples, focus: Any = None, X: Any = None) -> Self:
        """Predict the rows, or `X` in their place. An undefined value counts as the mean."""
        X = rows.X if X is None else X
        predicted = np.ravel(model.predict(X))
        if is_classifier(model):
            with quietly():  # `predict` has given the warnings.
                chances = pd.DataFrame(model.predict_proba(X), columns=model.classes_.tolist())
            return cls(rows, predicted, chances, focus_of(model, rows) if focus is None else focus)
        if (undefined := ~np.isfinite(predicted)).any():
            some = count(undefined.sum(), "row")
            warnings.warn(f"The formula has no value for {some}, scored as the mean.", stacklevel=2)
            predicted = np.where(undefined, np.average(rows.y, weights=rows.weights), predicted)
        return cls(rows, predicted)

    @classmethod
    def pooled(cls, folds: Sequence[Self]) -> Self:
        """The folds' outcomes together. A class that a fold never learned has no chance there."""
        rows = Examples.joined([fold.rows for fold in folds])
        predicted, chances = np.concatenate([fold.predicted for fold in folds]), None
        if folds[0].chances is not None:
            chances = pd.concat([fold.chances for fold in folds], ignore_index=True).fillna(0.0)
        return cls(rows, predicted, chances, folds[0].focus)

    @property
    def actual(self) -> NDArray[Any]:
        return np.asarray(self.rows.y, np.float64 if self.chances is None else None)

    @property
    def judged(self) -> list[Any]:
        """The classes that scores are averaged over: the focus, or all that the rows have."""
        return sorted(self.rows.y.unique().tolist()) if self.focus is None else [self.focus]

    def chance_of(self, label: Any) -> Floats:
        if self.chances is None or label not in list(self.chances):
            return np.zeros(len(self.rows))
        return np.asarray(self.chances.iloc[:, list(self.chances).index(label)])

    @property
    def chance_of_actual(self) -> Floats:
        assert self.chances is not None
        places = pd.Index(self.chances.columns, object).get_indexer(self.actual.astype(object))
        return np.where(places < 0, 0.0, self.chances.to_numpy()[np.arange(len(places)), places])

    @property
    def squared_errors(self) -> Floats:
        """Each row's squared error or, for classes, its Brier score."""
        if self.chances is None:
            return np.asarray((self.predicted - self.actual) ** 2)
        return np.asarray(
            (self.chances.to_numpy() ** 2).sum(axis=1) - 2 * self.chance_of_actual + 1
        )

    def as_numbers(self) -> tuple[Floats, Floats]:
        """What was so and what was expected, as numbers that can be averaged over any rows.

        For classes, that is being of the focus class or, with no focus, of the predicted class.
        """
        if self.chances is None:
            return self.actual, self.predicted
        if self.focus is not None:
            return 1.0 * (self.actual == self.focus), self.chance_of(self.focus)
        places = pd.Index(self.chances.columns, object).get_indexer(self.predicted.astype(object))
        expected = self.chances.to_numpy()[np.arange(len(places)), places]
        return 1.0 * (self.actual == self.predicted), expected


def focus_of(model: Any, rows: Examples) -> Any:
    """Of two classes: that which `min_precision` is about, or a clear minority, or the second."""
    if not is_classifier(model):
        return None
    classes = model.classes_.tolist() if hasattr(model, "classes_") else rows.y.unique().tolist()
    if len(classes) != 2:
        return None
    first, second = classes if hasattr(model, "classes_") else sorted(classes)
    asked = getattr(model, "min_precision", None)
    if isinstance(asked, Mapping) and (named := [c for c in classes if c in asked]):
        return named[0]
    share = np.average(np.asarray(rows.y) == first, weights=rows.weights)
    return first if share < (_CLEAR_MINORITY if asked is None else 0.5) else second


@contextmanager
def in_fold(number: int) -> Iterator[None]:
    """Name the fold in any warning, lest it be taken for one about the model that is kept."""
    with warnings.catch_warnings(record=True) as caught:
        # Any fold may lack a rare category, which says nothing about the user's table.
        warnings.simplefilter("ignore", UnseenValuesWarning)
        yield
    for one in caught:
        warnings.warn(f"In fold {number}: {one.message}", stacklevel=3)


@contextmanager
def quietly() -> Iterator[None]:
    """For predictions of our own making, whose warnings would say nothing about a user's table."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield
