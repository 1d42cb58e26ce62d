"""The local search that each new hypothesis undergoes before it is scored.

It lowers errors + price × bits of description, by editing, adding, moving and deleting rules.
"""

from typing import NamedTuple

import numpy as np

from evosearch.jit import kernel, lean_step
from evosearch.streams import below, new_stream, uniform
from gabil.kernels.conditions import Costs, fill_holes
from gabil.kernels.drafts import (
    Draft,
    choose_default,
    count_conditions,
    describe_errors,
    gain,
    insert,
    new_draft,
    remove,
    trace,
    trace_right,
)
from gabil.kernels.editing import Bench, edit, rule_cost
from gabil.kernels.hypotheses import Bits
from gabil.kernels.matching import (
    MAX_VALUES,
    NO_ROW,
    Examples,
    Rows,
    free_mask,
    has_row,
    match,
    random_row,
    read_rule,
    write_rule,
)

_UNSETTLED = -(2**62)
_MAX_EXTRA_ZEAL = 0.7


class Plan(NamedTuple):
    """What to do to one hypothesis.

    Attributes:
        price: The errors that one bit of description is worth.
        max_rules: The limit on rules.
        max_conditions: The limit on conditions in all.
        max_scans: About how many times a rule's edits may be scored.
        default: A class to hold as the default while rules are added, or -1.
        deletions: Rules to delete at random, so that others can take their examples.
        moves: Rules to move to their best places.
        guards: Rules to add that pick out one class, whether or not they put errors right. Later
            rules can then do without the conditions that kept those examples out.
        loans: Rules of other hypotheses to try.
        patience: Stop seeding rules from errors after this many that don't pay.
        caution: How many wins a loss weighs in a new rule. Pure rules leave room for more rules.
    """

    price: float
    max_rules: int
    max_conditions: int
    max_scans: int
    default: int = -1
    deletions: int = 0
    moves: int = 0
    guards: int = 0
    loans: int = 0
    patience: int = 3
    caution: float = 1.0


class Outcome(NamedTuple):
    """An improved hypothesis.

    Attributes:
        rules: Its bits.
        errors: The examples that it gets wrong.
        conditions: Its size.
        model_bits: The length of its description.
        error_bits: The bits that say which examples those are.
        scans: The work done.
    """

    rules: Bits
    errors: int
    conditions: int
    model_bits: float
    error_bits: float
    scans: int


class _Job(NamedTuple):
    examples: Examples
    costs: Costs
    plan: Plan
    draft: Draft
    bench: Bench


@kernel
def improve(
    examples: Examples, costs: Costs, rules: Bits, lenders: Bits, plan: Plan, seed: int
) -> Outcome:
    """Carry out a plan on one hypothesis. `lenders` are the rules that it may borrow."""
    stream = new_stream(seed, 0)
    sets = np.empty((4, len(examples.everyone)), np.int64)
    counts = np.empty((2, examples.edges[-1]), np.int64)
    gains, scans = np.empty(MAX_VALUES), np.zeros((1, 1), np.int64)[0]
    bench = Bench(sets[0], sets[1], sets[2], sets[3], counts[0], counts[1], gains, scans, stream)
    draft = new_draft(examples, plan.max_rules)
    _carry_out(_Job(examples, costs, plan, draft, bench), rules, lenders)

    improved = np.empty((draft.length[0], rules.shape[1]), np.uint8)
    model_bits = 0.0
    for place in range(len(improved)):
        slot = draft.slots[place]
        write_rule(examples.edges, draft.masks[slot], draft.labels[slot], improved[place])
        model_bits += draft.bits[slot]
    errors, error_bits = describe_errors(examples, draft)
    return Outcome(improved, errors, count_conditions(draft), model_bits, error_bits, scans[0])


@lean_step
def _carry_out(job: _Job, rules: Bits, lenders: Bits) -> None:
    plan, draft, stream = job.plan, job.draft, job.bench.stream
    for rule in range(min(len(rules), plan.max_rules)):
        _read_spare(job, rules[rule])
        insert(draft, draft.length[0])
    draft.default[0] = max(plan.default, 0)
    _retrace(job)
    if plan.default < 0:
        choose_default(job.examples, draft)
    for _ in range(min(plan.deletions, draft.length[0])):
        remove(draft, below(stream, draft.length[0]))
        trace(job.examples, draft)
    for _ in range(plan.guards):
        place = draft.length[0] if len(rules) == 0 else below(stream, draft.length[0] + 1)
        if job.bench.scans[0] < plan.max_scans // 2 and _grow_spare(job, place, NO_ROW):
            insert(draft, place)
            _retrace(job)
    if len(rules) == 0 and plan.guards:
        choose_default(job.examples, draft)
    _sweep(job)
    for _ in range(min(plan.moves, draft.length[0])):
        remove(draft, below(stream, draft.length[0]))
        trace(job.examples, draft)
        _adopt_spare(job)
    for _ in range(plan.loans if len(lenders) else 0):
        _read_spare(job, lenders[below(stream, len(lenders))])
        _adopt_spare(job)
    _mend_errors(job)
    for _ in range(4):
        if not _sweep(job) | choose_default(job.examples, draft):
            break


@lean_step
def _read_spare(job: _Job, bits: Bits) -> None:
    draft, bench = job.draft, job.bench
    slot = draft.slots[draft.length[0]]
    masks = draft.masks[slot]
    draft.labels[slot] = read_rule(job.examples, bits, masks)
    for attribute in range(len(masks)):
        masks[attribute] = fill_holes(masks[attribute], job.costs.n_bins[attribute])
    draft.sizes[slot] = match(job.examples, masks, draft.covers[slot], bench.near, bench.passing)
    draft.bits[slot] = rule_cost(job.examples.edges, job.costs, masks)
    draft.settled[slot] = _UNSETTLED


