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

Functions = Sequence[Callable[..., Any]]


@dataclass
class _Stored:
    parameters: dict[str, Any]
    n_columns: Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
    column_names: list[str] | None
    logbook: list[dict[str, int | float | None]]
    model: dict[str, Any]


class ReadableModel(BaseEstimator):
    """An estimator that prints, draws, and turns into JSON data and back."""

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
        return model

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


def _as_plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, str | os.PathLike):
        return str(value)
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None
    return value.__name__ if hasattr(value, "__name__") else repr(value)
