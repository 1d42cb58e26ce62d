"""The compiled engine's steps on whole populations: random trees, and children of parents."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from evosearch.jit import lean_kernel
from evosearch.parallel.threads import for_chunks
from evosearch.seeds import draw_seed
from evosearch.streams import below, reseed
from gp.forest import Forest, join_forests
from gp.language import Language
from gp.operators import Bench, Tree, Variation, new_bench, new_tree, random_tree, vary_tree
from gp.population import Population

Method = Literal["grow", "full", "ramped"]

_CHUNK = 1024
_FULL_HALVES = {"grow": 0, "ramped": 1, "full": 2}
"""The share of trees that each method makes full, in halves."""


def check_variation(variation: Variation) -> Variation:
    """Check the settings, and give them the types that the kernels are compiled for."""
    shares, limits = [float(share) for share in variation[:6]], [int(n) for n in variation[6:]]
    if not all(0 <= share <= 1 for share in shares) or sum(shares[:5]) > 1 + 1e-9:
        raise ValueError("The operators' probabilities must be 0 or more, and total 1 at most.")
    if variation.max_size < 1 or min(limits) < 0:
        raise ValueError("max_size must be at least 1, and depths can't be negative.")
    return Variation._make(shares + limits)


def check_depths(method: Method, depths: tuple[int, int], variation: Variation) -> tuple[int, int]:
    """Check how the first trees are to be made, and return their depths within the limit."""
    if method not in _FULL_HALVES:
        raise ValueError(f"The method must be one of {list(_FULL_HALVES)}, not {method!r}.")
    shallowest, deepest = (min(int(depth), variation.max_depth) for depth in depths)
    if not 0 <= shallowest <= deepest:
        raise ValueError(f"depths must be (least, most), from 0 up, not {depths}.")
    return shallowest, deepest


def random_population(
    language: Language,
    count: int,
    variation: Variation,
    rng: np.random.Generator,
    method: Method = "ramped",
    depths: tuple[int, int] = (1, 4),
) -> Population:
    """Random trees with depth limits drawn from `depths`. "ramped" is half grow, half full."""
    variation = check_variation(variation)
    shallowest, deepest = check_depths(method, depths, variation)
    grammar, seed = language.grammar(rng), draw_seed(rng)
    width = int(bool(language.ephemerals))
    room = _largest_tree(language, deepest, variation)

    def generate(start: int, stop: int) -> Forest:
        bench = new_bench(grammar, variation, width, room)
        trees = empty_forest(stop - start, room * (stop - start), width)
        _generate(bench, seed, start, shallowest, deepest, _FULL_HALVES[method], trees)
        return trees

    return Population(language, in_chunks(generate, count, _CHUNK, 1))


def breed(
    parents: Population, variation: Variation, rng: np.random.Generator, threads: int = 1
) -> Population:
    """One child of each parent. Crossover takes its subtree from the next parent."""
    variation = check_variation(variation)
    language, sizes = parents.language, parents.sizes
    grammar, seed = language.grammar(rng), draw_seed(rng)
    width = parents.forest.values.shape[1]
    fresh = _largest_tree(language, variation.subtree_depth, variation)
    grown = np.minimum(sizes + np.maximum(np.roll(sizes, -1), fresh), variation.max_size)
    rooms = np.maximum(sizes, grown)

    def vary(start: int, stop: int) -> Forest:
        bench = new_bench(grammar, variation, width, rooms[start:stop].max())
        children = empty_forest(stop - start, rooms[start:stop].sum(), width)
        _vary(bench, seed, start, parents.forest, children)
        return children

    return Population(language, in_chunks(vary, len(parents), _CHUNK, threads))


def empty_forest(count: int, room: int, width: int) -> Forest:
    """Room for a kernel to write `count` trees with `room` nodes in all."""
    return Forest(*new_tree(room, width), np.zeros(count + 1, np.int64))


def in_chunks(fill: Callable[[int, int], Forest], count: int, chunk: int, threads: int) -> Forest:
    """Join the forests that `fill(start, stop)` writes, without their unused room."""
    parts = {}

    def keep(start: int, stop: int) -> None:
        codes, values, starts = fill(start, stop)
        parts[start] = Forest(codes[: starts[-1]].copy(), values[: starts[-1]].copy(), starts)

    for_chunks(keep, count, chunk, threads)
    return join_forests([parts[start] for start in sorted(parts)] or [empty_forest(0, 0, 0)])


def _largest_tree(language: Language, depth: int, variation: Variation) -> int:
    widest = int(language.arity.max())
    return min(sum(widest**level for level in range(depth + 1)), variation.max_size)


@lean_kernel
def _generate(
    bench: Bench, seed: int, first: int, shallowest: int, deepest: int, full: int, trees: Forest
) -> None:
    for index in range(len(trees.starts) - 1):
        reseed(bench.stream, seed, first + index)
        depth = shallowest + below(bench.stream, deepest - shallowest + 1)
        least = depth if below(bench.stream, 2) < full else shallowest
        at = trees.starts[index]
        room = Tree(trees.codes[at:], trees.values[at:])
        trees.starts[index + 1] = at + random_tree(bench, least, depth, room)


@lean_kernel
def _vary(bench: Bench, seed: int, first: int, parents: Forest, children: Forest) -> None:
    codes, values, starts = parents
    for index in range(len(children.starts) - 1):
        slot = first + index
        reseed(bench.stream, seed, slot)
        other = (slot + 1) % (len(starts) - 1)
        own, mates = slice(starts[slot], starts[slot + 1]), slice(starts[other], starts[other + 1])
        parent, mate = Tree(codes[own], values[own]), Tree(codes[mates], values[mates])
        at = children.starts[index]
        room = Tree(children.codes[at:], children.values[at:])
        children.starts[index + 1] = at + vary_tree(bench, parent, mate, room)
