"""The scikit-learn estimator of rule lists."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import graphviz
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from evosearch.control.budget import Clock
from evosearch.export.outputs import Outputs
from evosearch.learning.classes import find_classes
from evosearch.learning.reading import UnseenValuesWarning
from evosearch.seeds import RandomState
from gabil.data.encoding import Clause
from gabil.data.training import MAX_CLASSES, Batch, Training
from gabil.estimator import ReadOnlyList, RuleModel, index_of
from gabil.model import code, pictures
from gabil.model.operating_point import OperatingPoint
from gabil.model.rules import Rule, RuleList, first_match
from gabil.searches.counting import count_rules
from gabil.searches.run import LastPopulation, ListRun
from gabil.settings import ListSettings
from gabil.text import writing
from gabil.text.binding import find_class
from gabil.text.reading import Orders, Written, read_list


class GabilClassifier(ClassifierMixin, RuleModel):
    """Evolves a list of if-then rules, of which the first that matches a row gives its chances.

    `X` may hold numbers, text, categories, times and gaps. `GabilClassifier.original()` gives the
    search of 1993.

    Args:
        objective: With "log_loss" a rule earns its place by changing the chances, even if the
            class stays the same. "accuracy" gives the shortest list that names the class well.
        max_rules: The limit on rules, not counting the default. `None` is 500, or 20 for the
            original search.
        max_conditions: The limit on conditions in all the rules together.
        min_rows: The fewest training rows that a rule, or the default, may decide.
        monotonic: For some columns, 1 if the second class's chance may only rise with it, or -1 if
            it may only fall. For two classes only.
        class_weight: The cost of missing a row of each class, or "balanced". It changes which class
            a rule predicts, and leaves the chances true.
        min_precision: Predict the rarest class, or `{label: share}` that class, for as many rows
            as keep at least this share of those predictions right.
        initial_rules: A list as text, or several, for the search to start from.
        population_size: Hypotheses on all the islands together. `None` is 8 on each island; 16 for
            "accuracy" on under 10,000 rows; or 100 for the original search.
        generations: How many to run, the seeded one included. With `None` the search ends when
            it stalls or has done a fixed amount of work; the original runs 200. The original
            always ends once it fits every row.
        max_time: A limit in seconds, not counting first-time compilation.
        search: "memetic", or "original", which has a fitness of its own and ignores `objective`.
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
        feature_importances_: Each column's share of the rules' information gain.
        pareto_front_: `RuleList`s, from the smallest to the one with the least training loss.
        categories_: For each column, the categories that the front's rules name, or `None` if it
            holds numbers or times.
        logbook_: One record for each generation. In `best`, less is better.
    """

    _ENTRY = RuleList
    _memory: tuple[Batch, LastPopulation | None] | None = None

    def __init__(
        self,
        *,
        objective: Literal["log_loss", "accuracy"] = "log_loss",
        max_rules: int | None = None,
        max_conditions: int | None = None,
        min_rows: int | None = None,
        monotonic: Mapping[Any, int] | None = None,
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
        min_precision: float | Mapping[Any, float] | None = None,
        initial_rules: str | Sequence[str] | None = None,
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
        self.objective = objective
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.min_rows = min_rows
        self.monotonic = monotonic
        self.class_weight = class_weight
        self.min_precision = min_precision
        self.initial_rules = initial_rules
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
        settings, clock = ListSettings(**self.get_params()), Clock(self.max_time)
        with self._keeping_old_model():
            self._memory = None
            batch = self._read(X, y, sample_weight, reset=True)
            classes = self._classes_of(batch)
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
        settings, clock = ListSettings(**self.get_params()), Clock(self.max_time)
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
        earlier, last = self._memory
        new = self._read(X, y, sample_weight, reset=False)
        batch = earlier + new
        with warnings.catch_warnings(action="ignore", category=UnseenValuesWarning):
            mistaken = (self.predict(X) != new.target).any()
        if mistaken:
            return self._learn(settings, clock, batch, self.classes_, keep_rows=True)
        training = self._prepare(batch, self.classes_, settings)
        chosen = self._recounted(self._model(), training, self._operating_point(training))
        self._memory = batch, last
        self._keep(batch, training, self.classes_, [chosen], chosen)
        return self

    def _learn(
        self, settings: ListSettings, clock: Clock, batch: Batch, classes: Any, *, keep_rows: bool
    ) -> Self:
        training = self._prepare(batch, classes, settings)
        point, last = self._operating_point(training), self._memory[1] if self._memory else None
        assert point
        written = [_clauses(each, training) for each in self._starting_models(settings, training)]
        found = ListRun(settings, training, batch.weights, point, clock, written, last).learn()
        self._memory = (batch.copy(), found.last) if keep_rows else None
        self._keep(batch, training, classes, found.front, found.chosen)
        return self._conclude(found.result, point, batch)

    @property
    def classes_(self) -> NDArray[Any]:
        check_is_fitted(self)
        return self._fitted.classes

    @property
    def rules_(self) -> list[Rule]:
        return ReadOnlyList(self._model().rules[:-1])

    @property
    def default_(self) -> Rule:
        rule: Rule = self._model().rules[-1]
        return rule

    def apply(self, X: Any) -> NDArray[np.intp]:
        """For each row, the index in `rules_` of the rule that fires: `len(rules_)` for none."""
        rules = [rule.conditions for rule in self._model().rules]
        return first_match(rules, *self._read_columns(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class."""
        labels = [rule.label for rule in self._model().rules]
        return np.array(labels, self.classes_.dtype)[self.apply(X)]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Each class's smoothed share of the training rows that the row's rule decided."""
        return np.array([rule.probabilities for rule in self._model().rules])[self.apply(X)]

    def explain(self, X: Any) -> pd.DataFrame:
        """For each row, the rule that decides it.

        The columns are its `rule` as `apply` numbers it, its `conditions` as text, its
        `prediction`, that class's `probability`, and its training `rows`.
        """
        rules, classes, fired = self._model().rules, self._labels(), self.apply(X)
        by_rule = {
            "rule": range(len(rules)),
            "conditions": [" and ".join(map(str, rule.conditions)) or "else" for rule in rules],
            "prediction": [rule.label for rule in rules],
            "probability": [rule.probabilities[classes.index(rule.label)] for rule in rules],
            "rows": [rule.rows for rule in rules],
        }
        return pd.DataFrame(by_rule).take(fired).set_axis(index_of(X, len(fired)))

    def export_text(self) -> str:
        """The rules, each with its chance and the training rows that it decides."""
        return writing.list_to_text(self._model(), self._labels())

    def to_graphviz(self) -> graphviz.Digraph:
        """The rules as a ladder of tests."""
        return pictures.draw_list(self._model(), self._labels())

    def _lower(self) -> Outputs:
        return code.lower_list(self._model(), self._labels())

    def _read_text(self, text: str, orders: Orders) -> Written:
        return read_list(text, orders)

    def _recounted(self, entry: Any, training: Training, point: OperatingPoint | None) -> Any:
        assert point
        calibrated = entry.log_loss is not None
        if self._fitted.written:
            calibrated = ListSettings(**self.get_params()).calibrated
        clauses, relabel = _clauses(entry, training), point.is_moved and self.search != "original"
        return count_rules(clauses, training, point, calibrated=calibrated, relabel=relabel)


def _clauses(model: RuleList, training: Training) -> list[Clause]:
    classes = training.classes
    return [
        (list(rule.conditions), classes.index(find_class(rule.label, classes)))
        for rule in model.rules
    ]
