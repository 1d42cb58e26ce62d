"""From a hypothesis to the list that is shown, with the training rows and their raw numbers."""

import math
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from gabil.data.encoding import Clause
from gabil.data.orders import side_of
from gabil.data.thresholds import settled
from gabil.data.training import Training
from gabil.kernels.hypotheses import Floats
from gabil.model.conditions import Condition, Mask, Within
from gabil.searches.counting import count_classes, evidence_of, fire, shrunk_chances

_CERTAIN = 100.0  # The log likelihood that an error costs a list which has none.
# A rule with under this share of the rows may be a patch. It goes if it saves no more than this.
_PATCH_SHARE, _NATS_PER_CONDITION = 0.02, 2.0


@dataclass(frozen=True)
class Finisher:
    """Settles thresholds, drops what is idle, and holds a list to the user's limits.

    Attributes:
        training: The rows.
        calibrated: Whether a rule matters when it changes a row's chances, or only its class.
        min_rows: The fewest rows that a rule may decide.
    """

    training: Training
    calibrated: bool
    min_rows: int

    def finish(self, clauses: list[Clause]) -> list[Clause]:
        """The clauses as they will be shown, with a default."""
        clauses = end_with_default(clauses, 0)
        finished = self._tidy(clauses, settle=True)
        if self.breach(finished) is not None:  # A threshold may have moved past a limit.
            finished = self._tidy(clauses, settle=False)
        while (place := self.breach(finished)) is not None:
            finished = self._tidy(finished[:place] + finished[place + 1 :], settle=False)
        return finished

    def without_patches(self, clauses: list[Clause]) -> list[Clause]:
        """A finished list less its small rules, if the others can then do as well.

        A true boundary may lie inside a bin, and the search mends the misfit with small rules on
        any columns that happen to serve. On the raw numbers, a threshold can move instead.
        """
        if not any(isinstance(test, Within) for tests, _ in clauses for test in tests):
            return clauses
        counts = self._counts(clauses)
        large = counts.sum(axis=1) > _PATCH_SHARE * counts.sum()
        if large[:-1].all():
            return clauses
        kept = list(compress(clauses, large))
        others = self.finish(self.finish([*kept[:-1], ([], kept[-1][1])] if kept else []))
        spared = sum(len(tests) for tests, _ in clauses) - sum(len(tests) for tests, _ in others)
        rise = _entropy(self._counts(others)) - _entropy(counts)
        return others if rise <= _NATS_PER_CONDITION * spared else clauses

    def _counts(self, clauses: list[Clause]) -> Floats:
        training = self.training
        return count_classes(fire(clauses, training), len(clauses), training, training.weights)

    def breach(self, clauses: list[Clause]) -> int | None:
        """The place of a rule that must go for `min_rows` or `monotonic` to hold."""
        training = self.training
        if len(clauses) == 1 or (self.min_rows <= 1 and not training.directions):
            return None
        fired = fire(clauses, training)
        rows = np.bincount(fired, training.rows, len(clauses))
        if rows.min() < self.min_rows:
            return min(int(rows.argmin()), len(clauses) - 2)
        evidence = evidence_of(fired, len(clauses), training)
        smoothed = shrunk_chances(evidence) if self.calibrated else evidence + 0.5
        chances = smoothed[:, -1] / smoothed.sum(axis=1)
        for place, (conditions, _) in reversed(list(enumerate(clauses))):
            for test in conditions:
                if direction := training.directions.get(test.column.index):
                    side = side_of(test)
                    rises = chances[place] - chances[place + 1 :]
                    if side is None or (direction * side * rises < 0).any():
                        return place
        return None

    def _tidy(self, clauses: list[Clause], *, settle: bool) -> list[Clause]:
        while True:
            fired = fire(clauses, self.training)
            counts = count_classes(fired, len(clauses), self.training, self.training.weights)
            clauses = [
                (conditions, label if row[label] == row.max() else int(row.argmax()))
                for (conditions, label), row in zip(clauses, counts, strict=True)
            ]
            scores = self._log_likelihoods(clauses, counts) if settle else None
            tidied = end_with_default(self._revise(clauses, fired, scores), 0)
            if tidied == clauses:
                return clauses
            clauses, settle = tidied, False

    def _log_likelihoods(self, clauses: list[Clause], counts: Floats) -> Floats:
        """At [rule, class], that of a row, up to a constant."""
        right = counts.max(axis=1).sum()
        wrong = counts.sum() - right
        if self.calibrated and wrong > 0:
            return np.log(np.maximum(shrunk_chances(counts), math.exp(-_CERTAIN)))
        sharpness = math.log(1 + right / wrong) if wrong > 1e-6 else _CERTAIN
        return sharpness * np.eye(counts.shape[1])[[label for _, label in clauses]]

    def _revise(
        self, clauses: list[Clause], fired: NDArray[np.intp], scores: Floats | None
    ) -> list[Clause]:
        """One pass from last to first. Thresholds move only if `scores` are given."""
        labels = np.array([label for _, label in clauses], np.int16)
        revised = [clauses[-1]]
        otherwise = np.full(len(fired), len(clauses) - 1, np.int16)  # The later rule that fires.
        for place in reversed(range(len(clauses) - 1)):
            at_stake = fired >= place
            if not self.calibrated:
                at_stake &= labels[otherwise] != labels[place]
            rule = _Revision(clauses[place][0], at_stake, self.training)
            if scores is not None:
                rule.settle_thresholds(scores[place] - scores, otherwise)
            rule.drop_idle_conditions()
            matched = rule.failures == 0
            if (matched & at_stake).any():
                revised.append((rule.conditions, clauses[place][1]))
                np.putmask(otherwise, matched, place)
        return revised[::-1]


