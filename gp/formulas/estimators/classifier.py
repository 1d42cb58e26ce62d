"""Classification by formulas for the log-odds of each class."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit, softmax
from sklearn.base import ClassifierMixin

from evosearch.learning.columns import read_frame
from evosearch.text import printable
from gp.formulas.data.targets import class_targets, memberships
from gp.formulas.estimators.base import FormulaEstimator
from gp.formulas.estimators.storage import Stored
from gp.formulas.objective.losses import Floats, LogLoss


class SymbolicClassifier(ClassifierMixin, FormulaEstimator):
    """Finds a formula for the log-odds of each class against the rest, by log loss.

    Two classes share one formula. The class with the highest log-odds is predicted, and the
    probabilities are scaled to sum to 1. The parameters are those of `SymbolicRegressor`, less
    the loss; `max_size` applies to each formula, and `max_time` to all together.

    Attributes:
        classes_: The labels.
        class_shares_: Their shares in training, which stand in where a formula is undefined.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the formulas. On Ctrl-C the best so far are kept before it is raised again."""
        with self._fitting() as clock:
            classes, codes = class_targets(y, self)
            targets = memberships(codes, len(classes))
            training = self._training(read_frame(self, X, reset=True), targets, sample_weight)
            shares = np.average(training.targets, axis=1, weights=training.weights)
            self.classes_ = classes
            self.class_shares_ = np.append(1 - shares, shares) if len(classes) == 2 else shares
            titles = [f"log-odds of {label}" for label in classes[-len(targets) :]]
            losses = [LogLoss.for_rows(len(training.rows.indices))] * len(targets)
            self._search(training, losses, titles, clock)
        return self

    def decision_function(self, X: Any) -> Floats:
        """The formulas' values: a column for each class, or one value for the second of two."""
        values = self._values(X)
        return values[:, 0] if values.shape[1] == 1 else values

    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability."""
        log_odds = self._by_class(self._values(X))
        undefined = np.isnan(log_odds).any(axis=1, keepdims=True)
        return np.where(
            undefined, self.class_shares_, softmax(log_expit(np.nan_to_num(log_odds)), axis=1)
        )

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class."""
        # High log-odds all round to a probability of 1, so the log-odds decide.
        log_odds = self._by_class(self._values(X))
        undefined = np.isnan(log_odds).any(axis=1, keepdims=True)
        return self.classes_[np.where(undefined, self.class_shares_, log_odds).argmax(axis=1)]

    def _by_class(self, values: Floats) -> Floats:
        return np.hstack([-values, values]) if len(self.classes_) == 2 else values

    def _title_text(self, title: str) -> str:
        return printable(title)

    def _fitted_data(self) -> Stored:
        stored = super()._fitted_data()
        stored.classes, stored.shares = self.classes_.tolist(), self.class_shares_.tolist()
        return stored

    def _restore_targets(self, stored: Stored) -> None:
        count = len(stored.classes)
        if not 0 < count == len(stored.shares) or len(stored.outputs) != (
            count if count > 2 else 1
        ):
            raise ValueError("The classes don't match the formulas.")
        self.classes_, self.class_shares_ = np.array(stored.classes), np.array(stored.shares)
