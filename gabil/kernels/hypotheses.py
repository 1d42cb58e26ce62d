"""GABIL's representation: a hypothesis is any number of fixed-width rules, as one bit string.

A rule has one bit for each value of each attribute, where 1 allows the value, and then its class
as a binary number. `edges` gives the place of each attribute's first bit, then that of the class.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint8]
Integers = NDArray[np.int64]
Floats = NDArray[np.float64]


def edges_of(attribute_sizes: Sequence[int]) -> Integers:
    return np.cumsum([0, *attribute_sizes], dtype=np.int64)


def class_width(n_classes: int) -> int:
    return max(1, (n_classes - 1).bit_length())


@dataclass
class Hypotheses:
    """A population. Indexing it with an integer gives one member's rules, one to a row.

    Attributes:
        rules: Every member's rules, end to end.
        starts: Each member's first rule, and then the number of rules.
        controls: Two bits for each member, which permit add-alternative and drop-condition.
        prices: The errors that one bit of description is worth to each member, or else to its
            parent. Only the default search uses them.
    """

    rules: Bits
    starts: Integers
    controls: Bits
    prices: Floats

    @classmethod
    def of(cls, members: Sequence[Bits], prices: Sequence[float]) -> "Hypotheses":
        starts = edges_of([len(rules) for rules in members])
        controls = np.ones((len(members), 2), np.uint8)
        return cls(np.concatenate(members), starts, controls, np.array(prices))

    @classmethod
    def unpack(cls, arrays: dict[str, NDArray[Any]], width: int) -> "Hypotheses":
        """Rebuild what `pack` gave, and refuse whatever would take a kernel out of bounds."""
        kinds = {"rules": np.uint8, "starts": np.int64, "controls": np.uint8, "prices": np.float64}
        if {name: array.dtype for name, array in arrays.items()} == kinds:
            members = cls(**{name: np.array(array, order="C") for name, array in arrays.items()})
            rules, starts, count = members.rules, members.starts, members.prices.size
            shapes = rules.shape[1:], starts.shape, members.controls.shape, members.prices.shape
            if (
                shapes == ((width,), (count + 1,), (count, 2), (count,))
                and (starts[0], starts[-1]) == (0, len(rules))
                and (starts[:-1] <= starts[1:]).all()
                and (rules <= 1).all()
                and ((members.prices >= 0) & (members.prices < np.inf)).all()
            ):
                return members
        raise ValueError("The population is not whole rules for this table.")

    def pack(self) -> dict[str, NDArray[Any]]:
        return dict(vars(self))

    @property
    def lengths(self) -> Integers:
        return self.starts[1:] - self.starts[:-1]

    def __len__(self) -> int:
        return len(self.controls)

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, np.ndarray):
            return self.rules[self.starts[index] : self.starts[index + 1]]
        lengths = self.lengths[index]
        starts = np.concatenate([[0], lengths.cumsum()])
        rows = np.arange(starts[-1]) + (self.starts[index] - starts[:-1]).repeat(lengths)
        return Hypotheses(self.rules[rows], starts, self.controls[index], self.prices[index])

    def __add__(self, other: "Hypotheses") -> "Hypotheses":
        return Hypotheses(
            np.concatenate([self.rules, other.rules]),
            np.concatenate([self.starts, other.starts[1:] + self.starts[-1]]),
            np.concatenate([self.controls, other.controls]),
            np.concatenate([self.prices, other.prices]),
        )
