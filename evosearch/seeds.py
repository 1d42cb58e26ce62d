"""Turning a user's `random_state` into seeds, without touching any global generator."""

import numbers
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

RandomState = int | np.random.Generator | np.random.RandomState | None

_global_random_lock = threading.RLock()


def draw_seed(rng: np.random.Generator) -> int:
    """A seed for a kernel's streams or for another generator."""
    return int(rng.integers(2**63))


def as_seed(random_state: RandomState) -> int:
    """The one integer that fixes a run. `None` gives a fresh one."""
    if isinstance(random_state, numbers.Integral):
        if not 0 <= random_state < 2**63:
            raise ValueError(f"random_state must be from 0 to 2**63 - 1, not {random_state}.")
        return int(random_state)
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**63, dtype=np.int64))
    return draw_seed(np.random.default_rng(random_state))


@contextmanager
def seeded_global_random(rng: np.random.Generator) -> Iterator[None]:
    """Seed the `random` module, which DEAP's operators use, and restore its state afterwards."""
    with _global_random_lock:
        saved = random.getstate()
        random.seed(draw_seed(rng))
        try:
            yield
        finally:
            random.setstate(saved)
