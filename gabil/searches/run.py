"""One fit of a rule list: from the estimator's parameters and the training rows to a front."""

from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

from evosearch.control.budget import Clock
from evosearch.control.result import Result
from evosearch.members import Scored
from evosearch.parallel.islands import Evolution, island_size
from evosearch.parallel.threads import count_threads
from evosearch.pareto import pareto_front
from evosearch.persistence.checkpoint_file import read_header
from evosearch.persistence.checkpoints import Checkpoint, seed_for
from gabil.data.encoding import Clause, Encoding, encode
from gabil.data.orders import for_reader, ranked, to_ranks
from gabil.data.training import Training
from gabil.kernels.hypotheses import Floats, Hypotheses
from gabil.model.operating_point import OperatingPoint
from gabil.model.rules import RuleList
from gabil.searches import version_1
from gabil.searches.base import ListSearch
from gabil.searches.counting import count_rules
from gabil.searches.fewest_errors import FewestErrors
from gabil.searches.finishing import Finisher
from gabil.searches.hold_out import check_on_held_out_rows
from gabil.searches.least_log_loss import LeastLogLoss
from gabil.searches.original import OriginalSearch
from gabil.searches.reference import as_observed
from gabil.settings import MIGRATION_INTERVAL, ListSettings

_MOST_RULES = 10_000
_HOLD_OUT_GENERATIONS = 100


class LastPopulation(NamedTuple):
    """A population for the original search to go on from, and the encoding it was written for."""

    encoding: Encoding
    population: Hypotheses


class Found(NamedTuple):
    """The list to use, the front that it is on, and the search that found them."""

    chosen: RuleList
    front: list[RuleList]
    result: Result
    last: LastPopulation | None


