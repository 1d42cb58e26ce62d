"""The base of every estimator: a fitted model is plain data, and shows as a picture."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, Self

import graphviz
import msgspec
import numpy as np
from deap.tools import Logbook
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from evosearch.drawing import render
from evosearch.learning.cells.spelling import Category
from evosearch.learning.columns import column_names, read_frame
from evosearch.learning.description import (
    MOST_CATEGORIES_LISTED,
    ColumnDescription,
    may_name_people,
)
from evosearch.learning.reading import read_column, warn_of_unseen

Functions = Sequence[Callable[..., Any]]


@dataclass
class _Stored:
    parameters: dict[str, Any]
    n_columns: Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
    column_names: list[str] | None
    logbook: list[dict[str, int | float | None]]
    model: dict[str, Any]
    columns: list[ColumnDescription] | None = None


class ReadableModel(BaseEstimator):
    """An estimator that prints, draws, and turns into JSON data and back.

    Attributes:
        columns_: A `ColumnDescription` of each column, by which new cells are read.
    """

    columns_: list[ColumnDescription]

    @property
    def categories_(self) -> list[list[Category] | None]:
        """For each column, the categories that the front names, or None if it holds none."""
        raise NotImplementedError

    def export_text(self) -> str:
        """The model as text."""
        raise NotImplementedError

    def to_graphviz(self) -> graphviz.Digraph:
        """The model as a picture."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """The fitted estimator as JSON data. Functions are stored by name."""
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", None)
        stored = _Stored(
            self.get_params(deep=False),
            self.n_features_in_,
            None if names is None else list(names),
            list(self.logbook_),
            self._fitted_data(),
            self.columns_,
        )
        return dict(msgspec.json.decode(msgspec.json.encode(stored, enc_hook=_as_plain)))

    @classmethod
    def from_dict(cls, data: Any, functions: Functions = ()) -> Self:
        """Rebuild what `to_dict` gave. Raises `ValueError` if the data is damaged."""
        stored = msgspec.convert(data, _Stored)
        model = cls().set_params(**stored.parameters)
        model.n_features_in_ = stored.n_columns
        if stored.column_names is not None:
            if not len(set(stored.column_names)) == len(stored.column_names) == stored.n_columns:
                raise ValueError("The column names don't match the number of columns.")
            model.feature_names_in_ = np.array(stored.column_names, dtype=object)
        model.logbook_ = Logbook()
        for record in stored.logbook:
            model.logbook_.record(**{k: np.nan if v is None else v for k, v in record.items()})
        model._restore(stored.model, functions)
        model.columns_ = stored.columns or _version_1_columns(model, stored.model)
        described = [(column.name, column.kind == "category") for column in model.columns_]
        named = zip(column_names(model), model.categories_, strict=True)
        if described != [(name, categories is not None) for name, categories in named]:
            raise ValueError("The descriptions of the columns don't match the model.")
        return model

    def _used_columns(self) -> set[int]:
        """The indices of the columns that the model in use reads."""
        raise NotImplementedError

    def _read_columns(
        self, X: Any, warn_of_gaps: bool = True, columns: set[int] | None = None
    ) -> tuple[dict[int, Any], int]:
        """Each used column of `X`, as numbers or as `Categories`, and the number of rows."""
        check_is_fitted(self)
        frame, table = read_frame(self, X, reset=False), {}
        for index in sorted(self._used_columns() if columns is None else columns):
            table[index] = read_column(self.columns_[index], frame.iloc[:, index])
            warn_of_unseen(self.columns_[index], table[index], warn_of_gaps)
        return table, len(frame)

    def _private_columns(self) -> set[int]:
        """The unused columns that may name people. No model on the front may use one."""
        private = {i for i, c in enumerate(self.columns_) if may_name_people(c.categories)}
        return private - self._used_columns()

    def _forget_unused_categories(self) -> None:
        """Keep the categories that the front names, and a used column's scale or short list."""
        used, columns = self._used_columns(), []
        for index, (column, named) in enumerate(zip(self.columns_, self.categories_, strict=True)):
            if index not in used:  # The ends of a range are cells too.
                column = msgspec.structs.replace(column, span=None)
            listed = set(column.categories)
            # Rules that a person wrote may name a category that the rows didn't have.
            if not column.ordered and (written := [c for c in named or () if c not in listed]):
                column = msgspec.structs.replace(column, categories=(*column.categories, *written))
            if column.ordered:
                whole = index in used or bool(named)
            else:
                whole = index in used and len(column.categories) <= MOST_CATEGORIES_LISTED
            columns.append(column if whole else column.keeping(set(named or ())))
        self.columns_ = columns

    @contextmanager
    def _keeping_old_model(self) -> Iterator[None]:
        """Wrap a fit, so that one that fails leaves the estimator as it was.

        Ctrl-C keeps the new model if it is whole. A fit shows that by setting `logbook_` last.
        """
        before = dict(vars(self))
        try:
            yield
        except BaseException as error:
            finished = vars(self).get("logbook_") is not before.get("logbook_")
            if not (finished and isinstance(error, KeyboardInterrupt)):
                self.__dict__ = before
            raise

    def _fitted_data(self) -> Any:
        """What is particular to this kind of model, as a dataclass of plain values."""
        raise NotImplementedError

    def _restore(self, data: dict[str, Any], functions: Functions) -> None:
        """Check what `_fitted_data` gave, now JSON data, and set the fitted attributes from it."""
        raise NotImplementedError

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not hasattr(self, "logbook_"):
            return dict(super()._repr_mimebundle_(**options))
        picture = render(self.to_graphviz()).decode()
        return {"text/plain": self.export_text(), "image/svg+xml": picture}


def _version_1_columns(model: ReadableModel, data: dict[str, Any]) -> list[ColumnDescription]:
    """Version 1 stored no descriptions. These read cells as it did: exactly, and gaps silently."""
    kinds = data.get("kinds") or [feature.get("kind") for feature in data.get("features", ())]
    return [
        ColumnDescription(name, kind if kind in ("time", "duration") else "number", gaps=True)
        if named is None
        else ColumnDescription(
            name, "category", gaps=True, categories=tuple(named), complete=False, match="exact"
        )
        for name, kind, named in zip(column_names(model), kinds, model.categories_, strict=False)
    ]


def _as_plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, str | os.PathLike):
        return str(value)
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None
    return value.__name__ if hasattr(value, "__name__") else repr(value)
