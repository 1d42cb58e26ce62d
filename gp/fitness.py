"""A user's fitness function and choice of selection, as steps of the generation loop."""

import math
import pickle
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from deap.base import Fitness
from joblib import Parallel, delayed
from numpy.typing import NDArray

from evosearch import selection
from evosearch.control.budget import Clock
from evosearch.control.scoring import as_scores, score_each
from evosearch.members import Scored
from evosearch.parallel.pickling import pickled
from evosearch.seeds import seeded_global_random
from evosearch.state import Turn
from gp.engines import Engine

SELECTIONS = ("tournament", "proportional", "rank")

_CHUNKS = 32
"""A population is scored in this many parts for any `n_jobs`, so that seeds fall alike."""


@dataclass(frozen=True)
class Scorer:
    """Calls `fitness` on each program or, if `vectorized`, on all of them at once.

    Attributes:
        side_by_side: Whether islands may call a vectorized `fitness` at the same time. Seeding
            `random` for it would make them take turns.
    """

    engine: Engine
    fitness: Callable[[Any], Any]
    vectorized: bool
    processes: int
    side_by_side: bool

    def evaluate(self, members: Any, turn: Turn) -> Scored:
        """Programs that there is no time for get NaN, and don't count as evaluations."""
        scores = np.full(len(members), np.nan)
        turn.evaluations -= len(members)
        for start, part in self._parts(members, turn.rng, turn.clock):
            scores[start : start + len(part)] = part
            turn.evaluations += len(part)
        return Scored(members, scores)

    def rescore(self, members: Any) -> NDArray[np.float64]:
        return self.evaluate(members, Turn(0, np.random.default_rng(), {}, Clock())).fitness

    def _parts(
        self, members: Any, rng: np.random.Generator, clock: Clock
    ) -> Iterable[tuple[int, Any]]:
        """Runs of scores, each with the index of its first program."""
        if self.vectorized:
            with nullcontext() if self.side_by_side else seeded_global_random(rng.spawn(1)[0]):
                return [(0, as_scores(self.fitness(self.engine.as_arrays(members)), len(members)))]
        programs = self.engine.as_trees(members)
        chunk = math.ceil(len(programs) / _CHUNKS)
        starts = range(0, len(programs), chunk)
        # Each chunk has its own random numbers, so the processes can't change a noisy fitness.
        jobs = (
            (programs[start : start + chunk], stream, clock.remaining)
            for start, stream in zip(starts, rng.spawn(len(starts)), strict=True)
            if not (start and clock.expired)
        )
        if self.processes > 1:
            payload = np.frombuffer(pickled(self.fitness), np.uint8)  # joblib shares a large array.
            parts = Parallel(self.processes)(
                delayed(_score_in_worker)(payload, *job) for job in jobs
            )
        else:
            parts = [_score_seeded(self.fitness, *job) for job in jobs]
        return zip(starts, parts, strict=False)


def _score_seeded(
    fitness: Callable[[Any], Any], programs: list[Any], rng: np.random.Generator, seconds: float
) -> list[float]:
    with seeded_global_random(rng):
        return score_each(fitness, programs, Clock(seconds))


def _score_in_worker(payload: NDArray[np.uint8], *job: Any) -> list[float]:
    return _score_seeded(pickle.loads(payload.data), *job)


@dataclass(frozen=True)
class Selector:
    """Chooses parents by a named method or a DEAP operator, and keeps the `elites` best alive."""

    engine: Engine
    method: str | Callable[..., Sequence[Any]]
    maximize: bool
    tournament_size: int
    elites: int

    def __post_init__(self) -> None:
        if not callable(self.method) and self.method not in SELECTIONS:
            raise ValueError(
                f"selection must be a DEAP operator or one of {SELECTIONS}, not {self.method!r}."
            )

    def select(self, scored: Scored, turn: Turn) -> NDArray[np.intp]:
        count, fitness = len(scored.fitness), scored.fitness
        merit = fitness if self.maximize else -fitness
        if callable(self.method):
            individuals = self._individuals(scored)
            with seeded_global_random(turn.rng):
                chosen = self.method(individuals, count)
            # Some operators return their choice in order, and neighbours become mates.
            return turn.rng.permutation([individual.number for individual in chosen])
        if self.method == "tournament":
            return selection.tournament(merit, count, turn.rng, self.tournament_size)
        if self.method == "rank":
            return selection.rank(merit, count, turn.rng)
        if not self.maximize:
            merit = np.divide(1, 1 + fitness, out=fitness.copy(), where=fitness >= 0)
        return selection.proportional(merit, count, turn.rng)

    def survive(self, old: Scored, children: Scored, turn: Turn) -> Scored:
        elites = old.take(old.ranking(self.maximize)[: self.elites])
        kept = children.ranking(self.maximize)[: len(children.fitness) - self.elites]
        return elites.join(children.take(kept))

    def _individuals(self, scored: Scored) -> list["_Individual"]:
        kind, worst = (_Most, -math.inf) if self.maximize else (_Least, math.inf)
        individuals = list(map(_Individual, self.engine.as_trees(scored.members)))
        for number, value in enumerate(scored.fitness.tolist()):
            individuals[number].number = number
            individuals[number].fitness = kind((worst if math.isnan(value) else value,))
        return individuals


class _Individual(list[Any]):
    """What DEAP's selection operators expect, made without `deap.creator`."""

    number: int
    fitness: Fitness


class _Most(Fitness):
    weights = (1.0,)


class _Least(Fitness):
    weights = (-1.0,)
