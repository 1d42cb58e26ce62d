"""A Boolean program's fitness: its errors, plus a fraction that grows with its size."""

from typing import Any

_NODE = 2.0**-20

SOLVED = 1 - _NODE
"""The worst fitness of a program with no errors."""


def as_fitness(errors: Any, size: Any) -> Any:
    return errors + size * _NODE


def errors_and_size(fitness: float) -> tuple[int, int]:
    return int(fitness), round(fitness % 1 / _NODE)
