"""What the estimators of rule lists and of scorecards have in common."""

import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, NoReturn, Self

import numpy as np
import pandas as pd
from deap.tools import Logbook
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from evosearch.control.result import Interrupted, Result
from evosearch.export.model import Exportable
from evosearch.learning.classes import find_classes, read_labels
from evosearch.learning.columns import Category, column_names, from_other_frames, read_frame
from evosearch.learning.description import ColumnDescription, describe_columns
from evosearch.learning.model import Functions, ReadableModel
from evosearch.learning.rows import check_weights
from gabil.data.orders import with_directions
from gabil.data.training import MAX_CLASSES, Batch, Training, order_of, prepare
from gabil.model import storage
from gabil.model.conditions import OneOf
from gabil.model.operating_point import OperatingPoint
from gabil.model.storage import Fitted, as_classes
from gabil.settings import Settings
from gabil.text.binding import bind, find_column
from gabil.text.reading import Orders, Written


class ReadOnlyList(list[Any]):
    """A view of a model's parts. It refuses edits, since they would change no prediction."""

    def _refuse(self, *args: Any, **options: Any) -> NoReturn:
        raise TypeError(
            "A fitted model's parts can't be changed in place. "
            "Edit what export_text gives, and pass that to from_text."
        )

    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> Any:
        return list, (list(self),)


