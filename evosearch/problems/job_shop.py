"""Job-shop scheduling."""

import math
from collections.abc import Hashable, Iterable
from random import Random
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.local.compiling import compiled
from evosearch.local.problem import Problem
from evosearch.problems.states import rearrangement

Turns = NDArray[np.int64]
"""Job numbers. The kth time that a job appears, its kth operation starts as soon as it can."""


class Operation(NamedTuple):
    """One line of a timetable."""

    job: int
    machine: Hashable
    start: float
    end: float


@compiled
class JobShop(Problem):
    """Schedule jobs, each a chain of operations on machines, so that the last ends soonest.

    A machine does one operation at a time. The value is the makespan. A state lists job numbers
    in the order of their turns, so every state is a valid schedule, which `timetable` spells out.
    A move `(source, target)` shifts one turn.

    Args:
        jobs: For each job, its `(machine, duration)` pairs in order. Machines have any names.
    """

    n_machines: int
    first: NDArray[np.int64]
    machine: NDArray[np.int64]
    duration: NDArray[np.float64]

    def __init__(self, jobs: Iterable[Iterable[tuple[Hashable, float]]]) -> None:
        try:
            steps = [(job, *step) for job, chain in enumerate(jobs) for step in chain]
            valid = steps and all(len(step) == 3 and 0 <= step[2] < math.inf for step in steps)
        except TypeError:
            valid = False
        if not valid:
            raise ValueError("Jobs are lists of (machine, duration), with durations of 0 or more.")
        owners, names, durations = zip(*steps, strict=True)
        self.machines = list(dict.fromkeys(names))
        number = {name: index for index, name in enumerate(self.machines)}
        self.n_machines, self.owners = len(number), np.array(owners, np.int64)
        self.first = np.searchsorted(self.owners, np.arange(owners[-1] + 1)).astype(np.int64)
        self.machine = np.array([number[name] for name in names], np.int64)
        self.duration = np.array(durations, np.float64)
        # No schedule beats the longest job or the busiest machine.
        self.goal = max(np.bincount(by, self.duration).max() for by in (self.owners, self.machine))
        self.effort = min(30_000 * len(steps), 1_000_000_000 // len(steps))

    def timetable(self, state: Turns) -> list[Operation]:
        """When each operation runs, job by job."""
        ends = self._ends(state)
        return [
            Operation(int(job), self.machines[machine], float(end - duration), float(end))
            for job, machine, duration, end in zip(
                self.owners, self.machine, self.duration, ends, strict=True
            )
        ]

    def random_start(self, rng: Random) -> Turns:
        return np.random.default_rng(rng.getrandbits(64)).permutation(self.owners)

    def as_state(self, start: Any) -> Turns:
        return rearrangement(start, self.owners, "list each job once for each of its operations")

    def value(self, state: Turns) -> float:
        makespan = 0.0
        for end in self._ends(state):
            makespan = max(makespan, end)
        return makespan

    def moves(self, state: Turns) -> list[tuple[int, int]]:
        n = len(state)
        return [(a, b) for a in range(n) for b in range(n) if state[a] != state[b]]

    def random_move(self, state: Turns, rng: Random) -> tuple[int, int]:
        """Shift a turn by up to three rounds of the jobs."""
        source, reach = rng.randrange(len(state)), 3 * len(self.first)
        low, high = max(source - reach, 0), min(source + reach + 1, len(state))
        return source, low + rng.randrange(high - low)

    def apply(self, state: Turns, move: tuple[int, int]) -> Turns:
        source, target = move
        job, way = state[source], 1 if target > source else -1
        for place in range(source, target, way):
            state[place] = state[place + way]
        state[target] = job
        return state

    def _ends(self, state: Turns) -> NDArray[np.float64]:
        ends, upcoming = np.empty(len(state)), self.first.copy()
        job_free, machine_free = np.zeros(len(self.first)), np.zeros(self.n_machines)
        for job in state:
            step = upcoming[job]
            machine = self.machine[step]
            end = max(job_free[job], machine_free[machine]) + self.duration[step]
            ends[step] = job_free[job] = machine_free[machine] = end
            upcoming[job] += 1
        return ends
