"""Between a table and GABIL's bits: examples go in, and conditions come out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.learning.columns import Categories
from gabil.data.attributes import Attribute, Binned, Grouped
from gabil.data.groups import cross_table, information
from gabil.data.training import Training, take
from gabil.kernels.conditions import Costs
from gabil.kernels.hypotheses import Bits, class_width, edges_of
from gabil.kernels.matching import Examples, pack
from gabil.model.rules import Column, Condition

MAX_ATTRIBUTES = 256
"""Of a wider table, the search sees the columns that say most about the class."""
MAX_EXAMPLES = 2**17
"""Of a longer table, the search sees a window. Thresholds and counts still come from all rows."""
_MAX_CELLS = 2**22
_EXTRA_ATTRIBUTES = 24
_SCREENING_EXAMPLES = 2048

Clause = tuple[list[Condition], int]
"""A rule's conditions and the index of its class."""


class Resolution(NamedTuple):
    """How finely columns are divided.

    Attributes:
        even_cuts: The most cuts that are spread evenly over a column of numbers.
        boundaries: The most cuts that are put where the mix of classes changes.
        extras: Whether a column that needs more values may become several attributes.
    """

    even_cuts: int
    boundaries: int
    extras: bool


@dataclass
class Encoding:
    """A table's attributes, and its rows as examples of equal weight.

    Attributes:
        attributes: The columns that rules may test.
        examples: Rows, repeated or left out according to their weights.
        costs: What it takes to describe a rule.
        n_examples: How many examples there are.
        unit: The evidence in each example, in rows: 1 or less.
    """

    attributes: list[Attribute]
    examples: Examples
    costs: Costs
    n_examples: int
    unit: float

    @property
    def n_classes(self) -> int:
        return len(self.examples.classes)

    @cached_property
    def errors_of_no_rules(self) -> int:
        counts = np.bitwise_count(self.examples.classes.view(np.uint64)).sum(axis=1)
        return self.n_examples - int(counts.max())

    @property
    def width(self) -> int:
        """The bits in one rule."""
        return int(self.examples.edges[-1]) + class_width(self.n_classes)

    def decode(self, rules: Bits, training: Training) -> list[Clause]:
        """The rules as conditions on columns, less those that can never match."""
        edges = self.examples.edges
        ones = np.add.reduceat(rules, edges, axis=1, dtype=np.int64)[:, :-1]
        tested = ones < np.diff(edges)
        labels = rules[:, edges[-1] :] @ 2 ** np.arange(class_width(self.n_classes))[::-1]
        clauses = []
        for rule in np.flatnonzero(ones.all(axis=1)):
            conditions: dict[Column, Any] = {}
            for index in np.flatnonzero(tested[rule]):
                attribute, column = self.attributes[index], self.attributes[index].column
                allowed = rules[rule, edges[index] : edges[index + 1]]
                test = attribute.condition(allowed, training.grains[column.index])
                conditions[column] = conditions[column] & test if column in conditions else test
            clauses.append((list(conditions.values()), int(labels[rule]) % self.n_classes))
        return clauses

    def translate(self, rules: Bits, old: "Encoding") -> Bits:
        """Rules that were written for an earlier encoding of the same columns, in this one."""
        starts = zip(old.attributes, old.examples.edges, strict=False)
        earlier = {attribute.column: (attribute, start) for attribute, start in starts}
        translated = np.ones((len(rules), self.width), np.uint8)
        edges = self.examples.edges
        for attribute, start, stop in zip(self.attributes, edges, edges[1:], strict=False):
            if attribute.column in earlier:
                before, offset = earlier[attribute.column]
                translated[:, start:stop] = rules[:, offset + before.encode(attribute.specimens())]
        translated[:, edges[-1] :] = rules[:, old.examples.edges[-1] :]
        return translated


def encode(training: Training, resolution: Resolution) -> Encoding:
    columns = training.columns if len(training.columns) <= MAX_ATTRIBUTES else _screen(training)
    rows, unit = _draw_examples(training, min(MAX_EXAMPLES, _MAX_CELLS // len(columns)))
    rows = rows[training.labels[rows].argsort(kind="stable")]  # A word is then all wins, or none.
    labels = training.labels[rows]
    n_even = min(resolution.even_cuts, max(12, round(0.7 * math.sqrt(len(rows) * unit))))
    n_boundaries = max(resolution.boundaries, 2 * len(training.classes) * resolution.extras)
    found = [_learn(training, column, rows, n_even, n_boundaries, unit) for column in columns]
    found = [each for each in found if each]
    n_varied = len(found) + len(training.columns) - len(columns)
    # Each column gets its second attribute before any gets its third.
    ranks = sorted((rank, place) for place, each in enumerate(found) for rank in range(len(each)))
    kept = ranks[: len(found) + _EXTRA_ATTRIBUTES * resolution.extras]
    attributes = [found[place][rank] for rank, place in sorted(kept, key=lambda pair: pair[1])]
    edges = edges_of([len(attribute.costs) for attribute in attributes])
    table = np.empty((len(attributes), len(rows)), np.uint8)
    for codes, attribute in zip(table, attributes, strict=True):
        codes[:] = attribute.encode(take(training.table[attribute.column.index], rows))
    costs = Costs(
        values=np.concatenate([[], *(attribute.costs for attribute in attributes)]),
        n_bins=np.array([attribute.n_bins for attribute in attributes], np.int64),
        condition=math.log2(max(n_varied, 2)),
        rule=1 + math.log2(len(training.classes)),
    )
    examples = pack(table, edges, labels, len(training.classes))
    return Encoding(attributes, examples, costs, len(rows), unit)


def _draw_examples(training: Training, limit: int) -> tuple[NDArray[np.intp], float]:
    """Repeat each row in proportion to its weight. Also return the evidence in each repeat."""
    weights = training.weights
    total = weights.sum()
    whole = np.abs(weights - weights.round()).max() < 1e-6
    count = min(limit, round(total if whole else max(total, 4 * len(weights))))
    points = (np.arange(count) + 0.5) * (total / count)
    return weights.cumsum().searchsorted(points), min(1.0, total / count)


def _learn(
    training: Training,
    column: Column,
    rows: NDArray[np.intp],
    n_even: int,
    n_boundaries: int,
    unit: float,
) -> Sequence[Attribute]:
    """A column's attributes: none if it has only one value in `rows`."""
    cells, labels = take(training.table[column.index], rows), training.labels[rows]
    attributes: Sequence[Attribute] = (
        Grouped.learn(column, cells, labels, unit)
        if isinstance(cells, Categories)
        else Binned.learn(column, cells, labels, n_even, n_boundaries)
    )
    return [attribute for attribute in attributes if len(attribute.costs) > 1]


def _screen(training: Training) -> list[Column]:
    rows, unit = _draw_examples(training, _SCREENING_EXAMPLES)
    scores = np.full(len(training.columns), -np.inf)
    for column in training.columns:
        for attribute in _learn(training, column, rows, 3, 6, unit)[:1]:
            values = attribute.encode(take(training.table[column.index], rows))
            scores[column.index] = information(cross_table(values, training.labels[rows], unit))
    best = np.argsort(-scores, kind="stable")[:MAX_ATTRIBUTES]
    return [training.columns[index] for index in np.sort(best)]
