"""Why a model says what it does: the rule that fires for a row, or the terms that add up."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graftwood.numerals import plain

_TERMS_IN_A_REASON = 3
_CONSTANT = re.compile(r"start|-?[\d.]+(e[-+]?\d+)?(/\d+)?")


def rule_texts(model: Any) -> list[str]:
    return [*map(str, model.rules_), f"{'else' if model.rules_ else 'always'} {model.default_}"]


def contributions(model: Any, X: Any) -> pd.DataFrame:
    """A column for each term but a constant. With several totals, its name starts with its own."""
    table = model.explain(X)
    return _flattened(table.loc[:, _varies(table)])


def reasons(model: Any, X: Any) -> dict[str, NDArray[Any]]:
    """Columns for `predict --explain`: a reason in words, and the rule's number or each term."""
    if hasattr(model, "rules_"):
        fired = model.apply(X)
        return {"rule": fired, "reason": np.array(rule_texts(model), object)[fired]}
    table = model.explain(X)
    # A constant is no reason, and nor are the terms of the classes that weren't predicted.
    amounts = table.to_numpy(np.float64) * _varies(table)
    if table.columns.nlevels > 1 and hasattr(model, "classes_"):
        owners = model.classes_[pd.factorize(table.columns.get_level_values(0))[0]]
        amounts = amounts * (owners == model.predict(X)[:, None])
    table = _flattened(table)
    terms = {name: table[[name]].to_numpy().sum(axis=1) for name in table.columns.unique()}
    return {"reason": _largest_terms(amounts, np.array(table.columns, object))} | terms


def _flattened(table: pd.DataFrame) -> pd.DataFrame:
    if table.columns.nlevels > 1:
        table = table.set_axis([f"{output}: {term}" for output, term in table.columns], axis=1)
    return table.reset_index(drop=True)


def _varies(table: pd.DataFrame) -> NDArray[np.bool_]:
    """For each term, whether it is more than a formula's constant or a scorecard's start."""
    return np.array([not _CONSTANT.fullmatch(t) for t in table.columns.get_level_values(-1)])


def _largest_terms(values: NDArray[np.float64], names: NDArray[Any]) -> NDArray[Any]:
    order = np.argsort(-abs(np.nan_to_num(values, nan=np.inf)), axis=1, kind="stable")
    said = np.full(len(values), "", object)
    for places in order.T[:_TERMS_IN_A_REASON]:
        amounts = values[np.arange(len(values)), places]
        distinct, which = np.unique(amounts, return_inverse=True)
        shown = np.array([f": {'+' * int(a > 0)}{plain(a)}" for a in distinct.tolist()], object)
        part = np.where(said == "", "", "; ") + names[places] + shown[which]
        said = np.where(amounts != 0, said + part, said)
    return np.where(said == "", "no term applies", said)
