"""The parameters and the fitting that the formula estimators share."""

import math
import numbers
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from deap.tools import Logbook
from sklearn.utils.validation import check_consistent_length, check_scalar

from evosearch.control.budget import Budget, Clock
from evosearch.learning.columns import column_names
from evosearch.learning.description import describe_columns
from evosearch.learning.rows import check_weights
from evosearch.parallel.islands import island_size
from evosearch.parallel.threads import count_threads
from evosearch.persistence.checkpoints import seed_for
from evosearch.persistence.fingerprints import digest
from evosearch.seeds import RandomState
from gp.engines import EngineName, check_engine
from gp.formulas.data.sample import Floats, Loss
from gp.formulas.data.training import Training
from gp.formulas.estimators.fitted_model import FormulaModel
from gp.formulas.expression.parsing import each_formula, parse
from gp.formulas.expression.simplifying import Simplifier
from gp.formulas.expression.tree import MAX_DEPTH, MAX_SIZE, Expression, variable
from gp.formulas.finishing.front import Front, front_of, joint_choices
from gp.formulas.search.run import Search, Settings
from gp.numeric.primitives import BUILT_IN, Function, FunctionSpec, as_function

DEFAULT_FUNCTIONS = (
    *("add", "sub", "mul", "div", "pow", "square", "sqrt"),
    *("exp", "log", "sin", "cos", "tanh", "asin", "abs", "min", "max"),
)

_SECONDS_PER_ROW = 6e-7
"""About what it takes to score a front on the whole table."""


