"""Sparse regression of the target, its logarithm or its inverse on simple functions of the inputs.

It finds at once what a person would by plotting on log paper: powers, exponentials, and their
products, over any number of decades.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from evosearch.state import Turn
from gp.formulas.data.sample import Sample
from gp.formulas.expression.tree import Expression, call, number, variable
from gp.formulas.proposers.base import Progress, Proposer, is_doubling
from gp.formulas.proposers.linear import best_sum
from gp.formulas.proposers.subproblems import Subproblem
from gp.numeric.forward_selection import ForwardSelection

_LIBRARY: dict[str, Callable[[Expression], Expression]] = {
    "line": lambda x: x,
    "log": lambda x: call("log", x),
    "inverse": lambda x: call("div", number(1), x),
    "square": lambda x: call("square", x),
}
_FAMILIES = ("line",), ("log",), ("line", "log"), tuple(_LIBRARY)
"""Greedy choice can start with a look-alike, so the plainest families are also tried alone."""

_MOST_INPUTS, _MOST_TERMS = 32, 8
_LAST_GENERATION = 4
"""It depends on the weights alone, which change little after the first review."""


class SparseRegression(Proposer):
    name = "sparse-regression"

    def propose(self, progress: Progress, turn: Turn) -> list[Expression]:
        if not (turn.generation == 1 or (progress.reweighted and _is_due(turn.generation))):
            return []
        inputs = self.sample.likeliest_inputs(_MOST_INPUTS)
        found = []
        for problem in Subproblem.whole(progress.rows, progress.closest, inputs).powers(1, 0, -1):
            if rows := problem.posed():
                # Before any noise model is known, equal weights on logarithms stand in for one.
                if problem.power == 0 and not progress.reweighted:
                    rows = replace(rows, weights=progress.rows.weights * (rows.weights > 0))
                found += [problem.restore(best_sum(terms, rows)) for terms in _selections(rows)]
        return self.spelled(dict.fromkeys(found))


def _is_due(generation: int) -> bool:
    return generation <= _LAST_GENERATION and is_doubling(generation)


def _selections(rows: Sample) -> Iterator[list[Expression]]:
    """For each family of terms, those that forward selection takes by the BIC."""
    library = [
        (family, form(variable(index)))
        for family, form in _LIBRARY.items()
        for index in range(len(rows.inputs))
        if family in ("line", "square") or rows.low[index] > 0
    ]
    values = np.array([*(rows.values_of(term) for _, term in library), rows.y])
    values = (values - rows.mean(values)[:, None]) * np.sqrt(rows.weights / rows.weights.max())
    values = np.nan_to_num(values / abs(values).max(axis=1, keepdims=True))
    evidence = rows.evidence
    least_share = 1 - math.exp(-math.log(evidence * len(library)) / evidence)
    for families in _FAMILIES:
        among = [at for at, (family, _) in enumerate(library) if family in families]
        selection = ForwardSelection(values[among], values[-1:])
        while among and len(selection.chosen) < min(_MOST_TERMS, evidence // 3):
            gains = selection.gains()
            if not gains.max() > least_share * selection.unexplained[0] + 1e-12:
                break
            selection.add(int(gains.argmax()))
        if selection.chosen:
            yield [library[among[at]][1] for at in sorted(selection.chosen)]