def _entropy(counts: Floats) -> float:
    """The least log loss, in nats, of rules with these counts at [rule, class]."""
    return float(entr(counts).sum() - entr(counts.sum(axis=1)).sum())


def end_with_default(clauses: list[Clause], default: int) -> list[Clause]:
    """The clauses up to the first that has no conditions, which is added if there is none."""
    clauses = [*clauses, ([], default)]
    return clauses[: 1 + [conditions for conditions, _ in clauses].index([])]


class _Revision:
    """One rule, and the rows at stake: they reach it, and later rules treat them otherwise."""

    def __init__(self, conditions: list[Condition], at_stake: Mask, training: Training) -> None:
        self.conditions, self.at_stake, self.training = list(conditions), at_stake, training
        self.fails = [self._failing(condition) for condition in conditions]
        self.failures = np.zeros(len(training), np.int16)
        for fails in self.fails:
            self.failures += fails

    def drop_idle_conditions(self) -> None:
        for index in reversed(range(len(self.conditions))):
            if not (self._decided_by(index) & self.fails[index]).any():
                self.failures -= self.fails.pop(index)
                del self.conditions[index]

    def settle_thresholds(self, advantages: Floats, otherwise: NDArray[np.int16]) -> None:
        """`advantages[later rule, class]` is the log likelihood that a row gains by this rule."""
        training = self.training
        for index, test in enumerate(self.conditions):
            if isinstance(test, Within) and len(test.intervals) == 1:
                rows = np.flatnonzero(self._decided_by(index))
                gains = training.weights[rows] * advantages[otherwise[rows], training.labels[rows]]
                values = training.table[test.column.index][rows[gains != 0]]
                grid = training.grid(test.column)
                interval = settled(test.intervals[0], values, gains[gains != 0], grid)
                self.conditions[index] = replace(test, intervals=(interval,))
                self.failures -= self.fails[index]
                self.fails[index] = self._failing(self.conditions[index])
                self.failures += self.fails[index]

    def _decided_by(self, index: int) -> Mask:
        """The rows at stake that meet all the other conditions."""
        return self.at_stake & (self.failures == self.fails[index])

    def _failing(self, condition: Condition) -> Mask:
        return ~condition.holds(self.training.table[condition.column.index])