class RuleModel(Exportable, ReadableModel):
    """An estimator whose model is made of conditions, and can be written and edited as text."""

    _ENTRY: ClassVar[type[Any]]
    """The type of its models."""
    _MAX_CLASSES: ClassVar[int] = MAX_CLASSES
    _fitted: Fitted

    @classmethod
    def from_text(cls, text: str, X: Any = None, **parameters: Any) -> Self:
        """A model as `export_text` writes it, or as a person would. The text is never evaluated.

        It predicts at once, and finds its columns by name. It has no counts until `recount`.

        Args:
            text: The model.
            X: A table whose ordered categories the text may compare with `<` and `>`.
            parameters: The estimator's, such as `class_weight` for `recount`.

        Raises:
            ValueError: If the text can't be read. The message names the line.
        """
        frame, model = pd.DataFrame(from_other_frames(X)), cls(**parameters)
        orders = {str(name): order for name, cells in frame.items() if (order := order_of(cells))}
        entry, columns, classes = model._read_text(text, orders)
        model.n_features_in_ = len(columns)
        model.feature_names_in_ = np.array([column.name for column in columns], object)
        labels = as_classes([0, 1] if classes is None and is_classifier(model) else classes or [])
        model._fitted = Fitted(labels, [column.kind for column in columns], [entry], entry, True)
        model.columns_ = [
            ColumnDescription(
                column.name,
                column.kind,
                gaps=True,
                categories=column.order or tuple(named or ()),
                ordered=bool(column.order),
                complete=False,
                match="folded",
            )
            for column, named in zip(columns, model.categories_, strict=True)
        ]
        model.logbook_ = Logbook()
        return model

    def recount(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Refresh every count and chance from these rows. Conditions and points stay as they are.

        So do the predicted classes, unless `class_weight` or `min_precision` is set.
        """
        check_is_fitted(self)
        fitted = self._fitted
        with self._keeping_old_model():
            if fitted.written:
                batch = self._read(X, y, sample_weight, reset=True)
                classes = self._classes_of(batch)
                training = prepare(batch, column_names(self), classes)
                front = [bind(entry, training) for entry in fitted.front]
            else:
                batch, classes = self._read(X, y, sample_weight, reset=False), fitted.classes
                training, front = self._as_fitted(batch), fitted.front
            point = self._operating_point(training)
            front = [self._recounted(entry, training, point) for entry in front]
            chosen = front[fitted.front.index(fitted.chosen)]
            if fitted.written:
                self._keep(batch, training, classes, front, chosen)
            else:
                self._fitted = fitted._replace(front=front, chosen=chosen)
        return self

    def use(self, entry: Any) -> Self:
        """Make an entry of `pareto_front_` the model."""
        check_is_fitted(self)
        if entry not in self._fitted.front:
            raise ValueError("use takes an entry of this model's pareto_front_.")
        self._fitted = self._fitted._replace(chosen=entry)
        return self

    @property
    def pareto_front_(self) -> list[Any]:
        check_is_fitted(self)
        return ReadOnlyList(self._fitted.front)

    @property
    def n_conditions_(self) -> int:
        return int(self._model().size)

    size_ = n_conditions_

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        return np.asarray(self._model().importances(self.n_features_in_))

    @property
    def categories_(self) -> list[list[Category] | None]:
        check_is_fitted(self)
        kinds = self._fitted.kinds
        named: list[dict[Any, None]] = [{} for _ in kinds]
        for test in (test for entry in self._fitted.front for test in entry.conditions):
            if isinstance(test, OneOf):
                named[test.column.index] |= dict.fromkeys(test.values)
        return [
            [value for value in values if value is not None] if kind == "category" else None
            for kind, values in zip(kinds, named, strict=True)
        ]

    def _read_text(self, text: str, orders: Orders) -> Written:
        raise NotImplementedError

    def _recounted(self, entry: Any, training: Training, point: OperatingPoint | None) -> Any:
        """An entry with fresh counts. Its classes become those of `training`."""
        raise NotImplementedError

    def _read(self, X: Any, y: Any, sample_weight: Any, *, reset: bool) -> Batch:
        frame, target = read_frame(self, X, reset=reset), self._read_target(y)
        if len(target) != len(frame):
            raise ValueError(f"X has {len(frame)} rows, but y has {len(target)}.")
        return Batch(frame, target, check_weights(sample_weight, len(frame)))

    def _read_target(self, y: Any) -> NDArray[Any]:
        return read_labels(y, self)

    def _classes_of(self, batch: Batch) -> NDArray[Any]:
        """The classes, or none for numbers."""
        return find_classes(batch.target, self._MAX_CLASSES) if is_classifier(self) else np.empty(0)

    def _prepare(self, batch: Batch, classes: NDArray[Any], settings: Settings) -> Training:
        training = with_directions(prepare(batch, column_names(self), classes), settings.monotonic)
        if training.directions and len(classes) > 2:
            raise ValueError(f"monotonic needs two classes, but y has {len(classes)}.")
        return training

    def _as_fitted(self, batch: Batch) -> Training:
        """New rows, with the columns that the front uses read as `predict` reads them."""
        used = {column.index for entry in self._fitted.front for column in entry.columns}
        described = {index: self.columns_[index] for index in used}
        return prepare(batch, column_names(self), self._fitted.classes, described)

    def _operating_point(self, training: Training) -> OperatingPoint | None:
        if not is_classifier(self):
            return None
        totals, classes = training.class_totals(), training.classes
        return OperatingPoint.of(classes, totals, self.class_weight, self.min_precision)

    def _starting_models(self, settings: Settings, training: Training) -> list[Any]:
        orders = {column.name: column.order for column in training.columns if column.order}
        texts = settings.starting_texts
        return [bind(self._read_text(text, orders).model, training) for text in texts]

    def _keep(
        self, batch: Batch, training: Training, classes: NDArray[Any], front: list[Any], chosen: Any
    ) -> None:
        """Adopt a front, and drop the users' text that it doesn't need."""
        self._fitted = Fitted(classes, [column.kind for column in training.columns], front, chosen)
        self.columns_ = describe_columns(batch.frame, column_names(self), booleans="category")
        private = self._private_columns()
        front = [entry for entry in front if private.isdisjoint(c.index for c in entry.columns)]
        self._fitted = self._fitted._replace(front=front)
        self._forget_unused_categories()

    def _conclude(self, result: Result, point: OperatingPoint | None, batch: Batch) -> Self:
        self.logbook_ = result.logbook
        if result.stopped_by == "interrupt":
            raise Interrupted(result)
        if point and point.flagged is not None:
            label = self._fitted.classes[point.flagged]
            if not (self._predict_training(batch) == label).any():
                warnings.warn(
                    f"No rows reach a precision of {point.min_precision:g}, so {label} is never "
                    "predicted.",
                    stacklevel=3,
                )
        return self

    def _predict_training(self, batch: Batch) -> NDArray[Any]:
        named = hasattr(self, "feature_names_in_")
        frame = batch.frame if named else batch.frame.set_axis(range(self.n_features_in_), axis=1)
        return np.asarray(self.predict(frame))

    def _read_columns(
        self, X: Any, warn_of_gaps: bool = True, columns: set[int] | None = None
    ) -> tuple[dict[int, Any], int]:
        check_is_fitted(self)
        if self._fitted.written:
            X = pd.DataFrame(from_other_frames(X))
            if not self.n_features_in_:
                return {}, len(X)
            named = all(isinstance(name, str) for name in X.columns)
            names = [name if named else f"x{i}" for i, name in enumerate(X.columns)]
            places = [find_column(name, names) for name in column_names(self)]
            X = X.iloc[:, places].set_axis(column_names(self), axis=1)
        return super()._read_columns(X, warn_of_gaps, columns)

    def _used_columns(self) -> set[int]:
        return {column.index for column in self._model().columns}

    def _model(self) -> Any:
        check_is_fitted(self)
        return self._fitted.chosen

    def _fitted_data(self) -> Any:
        return storage.store(self._fitted)

    def _restore(self, data: dict[str, Any], functions: Functions) -> None:
        self._fitted = storage.restore(data, column_names(self), self._ENTRY)
        classes = self._fitted.classes
        if bool(len(classes)) != is_classifier(self):
            raise ValueError(
                "The rules are damaged: only a classifier has classes, and needs some."
            )
        by_text = {str(label).lower(): label for label in classes.tolist()}
        for name in ("class_weight", "min_precision"):
            given = getattr(self, name, None)
            if isinstance(given, Mapping) and classes.dtype != object:  # JSON made its keys text.
                setattr(self, name, {by_text.get(key, key): value for key, value in given.items()})

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def index_of(X: Any, n_rows: int) -> pd.Index:
    return X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(n_rows)
