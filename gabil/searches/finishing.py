"""From a hypothesis to the list that is shown, with all the training rows and their raw numbers."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gabil.data.encoding import Clause
from gabil.data.thresholds import likely_range, readable
from gabil.data.training import Training
from gabil.kernels.hypotheses import Floats
from gabil.model.rules import Condition, Mask, Rule, RuleList, Within, first_match


def finish(clauses: list[Clause], training: Training) -> RuleList:
    """Add a default, settle the thresholds, and drop whatever changes no training row's class."""
    clauses = end_with_default(clauses, 0)
    settled = False
    while True:
        fired = _fire(clauses, training)
        counts = _count(fired, len(clauses), training, training.weights)
        clauses = [
            (conditions, label if row[label] == row.max() else int(row.argmax()))
            for (conditions, label), row in zip(clauses, counts, strict=True)
        ]
        sharpness = None if settled else _sharpness(counts)
        tidied = end_with_default(_tidy(clauses, fired, training, sharpness), 0)
        if tidied == clauses:
            return describe(clauses, training, fired)
        clauses, settled = tidied, True


def end_with_default(clauses: list[Clause], default: int) -> list[Clause]:
    """The clauses up to the first that has no conditions, which is added if there is none."""
    clauses = [*clauses, ([], default)]
    return clauses[: 1 + [conditions for conditions, _ in clauses].index([])]


def describe(
    clauses: list[Clause], training: Training, fired: NDArray[np.intp] | None = None
) -> RuleList:
    """The clauses as they are, with how each does on the training rows."""
    fired = _fire(clauses, training) if fired is None else fired
    evidence = _count(fired, len(clauses), training, training.weights)
    counts = _count(fired, len(clauses), training, training.sample_weights)
    places, labels = np.arange(len(clauses)), [label for _, label in clauses]
    # One imagined row keeps probabilities off 0 and 1. A rule's own class is always likeliest.
    smoothed = evidence + 1 / len(training.classes)
    smoothed[places, labels] = smoothed.max(axis=1) * (1 + 1e-9)
    probabilities = (smoothed / smoothed.sum(axis=1, keepdims=True)).tolist()
    rows, right = counts.sum(axis=1).tolist(), counts[places, labels].tolist()
    rules = tuple(
        Rule(
            conditions=tuple(conditions),
            label=training.classes[label],
            rows=rows[place],
            coverage=rows[place] / sum(rows),
            precision=right[place] / rows[place] if rows[place] else 0.0,
            probabilities=tuple(probabilities[place]),
        )
        for place, (conditions, label) in enumerate(clauses)
    )
    total = evidence.sum()
    evidence[places, labels] = 0
    return RuleList(rules, float(evidence.sum() / total))


def recount(model: RuleList, training: Training) -> RuleList:
    """The same rules, with how each does on other rows."""
    clauses = [(list(rule.conditions), training.classes.index(rule.label)) for rule in model.rules]
    return describe(clauses, training)


def _fire(clauses: list[Clause], training: Training) -> NDArray[np.intp]:
    rules = [conditions for conditions, _ in clauses]
    return first_match(rules, training.table, len(training.labels))


def _count(fired: NDArray[np.intp], n_rules: int, training: Training, weights: Floats) -> Floats:
    """The weight of each class (columns) that each rule (rows) decides."""
    n_classes = len(training.classes)
    cells = fired * n_classes + training.labels
    totals = np.bincount(cells, weights, n_rules * n_classes)
    return np.asarray(totals, np.float64).reshape(n_rules, n_classes)


def _sharpness(counts: Floats) -> float:
    """The log likelihood that one more error costs: much if errors are rare."""
    right = counts.max(axis=1).sum()
    wrong = counts.sum() - right
    return 100.0 if wrong < 1e-6 else math.log(1 + right / wrong)


def _tidy(
    clauses: list[Clause], fired: NDArray[np.intp], training: Training, sharpness: float | None
) -> list[Clause]:
    """One pass from last to first. Thresholds move only if a `sharpness` is given."""
    tidied = [clauses[-1]]
    otherwise = np.full(len(fired), clauses[-1][1], np.int16)  # What the later rules predict.
    for place in reversed(range(len(clauses) - 1)):
        conditions, label = clauses[place]
        rule = _Revision(conditions, label, (fired >= place) & (otherwise != label), training)
        if sharpness is not None:
            rule.settle_thresholds(otherwise, sharpness)
        rule.drop_idle_conditions()
        matched = rule.failures == 0
        if (matched & rule.at_stake).any():
            tidied.append((rule.conditions, label))
            np.putmask(otherwise, matched, label)
    return tidied[::-1]


class _Revision:
    """One rule, and the rows at stake: they reach it, and later rules class them otherwise."""

    def __init__(
        self, conditions: list[Condition], label: int, at_stake: Mask, training: Training
    ) -> None:
        self.conditions, self.label = list(conditions), label
        self.at_stake, self.training = at_stake, training
        self.fails = [self._failing(condition) for condition in conditions]
        self.failures = np.add.reduce(self.fails, dtype=np.int16)

    def drop_idle_conditions(self) -> None:
        for index in reversed(range(len(self.conditions))):
            if not (self._decided_by(index) & self.fails[index]).any():
                self.failures -= self.fails.pop(index)
                del self.conditions[index]

    def settle_thresholds(self, otherwise: NDArray[np.int16], sharpness: float) -> None:
        for index, condition in enumerate(self.conditions):
            if isinstance(condition, Within) and len(condition.intervals) == 1:
                rows = np.flatnonzero(self._decided_by(index))
                labels = self.training.labels[rows]
                signs = (labels == self.label) * 1.0 - (labels == otherwise[rows])
                gains = sharpness * self.training.weights[rows] * signs
                self.conditions[index] = self._settled(
                    condition, rows[gains != 0], gains[gains != 0]
                )
                self.failures -= self.fails[index]
                self.fails[index] = self._failing(self.conditions[index])
                self.failures += self.fails[index]

    def _settled(self, condition: Within, rows: NDArray[np.intp], gains: Floats) -> Within:
        index, kind = condition.column.index, condition.column.kind
        values, grain = self.training.table[index][rows], self.training.grains[index]
        low, high = condition.intervals[0]
        inside = values <= high
        if low > -math.inf and (span := likely_range(values[inside], -gains[inside])):
            low = readable(*span, kind, grain)
        inside = values > low
        if high < math.inf and (span := likely_range(values[inside], gains[inside])):
            high = readable(*span, kind, grain)
        return replace(condition, intervals=((low, high),)) if low < high else condition

    def _decided_by(self, index: int) -> Mask:
        """The rows at stake that meet all the other conditions."""
        return self.at_stake & (self.failures == self.fails[index])

    def _failing(self, condition: Condition) -> Mask:
        return ~condition.holds(self.training.table[condition.column.index])
