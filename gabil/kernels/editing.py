"""The best change to one condition of a rule, given what the rule gains by allowing each value."""

import numpy as np

from evosearch.jit import lean_step
from evosearch.streams import Stream, uniform
from gabil.kernels.conditions import Costs, best_interval, best_subset, mask_cost
from gabil.kernels.hypotheses import Floats, Integers
from gabil.kernels.matching import NO_ROW, Examples, free_mask

REQUIRED = 1e7
"""A gain beyond any real one, for a value that the rule must allow."""
MAX_EXTRA_DENSITY = 0.7
"""A growing rule narrows to where its wins are denser than they now are, by up to this share."""
_LEAST_RISE = 1e-6


@lean_step
def rule_cost(edges: Integers, costs: Costs, masks: Integers) -> float:
    total = costs.rule
    for attribute in range(len(masks)):
        if masks[attribute] != free_mask(edges, attribute):
            values = costs.values[edges[attribute] : edges[attribute + 1]]
            total += costs.condition + mask_cost(masks[attribute], values, costs.n_bins[attribute])
    return total


@lean_step
def best_edit(
    examples: Examples,
    costs: Costs,
    all_gains: Floats,
    masks: Integers,
    price: float,
    may_add: bool,
    seed: int,
    stream: Stream,
) -> tuple[int, int]:
    """The attribute to change, or -1, and its new mask.

    Given the index of a `seed` example, the rule is growing: the change must narrow it and keep
    the seed, even at a loss. That crosses plateaus on which no one condition helps, as in an
    exclusive or.
    """
    growing = seed != NO_ROW
    best_attribute, best_mask, best_rise = -1, 0, -np.inf if growing else _LEAST_RISE
    for attribute in range(len(masks)):
        old, free = masks[attribute], free_mask(examples.edges, attribute)
        if old == free and not may_add:
            continue
        start, stop = examples.edges[attribute], examples.edges[attribute + 1]
        gains, values = all_gains[start:stop], costs.values[start:stop]
        n_bins = costs.n_bins[attribute]
        seeds = examples.by_word[max(seed, 0) >> 6, start:]
        seed_bit = np.int64(growing) << (seed & 63)
        unconditional = 0.0
        for value in range(len(gains)):
            gains[value] += REQUIRED if seeds[value] & seed_bit else 0.0
            unconditional += gains[value]
        present = unconditional
        if old != free:
            present = -price * (costs.condition + mask_cost(old, values, n_bins))
            for value in range(len(gains)):
                present += gains[value] * (old >> value & 1)
        if n_bins:
            mask, worth = best_interval(gains, values, n_bins, price)
        else:
            mask, worth = best_subset(gains, values, price)
        worth -= price * costs.condition
        if mask == free or (worth <= unconditional and not growing):
            mask, worth = free, unconditional
        rise = worth - present
        if growing:  # Chance makes rules from one seed differ.
            rise = (rise + price * costs.condition) * (1 + uniform(stream))
        if rise > best_rise and mask and (old & ~mask or not growing):
            best_attribute, best_mask, best_rise = attribute, mask, rise
    return best_attribute, best_mask
