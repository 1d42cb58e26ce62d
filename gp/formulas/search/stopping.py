"""Ending a search early: on an exact fit, or when a few noisy rows have no more to give."""

from dataclasses import dataclass

from evosearch.state import Turn
from gp.formulas.expression.tree import from_tree
from gp.formulas.finishing.polishing import Polisher
from gp.formulas.search.state import Records, State

_RECHECK_EVERY = 8
"""The fittest flawless tree is mostly the one checked before, so its rivals are checked rarely."""

_SHORT, _PATIENCE = 20, 80
"""A formula of so few nodes that is right to float32's digits may be a law with rounded inputs.
The search has so many generations, in float64, to better it."""

_CLOSE = 1e-4
"""With under this share of the baseline's loss left, an exact law may be near."""


@dataclass(frozen=True)
class Stopping:
    """`last_if_noisy` is the generation to stop at, unless the fit is by then close to exact."""

    polisher: Polisher
    last_if_noisy: float

    def check_flawless(self, turn: Turn) -> bool:
        """Check a flawless tree in float64. Return True if the search now needs float64."""
        state, records = State(turn.memory), Records(turn.memory)
        is_new = records.flawless_fitness < records.checked_fitness
        if (
            state.exact
            or not records.flawless
            or not (is_new or turn.generation % _RECHECK_EVERY == 0)
        ):
            return False
        records.checked_fitness = records.flawless_fitness
        found = from_tree(records.flawless, self.polisher.language)
        formula = self.polisher.simplified(self.polisher.from_search(found))
        if law := self.polisher.exact(formula):
            state.exact = records.flawless
            # A longer law gets longer to find a shorter spelling.
            state.last_generation = turn.generation + 1 + law.size // 2
            return False
        if formula.size <= _SHORT:
            state.last_generation = min(state.last_generation, turn.generation + _PATIENCE)
        return not state.in_float64

    def stop_if_done(self, unexplained: float, turn: Turn) -> None:
        if turn.generation >= State(turn.memory).last_generation:
            turn.stop = "exact"
        elif turn.generation + 1 >= self.last_if_noisy and unexplained > _CLOSE:
            turn.stop = "generations"