@dataclass
class ListRun:
    """All that one fit depends on.

    Attributes:
        settings: The estimator's parameters.
        training: The rows.
        given_weights: The sample weights as the user passed them.
        point: Which class to predict from given chances.
        clock: The time that is left.
        written: Lists of the user's to start from.
        last: Where an earlier `partial_fit` of the original search ended.
    """

    settings: ListSettings
    training: Training
    given_weights: Floats
    point: OperatingPoint
    clock: Clock
    written: list[list[Clause]]
    last: LastPopulation | None = None

    def learn(self) -> Found:
        settings = self.settings
        if settings.checkpoint is not None:
            seed = seed_for(settings.random_state, settings.checkpoint)
            self.settings = replace(settings, random_state=seed)
        found = self._resume_version_1() or self._search_anew()
        counts_errors = settings.search == "memetic" and found.chosen.log_loss is None
        if counts_errors and self.clock.remaining >= self.clock.elapsed:
            return self._checked(found)
        return found

    def _search_anew(self) -> Found:
        settings, rows = self.settings, ranked(self._weighted())
        search = self._new_search(rows)
        limits = search.size, search.max_rules, search.max_conditions, settings.fewest_rows
        data = rows.columns, rows.table, rows.classes, rows.labels, rows.weights, rows.directions
        fingerprint = type(search), data, limits, search.rates, search.starts
        return self._run(search, rows, fingerprint)

    def _weighted(self) -> Training:
        """A search that counts errors must weigh them. One for chances must not."""
        if self.settings.calibrated or self.settings.class_weight is None:
            return self.training
        return self.training.weighing_classes(self.point.costs)

    def _resume_version_1(self) -> Found | None:
        settings = self.settings
        path = Path(settings.checkpoint or "").expanduser()
        if not (path.is_file() and path.stat().st_size) or self.training.directions:
            return None
        rows = version_1.as_it_was(
            self.training, self.given_weights, settings.class_weight, self.point
        )
        old = replace(self, settings=replace(settings, objective="accuracy"))
        old.training = replace(self.training, columns=rows.columns)
        search = old._new_search(rows)
        fingerprint = version_1.fingerprint(rows, search)
        evolution = Evolution(
            search.toolbox(), settings.random_state, False, settings.n_islands, MIGRATION_INTERVAL
        )
        if Checkpoint(path, evolution, fingerprint).fingerprint != read_header(path).fingerprint:
            return None
        return old._run(search, rows, fingerprint)

    def _new_search(self, rows: Training) -> ListSearch:
        settings = self.settings
        kind: type[ListSearch] = LeastLogLoss if settings.calibrated else FewestErrors
        kind = OriginalSearch if settings.search == "original" else kind
        encoding = encode(rows, kind.RESOLUTION)
        extras: dict[str, Any] = {}
        if kind is LeastLogLoss:
            encoding, extras["data"] = as_observed(encoding, rows, settings.fewest_rows)
        if kind is OriginalSearch and self.last:
            rules = encoding.translate(self.last.population.rules, self.last.encoding)
            extras["start"] = replace(self.last.population, rules=rules)
        total = settings.population_size or settings.n_islands * kind.default_size(encoding)
        search = kind(
            encoding,
            size=island_size(total, settings.n_islands),
            max_rules=int(min(settings.max_rules or kind.MAX_RULES, _MOST_RULES)),
            max_conditions=settings.condition_limit,
            threads=count_threads(settings.n_jobs),
            rates=kind.RATES._replace(
                add_alternative=kind.RATES.add_alternative * bool(settings.add_alternative),
                drop_condition=kind.RATES.drop_condition * bool(settings.drop_condition),
                adaptive=bool(settings.adaptive),
            ),
            starts=[encoding.approximate(_in_ranks(clauses[:-1])) for clauses in self.written],
            **extras,
        )
        if isinstance(search, LeastLogLoss):
            return search.with_reference(rows, settings.fewest_rows)
        return search

    def _run(self, search: ListSearch, rows: Training, fingerprint: Any) -> Found:
        settings, clock = self.settings, self.clock
        budget = search.budget(settings.generations, settings.n_islands)
        result = settings.evolve(search.toolbox(), budget, clock, len(rows), fingerprint)
        population = reduce(Scored.join, (island.population for island in result.state.islands))
        finisher = Finisher(rows, settings.calibrated, settings.fewest_rows)
        lists = [self._shown(clauses) for clauses in search.front(population, finisher, clock)]
        if isinstance(search, OriginalSearch):
            return Found(
                lists[0], lists, result, LastPopulation(search.encoding, population.members)
            )
        lists.append(self._shown(finisher.finish([])))
        for clauses in self.written:  # As they were written, since bins can only come near them.
            entry = self._counted(clauses)
            within = entry.size <= search.max_conditions and len(clauses) <= search.max_rules + 1
            if within and finisher.breach(_in_ranks(clauses)) is None:
                lists.append(entry)
        sizes, losses = [entry.size for entry in lists], [entry.loss for entry in lists]
        front = [lists[index] for index in pareto_front(sizes, losses, tolerance=1e-12)]
        chosen = [entry for entry in front if entry.size <= sizes[0] or not settings.calibrated][-1]
        return Found(chosen, front, result, None)

    def _shown(self, clauses: list[Clause]) -> RuleList:
        readable = [
            ([for_reader(test, self.training) for test in conditions], label)
            for conditions, label in clauses
        ]
        return self._counted(readable)

    def _counted(self, clauses: list[Clause]) -> RuleList:
        calibrated = self.settings.calibrated
        relabel = calibrated or self.point.flagged is not None
        return count_rules(
            clauses, self.training, self.point, calibrated=calibrated, relabel=relabel
        )

    def _checked(self, found: Found) -> Found:
        """Take a far shorter list, if a search on most of the rows shows that to be as good."""
        generations = self.settings.generations
        local = replace(
            self.settings,
            objective="accuracy",
            population_size=None,
            generations=generations and min(generations, _HOLD_OUT_GENERATIONS),
            n_islands=1,
            scheduler=None,
            checkpoint=None,
            random_state=found.result.state.seed,
            verbose=0,
        )

        def search_again(rows: slice) -> list[RuleList]:
            again = replace(self, settings=local, training=self.training.part(rows))._search_anew()
            if again.result.stopped_by == "interrupt":
                raise KeyboardInterrupt
            if again.result.stopped_by == "max_time" or self.clock.expired:
                raise TimeoutError
            return again.front

        try:
            chosen = check_on_held_out_rows(found.front, self._weighted(), search_again)
        except TimeoutError:
            return found
        except KeyboardInterrupt:
            return found._replace(result=replace(found.result, stopped_by="interrupt"))
        return found._replace(chosen=chosen)


def _in_ranks(clauses: list[Clause]) -> list[Clause]:
    return [([to_ranks(test) for test in conditions], label) for conditions, label in clauses]
