"""A checked table and its targets, and the samples of it that searches see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain

import numpy as np
import pandas as pd

from evosearch.learning.rows import Rows, distinct_rows
from evosearch.parallel.threads import for_chunks
from gp.formulas.data.features import Feature, choose_features, comparable_columns, reader
from gp.formulas.data.sample import Floats, Loss, Sample
from gp.formulas.data.sampling import with_outliers_drawn_in, with_rare_class
from gp.formulas.expression.tree import Expression

_MOST_ROWS, _MOST_INPUTS, _MOST_CELLS = 20_000, 1000, 2_000_000
_SCREENING_ROWS, _BLOCK = 2048, 2**15
_LARGEST, _LARGEST_INPUT = 1e150, 1e300
_ROBUST = "absolute_error", "huber"


@dataclass
class Training:
    """`targets` has a row for each output."""

    frame: pd.DataFrame
    names: Sequence[str]
    targets: Floats
    weights: Floats

    def __post_init__(self) -> None:
        if not self.weights.all():
            kept = self.weights > 0
            self.frame, self.targets = self.frame.iloc[kept], self.targets[:, kept]
            self.weights = self.weights[kept]
        if abs(self.targets).max() > _LARGEST:
            raise ValueError(f"The target passes {_LARGEST:g}, so its square would overflow.")
        if any(0 < np.ptp(target) < 1 / _LARGEST for target in self.targets):
            raise ValueError(f"The target varies by under {1 / _LARGEST:g}, so squares would be 0.")
        if self.weights.max() > _LARGEST:
            raise ValueError(f"A sample weight passes {_LARGEST:g}, so sums would overflow.")
        columns = chain(comparable_columns(self.frame, self.names), self.targets)
        self.rows: Rows = distinct_rows(columns, self.weights)
        self.features: list[Feature] = choose_features(self.frame, self.names, self.rows)
        self._last_read: tuple[np.ndarray, ...] = (np.empty(0),)

    def sample(self, output: int, loss: Loss, wanted: Sequence[int] = ()) -> Sample:
        """The rows for one output, with the inputs that vary, or of very many the likeliest."""
        low, high = self._ranges
        chosen = np.union1d(np.flatnonzero(low < high), wanted).astype(int)
        if len(chosen) > _MOST_INPUTS:
            parts = np.array_split(chosen, -(-len(chosen) // _MOST_INPUTS))
            scores = [self._head(part, output, loss, _SCREENING_ROWS).relevance() for part in parts]
            best = chosen[np.argsort(-np.concatenate(scores), kind="stable")[:_MOST_INPUTS]]
            chosen = np.union1d(best, wanted).astype(int)
        return self._head(chosen, output, loss, min(_MOST_ROWS, _MOST_CELLS // max(len(chosen), 1)))

    def losses(
        self, formulas: Sequence[Expression], output: int, loss: Loss, threads: int
    ) -> Floats:
        """Each formula's mean loss on the whole table, computed as `predict` computes."""
        n_rows = len(self.frame)
        totals = np.zeros((-(-n_rows // _BLOCK), len(formulas)))

        def add_block(start: int, stop: int) -> None:
            column = self.reader(slice(start, stop))
            y, weights = self.targets[output, start:stop], self.weights[start:stop]
            means = [loss.mean(y, formula.evaluate(column), weights) for formula in formulas]
            totals[start // _BLOCK] = np.multiply(means, weights.sum() / self.weights.sum())

        for_chunks(add_block, n_rows, _BLOCK, threads)
        return totals.sum(axis=0)

    def reader(self, rows: slice | np.ndarray) -> Callable[[int], Floats]:
        """A function that gives an input's values on these rows."""
        read = reader(self.frame.iloc[rows], self.features, self.names)
        return cache(lambda index: np.ascontiguousarray(read(index)))

    def _head(self, chosen: np.ndarray, output: int, loss: Loss, count: int) -> Sample:
        y = self.targets[output]
        balanced = with_rare_class(self.rows, y, count) if loss.spec == "log_loss" else None
        rows, weights = balanced or (self.rows.indices[:count], self.rows.weights[:count])
        # Outputs mostly have the same inputs, and there may be a hundred of them.
        if not all(map(np.array_equal, self._last_read, (rows, chosen))):
            read = self.reader(rows)
            values = np.array([read(index) for index in chosen]).reshape(len(chosen), len(rows))
            self._last_read = rows, chosen, values
        inputs, (low, high) = self._last_read[-1], self._ranges
        sample = Sample(inputs, y[rows], weights, low[chosen], high[chosen], loss, chosen.tolist())
        return with_outliers_drawn_in(sample) if loss.spec in _ROBUST else sample

    @cached_property
    def _ranges(self) -> Floats:
        read = reader(self.frame, self.features, self.names)
        ranges = np.empty((2, len(self.features)))
        for index in range(len(self.features)):
            values = np.ascontiguousarray(read(index))
            ranges[:, index] = values.min(), values.max()
            if abs(ranges[:, index]).max() > _LARGEST_INPUT:
                name = self.names[self.features[index].column]
                raise ValueError(f"Column {name!r} passes {_LARGEST_INPUT:g}, which is too large.")
        return ranges
