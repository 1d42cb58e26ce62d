"""Which of a search's trees are worth finishing."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from evosearch.control.budget import Clock
from evosearch.members import Scored
from evosearch.state import Island
from gp.formulas.expression.tree import Expression, formula_at, formulas_in
from gp.formulas.search import niches
from gp.formulas.search.main_search import MainSearch
from gp.formulas.search.state import State

_LEVELS_PER_E = 50
"""Trees on the front whose losses lie within 2% of each other would only crowd it."""

_UNPROVEN = 3
"""Finishing has a sharper check on constraints, so this many go on although they failed ours."""

_RUNNERS_UP, _CLOSE_NATS = 12, 8.0
"""So many trees within so many nats of the fittest go on too. One may lose a constant there."""


def finalists(search: MainSearch, islands: Sequence[Island], clock: Clock) -> list[Expression]:
    """The most promising come first, since there may not be time for all."""
    everyone = reduce(Scored.join, (island.population for island in islands))
    if clock.max_time < np.inf:  # There may be time to score only the first.
        everyone = everyone.take(everyone.ranking())
    states = [State(island.memory) for island in islands]
    scorer = search.scorer_for(states[0])
    trees, loss, nats = scorer.examine(everyone.members, clock)
    proven, criterion = np.isfinite(nats), scorer.criterion
    everyone = Scored(trees, scorer.fitness(trees, loss, np.where(proven, nats, 0.0)))
    safe = Scored(trees, np.where(proven, everyone.fitness, np.inf))
    safe_loss = np.where(proven, np.maximum(loss, criterion.floor), np.inf)
    front = niches.front(Scored(trees, safe_loss))
    levels = np.floor(_LEVELS_PER_E * np.log(safe_loss[front] + 1e-300))
    front = front[np.diff(levels, prepend=np.inf) != 0]
    fittest = front[safe.take(front).ranking()]
    close = safe.ranking()[:_RUNNERS_UP]
    close = close[safe.fitness[close] < criterion.penalised(safe.fitness.min(), _CLOSE_NATS)]

    def formulas(*places: np.ndarray) -> list[Expression]:
        return [formula_at(trees, place) for place in np.concatenate(places)]

    kept = [formulas_in(forest, trees.language) for state in states for forest in state.forests()]
    first = formulas(safe.ranking()[:1], everyone.ranking()[:_UNPROVEN], fittest[:2])
    if states[0].exact:
        first.insert(0, kept[0][0])
    # If time runs out, a few small ones still give the front its shape.
    rest = [one[0] for one in kept] + formulas(front[:16:4], fittest, close)
    return list(dict.fromkeys(first + rest + [formula for one in kept for formula in one]))
