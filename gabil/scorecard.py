"""The scikit-learn estimators of scorecards."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import graphviz
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from evosearch.control.budget import Clock
from evosearch.export.outputs import Outputs
from evosearch.learning.classes import require_target
from evosearch.seeds import RandomState
from evosearch.text import some
from gabil.data.training import Training
from gabil.estimator import ReadOnlyList, RuleModel, index_of
from gabil.model import code, pictures
from gabil.model.operating_point import OperatingPoint
from gabil.model.scorecard import Scorecard, Term, as_points
from gabil.scorecards.counting import count_scorecard
from gabil.scorecards.run import MAX_CLASSES, learn_scorecard
from gabil.settings import Settings
from gabil.text import writing
from gabil.text.binding import find_class
from gabil.text.reading import Orders, Written
from gabil.text.reading_scorecards import read_scorecard

# `risk_table_` leaves out the totals whose chances are nearer to 0 or 1 than this.
_LEAST_CHANCE = 1e-9
_MOST_TOTALS = 100_000


class _ScorecardModel(RuleModel):
    """What the classifier and the regressor share."""

    _ENTRY = Scorecard
    _MAX_CLASSES = MAX_CLASSES

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Evolve terms. On Ctrl-C, the best so far becomes the model before the error goes on."""
        settings, clock = Settings(**self.get_params()), Clock(self.max_time)
        with self._keeping_old_model():
            batch = self._read(X, y, sample_weight, reset=True)
            classes = self._classes_of(batch)
            training = self._prepare(batch, classes, settings)
            point, written = (
                self._operating_point(training),
                self._starting_models(settings, training),
            )
            found = learn_scorecard(settings, training, point, clock, written)
            self._keep(batch, training, classes, found.front, found.chosen)
            return self._conclude(found.result, point, batch)

    @property
    def terms_(self) -> list[Term]:
        return ReadOnlyList(self._model().terms)

    @property
    def intercept_(self) -> Any:
        return self._model().start

    def explain(self, X: Any) -> pd.DataFrame:
        """Each row's points: a column for the start and one for each term, which add up.

        With more than two classes, the columns have two levels: the class, and then the term.
        """
        card: Scorecard = self._model()
        parts = np.stack(list(card.contributions(*self._read_columns(X))), axis=2)
        names = pd.Index(["start", *(term.name for term in card.terms)])
        if parts.shape[1] > 1:
            names = pd.MultiIndex.from_product([self.classes_, names])
        return pd.DataFrame(parts.reshape(len(parts), -1), index_of(X, len(parts)), names)

    def export_text(self) -> str:
        """The terms with their points, and for classes what the total means."""
        return writing.scorecard_to_text(self._model())

    def to_graphviz(self) -> graphviz.Digraph:
        """The terms, each leading to the total."""
        return pictures.draw_scorecard(self._model())

    def _lower(self) -> Outputs:
        return code.lower_scorecard(self._model())

    def _totals(self, X: Any) -> NDArray[np.float64]:
        return np.asarray(self._model().totals(*self._read_columns(X)))

    def _read_text(self, text: str, orders: Orders) -> Written:
        return read_scorecard(text, orders, is_classifier(self))


