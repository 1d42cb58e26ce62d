"""Where to cut a column of numbers into bins."""

import math

import numpy as np
from numpy.typing import NDArray

from evosearch.jit import kernel, lean_step
from gabil.kernels.hypotheses import Floats, Integers

# A column with at most this many times the wanted cuts is cut between all its values.
_ALL_CUTS_FACTOR = 1.5
# However many class boundaries there are, one in so many of the even cuts stays.
_LEAST_EVEN_PART = 3


def choose_cuts(
    values: Floats, labels: Integers, n_even: int, n_boundaries: int, room: int
) -> NDArray[np.intp]:
    """Places at which to cut sorted `values`.

    Up to `n_boundaries` lie where the mix of classes changes. About `n_even` more, or fewer if
    there is no `room`, are evenly spread, since a boundary may show only once other columns are
    fixed.
    """
    places = np.flatnonzero(values[1:] != values[:-1]) + 1
    if len(places) <= _ALL_CUTS_FACTOR * n_even:
        return places
    chosen = np.zeros(len(values), np.bool_)
    _mark_class_boundaries(values, labels, labels.max() + 1, n_boundaries, chosen)
    n_even = min(n_even, max(n_even // _LEAST_EVEN_PART, room - int(np.count_nonzero(chosen))))
    # A value that fills many rows should take one bin, and leave the rest to the others.
    filled = np.minimum(np.diff(places, prepend=0), len(values) / n_even).cumsum()
    even = filled.searchsorted(np.arange(1, n_even + 1) * (filled[-1] / (n_even + 1)))
    chosen[places[even]] = True
    return np.flatnonzero(chosen)


@kernel
def _mark_class_boundaries(
    values: Floats, labels: Integers, n_classes: int, limit: int, chosen: NDArray[np.bool_]
) -> None:
    """Halve the column by entropy, again and again, while a cut saves more than naming it costs."""
    growth = np.empty(len(values))  # What n·ln(n) gains from n to n + 1.
    for n in range(len(values)):
        growth[n] = (n + 1) * math.log(n + 1) - n * math.log(max(n, 1))
    counts = np.zeros((2, n_classes), np.int64)
    spans = np.zeros((2 * limit + 1, 2), np.int64)
    spans[0, 1] = len(values)
    done, found = 0, 0
    while done <= 2 * found and found < limit:
        start, stop = spans[done, 0], spans[done, 1]
        done += 1
        cut = _best_cut(values[start:stop], labels[start:stop], growth, counts[0], counts[1])
        if cut:
            chosen[start + cut] = True
            found += 1
            spans[2 * found - 1, 0], spans[2 * found - 1, 1] = start, start + cut
            spans[2 * found, 0], spans[2 * found, 1] = start + cut, stop


@lean_step
def _best_cut(
    values: Floats, labels: Integers, growth: Floats, left: Integers, right: Integers
) -> int:
    present = 0
    for label in range(len(left)):
        left[label] = right[label] = 0
    for label in labels:
        present += right[label] == 0
        right[label] += 1
    best_cut, best, saved = 0, math.log(len(values)) + present, 0.0
    for cut in range(1, len(values)):
        label = labels[cut - 1]
        right[label] -= 1
        saved += growth[left[label]] - growth[cut - 1]
        saved -= growth[right[label]] - growth[len(values) - cut]
        left[label] += 1
        if saved > best and values[cut] != values[cut - 1]:
            best_cut, best = cut, saved
    return best_cut
