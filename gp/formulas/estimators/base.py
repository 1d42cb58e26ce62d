"""The parameters and the fitting that the formula estimators share."""

import math
import numbers
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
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
from gp.formulas.data.features import Feature, index_among
from gp.formulas.data.targets import error_bars
from gp.formulas.data.training import Training
from gp.formulas.effects.deriving import with_derived_inputs
from gp.formulas.estimators.fitted_model import Findings, FormulaModel
from gp.formulas.expression.parsing import each_formula, parse
from gp.formulas.expression.simplifying import Simplifier
from gp.formulas.expression.tree import MAX_DEPTH, MAX_SIZE, Expression, variable
from gp.formulas.finishing.front import Front, front_of, joint_choices
from gp.formulas.objective.losses import Floats, Loss
from gp.formulas.objective.noise import noise_models
from gp.formulas.search.run import SEARCH_ROWS, FormulaSearch
from gp.formulas.search.settings import Settings
from gp.numeric.primitives import BUILT_IN, Function, FunctionSpec, as_function

DEFAULT_FUNCTIONS = (
    *("add", "sub", "mul", "div", "pow", "square", "sqrt"),
    *("exp", "log", "sin", "cos", "tanh", "asin", "abs", "min", "max"),
)

_SECONDS_PER_ROW = 6e-7
"""About what it takes to score a front on the whole table."""

_USUAL_ENTRIES = 20
_MOST_SCORING_SHARE = 0.4
"""Of `max_time`, to keep for that."""

_DERIVING_SHARE = 0.25
"""Of the time left, for finding steps and tables of effects."""

_SECONDS_AFTER_INTERRUPT = 0.3

