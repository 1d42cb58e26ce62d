"""Setting up a `Machine` for a language, with a way back into Python for users' functions."""

import ctypes
import inspect
import numbers
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gp.language import Language
from gp.numeric.loops import Rule
from gp.numeric.primitives import BUILT_IN, OPCODES, Function, built_in_for, custom_function
from gp.numeric.tape import BLOCK, FIRST_CUSTOM, ONES

_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.POINTER(ctypes.c_double))


def new_memory(size: int, dtype: DTypeLike) -> NDArray[np.floating]:
    """Zeroed memory that starts on a cache line, with its row of ones."""
    raw = np.zeros(size + 16, dtype)
    memory = raw[-raw.ctypes.data % 64 // raw.itemsize :][:size]
    memory[ONES : ONES + BLOCK] = 1
    return memory


def primitive_meanings(
    language: Language, codes: Iterable[int] | None = None
) -> tuple[NDArray[np.int32], dict[int, Function]]:
    """The opcode of each primitive among `codes`, by default all; and the user's, by opcode."""
    meaning = np.full(len(language.nodes), ONES, np.int32)
    custom = {}
    for code in range(language.first_argument) if codes is None else codes:
        if not language.arity[code]:
            continue
        node, function = language.nodes[code], array_function(language, code)
        if isinstance(function, Function) and function is BUILT_IN.get(function.name):
            meaning[code] = OPCODES[function.name]
            continue
        if not isinstance(function, Function):
            function = custom_function(node.name, node.arity, function)
        meaning[code] = FIRST_CUSTOM + code
        custom[FIRST_CUSTOM + code] = function
    return meaning, custom


def array_function(language: Language, code: int) -> Callable[..., Any]:
    """A primitive as a function of arrays."""
    node = language.nodes[code]
    if (function := language.pset.context.get(node.name)) is None:
        raise ValueError(f"{node.name} has no function in the primitive set.")
    if (known := built_in_for(function)) and known.arity == node.arity:
        return known
    # A function from a plain DEAP set may branch on its arguments, so it gets them singly.
    return function if isinstance(function, Function) else np.vectorize(function, [float])


def terminal_value(language: Language, code: int) -> float:
    """The number that a fixed terminal, such as 1 or pi, stands for."""
    value = language.nodes[code].value
    value = language.pset.context[value] if isinstance(value, str) else value
    if not isinstance(value, numbers.Real):
        raise ValueError(f"The terminal {language.nodes[code].name!r} is not a number.")
    return float(value)


class Callback:
    """Applies rules with NumPy when a kernel asks, just as the compiled loops would.

    `rules` maps a kind of rule and an opcode to the rule and how many plain numbers it takes last.
    """

    def __init__(
        self, memory: NDArray[np.floating], rules: Mapping[tuple[int, int], tuple[Rule, int]]
    ) -> None:
        self._errors: list[BaseException] = []
        answers = _answers(_applier(memory, rules), self._errors)
        next(answers)
        self._function = _SIGNATURE(answers.send)
        # ctypes.cast would make a cycle, which keeps the memory until the next collection.
        self.address = ctypes.c_void_p.from_address(ctypes.addressof(self._function)).value or 0

    @contextmanager
    def raising(self) -> Iterator[None]:
        """Raise afterwards what a rule raised, which could not pass through the kernel."""
        with np.errstate(all="ignore"):
            yield
        if self._errors:
            raise self._errors.pop()


def _answers(
    apply: Callable[..., float], errors: list[BaseException]
) -> Generator[float, Any, None]:
    """Answer each call that is sent, and keep any error.

    Ctrl-C during a kernel is raised as soon as Python next runs. A function would not yet be inside
    its `try`, and ctypes would drop the interrupt. A generator resumes inside it.
    """
    while True:
        try:
            call = yield np.nan
            while not errors:
                call = yield apply(*call[1 : 1 + int(call[0])])
        except GeneratorExit:
            return
        except BaseException as error:
            errors.append(error)


def _applier(
    memory: NDArray[np.floating], rules: Mapping[tuple[int, int], tuple[Rule, int]]
) -> Callable[..., float]:
    n_inputs = {key: len(inspect.signature(rule).parameters) for key, (rule, _) in rules.items()}

    def apply(kind: float, op: float, length: float, *arguments: float) -> float:
        key = int(kind), int(op)
        rule, n_numbers = rules[key]
        n_rows, n_outputs = len(arguments) - n_numbers, len(arguments) - n_inputs[key]
        rows: Sequence[Any] = [memory[int(at) : int(at + length)] for at in arguments[:n_rows]]
        results = rule(*rows[n_outputs:], *arguments[n_rows:])
        results = results if isinstance(results, tuple) else (results,)
        for row, result in zip(rows[:n_outputs], results, strict=False):
            row[:] = result
        return float(np.sum(results[n_outputs:]))

    return apply
