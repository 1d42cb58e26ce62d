"""The local search for a list that estimates chances.

It lowers the bits that code the classes + price × the bits that describe the rules. A rule is
edited as a cluster is in k-means: with the chances fixed, each example gains a known amount by
joining it, and the best condition follows from sums. The exact saving decides what is kept.
"""

import math
from typing import NamedTuple

import numpy as np

from evosearch.jit import int64, kernel, lean_step
from evosearch.streams import Stream, below, new_stream, uniform
from gabil.kernels.chances import (
    Labelled,
    Mixes,
    chance,
    entropy,
    first_against_direction,
    fit_strength,
    new_mixes,
    recount,
    saving,
    total,
    words_of,
)
from gabil.kernels.conditions import Costs
from gabil.kernels.drafts import (
    UNSETTLED,
    Draft,
    count_conditions,
    insert,
    new_draft,
    read_spare,
    remove,
    write_rules,
)
from gabil.kernels.editing import MAX_EXTRA_DENSITY, REQUIRED, best_edit, rule_cost
from gabil.kernels.hypotheses import Bits, Floats, Integers
from gabil.kernels.matching import NO_ROW, Examples, Rows, free_mask, lowest_bit, match, random_row
from gabil.kernels.plans import FINAL_SWEEPS, SWEEPS_IN_BUDGET, Outcome, Plan

_TOP = int64(0)
_MAX_STEPS = 16
# A growing rule aims to raise the log odds of its seed's class by an amount in this range.
_LEAST_AIM, _MOST_AIM = 0.5, 3.0
# The share of new rules that start from the conditions of the rule that they take examples from.
_SPLIT_SHARE = 0.3


class _Workspace(NamedTuple):
    """Working space for editing a rule.

    Attributes:
        near: The examples that fail just one of its conditions.
        passing: Spare.
        by_cell: At [place, class], the bits that such a row saves by joining the rule.
        gains: For each value, those savings summed over the examples that it would let in.
        best: The best masks so far.
        tested: The attributes that the rule tests.
        scans: One number: how many times all the edits of a rule have been scored.
        stream: Random numbers.
    """

    near: Rows
    passing: Rows
    by_cell: Floats
    gains: Floats
    best: Integers
    tested: Integers
    scans: Integers
    stream: Stream


class _Job(NamedTuple):
    examples: Examples
    data: Labelled
    costs: Costs
    plan: Plan
    draft: Draft
    mixes: Mixes
    work: _Workspace


@kernel
def reduce_log_loss(
    examples: Examples,
    data: Labelled,
    costs: Costs,
    rules: Bits,
    donors: Bits,
    plan: Plan,
    seed: int,
) -> Outcome:
    """Carry out a plan on one hypothesis. `donors` are the rules that it may copy."""
    n_classes = len(examples.classes)
    sets = np.empty((2, len(examples.everyone)), np.int64)
    masks = np.empty((2, len(examples.edges) - 1), np.int64)
    by_cell, gains = np.empty((1, plan.max_rules + 2, n_classes))[0], np.empty(examples.edges[-1])
    scans, stream = np.zeros((1, 1), np.int64)[0], new_stream(seed, 0)
    work = _Workspace(sets[0], sets[1], by_cell, gains, masks[0], masks[1], scans, stream)
    draft, mixes = new_draft(examples, plan.max_rules), new_mixes(plan.max_rules, n_classes)
    data_bits = _carry_out(_Job(examples, data, costs, plan, draft, mixes, work), rules, donors)
    improved, model_bits = write_rules(examples, draft, rules.shape[1])
    size, loss = count_conditions(draft), entropy(draft, mixes)
    return Outcome(improved, size, model_bits, loss, data_bits, scans[0])