_ROWS_PER_SECOND, _FEWEST_ROWS, _HURRIED_SECONDS = 50_000, 512, 0.1
"""Each output scores some trees and polishes one however late it is, so with little time for each
it gets fewer rows. With very little, it gets no first pass over the table."""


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

    def _training(
        self, frame: pd.DataFrame, targets: Floats, sample_weight: Any, sigma: Any = None
    ) -> Training:
        check_consistent_length(frame, targets.T)
        training = Training(
            frame,
            column_names(self),
            targets,
            check_weights(sample_weight, len(frame)),
            None if sigma is None else error_bars(sigma, targets.shape),
        )
        self.columns_ = describe_columns(training.frame, training.names)
        return training

    def _search(
        self, training: Training, losses: Sequence[Loss], titles: list[str], clock: Clock
    ) -> None:
        """Search for each output in turn. On Ctrl-C, keep what has been found."""
        written, simplified, functions = self._written_formulas(training)
        settings = self._settings(functions, len(losses))
        earlier = getattr(self, "_warm", {}) if self.warm_start else {}
        # A saved search must meet the same rows and inputs again, whatever the time allowed.
        each = math.inf if self.checkpoint or self.warm_start else clock.max_time / len(losses)
        searches = []
        needed, make_search = self._kind_of_search(training, functions, titles)
        derives = settings.fit_constants and self._may_derive_inputs()
        deriving = Clock(None if each == math.inf else _DERIVING_SHARE * clock.remaining)
        for output, loss in enumerate(losses):
            seeds = simplified + self._last_formulas(training, output, settings)
            wanted = [*needed, *(i for f in seeds + written for i in f.inputs())]
            sample = training.sample(
                output, loss, wanted, max(_ROWS_PER_SECOND * each, _FEWEST_ROWS)
            )
            if derives and each > _HURRIED_SECONDS and not (output and deriving.expired):
                sample = with_derived_inputs(training, sample, settings, deriving)
            sample = training.extended(sample, {training.features[i]: 0.0 for i in sorted(wanted)})
            place = {feature: variable(index) for index, feature in enumerate(sample.features)}
            y, has_sigma = training.targets[output], training.sigma is not None
            search = make_search(
                sample,
                settings,
                noise_models=noise_models(settings.noise, y, loss, has_sigma),
                allows_strays=settings.noise == "auto" and loss.takes_noise_model,
                seeds=[formula.substitute(place.__getitem__) for formula in seeds],
                written=[formula.substitute(place.__getitem__) for formula in written],
            )
            searches.append(search)
        # A population is of use only on the same rows, with the same settings and own formulas.
        given = self.n_islands, [formula.key for formula in simplified]
        keys = [
            digest((search.fingerprint[:-1], given)) if self.warm_start else ""
            for search in searches
        ]
        scoring = min(
            _SECONDS_PER_ROW * training.targets.size, _MOST_SCORING_SHARE * clock.max_time
        )
        try:
            for output, search in enumerate(searches):
                checkpoint = self.checkpoint
                if checkpoint is not None and len(searches) > 1:
                    checkpoint = f"{os.fspath(checkpoint)}.{output}"
                share = Clock((clock.remaining - scoring) / (len(searches) - output))
                seed = seed_for(self.random_state, checkpoint)
                is_large = len(training.rows.indices) > min(SEARCH_ROWS, len(search.sample))
                is_large &= each > _HURRIED_SECONDS
                focus = partial(training.focused, search.sample, output, SEARCH_ROWS)
                search.run(
                    share, seed, earlier.get(keys[output]), checkpoint, focus if is_large else None
                )
            self._keep(training, searches, titles, keys, clock)
        except KeyboardInterrupt:
            # An output that the search has not reached has a constant, and the last fit beats that.
            resumed = self.warm_start and self.__sklearn_is_fitted__()
            if not resumed or all(search.has_answer for search in searches):
                self._keep(training, searches, titles, keys, Clock(_SECONDS_AFTER_INTERRUPT))
            raise

    def _may_derive_inputs(self) -> bool:
        return True

    def _kind_of_search(
        self, training: Training, functions: Sequence[Function], titles: list[str]
    ) -> tuple[list[int], Callable[..., FormulaSearch]]:
        """The features that each sample must hold, and what makes each output's search."""
        return [], FormulaSearch

    def _keep(
        self,
        training: Training,
        searches: list[FormulaSearch],
        titles: list[str],
        keys: list[str],
        clock: Clock,
    ) -> None:
        # On a large table with little time left, the front has only its best few formulas.
        per_entry = _SECONDS_PER_ROW * training.targets.size / _USUAL_ENTRIES
        most = 2 + int(min(max(clock.remaining, 0) / per_entry, MAX_SIZE))
        fronts = [
            self._front(training, output, search, most) for output, search in enumerate(searches)
        ]
        self.features_, self.outputs_ = training.features, titles
        states = {key: s.result.state for key, s in zip(keys, searches, strict=True) if s.result}
        self._warm = states if self.warm_start else {}
        self._findings = [_findings(training, search) for search in searches]
        self._choose(training, fronts)
        self._forget_unused_cells()
        self.logbook_ = _joined_logbook(searches)

    def _front(self, training: Training, output: int, search: FormulaSearch, most: int) -> Front:
        answer, loss = search.answer, search.sample.loss.as_reported()
        found = [one.substitute(search.sample.features) for one in answer.formulas[:most]]
        threads = count_threads(self.n_jobs)
        errors = training.losses([one.formula for one in found], output, loss, threads)
        is_plain = not (answer.noise.power or len(answer.strays))
        return front_of(found, errors.tolist(), by_error=is_plain)

    def _choose(self, training: Training, fronts: list[Front]) -> None:
        """Set `pareto_front_` and `chosen_` from each output's front."""
        choices, self.chosen_ = joint_choices(fronts)
        best = sum(front.finished[front.chosen].score for front in fronts)
        self.pareto_front_ = []
        for choice in choices:
            picks = [front.finished[at] for front, at in zip(fronts, choice, strict=True)]
            errors = [front.errors[at] for front, at in zip(fronts, choice, strict=True)]
            entry = self._entry(
                [one.formula for one in picks],
                math.fsum(errors) / len(errors),
                deviance=sum(one.deviance for one in picks),
                nats=max(sum(one.score for one in picks) - best, 0.0),
                estimates=[one.estimate for one in picks],
            )
            self.pareto_front_.append(entry)

    def _written_formulas(
        self, training: Training
    ) -> tuple[list[Expression], list[Expression], list[Function]]:
        """The user's formulas as written and simplified, and the primitives with any they use."""
        if isinstance(self.functions, str) or not np.iterable(self.functions):
            raise ValueError(
                f"functions must be a list, such as ['add', 'sin'], not {self.functions!r}."
            )
        functions = list(map(as_function, ["add", "mul", *self.functions]))
        known = BUILT_IN | {function.name: function for function in functions}
        simplifier = Simplifier([function.name for function in functions])
        texts = each_formula(self.initial_formulas)
        written = [parse(text, training.features, training.names, known) for text in texts]
        simplified = list(map(simplifier.simplify, written))
        for formula in simplified:
            if formula.size > self.max_size or formula.depth > self.max_depth:
                raise ValueError(
                    f"An initial formula has {formula.size} nodes and depth {formula.depth}, "
                    "which passes max_size or max_depth."
                )
        functions += [n.function for f in simplified for n in f.walk() if n.function]
        allows = Simplifier([function.name for function in functions]).allows
        pairs = zip(written, simplified, strict=True)
        return [own if allows(own) else plain for own, plain in pairs], simplified, functions

    def _last_formulas(
        self, training: Training, output: int, settings: Settings
    ) -> list[Expression]:
        """For a warm start on other rows or settings: the last formulas that still apply."""
        if not (self.warm_start and self.__sklearn_is_fitted__() and output < len(self.outputs_)):
            return []

        def meaning(feature: Any) -> Any:
            return feature if feature.is_indicator or feature.is_derived else feature.column

        for feature in self.features_:
            if feature.is_derived and _suits(feature, training.features):
                index_among(training.features, feature)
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
            functions=functions,
            max_size=int(self.max_size),
            max_depth=int(self.max_depth),
            population_size=self.population_size,
            generations=self.generations,
            fit_constants=bool(self.fit_constants),
            engine=self.engine,
            n_islands=self.n_islands,
            n_jobs=self.n_jobs,
            scheduler=self.scheduler,
            verbose=self.verbose,
            n_outputs=n_outputs,
            noise=getattr(self, "noise", "auto"),
        )


def _suits(derived: Feature, features: Sequence[Feature]) -> bool:
    """Whether a table with these features has a column of the kind that the input reads."""
    own = next((feature for feature in features if feature.column == derived.column), None)
    return own is not None and (own.is_indicator, own.kind == "time") == (
        derived.reads_categories,
        bool(derived.view),
    )


def _findings(training: Training, search: FormulaSearch) -> Findings:
    answer, features = search.answer, search.sample.features
    rivals = [
        rival._replace(formula=rival.formula.substitute(lambda index: variable(features[index])))
        for rival in answer.rivals
    ]
    return Findings(answer.noise.name, training.original_places(answer.strays), rivals)


def _joined_logbook(searches: Sequence[FormulaSearch]) -> Logbook:
    logbook = Logbook()
    for output, search in enumerate(searches):
        for record in search.result.logbook if search.result else []:
            logbook.record(**record, **({"output": output} if len(searches) > 1 else {}))
    return logbook
