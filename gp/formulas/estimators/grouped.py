"""What a regressor that was fitted with `constants_by` adds: its tables, and new groups."""

from dataclasses import replace
from typing import Any, Self

import msgspec
import numpy as np
import pandas as pd
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from evosearch.learning.columns import Categories, Category, as_categories, column_names, read_frame
from evosearch.learning.reading import read_column
from evosearch.text import quote, some
from gp.formulas.data.features import MOST_GROUPS, Feature
from gp.formulas.data.targets import error_bars, numeric_targets
from gp.formulas.estimators.error_bands import ErrorBands
from gp.formulas.expression.tree import Expression
from gp.formulas.finishing.uncertainty import GroupEstimate
from gp.formulas.groups.fitting import FULL, best_starts
from gp.formulas.groups.results import estimate_of, form_of, rounded_table, with_tables
from gp.formulas.groups.solving import GroupedSquares
from gp.formulas.objective.losses import Floats
from gp.formulas.templates.form import Form
from gp.formulas.templates.reading import bounds_of

_MOST_STARTS, _REWEIGHTINGS = 24, 3


class GroupedModel(ErrorBands):
    """Without groups, it is its base class."""

    @property
    def constants_(self) -> Any:
        """A table of the fitted constants, in the formula's order.

        Its columns are `name`, the unrounded `value`, its `standard_error`, and the value `shown`.
        Plain exponents and other exact numbers belong to the form, and are left out. With
        `constants_by` there is also the `group`, which is None for a shared constant, and with
        `units` each constant's `units`.
        """
        if not (groups := self._groups):
            return super().constants_
        nodes, errors = list(self._formulas[0].walk()), np.linalg.norm(groups.roots, axis=2)
        rows = []
        for k, name in enumerate(groups.names):
            node = nodes[groups.places[k][0]]
            shown = [(None, node.value)] if node.index is None else self._levels(node.index)
            rows += [
                (name, label, groups.values[at][k], errors[at, k], value)
                for at, (label, value) in enumerate(shown)
            ]
        table = pd.DataFrame(rows, columns=["name", "group", "value", "standard_error", "shown"])
        return table.assign(group=pd.Series([row[1] for row in rows], dtype=object))

    @property
    def covariance_(self) -> Any:
        """The covariance matrix of `constants_`, given that the formula's form is right."""
        if not (groups := self._groups):
            return super().covariance_
        count, everyone = sum(groups.shared), range(len(groups.values))
        pairs = [(g, k) for k, same in enumerate(groups.shared) for g in everyone[: same or None]]
        owners, constants = np.transpose(pairs)
        roots = np.array(groups.roots)[owners, constants]
        common, own = roots[:, :count], roots[:, count:]
        return common @ common.T + own @ own.T * (owners == owners[:, None])

    def add_groups(self, X: Any, y: Any, sigma: Any = None) -> Self:
        """Fit the constants of new groups, with no search and no change to the other groups.

        The shared constants keep their values, and without `sigma` the noise is as in training.
        """
        check_is_fitted(self)
        if not (groups := self._groups) or not (table := self._table):
            raise ValueError("add_groups needs a fit with constants_by in which a constant varies.")
        (y,), (estimate,), labels = (
            numeric_targets(y, self)[0],
            self._estimates(),
            self._group_names,
        )
        frame, described = read_frame(self, X, reset=False), self.columns_[table.column]
        check_consistent_length(frame, y)
        new = read_column(described, frame.iloc[:, table.column])
        assert isinstance(new, Categories)
        if old := [label for label in new.values if label in labels]:
            raise ValueError(f"The model already has the groups {some(old)}. Give only new ones.")
        if (new.codes < 0).any() or len(labels) + len(new.values) > MOST_GROUPS:
            raise ValueError(f"Each row needs a group, and there may be {MOST_GROUPS:,} at most.")
        form, inputs = self._form_and_inputs(X, groups)
        form = replace(form, **bounds_of(getattr(self, "bounds", None), form.names))
        shared, known = np.array(groups.shared), np.array(groups.values)
        if np.bincount(new.codes).min() < (~shared).sum():
            raise ValueError(f"Each new group needs at least {(~shared).sum()} rows.")

        def problem_at(values: Floats) -> GroupedSquares:
            noise = (
                estimate.noise_at(values) if sigma is None else error_bars(sigma, (1, len(y)))[0]
            )
            noise = np.where(noise > 0, noise, noise.max() or 1.0)
            return GroupedSquares(form, inputs, y, 1 / noise, new.codes)

        problem = problem_at(y)
        found = best_starts(problem, known[:: -(-len(known) // _MOST_STARTS)], ~shared)
        for _ in range(_REWEIGHTINGS):
            problem = problem_at(problem.values(found))
            found = problem.descend(found, np.zeros_like(shared), ~shared, *FULL)
        if not np.isfinite(problem.losses(found)).all():
            raise ValueError("The formula is undefined on some of the new rows.")
        roots = np.array(groups.roots)
        own = problem.covariance_roots(found, shared, roots[0, shared, : shared.sum()])
        both = estimate_of(form, np.vstack([known, found]), shared, np.vstack([roots, own]))
        self._adopt(form, both, rounded_table(problem, found, shared), new.values)
        return self

    def _adopt(
        self, form: Form, groups: GroupEstimate, added: Floats, labels: list[Category]
    ) -> None:
        (entry,), table = self.pareto_front_, self._table
        assert table
        old = self.constants_.groupby("name", sort=False)["shown"].apply(list)
        shown = np.vstack([np.column_stack(np.broadcast_arrays(*old)), added])
        shared, labels = np.array(groups.shared), [*self._group_names, *labels]
        features = [one for one in self.features_ if not one.exhaustive]
        formula = with_tables(form, shown, shared, table.column, labels, features)
        estimate = msgspec.structs.replace(self._estimates()[0], groups=groups)
        self.features_, self.columns_ = features, list(self.columns_)
        column = self.columns_[table.column]
        categories = tuple(dict.fromkeys([*column.categories, *labels]))
        self.columns_[table.column] = msgspec.structs.replace(column, categories=categories)
        scores = entry.error, entry.deviance, entry.nats
        self.pareto_front_ = [self._entry([formula], *scores, [estimate])]

    def _read_inputs(self, X: Any, formulas: Any) -> tuple[dict[int, Floats], int]:
        if self._table:
            self._group_codes(X)
        return super()._read_inputs(X, formulas)

    def _errors(self, X: Any, values: Floats) -> Floats:
        if not (groups := self._groups):
            return super()._errors(X, values)
        form, inputs = self._form_and_inputs(X, groups)
        codes = self._group_codes(X) if self._table else np.zeros(values.shape[1], np.intp)
        slopes = form.slopes(np.array(groups.values)[codes], inputs[..., None])
        errors = np.linalg.norm(np.sum(slopes * np.array(groups.roots)[codes], axis=1), axis=1)
        return np.asarray(errors + 0 * values)

    def _form_and_inputs(self, X: Any, groups: GroupEstimate) -> tuple[Form, Floats]:
        """The formula with its constants as unknowns, and its inputs on these rows."""
        n_inputs = len(self.features_)
        form = form_of(self._formulas[0], groups, n_inputs)
        plain: Expression = form.formula(np.zeros(len(form.names)))
        columns, n_rows = super()._read_inputs(X, [plain])
        return form, np.array([columns.get(i, np.zeros(n_rows)) for i in range(n_inputs)])

    def _group_codes(self, X: Any) -> np.ndarray:
        """Each row's place among the model's groups."""
        assert self._table
        column = self._table.column
        cells = read_column(self.columns_[column], read_frame(self, X, reset=False).iloc[:, column])
        assert isinstance(cells, Categories)
        places, name = (
            {label: at for at, label in enumerate(self._group_names)},
            column_names(self)[column],
        )
        if unknown := [label for label in cells.values if label not in places]:
            raise ValueError(
                f"The model has no constants for {some(unknown)} in column {quote(name)}. Fit it "
                "with rows of that group, or pass some to add_groups."
            )
        if (cells.codes < 0).any():
            raise ValueError(f"Column {quote(name)} has a gap, but each row needs its group.")
        return np.array([places[label] for label in cells.values])[cells.codes]

    def _levels(self, index: int) -> list[tuple[Any, Any]]:
        return [(group[0], value) for group, value in self.features_[index].levels]

    @property
    def _group_names(self) -> list[Category]:
        return [group[0] for group in self._table.groups] if self._table else []

    @property
    def _table(self) -> Feature | None:
        """The table of one of the constants that vary. All have the same groups."""
        check_is_fitted(self)
        return next((feature for feature in self.features_ if feature.exhaustive), None)

    @property
    def _groups(self) -> GroupEstimate | None:
        check_is_fitted(self)
        estimates = self.pareto_front_[self.chosen_].estimates
        return estimates[0].groups if estimates and estimates[0] else None


def with_groups_as_categories(frame: pd.DataFrame, column: int) -> pd.DataFrame:
    """Groups are often numbered."""
    values, codes = as_categories(frame.iloc[:, column])
    frame = frame.copy(deep=False)
    frame.isetitem(column, pd.Categorical.from_codes(codes, pd.Index(values, object)))
    return frame
