"""Local edits of one rule, judged by the examples that it would put right and put wrong."""

from typing import NamedTuple

from evosearch.bits import popcount
from evosearch.jit import lean_step
from evosearch.streams import Stream
from gabil.kernels.conditions import Costs
from gabil.kernels.editing import best_edit
from gabil.kernels.hypotheses import Floats, Integers
from gabil.kernels.matching import NO_ROW, Examples, Rows, count_both, free_mask, lowest_bit, match

_MAX_STEPS = 24


class Workspace(NamedTuple):
    """Working space for editing a rule.

    Attributes:
        wins: The examples that the rule would put right by matching them.
        losses: Those that it would put wrong.
        near: Those that fail just one of its conditions.
        passing: Spare.
        won: For each value, the wins that have it and meet the conditions on other attributes.
        lost: The same for losses.
        gains: For each value, `won` less the weight of `lost`.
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
def edit(
    examples: Examples,
    costs: Costs,
    work: Workspace,
    masks: Integers,
    cover: Rows,
    price: float,
    room: int,
    seed: int,
    density: float,
    loss_weight: float,
) -> int:
    """Make a rule's best edit until none pays, and return its conditions, `room` at most.

    Given the index of a `seed` example, first grow the rule around it: narrow it towards the
    examples where wins are `density` times as dense as they now are. In the edits that follow, a
    loss weighs `loss_weight` wins.
    """
    conditions = match(examples, masks, cover, work.near, work.passing)
    for steps in range(2 * _MAX_STEPS):
        weight = loss_weight
        if seed != NO_ROW:
            won, lost = count_both(cover, work.wins), count_both(cover, work.losses)
            spent = price * (costs.rule + conditions * costs.condition)
            if lost == 0 or won < spent or steps == _MAX_STEPS:
                seed = NO_ROW
            else:
                weight = density * won / lost
        _count_values(examples, work, masks, cover)
        for value in range(len(work.gains)):
            work.gains[value] = work.won[value] - weight * work.lost[value]
        attribute, mask = best_edit(
            examples, costs, work.gains, masks, price, conditions < room, seed, work.stream
        )
        if attribute >= 0:
            masks[attribute] = mask
            conditions = match(examples, masks, cover, work.near, work.passing)
        elif seed == NO_ROW:
            break
        else:
            seed = NO_ROW
    return conditions


@lean_step
def _count_values(examples: Examples, work: Workspace, masks: Integers, cover: Rows) -> None:
    """Fill `work.won` and `work.lost`."""
    work.scans[0] += 1
    _count_covered(examples.by_word, cover, work.wins, work.won)
    _count_covered(examples.by_word, cover, work.losses, work.lost)
    for attribute in range(len(masks)):
        barred = free_mask(examples.edges, attribute) & ~masks[attribute]
        while barred:
            value = examples.edges[attribute] + lowest_bit(barred)
            earlier, later = examples.before[value], examples.before[value + 1]
            won = lost = 0
            for word in range(len(cover)):
                rows = (earlier[word] ^ later[word]) & work.near[word]
                won += popcount(rows & work.wins[word])
                lost += popcount(rows & work.losses[word])
            work.won[value], work.lost[value] = won, lost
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
