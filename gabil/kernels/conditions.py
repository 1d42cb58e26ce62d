"""What a condition costs to describe, and the condition that pays best on one attribute.

`gains[v]` is what a rule gains, in examples, by allowing value v. `price` is the number of
examples that one bit of description must gain.
"""

from typing import NamedTuple

from evosearch.jit import lean_step
from gabil.kernels.hypotheses import Floats, Integers


class Costs(NamedTuple):
    """Lengths of description, in bits.

    Attributes:
        values: For a category, or a number's "missing": naming it. For a number's bin: a bound
            just below it.
        n_bins: For each attribute, how many of its first values are a number's bins.
        condition: Naming an attribute.
        rule: Starting a rule, and naming its class.
    """

    values: Floats
    n_bins: Integers
    condition: float
    rule: float


@lean_step
def mask_cost(mask: int, costs: Floats, n_bins: int) -> float:
    """The bits that describe an interval, or else the shorter list: allowed values or barred."""
    allowed = barred = 0.0
    for value in range(1, n_bins):
        if (mask >> value ^ mask >> (value - 1)) & 1:
            allowed += costs[value]
    for value in range(n_bins, len(costs)):
        if mask >> value & 1:
            allowed += costs[value]
        else:
            barred += costs[value]
    return allowed if n_bins else min(allowed, barred)


@lean_step
def fill_holes(mask: int, n_bins: int) -> int:
    """Allow the bins that lie between allowed bins, which leaves one interval."""
    bins = mask & ~(-1 << n_bins)
    up_to_highest = bins
    for shift in range(6):
        up_to_highest |= up_to_highest >> (1 << shift)
    return mask | up_to_highest & (bins | -bins)


@lean_step
def best_subset(gains: Floats, costs: Floats, price: float) -> tuple[int, float]:
    """The set of categories with the most gain net of its cost, and that net gain."""
    chosen = barred = 0
    choosing = barring = 0.0
    for value in range(len(gains)):
        gain, cost = gains[value], price * costs[value]
        chosen |= int(gain > cost) << value
        choosing += max(gain - cost, 0.0)
        barred |= int(gain < -cost) << value
        barring += max(gain, -cost)
    if choosing >= barring:
        return chosen, choosing
    return ~barred & ~(-1 << len(gains)), barring


@lean_step
def best_interval(gains: Floats, costs: Floats, n_bins: int, price: float) -> tuple[int, float]:
    """The run of bins with the most gain net of its bounds' cost, and that net gain."""
    best = running = 0.0
    low = best_low = best_high = 0
    for high in range(1, n_bins + 1):
        running += gains[high - 1]
        bound = price * costs[high] if high < n_bins else 0.0
        if running - bound > best:
            best, best_low, best_high = running - bound, low, high
        if running < -bound:
            running, low = -bound, high
    mask = -1 << best_low & ~(-1 << best_high)
    if n_bins < len(gains) and gains[n_bins] > price * costs[n_bins]:
        return mask | 1 << n_bins, best + gains[n_bins] - price * costs[n_bins]
    return mask, best
