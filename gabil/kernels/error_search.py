"""The local search for a list with few errors.

It lowers errors + price × bits of description, by editing, adding, moving and deleting rules.
"""

from typing import NamedTuple

import numpy as np

from evosearch.jit import kernel, lean_step
from evosearch.streams import below, new_stream, uniform
from gabil.kernels.conditions import Costs
from gabil.kernels.drafts import (
    UNSETTLED,
    Draft,
    choose_default,
    count_conditions,
    describe_errors,
    gain,
    insert,
    new_draft,
    read_spare,
    remove,
    trace,
    trace_right,
    write_rules,
)
from gabil.kernels.editing import MAX_EXTRA_DENSITY, rule_cost
from gabil.kernels.error_editing import Workspace, edit
from gabil.kernels.hypotheses import Bits
from gabil.kernels.matching import NO_ROW, Examples, Rows, free_mask, has_row, random_row
from gabil.kernels.plans import FINAL_SWEEPS, SWEEPS_IN_BUDGET, Outcome, Plan


class _Job(NamedTuple):
    examples: Examples
    costs: Costs
    plan: Plan
    draft: Draft
    work: Workspace


@kernel
def reduce_errors(
    examples: Examples, costs: Costs, rules: Bits, donors: Bits, plan: Plan, seed: int
) -> Outcome:
    """Carry out a plan on one hypothesis. `donors` are the rules that it may copy."""
    stream = new_stream(seed, 0)
    sets = np.empty((4, len(examples.everyone)), np.int64)
    counts = np.empty((2, examples.edges[-1]), np.int64)
    gains, scans = np.empty(examples.edges[-1]), np.zeros((1, 1), np.int64)[0]
    work = Workspace(sets[0], sets[1], sets[2], sets[3], counts[0], counts[1], gains, scans, stream)
    draft = new_draft(examples, plan.max_rules)
    _carry_out(_Job(examples, costs, plan, draft, work), rules, donors)
    improved, model_bits = write_rules(examples, draft, rules.shape[1])
    errors, error_bits = describe_errors(examples, draft)
    size = count_conditions(draft)
    return Outcome(improved, size, model_bits, float(errors), error_bits, scans[0])


@lean_step
def _carry_out(job: _Job, rules: Bits, donors: Bits) -> None:
    plan, draft, stream = job.plan, job.draft, job.work.stream
    for rule in range(min(len(rules), plan.max_rules)):
        _read_spare(job, rules[rule])
        insert(draft, draft.length[0])
    draft.default[0] = max(plan.default, 0)
    _retrace(job)
    if plan.default < 0:
        choose_default(job.examples, draft)
    if not plan.max_work:
        return
    for _ in range(min(plan.deletions, draft.length[0])):
        remove(draft, below(stream, draft.length[0]))
        trace(job.examples, draft)
    for _ in range(plan.guards):
        place = draft.length[0] if len(rules) == 0 else below(stream, draft.length[0] + 1)
        if job.work.scans[0] < plan.max_work // 2 and _grow_spare(job, place, NO_ROW):
            insert(draft, place)
            _retrace(job)
    if len(rules) == 0 and plan.guards:
        choose_default(job.examples, draft)
    _sweep(job)
    for _ in range(min(plan.moves, draft.length[0])):
        remove(draft, below(stream, draft.length[0]))
        trace(job.examples, draft)
        _adopt_spare(job)
    for _ in range(plan.copies if len(donors) else 0):
        _read_spare(job, donors[below(stream, len(donors))])
        _adopt_spare(job)
    _mend_errors(job)
    for _ in range(FINAL_SWEEPS):
        if not _sweep(job) | choose_default(job.examples, draft):
            break


@lean_step
def _read_spare(job: _Job, bits: Bits) -> None:
    read_spare(job.examples, job.costs, job.draft, bits, job.work.near, job.work.passing)


@lean_step
def _edit(job: _Job, slot: int, waiting: Rows, right: Rows, room: int, seed: int) -> None:
    """Edit a rule for the examples `waiting`, of which those in `right` are right without it."""
    draft, work = job.draft, job.work
    own, masks = job.examples.classes[draft.labels[slot]], draft.masks[slot]
    for word in range(len(own)):
        work.wins[word] = waiting[word] & own[word] & ~right[word]
        work.losses[word] = waiting[word] & ~own[word] & right[word]
    density = 1 + MAX_EXTRA_DENSITY * uniform(work.stream)
    cover = draft.covers[slot]
    weight = 1.0 if seed == NO_ROW else job.plan.loss_weight
    draft.sizes[slot] = edit(
        job.examples, job.costs, work, masks, cover, job.plan.price, room, seed, density, weight
    )
    draft.bits[slot] = rule_cost(job.examples.edges, job.costs, masks)
    draft.settled[slot] = gain(cover, own, waiting, right) if weight == 1 else UNSETTLED


@lean_step
def _sweep(job: _Job) -> bool:
    """From last to first, edit each rule whose gain has changed, and delete any that don't pay."""
    examples, plan, draft = job.examples, job.plan, job.draft
    changed = False
    spare_room = plan.max_conditions - count_conditions(draft)
    share_edited = plan.max_work / (SWEEPS_IN_BUDGET * draft.length[0])
    for place in range(draft.length[0] - 1, -1, -1):
        slot, waiting, right = draft.slots[place], draft.waiting[place], draft.right[place + 1]
        worth = gain(draft.covers[slot], examples.classes[draft.labels[slot]], waiting, right)
        if worth != draft.settled[slot] and uniform(job.work.stream) < share_edited:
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
    draft, work = job.draft, job.work
    failures = 0
    while failures < job.plan.patience and work.scans[0] < job.plan.max_work:
        for word in range(len(work.wins)):
            work.wins[word] = job.examples.everyone[word] & ~draft.right[0, word]
        seed = random_row(work.wins, work.stream)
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
        seed = random_row(waiting, job.work.stream)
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
        if worth > best or (worth == best and uniform(job.work.stream) < 0.5):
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
