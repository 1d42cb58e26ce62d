"""A DEAP primitive set, numbered so that trees can be stored as arrays."""

import math
import numbers
from typing import Any, NamedTuple

import numpy as np
from deap.gp import MetaEphemeral, Primitive, PrimitiveSetTyped, Terminal
from numpy.typing import NDArray

from evosearch.seeds import seeded_global_random

CONSTANT = 0
"""The code of every number. Primitives come next, then the arguments, then other terminals."""

MAX_CODES = 2**16


class Grammar(NamedTuple):
    """What the breeding kernels know of a language."""

    arity: NDArray[np.uint8]
    functions: NDArray[np.uint16]
    terminals: NDArray[np.uint16]
    constants: NDArray[np.float64]


class Language:
    """The numbering of a primitive set's nodes.

    Attributes:
        pset: The primitive set.
        nodes: The DEAP node for each code; `None` for `CONSTANT`.
        arity: The number of arguments for each code.
        first_argument: The code of the set's first argument; the others follow it in order.
        ephemerals: The set's classes of random constants.
    """

    def __init__(self, pset: PrimitiveSetTyped) -> None:
        entries = list(pset.mapping.values())
        primitives = [node for node in entries if isinstance(node, Primitive)]
        arguments = [pset.mapping[name] for name in pset.arguments]
        taken = set(map(id, arguments))
        others = [node for node in entries if isinstance(node, Terminal) and id(node) not in taken]
        self.pset = pset
        self.nodes: list[Any] = [None, *primitives, *arguments, *others]
        if len(self.nodes) > MAX_CODES:
            raise ValueError(f"A primitive set can hold {MAX_CODES - 1:,} nodes at most.")
        self.arity = np.array([0] + [node.arity for node in self.nodes[1:]], np.uint8)
        self.first_argument = 1 + len(primitives)
        self.ephemerals = [node for node in entries if isinstance(node, MetaEphemeral)]
        self._codes = {_key(node): code for code, node in enumerate(self.nodes) if code}
        kinds = set(map(type, self._draw_constants(np.random.default_rng(0), 16)))
        self._number = kinds.pop() if kinds in ({int}, {bool}) else float

    def encode(self, node: Primitive | Terminal) -> tuple[int, float]:
        """A node's code, and its value if it is a constant."""
        if (code := self._codes.get(_key(node))) is not None:
            return code, 0.0
        if isinstance(node, Terminal) and isinstance(node.value, numbers.Real):
            return CONSTANT, float(node.value)
        raise ValueError(f"{node.name!r} is not in the primitive set {self.pset.name!r}.")

    def decode(self, code: int, value: float) -> Primitive | Terminal:
        if code != CONSTANT:
            return self.nodes[code]
        fits = math.isfinite(value) and self._number(value) == value
        number = self._number(value) if fits else float(value)
        return Terminal(number, False, self.ephemerals[0].ret if self.ephemerals else object)

    def agrees_with(self, other: "Language") -> bool:
        """Whether each code stands for the same node in both."""
        return self is other or self._codes == other._codes

    def grammar(self, rng: np.random.Generator) -> Grammar:
        """The language for the breeding kernels, with fresh draws of its random constants."""
        terminals = [CONSTANT] * len(self.ephemerals)
        terminals += range(self.first_argument, len(self.nodes))
        if not terminals:
            raise ValueError(f"The primitive set {self.pset.name!r} has no terminals.")
        return Grammar(
            self.arity,
            np.arange(1, self.first_argument, dtype=np.uint16),
            np.array(terminals, np.uint16),
            np.array(self._draw_constants(rng, 256), np.float64),
        )

    def _draw_constants(self, rng: np.random.Generator, count: int) -> list[Any]:
        if not self.ephemerals:
            return []
        with seeded_global_random(rng):
            return [kind().value for kind in self.ephemerals for _ in range(count)]


def _key(node: Primitive | Terminal) -> tuple[int, str]:
    return node.arity, node.name if node.arity else node.format()
