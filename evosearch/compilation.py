"""Hooks into Numba's compiler: a safe disk cache, the time spent compiling, and Ctrl-C."""

import hashlib
import logging
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import caching, config, event

log = logging.getLogger(__name__)

_ROOT = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from ((?:evosearch|gp|gabil)[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


class KernelCache(caching.FunctionCache):
    """Numba's disk cache, where a file that can't be read or written only costs a compilation."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception as error:  # Unpickling a damaged file can raise anything.
            with _despite_disk_errors():
                self.flush()
            log.debug("Compiling %s again, as its cache is damaged: %r", self._name, error)
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with _despite_disk_errors():
            super().save_overload(sig, data)


@contextmanager
def _despite_disk_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Saving reads the index first, which may still be damaged.
        log.debug("Can't write to the kernel cache: %r", error)


@cache
def source_digest(module: str) -> str:
    """A digest of a module's source, and of all of ours that it imports, however deeply."""
    seen, pending = set(), [module]
    while pending:
        name = pending.pop()
        if name not in seen and name in sys.modules and name != __name__:
            seen.add(name)
            pending += _imports(name)
    return hashlib.sha256("".join(map(_source, sorted(seen))).encode()).hexdigest()[:8]


@cache
def _source(module: str) -> str:
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    return path.read_text(encoding="utf-8") if path.is_file() else ""


@cache
def _imports(module: str) -> list[str]:
    """Each `from a import b` gives `a` and `a.b`, since either may be the module."""
    return [
        name
        for package, members in _IMPORT.findall(_source(module))
        for name in (package, *(f"{package}.{member}" for member in re.findall(r"\w+", members)))
    ]


class _JitEnabler(event.Listener):
    """Suspends `NUMBA_DISABLE_JIT` while a kernel is declared or compiled.

    Our kernels are built on LLVM intrinsics, so they can't run as Python. The variable still holds
    for the user's own `numba.njit` functions.
    """

    def __init__(self) -> None:
        self.settings: list[int] = []

    def on_start(self, event: Any = None) -> None:
        self.settings.append(vars(config)["DISABLE_JIT"])
        vars(config)["DISABLE_JIT"] = 0

    def on_end(self, event: Any = None) -> None:
        vars(config)["DISABLE_JIT"] = self.settings.pop()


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


_timer, _enabler = _CompileTimer(), _JitEnabler()
event.register("numba:compile", _enabler)
event.register("numba:compile", _timer)
event.register("numba:compile", _InterruptKeeper())


@contextmanager
def jit_enabled() -> Iterator[None]:
    """Within this, `numba.njit` compiles whatever `NUMBA_DISABLE_JIT` says."""
    _enabler.on_start()
    try:
        yield
    finally:
        _enabler.on_end()


def compile_seconds() -> float:
    """Seconds that this process has spent compiling so far."""
    return _timer.seconds + (time.perf_counter() - _timer.started if _timer.depth else 0.0)
