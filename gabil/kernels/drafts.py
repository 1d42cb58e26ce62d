"""A rule list while it is being edited, and what each of its rules is worth."""

import math
from typing import NamedTuple

import numpy as np

from evosearch.bits import popcount
from evosearch.jit import lean_step, step
from gabil.kernels.conditions import Costs, fill_holes
from gabil.kernels.editing import rule_cost
from gabil.kernels.hypotheses import Bits, Floats, Integers
from gabil.kernels.matching import Examples, Rows, count_both, match, read_rule, write_rule

UNSETTLED = -(2**62)


class Draft(NamedTuple):
    """Rules lie in slots, so that moving one copies nothing. A place is a position in the list.

    Attributes:
        length: One number: how many rules there are.
        default: One number: the default class.
        slots: The slot at each place. The one after the last rule is spare, for a new rule.
        masks: By slot, the rule.
        labels: By slot, its class.
        sizes: By slot, its number of conditions.
        bits: By slot, the length of its description.
        settled: By slot, its gain when it was last edited.
        covers: By slot, the examples that it matches.
        waiting: By place, the examples that no earlier rule matches. After the default, none.
        right: By place, the examples that the list would get right if it started there.
    """

    length: Integers
    default: Integers
    slots: Integers
    masks: Integers
    labels: Integers
    sizes: Integers
    bits: Floats
    settled: Integers
    covers: Rows
    waiting: Rows
    right: Rows


@step
def new_draft(examples: Examples, max_rules: int) -> Draft:
    places, words = max_rules + 2, len(examples.everyone)
    numbers = np.zeros((5, places), np.int64)
    sets = np.empty((3, places, words), np.int64)
    masks = np.empty((places, len(examples.edges) - 1), np.int64)
    for place in range(places):
        numbers[1, place] = place
    return Draft(
        numbers[0][:1],
        numbers[0][1:2],
        numbers[1],
        masks,
        numbers[2],
        numbers[3],
        np.empty(places),
        numbers[4],
        sets[0],
        sets[1],
        sets[2],
    )


@lean_step
def insert(draft: Draft, place: int) -> None:
    """Put the rule in the spare slot into the list."""
    slots = draft.slots
    for later in range(draft.length[0], place, -1):
        slots[later], slots[later - 1] = slots[later - 1], slots[later]
    draft.length[0] += 1


@lean_step
def remove(draft: Draft, place: int) -> None:
    """Take a rule out of the list, and leave it in the spare slot."""
    slots = draft.slots
    draft.length[0] -= 1
    for later in range(place, draft.length[0]):
        slots[later], slots[later + 1] = slots[later + 1], slots[later]


@lean_step
def count_conditions(draft: Draft) -> int:
    total = 0
    for place in range(draft.length[0]):
        total += draft.sizes[draft.slots[place]]
    return total


@lean_step
def read_spare(
    examples: Examples, costs: Costs, draft: Draft, bits: Bits, near: Rows, passing: Rows
) -> None:
    """Put a rule's bits in the spare slot. `near` and `passing` are working space."""
    slot = draft.slots[draft.length[0]]
    masks = draft.masks[slot]
    draft.labels[slot] = read_rule(examples, bits, masks)
    for attribute in range(len(masks)):
        masks[attribute] = fill_holes(masks[attribute], costs.n_bins[attribute])
    draft.sizes[slot] = match(examples, masks, draft.covers[slot], near, passing)
    draft.bits[slot] = rule_cost(examples.edges, costs, masks)
    draft.settled[slot] = UNSETTLED


@step
def write_rules(examples: Examples, draft: Draft, width: int) -> tuple[Bits, float]:
    """The list as GABIL's bits, and the length of its description."""
    rules = np.empty((draft.length[0], width), np.uint8)
    model_bits = 0.0
    for place in range(len(rules)):
        slot = draft.slots[place]
        write_rule(examples.edges, draft.masks[slot], draft.labels[slot], rules[place])
        model_bits += draft.bits[slot]
    return rules, model_bits


@lean_step
def trace_waiting(examples: Examples, draft: Draft) -> None:
    """Bring `waiting` up to date."""
    waiting = draft.waiting
    for word in range(len(examples.everyone)):
        waiting[0, word], waiting[draft.length[0] + 1, word] = examples.everyone[word], 0
    for place in range(draft.length[0]):
        cover, before, after = draft.covers[draft.slots[place]], waiting[place], waiting[place + 1]
        for word in range(len(cover)):
            after[word] = before[word] & ~cover[word]


@lean_step
def trace(examples: Examples, draft: Draft) -> None:
    """Bring `waiting` and `right` up to date."""
    trace_waiting(examples, draft)
    length = draft.length[0]
    for word in range(len(examples.everyone)):
        draft.right[length, word] = examples.classes[draft.default[0], word]
    for place in range(length - 1, -1, -1):
        trace_right(examples, draft, place)


@lean_step
def choose_default(examples: Examples, draft: Draft) -> bool:
    """Make the commonest class that no rule matches the default. Return whether it changed."""
    left, old = draft.waiting[draft.length[0]], draft.default[0]
    most = count_both(left, examples.classes[old])
    for label in range(len(examples.classes)):
        count = count_both(left, examples.classes[label])
        if count > most:
            most, draft.default[0] = count, label
    if draft.default[0] != old:
        trace(examples, draft)
    return draft.default[0] != old


@lean_step
def trace_right(examples: Examples, draft: Draft, place: int) -> None:
    slot = draft.slots[place]
    cover, own = draft.covers[slot], examples.classes[draft.labels[slot]]
    here, after = draft.right[place], draft.right[place + 1]
    for word in range(len(cover)):
        here[word] = cover[word] & own[word] | ~cover[word] & after[word]


@lean_step
def gain(cover: Rows, own: Rows, waiting: Rows, right: Rows) -> int:
    """How many more examples are right with a rule of class `own` than with what follows it."""
    total = 0
    for word in range(len(cover)):
        caught = cover[word] & waiting[word]
        total += popcount(caught & own[word]) - popcount(caught & right[word])
    return total


@step
def describe_errors(examples: Examples, draft: Draft) -> tuple[int, float]:
    """Count the errors, and the bits that pick them out of the examples given each class.

    Coding them rule by rule would reward rules that sort examples without changing their class.
    """
    length = draft.length[0]
    given, right = np.zeros((2, len(examples.classes)), np.int64)
    later = later_right = 0
    for place in range(length, -1, -1):
        label = draft.default[0] if place == length else draft.labels[draft.slots[place]]
        waiting = draft.waiting[place]
        here, here_right = count_both(waiting, waiting), count_both(waiting, draft.right[0])
        given[label] += here - later
        right[label] += here_right - later_right
        later, later_right = here, here_right
    nats = 0.0
    for label in range(len(given)):
        nats += math.lgamma(given[label] + 1) - math.lgamma(right[label] + 1)
        nats -= math.lgamma(given[label] - right[label] + 1)
    return later - later_right, nats / math.log(2)
