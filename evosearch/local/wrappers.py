"""Wrappers of a plain problem, which check its deltas or cache its list of moves."""

import math
from random import Random
from typing import Any

from evosearch.local.problem import Problem, defines, value_by_trying


class _Wrapper:
    """Passes on to a problem whichever methods the subclass doesn't replace."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        for name in ("value", "moves", "random_move", "apply", "copy", "value_after"):
            if name not in vars(type(self)):
                setattr(self, name, getattr(problem, name))


class Checked(_Wrapper):
    """Checks each of a problem's deltas against the change in its value."""

    def value_after(self, state: Any, value: float, move: Any) -> float:
        before = self.problem.value(state)
        actual = value_by_trying(self.problem, state, before, move)
        claimed = self.problem.value_after(state, before, move)
        close = math.isclose(claimed, actual, rel_tol=1e-9, abs_tol=1e-9 * abs(before) + 1e-300)
        if not close and not (math.isnan(claimed) and math.isnan(actual)):
            raise ValueError(
                f"delta gives {claimed - before} for the move {move!r}, but the value goes from "
                f"{before} to {actual}, in the state {state!r}."
            )
        return actual


class Listed(_Wrapper):
    """Draws random moves from one listing of `moves`, for as long as the state stays put."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.state, self.draws_left = None, 0
        self.listed: list[Any] = []

    def random_move(self, state: Any, rng: Random) -> Any:
        # A listing also runs out, in case `moves` gives only a sample.
        if state is not self.state or self.draws_left <= 0:
            self.state, self.listed = state, list(self.problem.moves(state))
            self.draws_left = len(self.listed)
        self.draws_left -= 1
        return self.listed[rng.randrange(len(self.listed))] if self.listed else None

    def apply(self, state: Any, move: Any) -> Any:
        self.draws_left = 0
        return self.problem.apply(state, move)


def refuse_common_mistakes(problem: Problem, state: Any) -> None:
    """Try one move on a copy, since these slips would otherwise give wrong answers quietly."""
    kind = type(problem)
    if not (defines(kind, "random_move") or defines(kind, "apply")):
        return
    probe = problem.copy(state)
    before = repr(probe)
    move = problem.random_move(probe, Random(0))
    if move is not None and defines(kind, "delta"):
        problem.delta(probe, move)
    if repr(probe) != before:
        raise ValueError(
            "Only apply may change a state, but random_move or delta did. Change a copy, or "
            "return a description of the move and make it in apply."
        )
    if move is not None and problem.apply(probe, move) is None:
        raise ValueError("apply must return the state, even if it changes it in place.")
