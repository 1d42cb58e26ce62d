"""Between a table and GABIL's bits: examples go in, and conditions come out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.learning.columns import Categories
from gabil.data.attributes import Attribute, Binned, Grouped
from gabil.data.groups import cross_table, information
from gabil.data.training import Training, take
from gabil.kernels.conditions import Costs
from gabil.kernels.hypotheses import Bits, Floats, Integers, class_width, edges_of
from gabil.kernels.matching import Examples, pack
from gabil.model.conditions import Column, Condition, merged

MAX_ATTRIBUTES = 256
"""Of a wider table, the search sees the columns that say most about the class."""
MAX_EXAMPLES = 2**17
"""Of a longer table, the search sees a window. Thresholds and counts still come from all rows."""
_MAX_CELLS = 2**22
_EXTRA_ATTRIBUTES = 24  # In all, for the columns that need more than one.
# More rows can tell finer thresholds apart: their number grows with the root of the rows.
_CUTS_PER_ROOT_ROW, _FEWEST_EVEN_CUTS = 0.7, 12
# To rank the columns of a wide table, a coarse look is enough.
_SCREENING_EXAMPLES, _SCREENING_CUTS, _SCREENING_BOUNDARIES = 2048, 3, 6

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
        rows: The training row of each example.
        costs: What it takes to describe a rule.
        unit: The evidence in each example, in rows: 1 or less.
    """

    attributes: list[Attribute]
    examples: Examples
    rows: NDArray[np.intp]
    costs: Costs
    unit: float

    @property
    def n_examples(self) -> int:
        return len(self.rows)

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
            conditions = merged(
                self.attributes[i].condition(rules[rule, edges[i] : edges[i + 1]], training)
                for i in np.flatnonzero(tested[rule])
            )
            clauses.append((conditions, int(labels[rule]) % self.n_classes))
        return clauses

    def approximate(self, clauses: list[Clause]) -> Bits:
        """The bits that come nearest to some written rules."""
        edges, digits = self.examples.edges, np.arange(class_width(self.n_classes))[::-1]
        rules = np.ones((len(clauses), self.width), np.uint8)
        for bits, (conditions, label) in zip(rules, clauses, strict=True):
            bits[: edges[-1]] = allowed_values(self.attributes, conditions)
            bits[edges[-1] :] = label >> digits & 1
        return rules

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
    attributes, costs, rows, unit = choose_attributes(training, resolution)
    edges = edges_of([len(attribute.costs) for attribute in attributes])
    codes = encode_rows(attributes, training, rows)
    examples = pack(codes, edges, training.labels[rows], len(training.classes))
    return Encoding(attributes, examples, rows, costs, unit)


def choose_attributes(
    training: Training, resolution: Resolution
) -> tuple[list[Attribute], Costs, NDArray[np.intp], float]:
    """The attributes and their costs, the row of each example, and the evidence in one."""
    columns = training.columns if len(training.columns) <= MAX_ATTRIBUTES else _screen(training)
    rows, unit = _draw_examples(training, min(MAX_EXAMPLES, _MAX_CELLS // len(columns)))
    rows = rows[training.labels[rows].argsort(kind="stable")]  # A word then holds one class.
    n_even = round(_CUTS_PER_ROOT_ROW * math.sqrt(len(rows) * unit))
    n_even = min(resolution.even_cuts, max(_FEWEST_EVEN_CUTS, n_even))
    n_boundaries = max(resolution.boundaries, 2 * len(training.classes) * resolution.extras)
    found = [_learn(training, column, rows, n_even, n_boundaries, unit) for column in columns]
    found = [each for each in found if each]
    n_varied = len(found) + len(training.columns) - len(columns)
    # Each column gets its second attribute before any gets its third.
    ranks = sorted((rank, place) for place, each in enumerate(found) for rank in range(len(each)))
    kept = ranks[: len(found) + _EXTRA_ATTRIBUTES * resolution.extras]
    attributes = [found[place][rank] for rank, place in sorted(kept, key=lambda pair: pair[1])]
    costs = Costs(
        values=np.concatenate([[], *(attribute.costs for attribute in attributes)]),
        n_bins=np.array([attribute.n_bins for attribute in attributes], np.int64),
        condition=math.log2(max(n_varied, 2)),
        rule=1 + math.log2(len(training.classes)),
    )
    return attributes, costs, rows, unit


def encode_rows(attributes: list[Attribute], training: Training, rows: NDArray[np.intp]) -> Bits:
    """At [attribute, row], the index of the row's value."""
    codes = np.empty((len(attributes), len(rows)), np.uint8)
    for own, attribute in zip(codes, attributes, strict=True):
        own[:] = attribute.encode(take(training.table[attribute.column.index], rows))
    return codes


def allowed_values(attributes: list[Attribute], conditions: Sequence[Condition]) -> Bits:
    """The bits of a rule's attributes that come nearest to some conditions."""
    pending = {test.column.index: test for test in conditions}
    parts = [
        pending.pop(attribute.column.index).holds(attribute.specimens())
        if attribute.column.index in pending
        else np.ones(len(attribute.costs))
        for attribute in attributes
    ]
    return np.concatenate([[], *parts]).astype(np.uint8)


def directions_of(attributes: list[Attribute], training: Training) -> Integers:
    return np.array([training.directions.get(a.column.index, 0) for a in attributes], np.int64)


def _draw_examples(training: Training, limit: int) -> tuple[NDArray[np.intp], float]:
    """Repeat each row in proportion to its weight. Also return the evidence in each repeat."""
    count = min(limit, training.n_examples)
    return systematic_sample(training.weights, count), min(1.0, training.weights.sum() / count)


def systematic_sample(weights: Floats, count: int) -> NDArray[np.intp]:
    """Indices, each repeated as nearly in proportion to its weight as can be."""
    return weights.cumsum().searchsorted((np.arange(count) + 0.5) * (weights.sum() / count))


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
        found = _learn(training, column, rows, _SCREENING_CUTS, _SCREENING_BOUNDARIES, unit)
        for attribute in found[:1]:
            values = attribute.encode(take(training.table[column.index], rows))
            scores[column.index] = information(cross_table(values, training.labels[rows], unit))
    best = np.argsort(-scores, kind="stable")[:MAX_ATTRIBUTES]
    return [training.columns[index] for index in np.sort(best)]
