"""A fitted scorecard, as plain data that predicts and prints."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from evosearch.learning.columns import Category
from gabil.model.conditions import Column, Condition, Table, all_hold, show_name

Floats = NDArray[np.float64]

DAY = 86400.0
STEP_TOLERANCE = 1e-9
"""Added before a count of steps is rounded down, since 0.3 / 0.1 is just under 3 in floats."""


@dataclass(frozen=True)
class Line:
    """A count of steps along a column of numbers. A missing number counts none.

    Attributes:
        column: The column.
        side: "above" or "below" counts only on that side of `start`. "from" counts on both, and
            is negative below it.
        start: Where the count is 0.
        step: The length of a step. For times it is in seconds.
        end: Unless the side is "below", where the count stops rising.
    """

    column: Column
    side: Literal["above", "below", "from"]
    start: float
    step: float = 1.0
    end: float = math.inf

    def steps(self, cells: Floats, whole: bool) -> Floats:
        with np.errstate(over="ignore"):
            length = np.minimum(cells, self.end) - self.start
            if self.side != "from":
                length = np.maximum(-length if self.side == "below" else length, 0)
            steps = np.nan_to_num(length / self.step, copy=False)
        return np.asarray(np.floor(steps + STEP_TOLERANCE) if whole else steps)

    def __str__(self) -> str:
        if self.column.kind == "time":
            unit = "day" if self.step == DAY else f"{show_number(self.step / DAY)} days"
        else:
            unit = "unit" if self.step == 1 else show_number(self.step)
        text = f"per {unit} of {show_name(self.column.name)} {self.side} "
        text += self.column.show(self.start)
        return text + (f" up to {self.column.show(self.end)}" if self.end < math.inf else "")


@dataclass(frozen=True)
class Term:
    """Points that a row gets if all the conditions hold: once, or for each step of a line.

    The counts of a term that was written or edited are NaN until `recount`.

    Attributes:
        points: One number, or with more than two classes one for each, in the order of `classes_`.
        conditions: One test on each of some columns.
        line: A `Line`, or None.
        rows: The training rows that get any points from it.
        spread: The standard deviation of those points over all the training rows.
    """

    points: float | tuple[float, ...]
    conditions: tuple[Condition, ...] = ()
    line: Line | None = None
    rows: float = math.nan
    spread: float = math.nan

    @property
    def columns(self) -> list[Column]:
        return [part.column for part in (self.line, *self.conditions) if part]

    def times(self, table: Table, n_rows: int, whole: bool) -> Floats:
        """How many times each row gets the points."""
        holds = all_hold(self.conditions, table, n_rows)
        if not self.line:
            return holds.astype(np.float64)
        return np.where(holds, self.line.steps(table[self.line.column.index], whole), 0.0)

    @property
    def name(self) -> str:
        """The term without its points."""
        tests = " and ".join(map(str, self.conditions))
        return " ".join(filter(None, [str(self.line or ""), tests and f"if {tests}"]))

    def __str__(self) -> str:
        return f"{show_points(self.points, '+')} {self.name}"


@dataclass(frozen=True)
class Risk:
    """From totals to chances and classes. Two classes have one total, and more have one each.

    Attributes:
        classes: The classes, sorted.
        event: With two classes, the index of the one that the points are for.
        doubling: The points that double a class's odds.
        even: The total at which its odds are even; or with more classes, what to take from each
            total before they are compared.
        cutoffs: The least total at which the event is predicted; or with more classes, what to
            take from each total before the highest is predicted.
        provisional: Whether the card was written with no classes, which `recount` is to find.
    """

    classes: tuple[Category, ...]
    event: int
    doubling: float
    even: tuple[float, ...]
    cutoffs: tuple[float, ...]
    provisional: bool = False

    def chances(self, totals: Floats) -> Floats:
        """At [row, class], from totals at [row, output]."""
        with np.errstate(over="ignore"):
            log_odds = np.clip((totals - self.even) * (math.log(2) / self.doubling), -1e300, 1e300)
        if len(self.classes) == 2:
            log_odds = log_odds * np.eye(2)[self.event]
        return np.asarray(softmax(log_odds, axis=1))

    def labels(self, totals: Floats) -> NDArray[np.intp]:
        if len(self.classes) == 2:
            return np.where(totals[:, 0] >= self.cutoffs[0], self.event, 1 - self.event)
        return np.asarray((totals - self.cutoffs).argmax(axis=1))


@dataclass(frozen=True)
class Scorecard:
    """A sum of points, which is a regressor's prediction or a classifier's total.

    Attributes:
        start: The points that every row starts with, in the form of a term's.
        terms: What is added to them.
        risk: For classes, what the totals mean. Steps are then rounded down to whole ones.
        error: On the training rows, the mean squared error, or the share that it gets wrong.
        log_loss: For classes, its mean log loss on them.
        span: For two classes, their lowest total and their highest.
    """

    start: float | tuple[float, ...]
    terms: tuple[Term, ...]
    risk: Risk | None = None
    error: float = math.nan
    log_loss: float | None = None
    span: tuple[float, float] | None = None

    @property
    def size(self) -> int:
        """The number of conditions, of which a line counts as one."""
        return sum(len(term.columns) for term in self.terms)

    @property
    def loss(self) -> float:
        """What the front trades against size: the log loss if there is one, or else the error."""
        return self.error if self.log_loss is None else self.log_loss

    @property
    def conditions(self) -> list[Condition]:
        """Those of all the terms."""
        return [condition for term in self.terms for condition in term.conditions]

    @property
    def columns(self) -> list[Column]:
        """The columns that the terms read."""
        used = {column for term in self.terms for column in term.columns}
        return sorted(used, key=lambda column: column.index)

    def contributions(self, table: Table, n_rows: int) -> Iterator[Floats]:
        """The starting points and then each term's, at [row, output]."""
        yield np.tile(np.array(self.start, np.float64), (n_rows, 1))
        for term in self.terms:
            times = term.times(table, n_rows, whole=self.risk is not None)
            yield times[:, None] * np.array(term.points, np.float64) + 0.0

    def totals(self, table: Table, n_rows: int) -> Floats:
        parts = self.contributions(table, n_rows)
        totals = next(parts)
        for part in parts:
            totals += part
        return totals

    def importances(self, n_columns: int) -> Floats:
        """Each column's share of the terms' spreads. Uncounted terms weigh alike."""
        shares = np.zeros(n_columns)
        for term in self.terms:
            for column in term.columns:
                shares[column.index] += np.nan_to_num(term.spread, nan=1.0) / len(term.columns)
        return np.asarray(shares / (shares.sum() or 1))

    def with_tests(
        self, test: Callable[[Condition], Condition], column: Callable[[Column], Column]
    ) -> "Scorecard":
        """The same card with each condition, and each line's column, replaced."""
        terms = tuple(
            replace(
                term,
                conditions=tuple(map(test, term.conditions)),
                line=term.line and replace(term.line, column=column(term.line.column)),
            )
            for term in self.terms
        )
        return replace(self, terms=terms)

    def __str__(self) -> str:
        return "; ".join([f"start with {show_points(self.start)}", *map(str, self.terms)])


def as_points(numbers: Floats, whole: bool) -> float | tuple[float, ...]:
    """One number for each output, as a term holds them."""
    plain = [int(x) if whole and x.is_integer() else x for x in map(float, numbers + 0.0)]
    return plain[0] if len(plain) == 1 else tuple(plain)


def show_number(number: float, sign: str = "") -> str:
    return f"{float(number) + 0.0:{sign if number else ''}}".removesuffix(".0")


def show_points(points: float | tuple[float, ...], sign: str = "") -> str:
    if isinstance(points, tuple):
        return f"({', '.join(show_number(each, sign) for each in points)})"
    return show_number(points, sign)
