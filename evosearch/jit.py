"""The decorators that declare compiled code: kernels, which Python calls, and their steps."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numba
import numpy as np

from evosearch.compilation import KernelCache, jit_enabled, source_digest

int64: Any = np.int64
"""For kernels: Numba compiles a callee anew for each literal or narrower integer it is given."""


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function that Python calls: cached on disk, and run without the GIL."""
    if function is None:
        return partial(kernel, **options)
    # Numba notices edits to a kernel's own file only, but it names the cache after the function.
    function.__qualname__ += "_" + source_digest(function.__module__)
    compiled = _declare(function, nogil=True, **options)
    with suppress(RuntimeError):  # With no writable folder, it compiles in every process.
        compiled._cache = KernelCache(function)
    return compiled


def step(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function that only kernels call. With no Python wrapper, it compiles sooner."""
    if function is None:
        return partial(step, **options)
    return _declare(function, no_cpython_wrapper=True, no_cfunc_wrapper=True, **options)


# For code that allocates nothing. Counting references to its arrays could double its time.
lean_kernel = partial(kernel, _nrt=False)
lean_step = partial(step, _nrt=False)


def _declare(function: Callable[..., Any], **options: Any) -> Any:
    with jit_enabled():
        return numba.njit(function, error_model="numpy", **options)
