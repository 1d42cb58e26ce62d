"""Labelled rows, with whatever else is known of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_consistent_length

from evosearch.learning.columns import from_other_frames
from evosearch.learning.rows import check_weights

Floats = NDArray[np.float64]
Places = NDArray[np.intp]


@dataclass(frozen=True)
class Examples:
    """Rows to learn from or to score on.

    Attributes:
        X: The inputs.
        y: The target.
        lines: The number by which the user knows each row: its line in a file, or its place.
        sample_weight: How much each row counts.
        sigma: The target's error bars.
        groups: Labels. Rows that share one stay on the same side of a split.
        times: Numbers. A model is scored on rows later than those that it learned from.
    """

    X: pd.DataFrame
    y: pd.Series
    lines: NDArray[Any]
    sample_weight: Floats | None = None
    sigma: Floats | None = None
    groups: NDArray[Any] | None = None
    times: Floats | None = None

    @classmethod
    def of(cls, X: Any, y: Any, sample_weight: Any = None, sigma: Any = None, **more: Any) -> Self:
        """Check what a user passed."""
        check_consistent_length(X, y, *more.values())
        target = _as_series(y)
        if sample_weight is not None:
            sample_weight = check_weights(sample_weight, len(target))
        if sigma is not None:
            from gp.formulas.data.targets import error_bars

            sigma = error_bars(sigma, (1, len(target)))[0]
        frame = pd.DataFrame(from_other_frames(X))
        more = {name: np.ravel(values) for name, values in more.items() if values is not None}
        return cls(frame, target, np.arange(len(target)), sample_weight, sigma, **more)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """One after the other, with only what all of them have."""

        def join(name: str) -> Any:
            values = [getattr(part, name) for part in parts]
            if any(value is None for value in values):
                return None
            if name == "X":  # By place, as a model reads them
                values = [frame.set_axis(values[0].columns, axis=1) for frame in values]
            if name in ("X", "y"):
                return pd.concat(values, ignore_index=True)
            return np.concatenate(values)

        return cls(*map(join, vars(parts[0])))

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: NDArray[Any]) -> Self:
        known = {name: values for name, values in vars(self).items() if values is not None}
        return type(self)(**{name: getattr(v, "iloc", v)[rows] for name, v in known.items()})

    @property
    def weights(self) -> Floats:
        return np.ones(len(self)) if self.sample_weight is None else self.sample_weight

    def sample(self, most: int | None, seed: int = 0) -> Self:
        """At most so many of the rows, in their order."""
        if most is None or len(self) <= most:
            return self
        return self[np.sort(np.random.default_rng(seed).choice(len(self), most, replace=False))]

    def teach(self, model: Any) -> Any:
        """Fit the model to these rows."""
        known = {"sample_weight": self.sample_weight, "sigma": self.sigma}
        return model.fit(self.X, self.y, **{k: v for k, v in known.items() if v is not None})


def _as_series(y: Any) -> pd.Series:
    if isinstance(y, pd.Series):
        target = y
    elif np.ndim(y) > 1 and np.shape(y)[1] > 1:
        raise ValueError(f"This takes one target, but there are {np.shape(y)[1]}.")
    else:
        name = y.columns[0] if hasattr(y, "columns") else getattr(y, "name", None)
        target = pd.Series(np.ravel(y), name=name)
    if (gaps := target.isna()).any():
        raise ValueError(f"The target is missing in row {gaps.argmax()}.")
    return target.infer_objects()