@lean_step
def _carry_out(job: _Job, rules: Bits, donors: Bits) -> float:
    plan, draft, work = job.plan, job.draft, job.work
    for rule in range(min(len(rules), plan.max_rules)):
        read_spare(job.examples, job.costs, draft, rules[rule], work.near, work.passing)
        insert(draft, draft.length[0])
    for _ in range(min(plan.deletions, draft.length[0])):
        remove(draft, below(work.stream, draft.length[0]))
    _recount(job, _TOP)
    if not plan.max_work:
        return fit_strength(job.data, draft, job.mixes)
    for _ in range(plan.guards):
        if work.scans[0] < plan.max_work // 2 and draft.length[0] < plan.max_rules:
            _add_rule(job, np.bool_(True))
    if draft.length[0]:
        fit_strength(job.data, draft, job.mixes)
    _enforce_limits(job)
    _sweep(job)
    for _ in range(plan.copies if len(donors) else 0):
        donor = donors[below(work.stream, len(donors))]
        read_spare(job.examples, job.costs, draft, donor, work.near, work.passing)
        _adopt_spare(job)
    failures = 0
    while failures < plan.patience and work.scans[0] < plan.max_work:
        failures += not _add_rule(job, np.bool_(False))
    for _ in range(FINAL_SWEEPS):
        fit_strength(job.data, draft, job.mixes)
        if not _sweep(job):
            break
    _enforce_limits(job)
    for place in range(draft.length[0]):
        slot, counts = draft.slots[place], job.mixes.counts[place]
        for label in range(len(counts)):
            if counts[label] > counts[draft.labels[slot]]:
                draft.labels[slot] = label
    return fit_strength(job.data, draft, job.mixes)


@lean_step
def _recount(job: _Job, start: int) -> None:
    recount(job.examples, job.data, job.draft, job.mixes, start)


@lean_step
def _net_saving(job: _Job, first: int, last: int) -> tuple[int, float]:
    """The spare rule's best place in a range, and what it saves there less its own price."""
    draft, price = job.draft, job.plan.price
    slot = draft.slots[draft.length[0]]
    cover = draft.covers[slot]
    place, saved = saving(job.examples, job.data, draft, job.mixes, cover, price, first, last)
    return place, saved - price * draft.bits[slot]


@lean_step
def _sweep(job: _Job) -> bool:
    """Take each rule out, edit it if its worth has changed, and put it back where it pays best."""
    draft, changed = job.draft, False
    share_edited = job.plan.max_work / (SWEEPS_IN_BUDGET * draft.length[0])
    for place in range(draft.length[0] - 1, -1, -1):
        if place >= draft.length[0]:
            continue
        slot = draft.slots[place]
        remove(draft, place)
        _recount(job, place)
        worth = _net_saving(job, place, place)[1]
        if int(worth) != draft.settled[slot] and uniform(job.work.stream) < share_edited:
            edited = _edit_spare(job, place, NO_ROW)
            draft.settled[slot] = int(edited)
            changed |= edited > worth
        changed |= not _adopt_spare(job)
    return changed


@lean_step
def _adopt_spare(job: _Job) -> bool:
    """Insert the spare rule where it saves most, if it pays there and breaks no limit."""
    draft = job.draft
    slot = draft.slots[draft.length[0]]
    place, worth = _net_saving(job, _TOP, draft.length[0])
    if worth <= 0 or not draft.sizes[slot]:
        return False
    insert(draft, place)
    _recount(job, place)
    if first_against_direction(job.data, job.costs.n_bins, draft, job.mixes) >= 0:
        remove(draft, place)
        _recount(job, place)
        return False
    return not _enforce_limits(job)


@lean_step
def _enforce_limits(job: _Job) -> bool:
    """Delete rules until the list is within the user's limits. Return whether any had to go."""
    draft, plan, deleted = job.draft, job.plan, False
    while draft.length[0]:
        place = first_against_direction(job.data, job.costs.n_bins, draft, job.mixes)
        for each in range(draft.length[0] + 1):
            if 0 < total(job.mixes.counts[each]) < job.data.min_evidence:
                place = min(each, draft.length[0] - 1)
        if draft.length[0] > plan.max_rules or count_conditions(draft) > plan.max_conditions:
            place = _weakest(job)
        if place < 0:
            break
        remove(draft, place)
        _recount(job, place)
        deleted = True
    return deleted


