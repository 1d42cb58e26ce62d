"""Random numbers for kernels: one SplitMix64 stream per slot, so threads can't change a result."""

import math

import numpy as np
from numpy.typing import NDArray

from evosearch.jit import step

Stream = NDArray[np.uint64]
"""One word of generator state, advanced in place."""


@step
def scramble(word: np.uint64) -> np.uint64:
    """Mix a word's bits, for hashing and for random numbers."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@step
def reseed(stream: Stream, seed: int, slot: int) -> None:
    """Point `stream` at the start of the numbers that belong to `seed` and `slot`."""
    stream[0] = scramble(scramble(np.uint64(seed)) + np.uint64(slot))


@step
def new_stream(seed: int, slot: int) -> Stream:
    stream = np.empty(1, np.uint64)
    reseed(stream, seed, slot)
    return stream


@step
def random_bits(stream: Stream) -> np.uint64:
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    return scramble(stream[0])


@step
def uniform(stream: Stream) -> float:
    """A number in [0, 1)."""
    return np.int64(random_bits(stream) >> np.uint64(11)) * 2.0**-53


@step
def below(stream: Stream, limit: int) -> np.int64:
    """An integer in [0, limit), for limits up to 2³²."""
    return np.int64(((random_bits(stream) >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))


@step
def normal(stream: Stream) -> float:
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(stream)))
    return radius * math.cos(2.0 * math.pi * uniform(stream))


@step
def weighted(stream: Stream, cumulative: NDArray[np.float64]) -> int:
    """An index drawn by the running total of a short list of weights."""
    point = uniform(stream) * cumulative[-1]
    index = 0
    while index < len(cumulative) - 1 and cumulative[index] <= point:
        index += 1
    return index
