"""A checked table and its targets, and the samples of it that searches see."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from evosearch.learning.evidence import gather_evidence
from evosearch.learning.rows import Rows
from evosearch.parallel.threads import for_chunks
from gp.formulas.data.features import (
    Feature,
    choose_features,
    comparable_columns,
    index_among,
    reader,
)
from gp.formulas.data.sample import Sample
from gp.formulas.data.sampling import (
    Draw,
    with_dominant_rows,
    with_outliers_drawn_in,
    with_rare_class,
)
from gp.formulas.expression.tree import Expression, variable
from gp.formulas.objective.losses import Floats, Loss

_MOST_ROWS, _MOST_INPUTS, _MOST_CELLS = 20_000, 1000, 2_000_000
"""Limits on a sample, which bound the time and memory that fitting constants takes."""

_SCREENING_ROWS, _BLOCK = 2048, 2**15
_LARGEST, _LARGEST_INPUT = 1e150, 1e300


@dataclass
class Training:
    """`targets` has a row for each output, and so have their error bars `sigma`, if any."""

    frame: pd.DataFrame
    names: Sequence[str]
    targets: Floats
    weights: Floats
    sigma: Floats | None = None

    def __post_init__(self) -> None:
        self._places = np.flatnonzero(self.weights) if not self.weights.all() else None
        if not self.weights.all():
            kept = self.weights > 0
            self.frame, self.targets = self.frame.iloc[kept], self.targets[:, kept]
            self.weights = self.weights[kept]
            self.sigma = None if self.sigma is None else self.sigma[:, kept]
        if abs(self.targets).max() > _LARGEST:
            raise ValueError(f"The target passes {_LARGEST:g}, so its square would overflow.")
        if any(0 < np.ptp(target) < 1 / _LARGEST for target in self.targets):
            raise ValueError(f"The target varies by under {1 / _LARGEST:g}, so squares would be 0.")
        if self.weights.max() > _LARGEST:
            raise ValueError(f"A sample weight passes {_LARGEST:g}, so sums would overflow.")
        columns = [*comparable_columns(self.frame, self.names), *self.targets[:-1]]
        columns += [] if self.sigma is None else list(self.sigma)
        self._evidence = gather_evidence(columns, self.targets[-1], self.weights)
        self.rows = Rows(self._evidence.indices, self._evidence.weights)
        self.features: list[Feature] = choose_features(self.frame, self.names, self.rows)
        self._n_plain, self._known_ranges = len(self.features), np.empty((2, 0))
        self._last_read: tuple[np.ndarray, ...] = (np.empty(0),)

    def sample(
        self, output: int, loss: Loss, wanted: Sequence[int] = (), most_rows: float = math.inf
    ) -> Sample:
        """The rows for one output, with the inputs that vary, or of very many the likeliest.

        It has no derived inputs, even if they are `wanted`. See `extended`.
        """
        wanted = [index for index in wanted if index < self._n_plain]
        low, high = self._ranges
        varying = np.flatnonzero((low < high)[: self._n_plain])
        chosen = np.union1d(varying, wanted).astype(int)
        if len(chosen) > _MOST_INPUTS:
            parts = np.array_split(chosen, -(-len(chosen) // _MOST_INPUTS))
            scores = [self._head(part, output, loss, _SCREENING_ROWS).relevance() for part in parts]
            best = chosen[np.argsort(-np.concatenate(scores), kind="stable")[:_MOST_INPUTS]]
            chosen = np.union1d(best, wanted).astype(int)
        return self._head(
            chosen,
            output,
            loss,
            int(min(most_rows, _MOST_ROWS, _MOST_CELLS // max(len(chosen), 1))),
        )

    def every_row(self, features: Sequence[int], loss: Loss) -> Sample:
        """All the distinct rows, for the first output."""
        return self._head(np.array(features, int), 0, loss, len(self.rows.indices))

    def extended(self, sample: Sample, derived: Mapping[Feature, float]) -> Sample:
        """The sample, and after its own inputs any of these that it lacks, with their prices."""
        prices = {index_among(self.features, feature): nats for feature, nats in derived.items()}
        if not (new := [index for index in prices if index not in sample.features]):
            return sample
        features, (low, high) = sample.features + new, self._ranges
        return replace(
            sample,
            inputs=np.vstack([sample.inputs, *map(self.reader(sample.rows), new)]),
            low=low[features],
            high=high[features],
            features=features,
            derived={**sample.derived, **{features.index(index): prices[index] for index in new}},
        )

    def focused(
        self, sample: Sample, output: int, count: int, formula: Expression
    ) -> Sample | None:
        """`count` rows with all that dominate the weight or the loss, if `sample` lacks some.

        The formula is over the sample's inputs.
        """
        loss, rows = sample.loss, self.rows.indices
        if self._rare_class(output, loss, len(sample)):
            return None
        formula = formula.substitute(lambda index: variable(sample.features[index]))
        fitted = formula.evaluate(self.reader(slice(None)))
        losses = loss.by_row(self.targets[output], fitted)[rows]
        weights = self._weighted(self.rows.weights, output, rows, loss)
        draw = with_dominant_rows(weights, losses, min(count, len(sample)))
        if not draw:
            return None
        drawn = self._drawn(np.array(sample.features), output, loss, draw)
        of_the_table = "derived", "cycles", "everyday", "allowance"
        return replace(drawn, **{name: getattr(sample, name) for name in of_the_table})

    def original_places(self, rows: np.ndarray) -> list[int]:
        """Where rows stood before those of no weight were dropped."""
        return (rows if self._places is None else self._places[rows]).tolist()

    def losses(
        self, formulas: Sequence[Expression], output: int, loss: Loss, threads: int
    ) -> Floats:
        """Each formula's mean loss on the whole table, computed as `predict` computes."""
        n_rows, all_weights = (
            len(self.frame),
            self._weighted(self.weights, output, slice(None), loss),
        )
        totals = np.zeros((-(-n_rows // _BLOCK), len(formulas)))

        def add_block(start: int, stop: int) -> None:
            column = self.reader(slice(start, stop))
            y, weights = self.targets[output, start:stop], all_weights[start:stop]
            means = [loss.mean(y, formula.evaluate(column), weights) for formula in formulas]
            totals[start // _BLOCK] = np.multiply(means, weights.sum() / all_weights.sum())

        for_chunks(add_block, n_rows, _BLOCK, threads)
        return totals.sum(axis=0)

    def reader(self, rows: slice | np.ndarray) -> Callable[[int], Floats]:
        """A function that gives an input's values on these rows."""
        read = reader(self.frame.iloc[rows], self.features, self.names)
        return cache(lambda index: np.ascontiguousarray(read(index)))

    def _head(self, chosen: np.ndarray, output: int, loss: Loss, count: int) -> Sample:
        draw = self._rare_class(output, loss, count) or Draw.first(
            min(count, len(self.rows.indices))
        )
        return self._drawn(chosen, output, loss, draw)

    def _rare_class(self, output: int, loss: Loss, count: int) -> Draw | None:
        if not loss.for_classes:
            return None
        return with_rare_class(
            self.targets[output, self.rows.indices] > 0, self.rows.weights, count
        )

    def _drawn(self, chosen: np.ndarray, output: int, loss: Loss, draw: Draw) -> Sample:
        rows, observations = (
            self.rows.indices[draw.places],
            self._evidence.observations[draw.places],
        )
        # Outputs mostly have the same inputs, and there may be a hundred of them.
        if not all(map(np.array_equal, self._last_read, (rows, chosen))):
            read = self.reader(rows)
            values = np.array([read(index) for index in chosen]).reshape(len(chosen), len(rows))
            self._last_read = rows, chosen, values
        weights, (low, high) = self.rows.weights[draw.places] * draw.multiples, self._ranges
        sample = Sample(
            inputs=self._last_read[-1],
            y=self.targets[output, rows],
            weights=self._weighted(weights, output, rows, loss),
            observations=observations,
            # A label has no precision, so its weight can only say how much it matters.
            counts=weights if loss.for_classes else observations * draw.multiples,
            rows=rows,
            low=low[chosen],
            high=high[chosen],
            loss=loss,
            features=chosen.tolist(),
        )
        return with_outliers_drawn_in(sample) if loss.robust else sample

    def _weighted(
        self, weights: Floats, output: int, rows: np.ndarray | slice, loss: Loss
    ) -> Floats:
        return weights if self.sigma is None else weights / self.sigma[output, rows] ** loss.degree

    @property
    def _ranges(self) -> Floats:
        known = self._known_ranges.shape[1]
        read = reader(self.frame, self.features, self.names)
        ranges = np.empty((2, len(self.features)))
        ranges[:, :known] = self._known_ranges
        for index in range(known, len(self.features)):
            values = np.ascontiguousarray(read(index))
            ranges[:, index] = values.min(), values.max()
            if abs(ranges[:, index]).max() > _LARGEST_INPUT:
                name = self.names[self.features[index].column]
                raise ValueError(f"Column {name!r} passes {_LARGEST_INPUT:g}, which is too large.")
        self._known_ranges = ranges
        return ranges
