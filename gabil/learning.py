"""One run of a search: from the estimator's parameters and the training rows to rule lists."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

from evosearch.control.budget import Budget, Clock
from evosearch.control.options import check_counts
from evosearch.control.result import Interrupted, Result
from evosearch.loop import evolve
from evosearch.members import Scored
from evosearch.parallel.islands import island_size
from evosearch.parallel.threads import count_threads
from evosearch.pareto import pareto_front
from gabil.data.encoding import Encoding, encode
from gabil.data.training import Training
from gabil.kernels.hypotheses import Hypotheses
from gabil.model.rules import RuleList
from gabil.searches.base import Search
from gabil.searches.memetic import MemeticSearch
from gabil.searches.original import OriginalSearch
from gabil.searches.rehearsal import supported

_SEARCHES: dict[str, type[Search]] = {"memetic": MemeticSearch, "original": OriginalSearch}
_MOST_RULES, _MOST_CONDITIONS = 10_000, 2**40
_REHEARSED_GENERATIONS = 100


@dataclass
class Settings:
    """The parameters of `GabilClassifier`, checked."""

    max_rules: int | None
    max_conditions: int | None
    class_weight: Any
    population_size: int | None
    generations: int | None
    max_time: float | None
    search: str
    add_alternative: bool
    drop_condition: bool
    adaptive: bool
    n_islands: int
    scheduler: str | None
    checkpoint: Any
    n_jobs: int | None
    random_state: Any
    verbose: int

    def __post_init__(self) -> None:
        for name in ("max_rules", "max_conditions", "population_size", "generations"):
            if getattr(self, name) is not None:
                check_counts(1, **{name: getattr(self, name)})
        check_counts(1, n_islands=self.n_islands)
        Budget(max_time=self.max_time)
        if self.search not in list(_SEARCHES):
            raise ValueError(f"search must be 'memetic' or 'original', not {self.search!r}.")
        if self.adaptive and self.search != "original":
            raise ValueError("adaptive belongs to the original search: GabilClassifier.original().")


class Start(NamedTuple):
    """A population for the original search to go on from, and the encoding it was written for."""

    encoding: Encoding
    population: Hypotheses


class Lesson(NamedTuple):
    chosen: RuleList
    front: list[RuleList]
    result: Result
    start: Start | None


def learn(settings: Settings, training: Training, clock: Clock, start: Start | None) -> Lesson:
    lesson = _run(settings, training, clock, start)
    if settings.search == "original" or clock.remaining < clock.elapsed:
        return lesson
    local = replace(
        settings,
        population_size=None,
        generations=settings.generations and min(settings.generations, _REHEARSED_GENERATIONS),
        n_islands=1,
        scheduler=None,
        checkpoint=None,
        random_state=lesson.result.state.seed,
        verbose=0,
    )

    def rehearse(rows: Training) -> list[RuleList]:
        rehearsal = _run(local, rows, clock, None)
        if rehearsal.result.stopped_by == "interrupt":
            raise KeyboardInterrupt
        if rehearsal.result.stopped_by == "max_time" or clock.expired:
            raise TimeoutError
        return rehearsal.front

    try:
        return lesson._replace(chosen=supported(lesson.front, training, rehearse))
    except TimeoutError:
        return lesson
    except KeyboardInterrupt:
        return lesson._replace(result=replace(lesson.result, stopped_by="interrupt"))


def _run(settings: Settings, training: Training, clock: Clock, start: Start | None) -> Lesson:
    search = _search(settings, training, start)
    result = _evolve(settings, search, training, clock)
    population = reduce(Scored.join, (island.population for island in result.state.islands))
    front = _undominated(search.front(population, training, clock))
    start = Start(search.encoding, population.members) if settings.search == "original" else None
    return Lesson(front[-1], front, result, start)


def _search(settings: Settings, training: Training, start: Start | None) -> Search:
    kind = _SEARCHES[settings.search]
    encoding = encode(training, kind.RESOLUTION)
    total = settings.population_size or settings.n_islands * kind.default_size(encoding)
    search = kind(
        encoding,
        size=island_size(total, settings.n_islands),
        max_rules=int(min(settings.max_rules or kind.MAX_RULES, _MOST_RULES)),
        max_conditions=int(min(settings.max_conditions or _MOST_CONDITIONS, _MOST_CONDITIONS)),
        threads=count_threads(settings.n_jobs),
        rates=kind.RATES._replace(
            add_alternative=kind.RATES.add_alternative * bool(settings.add_alternative),
            drop_condition=kind.RATES.drop_condition * bool(settings.drop_condition),
            adaptive=bool(settings.adaptive),
        ),
    )
    if start and isinstance(search, OriginalSearch):
        rules = encoding.translate(start.population.rules, start.encoding)
        search.start = replace(start.population, rules=rules)
    return search


def _evolve(settings: Settings, search: Search, training: Training, clock: Clock) -> Result:
    budget = search.budget(settings.generations, settings.n_islands)
    if settings.max_time is not None:
        # Finishing passes over all the rows for each condition, and a longer search finds more.
        share = 0.85 - 0.35 * min(1, len(training.labels) / 500_000)
        budget = replace(budget, max_time=max(1e-6, share * clock.remaining - 0.5 * clock.elapsed))
    try:
        return evolve(
            search.toolbox(),
            budget,
            random_state=settings.random_state,
            verbose=settings.verbose,
            n_islands=settings.n_islands,
            migration_interval=4,
            n_jobs=settings.n_jobs,
            scheduler=settings.scheduler,
            checkpoint=settings.checkpoint,
            fingerprint=(
                training,
                search.size,
                search.max_rules,
                search.max_conditions,
                search.rates,
            ),
        )
    except Interrupted as interrupt:
        clock.cancel()  # Finish the best list only.
        return interrupt.result


def _undominated(lists: list[RuleList]) -> list[RuleList]:
    sizes, errors = [entry.size for entry in lists], [entry.error for entry in lists]
    return [lists[index] for index in pareto_front(sizes, errors, tolerance=1e-12)]
