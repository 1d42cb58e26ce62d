"""Scoring a circuit against its limits, after tuning its values and pruning its idle parts."""

import math
from typing import NamedTuple

import numpy as np

from evosearch.jit import lean_kernel, lean_step
from gp.circuits.kernels.analysis import (
    FIRST_INNER,
    Floats,
    Network,
    Simulator,
    fast_step,
    find_slopes,
    new_simulator,
    simulate,
)
from gp.circuits.kernels.growth import GrowthSpace, grow, new_growth_space, write_tidy
from gp.circuits.language import CUT, WIRE
from gp.forest import Forest
from gp.numeric.cholesky import System
from gp.numeric.levenberg_marquardt import Damping, Progress, levenberg_marquardt
from gp.operators import Tree

_GONE = 1e20
"""Multiplying a part's strength by this makes it a wire, and dividing cuts it."""
_IDLE = 1.02
"""A part is idle if the error grows by less than this without it."""
_LONGEST_STEP = 2.0
"""No value changes by more than e to this in one step, since the linear model holds no further."""
_DAMPING = Damping(first=1.0, least=1e-6, most=1e7, fall=4.0, rise=5.0, restart=0.0)
"""A new circuit starts far from its best values, so the first steps are short."""


class Limits(NamedTuple):
    """What a circuit is tuned to, at each of some frequencies.

    A miss is the natural logarithm of how many times too large something is: in a stop band the
    voltage, and in a pass band the ripple factor √(nominal²/voltage² − 1), or its mirror image
    above the nominal level. So a miss is about as hard to mend in one band as in the other.

    Attributes:
        omega: Angular frequencies, those of the pass bands first.
        n_pass: How many are in the pass bands.
        source, load: The resistances.
        below, above: The greatest squared ripple factor under and over the nominal level.
        leak: The greatest squared share of the nominal voltage in a stop band.
        slack: A circuit with no miss larger than this has met the limits.
        max_log_value: The greatest |ln(value)| of a part.
    """

    omega: Floats
    n_pass: int
    source: float
    load: float
    below: float
    above: float
    leak: float
    slack: float
    max_log_value: float


class Tuner(NamedTuple):
    """One thread's tools.

    `weights` holds d(miss)/d ln|gain| at each frequency, or 0 where the limit is met. `jacobian`
    has a row for each part and then one for the misses.
    """

    limits: Limits
    growth: GrowthSpace
    simulator: Simulator
    system: System
    misses: Floats
    weights: Floats
    jacobian: Floats


def new_tuner(limits: Limits, max_parts: int, tree_size: int) -> Tuner:
    points, rows = len(limits.omega), max_parts + 1
    return Tuner(
        limits,
        new_growth_space(tree_size),
        new_simulator(limits.source, limits.load, limits.omega, max_parts + FIRST_INNER),
        System(*np.zeros((2, rows, rows)), *np.zeros((3, rows))),
        np.empty(points),
        np.empty(points),
        np.empty((rows, points)),
    )


@lean_kernel
def tune_trees(tuner: Tuner, trees: Forest, steps: int, tuned: Forest, errors: Floats) -> None:
    """Write each tree tuned and pruned, and its error: 0 if met, infinite if it passes nothing.

    Tuning ends after twice `steps` tries, or two that gain less than 1/`steps` of the error.
    """
    for index in range(len(errors)):
        own, at = slice(trees.starts[index], trees.starts[index + 1]), tuned.starts[index]
        tree = Tree(trees.codes[own], trees.values[own])
        network = grow(tuner.growth, tree)
        error = math.inf
        if 0 < network.n_nodes <= len(tuner.simulator.links):  # noqa: SIM102
            if len(network.strength) < len(tuner.jacobian):
                error = _tune(tuner, network, steps)
        if error < math.inf:
            error = _prune(tuner, network, error)
        errors[index] = error
        room = Tree(tuned.codes[at:], tuned.values[at:])
        tuned.starts[index + 1] = at + write_tidy(tuner.growth, network, len(tree.codes), room)


@lean_step
def _score(tuner: Tuner, network: Network) -> float:
    """The mean squared miss."""
    limits, power = tuner.limits, tuner.simulator.power
    simulate(tuner.simulator, network)
    scale = (1 + limits.source / limits.load) ** 2
    total = worst = 0.0
    for point in range(len(power)):
        level = power[point] * scale
        if point >= limits.n_pass:
            excess, weight = level / limits.leak, 1.0
        elif level > 1:
            excess, weight = (level - 1) / limits.above, level / (level - 1)
        else:
            excess, weight = (1 - level) / (level * limits.below), 1 / (level - 1)
        miss = 0.0 if excess <= 1 else 0.5 * math.log(excess)
        tuner.misses[point], tuner.weights[point] = miss, weight if miss else 0.0
        total += miss * miss
        worst = max(worst, miss)
    if not total < math.inf:
        return math.inf
    return total / len(power) if worst > limits.slack else 0.0


