"""Where a model fails: the kinds of row that it misjudges, and its worst single rows."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graftwood.inputs import Input
from graftwood.validation.examples import Places
from graftwood.validation.outcomes import Outcomes

_BINS, _MOST_CATEGORIES, _FEWEST_ROWS = 5, 20, 10
# A segment is weak if its mean error is so many standard errors from 0, or its rows' errors are so
# many times the usual size.
_BIAS_ERRORS, _ERROR_RATIO = 3.0, 1.5
_EXACT = 1e-9
_NEGLIGIBLE = 0.01
"""A mean error under this share of the target's standard deviation isn't worth a remark."""


class Segment(NamedTuple):
    """Rows that are alike in one input: the means of their target, prediction and error's size."""

    name: str
    rows: int
    actual: float
    predicted: float
    error: float
    severity: float


def weak_segments(inputs: Sequence[Input], outcomes: Outcomes) -> list[Segment]:
    """Worst first. For classes only a bias counts, since even chances make any error large."""
    (actual, predicted), weights = outcomes.as_numbers(), outcomes.rows.weights
    errors, found = actual - predicted, []
    usual, negligible = np.average(abs(errors), weights=weights), _NEGLIGIBLE * actual.std()
    variances = None if outcomes.chances is None else predicted * (1 - predicted)
    for name, rows in (segment for one in inputs for segment in _segments(one)):
        if (n_rows := int(np.count_nonzero(own := weights * rows))) < _FEWEST_ROWS:
            continue
        own = own / own.sum()
        bias, size = own @ errors, own @ abs(errors)
        variance = own**2 @ (errors - bias) ** 2
        if variances is not None:
            variance = max(variance, own**2 @ variances)
        severity = abs(bias) / (_BIAS_ERRORS * np.sqrt(variance) + negligible or np.inf)
        if variances is None and size > negligible:
            severity = max(severity, size / usual / _ERROR_RATIO)
        if severity >= 1:
            found.append(Segment(name, n_rows, own @ actual, own @ predicted, size, severity))
    return sorted(found, key=lambda segment: -segment.severity)


def _segments(one: Input) -> Iterator[tuple[str, Any]]:
    values, name = one.values, one.name
    yield f"{name} is missing", np.isnan(values)
    if one.categories is not None or len(np.unique(one.known)) <= _BINS:
        for value in one.commonest(_MOST_CATEGORIES):
            yield f"{name} = {one.show(value)}", values == value
        return
    cuts = np.unique(np.quantile(one.known, np.arange(1, _BINS) / _BINS, method="lower"))
    bins = np.where(np.isnan(values), -1, np.searchsorted(cuts, values))
    for place in np.unique(bins[bins >= 0]):
        low, high = (one.show(end(values[bins == place])) for end in (np.min, np.max))
        yield f"{name} = {low}" if low == high else f"{name} from {low} to {high}", bins == place


def worst_rows(outcomes: Outcomes, most: int) -> Places:
    """The places of the rows with the largest errors, or of each class's surest mistakes."""
    actual, predicted, sigma = outcomes.actual, outcomes.predicted, outcomes.rows.sigma
    if outcomes.chances is None:
        wrong = np.flatnonzero(~np.isclose(predicted, actual, _EXACT, 0))
        sizes = abs(predicted - actual) / (1 if sigma is None else sigma)
        return wrong[np.argsort(-sizes[wrong], kind="stable")[:most]]
    wrong = np.flatnonzero(actual != predicted)
    wrong = wrong[np.argsort(outcomes.chance_of_actual[wrong], kind="stable")]
    turns = pd.Series(wrong).groupby(actual[wrong], sort=False).cumcount()
    return wrong[np.sort(np.argsort(turns.to_numpy(), kind="stable")[:most])]
