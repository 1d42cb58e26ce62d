"""The one way to declare a compiled kernel, and a record of time spent compiling."""

import hashlib
import logging
import re
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from numba.core import event

log = logging.getLogger(__name__)

_ROOT = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from ((?:evosearch|gp|gabil)[\w.]*) import (\w*)", re.MULTILINE)


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function that Python calls: cached on disk, and run without the GIL."""
    if function is None:
        return partial(kernel, **options)
    # Numba notices edits to a kernel's own file only, but it names the cache after the function.
    function.__qualname__ += "_" + _digest_of_imports(function.__module__)
    compiled = numba.njit(function, nogil=True, error_model="numpy", **options)
    try:
        compiled.enable_caching()
    except RuntimeError:
        log.debug("No folder is writable, so %s compiles in every process", function.__name__)
    return compiled


def step(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function that only kernels call. With no Python wrapper, it compiles sooner."""
    if function is None:
        return partial(step, **options)
    options |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(function, error_model="numpy", **options)


@cache
def _source(module: str) -> str:
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    return path.read_text(encoding="utf-8") if path.is_file() else ""


@cache
def _digest_of_imports(module: str) -> str:
    seen, pending = set(), [module]
    while pending:
        name = pending.pop()
        if name not in seen and name in sys.modules:
            seen.add(name)
            for package, member in _IMPORT.findall(_source(name)):
                pending += [package, f"{package}.{member}"]
    return hashlib.sha256("".join(map(_source, sorted(seen))).encode()).hexdigest()[:8]


class _CompileTimer(event.Listener):
    """Numba holds one global lock while it compiles, so these events nest and never overlap."""

    def __init__(self) -> None:
        self.depth = 0
        self.started = 0.0
        self.seconds = 0.0

    def on_start(self, event: event.Event) -> None:
        if self.depth == 0:
            self.started = time.perf_counter()
            if self.seconds == 0:
                log.info("Compiling the search for this machine. Later runs skip this step.")
        self.depth += 1

    def on_end(self, event: event.Event) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.seconds += time.perf_counter() - self.started


class _InterruptKeeper(event.Listener):
    """Ctrl-C often lands in one of LLVM's callbacks, where Python can only print and drop it."""

    def __init__(self) -> None:
        self.earlier_hooks: list[Callable[[Any], Any]] = []
        self.interrupted = False

    def on_start(self, event: event.Event) -> None:
        self.earlier_hooks.append(sys.unraisablehook)
        sys.unraisablehook = self._note

    def on_end(self, event: event.Event) -> None:
        sys.unraisablehook = self.earlier_hooks.pop()
        if self.interrupted:
            self.interrupted = False
            raise KeyboardInterrupt

    def _note(self, dropped: Any) -> None:
        if dropped.exc_type is KeyboardInterrupt:
            self.interrupted = True
        else:
            self.earlier_hooks[0](dropped)


_timer = _CompileTimer()
event.register("numba:compile", _timer)
event.register("numba:compile", _InterruptKeeper())


def compile_seconds() -> float:
    """Seconds that this process has spent compiling so far."""
    return _timer.seconds + (time.perf_counter() - _timer.started if _timer.depth else 0.0)
