"""A model's rules or terms, with the rows that each applies to and what became of those rows."""

from collections.abc import Iterator
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd

from graftwood.explanations import contributions, rule_texts
from graftwood.numerals import percent, plain
from graftwood.validation.outcomes import Outcomes, quietly

COUNTED = ["rows", "share", "actual", "adds"]
"""What is known of a part in training. On other rows, it also has the mean `predicted`."""


def count_parts(model: Any, outcomes: Outcomes) -> pd.DataFrame:
    """For each part: its rows, their share of all, and their means.

    The means are of what was so, of what a term adds, and of what was predicted. For classes, the
    first and last are about the focus class or, with no focus, the predicted class.
    """
    (actual, predicted), counted = outcomes.as_numbers(), []
    with quietly():
        for name, applies, adds in _applications(model, outcomes.rows.X):
            weights = outcomes.rows.weights * applies
            means = (
                (weights * values).sum() / weights.sum() for values in (actual, adds, predicted)
            )
            counted.append((name, applies.sum(), applies.mean(), *means))
    return pd.DataFrame(counted, columns=["part", *COUNTED, "predicted"]).set_index("part")


def _applications(model: Any, X: pd.DataFrame) -> Iterator[tuple[str, Any, Any]]:
    if hasattr(model, "rules_"):
        fired = model.apply(X)
        yield from ((text, fired == place, np.nan) for place, text in enumerate(rule_texts(model)))
    else:
        for name, column in contributions(model, X).items():
            amounts = np.nan_to_num(column.to_numpy(np.float64), posinf=0, neginf=0)
            yield name, amounts != 0, amounts


def own_counts(model: Any, focus: Any) -> pd.DataFrame | None:
    """The training counts that the model itself holds, if it does."""
    if hasattr(model, "terms_"):
        rows = pd.DataFrame({"rows": [term.rows for term in model.terms_]})
        one_total = len(getattr(model, "classes_", ())) <= 2
        return rows.reindex(columns=COUNTED) if one_total and rows["rows"].any() else None
    if not hasattr(model, "rules_"):
        return None
    rules = [*model.rules_, model.default_]
    rows = np.array([rule.rows for rule in rules], np.float64)
    if not rows.sum() > 0:
        return None
    right = [r.precision if focus in (None, r.label) else 1 - r.precision for r in rules]
    counted = rows, rows / rows.sum(), np.where(rows > 0, right, np.nan), np.nan
    return pd.DataFrame(dict(zip(COUNTED, counted, strict=True)))


def name_of_mean(outcomes: Outcomes) -> str:
    if outcomes.chances is None:
        return "mean"
    return "right" if outcomes.focus is None else f"class {outcomes.focus}"


def as_text_rows(periods: dict[str, pd.DataFrame], outcomes: Outcomes) -> list[list[str]]:
    """The parts as they are shown, headings first. The last period is that of the `outcomes`."""
    show, (last, now) = plain if outcomes.chances is None else percent, [*periods.items()][-1]
    if now.empty:
        return []
    terms = now["adds"].notna().any()
    columns = [["term" if terms else "rule", *now.index]]
    for when, parts in periods.items():
        pairs = zip(parts["rows"], parts["share"], strict=True)
        columns.append([f"rows {when}", *starmap(_show_rows, pairs)])
    for when, parts in periods.items():
        if terms and parts["adds"].notna().any():
            columns.append([f"adds {when}", *(plain(amount, 3) for amount in parts["adds"])])
    for when, parts in periods.items():
        if when == last or not terms:
            columns.append([f"{name_of_mean(outcomes)} {when}", *map(show, parts["actual"])])
    columns.append(["predicted", *map(show, now["predicted"])])
    rows = zip(*columns, strict=True)
    return [[name, *("" if cell == "none" else cell for cell in cells)] for name, *cells in rows]


def _show_rows(rows: float, share: float) -> str:
    return "" if np.isnan(rows) else f"{rows:,.0f}" + f" ({percent(share)})" * (not np.isnan(share))
