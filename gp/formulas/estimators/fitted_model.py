"""What every fitted formula estimator can do: compute, print, draw and store its formulas."""

import math
import sys
import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import starmap, zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import graphviz
import msgspec
import numpy as np
import pandas as pd
from deap.gp import PrimitiveSet, PrimitiveTree
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from evosearch.export.model import Exportable
from evosearch.export.outputs import Outputs
from evosearch.learning.columns import Category, column_names
from evosearch.learning.model import Functions, ReadableModel
from evosearch.learning.reading import warn_of_unseen
from gp.formulas.data.features import Feature, only_used, takes_gaps
from gp.formulas.estimators.storage import (
    Stored,
    StoredEntry,
    StoredFindings,
    StoredRival,
    Tokens,
    from_tokens,
    to_tokens,
)
from gp.formulas.estimators.undefined import causes
from gp.formulas.export import lowering, picture
from gp.formulas.export.text import formula_text, quoted
from gp.formulas.expression.tree import Expression, to_population, variable
from gp.formulas.finishing.front import Entry
from gp.formulas.finishing.uncertainty import Estimate, Rival
from gp.formulas.objective.losses import Floats
from gp.language import Language
from gp.numeric.primitives import BUILT_IN, OPCODES, as_function, primitive_set

if TYPE_CHECKING:
    import sympy

_BLOCK = 2**16


class Findings(NamedTuple):
    """What a fit found for one output, beside its front."""

    noise: Any
    strays: list[int]
    rivals: list[Rival]


