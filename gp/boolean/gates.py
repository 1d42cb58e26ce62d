"""The logic gates, and the primitive sets of a program and its ADFs."""

from collections.abc import Callable, Sequence
from inspect import signature
from typing import Any

import numpy as np
from deap.gp import PrimitiveSet
from numpy.typing import NDArray

MAX_ARITY = 3
"""So that a gate's or an ADF's whole behaviour fits in a byte."""

MAX_ADFS = 8

ARGUMENT_TABLES = (0xAA, 0xCC, 0xF0)
"""A gate's *table* is a byte, whose bit a + 2b + 4c is its output for the arguments a, b, c."""


# `^ True` negates bools, 0 and 1, and NumPy arrays of either.
def AND(a: Any, b: Any) -> Any:
    return a & b


def OR(a: Any, b: Any) -> Any:
    return a | b


def NAND(a: Any, b: Any) -> Any:
    return (a & b) ^ True


def NOR(a: Any, b: Any) -> Any:
    return (a | b) ^ True


def NOT(a: Any) -> Any:
    return a ^ True


def XOR(a: Any, b: Any) -> Any:
    return a ^ b


def XNOR(a: Any, b: Any) -> Any:
    return a ^ b ^ True


def IF(condition: Any, then: Any, otherwise: Any) -> Any:
    return (condition & then) | ((condition ^ True) & otherwise)


GATES: dict[str, Callable[..., Any]] = {
    gate.__name__: gate for gate in (AND, OR, NAND, NOR, NOT, XOR, XNOR, IF)
}
KOZA_GATES = ("AND", "OR", "NAND", "NOR")


def check_gates(functions: str | Sequence[str]) -> tuple[str, ...]:
    """Gates' names, from a list or a comma-separated string, in any letter case."""
    given = functions.replace(",", " ").split() if isinstance(functions, str) else functions
    names = tuple(dict.fromkeys(str(name).strip().upper() for name in given))
    unknown = [name for name in names if name not in GATES]
    if unknown or not names:
        problem = f"There is no gate {unknown[0]!r}" if unknown else "No gate was given"
        raise ValueError(f"{problem}. Choose from {', '.join(GATES)}.")
    return names


def check_adfs(adfs: bool | Sequence[int]) -> tuple[int, ...]:
    """The number of arguments of each ADF."""
    if isinstance(adfs, bool | np.bool_):
        return (2, 3) if adfs else ()
    if np.ndim(adfs) != 1 or len(adfs) > MAX_ADFS or not set(adfs) <= {2, MAX_ARITY}:
        raise ValueError(
            f"adfs must be True, False, or the arities of up to {MAX_ADFS} functions, "
            f"each 2 or {MAX_ARITY}, such as (2, 3); not {adfs!r}."
        )
    return tuple(map(int, adfs))


def primitive_sets(
    gates: Sequence[str], n_inputs: int, adf_arities: Sequence[int] = ()
) -> list[PrimitiveSet]:
    """The sets of the main tree and then of the ADFs, last to first, as `compileADF` takes them.

    The main tree reads D0, D1, ... and may call any ADF. An ADF may call the earlier ones.
    """
    psets = [PrimitiveSet(f"ADF{number}", arity) for number, arity in enumerate(adf_arities)]
    psets.append(PrimitiveSet("MAIN", n_inputs, prefix="D"))
    for number, pset in enumerate(psets):
        for name in gates:
            pset.addPrimitive(GATES[name], _arity(name))
        for earlier in psets[:number]:
            pset.addADF(earlier)
    return psets[::-1]


def gate_tables(gates: Sequence[str]) -> NDArray[np.uint8]:
    """Each gate's table."""
    columns = np.unpackbits(np.array(ARGUMENT_TABLES, np.uint8)).reshape(MAX_ARITY, 8)
    return np.packbits([GATES[name](*columns[: _arity(name)]) for name in gates])


def _arity(name: str) -> int:
    return len(signature(GATES[name]).parameters)
