"""The interface between the main search and the proposers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from evosearch.members import Scored
from evosearch.state import Turn
from gp.formulas.data.sample import Sample
from gp.formulas.expression.simplifying import Simplifier
from gp.formulas.expression.tree import Expression
from gp.formulas.objective.fitter import Fitter
from gp.formulas.objective.losses import SquaredError
from gp.numeric.primitives import Function

ROWS = 1024
"""A proposer sees no more rows than this."""

NEAR_A_LAW = 0.02
"""Below this share of unexplained variance, an exact law is worth looking for."""


@dataclass(kw_only=True)
class Progress:
    """How far the main search has got.

    Attributes:
        fitter: The search's rows, under its loss and its present weights.
        closest: The formula with the least loss so far.
        unexplained: That loss, as a share of the best constant's.
        floor: Losses under this are rounding.
        reweighted: Whether a noise model has changed the rows' weights.
    """

    population: Scored
    fitter: Fitter
    closest: Expression
    unexplained: float
    floor: float
    reweighted: bool

    @property
    def is_flawless(self) -> bool:
        return self.unexplained * self.fitter.sample.baseline <= self.floor

    @cached_property
    def rows(self) -> Sample:
        """The first rows as a least-squares problem, which near `closest` stands for any loss."""
        rows = self.fitter.sample.head(ROWS)
        fitted = np.nan_to_num(rows.values_of(self.closest))
        y, weights = rows.loss.as_least_squares(rows.y, fitted)
        return replace(rows, y=y, weights=rows.weights * weights, loss=SquaredError())


class Proposer:
    """A source of whole formulas, which join a generation's children.

    It is made once for a search, whose rows are `sample`. Islands share it, so it may cache what
    depends on the inputs alone, and takes all its chance from `turn.rng`.
    """

    name: ClassVar[str]

    def __init__(self, functions: Sequence[Function], sample: Sample, threads: int) -> None:
        self.functions, self.sample, self.threads = functions, sample, threads

    def propose(self, progress: Progress, turn: Turn) -> list[Expression]:
        """It is asked in every generation after the first, and mostly gives nothing."""
        raise NotImplementedError

    def simplifier(self) -> Simplifier:
        return Simplifier([one.name for one in self.functions], self.sample.positive_inputs)

    def spelled(self, formulas: Iterable[Expression]) -> list[Expression]:
        """The formulas simplified, less those that need a primitive which isn't allowed."""
        simplifier = self.simplifier()
        return list(filter(simplifier.allows, map(simplifier.simplify, formulas)))


def is_doubling(count: int) -> bool:
    """True at 1, 2, 4, 8 and so on: for work that is worth repeating ever more rarely."""
    return count > 0 and count & (count - 1) == 0
