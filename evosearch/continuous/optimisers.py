"""Gradient ascent, Newton's method and Powell's method, with random restarts."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import Bounds, minimize

from evosearch.continuous.objective import Ended, Function, Objective, Vector, read_space
from evosearch.control.options import Options, budget_from, check_counts
from evosearch.control.result import Result
from evosearch.control.rounds import Rounds
from evosearch.seeds import as_seed

MAX_STEPS = 10_000


def gradient_ascent(
    function: Function,
    start: ArrayLike | None = None,
    *,
    gradient: Function | None = None,
    step: float | None = None,
    bounds: ArrayLike | None = None,
    restarts: int = 0,
    maximize: bool = True,
    **options: Unpack[Options],
) -> Result:
    """Repeat x ← x + step · ∇f(x), up to 10,000 times. A round is one climb from one start.

    Args:
        function: Takes a vector and returns a number. NaN is the worst value.
        start: The first point. Without it, one is drawn within `bounds`.
        gradient: Its gradient. By default, central differences.
        step: A fixed step. By default it doubles after a gain and halves after a loss.
        bounds: `(low, high)` for each variable, with None for an open end. The function is never
            called outside them.
        restarts: Further climbs, from points drawn evenly within the bounds or, along an open
            axis, normally around `start`, with a spread of its size or at least 1.
        maximize: False descends.
        **options: Limits, seed, callbacks and progress: see `Options`.

    Returns:
        The best point seen. Unless a limit ended the search, `stopped_by` says how the climb
        that found it ended: "converged", "unfinished" (out of steps, or no progress), "diverged",
        or "undefined" (the function or a derivative was not a number).
    """
    if step is not None and not 0 < step < math.inf:
        raise ValueError(f"step must be a positive number or None, not {step!r}.")
    descend = partial(_follow_gradient, fixed_step=step)
    return _restarting(
        descend,
        function,
        start,
        bounds,
        options,
        restarts=restarts,
        maximize=maximize,
        gradient=gradient,
    )


def newton(
    function: Function,
    start: ArrayLike | None = None,
    *,
    gradient: Function | None = None,
    hessian: Function | None = None,
    bounds: ArrayLike | None = None,
    restarts: int = 0,
    maximize: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Minimise by Newton–Raphson steps, x ← x − H⁻¹∇f(x), within SciPy's trust region.

    The trust region keeps it from heading for a saddle or the wrong kind of extreme. `hessian`
    returns the matrix of second derivatives, by default from differences of the gradient. The
    other arguments and the result are as for `gradient_ascent`.
    """
    return _restarting(
        _newton,
        function,
        start,
        bounds,
        options,
        restarts=restarts,
        maximize=maximize,
        gradient=gradient,
        hessian=hessian,
    )


