"""Evolved features, as a scikit-learn transformer."""

import numbers
import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_scalar

from evosearch.learning.columns import read_frame
from evosearch.seeds import RandomState
from gp.engines import EngineName
from gp.formulas.data.targets import (
    class_targets,
    is_one_column_of_classes,
    memberships,
    numeric_targets,
)
from gp.formulas.data.training import Training
from gp.formulas.estimators.base import DEFAULT_FUNCTIONS, FormulaEstimator
from gp.formulas.estimators.components import candidates, unlike_features
from gp.formulas.finishing.front import Front
from gp.formulas.objective.losses import Floats, LogLoss, SquaredError
from gp.numeric.primitives import FunctionSpec

MOST_COMPONENTS = 200
_ROWS = 4096


class SymbolicTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, FormulaEstimator):
    """Evolves a few unlike features, which together predict the target well in a linear model.

    It searches as `SymbolicRegressor` does, or as `SymbolicClassifier` does if the target holds
    labels or a few whole numbers. The features are terms and parts of what it finds.

    Args:
        n_components: How many features, up to 200. The other parameters are those of
            `SymbolicRegressor`, less the loss.

    Attributes:
        pareto_front_: One entry, whose error is the share of the target's variance that a linear
            model of the features leaves.
    """

    def __init__(
        self,
        n_components: int = 5,
        *,
        functions: Sequence[FunctionSpec] = DEFAULT_FUNCTIONS,
        max_size: int = 60,
        max_depth: int = 30,
        population_size: int = 1000,
        generations: int | None = None,
        max_time: float | None = None,
        fit_constants: bool = True,
        initial_formulas: Sequence[str] | str | None = None,
        engine: EngineName = "auto",
        n_jobs: int | None = None,
        n_islands: int = 1,
        scheduler: str | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        random_state: RandomState = None,
        verbose: int = 0,
        warm_start: bool = False,
    ) -> None:
        self._set_parameters(locals())

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the features. On Ctrl-C the best so far are kept before it is raised again."""
        with self._fitting() as clock:
            check_scalar(
                self.n_components,
                "n_components",
                numbers.Integral,
                min_val=1,
                max_val=MOST_COMPONENTS,
            )
            frame = read_frame(self, X, reset=True)
            if by_class := is_one_column_of_classes(y):
                classes, codes = class_targets(y, self)
                targets = memberships(codes, len(classes))
            else:
                targets, _ = numeric_targets(y, self)
            training = self._training(frame, targets, sample_weight)
            loss = LogLoss.for_rows(len(training.rows.indices)) if by_class else SquaredError()
            titles = [f"{type(self).__name__.lower()}{index}" for index in range(self.n_components)]
            self._search(training, [loss] * len(targets), titles, clock)
        return self

    def transform(self, X: Any) -> Floats:
        """The features' values. Rows where one is undefined get NaN, and a warning says why."""
        return self._values(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.outputs_)

    def _choose(self, training: Training, fronts: list[Front]) -> None:
        sample = training.sample(0, SquaredError()).head(_ROWS)
        likeliest = np.take(sample.features, np.argsort(-sample.relevance(), kind="stable"))
        pool = candidates(fronts, likeliest[: 2 * self.n_components].tolist(), self.n_components)
        pool = [one for one in pool if one.size <= self.max_size and one.depth <= self.max_depth]
        rows = training.rows.indices[: len(sample)]
        features, unexplained = unlike_features(
            pool,
            training.reader(rows),
            training.targets[:, rows],
            sample.weights,
            self.n_components,
        )
        self._findings = ()
        self.pareto_front_, self.chosen_ = [self._entry(features, unexplained)], 0
