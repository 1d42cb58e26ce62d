"""How a model does on new labelled rows, and how those differ from its training rows."""

import hashlib
import math
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from evosearch.learning.cells.spelling import fold_label
from evosearch.learning.columns import Categories
from evosearch.learning.reading import UnseenValuesWarning, unseen_categories
from evosearch.text import quote
from graftwood.inputs import Input, read_inputs
from graftwood.tables.schema import Record
from graftwood.tasks import check_predictor
from graftwood.validation.examples import Examples
from graftwood.validation.outcomes import Outcomes
from graftwood.validation.parts import COUNTED, count_parts, own_counts
from graftwood.validation.scores import scores

_MOST_CATEGORIES_NAMED = 10


@dataclass
class Review:
    """What `score` found.

    Attributes:
        scores: Each score, by its name.
        parts: A row for each rule or term: the `rows` that it applies to, their `share` of all,
            their `actual` mean or share of the class, what a term `adds` to them on average, and
            the mean `predicted`.
        parts_then: The first four of those in training, or None if the model doesn't hold them.
        surprises: A row for each thing that training never had: the `column`, `what` it holds, and
            in how many `rows`.
    """

    scores: dict[str, float]
    parts: pd.DataFrame
    parts_then: pd.DataFrame | None
    surprises: pd.DataFrame
    outcomes: Outcomes = field(repr=False)


def score(model: Any, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Review:
    """Score a fitted model on labelled rows, and count what they hold that training never had.

    That is numbers outside their training range, new categories, new gaps and new classes.
    """
    check_predictor(model)
    check_is_fitted(model)
    return review(model, Examples.of(X, y, sample_weight))


def review(model: Any, rows: Examples, record: Record | None = None) -> Review:
    with warnings.catch_warnings(action="ignore", category=UnseenValuesWarning):
        outcomes = Outcomes.of(model, rows, record and record.focus)
    parts, then = count_parts(model, outcomes), own_counts(model, outcomes.focus)
    if record and len(record.parts) == len(parts):
        then = pd.DataFrame(record.parts, columns=COUNTED, dtype=float)
    then = None if then is None else then.set_axis(parts.index)
    return Review(scores(outcomes), parts, then, find_surprises(model, rows), outcomes)


def make_record(model: Any, trained: Outcomes, scored: Outcomes, scored_on: str) -> Record:
    found = {name: value for name, value in scores(scored).items() if math.isfinite(value)}
    parts: Any = [
        (int(rows), float(share), *(float(m) if math.isfinite(m) else None for m in means))
        for rows, share, *means in count_parts(model, trained)[COUNTED].to_numpy()
    ]
    scored_on += ", with weights" * (scored.rows.sample_weight is not None)
    return Record(digest_of(model), scored_on, found, scored.focus, parts)


def digest_of(model: Any) -> str:
    return hashlib.sha256(model.export_text().encode()).hexdigest()[:16]


def find_surprises(model: Any, rows: Examples) -> pd.DataFrame:
    found = [(one.name, *pair) for one in read_inputs(model, rows.X) for pair in _surprises_in(one)]
    if hasattr(model, "classes_"):
        known, counts = set(model.classes_.tolist()), rows.y.value_counts()
        new = {label: n for label, n in counts.items() if n and label not in known}
        found += [(str(rows.y.name or "y"), *pair) for pair in _listed(new, "class", "classes")]
    return pd.DataFrame([row for row in found if row[-1]], columns=["column", "what", "rows"])


def _surprises_in(one: Input) -> Iterator[tuple[str, int]]:
    if one.categories is not None:
        read = Categories(one.categories, np.nan_to_num(one.values, nan=-1).astype(np.intp))
        yield from _listed(unseen_categories(one.column, read), "category", "categories")
    elif one.column.span and len(known := one.known):
        low, high = one.column.span
        yield f"below {one.show(low)}, down to {one.show(known.min())}", int((known < low).sum())
        yield f"above {one.show(high)}, up to {one.show(known.max())}", int((known > high).sum())
    if not one.column.gaps:
        yield "a gap", int(np.isnan(one.values).sum())


def _listed(counts: dict[Any, int], noun: str, plural: str) -> Iterator[tuple[str, int]]:
    """Commonest first. Spellings of one word count together, under the commonest of them."""
    names: dict[str, Any] = {}
    merged: Counter[Any] = Counter()
    for value, n_rows in Counter(counts).most_common():
        merged[names.setdefault(fold_label(str(value)), value)] += n_rows
    ranked = merged.most_common()
    yield from ((f"the new {noun} {quote(v)}", n) for v, n in ranked[:_MOST_CATEGORIES_NAMED])
    rest = ranked[_MOST_CATEGORIES_NAMED:]
    yield f"{len(rest):,} more new {plural}", sum(n for _, n in rest)
