"""The rows that a scorecard's terms are chosen on, binned as a rule list's are."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gabil.additive.losses import Loss, Normal, loss_for_classes
from gabil.additive.terms import Attributes, BinnedTable
from gabil.data.attributes import Attribute, Binned
from gabil.data.encoding import Resolution, directions_of, encode_rows
from gabil.data.training import Training
from gabil.kernels.conditions import Costs
from gabil.kernels.hypotheses import Floats, edges_of

RESOLUTION = Resolution(even_cuts=24, boundaries=8, extras=True)
MAX_ROWS, _MAX_CELLS, _MAX_TOTALS = 2**16, 2**21, 2**17
"""Of a larger table the search sees a sample, which favours the rows that stand out."""
# More evidence than this would pay for terms too slight to be worth reading. It is in observations
# of a number, or of two even classes.
_MOST_EVIDENCE = 30_000


@dataclass(frozen=True)
class Scaling:
    """A number's middle, and a span that holds most of its values."""

    middle: float
    span: float

    @classmethod
    def of(cls, cells: Floats) -> "Scaling":
        known = cells[~np.isnan(cells)]
        middle = float(np.quantile(known, 0.5, method="lower"))
        reach = float(np.abs(known / 2 - middle / 2).max()) or 1.0  # Squares must not overflow.
        return cls(middle, float(np.std(known / reach - middle / reach)) * 2 * reach or 1.0)

    def apply(self, cells: Floats) -> Floats:
        return cells / self.span - self.middle / self.span


@dataclass
class Sample:
    """Some training rows, in the forms that the search and the finishing need.

    Attributes:
        training: The rows, with weights that make up for the sampling.
        attributes: The columns that terms may use.
        table: The same, as arrays.
        scalings: For each column that may have a line, how its numbers were scaled.
        target: How a numeric target was scaled, or None for classes.
        loss: The target.
    """

    training: Training
    attributes: list[Attribute]
    table: BinnedTable
    scalings: dict[int, Scaling]
    target: Scaling | None
    loss: Loss

    @classmethod
    def of(cls, whole: Training, attributes: list[Attribute], costs: Costs) -> "Sample":
        target = Scaling.of(whole.target) if whole.target.dtype.kind == "f" else None
        n_outputs = len(whole.classes) if len(whole.classes) > 2 and not target else 1
        limit = min(MAX_ROWS, _MAX_CELLS // max(1, len(attributes)), _MAX_TOTALS // n_outputs)
        training = _drawn(whole, target, limit)
        codes = encode_rows(attributes, training, np.arange(len(training)))
        edges = edges_of([len(attribute.costs) for attribute in attributes])
        means, knots, numbers, scalings = np.zeros(edges[-1]), np.zeros(edges[-1]), {}, {}
        for place, attribute in enumerate(attributes):
            column = attribute.column
            cells = training.table[column.index]
            sloped = isinstance(attribute, Binned) and attribute.n_bins > 2 and not column.order
            if isinstance(attribute, Binned) and sloped and not np.isnan(cells).all():
                scaling = scalings[column.index] = Scaling.of(cells)
                numbers[place], n_bins = scaling.apply(cells), attribute.n_bins
                sums = np.bincount(codes[place], np.nan_to_num(numbers[place]), n_bins)
                counts = np.maximum(np.bincount(codes[place], None, n_bins), 1)
                own = slice(edges[place], edges[place] + n_bins)
                means[own] = (sums / counts)[:n_bins]
                cuts = attribute.below / 2 + attribute.above / 2
                knots[own] = scaling.apply(
                    np.append(min(np.nanmin(cells), attribute.below[0]), cuts)
                )
        described = Attributes(
            edges,
            costs.n_bins,
            np.array([place in numbers for place in range(len(attributes))], np.bool_),
            directions_of(attributes, training),
            means,
            knots,
            costs.values,
        )
        if target:
            loss: Loss = Normal(2 * target.apply(training.target), training.weights)
        else:
            loss = loss_for_classes(training.labels, training.weights, len(training.classes))
        table = BinnedTable(described, codes, numbers, training.rows)
        return cls(training, attributes, table, scalings, target, loss)


def _drawn(whole: Training, target: Scaling | None, limit: int) -> Training:
    """At most `limit` rows or so, whose weights hold no more evidence than is useful."""
    shares = whole.weights / whole.weights.sum()
    if target:
        surprise, information = target.apply(whole.target) ** 2, 1.0
    else:
        surprise = 1 - whole.class_totals()[whole.labels] / whole.sample_weights.sum()
        information = min(1.0, 2 * float(shares @ surprise))
    rows: NDArray[np.intp] | slice = slice(None)
    chances = np.ones(1)
    if len(whole) > limit:
        chances = np.minimum(1, limit / 2 * shares * (1 + surprise / (shares @ surprise or 1)))
        rows = np.flatnonzero(np.diff(np.floor(chances.cumsum() + 0.5), prepend=0))
        chances = chances[rows]
    part = whole.part(rows)
    # A sample's own noise must not pass for evidence.
    most = min(_MOST_EVIDENCE, limit / 2) if len(whole) > limit else _MOST_EVIDENCE
    excess = max(1.0, information * whole.weights.sum() / most)
    part.weights = part.weights / chances / excess
    return part
