"""Crossover and mutation, on whole populations: arrays with one member to a row.

A crossover is a mask that says which places a child takes from its first parent. The same masks
serve bit strings and permutations.
"""

import numpy as np
from numpy.typing import NDArray

Members = NDArray[np.int64]
Mask = NDArray[np.bool_]


def one_point(pairs: int, length: int, rng: np.random.Generator) -> Mask:
    """The places before one cut."""
    return np.arange(length) < rng.integers(1, max(length, 2), (pairs, 1))


def two_point(pairs: int, length: int, rng: np.random.Generator) -> Mask:
    """The places between two different cuts."""
    low, high = _two_places(pairs, length, rng)
    places = np.arange(length)
    return (low[:, None] <= places) & (places < high[:, None])


def uniform(pairs: int, length: int, rng: np.random.Generator) -> Mask:
    """Each place with probability one half."""
    return rng.integers(2, size=(pairs, length), dtype=bool)


def mix_bits(first: Members, second: Members, mask: Mask) -> Members:
    """The first parent's bits under the mask, and the second's elsewhere."""
    return second ^ ((first ^ second) & mask)


def mix_orders(first: Members, second: Members, mask: Mask) -> Members:
    """Order crossover: the first parent's items under the mask, the rest in the second's order."""
    rows = np.arange(len(first))[:, None]
    missing = np.empty_like(mask)
    missing[rows, first] = ~mask
    children = first.copy()
    children[~mask] = second[missing[rows, second]]
    return children


def flip(members: Members, rng: np.random.Generator) -> Members:
    """Point mutation: invert one bit of each member."""
    mutants = members.copy()
    mutants[np.arange(len(members)), rng.integers(members.shape[1], size=len(members))] ^= 1
    return mutants


def swap(members: Members, rng: np.random.Generator) -> Members:
    """Exchange two items of each member."""
    rows, (low, high) = np.arange(len(members)), _two_places(len(members), members.shape[1], rng)
    mutants = members.copy()
    mutants[rows, low], mutants[rows, high] = members[rows, high], members[rows, low]
    return mutants


def reverse(members: Members, rng: np.random.Generator) -> Members:
    """Reverse one stretch of each member."""
    low, high = (end[:, None] for end in _two_places(len(members), members.shape[1], rng))
    places = np.arange(members.shape[1])
    sources = np.where((low <= places) & (places <= high), low + high - places, places)
    return np.take_along_axis(members, sources, axis=1)


def _two_places(count: int, length: int, rng: np.random.Generator) -> tuple[Members, Members]:
    """Pairs of places, lower first, which differ if the length allows."""
    first = rng.integers(length, size=count)
    second = (first + rng.integers(1, max(length, 2), count)) % length
    return np.minimum(first, second), np.maximum(first, second)