@lean_step
def _edit(job: _Job, slot: int, waiting: Rows, right: Rows, room: int, seed: int) -> None:
    """Edit a rule for the examples `waiting`, of which those in `right` are right without it."""
    draft, bench = job.draft, job.bench
    own, masks = job.examples.classes[draft.labels[slot]], draft.masks[slot]
    for word in range(len(own)):
        bench.wins[word] = waiting[word] & own[word] & ~right[word]
        bench.losses[word] = waiting[word] & ~own[word] & right[word]
    zeal = 1 + _MAX_EXTRA_ZEAL * uniform(bench.stream)
    cover = draft.covers[slot]
    caution = 1.0 if seed == NO_ROW else job.plan.caution
    draft.sizes[slot] = edit(
        job.examples, job.costs, bench, masks, cover, job.plan.price, room, seed, zeal, caution
    )
    draft.bits[slot] = rule_cost(job.examples.edges, job.costs, masks)
    draft.settled[slot] = gain(cover, own, waiting, right) if caution == 1 else _UNSETTLED


@lean_step
def _sweep(job: _Job) -> bool:
    """From last to first, edit each rule whose gain has changed, and delete any that don't pay."""
    examples, plan, draft = job.examples, job.plan, job.draft
    changed = False
    spare_room = plan.max_conditions - count_conditions(draft)
    share_edited = plan.max_scans / (8 * draft.length[0])
    for place in range(draft.length[0] - 1, -1, -1):
        slot, waiting, right = draft.slots[place], draft.waiting[place], draft.right[place + 1]
        worth = gain(draft.covers[slot], examples.classes[draft.labels[slot]], waiting, right)
        if worth != draft.settled[slot] and uniform(job.bench.stream) < share_edited:
            bits, room = draft.bits[slot], draft.sizes[slot] + spare_room
            _edit(job, slot, waiting, right, room, NO_ROW)
            changed |= draft.settled[slot] != worth or draft.bits[slot] != bits
            worth, spare_room = draft.settled[slot], room - draft.sizes[slot]
        if worth > plan.price * draft.bits[slot]:
            trace_right(examples, draft, place)
        else:
            changed, spare_room = True, spare_room + draft.sizes[slot]
            remove(draft, place)
            for word in range(len(right)):
                draft.right[place, word] = right[word]
    trace(examples, draft)
    return changed


@lean_step
def _mend_errors(job: _Job) -> None:
    """Seed rules from examples that the list gets wrong, and keep those that pay."""
    draft, bench = job.draft, job.bench
    failures = 0
    while failures < job.plan.patience and bench.scans[0] < job.plan.max_scans:
        for word in range(len(bench.wins)):
            bench.wins[word] = job.examples.everyone[word] & ~draft.right[0, word]
        seed = random_row(bench.wins, bench.stream)
        if seed == NO_ROW:
            return
        place = 0
        while place < draft.length[0] and has_row(draft.waiting[place + 1], seed):
            place += 1
        _grow_spare(job, place, seed)
        length, conditions = draft.length[0], count_conditions(draft)
        _adopt_spare(job)
        failures += draft.length[0] <= length and count_conditions(draft) <= conditions


@lean_step
def _grow_spare(job: _Job, place: int, seed: int) -> bool:
    """Grow a rule for a place, to put `seed` right. With no seed, grow a guard around any example.

    Returns whether there was an example to start from.
    """
    examples, draft = job.examples, job.draft
    slot, waiting, right = draft.slots[draft.length[0]], draft.waiting[place], draft.right[place]
    guard = seed == NO_ROW
    if guard:
        seed = random_row(waiting, job.bench.stream)
        if seed == NO_ROW:
            return False
    label = 0
    while not has_row(examples.classes[label], seed):
        label += 1
    if guard:
        right = draft.right[draft.length[0] + 1]
        for word in range(len(right)):
            right[word] = ~examples.classes[label, word]
    draft.labels[slot] = label
    for attribute in range(draft.masks.shape[1]):
        draft.masks[slot, attribute] = free_mask(examples.edges, attribute)
    _edit(job, slot, waiting, right, job.plan.max_conditions, seed)
    return draft.sizes[slot] > 0


@lean_step
def _adopt_spare(job: _Job) -> None:
    """Insert the spare rule where it gains most, if it pays there."""
    draft = job.draft
    slot = draft.slots[draft.length[0]]
    own = job.examples.classes[draft.labels[slot]]
    best_place, best = -1, job.plan.price * draft.bits[slot]
    for place in range(draft.length[0] + 1):
        worth = gain(draft.covers[slot], own, draft.waiting[place], draft.right[place])
        if worth > best or (worth == best and uniform(job.bench.stream) < 0.5):
            best_place, best = place, worth
    if best_place >= 0:
        insert(draft, best_place)
        _retrace(job)


@lean_step
def _retrace(job: _Job) -> None:
    """Trace the list, and delete its least useful rules until it is within its limits."""
    examples, plan, draft = job.examples, job.plan, job.draft
    trace(examples, draft)
    while draft.length[0] > plan.max_rules or count_conditions(draft) > plan.max_conditions:
        weakest, least = 0, np.inf
        for place in range(draft.length[0]):
            slot = draft.slots[place]
            own = examples.classes[draft.labels[slot]]
            worth = gain(draft.covers[slot], own, draft.waiting[place], draft.right[place + 1])
            share = 1 if draft.length[0] > plan.max_rules else max(1, draft.sizes[slot])
            if worth / share < least:
                weakest, least = place, worth / share
        remove(draft, weakest)
        trace(examples, draft)
