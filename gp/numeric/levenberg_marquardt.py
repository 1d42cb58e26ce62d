"""Levenberg-Marquardt for kernels, over any problem that can give its normal equations."""

from typing import Any, NamedTuple

import numpy as np

from evosearch.jit import lean_step
from gp.numeric.cholesky import System, solve

_MOST_STALLS = 2
"""One step of little gain may only be overdamped; a second shows that the minimum is near."""


class Damping(NamedTuple):
    """The damping starts at `first`, and stays above `least`. Past `most`, the fit gives up.

    A step that lowers the loss divides it by `fall`. Any other multiplies it by `rise`, and
    brings it up to `restart` at least.
    """

    first: float
    least: float
    most: float
    fall: float
    rise: float
    restart: float


class Progress(NamedTuple):
    """The least loss so far, the damping for the next step, and the steps kept and undone."""

    loss: float
    damping: float
    accepted: int
    rejected: int


def levenberg_marquardt(linearise: Any, damp: Any, move: Any, loss_of: Any, rcond: float) -> Any:
    """Build the compiled step `minimise` from four that each take a problem first.

    Args:
        linearise: `(problem)` sets `system.normal`, and copies the parameters to `system.before`.
        damp: `(problem, progress)` sets `system.ridge`.
        move: `(problem)` sets the parameters to `system.before` moved by `system.step`.
        loss_of: `(problem)` gives the loss at the parameters.
        rcond: A parameter whose pivot is under this share of its curvature stays as it is.
    """

    @lean_step
    def minimise(
        problem: Any,
        system: System,
        size: int,
        loss: float,
        schedule: Damping,
        steps: int,
        least_gain: float,
    ) -> float:
        """Improve `size` parameters of a linearised problem whose loss is `loss`. Return the least.

        It stops after `steps` tries, or two that change the loss by under the share `least_gain`.
        """
        damping, accepted, stalls, moved, overshot = schedule.first, 0, 0, False, False
        for tried in range(steps):
            if moved:
                linearise(problem)
            damp(problem, Progress(loss, damping, accepted, tried - accepted))
            solve(system, size, rcond)
            move(problem)
            trial = loss_of(problem)
            stalls += np.abs(trial - loss) < least_gain * loss
            moved, overshot = trial < loss, not trial < loss
            if moved:
                loss, accepted = trial, accepted + 1
                damping = max(damping / schedule.fall, schedule.least)
            else:
                damping = max(damping * schedule.rise, schedule.restart)
            if stalls >= _MOST_STALLS or damping > schedule.most or loss == 0:
                break
        if overshot:
            for index in range(size):
                system.step[index] = 0.0
            move(problem)
        return loss

    return minimise
