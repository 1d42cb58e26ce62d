"""A flag that is raised when time is up. Inner loops can read it far sooner than a clock."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba import types
from numba.extending import overload

from evosearch.control.budget import Clock
from evosearch.local.casts import intrinsic


@contextmanager
def raising_at_expiry(flag: Any, clock: Clock) -> Iterator[None]:
    """Set `flag[0]` from another thread once the clock has expired."""
    done = threading.Event()

    def watch() -> None:
        # Compiling stops the clock, so one wait may not be enough.
        while not (clock.expired or done.wait(min(clock.remaining, threading.TIMEOUT_MAX))):
            pass
        flag[0] = True

    if clock.max_time < math.inf:
        threading.Thread(target=watch, name="deadline", daemon=True).start()
    try:
        yield
    finally:
        done.set()


def is_raised(flag: Any) -> bool:
    return flag[0]


@overload(is_raised, strict=False, inline="always")
def _is_raised_compiled(flag: Any) -> Any:
    return lambda flag: _load_atomically(flag) != 0


@intrinsic
def _load_atomically(typing_context: Any, array_type: Any) -> Any:
    """LLVM would move a plain load out of the loop."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array_type)(context, builder, arguments[0]).data
        return builder.load_atomic(data, "monotonic", 1)

    return types.uint8(array_type), generate