@lean_step
def _weakest(job: _Job) -> int:
    """The place of the rule that saves least: for each condition, if those are what is short."""
    draft, weakest, least = job.draft, 0, np.inf
    too_many_rules = draft.length[0] > job.plan.max_rules
    for place in range(draft.length[0]):
        share = 1 if too_many_rules else max(1, draft.sizes[draft.slots[place]])
        remove(draft, place)
        _recount(job, max(place - 1, 0))
        worth = _net_saving(job, place, place)[1] / share
        insert(draft, place)
        if worth < least:
            weakest, least = place, worth
    _recount(job, _TOP)
    return weakest


@lean_step
def _add_rule(job: _Job, guard: np.bool_) -> bool:
    """Grow a rule around an example that the list did not expect. Return whether it was kept."""
    examples, draft, work = job.examples, job.draft, job.work
    place, label = _surprising_cell(job)
    for word in range(len(work.near)):
        decided = draft.waiting[place, word] & ~draft.waiting[place + 1, word]
        work.near[word] = decided & examples.classes[label, word]
    seed = random_row(work.near, work.stream)
    if seed == NO_ROW:
        return False
    slot = draft.slots[draft.length[0]]
    split = place < draft.length[0] and uniform(work.stream) < _SPLIT_SHARE
    for attribute in range(draft.masks.shape[1]):
        free = free_mask(examples.edges, attribute)
        draft.masks[slot, attribute] = draft.masks[draft.slots[place], attribute] if split else free
    draft.labels[slot], draft.settled[slot] = label, UNSETTLED
    _edit_spare(job, place, seed)
    if guard and draft.sizes[slot]:
        insert(draft, place)
        _recount(job, place)
        return True
    _edit_spare(job, place, NO_ROW)
    return _adopt_spare(job)


@lean_step
def _surprising_cell(job: _Job) -> tuple[int, int]:
    """A place and a class, drawn by the number of examples that would be guessed wrong there."""
    seen, found = 0.0, (0, 0)
    for place in range(job.draft.length[0] + 1):
        counts = job.mixes.counts[place]
        size = total(counts)
        for label in range(len(counts)):
            if counts[label]:
                weight = counts[label] * (1 - counts[label] / size)
                seen += weight
                if uniform(job.work.stream) * seen < weight:
                    found = place, label
    return found


@lean_step
def _edit_spare(job: _Job, place: int, seed: int) -> float:
    """Edit the spare rule for a place, keep the best form that it takes, and return its worth.

    With a `seed`, an example of its class, the rule only narrows around it.
    """
    draft, work, plan = job.draft, job.work, job.plan
    slot = draft.slots[draft.length[0]]
    masks, cover = draft.masks[slot], draft.covers[slot]
    label = draft.labels[slot]
    room = plan.max_conditions - (0 if seed != NO_ROW else count_conditions(draft))
    aim = math.exp(_LEAST_AIM + (_MOST_AIM - _LEAST_AIM) * uniform(work.stream))
    density = 1 + MAX_EXTRA_DENSITY * uniform(work.stream)
    best = -np.inf
    for steps in range(_MAX_STEPS):
        size = match(job.examples, masks, cover, work.near, work.passing)
        draft.bits[slot] = rule_cost(job.examples.edges, job.costs, masks)
        worth = _net_saving(job, place, place)[1]
        if worth > best or steps == 0:
            best = worth if steps or seed == NO_ROW else -np.inf
            for attribute in range(len(masks)):
                work.best[attribute] = masks[attribute]
        elif seed == NO_ROW:
            break
        if seed == NO_ROW:
            _gains_of_joining(job, place)
        elif _gains_of_growing(job, place, label, aim, density) < plan.price * draft.bits[slot]:
            break
        _sum_gains(job, place, masks, cover)
        attribute, mask = best_edit(
            job.examples, job.costs, work.gains, masks, plan.price, size < room, seed, work.stream
        )
        if attribute < 0:
            break
        masks[attribute] = mask
    for attribute in range(len(masks)):
        masks[attribute] = work.best[attribute]
    draft.sizes[slot] = match(job.examples, masks, cover, work.near, work.passing)
    draft.bits[slot] = rule_cost(job.examples.edges, job.costs, masks)
    return best


