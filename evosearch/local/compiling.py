"""Running the searches' own Python source under Numba, for problems that allow it.

Compiled code sees a problem as a named tuple of its annotated attributes, of a Numba type that has
the class's methods. So `problem.delta(state, move)` means the same there as in Python.
"""

import collections
import functools
import inspect
import itertools
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any, TypeVar

import numba
import numpy as np
from numba.extending import models, overload_method, register_model, typeof_impl

from evosearch.compilation import source_digest
from evosearch.jit import kernel, step
from evosearch.local.casts import borrowed, unwrapped
from evosearch.local.generators import CompiledRandom
from evosearch.local.problem import Problem

C = TypeVar("C", bound=type)

_serial_numbers = itertools.count()


def compiled(cls: C) -> C:
    """Make the searches run a `Problem` class under Numba.

    Annotate, in the class body, each attribute that the methods use. All methods but
    `random_start` and `as_state` must then be code that Numba can compile, in which `rng` has
    `random`, `randrange`, `randint`, `uniform`, `gauss` and `choice`. A state is a NumPy array,
    numbers or, if the class has its own `copy`, a named tuple of arrays.
    Array indices are checked only with `check=True`. Called directly, the methods stay Python,
    as they do everywhere if `NUMBA_DISABLE_JIT` is set.
    """
    inherited = set(Problem.__mro__)
    annotations = [inspect.get_annotations(c) for c in cls.__mro__ if c not in inherited]
    # Numba can't pass an empty tuple to a method, so a class with no attributes gets one.
    fields = list(dict.fromkeys(itertools.chain(*annotations))) or ["maximize"]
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
    cls = type(problem)
    return "_View" in vars(cls) and (_is_ours(cls) or not vars(numba.config)["DISABLE_JIT"])


def _is_ours(cls: type) -> bool:
    return cls.__module__.startswith("evosearch.")


def view_of(instance: Any) -> Any:
    """What compiled code sees of an instance of a compiled class."""
    values = (getattr(instance, name) for name in instance._View._fields)
    return instance._View(*(np.array(v) if isinstance(v, list) else v for v in values))


@contextmanager
def explaining_failures(problem: Problem) -> Iterator[None]:
    """Name the cause of Numba's commonest complaint, which it buries in pages of text."""
    try:
        yield
    except numba.TypingError as error:
        unknown = re.search(r"Unknown attribute '(\w+)' of type Compiled", str(error))
        if not unknown or not hasattr(problem, unknown[1]):
            raise
        raise TypeError(
            f"Compiled methods see only annotated attributes. Add `{unknown[1]}: its type` to the "
            f"body of the class {type(problem).__name__}."
        ) from None


@functools.cache
def specialise(function: Callable[..., Any], cls: type) -> Callable[..., Any]:
    """Compile a function whose first argument is the view of a `cls`."""
    if not _is_ours(cls):
        # Not cached: we can't tell when a user's methods, or what they call, have changed.
        options: Any = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
        return numba.njit(function, **options)
    # The cache lasts until the source behind either the class or the function changes.
    own = FunctionType(function.__code__, function.__globals__)
    own.__module__ = cls.__module__
    own.__qualname__ = f"{cls.__name__}_{function.__name__}_{source_digest(function.__module__)}"
    return kernel(own, no_cfunc_wrapper=True)


def _add_method(view_type: type, name: str, method: Callable[..., Any]) -> None:
    @functools.wraps(method)
    def choose(*types: Any, **named: Any) -> Any:
        return (
            _without_refcounts(method, types) if name in ("random_move", "value_after") else method
        )

    options = {"error_model": "numpy", "forceinline": True, "no_cfunc_wrapper": True}
    settings: Any = {"jit_options": options, "strict": False}
    overload_method(view_type, name, **settings)(choose)


def _without_refcounts(method: Callable[..., Any], types: tuple[Any, ...]) -> Callable[..., Any]:
    """`value_after`, or a `random_move` that returns no array, without reference counting."""
    inner = step(method, forceinline=True)
    if len(types) == 4:
        return lambda self, state, value, move: inner(
            *borrowed((self, state, value, unwrapped(move)))
        )
    returned = numba.typeof(inner).get_call_type(inner.typingctx, types, {}).return_type
    if inner.targetctx.data_model_manager[returned].contains_nrt_meminfo():
        return method
    return lambda self, state, rng: inner(*borrowed((self, state, rng)))


compiled(CompiledRandom)
