"""When a search stops."""

import math
import numbers
import time
from dataclasses import dataclass

from evosearch.compilation import compile_seconds


@dataclass(frozen=True)
class Budget:
    """Limits on a search. It stops at the first one reached; `None` sets no limit.

    Attributes:
        generations: Generations or rounds, the first included.
        evaluations: Candidates scored. The generation that passes the limit is finished.
        max_time: Seconds, not counting first-time compilation.
        target: A value that is good enough.
        stall: Generations in a row with no better value.
    """

    generations: int | None = None
    evaluations: int | None = None
    max_time: float | None = None
    target: float | None = None
    stall: int | None = None

    def __post_init__(self) -> None:
        for name in ("generations", "evaluations", "max_time", "stall"):
            limit = getattr(self, name)
            if limit is not None and not (isinstance(limit, numbers.Real) and float(limit) > 0):
                raise ValueError(f"{name} must be a positive number or None, not {limit!r}.")
        if self.target is not None and math.isnan(self.target):
            raise ValueError("target must be a number or None, not NaN.")


class Clock:
    """Seconds since it was made, less those spent compiling. It expires at `max_time`."""

    def __init__(self, max_time: float | None = None) -> None:
        self.max_time = math.inf if max_time is None else max_time
        self.cancelled = False
        self._start = time.perf_counter() - compile_seconds()

    def cancel(self) -> None:
        """Expire now, which asks all the work that watches this clock to end."""
        self.cancelled = True

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - compile_seconds() - self._start

    @property
    def remaining(self) -> float:
        return 0.0 if self.cancelled else self.max_time - self.elapsed

    @property
    def expired(self) -> bool:
        # Reading the time can cost as much as scoring a candidate.
        return self.cancelled or (self.max_time < math.inf and self.remaining <= 0)