def powell(
    function: Function,
    start: ArrayLike | None = None,
    *,
    bounds: ArrayLike | None = None,
    restarts: int = 0,
    maximize: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Minimise without derivatives, by SciPy's line searches along conjugate directions.

    The arguments and the result are as for `gradient_ascent`.
    """
    return _restarting(
        _powell, function, start, bounds, options, restarts=restarts, maximize=maximize
    )


def _follow_gradient(objective: Objective, x: Vector, fixed_step: float | None) -> bool:
    cost, step = objective.cost(x), fixed_step
    for _ in range(MAX_STEPS):
        slope = objective.gradient(x)
        step = step or 0.1 * (np.abs(x).max() or 1.0) / (np.abs(slope).max() or 1.0)
        while True:
            ahead = objective.clip(x - step * slope)
            if (np.abs(ahead - x) <= 1e-12 * np.abs(x) + 1e-100).all():
                return True
            new_cost = objective.cost(ahead)
            if fixed_step or new_cost < cost:
                break
            step /= 2
        x, cost, step = ahead, new_cost, fixed_step or 2 * step
    return False


def _newton(objective: Objective, x: Vector) -> bool:
    def where_defined(derivative: Function, stand_in: Vector) -> Function:
        """SciPy asks for derivatives even at a point that it is about to refuse."""
        return lambda at: derivative(at) / unit if objective.cost(at) < math.inf else stand_in

    if not objective.gradient(x).any():  # SciPy would stop here, even on a saddle.
        x = objective.reflect(x + 1e-6 * (1 + np.abs(x)))
    steepness, unit = float(np.linalg.norm(objective.gradient(x))), 1.0
    settings: dict[str, Any] = {
        "fun": lambda at: objective.cost(at) / unit,
        "jac": where_defined(objective.gradient, np.ones(len(x))),
        "hess": where_defined(objective.hessian, np.eye(len(x))),
    }
    # SciPy's tolerances are absolute, and would stop too soon on a function with small values.
    if not np.isfinite(objective.bounds).any():
        limits = {"gtol": 1e-12 * steepness + 1e-300, "max_trust_radius": 1e120}
        outcome = minimize(x0=x, method="trust-exact", options=limits, **settings)
        return outcome.status in (0, 2)  # 2: rounding leaves no gain to be predicted.
    x = objective.inside(x)  # An interior-point method can't leave a bound that it starts on.
    unit = min(steepness + float(np.linalg.norm(objective.hessian(x))), 1.0) or 1.0
    settings["options"] = {"gtol": 0.0, "xtol": 1e-10, "barrier_tol": 1e-10}
    settings["bounds"] = Bounds(*objective.bounds.T, keep_feasible=True)
    return bool(minimize(x0=x, method="trust-constr", **settings).success)


def _powell(objective: Objective, x: Vector) -> bool:
    # Given bounds, SciPy searches each line from end to end, whatever the start. Mirrors at the
    # bounds keep the search local, so that restarts find different optima.
    def cost(point: Vector) -> float:
        return objective.cost(objective.reflect(point))

    widths = objective.bounds[:, 1] - objective.bounds[:, 0]
    steps = np.minimum(widths / 20, np.maximum(np.abs(x) / 10, 1.0))
    settings = {"xtol": 1e-8, "ftol": 1e-10, "direc": np.diag(steps)}
    return bool(minimize(cost, x, method="Powell", options=settings).success)


def _restarting(
    descend: Callable[[Objective, Vector], bool],
    function: Function,
    start: ArrayLike | None,
    bounds: ArrayLike | None,
    options: Options,
    *,
    restarts: int,
    maximize: bool,
    gradient: Function | None = None,
    hessian: Function | None = None,
) -> Result:
    check_counts(0, restarts=restarts)
    first, box = read_space(start, bounds)
    rng = np.random.default_rng(as_seed(options.get("random_state")))
    rounds = Rounds(budget_from(options), maximize, options)
    objective = Objective(rounds, function, box, gradient, hessian)
    reason = ""
    with rounds.running():
        for attempt in range(restarts + 1):
            x = first if first is not None and not attempt else _draw(first, box, rng)
            best_before, ending = rounds.best, _descend_once(descend, objective, x)
            reason = reason if rounds.best is best_before else ending
            rounds.end_round()
            if rounds.over:
                break
    return rounds.result(reason)


def _descend_once(
    descend: Callable[[Objective, Vector], bool], objective: Objective, x: Vector
) -> str:
    try:
        with np.errstate(all="ignore"):  # Infinite costs pass through the optimisers' sums.
            if objective.cost(x) == math.inf:
                return "undefined"
            return "converged" if descend(objective, x) else "unfinished"
    except Ended as ending:
        return str(ending)


def _draw(centre: Vector | None, box: Vector, rng: np.random.Generator) -> Vector:
    closed = np.isfinite(box).all(axis=1)
    x = np.zeros(len(box)) if centre is None else rng.normal(centre, np.maximum(abs(centre), 1))
    x[closed] = rng.uniform(*box[closed].T)
    return np.clip(x, *box.T)
