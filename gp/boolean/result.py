"""What `evolve_boolean` returns."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from deap.gp import Primitive, PrimitiveSet, PrimitiveTree, compileADF
from deap.tools import Logbook
from numpy.typing import ArrayLike, NDArray

from evosearch.control.result import Result
from evosearch.drawing import render
from gp.boolean import export
from gp.boolean.gates import primitive_sets
from gp.boolean.scores import errors_and_size
from gp.boolean.tables import TruthTable, as_inputs, column_names

if TYPE_CHECKING:
    import graphviz
    import sympy

_LARGEST_SHOWN = 500


@dataclass(frozen=True)
class BooleanResult:
    """The best program that a search saw, and how the search went.

    Attributes:
        trees: The main tree and then the ADFs that it uses, last to first.
        psets: Their primitive sets. `deap.gp.compileADF(trees, psets)` gives a Python function.
        errors: The rows that it gets wrong, counted by running that function on all of them.
        names: The inputs' names. In the trees, the inputs are always D0, D1, ...
        stopped_by: "target" at a first solution, "shrunk" once it got no smaller, "interrupt", or
            the limit that was reached: "generations", "max_time", "evaluations" or "stall".
        generations: Generations run, the first included.
        evaluations: Programs scored, and moves of the local search.
        seconds: Time taken, without compilation.
        logbook: For each generation: `gen`, `evaluations`, `seconds`, and the `errors` and `size`
            of the best so far. Koza's preset adds the population's `mean_size`.
    """

    trees: list[PrimitiveTree] = field(repr=False)
    psets: list[PrimitiveSet] = field(repr=False)
    errors: int
    names: tuple[str, ...] = field(repr=False)
    stopped_by: str
    generations: int
    evaluations: int
    seconds: float
    logbook: Logbook = field(repr=False)

    @property
    def size(self) -> int:
        """The nodes of all the trees."""
        return sum(map(len, self.trees))

    def predict(self, X: ArrayLike) -> NDArray[np.bool_]:
        """The program's output for each row. A DataFrame's columns are matched by name."""
        given = column_names(X)
        if set(self.names) <= set(given):
            X = cast(Any, X)[list(self.names)]
        elif given and self.names != tuple(self.psets[0].arguments):
            missing = next(name for name in self.names if name not in given)
            raise ValueError(f"X has no column named {missing!r}.")
        inputs = as_inputs(X)
        if inputs.shape[1] != len(self.names):
            raise ValueError(f"X has {inputs.shape[1]} columns, not {len(self.names)}.")
        return _run(self.trees, self.psets, inputs)

    def export_text(self) -> str:
        """The program as S-expressions: a `defun` for each ADF, and then the main tree."""
        return export.s_expressions(self.trees, self.psets, self.names)

    def sympy(self) -> "sympy.logic.boolalg.Boolean":
        """The program as one SymPy logic expression, with each ADF written out in short form."""
        return export.sympy_logic(self.trees, self.psets, self.names)

    def to_graphviz(self) -> "graphviz.Digraph":
        """A picture of the program, with each tree in its own box."""
        return export.picture(self.trees, self.psets, self.names)

    def __str__(self) -> str:
        return self.export_text()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"psets": _without_compiled_adfs(self.psets)}

    def _repr_svg_(self) -> str | None:
        return render(self.to_graphviz()).decode() if self.size <= _LARGEST_SHOWN else None


def boolean_result(result: Result, table: TruthTable, gates: Sequence[str]) -> BooleanResult:
    """Tidy the loop's result, and check its program on every row with DEAP's compiler."""
    trees, psets = _without_idle_adfs(result.best, gates, len(table.names))
    logbook = Logbook()
    for record in map(dict, result.logbook):
        errors, size = errors_and_size(record.pop("best"))
        logbook.record(**record, errors=errors, size=size)
    return BooleanResult(
        trees,
        psets,
        int(np.count_nonzero(_run(trees, psets, table.X) != table.y)),
        table.names,
        "shrunk" if result.stopped_by == "callback" else result.stopped_by,
        result.generations,
        result.evaluations,
        result.seconds,
        logbook,
    )


def _run(
    trees: list[PrimitiveTree], psets: list[PrimitiveSet], X: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    function = compileADF(trees, _without_compiled_adfs(psets))
    return np.array(function(*np.ascontiguousarray(X.T)))


def _without_compiled_adfs(psets: list[PrimitiveSet]) -> list[PrimitiveSet]:
    """Copies of the sets. `compileADF` leaves lambdas in the ones that it is given."""
    copies = deepcopy(psets)
    for pset in copies:
        for other in psets:
            pset.context.pop(other.name, None)
    return copies


def _without_idle_adfs(
    trees: list[PrimitiveTree], gates: Sequence[str], n_inputs: int
) -> tuple[list[PrimitiveTree], list[PrimitiveSet]]:
    """Drop the ADFs that nothing calls, and number the rest from 0."""
    kept = {"MAIN": trees[0]}
    arities: list[int] = []
    for number, tree in reversed(list(enumerate(reversed(trees[1:])))):
        calls = [n for caller in kept.values() for n in caller if n.name == f"ADF{number}"]
        if calls:
            kept[f"ADF{number}"] = tree
            arities.insert(0, calls[0].arity)
    psets = primitive_sets(gates, n_inputs, arities)
    renamed = {old: pset.name for old, pset in zip(kept, psets, strict=True)}

    def own(node: Primitive, pset: PrimitiveSet) -> Primitive:
        return pset.mapping[renamed.get(node.name, node.name)]

    pairs = zip(kept.values(), psets, strict=True)
    return [PrimitiveTree(own(node, pset) for node in tree) for tree, pset in pairs], psets
