"""What every search returns."""

from dataclasses import dataclass, field
from typing import Any

from deap.tools import Logbook


@dataclass
class Result:
    """The best that a search ever saw, and how the search went.

    Attributes:
        best: The best candidate.
        value: Its fitness or objective value.
        stopped_by: The `Budget` field that ended the search, or "callback", "interrupt", or the
            algorithm's own reason.
        generations: Generations or rounds run.
        evaluations: Candidates scored.
        seconds: Time taken, without compilation.
        logbook: One record per generation: `gen`, `evaluations`, `seconds`, `best`, and whatever
            the algorithm adds.
        state: For an evolution, the `SearchState` from which it can go on.
    """

    best: Any
    value: float
    stopped_by: str
    generations: int
    evaluations: int
    seconds: float
    logbook: Logbook = field(repr=False)
    state: Any = field(default=None, repr=False)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a search. `result` holds the best so far."""

    def __init__(self, result: Any) -> None:
        super().__init__()
        self.result = result
