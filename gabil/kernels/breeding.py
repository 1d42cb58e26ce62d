"""GABIL's genetic operators, compiled. Both searches and the public operators call these."""

import math
from typing import NamedTuple

import numpy as np

from evosearch.jit import kernel, step
from evosearch.seeds import draw_seed
from evosearch.streams import Stream, below, new_stream, uniform
from gabil.kernels.hypotheses import Bits, Hypotheses, Integers

Cuts = tuple[int, int]


class Rates(NamedTuple):
    """How often each operator is applied.

    Attributes:
        crossover: For each pair of parents.
        mutation: For each bit.
        add_alternative: For each child.
        drop_condition: For each child.
        drop_above: A condition is dropped only if more than this share of its bits is set.
        adaptive: Whether the control bits mutate and cross.
    """

    crossover: float
    mutation: float
    add_alternative: float
    drop_condition: float
    drop_above: float = -1.0
    adaptive: bool = False


def breed(
    parents: Hypotheses, edges: Integers, rates: Rates, max_rules: int, rng: np.random.Generator
) -> Hypotheses:
    """One child for each parent. Neighbours mate, and a child loses its rules past `max_rules`."""
    width = parents.rules.shape[1]
    controls = parents.controls.copy()
    bits, starts = _breed(
        parents.rules.ravel(),
        parents.starts * width,
        controls,
        edges,
        width,
        rates,
        max_rules * width,
        draw_seed(rng),
    )
    return Hypotheses(bits.reshape(-1, width), starts // width, controls, parents.prices)


@kernel
def _breed(
    bits: Bits,
    starts: Integers,
    controls: Bits,
    edges: Integers,
    width: int,
    rates: Rates,
    max_bits: int,
    seed: int,
) -> tuple[Bits, Integers]:
    stream = new_stream(seed, 0)
    children = np.empty_like(bits)  # Crossover moves bits between mates, and makes none.
    ends = np.zeros_like(starts)
    own_cuts = mate_cuts = (0, 0)
    for member in range(len(controls)):
        mate = min(member ^ 1, len(controls) - 1)
        own, other = (
            bits[starts[member] : starts[member + 1]],
            bits[starts[mate] : starts[mate + 1]],
        )
        if member % 2:
            own_cuts, mate_cuts = mate_cuts, own_cuts
        elif mate != member and uniform(stream) < rates.crossover:
            own_cuts, mate_cuts = choose_cuts(len(own), len(other), width, stream)
            if rates.adaptive:
                _cross_controls(controls[member], controls[mate], stream)
        else:
            own_cuts = mate_cuts = (0, 0)
        length = splice(own, own_cuts, other, mate_cuts, children[ends[member] :])
        ends[member + 1] = ends[member] + min(length, max_bits)
        child = children[ends[member] : ends[member + 1]]
        if rates.adaptive:
            flip_bits(controls[member], rates.mutation, stream)
        flip_bits(child, rates.mutation, stream)
        if controls[member, 0] and uniform(stream) < rates.add_alternative:
            add_alternative(child, edges, width, stream)
        if controls[member, 1] and uniform(stream) < rates.drop_condition:
            drop_condition(child, edges, width, rates.drop_above, stream)
    return children[: ends[-1]], ends


@step
def _cross_controls(first: Bits, second: Bits, stream: Stream) -> None:
    for control in range(len(first)):
        if uniform(stream) < 0.5:
            first[control], second[control] = second[control], first[control]


@kernel
def count_matching_cuts(cuts: Cuts, length: int, width: int) -> int:
    """In how many ways a mate of `length` bits can be cut at the same offsets within a rule."""
    choices = max(0, length // width - (cuts[0] % width > cuts[1] % width))
    return choices * (choices + 1) // 2


@kernel
def matching_cut(cuts: Cuts, width: int, index: int) -> Cuts:
    """One of those ways. They are numbered by the rule of the second cut, then of the first."""
    left, right = cuts[0] % width, cuts[1] % width
    last_rule = 0
    while index > last_rule:
        last_rule += 1
        index -= last_rule
    return index * width + left, (last_rule + (left > right)) * width + right


@kernel
def choose_cuts(first: int, second: int, width: int, stream: Stream) -> tuple[Cuts, Cuts]:
    """Cuts for two parents of these lengths. If the second has none to match, nothing is cut."""
    one, other = below(stream, first), below(stream, first)
    cuts = min(one, other), max(one, other)
    choices = count_matching_cuts(cuts, second, width)
    if first == 0 or choices == 0:
        return (0, 0), (0, 0)
    return cuts, matching_cut(cuts, width, below(stream, choices))


@kernel
def splice(host: Bits, host_cuts: Cuts, donor: Bits, donor_cuts: Cuts, child: Bits) -> int:
    """Write the host, with the donor's middle in place of its own. Return the child's length."""
    length = 0
    for part in (host[: host_cuts[0]], donor[donor_cuts[0] : donor_cuts[1]], host[host_cuts[1] :]):
        target = child[length:]
        for place in range(len(part)):
            target[place] = part[place]
        length += len(part)
    return length


@kernel
def flip_bits(bits: Bits, probability: float, stream: Stream) -> None:
    """Flip each bit with a probability, by drawing the gaps between flips."""
    place = -1.0
    while probability > 0:
        place += 1 + np.floor(math.log(1 - uniform(stream)) / math.log1p(-probability))
        if place >= len(bits):
            return
        bits[int(place)] ^= 1


@kernel
def add_alternative(bits: Bits, edges: Integers, width: int, stream: Stream) -> None:
    """Turn one 0 of one attribute into 1."""
    condition = _random_condition(bits, edges, width, -1.0, stream)
    while len(condition):
        value = below(stream, len(condition))
        if not condition[value]:
            condition[value] = 1
            return


@kernel
def drop_condition(bits: Bits, edges: Integers, width: int, above: float, stream: Stream) -> None:
    """Turn all the bits of one attribute into 1, if more than the share `above` of them are."""
    condition = _random_condition(bits, edges, width, above, stream)
    for value in range(len(condition)):
        condition[value] = 1


@step
def _random_condition(
    bits: Bits, edges: Integers, width: int, above: float, stream: Stream
) -> Bits:
    """A view of an attribute with more than the share `above` of its bits set, but not all."""
    start = stop = seen = 0
    for rule in range(0, len(bits), width):
        for attribute in range(len(edges) - 1):
            first, last = rule + edges[attribute], rule + edges[attribute + 1]
            ones = 0
            for place in range(first, last):
                ones += bits[place]
            if above * (last - first) < ones < last - first:
                seen += 1
                if below(stream, seen) == 0:
                    start, stop = first, last
    return bits[start:stop]
