"""Running `nogil` kernels on threads, in short chunks so that Ctrl-C gets in."""

import numbers
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from joblib import cpu_count


def count_threads(n_jobs: int | None) -> int:
    """Read `n_jobs` as scikit-learn does: `None` is one thread and -1 is every core."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}.")
    cores = _cores()
    return min(n_jobs, cores) if n_jobs > 0 else max(1, cores + 1 + n_jobs)


def for_chunks(work: Callable[[int, int], object], total: int, chunk: int, threads: int) -> None:
    """Call `work(start, stop)` for each chunk of `range(total)`.

    The chunks are the same for any number of threads. The caller's thread takes its share, so a
    busy pool only slows the job down, and calls may nest.
    """
    starts = iter(range(0, total, chunk))

    def take_chunks() -> None:
        try:
            for start in starts:
                work(start, min(start + chunk, total))
        finally:
            list(starts)  # After an error or Ctrl-C, leave nothing for the other threads.

    extra = min(threads, -(-total // chunk)) - 1
    helpers = [_pool(os.getpid()).submit(take_chunks) for _ in range(extra)]
    try:
        take_chunks()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()


@cache
def _cores() -> int:
    return int(cpu_count())


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool per process: threads don't survive a fork."""
    return ThreadPoolExecutor(_cores(), thread_name_prefix="evosearch")