class FormulaModel(Exportable, ReadableModel):
    """The fitted side of the formula estimators.

    With several outputs, `program_` and `sympy()` give a list, and the other exports show them all.
    """

    features_: list[Feature]
    outputs_: list[str]
    pareto_front_: list[Entry]
    chosen_: int
    _findings: Sequence[Findings] = ()

    def use(self, entry: Entry) -> Self:
        """Make an entry of `pareto_front_` the model."""
        check_is_fitted(self)
        if entry not in self.pareto_front_:
            raise ValueError("Pass one of the entries of this model's pareto_front_.")
        self.chosen_ = self.pareto_front_.index(entry)
        return self

    @property
    def size_(self) -> int:
        """Nodes in the formulas as shown, constants and scaling included."""
        return sum(formula.size for formula in self._formulas)

    @property
    def pset_(self) -> PrimitiveSet:
        """The set for `program_`. Argument `i` is `features_[i]`: column `i`, if numeric."""
        used = [node.function for f in self._formulas for node in f.walk() if node.function]
        return primitive_set([*OPCODES, *used], len(self.features_))

    @property
    def program_(self) -> PrimitiveTree | list[PrimitiveTree]:
        """The formula as a DEAP tree."""
        return one_or_all(to_population(self._formulas, Language(self.pset_)).to_trees())

    @property
    def categories_(self) -> list[list[Category] | None]:
        """For each column, the categories that some input names, or None if it is numeric."""
        check_is_fitted(self)
        found: dict[int, dict[Category, None]] = {}
        for feature in self.features_:
            for group, _ in feature.levels if feature.reads_categories else ():
                found.setdefault(feature.column, {}).update(dict.fromkeys(group))
        texts = {f.column for f in self.features_[: self.n_features_in_] if f.is_indicator}
        return [list(found.get(c, ())) if c in texts else None for c in range(self.n_features_in_)]

    def explain(self, X: Any) -> pd.DataFrame:
        """What each term of the formula adds to each row. A row's terms add up to its value.

        Each column is named by its term. With several outputs, the output's name comes first.
        """
        columns, n_rows = self._read_inputs(X, self._formulas)
        parts: dict[tuple[str, str], Floats] = {}
        for title, formula in zip(self.outputs_, self._formulas, strict=True):
            for sign, term in formula.summands():
                text = formula_text(term, self.features_, column_names(self))
                text = text if sign > 0 else f"-{text}".removeprefix("--")
                values = sign * term.evaluate(columns.__getitem__) + np.zeros(n_rows)
                parts[title, text] = parts.get((title, text), 0.0) + values
        table = pd.DataFrame(parts, index=X.index if isinstance(X, pd.DataFrame) else None)
        return table.droplevel(0, axis=1) if len(self.outputs_) == 1 else table

    def export_text(self) -> str:
        """The formula, with every digit that `predict` uses."""
        return self._text(self._formulas)

    def sympy(self) -> "sympy.Expr | list[sympy.Expr]":
        """The formula over symbols with the columns' names, or x0, x1, ..."""
        return one_or_all(self._symbolic())

    def latex(self, left_side: bool = True) -> str:
        """The equation for LaTeX's math mode, with amsmath. Several always have left sides."""
        from gp.formulas.export.latex import to_latex

        return to_latex(self._symbolic(to_print=True), self.outputs_, column_names(self), left_side)

    def to_graphviz(self) -> graphviz.Digraph:
        """The formula as a tree."""
        return picture.trees(self._formulas, self.outputs_, self.features_, column_names(self))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "chosen_" in vars(self)

    @property
    def _formulas(self) -> tuple[Expression, ...]:
        check_is_fitted(self)
        return self.pareto_front_[self.chosen_].formulas

    def _used_columns(self) -> set[int]:
        return {self.features_[index].column for index in _inputs_of(self._formulas)}

    def _read_inputs(self, X: Any, formulas: Sequence[Expression]) -> tuple[dict[int, Floats], int]:
        """The values of each input that the formulas use, and the number of rows."""
        used = {index: self.features_[index] for index in _inputs_of(formulas)}
        columns = {feature.column for feature in used.values()}
        table, n_rows = self._read_columns(X, warn_of_gaps=False, columns=columns)
        for column in sorted(columns):
            own = self.features_[column]
            if own.value is not None and not own.is_indicator:  # No NaN will show such a gap.
                warn_of_unseen(self.columns_[column], table[column], gaps=True)
        values = {
            i: f.values(
                table[f.column], takes_gaps(f, self.features_, self.columns_[f.column].gaps)
            )
            for i, f in used.items()
        }
        return values, n_rows

    def _forget_unused_cells(self) -> None:
        """Once the front is final, drop the users' text and numbers that it doesn't need."""
        private, chosen = self._private_columns(), self.pareto_front_[self.chosen_]
        front = [
            entry
            for entry in self.pareto_front_
            if private.isdisjoint(self.features_[i].column for i in _inputs_of(entry.formulas))
        ]
        used = _inputs_of([formula for entry in front for formula in entry.formulas])
        kept = only_used(self.features_, used, self.n_features_in_)
        renumbered = {old: variable(new) for new, old in enumerate(kept)}.__getitem__
        self.features_, self.chosen_ = list(kept.values()), front.index(chosen)
        self.pareto_front_ = [
            replace(entry, formulas=tuple(f.substitute(renumbered) for f in entry.formulas))
            for entry in front
        ]
        self._findings = [
            found._replace(
                rivals=[
                    rival._replace(formula=rival.formula.substitute(renumbered))
                    for rival in found.rivals
                    if used.issuperset(rival.formula.inputs())
                ]
            )
            for found in self._findings
        ]
        self._forget_unused_categories()

    def _values(self, X: Any) -> Floats:
        """Each formula on each row, with a warning for the rows where one is undefined."""
        formulas, (columns, n_rows) = self._formulas, self._read_inputs(X, self._formulas)
        names, values = column_names(self), np.empty((n_rows, len(formulas)))
        for start in range(0, n_rows, _BLOCK):
            block = {i: np.ascontiguousarray(c[start : start + _BLOCK]) for i, c in columns.items()}
            for output, formula in enumerate(formulas):
                values[start : start + _BLOCK, output] = formula.evaluate(block.__getitem__)
        if (undefined := ~np.isfinite(values)).any():
            values[undefined], rows = np.nan, undefined.any(axis=1)
            inputs = {i: (names[self.features_[i].column], c[rows]) for i, c in columns.items()}
            why = ", ".join(
                dict.fromkeys(c for formula in formulas for c in causes(formula, inputs))
            )
            message = f"The formula is undefined on {rows.sum():,} of {len(values):,} rows: {why}."
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        return values

    def _lower(self) -> Outputs:
        values = [lowering.lower(f, self.features_, self.columns_) for f in self._formulas]
        if hasattr(self, "class_shares_"):
            return lowering.classify(values, self.class_shares_.tolist())
        return lowering.numbers(values, self.outputs_, is_table=hasattr(self, "transform"))

    def _symbolic(self, to_print: bool = False) -> list[Any]:
        from gp.formulas.export.symbolic import to_sympy

        return [to_sympy(f, self.features_, column_names(self), to_print) for f in self._formulas]

    def _text(self, formulas: Sequence[Expression]) -> str:
        names = column_names(self)
        return "\n".join(
            (f"{self._title_text(title)} = " if title else "")
            + formula_text(formula, self.features_, names)
            for title, formula in zip(self.outputs_, formulas, strict=True)
        )

    def _title_text(self, title: str) -> str:
        return quoted(title)

    def _entry(
        self,
        formulas: Sequence[Expression],
        error: float,
        deviance: float | None = None,
        nats: float | None = None,
        estimates: Sequence[Estimate | None] = (),
    ) -> Entry:
        size, text = sum(formula.size for formula in formulas), self._text(formulas)
        return Entry(size, float(error), tuple(formulas), text, deviance, nats, tuple(estimates))

    def _fitted_data(self) -> Stored:
        def finite(value: float | None) -> float | None:
            return value and min(value, sys.float_info.max)  # JSON has no infinity.

        front = [
            StoredEntry(
                e.error,
                list(map(to_tokens, e.formulas)),
                finite(e.deviance),
                finite(e.nats),
                list(e.estimates),
            )
            for e in self.pareto_front_
        ]
        findings = [
            StoredFindings(noise, strays, [StoredRival(to_tokens(f), e, p) for f, e, p in rivals])
            for noise, strays, rivals in self._findings
        ]
        return Stored(self.features_, self.outputs_, front, self.chosen_, findings=findings)

    def _restore(self, data: dict[str, Any], functions: Functions) -> None:
        stored = msgspec.convert(data, Stored)
        stored.check(self.n_features_in_)
        self._restore_targets(stored)
        self._restore_functions(functions)
        known = {function.stored_name: function for function in BUILT_IN.values()}
        known |= {f.name: f for f in map(as_function, self._primitives_among(functions))}
        self.features_, self.outputs_ = stored.features, stored.outputs

        def read(tokens: Tokens, estimate: Estimate | None) -> Expression:
            formula = from_tokens(tokens, known, len(stored.features))
            if estimate:
                estimate.check(formula, stored.features)
            return formula

        def infinite(value: float | None) -> float | None:
            return math.inf if value == sys.float_info.max else value

        self.pareto_front_ = []
        for entry in stored.front:
            formulas = list(starmap(read, zip_longest(entry.formulas, entry.estimates)))
            scores = entry.error, infinite(entry.deviance), infinite(entry.nats)
            self.pareto_front_.append(self._entry(formulas, *scores, entry.estimates))
        self._findings = [
            Findings(
                found.noise,
                found.strays,
                [
                    Rival(read(r.formula, r.estimate), r.estimate, r.probability)
                    for r in found.rivals
                ],
            )
            for found in stored.findings
        ]
        self.chosen_ = stored.chosen

    def _restore_targets(self, stored: Stored) -> None:
        """For what a subclass adds to `Stored`."""

    def _primitives_among(self, functions: Functions) -> Functions:
        return [f for f in functions if f is not getattr(self, "loss", None)]

    def _restore_functions(self, functions: Functions) -> None:
        """Put the user's functions back among the parameters, so that the model can be refitted."""
        by_name = {getattr(function, "__name__", ""): function for function in functions}
        parameters = self.get_params()
        if isinstance(names := parameters["functions"], list):
            self.set_params(functions=tuple(by_name.get(str(name), name) for name in names))
        if str(parameters.get("loss")) in by_name:
            self.set_params(loss=by_name[parameters["loss"]])


def _inputs_of(formulas: Sequence[Expression]) -> set[int]:
    return {index for formula in formulas for index in formula.inputs()}


def one_or_all(items: list[Any]) -> Any:
    return items[0] if len(items) == 1 else items
