"""What an evolution carries from one generation to the next."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evosearch.control.budget import Clock
from evosearch.control.monitor import Tally
from evosearch.members import Scored


@dataclass
class Turn:
    """What the steps of one generation on one island share.

    Attributes:
        generation: 0 for the random population.
        rng: The only random generator. It depends on the seed, the island and the generation.
        memory: Arrays that the steps keep between generations. Steps keep nothing elsewhere.
        clock: A long step should end early once it has expired.
        evaluations: Candidates scored. A step that scores extra ones adds them here.
        statistics: Numbers for the logbook, which shows their mean over the islands.
        island: The island's number, from 0.
        stop: A step sets this to end the search after this generation. It becomes `stopped_by`.
    """

    generation: int
    rng: np.random.Generator
    memory: dict[str, NDArray[Any]]
    clock: Clock
    evaluations: int = 0
    statistics: dict[str, float] = field(default_factory=dict)
    island: int = 0
    stop: str = ""


@dataclass
class Island:
    """One population and its steps' memory.

    An island that is away on a cluster has sent its `emigrants` ahead.
    """

    population: Scored
    memory: dict[str, NDArray[Any]]
    emigrants: Scored | None = None

    def fetch(self) -> "Island":
        """The island, in this process."""
        return self

    def last_seen(self) -> "Island":
        """The island as it last was in this process, for when it can't be fetched."""
        return self


@dataclass
class SearchState:
    """All that an evolution needs in order to go on.

    Attributes:
        seed: The integer that fixes the run.
        islands: Each island after the last whole generation.
        tally: The best so far, the counts and the logbook.
        champion: `tally.best` as a population of one, the form that a checkpoint can store.
    """

    seed: int
    islands: list[Island]
    tally: Tally
    champion: Any = None
