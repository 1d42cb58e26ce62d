"""Setting up a `Machine` for a language, with a way back into Python for users' functions."""

import ctypes
import logging
import numbers
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gp.language import Language
from gp.numeric.loops import N_KINDS, Rule
from gp.numeric.native_rules import SIGNATURE, Shape, apply_rule, compile_rule
from gp.numeric.primitives import OPCODES, Function, built_in_for, custom_function
from gp.numeric.tape import BLOCK, FIRST_CUSTOM, FORWARD, LOSS, ONES, forward_rule
from gp.numeric.tracing.tracers import Tracer, Untraceable

log = logging.getLogger(__name__)

Rules = Mapping[tuple[int, int], tuple[Rule, int]]


def new_memory(size: int, dtype: DTypeLike) -> NDArray[np.floating]:
    """Zeroed memory that starts on a cache line, with its row of ones."""
    raw = np.zeros(size + 16, dtype)
    memory = raw[-raw.ctypes.data % 64 // raw.itemsize :][:size]
    memory[ONES : ONES + BLOCK] = 1
    return memory


def primitive_meanings(
    language: Language, codes: Iterable[int] | None = None
) -> tuple[NDArray[np.int32], dict[int, Function]]:
    """The opcode of each primitive among `codes`, by default all; and those not in the kernels."""
    meaning = np.full(len(language.nodes), ONES, np.int32)
    custom = {}
    for code in range(language.first_argument) if codes is None else codes:
        if not language.arity[code]:
            continue
        node, function = language.nodes[code], array_function(language, code)
        if isinstance(function, Function) and function.name in OPCODES and function.built_in:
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
    return function if isinstance(function, Function) else partial(_row_by_row, function)


def _row_by_row(function: Callable[..., Any], *arguments: Any) -> Any:
    """A function of a plain DEAP set may branch, or catch a `ZeroDivisionError`."""
    if isinstance(arguments[0], Tracer):
        raise Untraceable("it was not added by gp.primitive_set, and so may need plain numbers")
    return np.vectorize(function, [float])(*arguments)


def terminal_value(language: Language, code: int) -> float:
    """The number that a fixed terminal, such as 1 or pi, stands for."""
    value = language.nodes[code].value
    value = language.pset.context[value] if isinstance(value, str) else value
    if not isinstance(value, numbers.Real):
        raise ValueError(f"The terminal {language.nodes[code].name!r} is not a number.")
    return float(value)


def calls_python(function: Function) -> bool:
    """Whether a primitive can't be compiled, so that kernels must call back into Python for it."""
    return not (function.built_in or compiles(forward_rule(function), Shape(1, 2, 2)))


def compiles(rule: Rule, shape: Shape) -> bool:
    """Whether a rule can be traced. If not, the reason is logged."""
    return bool(_compiled(rule, shape, np.dtype(np.float32), report=True))


class Callback:
    """The rules that kernels call by address. Each is compiled on first use, or else run by NumPy.

    `rules` maps a kind of rule and an opcode to the rule and how many plain numbers it takes last.
    """

    def __init__(self, memory: NDArray[np.floating], rules: Rules) -> None:
        self._errors: list[BaseException] = []
        table = np.empty(1 + N_KINDS * (1 + max((op for _, op in rules), default=0)), np.uint64)
        answers = _answers(_applier(memory, rules, table), self._errors)
        next(answers)
        self._function = SIGNATURE(answers.send)
        table[0] = memory.ctypes.data
        # ctypes.cast would make a cycle, which keeps the memory until the next collection.
        table[1:] = ctypes.c_void_p.from_address(ctypes.addressof(self._function)).value or 0
        self.table, self.address = table, table.ctypes.data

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
                call = yield apply(call)
        except GeneratorExit:
            return
        except BaseException as error:
            errors.append(error)


def _applier(
    memory: NDArray[np.floating], rules: Rules, table: NDArray[np.uint64]
) -> Callable[[Any], float]:
    shapes: dict[tuple[int, int], Shape] = {}

    def apply(call: Any) -> float:
        kind, op, length, *arguments = call[2 : 2 + int(call[1])]
        key = kind, op = int(kind), int(op)
        rule, n_numbers = rules[key]
        if key not in shapes:
            shapes[key] = Shape.of(rule, len(arguments), n_numbers)
            # Once is enough to say of a function that it runs in Python.
            if address := _compiled(rule, shapes[key], memory.dtype, kind in (FORWARD, LOSS)):
                table[1 + N_KINDS * op + kind] = address
                return SIGNATURE(address)(call)
        return apply_rule(rule, shapes[key], memory, length, arguments)

    return apply


_addresses: WeakKeyDictionary[Rule, dict[Any, int]] = WeakKeyDictionary()


def _compiled(rule: Rule, shape: Shape, dtype: np.dtype, report: bool) -> int:
    """The address of a rule's machine code, or 0 if it has none."""
    known = _addresses.setdefault(rule, {})
    if (shape, dtype) not in known:
        try:
            known[shape, dtype] = compile_rule(rule, shape, dtype)
        except Untraceable as reason:
            known[shape, dtype] = 0
            if report:
                _report_once(rule.__name__, str(reason))
    return known[shape, dtype]


@cache
def _report_once(name: str, reason: str) -> None:
    log.warning("The function %s runs in Python, which is slower, because %s.", name, reason)
