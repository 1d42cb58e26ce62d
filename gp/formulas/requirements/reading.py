"""From the regressor's parameters to the requirements on one sample's formulas."""

import difflib
import math
import numbers
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evosearch.text import quote, some
from gp.formulas.data.sample import Sample
from gp.formulas.data.training import Training
from gp.formulas.expression.tree import Expression
from gp.formulas.requirements.kinds import Monotonic, Nesting, Positive, Required, Requirement
from gp.formulas.templates.anchors import Anchors
from gp.numeric.primitives import Function, as_function

_THROUGH_TOLERANCE, _MOST_POINTS = 1e-9, 20
"""The tolerance is a share of the target's greatest size."""


@dataclass(frozen=True)
class Requirements:
    """All that is required of the formulas for one sample. `key` tells requests apart."""

    each: Sequence[Requirement] = ()
    anchors: Anchors | None = None
    key: str = ""
    _proved: dict[Expression, bool] = field(default_factory=dict, init=False)

    @property
    def positive(self) -> bool:
        return any(isinstance(one, Positive) for one in self.each)

    def allow(self, formula: Expression) -> bool:
        """Whether all hold but the points, which a refit may yet meet."""
        if formula not in self._proved:
            self._proved[formula] = all(one.holds(formula) for one in self.each)
        return self._proved[formula]

    def are_met_by(self, formula: Expression) -> bool:
        return (not self.anchors or self.anchors.are_met_by(formula)) and self.allow(formula)

    def text(self, broken_by: Expression | None = None) -> str:
        texts = [one.text for one in self.each if not (broken_by and one.holds(broken_by))]
        if self.anchors and not (broken_by and self.anchors.are_met_by(broken_by)):
            texts.append("pass through the given points")
        return " and ".join(dict.fromkeys(texts))


