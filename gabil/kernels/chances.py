"""The mix of classes under each rule of a draft, and the bits that it takes to code them.

Each rule's chances have a Dirichlet prior around the base rates, and are integrated out. So a rule
pays for its chances as well as for its conditions.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.bits import popcount
from evosearch.jit import lean_step, step
from gabil.kernels.drafts import Draft, trace_waiting
from gabil.kernels.hypotheses import Floats, Integers
from gabil.kernels.matching import Examples, Rows

STRENGTHS = (0.05, 1.0, 4.0, 16.0)
"""The prior's weights to choose from, in rows: from pure rules to rules that differ little."""
_TOO_FEW = 1e9  # The bits charged for a rule with fewer examples than the user allows.


class Labelled(NamedTuple):
    """The examples one by one, sorted by class, and the user's limits on rules.

    Attributes:
        values: At [example, attribute], its value, numbered as the bits of a rule are.
        class_starts: Each class's first example, and then the number of examples.
        base_rates: Each class's share of the evidence.
        units: For each class, the evidence in one of its examples, in rows.
        min_evidence: The least that a rule may decide.
        directions: For each attribute, 1 or -1 if the last class's chance may only rise or fall
            with it, or else 0.
    """

    values: NDArray[np.uint16]
    class_starts: Integers
    base_rates: Floats
    units: Floats
    min_evidence: float
    directions: Integers


class Mixes(NamedTuple):
    """Evidence at [place, class]. The place after the last rule is the default's.

    Attributes:
        counts: The examples that the rule decides.
        bits: By place, the bits that code their classes.
        taken: Those of them that a rule from outside the list matches.
        left: The others.
        caught: By class, the sum of `taken` from some place on.
        strength: One number: the prior's weight.
    """

    counts: Floats
    bits: Floats
    taken: Floats
    left: Floats
    caught: Floats
    strength: Floats


@step
def new_mixes(max_rules: int, n_classes: int) -> Mixes:
    tables = np.empty((3, max_rules + 2, n_classes))
    strength = np.empty(1)
    strength[0] = STRENGTHS[1]
    bits, caught = np.empty(max_rules + 2), np.empty(n_classes)
    return Mixes(tables[0], bits, tables[1], tables[2], caught, strength)


@lean_step
def total(counts: Floats) -> float:
    result = 0.0
    for count in counts:
        result += count
    return result


@lean_step
def code_length(data: Labelled, counts: Floats, strength: float) -> float:
    """The bits that give the classes of one rule's examples: the Dirichlet-multinomial code."""
    size = total(counts)
    if size == 0:
        return 0.0
    nats = math.lgamma(size + strength) - math.lgamma(strength)
    for label in range(len(counts)):
        if counts[label]:
            prior = strength * data.base_rates[label]
            nats -= math.lgamma(counts[label] + prior) - math.lgamma(prior)
    return nats / math.log(2) + (_TOO_FEW if size < data.min_evidence else 0.0)


@lean_step
def chance(data: Labelled, counts: Floats, size: float, label: int) -> float:
    """A class's chance among `size` examples, smoothed with one row at the base rates."""
    return float((counts[label] + data.base_rates[label]) / (size + 1))


@lean_step
def words_of(data: Labelled, label: int) -> tuple[int, int]:
    """The range of the words that hold a class's examples."""
    return data.class_starts[label] >> 6, (data.class_starts[label + 1] + 63) >> 6


@lean_step
def _count(
    examples: Examples, data: Labelled, draft: Draft, place: int, among: Rows, counts: Floats
) -> None:
    for label in range(len(counts)):
        first, last = words_of(data, label)
        own, chosen = examples.classes[label, first:last], among[first:last]
        before, after = draft.waiting[place, first:last], draft.waiting[place + 1, first:last]
        count = 0
        for word in range(len(own)):
            count += popcount(own[word] & chosen[word] & before[word] & ~after[word])
        counts[label] = count * data.units[label]


@lean_step
def recount(examples: Examples, data: Labelled, draft: Draft, mixes: Mixes, start: int) -> None:
    """Bring `counts` and `bits` up to date, after a change to the list at the place `start`."""
    trace_waiting(examples, draft)
    for place in range(start, draft.length[0] + 1):
        _count(examples, data, draft, place, examples.everyone, mixes.counts[place])
        mixes.bits[place] = code_length(data, mixes.counts[place], mixes.strength[0])


@lean_step
def fit_strength(data: Labelled, draft: Draft, mixes: Mixes) -> float:
    """Take the prior under which the classes have the shortest code, and return its length."""
    least = np.inf
    for strength in STRENGTHS:
        bits = 0.0
        for place in range(draft.length[0] + 1):
            bits += code_length(data, mixes.counts[place], strength)
        if bits < least:
            least, mixes.strength[0] = bits, strength
    for place in range(draft.length[0] + 1):
        mixes.bits[place] = code_length(data, mixes.counts[place], mixes.strength[0])
    return least


@lean_step
def entropy(draft: Draft, mixes: Mixes) -> float:
    """The bits that would code the classes if each rule's chances were known: 0 if all are pure."""
    bits = 0.0
    for place in range(draft.length[0] + 1):
        size = total(mixes.counts[place])
        for count in mixes.counts[place]:
            bits += count * math.log2(size / count) if count else 0.0
    return bits


@lean_step
def saving(
    examples: Examples,
    data: Labelled,
    draft: Draft,
    mixes: Mixes,
    cover: Rows,
    price: float,
    first: int,
    last: int,
) -> tuple[int, float]:
    """The best place from `first` to `last` for a rule with this cover, and the bits saved there.

    Wherever it stands, it takes the same examples from each later rule, so one pass tries all the
    places. This leaves `taken`, `left` and `caught` as they are for the place `first`.
    """
    best_place, best, freed = first, -np.inf, 0.0
    for label in range(len(mixes.caught)):
        mixes.caught[label] = 0
    for place in range(draft.length[0], first - 1, -1):
        taken, left = mixes.taken[place], mixes.left[place]
        _count(examples, data, draft, place, cover, taken)
        for label in range(len(taken)):
            left[label] = mixes.counts[place, label] - taken[label]
            mixes.caught[label] += taken[label]
        if total(taken):
            freed += mixes.bits[place] - code_length(data, left, mixes.strength[0])
            if place < draft.length[0] and not total(left):  # That rule can then be deleted.
                freed += price * draft.bits[draft.slots[place]]
        if place <= last:
            saved = freed - code_length(data, mixes.caught, mixes.strength[0])
            if saved > best:
                best_place, best = place, saved
    return best_place, best


@lean_step
def first_against_direction(data: Labelled, n_bins: Integers, draft: Draft, mixes: Mixes) -> int:
    """The place of a rule that breaks a monotonic constraint, or -1.

    A rule that a rising value can enter must have the highest chance from there on, and one that
    it can leave the lowest. A falling direction swaps the two.
    """
    lowest, highest = np.inf, -np.inf
    for place in range(draft.length[0], -1, -1):
        counts = mixes.counts[place]
        own = chance(data, counts, total(counts), len(counts) - 1)
        for attribute in range(len(n_bins) if place < draft.length[0] else 0):
            if data.directions[attribute]:
                mask = draft.masks[draft.slots[place], attribute]
                bottom, top = mask & 1, mask >> (n_bins[attribute] - 1) & 1
                if data.directions[attribute] < 0:
                    bottom, top = top, bottom
                tests_order = mask & ~(-1 << n_bins[attribute]) != 0
                if tests_order and ((not bottom and own < highest) or (not top and own > lowest)):
                    return place
        lowest, highest = min(lowest, own), max(highest, own)
    return -1