class FormulaEstimator(FormulaModel):
    """Searches for one formula for each output."""

    functions: Sequence[FunctionSpec]
    max_size: int
    max_depth: int
    population_size: int
    generations: int | None
    max_time: float | None
    fit_constants: bool
    initial_formulas: Sequence[str] | str | None
    engine: EngineName
    n_jobs: int | None
    n_islands: int
    scheduler: str | None
    checkpoint: str | os.PathLike[str] | None
    random_state: RandomState
    verbose: int
    warm_start: bool

    def __init__(
        self,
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

    def _set_parameters(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's arguments, which scikit-learn wants listed in each signature."""
        for name in arguments.keys() - {"self"}:
            setattr(self, name, arguments[name])

    @contextmanager
    def _fitting(self) -> Iterator[Clock]:
        """Time a fit. If it ends with no new formulas, the old ones keep their own columns."""
        Budget(self.generations, max_time=self.max_time)
        with self._keeping_old_model():
            yield Clock(self.max_time)

    def _training(self, frame: pd.DataFrame, targets: Floats, sample_weight: Any) -> Training:
        check_consistent_length(frame, targets.T)
        training = Training(
            frame, column_names(self), targets, check_weights(sample_weight, len(frame))
        )
        self.columns_ = describe_columns(training.frame, training.names)
        return training

    def _search(
        self, training: Training, losses: Sequence[Loss], titles: list[str], clock: Clock
    ) -> None:
        """Search for each output in turn. On Ctrl-C, keep what has been found."""
        written, functions = self._written_formulas(training)
        settings = self._settings(functions, len(losses))
        earlier = getattr(self, "_warm", {}) if self.warm_start else {}
        searches = []
        for output, loss in enumerate(losses):
            starters = written + self._last_formulas(training, output, settings)
            sample = training.sample(output, loss, [i for f in starters for i in f.inputs()])
            place = {feature: variable(index) for index, feature in enumerate(sample.features)}
            own = [formula.substitute(place.__getitem__) for formula in starters]
            searches.append(Search(sample, settings, own))
        # A population is of use only on the same rows, with the same settings and own formulas.
        given = self.n_islands, [formula.key for formula in written]
        keys = [
            digest((search.fingerprint[:-1], given)) if self.warm_start else ""
            for search in searches
        ]
        scoring = min(_SECONDS_PER_ROW * training.targets.size, 0.4 * clock.max_time)
        try:
            for output, search in enumerate(searches):
                checkpoint = self.checkpoint
                if checkpoint is not None and len(searches) > 1:
                    checkpoint = f"{os.fspath(checkpoint)}.{output}"
                share = Clock((clock.remaining - scoring) / (len(searches) - output))
                seed = seed_for(self.random_state, checkpoint)
                search.run(share, seed, earlier.get(keys[output]), checkpoint)
            self._keep(training, searches, titles, keys, clock)
        except KeyboardInterrupt:
            # An output that the search has not reached has a constant, and the last fit beats that.
            resumed = self.warm_start and self.__sklearn_is_fitted__()
            if not resumed or all(search.has_answer for search in searches):
                self._keep(training, searches, titles, keys, Clock(0.3))
            raise

    def _keep(
        self,
        training: Training,
        searches: list[Search],
        titles: list[str],
        keys: list[str],
        clock: Clock,
    ) -> None:
        # On a large table with little time left, the front has only its best few formulas.
        most = 2 + int(
            min(max(clock.remaining, 0) * 20 / (_SECONDS_PER_ROW * training.targets.size), MAX_SIZE)
        )
        fronts = [
            self._front(training, output, search, most) for output, search in enumerate(searches)
        ]
        self.features_, self.outputs_ = training.features, titles
        states = {key: s.result.state for key, s in zip(keys, searches, strict=True) if s.result}
        self._warm = states if self.warm_start else {}
        self._choose(training, fronts)
        self._forget_unused_cells()
        self.logbook_ = _joined_logbook(searches)

    def _front(self, training: Training, output: int, search: Search, most: int) -> Front:
        features = search.sample.features
        found = [
            one._replace(formula=one.formula.substitute(lambda index: variable(features[index])))
            for one in search.found[:most]
        ]
        formulas = [one.formula for one in found]
        loss = search.sample.loss.as_reported()
        errors = training.losses(formulas, output, loss, count_threads(self.n_jobs))
        return front_of(found, errors.tolist(), search.polisher.criterion)

    def _choose(self, training: Training, fronts: list[Front]) -> None:
        """Set `pareto_front_` and `chosen_` from each output's front."""
        choices, chosen = joint_choices(fronts)
        entries = []
        for choice in choices:
            picks = [(f.formulas[i], f.errors[i]) for f, i in zip(fronts, choice, strict=True)]
            formulas, errors = zip(*picks, strict=True)
            entries.append(self._entry(formulas, math.fsum(errors) / len(errors)))
        self.pareto_front_, self.chosen_ = entries, chosen

    def _written_formulas(self, training: Training) -> tuple[list[Expression], list[Function]]:
        """The user's formulas, and the primitives: those asked for and those the formulas use."""
        if isinstance(self.functions, str) or not np.iterable(self.functions):
            raise ValueError(
                f"functions must be a list, such as ['add', 'sin'], not {self.functions!r}."
            )
        functions = list(map(as_function, ["add", "mul", *self.functions]))
        known = BUILT_IN | {function.name: function for function in functions}
        simplifier = Simplifier([function.name for function in functions])
        written = [
            simplifier.simplify(parse(t, training.features, training.names, known))
            for t in each_formula(self.initial_formulas)
        ]
        for formula in written:
            if formula.size > self.max_size or formula.depth > self.max_depth:
                raise ValueError(
                    f"An initial formula has {formula.size} nodes and depth {formula.depth}, "
                    "which passes max_size or max_depth."
                )
        return written, functions + [n.function for f in written for n in f.walk() if n.function]

    def _last_formulas(
        self, training: Training, output: int, settings: Settings
    ) -> list[Expression]:
        """For a warm start on other rows or settings: the last formulas that still apply."""
        if not (self.warm_start and self.__sklearn_is_fitted__() and output < len(self.outputs_)):
            return []

        def meaning(feature: Any) -> Any:
            return feature if feature.is_indicator else feature.column

        places = {meaning(feature): index for index, feature in enumerate(training.features)}
        moved = [places.get(meaning(feature), -1) for feature in self.features_]
        allows: Callable[[Expression], bool] = Simplifier(
            [f.name for f in settings.functions]
        ).allows
        formulas = [entry.formulas[output] for entry in self.pareto_front_]
        usable = [f for f in formulas if allows(f) and all(moved[i] >= 0 for i in f.inputs())]
        return [formula.substitute(lambda index: variable(moved[index])) for formula in usable]

    def _settings(self, functions: list[Function], n_outputs: int) -> Settings:
        check_engine(self.engine)
        island_size(self.population_size, self.n_islands)
        count_threads(self.n_jobs)
        check_scalar(self.max_size, "max_size", numbers.Integral, min_val=1, max_val=MAX_SIZE)
        check_scalar(self.max_depth, "max_depth", numbers.Integral, min_val=0, max_val=MAX_DEPTH)
        return Settings(
            functions,
            int(self.max_size),
            int(self.max_depth),
            self.population_size,
            self.generations,
            bool(self.fit_constants),
            self.engine,
            self.n_islands,
            self.n_jobs,
            self.scheduler,
            self.verbose,
            n_outputs,
        )


def _joined_logbook(searches: Sequence[Search]) -> Logbook:
    logbook = Logbook()
    for output, search in enumerate(searches):
        for record in search.result.logbook if search.result else []:
            logbook.record(**record, **({"output": output} if len(searches) > 1 else {}))
    return logbook