class Request:
    """The parameters, checked against the table."""

    def __init__(
        self, parameters: Mapping[str, Any], training: Training, functions: Sequence[Function]
    ) -> None:
        self.training, self.functions = training, functions
        if not isinstance(positive := parameters["positive"], bool | np.bool_):
            raise ValueError(f"positive must be True or False, not {positive!r}.")
        self.positive = bool(positive)
        self.directions = dict(self._directions(parameters["monotonic"]))
        self.required = self._required(parameters["require"])
        self.nesting = list(self._nesting(parameters["nesting"]))
        self.points = list(self._points(parameters["through"]))
        self._check_points()
        own = [function.name for function in functions if not function.built_in]
        if own and (self.positive or self.directions):
            raise ValueError(
                f"monotonic and positive are proved from exact bounds, which {some(own)} lacks. "
                "Leave your own functions out."
            )

    def __bool__(self) -> bool:
        return any((self.positive, self.directions, self.required, self.nesting, self.points))

    def on(self, sample: Sample) -> Requirements:
        if not self:
            return Requirements()
        names, features = self.training.names, [self.training.features[i] for i in sample.features]
        each: list[Requirement] = [
            Nesting(f"nest {inner} at most {most} deep in {outer}", sample, outer, inner, most)
            for outer, inner, most in self.nesting
        ]
        for column in self.required:
            inputs = [at for at, one in enumerate(features) if one.column == column]
            inputs = [at for at in inputs if sample.low[at] < sample.high[at]]
            if not inputs:
                raise ValueError(f"require names {quote(names[column])}, which never varies.")
            each.append(Required(f"use {quote(names[column])}", sample, inputs))
        for at, feature in enumerate(features):
            if (sign := self.directions.get(feature.column)) and feature.kind != "missing":
                text = f"never {'fall' if sign > 0 else 'rise'} with {quote(names[feature.column])}"
                follows_a_cycle = feature.is_derived and not feature.is_step
                each.append(Monotonic(text, sample, at, 0 if follows_a_cycle else sign))
        each += [Positive("never be negative", sample)] * self.positive
        asked = self.positive, sorted(self.directions.items()), self.required, self.nesting
        return Requirements(each, self._anchors(sample), repr((*asked, self.points)))

    def _anchors(self, sample: Sample) -> Anchors | None:
        if not self.points:
            return None
        inputs = []
        for feature in (self.training.features[index] for index in sample.features):
            if feature.kind == "missing":
                inputs.append(np.zeros(len(self.points)))
            else:  # A formula is undefined at a point that leaves out one of its inputs.
                cells = np.array([point.get(feature.column, np.nan) for point, _ in self.points])
                given = ~np.isnan(cells)
                inputs.append(
                    np.where(given, feature.values(cells), np.nan) if given.any() else cells
                )
        y = np.array([value for _, value in self.points])
        tolerance = _THROUGH_TOLERANCE * max(abs(sample.y).max(), abs(y).max())
        return Anchors(np.reshape(inputs, (-1, len(y))), y, tolerance)

    def _directions(self, given: Any) -> Iterator[tuple[int, int]]:
        for name, sign in _mapping(given, 'monotonic must be a dict, such as {"dose": 1}.').items():
            column = self._numeric_column(name, "monotonic")
            if not isinstance(sign, numbers.Real) or sign not in (-1, 0, 1):
                raise ValueError(f"monotonic gives {name!r} the direction {sign!r}: use 1 or -1.")
            if sign:
                yield column, 1 if sign == 1 else -1

    def _required(self, given: Any) -> list[int]:
        names = [] if given is None else [given] if isinstance(given, str) else given
        if not np.iterable(names):
            raise ValueError(f'require must be a list of columns, such as ["dose"], not {given!r}.')
        return sorted({find_column(name, self.training.names, "require") for name in names})

    def _nesting(self, given: Any) -> Iterator[tuple[str, str, int]]:
        usage = 'nesting must be a dict of dicts of whole numbers, such as {"sin": {"sin": 0}}.'
        own = {function.name for function in self.functions}
        for outer, limits in _mapping(given, usage).items():
            for inner, most in _mapping(limits, usage).items():
                if not isinstance(most, numbers.Integral) or most < 0:
                    raise ValueError(usage)
                names = [name if name in own else as_function(name).name for name in (outer, inner)]
                yield names[0], names[1], int(most)

    def _points(self, given: Any) -> Iterator[tuple[dict[int, float], float]]:
        usage = 'through must be a list of points and their values, such as [({"dose": 0}, 1.5)].'
        if given is None:
            return
        if not isinstance(given, list | tuple):
            raise ValueError(usage)
        if len(given) > _MOST_POINTS or (given and len(self.training.targets) > 1):
            raise ValueError(f"through takes at most {_MOST_POINTS} points, for a single target.")
        for pair in given:
            if not (isinstance(pair, list | tuple) and len(pair) == 2 and pair[0]):
                raise ValueError(usage)
            cells = _mapping(pair[0], usage)
            values = [*cells.values(), pair[1]]
            if not all(isinstance(one, numbers.Real) and math.isfinite(one) for one in values):
                raise ValueError(usage)
            point = {self._numeric_column(name, "through"): float(cells[name]) for name in cells}
            yield point, float(pair[1])

    def _check_points(self) -> None:
        for point, value in self.points:
            if self.positive and value < 0:
                raise ValueError(f"No positive formula can pass through the value {value:g}.")
            for other, other_value in self.points:
                rises = point.keys() == other.keys() and all(
                    other[c] == x or (other[c] - x) * self.directions.get(c, 0) > 0
                    for c, x in point.items()
                )
                if rises and other_value < value:
                    raise ValueError(
                        f"No formula can pass through both {value:g} and {other_value:g}: the two "
                        "points are at one place, or go against monotonic."
                    )

    def _numeric_column(self, name: Any, parameter: str) -> int:
        column = find_column(name, self.training.names, parameter)
        if self.training.features[column].is_indicator:
            raise ValueError(f"{parameter} names {name!r}, which holds categories, not numbers.")
        return column


def find_column(name: Any, names: Sequence[str], parameter: str) -> int:
    if isinstance(name, str) and name in names:
        return list(names).index(name)
    by_key = {one.casefold(): one for one in names}
    close = difflib.get_close_matches(str(name).casefold(), by_key, n=1)
    hint = f"Did you mean {quote(by_key[close[0]])}?" if close else f"They are {some(names)}."
    raise ValueError(f"{parameter} names {name!r}, which is not one of the columns. {hint}")


def _mapping(given: Any, usage: str) -> Mapping[Any, Any]:
    if not isinstance(given, Mapping | None):
        raise ValueError(usage)
    return given or {}
