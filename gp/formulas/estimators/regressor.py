"""Symbolic regression as a scikit-learn estimator."""

import numbers
import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_scalar

from evosearch.learning.columns import read_frame
from evosearch.seeds import RandomState
from gp.engines import EngineName
from gp.formulas.data.targets import numeric_targets
from gp.formulas.estimators.base import DEFAULT_FUNCTIONS
from gp.formulas.estimators.grouped import GroupedModel
from gp.formulas.estimators.knowledge import Bounds, InformedEstimator, Points
from gp.formulas.objective.losses import LossSpec, regression_loss
from gp.numeric.primitives import FunctionSpec

_ROWS_FOR_A_WIDTH = 10_000


class SymbolicRegressor(RegressorMixin, GroupedModel, InformedEstimator):
    """Finds a short formula for a numeric target, or one for each of several.

    It takes DataFrames as they are: text columns become indicators, and gaps get the median.

    Args:
        functions: The primitives, by name or as NumPy functions of one or two arrays. Addition and
            multiplication are always there, to join and scale terms.
        loss: "squared_error", "absolute_error", "huber", or a function `loss(y_true, y_pred)` that
            gives each row's loss, which is 0 for a perfect prediction.
        huber_delta: The error at which Huber's loss turns from squared to absolute. By default, a
            tenth of the target's interquartile range.
        noise: How the noise depends on the value: "even", "relative" or "counts". "auto" works out
            which, and may set a few stray rows aside.
        template: The formula's form, such as "Vmax*S/(Km + S)". A name that is no column is a
            constant, which is fitted with no need of a starting value. With brackets, as in
            "g*m*h + m*f(v)", it is a part to find, from those columns alone.
        fixed: Values for some of the template's constants, such as `{"g": 9.81}`.
        bounds: Limits on some of them, such as `{"Km": (0, None)}`.
        constants_by: A column that names groups, such as experiments. They get one form, each of
            whose constants is either shared or fitted for each group, as the rows say.
        units: The columns' units, such as `{"v": "m/s"}`, or "header" to take them from names such
            as "speed (m/s)". Every formula is then dimensionally consistent.
        target_units: The target's, such as "J". For a pure number, give "".
        monotonic: For some columns, 1 if the formula may never fall as they rise, or -1 if it may
            never rise. This is proved over the ranges that the columns have in training.
        positive: Whether the formula must be proved never to be negative over those ranges.
        require: Columns that the formula must use.
        through: Points that it must pass through, with its values there: `[({"dose": 0}, 1.5)]`.
        nesting: How deep a function may be nested in another: `{"sin": {"sin": 0, "exp": 1}}`.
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
        pareto_front_: Models from the smallest up, each closer to the data than the one before,
            and any `initial_formulas`.
        chosen_: The model's index in the front: at first, that with the shortest description.
        features_: What each input of the formula is, and `outputs_` each output's name.
        logbook_: A record for each generation. `loss` is the fittest formula's plain loss, and
            `best` the least description length so far, in the form of a loss.
    """

    def __init__(
        self,
        *,
        functions: Sequence[FunctionSpec] = DEFAULT_FUNCTIONS,
        loss: LossSpec = "squared_error",
        huber_delta: float | None = None,
        noise: str = "auto",
        template: str | None = None,
        fixed: Mapping[str, float] | None = None,
        bounds: Bounds | None = None,
        constants_by: str | None = None,
        units: Mapping[str, str] | str | None = None,
        target_units: str | None = None,
        monotonic: Mapping[str, int] | None = None,
        positive: bool = False,
        require: Sequence[str] | None = None,
        through: Points | None = None,
        nesting: Mapping[str, Mapping[str, int]] | None = None,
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None, sigma: Any = None) -> Self:
        """Search for the formula. On Ctrl-C the best so far is kept, and the interrupt goes on.

        Args:
            sample_weight: How much each row counts, or how precise it is, as 1/σ² on any scale.
            sigma: Error bars: one standard deviation in the target's units, by row or for all.
        """
        if self.huber_delta is not None and self.loss == "huber":
            check_scalar(
                self.huber_delta,
                "huber_delta",
                numbers.Real,
                min_val=0,
                include_boundaries="neither",
            )
        with self._fitting() as clock:
            targets, titles = numeric_targets(y, self)
            frame = read_frame(self, X, reset=True)
            training = self._training(frame, targets, sample_weight, sigma)
            typical = training.targets[:, training.rows.indices[:_ROWS_FOR_A_WIDTH]]
            losses = [regression_loss(self.loss, own, self.huber_delta) for own in typical]
            self._search(training, losses, titles, clock)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The formula's value. Rows where it is undefined get NaN, and a warning says why.

        Args:
            return_std: Also return the curve's standard error. It allows for the constants' errors
                and for other forms that fit about as well, but not for a new measurement's noise.
        """
        values = self._values(X)
        results = [values, self._errors(X, values.T).T] if return_std else [values]
        results = [one[:, 0] if one.shape[1] == 1 else one for one in results]
        return tuple(results) if return_std else results[0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