@lean_step
def _gains_of_joining(job: _Job, first: int) -> None:
    """Fill `by_cell` from the chances of the spare rule, and of what it leaves to later rules."""
    data, mixes = job.data, job.mixes
    n_caught = total(mixes.caught)
    for place in range(first, job.draft.length[0] + 1):
        left = mixes.left[place]
        n_left = total(left)
        for label in range(len(left)):
            if mixes.counts[place, label]:
                own = chance(data, mixes.caught, n_caught, label)
                ratio = own / chance(data, left, n_left, label)
                job.work.by_cell[place, label] = math.log2(ratio)


@lean_step
def _gains_of_growing(job: _Job, first: int, own: int, aim: float, density: float) -> float:
    """Fill `by_cell` for a rule whose odds of the class `own` were `aim` times what they are.

    Losses are scaled so that the rule gains only where wins are `density` times as dense as now.
    Returns the most that the rule could save by narrowing further.
    """
    data, mixes, by_cell = job.data, job.mixes, job.work.by_cell
    n_caught = total(mixes.caught)
    scale = 1 / (1 + (aim - 1) * chance(data, mixes.caught, n_caught, own))
    won = lost = most = 0.0
    for place in range(first, job.draft.length[0] + 1):
        counts = mixes.counts[place]
        size = total(counts)
        for label in range(len(counts)):
            if counts[label]:
                aimed = scale * chance(data, mixes.caught, n_caught, label)
                present = chance(data, counts, size, label)
                gain = math.log2(aimed * (aim if label == own else 1) / present)
                by_cell[place, label] = gain
                won += mixes.taken[place, label] * max(gain, 0.0)
                lost -= mixes.taken[place, label] * min(gain, 0.0)
                if label == own:
                    most -= mixes.taken[place, label] * math.log2(present)
    if mixes.caught[own] == n_caught or lost == 0:
        return -np.inf
    for place in range(first, job.draft.length[0] + 1):
        for label in range(len(mixes.caught)):
            if by_cell[place, label] < 0:
                by_cell[place, label] *= density * won / lost
    return most


@lean_step
def _sum_gains(job: _Job, first: int, masks: Integers, cover: Rows) -> None:
    """Fill `gains` from `by_cell`, for the examples that reach the place `first`."""
    examples, data, draft, work = job.examples, job.data, job.draft, job.work
    gains, edges = work.gains, examples.edges
    work.scans[0] += 1
    for value in range(len(gains)):
        gains[value] = 0
    n_tested = 0
    for attribute in range(len(masks)):
        if masks[attribute] != free_mask(edges, attribute):
            work.tested[n_tested] = attribute
            n_tested += 1
    for place in range(first, draft.length[0] + 1):
        for label in range(len(examples.classes)):
            start, stop = words_of(data, label)
            gain = work.by_cell[place, label] * data.units[label]
            for word in range(start, stop if job.mixes.counts[place, label] else start):
                cell = draft.waiting[place, word] & ~draft.waiting[place + 1, word]
                cell &= examples.classes[label, word]
                inside, near = cell & cover[word], cell & work.near[word]
                while inside:
                    values = data.values[64 * word + lowest_bit(inside)]
                    for attribute in range(len(values)):
                        gains[values[attribute]] += gain
                    inside &= inside - 1
                while near:
                    values = data.values[64 * word + lowest_bit(near)]
                    for each in range(n_tested):
                        attribute = work.tested[each]
                        barred = ~masks[attribute] >> (values[attribute] - edges[attribute]) & 1
                        gains[values[attribute]] += gain * barred
                    near &= near - 1
    # A rule that raises the chance may only bar the low end of a rising attribute, and so on.
    last = len(examples.classes) - 1
    raises = work.by_cell[draft.length[0], last] > work.by_cell[draft.length[0], 0]
    for attribute in range(len(masks)):
        if data.directions[attribute]:
            top = (data.directions[attribute] > 0) == raises
            gains[edges[attribute] + top * (job.costs.n_bins[attribute] - 1)] += REQUIRED