@lean_step
def _tune(tuner: Tuner, network: Network, steps: int) -> float:
    """Levenberg-Marquardt on the logarithms of the values. Returns the error reached."""
    error, problem, size = _score(tuner, network), (tuner, network), len(network.strength)
    if not (0 < error < math.inf and steps):
        return error
    _linearise(problem)
    return _minimise(problem, tuner.system, size, error, _DAMPING, 2 * steps, 1 / steps)


@fast_step
def _linearise(problem: tuple[Tuner, Network]) -> None:
    """Set the normal equations, from the frequencies that miss their limits."""
    tuner, network = problem
    jacobian, size = tuner.jacobian, len(network.strength)
    for part in range(size):
        tuner.system.before[part] = network.strength[part]
    find_slopes(tuner.simulator, network, jacobian)
    for point in range(len(tuner.misses)):
        jacobian[size, point] = -tuner.misses[point]
    for row in range(size + 1):
        own = jacobian[row]
        if row < size:
            for point in range(len(own)):
                own[point] = own[point] * tuner.weights[point] if tuner.weights[point] else 0.0
        for column in range(row + 1):
            other, total = jacobian[column], 0.0
            for point in range(len(own)):
                total += own[point] * other[point]
            tuner.system.normal[row, column] = total


@lean_step(forceinline=True)
def _damp(problem: tuple[Tuner, Network], progress: Progress) -> None:
    for part in range(len(problem[1].strength)):
        problem[0].system.ridge[part] = progress.damping


@lean_step(forceinline=True)
def _move(problem: tuple[Tuner, Network]) -> None:
    tuner, network = problem
    system, strength, most = tuner.system, network.strength, math.exp(tuner.limits.max_log_value)
    longest = _LONGEST_STEP
    for part in range(len(strength)):
        longest = max(longest, abs(system.step[part]))
    for part in range(len(strength)):
        moved = system.before[part] * math.exp(system.step[part] * _LONGEST_STEP / longest)
        strength[part] = min(max(moved, 1 / most), most) if system.step[part] else moved


_error = lean_step(lambda problem: _score(*problem), forceinline=True)
_minimise = levenberg_marquardt(_linearise, _damp, _move, _error, rcond=1e-14)


@lean_step
def _prune(tuner: Tuner, network: Network, error: float) -> float:
    """Cut or short each part that the circuit does as well without. Returns the error after."""
    roles, strength, allowed = tuner.growth.roles, network.strength, error * _IDLE
    for part in range(len(strength)):
        merged = _merge_parts(network, part)
        if merged:
            roles[tuner.growth.leaves[part]] = merged
            continue
        kept = strength[part]
        for role in (CUT, WIRE):
            strength[part] = _GONE if role == WIRE else 1 / _GONE
            trial = _score(tuner, network)
            if trial <= allowed:
                roles[tuner.growth.leaves[part]], error = role, trial
                break
        else:
            strength[part] = kept
    return error


@lean_step
def _merge_parts(network: Network, part: int) -> int:
    """Let a later part of the same kind, in parallel or in series, do for both.

    Returns what this part becomes, or 0 if there is no such part.
    """
    ends, strength = network.ends, network.strength
    start, end = ends[part, 0], ends[part, 1]
    for other in range(part + 1, len(strength)):
        if network.inductive[other] != network.inductive[part]:
            continue
        first, second = ends[other, 0], ends[other, 1]
        if (first == start and second == end) or (first == end and second == start):
            strength[other], strength[part] = strength[other] + strength[part], 1 / _GONE
            return CUT
        for node in (first, second):
            shared = (node == start) | (node == end)
            if shared and node >= FIRST_INNER and _degree(network, node) == 2:
                strength[other], strength[part] = (
                    1 / (1 / strength[other] + 1 / strength[part]),
                    _GONE,
                )
                return WIRE
    return 0


@lean_step
def _degree(network: Network, node: int) -> int:
    ends, count = network.ends, 0
    for part in range(len(ends)):
        if network.strength[part] > 1 / _GONE:
            count += (ends[part, 0] == node) + (ends[part, 1] == node)
    return count
