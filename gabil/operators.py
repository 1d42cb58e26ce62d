"""GABIL's operators on lists of bits, in the form that a DEAP toolbox takes.

As DEAP's own do, they change individuals in place, return them in a tuple, and draw from the
`random` module. A rule has one bit for each value of each attribute, and then its class.
"""

import random
from collections.abc import MutableSequence, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from evosearch.streams import Stream
from gabil.kernels import breeding
from gabil.kernels.breeding import Cuts
from gabil.kernels.hypotheses import Bits, Integers, class_width, edges_of
from gabil.kernels.matching import MAX_VALUES, count_errors, pack

Individual = TypeVar("Individual", bound=MutableSequence[int])


def crossover(
    first: Individual,
    second: Individual,
    rule_length: int,
    cuts: tuple[Cuts, Cuts] | None = None,
) -> tuple[Individual, Individual]:
    """Swap the bits between two cuts, made at the same offsets within a rule in both parents.

    Args:
        first: A list of bits, of any number of whole rules.
        second: Another.
        rule_length: The bits in one rule, its class included.
        cuts: For each parent, the numbers of bits before its two cuts. By default the first's
            are random, and the second's are drawn from `matching_cuts`.
    """
    one, other = _read(first, rule_length), _read(second, rule_length)
    if cuts is None:
        cuts = breeding.choose_cuts(len(one), len(other), rule_length, _stream())
    else:
        cuts = _check_cuts(cuts[0], len(one)), _check_cuts(cuts[1], len(other))
        if any((own - mate) % rule_length for own, mate in zip(*cuts, strict=True)):
            raise ValueError(f"The cuts {cuts} are not at the same offsets within a rule.")
    child = np.empty(len(one) + len(other), np.uint8)
    _write(first, child[: breeding.splice(one, cuts[0], other, cuts[1], child)])
    _write(second, child[: breeding.splice(other, cuts[1], one, cuts[0], child)])
    return first, second


def matching_cuts(cuts: Cuts, length: int, rule_length: int) -> list[Cuts]:
    """All the ways to cut a mate of `length` bits at the same offsets within a rule as `cuts`."""
    cuts = int(cuts[0]), int(cuts[1])
    count = breeding.count_matching_cuts(cuts, length, rule_length)
    return [breeding.matching_cut(cuts, rule_length, index) for index in range(count)]


def mutate(individual: Individual, probability: float = 0.001) -> tuple[Individual]:
    """Flip each bit with a probability."""
    if not 0 <= probability <= 1:
        raise ValueError(f"probability must be from 0 to 1, not {probability!r}.")
    bits = _read(individual, 1)
    breeding.flip_bits(bits, float(probability), _stream())
    return (_write(individual, bits),)


def add_alternative(
    individual: Individual, attribute_sizes: Sequence[int], n_classes: int = 2
) -> tuple[Individual]:
    """Turn one 0 of one attribute into 1, so that a rule allows one more value.

    Args:
        individual: A list of bits, of any number of whole rules.
        attribute_sizes: How many values each attribute has.
        n_classes: How many classes there are. A rule ends in its class as a binary number.
    """
    edges, width = _layout(attribute_sizes, n_classes)
    bits = _read(individual, width)
    breeding.add_alternative(bits, edges, width, _stream())
    return (_write(individual, bits),)


def drop_condition(
    individual: Individual, attribute_sizes: Sequence[int], n_classes: int = 2, above: float = -1.0
) -> tuple[Individual]:
    """Turn all the bits of one attribute into 1, so that a rule no longer tests it.

    Args:
        individual: A list of bits, of any number of whole rules.
        attribute_sizes: How many values each attribute has.
        n_classes: How many classes there are.
        above: Choose among the attributes that have more than this share of their bits set.
            `GabilClassifier.original()` uses 0.5.
    """
    edges, width = _layout(attribute_sizes, n_classes)
    bits = _read(individual, width)
    breeding.drop_condition(bits, edges, width, float(above), _stream())
    return (_write(individual, bits),)


class AccuracySquared:
    """GABIL's fitness on some examples. Calling it on an individual gives a tuple of one number.

    The first rule that matches an example gives its class; if none does, the class is 0.

    Args:
        X: For each example, the index of its value of each attribute.
        y: The index of each example's class.
        attribute_sizes: How many values each attribute has: 63 at most.
        n_classes: How many classes there are.
    """

    def __init__(
        self, X: ArrayLike, y: ArrayLike, attribute_sizes: Sequence[int], n_classes: int = 2
    ) -> None:
        edges, self._width = _layout(attribute_sizes, n_classes)
        if max(attribute_sizes) > MAX_VALUES:
            raise ValueError(f"An attribute may have {MAX_VALUES} values at most.")
        table, sizes = (
            np.column_stack([np.asarray(X), np.asarray(y)]),
            [*attribute_sizes, n_classes],
        )
        if (
            table.dtype.kind not in "biu"
            or table.shape[1] != len(sizes)
            or not len(table)
            or ((table < 0) | (table >= sizes)).any()
        ):
            raise ValueError("X and y must hold the indices of values and of classes, from 0.")
        codes = np.ascontiguousarray(table[:, :-1].T, np.uint8)
        self._examples = pack(codes, edges, table[:, -1].astype(np.int64), n_classes)
        self._n_examples = len(table)

    def __call__(self, individual: Sequence[int]) -> tuple[float]:
        rules, errors = (
            _read(individual, self._width).reshape(-1, self._width),
            np.empty(1, np.int64),
        )
        count_errors(self._examples, rules, edges_of([len(rules)]), rules.size, errors)
        return (float(1 - errors[0] / self._n_examples) ** 2,)


def _layout(attribute_sizes: Sequence[int], n_classes: int) -> tuple[Integers, int]:
    if min(attribute_sizes, default=0) < 1 or n_classes < 1:
        raise ValueError("There must be attributes, each with a value, and at least one class.")
    edges = edges_of(attribute_sizes)
    return edges, int(edges[-1]) + class_width(int(n_classes))


def _read(individual: Sequence[int], rule_length: int) -> Bits:
    if isinstance(individual, np.ndarray):
        raise TypeError("An individual must be a list, since an array can't change its length.")
    if not set(individual) <= {0, 1}:
        raise ValueError("An individual must hold only the numbers 0 and 1.")
    if rule_length < 1 or len(individual) % rule_length:
        raise ValueError(f"{len(individual)} bits are not whole rules of {rule_length} bits.")
    return np.array(individual, np.uint8)


def _write(individual: Any, bits: Bits) -> Any:
    del individual[:]
    individual.extend(bits.tolist())
    return individual


def _check_cuts(cuts: Cuts, length: int) -> Cuts:
    if not 0 <= cuts[0] <= cuts[1] <= length:
        raise ValueError(f"A parent of {length} bits can't be cut at {cuts}.")
    return int(cuts[0]), int(cuts[1])


def _stream() -> Stream:
    return np.array([random.getrandbits(64)], np.uint64)
