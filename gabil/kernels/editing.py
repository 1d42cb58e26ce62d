"""Local edits of one rule, judged by the examples that it would put right and put wrong."""

from typing import NamedTuple

import numpy as np

from evosearch.bits import popcount
from evosearch.jit import lean_step
from evosearch.streams import Stream, uniform
from gabil.kernels.conditions import Costs, best_interval, best_subset, mask_cost
from gabil.kernels.hypotheses import Floats, Integers
from gabil.kernels.matching import NO_ROW, Examples, Rows, count_both, free_mask, lowest_bit, match

_SEED_BONUS = 1e7  # More than any count of examples.
_MAX_STEPS = 24


class Bench(NamedTuple):
    """Working space for editing a rule.

    Attributes:
        wins: The examples that the rule would put right by matching them.
        losses: Those that it would put wrong.
        near: Those that fail just one of its conditions.
        passing: Spare.
        won: For each value, the wins that have it and meet the conditions on other attributes.
        lost: The same for losses.
        gains: One attribute's `won` less `lost`.
        scans: One number: how many times all the edits of a rule have been scored.
        stream: Random numbers.
    """

    wins: Rows
    losses: Rows
    near: Rows
    passing: Rows
    won: Integers
    lost: Integers
    gains: Floats
    scans: Integers
    stream: Stream


@lean_step
def rule_cost(edges: Integers, costs: Costs, masks: Integers) -> float:
    total = costs.rule
    for attribute in range(len(masks)):
        if masks[attribute] != free_mask(edges, attribute):
            values = costs.values[edges[attribute] : edges[attribute + 1]]
            total += costs.condition + mask_cost(masks[attribute], values, costs.n_bins[attribute])
    return total


@lean_step
def edit(
    examples: Examples,
    costs: Costs,
    bench: Bench,
    masks: Integers,
    cover: Rows,
    price: float,
    room: int,
    seed: int,
    zeal: float,
    caution: float,
) -> int:
    """Make a rule's best edit until none pays, and return its conditions, `room` at most.

    Given the index of a `seed` example, first grow the rule around it: narrow it towards the
    examples where wins are `zeal` times as dense as they now are, even at a loss. That crosses
    plateaus on which no one condition helps, as in an exclusive or. In the edits
    that follow, a loss weighs `caution` wins.
    """
    conditions = match(examples, masks, cover, bench.near, bench.passing)
    for steps in range(2 * _MAX_STEPS):
        loss_weight = caution
        if seed != NO_ROW:
            won, lost = count_both(cover, bench.wins), count_both(cover, bench.losses)
            spent = price * (costs.rule + conditions * costs.condition)
            if lost == 0 or won < spent or steps == _MAX_STEPS:
                seed = NO_ROW
            else:
                loss_weight = zeal * won / lost
        _count_values(examples, bench, masks, cover)
        attribute, mask = _best_edit(
            examples, costs, bench, masks, price, conditions < room, seed, loss_weight
        )
        if attribute >= 0:
            masks[attribute] = mask
            conditions = match(examples, masks, cover, bench.near, bench.passing)
        elif seed == NO_ROW:
            break
        else:
            seed = NO_ROW
    return conditions


@lean_step
def _count_values(examples: Examples, bench: Bench, masks: Integers, cover: Rows) -> None:
    """Fill `bench.won` and `bench.lost`."""
    bench.scans[0] += 1
    _count_covered(examples.by_word, cover, bench.wins, bench.won)
    _count_covered(examples.by_word, cover, bench.losses, bench.lost)
    for attribute in range(len(masks)):
        barred = free_mask(examples.edges, attribute) & ~masks[attribute]
        while barred:
            value = examples.edges[attribute] + lowest_bit(barred)
            earlier, later = examples.before[value], examples.before[value + 1]
            won = lost = 0
            for word in range(len(cover)):
                rows = (earlier[word] ^ later[word]) & bench.near[word]
                won += popcount(rows & bench.wins[word])
                lost += popcount(rows & bench.losses[word])
            bench.won[value], bench.lost[value] = won, lost
            barred &= barred - 1


@lean_step
def _count_covered(by_word: Rows, cover: Rows, stake: Rows, counts: Integers) -> None:
    for value in range(len(counts)):
        counts[value] = 0
    for word in range(len(cover)):
        rows = cover[word] & stake[word]
        if rows:
            sets = by_word[word]
            for value in range(len(counts)):
                counts[value] += popcount(sets[value] & rows)


@lean_step
def _best_edit(
    examples: Examples,
    costs: Costs,
    bench: Bench,
    masks: Integers,
    price: float,
    may_add: bool,
    seed: int,
    loss_weight: float,
) -> tuple[int, int]:
    """The attribute to change, or -1, and its new mask."""
    growing = seed != NO_ROW
    best_attribute, best_mask, best_rise = -1, 0, -np.inf if growing else 1e-6
    for attribute in range(len(masks)):
        old, free = masks[attribute], free_mask(examples.edges, attribute)
        if old == free and not may_add:
            continue
        start, stop = examples.edges[attribute], examples.edges[attribute + 1]
        gains, won, lost = bench.gains[: stop - start], bench.won[start:], bench.lost[start:]
        values, n_bins = costs.values[start:stop], costs.n_bins[attribute]
        seeds = examples.by_word[max(seed, 0) >> 6, start:]
        seed_bit = np.int64(growing) << (seed & 63)
        unconditional = 0.0
        for value in range(len(gains)):
            gains[value] = won[value] - loss_weight * lost[value]
            gains[value] += _SEED_BONUS if seeds[value] & seed_bit else 0.0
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
            rise = (rise + price * costs.condition) * (1 + uniform(bench.stream))
        if rise > best_rise and mask and (old & ~mask or not growing):
            best_attribute, best_mask, best_rise = attribute, mask, rise
    return best_attribute, best_mask
