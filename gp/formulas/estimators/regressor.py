"""Symbolic regression as a scikit-learn estimator."""

import numbers
import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_scalar

from evosearch.learning.columns import read_frame
from evosearch.seeds import RandomState
from gp.engines import EngineName
from gp.formulas.data.sample import Floats, Loss, LossSpec
from gp.formulas.data.targets import numeric_targets
from gp.formulas.data.training import Training
from gp.formulas.estimators.base import DEFAULT_FUNCTIONS, FormulaEstimator
from gp.numeric.primitives import FunctionSpec

LOSSES = ("squared_error", "absolute_error", "huber")


class SymbolicRegressor(RegressorMixin, FormulaEstimator):
    """Finds a short formula for a numeric target, or one for each of several.

    It takes DataFrames as they are: text columns become indicators, and gaps get the median.

    Args:
        functions: The primitives, by name or as NumPy functions of one or two arrays. Addition and
            multiplication are always there, to join and scale terms.
        loss: "squared_error", "absolute_error", "huber", or a function `loss(y_true, y_pred)` that
            gives each row's loss, which is 0 for a perfect prediction.
        huber_delta: The error at which Huber's loss turns from squared to absolute. By default, a
            tenth of the target's interquartile range.
        max_size: Most nodes in a formula, up to 500.
        max_depth: Greatest depth of a formula, up to 80. The root has depth 0.
        population_size: Children bred in each generation, over all islands.
        generations: How many to run. By default the work of 350, or less for a few noisy rows,
            or with `max_time` as many as fit. An exact fit ends the search early.
        max_time: Seconds for the whole fit, not counting first-time compilation.
        fit_constants: Whether the search fits inner constants and exponents. Linear coefficients
            are always solved for, and the finished formulas always fitted.
        initial_formulas: Formulas to start from, written as `export_text` writes them.
        engine: "deap" breeds with DEAP's operators; "compiled" and "auto" with compiled ones.
        n_jobs: Threads. `None` is one and -1 is every core. The result doesn't depend on it.
        n_islands: Populations that evolve side by side and trade their fronts.
        scheduler: The address of a Dask scheduler, to run the islands on its workers.
        checkpoint: A file to save the search in. The same call resumes from it.
        random_state: Fixes the result, unless `max_time` ends the search.
        verbose: Show a progress bar if above 0.
        warm_start: Whether each `fit` goes on from the last one.

    Attributes:
        pareto_front_: Models from the smallest up, each more accurate than the one before.
        chosen_: The model's index in the front: at first, that with the shortest description.
        features_: What each input of the formula is, and `outputs_` each output's name.
        logbook_: A record for each generation. `best` is the loss with the penalty for size.
    """

    def __init__(
        self,
        *,
        functions: Sequence[FunctionSpec] = DEFAULT_FUNCTIONS,
        loss: LossSpec = "squared_error",
        huber_delta: float | None = None,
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for the formula. On Ctrl-C the best so far is kept, and the interrupt goes on."""
        if not (callable(self.loss) or self.loss in LOSSES):
            raise ValueError(f"loss must be one of {LOSSES} or a function, not {self.loss!r}.")
        with self._fitting() as clock:
            targets, titles = numeric_targets(y, self)
            training = self._training(read_frame(self, X, reset=True), targets, sample_weight)
            self._search(
                training, [self._loss(training, k) for k in range(len(targets))], titles, clock
            )
        return self

    def predict(self, X: Any) -> Floats:
        """The formula's value. Rows where it is undefined get NaN, and a warning says why."""
        values = self._values(X)
        return values[:, 0] if values.shape[1] == 1 else values

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _loss(self, training: Training, output: int) -> Loss:
        if self.loss == "huber" and self.huber_delta is not None:
            check_scalar(
                self.huber_delta,
                "huber_delta",
                numbers.Real,
                min_val=0,
                include_boundaries="neither",
            )
            return Loss(self.loss, float(self.huber_delta))
        y = training.targets[output, training.rows.indices[:10_000]]
        spread = float(np.ptp(np.quantile(y, [0.25, 0.75])) or np.ptp(y) or 1.0)
        loss = Loss(self.loss, spread * (0.1 if self.loss == "huber" else 1e-4))
        if callable(self.loss):
            values = np.asarray(self.loss(y, y + spread))
            if values.shape != y.shape or not (values >= 0).all():
                raise ValueError("loss(y_true, y_pred) must give a loss of 0 or more for each row.")
        return loss
