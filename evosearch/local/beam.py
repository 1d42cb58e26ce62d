"""Local beam search."""

import math
import pickle
from collections.abc import Hashable, Iterable
from contextlib import suppress
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from evosearch.control.options import Options, check_counts
from evosearch.control.result import Result
from evosearch.local.problem import Problem
from evosearch.local.run import LocalSearch, Point


def beam_search(
    problem: Problem,
    width: int = 10,
    *,
    stochastic: bool = False,
    temperature: float | None = None,
    start: Any = None,
    check: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Keep `width` different states among all the successors of the last ones kept.

    By default it stops after 50 rounds with no better value, or 10,000 in all.

    Args:
        problem: What to search.
        width: How many states to keep.
        stochastic: Draw the successors by value, with weights exp(−cost / temperature), and not
            simply take the best.
        temperature: For those weights. By default it is a quarter of the standard deviation of
            each round's values.
        start: The one state to start from, in place of `width` random ones.
        check: Run uncompiled, and raise ValueError if a `delta` disagrees with `value`.
        **options: Limits, seed, callbacks and progress: see `Options`.

    Returns:
        The best state seen. `stopped_by` is "no moves" if no state in the beam had a successor.
    """
    check_counts(1, width=width)
    if temperature is not None and not (stochastic and 0 < temperature < math.inf):
        raise ValueError("temperature must be above 0, and needs stochastic=True.")
    search = LocalSearch(problem, check, options, generations=10_000, stall=50)
    rng = np.random.default_rng(search.rng.getrandbits(64))
    with search.running():
        beam = [search.begin(start)]
        beam += [search.begin() for _ in range(width - 1) if start is None and not search.over]
        search.end_round()
        while beam and not search.over:
            scans = [search.neighbourhood(point) for point in beam if not search.over]
            costs = search.costs(np.concatenate([[], *(values for _, values in scans)]))
            order = _drawn(costs, temperature, rng) if stochastic else _best_first(costs, rng)
            # The best successor counts as seen, even if the draw leaves it out of the beam.
            _successors(search, beam, scans, [costs.argmin()] if len(costs) else [], 1)
            beam = _successors(search, beam, scans, order, width)
            search.end_round()
    return search.result("no moves")


def _best_first(costs: NDArray[np.float64], rng: np.random.Generator) -> NDArray[np.intp]:
    shuffled = rng.permutation(len(costs))
    return shuffled[np.argsort(costs[shuffled], kind="stable")]


def _drawn(
    costs: NDArray[np.float64], temperature: float | None, rng: np.random.Generator
) -> NDArray[np.intp]:
    """An order of drawing without replacement: sorting with Gumbel noise gives just that."""
    if temperature is None:
        finite = costs[np.isfinite(costs)]
        temperature = float(finite.std()) / 4 if len(finite) else 0.0
    return _best_first(costs - temperature * rng.gumbel(size=len(costs)), rng)


def _successors(
    search: LocalSearch, beam: list[Point], scans: list[Any], order: Iterable[Any], width: int
) -> list[Point]:
    """The first `width` different states, taking all the scans' moves in the given order."""
    firsts = np.cumsum([0, *(len(values) for _, values in scans)])
    kept: dict[Hashable, Point] = {}
    for index in order:
        parent = np.searchsorted(firsts, index, side="right") - 1
        (moves, values), own = scans[parent], index - firsts[parent]
        point = search.after(beam[parent], moves[own], values[own])
        kept.setdefault(_identity(point.state), point)
        if len(kept) == width:
            break
    return list(kept.values())


def _identity(state: Any) -> Hashable:
    """A key that equal states share, as far as that can be told."""
    with suppress(TypeError):
        return frozenset([state])
    try:
        return pickle.dumps(state)
    except (pickle.PicklingError, AttributeError, TypeError):
        return repr(state)
