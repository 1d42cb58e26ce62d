"""Which rows a model learns from, and how it is then scored on rows that it hasn't seen."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone

from evosearch.control.budget import Clock
from evosearch.control.progress import progress_bar
from evosearch.text import count
from graftwood.validation import splits
from graftwood.validation.examples import Examples
from graftwood.validation.outcomes import Outcomes, focus_of, in_fold

USUAL_SHARE, USUAL_FOLDS = 0.2, 5
FEWEST_ROWS_TO_SPLIT = 200
"""With fewer, a fifth is too many rows to spare, and too few to score on."""
_FEWEST_ROWS_FOR_FOLDS = 8
_FEWEST_ROWS_SPLIT_IN_VERSION_1 = 30


@dataclass
class Plan:
    """The rows to learn from, and the pairs of training and test rows that give the score.

    Attributes:
        train: What the model learns from.
        folds: One pair whose first is `train`; or several, which need a model each; or none.
        noun: What to call a test row.
        remarks: What was done about copies, groups and times.
    """

    train: Examples
    folds: list[tuple[Examples, Examples]] = field(default_factory=list)
    noun: str = "held-back row"
    remarks: list[str] = field(default_factory=list)

    @property
    def test(self) -> Examples | None:
        """The rows that the model itself is scored on, if it hasn't learned from them all."""
        return self.folds[0][1] if self.folds and self.folds[0][0] is self.train else None

    @property
    def cross_validates(self) -> bool:
        return bool(self.folds) and self.test is None

    @property
    def scored_on(self) -> str:
        rows = sum(len(test) for _, test in self.folds)
        if self.cross_validates:
            return f"{count(rows, 'row')}, by {len(self.folds)}-fold cross-validation"
        return count(rows, self.noun) if rows else count(len(self.train), "training row")

    def validate(
        self, model: Any, max_time: float | None = None, verbose: bool = False
    ) -> Outcomes:
        """The fitted model's outcomes on unseen rows if there are any, or else on its own."""
        focus = focus_of(model, self.train)
        if not self.cross_validates:
            return Outcomes.of(model, self.test or self.train, focus)
        return self.refit(model, focus, max_time, verbose)

    def refit(
        self,
        model: Any,
        focus: Any,
        max_time: float | None = None,
        verbose: bool = False,
        most_rows: int | None = None,
    ) -> Outcomes:
        """The outcomes of a new model like this one in each fold, all within `max_time`."""
        clock, outcomes, n_folds = Clock(max_time), [], len(self.folds)
        with progress_bar(verbose) as show:
            for done, (train, test) in enumerate(self.folds):
                show(done / n_folds, f"scoring: fold {done + 1} of {n_folds}")
                other = clone(model).set_params(checkpoint=None, verbose=0)
                if max_time is not None:
                    seconds = max(clock.remaining / (n_folds - done), max_time / n_folds / 10)
                    other.set_params(max_time=seconds)
                with in_fold(done + 1):
                    outcomes.append(Outcomes.of(train.sample(most_rows).teach(other), test, focus))
            show(1.0, f"scored in {n_folds} folds")
        return Outcomes.pooled(outcomes)


def make_plan(
    rows: Examples, classes: bool, seed: int, share: float | None = None, folds: int | None = None
) -> Plan:
    """Hold back a `share`, or cross-validate in `folds`. By default, the table's size decides."""
    if share == 0:
        return Plan(rows)
    bundles = splits.find_bundles(rows)
    n_bundles, remarks = int(bundles.max()) + 1, _remarks(rows, bundles)
    n_different = n_bundles if rows.groups is None else len(rows)
    if share is None and folds is None and n_different < FEWEST_ROWS_TO_SPLIT:
        if n_different < _FEWEST_ROWS_FOR_FOLDS:
            return Plan(rows)
        folds = max(min(USUAL_FOLDS, n_bundles), 2)
    if folds:
        found = splits.make_folds(rows, bundles, folds, classes, seed)
        pairs = [(rows[train], rows[test]) for train, test in found]
        return Plan(
            rows, [pair for pair in pairs if all(p.weights.any() for p in pair)], remarks=remarks
        )
    split = splits.hold_back(rows, bundles, share or USUAL_SHARE, classes, seed)
    noun = "held-back row" if rows.times is None else "later row"
    return _holding_back(rows, split, noun, remarks) if len(split.test) > 1 else Plan(rows)


def plan_with_test(train: Examples, test: Examples, noun: str = "test row") -> Plan:
    """Score on a table of its own, less any copies of training rows."""
    unseen, remarks = splits.unseen_among(test, train), []
    if copies := len(test) - len(unseen):
        remarks = [f"Left out {count(copies, noun)} that the model learned from too."]
    return Plan(train, [(train, unseen)] if unseen.weights.any() else [], noun, remarks)


def plan_of_version_1(rows: Examples, classes: bool, seed: int, share: float | None) -> Plan:
    """The rows that 0.1.0 learned from, which its checkpoints need. It split copies."""
    if share is None:
        share = USUAL_SHARE if len(rows) >= _FEWEST_ROWS_SPLIT_IN_VERSION_1 else 0
    split = splits.hold_back(rows, np.arange(len(rows)), share, classes, seed)
    if len(split.test) < 2:
        return Plan(rows)
    return _holding_back(rows, split.without_leaks(splits.find_bundles(rows)))


def _holding_back(rows: Examples, split: splits.Split, *details: Any) -> Plan:
    train, test = rows[split.train], rows[split.test]
    return Plan(train, [(train, test)] if test.weights.any() else [], *details)


def _remarks(rows: Examples, bundles: Any) -> list[str]:
    remarks, n_bundles = [], int(bundles.max()) + 1
    if rows.groups is not None:
        remarks.append(f"The rows fall in {count(n_bundles, 'group')}, and no group is split.")
    elif copies := len(rows) - n_bundles:
        remarks.append(
            f"The table has {count(copies, 'repeated row')}. Copies stay on one side of each split."
        )
    if rows.times is not None and (gaps := int(np.isnan(rows.times).sum())):
        remarks.append(
            f"The time is missing in {count(gaps, 'row')}, which can only be learned from."
        )
    return remarks
