"""DEAP's own generators, crossover and mutations, applied to whole lists of trees.

They work on any primitive set, typed or not. The limits of the `Variation` always hold, and the
only source of randomness is the generator that is passed in.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np
from deap import gp as deap
from deap.gp import PrimitiveSetTyped, PrimitiveTree

from evosearch.seeds import seeded_global_random
from gp.breeding import Method, check_depths, check_variation
from gp.operators import TRIES, Variation
from gp.typed import TreeGrower, is_typed

Operator = Callable[..., Any]


class Operators(NamedTuple):
    """A user's DEAP operators. Each takes the place of the built-in one.

    Attributes:
        generate: `generate(pset=pset)` gives the nodes of a random tree.
        mate: `mate(tree, tree)` gives two children, of which the first is kept.
        mutate: `mutate(tree)` gives a tuple of one child. It stands for every kind of mutation.
    """

    generate: Operator | None = None
    mate: Operator | None = None
    mutate: Operator | None = None


BUILT_IN = Operators()

_MOST_DRAWS = 1000
"""If so many random trees in a row pass the limits, none is taken to fit."""


def random_trees(
    pset: PrimitiveSetTyped,
    count: int,
    variation: Variation,
    rng: np.random.Generator,
    method: Method = "ramped",
    depths: tuple[int, int] = (1, 4),
    operators: Operators = BUILT_IN,
) -> list[PrimitiveTree]:
    """Random trees with depth limits drawn from `depths`. "ramped" is half grow, half full."""
    variation = check_variation(variation)
    generate = operators.generate or _generator(
        pset, method, *check_depths(method, depths, variation), variation
    )

    def generate_within_limits() -> PrimitiveTree:
        for _ in range(_MOST_DRAWS):
            if _fits(tree := PrimitiveTree(generate(pset=pset)), variation):
                return tree
        raise ValueError(
            f"No random tree of {pset.name!r} fits in max_size={variation.max_size} "
            f"and max_depth={variation.max_depth}."
        )

    with seeded_global_random(rng):
        return _with_plain_constants([generate_within_limits() for _ in range(count)], pset)


def breed_trees(
    parents: Sequence[PrimitiveTree],
    pset: PrimitiveSetTyped,
    variation: Variation,
    rng: np.random.Generator,
    operators: Operators = BUILT_IN,
) -> list[PrimitiveTree]:
    """One child of each parent. Crossover takes its subtree from the next parent."""
    variation = check_variation(variation)
    mate = operators.mate or partial(deap.cxOnePointLeafBiased, termpb=1 - variation.inner_bias)
    if is_typed(pset) and _picks_types_from_a_set(mate):
        mate = partial(_mate_by_numbered_types, mate)
    mutations = [operators.mutate] * 4 if operators.mutate else _mutations(pset, variation)
    choices = [mate, *mutations, None]
    running_total = [*accumulate(variation[:5]), 1.0]

    def attempts(parent: PrimitiveTree, other: PrimitiveTree) -> Iterator[PrimitiveTree]:
        (operator,) = random.choices(choices, cum_weights=running_total)
        if operator is not None:
            trees = (parent, other) if operator is mate else (parent,)
            for _ in range(TRIES):
                yield operator(*map(PrimitiveTree, trees))[0]

    with seeded_global_random(rng):
        children = [
            PrimitiveTree(next((t for t in attempts(a, b) if _fits(t, variation)), a))
            for a, b in zip(parents, [*parents[1:], *parents[:1]], strict=True)
        ]
    return _with_plain_constants(children, pset)


def _with_plain_constants(
    trees: list[PrimitiveTree], pset: PrimitiveSetTyped
) -> list[PrimitiveTree]:
    """DEAP compiles a constant from its `repr`, and a NumPy scalar's is not a literal."""
    if any(isinstance(entry, deap.MetaEphemeral) for entry in pset.mapping.values()):
        for node in chain.from_iterable(trees):
            if isinstance(type(node), deap.MetaEphemeral) and isinstance(node.value, np.generic):
                node.value = node.value.item()
    return trees


def _fits(tree: PrimitiveTree, limits: Variation) -> bool:
    if len(tree) > limits.max_size:
        return False
    return len(tree) <= limits.max_depth or tree.height <= limits.max_depth


def _generator(
    pset: PrimitiveSetTyped, method: Method, shallowest: int, deepest: int, limits: Variation
) -> Operator:
    """DEAP's generator, unless it could pass the size limit or meet a type that it can't make."""
    grower = TreeGrower(pset, limits.max_size)
    if grower.deap_can_make(deepest):
        generate = {"grow": deap.genGrow, "full": deap.genFull, "ramped": deap.genHalfAndHalf}
        return partial(generate[method], min_=shallowest, max_=deepest)

    def grow(pset: PrimitiveSetTyped, type_: type | None = None) -> list[Any]:
        depth = random.randint(shallowest, deepest)
        full = method == "full" or (method == "ramped" and random.random() < 0.5)
        return grower.grow(type_ or pset.ret, depth if full else shallowest, depth)

    return grow


def _mutations(pset: PrimitiveSetTyped, variation: Variation) -> list[Operator]:
    """Subtree, point, hoist and constant mutation."""
    subtree = _generator(pset, "grow", 0, variation.subtree_depth, variation)
    return [
        partial(deap.mutUniform, expr=subtree, pset=pset),
        partial(deap.mutNodeReplacement, pset=pset),
        deap.mutShrink,
        partial(_mutate_constant, pset=pset),
    ]


def _mutate_constant(tree: PrimitiveTree, pset: PrimitiveSetTyped) -> tuple[PrimitiveTree]:
    """Nudge a float that isn't from the set, such as a fitted one, or else redraw an ephemeral."""
    fitted = [
        index
        for index, node in enumerate(tree)
        if type(node) is deap.Terminal
        and isinstance(node.value, float)
        and node.name not in pset.mapping
    ]
    if not fitted:
        return deap.mutEphemeral(tree, "one")
    index = random.choice(fitted)
    old = tree[index]
    tree[index] = deap.Terminal(random.gauss(old.value, abs(old.value) / 2 or 1), False, old.ret)
    return (tree,)


class _Numbered(NamedTuple):
    """A node as crossover sees it, with a number for its type."""

    arity: int
    ret: int
    node: Any

    def __getattr__(self, name: str) -> Any:
        return getattr(self.node, name)


def _picks_types_from_a_set(mate: Any) -> bool:
    while inner := getattr(mate, "func", None) or getattr(mate, "__wrapped__", None):
        mate = inner
    return mate in (deap.cxOnePoint, deap.cxOnePointLeafBiased)


def _mate_by_numbered_types(mate: Operator, *parents: PrimitiveTree) -> tuple[PrimitiveTree]:
    """A set of types has another order in every process, but a set of small numbers hasn't."""
    numbers: dict[type, int] = {}
    numbered = [
        PrimitiveTree(_Numbered(n.arity, numbers.setdefault(n.ret, len(numbers)), n) for n in tree)
        for tree in parents
    ]
    return (PrimitiveTree(entry.node for entry in mate(*numbered)[0]),)
