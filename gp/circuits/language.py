"""The functions that build circuits. Each works on one wire, which has a start and an end.

The embryo is a single wire from the source resistor to the load.
"""

import random
from functools import cache, partial
from typing import Any

from deap.gp import PrimitiveSet

from gp.language import Language

_ARITIES = {
    "L": 1,
    "C": 1,
    "series": 2,
    "parallel": 2,
    "ground_start": 2,
    "ground_end": 2,
    "bypass": 2,
}

# The codes that `Language` gives to the functions above and then to the terminals.
INDUCTOR, CAPACITOR, SERIES, PARALLEL, GROUND_START, GROUND_END, BYPASS, WIRE, CUT = range(1, 10)


def primitive_set() -> PrimitiveSet:
    """The circuit-building functions.

    - `L(x)`, `C(x)`: build `x` with inductors, or with capacitors.
    - A number: one part, whose value is e to that power in the task's units. With no `L` or `C`
      above it, the wire stays a wire.
    - `series(x, y)`, `parallel(x, y)`: split the wire in two.
    - `ground_start(x, y)`, `ground_end(x, y)`: build `x` on the wire, and `y` from its start or
      its end to ground.
    - `bypass(x, y)`: build `x` on the wire, and `y` from its start to the load.
    - `wire`, `cut`: leave the wire as it is, or remove it.

    `grow_circuit` runs a tree. `deap.gp.compile` gives it as nested tuples.
    """
    pset = PrimitiveSet("circuit", 0)
    for name, arity in _ARITIES.items():
        pset.addPrimitive(partial(_as_tuple, name), arity, name=name)
    for name in ("wire", "cut"):
        pset.addTerminal((name,), name=name)
    pset.addEphemeralConstant("circuit_value", _RANDOM_VALUE)
    return pset


@cache
def language() -> Language:
    return Language(primitive_set())


def _as_tuple(*items: Any) -> tuple[Any, ...]:
    return items


_RANDOM_VALUE = partial(random.gauss, 0.0, 1.0)
