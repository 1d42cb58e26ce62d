"""The `rng` that a problem's methods are given, in plain Python and in compiled code."""

import random
from math import floor
from typing import Any

import numpy as np

from evosearch.streams import Stream, below, normal, uniform

_WIDEST = 1 << 29  # Scaling 53 random bits to this range leaves no bias that could be seen.


class PlainRandom(random.Random):
    """Draws small integers in half the usual time, which is much of a cheap move's cost."""

    def randrange(self, start: int, stop: int | None = None, step: int = 1) -> int:
        low = 0
        if stop is None:
            width = start
        else:
            low, width = start, stop - start
        if step == 1 and type(width) is int and 0 < width < _WIDEST:
            return low + floor(self.random() * width)
        return super().randrange(start, stop, step)


class CompiledRandom:
    """What compiled code has in place of `random.Random`."""

    stream: Stream

    def __init__(self, seed: int) -> None:
        self.stream = np.array([seed], np.uint64)

    def random(self) -> float:
        return uniform(self.stream)

    def randrange(self, start: int, stop: int | None = None) -> int:
        if stop is None:
            return below(self.stream, start)
        return start + below(self.stream, stop - start)

    def randint(self, low: int, high: int) -> int:
        return low + below(self.stream, high + 1 - low)

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * uniform(self.stream)

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        return mu + sigma * normal(self.stream)

    def choice(self, items: Any) -> Any:
        return items[below(self.stream, len(items))]
