"""The keywords that every classic search takes, and checks on their own settings."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, TypedDict, TypeVar

from evosearch.control.budget import Budget
from evosearch.control.monitor import Callback
from evosearch.seeds import RandomState

T = TypeVar("T")


class Options(TypedDict, total=False):
    """Keywords shared by the classic searches.

    A search has its own default limits, which it drops when given `generations`, `evaluations`
    or `max_time`.

    Attributes:
        generations: The most rounds to run.
        evaluations: The most candidates to score.
        max_time: Seconds, not counting first-time compilation.
        target: A value that is good enough.
        stall: The most rounds in a row with no better value.
        random_state: Fixes the result, unless `max_time` is given.
        callbacks: Each is called with the result so far after a round. True stops the search.
        verbose: 1 shows a progress bar on standard error.
    """

    generations: int | None
    evaluations: int | None
    max_time: float | None
    target: float | None
    stall: int | None
    random_state: RandomState
    callbacks: Sequence[Callback]
    verbose: int


def budget_from(options: Mapping[str, Any], target: float | None = None, **defaults: int) -> Budget:
    """The limits among `options`, over a search's own `target` and default limits."""
    if unknown := sorted(options.keys() - Options.__annotations__.keys()):
        raise TypeError(f"This search has no option named {unknown[0]!r}.")
    given = {f.name: options[f.name] for f in fields(Budget) if options.get(f.name) is not None}
    if given.keys() & {"generations", "evaluations", "max_time"}:
        defaults = {}
    limits: dict[str, Any] = {"target": target} | defaults | given
    return Budget(**limits)


def check_counts(least: int, **counts: object) -> None:
    """Refuse any setting that is not a whole number of at least `least`."""
    for name, count in counts.items():
        if not isinstance(count, numbers.Integral) or int(count) < least:
            raise ValueError(f"{name} must be a whole number of {least} or more, not {count!r}.")


def look_up(setting: str, name: Any, choices: Mapping[str, T]) -> T:
    """The choice that a setting names."""
    if not isinstance(name, str) or name not in choices:
        raise ValueError(f"{setting} must be one of {', '.join(map(repr, choices))}, not {name!r}.")
    return choices[name]
