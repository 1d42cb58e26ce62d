"""Running the searches' own Python source under Numba, for problems that allow it.

Compiled code sees a problem as a named tuple of its annotated attributes, of a Numba type that has
the class's methods. So `problem.delta(state, move)` means the same there as in Python.
"""

import collections
import functools
import inspect
import itertools
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

import numba
import numpy as np
from numba.extending import models, overload_method, register_model, typeof_impl

from evosearch.jit import kernel, step
from evosearch.local.borrowing import borrowed
from evosearch.local.problem import Problem
from evosearch.streams import Stream, below, uniform

C = TypeVar("C", bound=type)

_serial_numbers = itertools.count()


def compiled(cls: C) -> C:
    """Make the searches run a `Problem` class under Numba.

    Annotate, in the class body, each attribute that the methods use. All methods but
    `random_start` and `as_state` must then be code that Numba can compile, in which `rng` has
    only `random()` and `randrange(n)`. A state is a NumPy array or, if the class has its own
    `copy`, a named tuple of arrays. `moves` returns a list of numbers or of tuples of integers.
    Array indices are not checked. The methods stay plain Python when called directly.
    """
    inherited = set(Problem.__mro__)
    annotations = [inspect.get_annotations(c) for c in cls.__mro__ if c not in inherited]
    fields = dict.fromkeys(itertools.chain(*annotations))
    # Numba tells named tuples apart by name, and a notebook may define one class many times.
    view = collections.namedtuple(f"Compiled{next(_serial_numbers)}", fields)  # type: ignore[misc]
    view_type: Any = type("ViewType", (numba.types.NamedTuple,), {})
    for name, made in (("_View", view), ("_ViewType", view_type)):
        # Numba's cache pickles these by name.
        made.__module__, made.__qualname__ = cls.__module__, f"{cls.__qualname__}.{name}"
        setattr(cls, name, made)
    register_model(view_type)(models.TupleModel)
    typeof_impl.register(view, lambda value, _: view_type([*map(numba.typeof, value)], view))
    for name, method in inspect.getmembers(cls, inspect.isfunction):
        if not name.startswith("__"):
            _add_method(view_type, name, method)
    return cls


def is_compiled(problem: Problem) -> bool:
    """Whether the problem's own class is marked. An unmarked subclass may add any Python."""
    return "_View" in vars(type(problem))


def view_of(instance: Any) -> Any:
    """What compiled code sees of an instance of a compiled class."""
    return instance._View(*(getattr(instance, name) for name in instance._View._fields))


@functools.cache
def specialise(function: Callable[..., Any], cls: type) -> Callable[..., Any]:
    """Compile a function whose first argument is the view of a `cls`."""
    if not cls.__module__.startswith("evosearch."):
        # Not cached: we can't tell when a user's methods, or what they call, have changed.
        return numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    twin = FunctionType(function.__code__, function.__globals__)
    twin.__module__, twin.__qualname__ = cls.__module__, f"{cls.__name__}_{function.__name__}"
    return kernel(twin, no_cfunc_wrapper=True)  # Cached until the class's module changes.


def _add_method(view_type: type, name: str, method: Callable[..., Any]) -> None:
    @functools.wraps(method)
    def choose(*types: Any, **named: Any) -> Any:
        return _lending(method, types) if name in ("random_move", "value_after") else method

    options = {"error_model": "numpy", "forceinline": True, "no_cfunc_wrapper": True}
    overload_method(view_type, name, jit_options=options, strict=False)(choose)


def _lending(method: Callable[..., Any], types: tuple[Any, ...]) -> Callable[..., Any]:
    """A version of a method that counts no references, if no array can outlive the call."""
    inner = step(method, forceinline=True)
    returned = numba.typeof(inner).get_call_type(inner.typingctx, types, {}).return_type
    if inner.targetctx.data_model_manager[returned].contains_nrt_meminfo():
        return method
    if len(types) == 3:
        return lambda self, state, rng: inner(*borrowed((self, state, rng)))
    return lambda self, state, value, move: inner(*borrowed((self, state, value, move)))


@compiled
class Dice:
    """What compiled code has in place of `random.Random`."""

    stream: Stream

    def __init__(self, seed: int) -> None:
        self.stream = np.array([seed], np.uint64)

    def random(self) -> float:
        return uniform(self.stream)

    def randrange(self, stop: int) -> int:
        return below(self.stream, stop)
