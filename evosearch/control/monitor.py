"""The bookkeeping that all searches share: best so far, budget, logbook, callbacks, progress."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from deap.tools import Logbook

from evosearch.control.budget import Budget, Clock
from evosearch.control.progress import progress_bar
from evosearch.control.result import Interrupted, Result

Callback = Callable[[Result], bool | None]
"""Called with the result so far after each generation. Returning True stops the search."""


def settled(good_enough: float, generations: int) -> Callback:
    """Stops a search for a minimum once it is good enough and has not improved for a while."""

    def has_settled(result: Result) -> bool:
        log = result.logbook
        return (
            result.value <= good_enough
            and len(log) > generations
            and log[-1 - generations]["best"] == result.value
        )

    return has_settled


@dataclass
class Tally:
    """What a search has done so far."""

    best: Any = None
    value: float = math.nan
    generations: int = 0
    evaluations: int = 0
    improved_at: int = 0
    logbook: Logbook = field(default_factory=Logbook)


class RunClock(Clock):
    """A clock that can be set forward for a resumed run, or back for compiling done elsewhere."""

    offset = 0.0

    @property
    def elapsed(self) -> float:
        return super().elapsed + self.offset


class Monitor:
    """Watches one search: `record` each round, and go on until `stopped_by` is set."""

    def __init__(
        self,
        budget: Budget,
        *,
        maximize: bool = False,
        callbacks: Sequence[Callback] = (),
        tally: Tally | None = None,
    ) -> None:
        self.budget = budget
        self.sign = -1.0 if maximize else 1.0
        self.callbacks = callbacks
        self.tally = tally or Tally()
        self.clock = RunClock(budget.max_time)
        self.state: Any = None
        self.describe: Callable[[float], str] = "best {:.6g}".format
        self.stopped_by = self._limit_reached() if self.tally.generations else ""
        self._show: Callable[[float | None, str], None] = lambda share, status: None

    @contextmanager
    def watching(self, verbose: int = 0) -> Iterator["Monitor"]:
        """Show progress if asked, and make Ctrl-C carry the best so far."""
        try:
            with progress_bar(verbose > 0) as self._show:
                yield self
        except KeyboardInterrupt:
            if not self.tally.generations:
                raise
            self.stopped_by = "interrupt"
            raise Interrupted(self.result()) from None

    def better(self, value: float, other: float) -> bool:
        """Whether `value` beats `other`. NaN is worse than any number."""
        return self.sign * value < self.sign * other or (other != other and value == value)

    def improves(self, value: float) -> bool:
        """Whether `value` is the first, or beats the best so far."""
        return not self.tally.generations or self.better(value, self.tally.value)

    def record(self, best: Any, value: float, evaluations: int, **statistics: Any) -> None:
        """End a round that scored `evaluations` candidates, of which `best` was the best."""
        self.count(best, value, evaluations, **statistics)
        self.announce()

    def count(self, best: Any, value: float, evaluations: int, **statistics: Any) -> None:
        """The first half of `record`: bring the tally up to date and check the budget."""
        tally = self.tally
        if self.improves(value):
            tally.best, tally.value, tally.improved_at = best, float(value), tally.generations
        tally.evaluations += int(evaluations)
        tally.logbook.record(
            gen=tally.generations,
            evaluations=tally.evaluations,
            seconds=self.clock.elapsed,
            best=tally.value,
            **statistics,
        )
        tally.generations += 1
        self.stopped_by = self._limit_reached()

    def announce(self) -> None:
        """The second half of `record`: call the callbacks and show progress."""
        tally = self.tally
        for callback in self.callbacks:
            if callback(self.result()):
                self.stopped_by = self.stopped_by or "callback"
        shares = self._shares_spent()
        shares.pop("stall", None)
        status = f"round {tally.generations:,}, {self.describe(tally.value)}"
        self._show(max(shares.values(), default=None), status)

    def go_back(self, tally: Tally) -> None:
        """Take up an earlier tally, and drop any later rounds from its logbook."""
        self.tally = tally
        while len(tally.logbook) > tally.generations:
            tally.logbook.pop(len(tally.logbook) - 1)
        self.stopped_by = self._limit_reached() if tally.generations else ""

    def result(self) -> Result:
        tally = self.tally
        return Result(
            tally.best,
            tally.value,
            self.stopped_by,
            tally.generations,
            tally.evaluations,
            self.clock.elapsed,
            tally.logbook,
            self.state,
        )

    def _shares_spent(self) -> dict[str, float]:
        tally = self.tally
        spent = {
            "generations": tally.generations,
            "evaluations": tally.evaluations,
            "stall": tally.generations - 1 - tally.improved_at,
            "max_time": self.clock.elapsed,
        }
        return {
            name: amount / limit
            for name, amount in spent.items()
            if (limit := getattr(self.budget, name)) is not None
        }

    def _limit_reached(self) -> str:
        target = self.budget.target
        if target is not None and self.sign * self.tally.value <= self.sign * target:
            return "target"
        return next((name for name, share in self._shares_spent().items() if share >= 1), "")
