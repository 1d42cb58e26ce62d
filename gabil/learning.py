"""One run of a search: from the estimator's parameters and the training rows to rule lists."""

import numbers
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evosearch.budget import Budget, Clock
from evosearch.islands import check_count, island_size
from evosearch.loop import evolve
from evosearch.members import Scored
from evosearch.result import Interrupted, Result
from evosearch.threads import count_threads
from gabil.breeding import Rates
from gabil.encoding import Encoding, encode
from gabil.finishing import describe
from gabil.hypotheses import Hypotheses
from gabil.memetic import MemeticSearch
from gabil.original import OriginalSearch
from gabil.rules import RuleList
from gabil.search import Search
from gabil.training import Training
from gabil.tune import T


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
                check_count(name, getattr(self, name))
        check_count("n_islands", self.n_islands)
        Budget(max_time=self.max_time)
        if self.search not in ("memetic", "original"):
            raise ValueError(f"search must be 'memetic' or 'original', not {self.search!r}.")
        if self.adaptive and self.search != "original":
            raise ValueError("adaptive belongs to the original search: GabilClassifier.original().")


@dataclass
class Batch:
    """Rows as the user gave them."""

    frame: pd.DataFrame
    target: NDArray[Any]
    weights: NDArray[np.float64]

    def __add__(self, other: "Batch") -> "Batch":
        later = other.frame.set_axis(self.frame.columns, axis=1)
        return Batch(
            pd.concat([self.frame, later], ignore_index=True),
            np.concatenate([self.target, other.target]),
            np.concatenate([self.weights, other.weights]),
        )


class Memory(NamedTuple):
    """What the original search keeps between calls to `partial_fit`."""

    batch: Batch
    encoding: Encoding
    population: Hypotheses


class Lesson(NamedTuple):
    chosen: RuleList
    front: list[RuleList]
    result: Result | None
    memory: Memory | None


def learn(
    settings: Settings,
    batch: Batch,
    training: Training,
    clock: Clock,
    memory: Memory | None,
    kept: RuleList | None,
) -> Lesson:
    if memory and kept:
        clauses = [
            (list(rule.conditions), training.classes.index(rule.label)) for rule in kept.rules
        ]
        chosen = describe(clauses, training)
        return Lesson(chosen, [chosen], None, memory._replace(batch=batch))
    search = _search(settings, training, memory)
    result = _evolve(settings, search, training, clock)
    population = reduce(Scored.join, (island.population for island in result.state.islands))
    chosen, *others = search.front(population, training, clock)
    if settings.search == "original":
        batch = Batch(batch.frame.copy(), batch.target.copy(), batch.weights.copy())
        memory = Memory(batch, search.encoding, population.members)
    front = _undominated([chosen, *others])
    if chosen not in front:
        chosen = [entry for entry in front if entry.size <= chosen.size][-1]
    return Lesson(chosen, front, result, memory)


def _search(settings: Settings, training: Training, memory: Memory | None) -> Search:
    original = settings.search == "original"
    encoding = encode(training, max_even_cuts=4 if original else 31)
    total = settings.population_size or settings.n_islands * (100 if original else T.pop)
    size = island_size(total, settings.n_islands)
    max_rules = int(min(settings.max_rules or (20 if original else 500), 10_000))
    max_conditions = int(min(settings.max_conditions or 2**40, 2**40))
    threads = count_threads(settings.n_jobs)
    aa, dc = float(settings.add_alternative), float(settings.drop_condition)
    if not original:
        return MemeticSearch(
            encoding,
            size,
            max_rules,
            max_conditions,
            threads,
            Rates(0.2, 0.0, 0.2 * aa, 0.3 * dc, -1.0, False),
        )
    rates = Rates(0.6, 0.001, 0.01 * aa, 0.6 * dc, 0.5, bool(settings.adaptive))
    start = memory and replace(
        memory.population, rules=encoding.translate(memory.population.rules, memory.encoding)
    )
    return OriginalSearch(encoding, size, max_rules, max_conditions, threads, rates, start)


def _evolve(settings: Settings, search: Search, training: Training, clock: Clock) -> Result:
    budget = search.budget(settings.generations, settings.n_islands)
    if settings.max_time is not None:
        budget = replace(budget, max_time=max(1e-6, 0.85 * clock.remaining - 0.5 * clock.elapsed))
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
        clock.max_time = 0  # Finish the best list only.
        return interrupt.result


def _undominated(lists: list[RuleList]) -> list[RuleList]:
    front: list[RuleList] = []
    for entry in sorted(lists, key=lambda entry: (entry.size, entry.error)):
        if not front or entry.error < front[-1].error - 1e-12:
            front.append(entry)
    return front
