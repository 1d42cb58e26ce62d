"""What a search is asked to do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gp.formulas.effects.safeguards import EVERYDAY_CONSTRAINTS
from gp.formulas.expression.tree import Expression
from gp.formulas.objective.constraints import Bounded, Constraint
from gp.numeric.primitives import Function


@dataclass(frozen=True, kw_only=True)
class Settings:
    """An estimator's parameters, checked."""

    functions: Sequence[Function]
    max_size: int
    max_depth: int
    population_size: int
    generations: int | None
    fit_constants: bool
    engine: str
    n_islands: int
    n_jobs: int | None
    scheduler: str | None
    verbose: int
    n_outputs: int
    noise: str = "auto"
    constraints: Sequence[Constraint] = (Bounded(), *EVERYDAY_CONSTRAINTS)
    allows: Callable[[Expression], bool] | None = None
    """A further limit, on formulas in the table's units."""

    def within_limits(self, formula: Expression) -> bool:
        fits = formula.size <= self.max_size and formula.depth <= self.max_depth
        return fits and (self.allows is None or self.allows(formula))