class ScorecardClassifier(ClassifierMixin, _ScorecardModel):
    """Evolves a short sum of whole-number points, with a table from the total to the chances.

    A term gives points if some conditions hold, or for each step along a column of numbers. `X` may
    hold numbers, text, categories, times and gaps.

    Args:
        max_conditions: The limit on conditions and lines in all the terms. `None` is 32, or two
            for each class if that is more.
        min_rows: The fewest training rows that a term may single out. `None` is 10, or a twentieth
            of a small table.
        monotonic: For some columns, 1 if the second class's chance may only rise with it, or -1 if
            it may only fall. For two classes only.
        class_weight: The cost of missing a row of each class, or "balanced". It moves the cut-off
            on the total, and leaves the points and the chances as they are.
        min_precision: Predict the rarest class, or `{label: share}` that class, for as many rows
            as keep at least this share of those predictions right.
        initial_rules: A scorecard as text, or several, for the search to start from.
        population_size: Hypotheses on all the islands together. `None` is 4 on each island.
        generations: How many to run. The first is plain forward selection. With `None` the search
            ends when it stalls or has done a fixed amount of work.
        max_time: A limit in seconds, not counting first-time compilation.
        n_islands: Populations that evolve side by side and exchange their best.
        scheduler: The address of a Dask scheduler, to run the islands on its workers.
        checkpoint: A file to save the search in as it goes, and to resume from if it exists.
        n_jobs: Threads. `None` is one and -1 is every core.
        random_state: Fixes the result for any `n_jobs`, unless `max_time` ends the search.
        verbose: Show a progress bar if above 0.

    Attributes:
        classes_: The classes, sorted. With two, the points are for the second, unless the first
            has under a third of the rows.
        terms_: The `Term`s.
        intercept_: The points that every row starts with.
        risk_table_: A Series of the chance at each whole total. With more than two classes, it has
            the chance of one class against another at each lead in points.
        n_conditions_: The conditions and lines in all the terms. `size_` is the same number.
        feature_importances_: Each column's share of how much the terms' points vary.
        pareto_front_: `Scorecard`s, from the smallest to the one with the least training loss.
        logbook_: One record for each generation. In `best`, less is better.
    """

    def __init__(
        self,
        *,
        max_conditions: int | None = None,
        min_rows: int | None = None,
        monotonic: Mapping[Any, int] | None = None,
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
        min_precision: float | Mapping[Any, float] | None = None,
        initial_rules: str | Sequence[str] | None = None,
        population_size: int | None = None,
        generations: int | None = None,
        max_time: float | None = None,
        n_islands: int = 1,
        scheduler: str | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: int = 0,
    ) -> None:
        self.max_conditions = max_conditions
        self.min_rows = min_rows
        self.monotonic = monotonic
        self.class_weight = class_weight
        self.min_precision = min_precision
        self.initial_rules = initial_rules
        self.population_size = population_size
        self.generations = generations
        self.max_time = max_time
        self.n_islands = n_islands
        self.scheduler = scheduler
        self.checkpoint = checkpoint
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @property
    def classes_(self) -> NDArray[Any]:
        check_is_fitted(self)
        return self._fitted.classes

    @property
    def risk_table_(self) -> pd.Series:
        low, high = writing.table_range(self._model(), _LEAST_CHANCE)
        totals = range(low, high + 1, 1 + (high - low) // _MOST_TOTALS)
        chances = dict(writing.chances_of_totals(self._model(), totals))
        name = "total" if len(self.classes_) == 2 else "lead"
        return pd.Series(chances, name="chance").rename_axis(name)

    def total_points(self, X: Any) -> NDArray[np.float64]:
        """Each row's total. With more than two classes, there is a column for each."""
        totals = self._totals(X)
        return totals if totals.shape[1] > 1 else totals[:, 0]

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class."""
        return np.asarray(self.classes_[self._model().risk.labels(self._totals(X))])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Each class's chance, which follows from the row's total alone."""
        return np.asarray(self._model().risk.chances(self._totals(X)))

    def _recounted(self, entry: Any, training: Training, point: OperatingPoint | None) -> Any:
        assert point
        risk, classes = entry.risk, training.classes
        has_cutoffs = not risk.provisional
        if len(classes) != len(risk.classes):
            raise ValueError(
                f"The scorecard is for {len(risk.classes)} classes, but y holds {some(classes)}."
            )
        places = list(range(len(classes)))
        if has_cutoffs:
            places = [classes.index(find_class(label, classes)) for label in risk.classes]
        event = places[risk.event] * (len(places) == 2)
        risk = replace(risk, classes=tuple(classes), event=event, provisional=False)
        if len(classes) > 2:  # The table may sort its classes otherwise than the text did.

            def moved(points: Any) -> Any:
                return as_points(np.array(points, np.float64)[np.argsort(places)], whole=True)

            terms = tuple(replace(term, points=moved(term.points)) for term in entry.terms)
            entry = replace(entry, start=moved(entry.start), terms=terms)
            risk = replace(risk, cutoffs=moved(risk.cutoffs))
        keep = has_cutoffs and not point.is_moved
        return count_scorecard(replace(entry, risk=risk), training, point, keep_cutoffs=keep)


class ScorecardRegressor(RegressorMixin, _ScorecardModel):
    """Evolves a short sum whose terms are conditions, straight lines and hinges, or their products.

    `X` may hold numbers, text, categories, times and gaps. The parameters that are not listed are
    those of `ScorecardClassifier`.

    Args:
        max_conditions: The limit on conditions and lines in all the terms. `None` is 32.
        monotonic: For some columns, 1 if the prediction may only rise with it, or -1 if it may
            only fall.

    Attributes:
        terms_: The `Term`s.
        intercept_: What they are added to.
        n_conditions_: The conditions and lines in all the terms. `size_` is the same number.
        feature_importances_: Each column's share of how much the terms vary.
        pareto_front_: `Scorecard`s, from the smallest to the one with the least training error.
        logbook_: One record for each generation. In `best`, less is better.
    """

    def __init__(
        self,
        *,
        max_conditions: int | None = None,
        min_rows: int | None = None,
        monotonic: Mapping[Any, int] | None = None,
        initial_rules: str | Sequence[str] | None = None,
        population_size: int | None = None,
        generations: int | None = None,
        max_time: float | None = None,
        n_islands: int = 1,
        scheduler: str | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: int = 0,
    ) -> None:
        self.max_conditions = max_conditions
        self.min_rows = min_rows
        self.monotonic = monotonic
        self.initial_rules = initial_rules
        self.population_size = population_size
        self.generations = generations
        self.max_time = max_time
        self.n_islands = n_islands
        self.scheduler = scheduler
        self.checkpoint = checkpoint
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Each row's total."""
        return self._totals(X)[:, 0]

    def _read_target(self, y: Any) -> NDArray[Any]:
        require_target(y, self)
        numbers = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        return np.asarray(column_or_1d(numbers, warn=True))

    def _recounted(self, entry: Any, training: Training, point: OperatingPoint | None) -> Any:
        return count_scorecard(entry, training, None)
