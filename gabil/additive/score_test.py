"""The best term on each attribute, by Rao's score test.

A new term would lower the loss by about g² / 2v, where g is the loss's slope along it and v the
curvature that is left once the terms in the sum are projected out. Both follow from sums over the
rows that have each value, so one pass over the rows scores every threshold, knot and set.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.jit import kernel, lean_kernel, lean_step
from gabil.additive.fitting import Fit, add_products, whiten
from gabil.additive.losses import Floats
from gabil.additive.terms import KNOT_SHARE, Attributes, Integers

Singles = NDArray[np.float32]

_LANES = 16  # A row's statistics are padded to a multiple of this, for vector instructions.
# Sums are kept in float32, so less curvature than this share of a term's own may be rounding.
_LEAST_NEW_SHARE = 1e-4
_CURVATURE, _ROWS, _FIRST_SLOPE = 0, 1, 2


class Prices(NamedTuple):
    """What a term must pay for.

    Attributes:
        bit: The nats that a bit of its description costs.
        attribute: The nats that naming an attribute costs.
        precision_weight: The weight of the nats that state its coefficients.
        prior_precision: One over the variance of a coefficient's prior.
        min_rows: The fewest rows that it may single out.
    """

    bit: float
    attribute: float
    precision_weight: float
    prior_precision: float
    min_rows: float


class Statistics(NamedTuple):
    """What each row adds to the score test of a term that is 1 there.

    Attributes:
        by_row: Its curvature; its count of rows; its slope for each output; and then its product
            with each whitened term of the sum.
        scales: For each output, its share of that curvature.
    """

    by_row: Singles
    scales: Floats


class _Search(NamedTuple):
    """The best candidates so far on one attribute, and working space.

    Attributes:
        best: For a condition and for a ramp, the nats that it would gain less its price.
        found: For each, its mask; or its low and high bins.
        sums: The statistics of the candidate at hand.
    """

    prices: Prices
    scales: Floats
    total_rows: float
    sign_needed: int
    best: Floats
    found: Integers
    sums: Floats


def statistics_of(fit: Fit, rows: Floats) -> Statistics:
    residuals, curvatures = fit.slopes.residuals, fit.slopes.curvatures
    curvature, whitening = curvatures[0], fit.whitening[0]
    if len(curvatures) > 1:  # The outputs share one projection.
        curvature = curvatures.mean(axis=0)
        ridge = fit.precisions.mean(axis=0)
        whitening = whiten(fit.columns, curvature[None], curvature[None], ridge)[0][0]
    white = np.zeros_like(fit.columns)
    add_products(np.tril(whitening), fit.columns, white)
    used = _FIRST_SLOPE + len(residuals) + len(white)
    by_row = np.zeros((len(rows), used + -used % _LANES), np.float32)
    by_row[:, _CURVATURE], by_row[:, _ROWS] = curvature, rows
    by_row[:, _FIRST_SLOPE : used - len(white)] = residuals.T
    by_row[:, used - len(white) : used] = np.multiply(white, curvature, out=white).T
    return Statistics(by_row, curvatures.mean(axis=1) / curvature.mean())


def best_factors(
    attributes: Attributes,
    values: NDArray[np.uint16],
    statistics: Statistics,
    base: Floats,
    prices: Prices,
    sign_needed: int,
) -> tuple[Floats, Integers]:
    """For each attribute, the best condition and the best ramp to multiply the column `base` by.

    Returns their net gains in nats at [attribute, kind], and at [attribute, kind, :] the
    condition's mask or the ramp's two bins.
    """
    width = statistics.by_row.shape[1]
    by_value = np.zeros((attributes.edges[-1], width), np.float32)
    _sum_by_value(values, statistics.by_row, base, by_value, np.empty(width, np.float32))
    total_rows = float(statistics.by_row[:, _ROWS].sum())
    scales = statistics.scales
    return _search_all(attributes, by_value, prices, scales, total_rows, sign_needed)


@lean_kernel(fastmath=True)
def _sum_by_value(
    values: NDArray[np.uint16], by_row: Singles, base: Floats, by_value: Singles, own: Singles
) -> None:
    width = np.uint64(by_row.shape[1])
    for row in range(len(values)):
        factor = np.float32(base[row])
        if factor == 0:
            continue
        for place in range(width):
            own[place] = factor * by_row[row, place]
        own[_CURVATURE] *= factor
        own[_ROWS] = by_row[row, _ROWS]
        for attribute in range(values.shape[1]):
            value = values[row, attribute]
            for first in range(np.uint64(0), width, np.uint64(_LANES)):
                for lane in range(_LANES):
                    by_value[value, first + np.uint64(lane)] += own[first + np.uint64(lane)]


@kernel(fastmath={"reassoc", "contract"})
def _search_all(
    attributes: Attributes,
    by_value: Singles,
    prices: Prices,
    scales: Floats,
    total_rows: float,
    sign_needed: int,
) -> tuple[Floats, Integers]:
    n_attributes, width = len(attributes.n_bins), by_value.shape[1]
    best, found = np.empty((n_attributes, 2)), np.zeros((n_attributes, 2, 2), np.int64)
    running, sums = np.zeros((3, 65, width)), np.empty((1, width))[0]
    for attribute in range(n_attributes):
        best[attribute, 0] = best[attribute, 1] = -np.inf
        search = _Search(
            prices, scales, total_rows, sign_needed, best[attribute], found[attribute], sums
        )
        start, stop = attributes.edges[attribute], attributes.edges[attribute + 1]
        own, bits = by_value[start:stop], attributes.value_bits[start:stop]
        if attributes.n_bins[attribute]:
            _search_numbers(search, attributes, attribute, own, running)
        else:
            _search_categories(search, own, bits)
    return best, found


@lean_step(fastmath={"reassoc", "contract"})
def _net_gain(
    search: _Search, curvature: float, rows: float, bits: float, sign: int, to_beat: float
) -> float:
    """That of the candidate in `sums`. Its coefficient must have the `sign`, unless that is 0."""
    prices, sums, n_outputs = search.prices, search.sums, len(search.scales)
    slope = sums[_FIRST_SLOPE]
    if rows < prices.min_rows or sign * slope < 0 or search.sign_needed * slope < 0:
        return -np.inf
    shared, projections = 0.0, sums[_FIRST_SLOPE + n_outputs :]
    for term in range(len(projections)):
        shared += projections[term] ** 2
    new = max(curvature - shared, _LEAST_NEW_SHARE * curvature)
    gain = -prices.bit * bits
    for output in range(n_outputs):
        variance = search.scales[output] * new + prices.prior_precision
        gain += sums[_FIRST_SLOPE + output] ** 2 / (2 * variance)
    if gain > to_beat:  # Logarithms are slow, and can only lower it.
        for output in range(n_outputs):
            ratio = search.scales[output] * new / prices.prior_precision
            gain -= prices.precision_weight * math.log1p(ratio) / 2
    return gain


@lean_step
def _offer_condition(search: _Search, mask: int, bits: float, sign: int) -> None:
    rows = min(search.sums[_ROWS], search.total_rows - search.sums[_ROWS])
    gain = _net_gain(search, search.sums[_CURVATURE], rows, bits, sign, search.best[0])
    if gain > search.best[0]:
        search.best[0], search.found[0, 0] = gain, mask


@lean_step(fastmath={"reassoc", "contract"})
def _search_categories(search: _Search, own: Singles, bits: Floats) -> None:
    """Try the categories that raise an output most, and those that lower it most."""
    sums, all_bits = search.sums, 0.0
    for value in range(len(own)):
        all_bits += bits[value]
    for output in range(len(search.scales)):
        for sign in (1.0, -1.0):
            mask, listed = 0, 0.0
            for place in range(len(sums)):
                sums[place] = 0
            for _ in range(len(own) - 1):
                strongest, most = 0, -np.inf
                for value in range(len(own)):
                    curvature = own[value, _CURVATURE] + search.prices.prior_precision
                    effect = sign * own[value, _FIRST_SLOPE + output] / curvature
                    if effect > most and not mask >> value & 1:
                        strongest, most = value, effect
                if most <= 0 and mask:
                    break
                mask, listed = mask | 1 << strongest, listed + bits[strongest]
                for place in range(len(sums)):
                    sums[place] += own[strongest, place]
                _offer_condition(search, mask, min(listed, all_bits - listed), np.int64(0))


@lean_step(fastmath={"reassoc", "contract"})
def _search_numbers(
    search: _Search, attributes: Attributes, attribute: int, own: Singles, running: Floats
) -> None:
    """Try each threshold and knot alone, and then a second beside the best."""
    start, n_bins = attributes.edges[attribute], attributes.n_bins[attribute]
    for value in range(n_bins):  # Running sums of the statistics times 1, x and x².
        mean = attributes.means[start + value]
        for place in range(own.shape[1]):
            running[0, value + 1, place] = running[0, value, place] + own[value, place]
            running[1, value + 1, place] = running[1, value, place] + mean * own[value, place]
        running[2, value + 1, 0] = running[2, value, 0] + mean**2 * own[value, _CURVATURE]
    first = np.int64(0)
    for kind in range(1 + attributes.sloped[attribute]):
        for cut in range(n_bins):
            _offer_run(search, attributes, attribute, own, running, kind, cut, n_bins)
            _offer_run(search, attributes, attribute, own, running, kind, first, cut)
        low, high = search.found[kind, 0], search.found[kind, 1]
        if kind == 0:
            bins = low & ~(-1 << n_bins)
            low = high = 0
            while bins >> high:
                high += 1
                low += bins & ~(-1 << high) == 0
        fixed = low if low else high
        for cut in range(1, n_bins if 0 < fixed < n_bins else 0):
            if cut != fixed:
                low, high = min(cut, fixed), max(cut, fixed)
                _offer_run(search, attributes, attribute, own, running, kind, low, high)


@lean_step(fastmath={"reassoc", "contract"})
def _offer_run(
    search: _Search,
    attributes: Attributes,
    attribute: int,
    own: Singles,
    running: Floats,
    kind: int,
    low: int,
    high: int,
) -> None:
    """Score a run of bins as a condition (kind 0), with and without the gaps, or as a ramp."""
    start, n_bins = attributes.edges[attribute], attributes.n_bins[attribute]
    sums, direction = search.sums, attributes.directions[attribute]
    has_low, has_high = 0 < low < high, low < high < n_bins
    bits = (has_low + has_high) * attributes.value_bits[start]
    ones, numbers = running[0], running[1]
    if kind == 0:
        if direction and has_low and has_high:
            return
        for place in range(len(sums)):
            sums[place] = ones[high, place] - ones[low, place]
        mask, sign = -1 << low & ~(-1 << high), direction * (has_low - has_high)
        if has_low or has_high or (mask and len(own) > n_bins):
            _offer_condition(search, mask, bits, sign)
        if len(own) > n_bins and high - low < n_bins:
            for place in range(len(sums)):
                sums[place] += own[n_bins, place]
            bits += attributes.value_bits[start + n_bins]
            _offer_condition(search, mask | 1 << n_bins, bits, sign)
    elif low < high:
        bottom = attributes.knots[start + low]
        top = attributes.knots[start + high] if has_high else 0.0
        zero = bottom if has_low else top
        scale = 1 / min(1.0, top - bottom) if has_high and top > bottom else 1.0
        scale = -scale if has_high and not has_low else scale
        beyond = (top - zero) * has_high
        for place in range(len(sums)):
            inside = numbers[high, place] - numbers[low, place]
            inside -= zero * (ones[high, place] - ones[low, place])
            sums[place] = scale * (inside + beyond * (ones[n_bins, place] - ones[high, place]))
        curvature = running[2, high, 0] - running[2, low, 0]
        curvature -= 2 * zero * (numbers[high, _CURVATURE] - numbers[low, _CURVATURE])
        curvature += zero**2 * (ones[high, _CURVATURE] - ones[low, _CURVATURE])
        curvature += beyond**2 * (ones[n_bins, _CURVATURE] - ones[high, _CURVATURE])
        rows = ones[n_bins if has_low else high, _ROWS] - ones[low, _ROWS]
        sign = direction if scale > 0 else -direction
        curvature = scale**2 * max(curvature, 0.0)
        gain = _net_gain(search, curvature, rows, KNOT_SHARE * bits, sign, search.best[1])
        if gain > search.best[1]:
            search.best[1], search.found[1, 0], search.found[1, 1] = gain, low, high
