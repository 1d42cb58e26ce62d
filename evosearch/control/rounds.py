"""The monitor as seen by a search that finds its candidates one at a time."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evosearch.control.budget import Budget
from evosearch.control.monitor import Monitor
from evosearch.control.options import Options
from evosearch.control.result import Result


class Rounds:
    """Gathers work into the monitor's rounds, and checks the budget in the middle of one.

    Attributes:
        best: The best candidate offered so far.
        value: Its value.
        evaluations: Candidates scored so far. The search adds to it.
        sign: Multiplies a value into a cost, which is better when lower.
    """

    def __init__(self, budget: Budget, maximize: bool, options: Options) -> None:
        self.monitor = Monitor(budget, maximize=maximize, callbacks=options.get("callbacks", ()))
        self.verbose = options.get("verbose", 0)
        self.sign, self.better = self.monitor.sign, self.monitor.better
        self.goal_cost = -math.inf if budget.target is None else self.sign * budget.target
        self.best: Any = None
        self.value = math.nan
        self.evaluations = 0

    @contextmanager
    def running(self) -> Iterator[None]:
        """Show progress, and record the unfinished round at the end or on Ctrl-C."""
        with self.monitor.watching(self.verbose):
            try:
                yield
            except KeyboardInterrupt:
                if self.best is not None:
                    self.end_round()
                raise
            tally = self.monitor.tally
            unrecorded = self.evaluations > tally.evaluations or self.best is not tally.best
            if unrecorded or not tally.generations or (self.over and not self.monitor.stopped_by):
                self.end_round()

    def offer(self, candidate: Any, value: float) -> None:
        """Keep a candidate if it is the best so far. It must not be changed afterwards."""
        if self.better(value, self.value) or self.best is None:
            self.best, self.value = candidate, value

    def end_round(self, **statistics: float) -> None:
        stopped_by = self.monitor.stopped_by
        fresh = self.evaluations - self.monitor.tally.evaluations
        self.monitor.tally.best = self.best
        self.monitor.record(self.best, self.value, fresh, **statistics)
        self.monitor.stopped_by = self.monitor.stopped_by or stopped_by

    @property
    def spent(self) -> float:
        """The largest share that is gone of any limit on rounds, evaluations or time."""
        budget, clock = self.monitor.budget, self.monitor.clock
        return max(
            self.monitor.tally.generations / (budget.generations or math.inf),
            self.evaluations / (budget.evaluations or math.inf),
            clock.elapsed / clock.max_time,
        )

    @property
    def over(self) -> bool:
        reached = (
            self.monitor.budget.target is not None and self.sign * self.value <= self.goal_cost
        )
        return bool(self.monitor.stopped_by) or reached or self.spent >= 1

    def result(self, reason: str) -> Result:
        """The result, with the search's own reason for ending unless a limit came first."""
        self.monitor.stopped_by = self.monitor.stopped_by or reason
        return self.monitor.result()
