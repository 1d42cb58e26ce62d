"""The scikit-learn estimator."""

import os
from collections.abc import Mapping
from typing import Any, Literal, Self

import graphviz
import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from evosearch.control.budget import Clock
from evosearch.control.result import Interrupted
from evosearch.export.model import Exportable
from evosearch.export.outputs import Outputs
from evosearch.learning.classes import find_classes, read_labels
from evosearch.learning.columns import Category, column_names, read_frame
from evosearch.learning.description import describe_columns
from evosearch.learning.model import Functions, ReadableModel
from evosearch.learning.rows import check_weights
from evosearch.seeds import RandomState
from gabil.data.training import MAX_CLASSES, Batch, prepare
from gabil.learning import Settings, Start, learn
from gabil.model import code, export, storage
from gabil.model.rules import OneOf, RuleList, first_match
from gabil.searches.finishing import recount


class GabilClassifier(ClassifierMixin, Exportable, ReadableModel):
    """Evolves a list of if-then rules, of which the first that matches a row gives its class.

    `X` may hold numbers, text, categories, times and gaps. `GabilClassifier.original()` gives the
    search of 1993.

    Args:
        max_rules: The limit on rules, not counting the default. `None` is 500, or 20 for the
            original search.
        max_conditions: The limit on conditions in all the rules together.
        class_weight: "balanced", or a weight for each class.
        population_size: Hypotheses on all the islands together. `None` is 16 on each island, 8
            from 10,000 rows, or 100 for the original search.
        generations: How many to run, the seeded one included. With `None` the search ends when
            it stalls or has done a fixed amount of work; the original runs 200. The original
            always ends once it fits every row.
        max_time: A limit in seconds, not counting first-time compilation.
        search: "memetic" or "original".
        add_alternative: Whether to use that operator.
        drop_condition: Whether to use that operator.
        adaptive: Whether each hypothesis of the original search carries two bits that permit
            those operators.
        n_islands: Populations that evolve side by side and exchange their best.
        scheduler: The address of a Dask scheduler, to run the islands on its workers.
        checkpoint: A file to save the search in as it goes, and to resume from if it exists.
        n_jobs: Threads. `None` is one and -1 is every core.
        random_state: Fixes the result for any `n_jobs`, unless `max_time` ends the search.
        verbose: Show a progress bar if above 0.

    Attributes:
        classes_: The classes, sorted.
        rules_: The `Rule`s in order, each with its coverage and precision.
        default_: The `Rule` for the rows that none of those matches.
        n_conditions_: The conditions in all the rules. `size_` is the same number.
        pareto_front_: `RuleList`s, from the smallest to the most accurate on the training rows.
            The model is the last, unless held-out rows show a far shorter one to be as good.
        categories_: For each column, the categories that the front's rules name, or `None` if it
            holds numbers or times.
        logbook_: One record for each generation. In `best`, less is better.
    """

    _memory: tuple[Batch, Start | None] | None = None

    def __init__(
        self,
        *,
        max_rules: int | None = None,
        max_conditions: int | None = None,
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
        population_size: int | None = None,
        generations: int | None = None,
        max_time: float | None = None,
        search: Literal["memetic", "original"] = "memetic",
        add_alternative: bool = True,
        drop_condition: bool = True,
        adaptive: bool = False,
        n_islands: int = 1,
        scheduler: str | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: int = 0,
    ) -> None:
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.class_weight = class_weight
        self.population_size = population_size
        self.generations = generations
        self.max_time = max_time
        self.search = search
        self.add_alternative = add_alternative
        self.drop_condition = drop_condition
        self.adaptive = adaptive
        self.n_islands = n_islands
        self.scheduler = scheduler
        self.checkpoint = checkpoint
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @classmethod
    def original(
        cls,
        add_alternative: bool = True,
        drop_condition: bool = True,
        adaptive: bool = False,
        **parameters: Any,
    ) -> Self:
        """GABIL as De Jong, Spears and Gordon gave it in 1993."""
        parameters.update(add_alternative=add_alternative, drop_condition=drop_condition)
        return cls(search="original", adaptive=adaptive, **parameters)

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Evolve rules. On Ctrl-C, the best so far becomes the model before the error goes on."""
        settings, clock = Settings(**self.get_params()), Clock(self.max_time)
        with self._keeping_old_model():
            batch = self._read(X, y, sample_weight, reset=True)
            classes = find_classes(batch.target, MAX_CLASSES)
            return self._learn(settings, clock, batch, classes, keep_rows=self.search == "original")

    def _can_go_on(self) -> bool:
        if hasattr(self, "_fitted") and self._memory is None:
            raise AttributeError("This model has not kept the rows that it learned from. Use fit.")
        return True

    @available_if(_can_go_on)
    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn batch-incrementally. The first call must list all the `classes`.

        The rules stay if they get the new rows right. If not, the search runs on all the rows so
        far, which the estimator keeps; the original search reuses half of its last population.
        A model from a file, or from the default search's `fit`, has no rows and no `partial_fit`.
        """
        settings, clock = Settings(**self.get_params()), Clock(self.max_time)
        if self.checkpoint is not None:
            raise ValueError("partial_fit takes no checkpoint, since its data keeps changing.")
        if self._memory is None:
            if classes is None:
                raise ValueError("classes must be passed on the first call to partial_fit.")
            with self._keeping_old_model():
                batch = self._read(X, y, sample_weight, reset=True)
                known = find_classes(np.ravel(classes), MAX_CLASSES)
                return self._learn(settings, clock, batch, known, keep_rows=True)
        if classes is not None and set(np.ravel(classes)) != set(self.classes_):
            raise ValueError(f"classes must stay as on the first call: {self.classes_}.")
        earlier, start = self._memory
        new = self._read(X, y, sample_weight, reset=False)
        batch = earlier + new
        if (self.predict(X) != new.target).any():
            return self._learn(settings, clock, batch, self.classes_, keep_rows=True)
        training = prepare(batch, column_names(self), self.classes_, self.class_weight)
        chosen = recount(self._model(), training)
        self._memory = batch, start
        self._adopt(self._fitted._replace(front=[chosen], chosen=chosen))
        self._describe_columns(batch)
        return self

    def _read(self, X: Any, y: Any, sample_weight: Any, *, reset: bool) -> Batch:
        if reset:
            self._memory = None
        frame = read_frame(self, X, reset=reset)
        labels = read_labels(y, self)
        if len(labels) != len(frame):
            raise ValueError(f"X has {len(frame)} rows, but y has {len(labels)}.")
        return Batch(frame, labels, check_weights(sample_weight, len(frame)))

    def _learn(
        self, settings: Settings, clock: Clock, batch: Batch, classes: Any, *, keep_rows: bool
    ) -> Self:
        training = prepare(batch, column_names(self), classes, self.class_weight)
        lesson = learn(settings, training, clock, self._memory[1] if self._memory else None)
        self._memory = (batch.copy(), lesson.start) if keep_rows else None
        self._adopt(storage.Fitted(classes, training.columns, lesson.front, lesson.chosen))
        self._describe_columns(batch)
        self.logbook_ = lesson.result.logbook
        if lesson.result.stopped_by == "interrupt":
            raise Interrupted(lesson.result)
        return self

    def _describe_columns(self, batch: Batch) -> None:
        """Once the front is final, set `columns_`, and drop the users' text that isn't needed."""
        self.columns_ = describe_columns(batch.frame, column_names(self), booleans="category")
        private = self._private_columns()
        front = [e for e in self.pareto_front_ if private.isdisjoint(c.index for c in e.columns)]
        self._adopt(self._fitted._replace(front=front))
        self._forget_unused_categories()

    def _used_columns(self) -> set[int]:
        return {column.index for column in self._model().columns}

    def use(self, entry: RuleList) -> Self:
        """Make an entry of `pareto_front_` the model."""
        check_is_fitted(self)
        if entry not in self.pareto_front_:
            raise ValueError("use takes an entry of this model's pareto_front_.")
        self._adopt(self._fitted._replace(chosen=entry))
        return self

    def _adopt(self, fitted: storage.Fitted) -> None:
        self._fitted = fitted
        self.classes_, self.pareto_front_ = fitted.classes, fitted.front
        *self.rules_, self.default_ = fitted.chosen.rules
        self.size_ = self.n_conditions_ = fitted.chosen.size

    @property
    def categories_(self) -> list[list[Category] | None]:
        check_is_fitted(self)
        named: dict[int, dict[Any, None]] = {
            column.index: {} for column in self._fitted.columns if column.kind == "category"
        }
        for rule in (rule for entry in self.pareto_front_ for rule in entry.rules):
            for test in rule.conditions:
                if isinstance(test, OneOf):
                    named[test.column.index] |= dict.fromkeys(test.values)
        return [
            [value for value in named[index] if value is not None] if index in named else None
            for index in range(self.n_features_in_)
        ]

    def apply(self, X: Any) -> NDArray[np.intp]:
        """For each row, the index in `rules_` of the rule that fires: `len(rules_)` for none."""
        return first_match(
            [rule.conditions for rule in self._model().rules], *self._read_columns(X)
        )

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class."""
        labels = [rule.label for rule in self._model().rules]
        return np.array(labels, self.classes_.dtype)[self.apply(X)]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Each class's smoothed share of the training rows that the row's rule decided."""
        return np.array([rule.probabilities for rule in self._model().rules])[self.apply(X)]

    def export_text(self) -> str:
        """The rules, each with the training rows that it decides and the share that are right."""
        return export.to_text(self._model())

    def to_graphviz(self) -> graphviz.Digraph:
        """The rules as a ladder of tests."""
        return export.to_graphviz(self._model())

    def _lower(self) -> Outputs:
        return code.lower(self._model(), self._labels())

    def _model(self) -> RuleList:
        check_is_fitted(self)
        return self._fitted.chosen

    def _fitted_data(self) -> Any:
        return storage.store(self._fitted)

    def _restore(self, data: dict[str, Any], functions: Functions) -> None:
        names = column_names(self) if hasattr(self, "feature_names_in_") else None
        self._adopt(storage.restore(data, self.n_features_in_, names))
        if isinstance(self.class_weight, dict):  # JSON has made its keys text.
            classes = {str(label).lower(): label for label in self.classes_.tolist()}
            if self.classes_.dtype != object:
                weights = self.class_weight.items()
                self.class_weight = {classes.get(key, key): weight for key, weight in weights}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
