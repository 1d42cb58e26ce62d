"""A fitted rule list, as plain data that predicts and prints."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from evosearch.learning.columns import Category
from gabil.model.conditions import Column, Condition, Table, all_hold, show_value


@dataclass(frozen=True)
class Rule:
    """If all the conditions hold, and no earlier rule's do, the class is `label`.

    The counts of a rule that was written or edited are NaN until `recount`.

    Attributes:
        conditions: One test on each of some columns. The default rule has none.
        label: The class.
        rows: The training rows that this rule decides.
        coverage: Their share of all the training rows, by sample weight.
        precision: The share of them whose class is `label`, or 0 if there are none.
        probabilities: Each class's probability, in the order of `classes_`.
    """

    conditions: tuple[Condition, ...]
    label: Category
    rows: float
    coverage: float
    precision: float
    probabilities: tuple[float, ...]

    @property
    def support(self) -> str:
        """How often the rule was right in training, in words."""
        if self.rows == 0 or math.isnan(self.rows):
            return show_rows(self.rows)
        percent = 100 if self.precision == 1 else min(99, round(100 * self.precision))
        return f"{show_rows(self.rows)}, {percent}% right"

    def __str__(self) -> str:
        tests = " and ".join(map(str, self.conditions))
        return f"if {tests} then {show_value(self.label)}" if tests else show_value(self.label)


@dataclass(frozen=True)
class RuleList:
    """Rules, of which the first that matches decides. The last is the default, and matches all.

    Attributes:
        rules: The rules in order.
        error: The share of training rows that it gets wrong, by sample and class weights.
        log_loss: Its mean log loss on them, if it was made to estimate chances, or else None.
        selectivities: For each of its `conditions`, minus the log of the share of rows that pass.
    """

    rules: tuple[Rule, ...]
    error: float
    log_loss: float | None = None
    selectivities: tuple[float, ...] = field(default=(), repr=False)

    @property
    def size(self) -> int:
        """The number of conditions."""
        return sum(len(rule.conditions) for rule in self.rules)

    @property
    def accuracy(self) -> float:
        return 1 - self.error

    @property
    def loss(self) -> float:
        """What the front trades against size: the log loss if there is one, or else the error."""
        return self.error if self.log_loss is None else self.log_loss

    @property
    def conditions(self) -> list[Condition]:
        """Those of all the rules."""
        return [condition for rule in self.rules for condition in rule.conditions]

    @property
    def columns(self) -> list[Column]:
        """The columns that the rules test."""
        return sorted({test.column for test in self.conditions}, key=lambda column: column.index)

    @property
    def base_rates(self) -> NDArray[np.float64]:
        """Each class's chance before any rule is applied. Uncounted rules weigh alike."""
        shares = np.nan_to_num([rule.coverage for rule in self.rules], nan=1.0) + 1e-300
        return np.asarray(np.average([rule.probabilities for rule in self.rules], 0, shares))

    def importances(self, n_columns: int) -> NDArray[np.float64]:
        """Each column's share of what the rules tell about the class.

        A rule's information gain, against the rules below it, is shared by its conditions according
        to how many rows each keeps out.
        """
        from scipy.special import entr

        cells = np.array([np.multiply(rule.coverage, rule.probabilities) for rule in self.rules])
        below = cells[::-1].cumsum(axis=0)[::-1]
        own, onward = (entr(part).sum(axis=1) - entr(part.sum(axis=1)) for part in (cells, below))
        gains = np.nan_to_num(onward[:-1] - own[:-1] - onward[1:], nan=1.0).clip(0)
        shares, selectivities = np.zeros(n_columns), iter(self.selectivities)
        for rule, gain in zip(self.rules, gains, strict=False):
            own = np.array([next(selectivities, 0.0) + 1e-9 for _ in rule.conditions])
            np.add.at(
                shares, [test.column.index for test in rule.conditions], gain * own / own.sum()
            )
        return np.asarray(shares / (shares.sum() or 1))

    def with_tests(
        self, test: Callable[[Condition], Condition], column: Callable[[Column], Column]
    ) -> "RuleList":
        """The same list with each condition replaced. Only a scorecard has use for `column`."""
        rules = (replace(rule, conditions=tuple(map(test, rule.conditions))) for rule in self.rules)
        return replace(self, rules=tuple(rules))

    def __str__(self) -> str:
        return "; else ".join(map(str, self.rules))


def first_match(
    rules: Sequence[Sequence[Condition]], table: Table, n_rows: int
) -> NDArray[np.intp]:
    """For each row, the first of `rules` whose conditions all hold. The last must have none."""
    fired = np.zeros(n_rows, np.min_scalar_type(len(rules)))
    waiting = np.ones(n_rows, np.bool_)
    for conditions in rules[:-1]:
        waiting &= ~all_hold(conditions, table, n_rows)
        fired += waiting
    return fired.astype(np.intp)


def show_rows(rows: float) -> str:
    """A count of rows in words, or nothing if they were not counted."""
    if rows == 0 or math.isnan(rows):
        return "no rows" if rows == 0 else ""
    count = f"{rows:,.0f}" if rows >= 100 else f"{rows:.3g}"
    return f"{count} {'row' if count == '1' else 'rows'}"


def show_chance(chance: float) -> str:
    """A percentage, with more digits near either end so that it never reads as certain."""
    margin = 100 * min(chance, 1 - chance)
    places = (
        0 if margin >= 9.5 or margin <= 0 else min(6, 1 - min(0, math.ceil(math.log10(margin))))
    )
    return f"{100 * chance:.{places}f}%"
