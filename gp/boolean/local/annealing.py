"""Simulated annealing of one Boolean tree, towards no errors and then few nodes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.bits import popcount
from evosearch.control.budget import Clock
from evosearch.jit import lean_kernel
from evosearch.streams import Stream
from gp.boolean.bit_parallel import Cases, Codes
from gp.boolean.local.arena import Arena, build, flatten, inlined, new_arena, size_of
from gp.boolean.local.rewriting import MoveLimits, Site, new_site, rewrite
from gp.boolean.local.templates import LONGEST, Basis

_DEAD_NODES = 512
"""Discarded nodes that the arena holds before it is rebuilt. Few, so that it stays in cache."""
_STAGES = 6
"""The fewest temperatures in a falling schedule."""
_WORDS_PER_CALL = 2**19
"""Moves times words between two looks at the clock: some tens of milliseconds."""


class Schedule(NamedTuple):
    """So many moves, as the temperature falls evenly from `hot` to `cold`."""

    moves: int
    hot: float
    cold: float


class _Walk(NamedTuple):
    """The present tree and the best so far. `scores` has the errors and size of each."""

    last: Codes
    best: Codes
    scores: NDArray[np.int64]
    stream: Stream


def anneal(
    tree: Codes,
    basis: Basis,
    cases: Cases,
    limits: MoveLimits,
    schedule: Schedule,
    seed: int,
    clock: Clock,
) -> Codes:
    """Walk from a tree, and return the one with the fewest errors and then nodes on the way."""
    words, inputs = len(cases.target), np.arange(len(cases.inputs))
    one_move = LONGEST + limits.max_depth + 3
    arena = new_arena(basis, cases.inputs, 2 * limits.max_size + _DEAD_NODES + one_move)
    site = new_site(words, limits.max_depth)
    trees = np.empty((2, limits.max_size), np.uint16)
    trees[:, : len(tree)] = tree
    scores = np.array([[64 * words, len(tree)]] * 2)
    walk = _Walk(trees[0], trees[1], scores, np.array([seed], np.uint64))
    moves, hot, cold = schedule
    stages = max(1 if hot == cold else _STAGES, moves * (words + 16) // _WORDS_PER_CALL)
    for temperature in np.linspace(hot, cold, stages):
        if clock.expired:
            break
        _walk(arena, inputs, cases, limits, site, walk, temperature, moves // stages)
    return walk.best[: scores[1, 1]].copy()


@lean_kernel
def _walk(
    arena: Arena,
    inputs: NDArray[np.int64],
    cases: Cases,
    limits: MoveLimits,
    site: Site,
    walk: _Walk,
    temperature: float,
    moves: int,
) -> None:
    scores = walk.scores
    while moves:
        arena.used[0] = len(inputs)
        root = build(arena, walk.last[: scores[0, 1]], inputs)
        while True:
            errors, size = _errors(arena, root, cases), size_of(arena, root)
            if (errors, size) < (scores[1, 0], scores[1, 1]):
                scores[1, 0], scores[1, 1] = errors, flatten(arena, root, walk.best)
            if not moves or arena.used[0] > len(inputs) + 2 * size + _DEAD_NODES:
                break
            root = rewrite(arena, root, cases, limits, site, temperature, walk.stream)
            moves -= 1
        scores[0, 0], scores[0, 1] = errors, flatten(arena, root, walk.last)


@inlined
def _errors(arena: Arena, root: int, cases: Cases) -> int:
    errors = 0
    for word in range(len(cases.target)):
        errors += popcount((arena.outputs[root, word] ^ cases.target[word]) & cases.present[word])
    return errors
