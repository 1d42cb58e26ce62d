"""Dividing rows between learning and scoring, so that the first never give away the second.

Rows that must stay together form a bundle: the copies of a row, and the rows of a group.
"""

from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evosearch.learning.columns import as_categories, as_numbers, is_categorical
from evosearch.learning.evidence import gather_evidence
from evosearch.learning.rows import extend_keys, row_keys
from graftwood.validation.examples import Examples, Places

# Stricter than for a fit: a chance repeat taken for a copy costs the score little, while a copy
# taken for a chance repeat inflates it.
_FEWEST_TWINS = 0.25


class Split(NamedTuple):
    """The places of the rows to learn from, and of those to score on."""

    train: Places
    test: Places

    def without_leaks(self, bundles: Places) -> "Split":
        """Without the test rows whose bundle is among the training rows."""
        return Split(self.train, self.test[~np.isin(bundles[self.test], bundles[self.train])])


def find_bundles(rows: Examples) -> Places:
    """Each row's bundle. They are numbered from 0, in the order of their first rows."""
    copies = _find_copies(rows)
    if rows.groups is None:
        return copies
    from scipy.sparse import coo_array, csgraph

    # A copy may join two groups. A row with no group is on its own.
    groups, n_rows = pd.factorize(rows.groups)[0], len(rows)
    known = groups >= 0
    links = np.ones(known.sum()), (copies[known], n_rows + groups[known])
    joined = csgraph.connected_components(coo_array(links, (2 * n_rows,) * 2), directed=False)[1]
    return np.asarray(pd.factorize(joined[copies])[0])


def _find_copies(rows: Examples) -> Places:
    """Equal rows are copies, but for those that a table of few values repeats by chance."""
    columns, keys = [], np.zeros(len(rows), np.uint64)
    for cells in (rows.y, *(cells for _, cells in rows.X.items())):
        columns.append(_as_array(cells))
        keys = extend_keys(keys, columns[-1])
        # A few columns usually tell all the rows apart.
        if len(columns).bit_count() == 1 and pd.Index(keys).is_unique:
            return np.arange(len(rows))
    (target, *inputs), equals = columns, pd.factorize(keys)[0]
    evidence = gather_evidence(inputs, target, np.ones(len(rows)), _FEWEST_TWINS)
    observations = np.ones(len(evidence.indices), np.intp)
    observations[equals[evidence.indices]] = evidence.observations
    turn = pd.Series(equals).groupby(equals).cumcount().to_numpy()
    bundles = equals * len(rows) + turn % observations[equals]
    # Rows that differ from some copies only in their target join them. A model that learned the
    # one answer many times over would otherwise be scored on the other, and do worse than chance.
    patterns, once = pd.factorize(row_keys(inputs, len(rows)))[0], observations[equals] == 1
    joined = once & np.isin(patterns, patterns[once & (turn > 0)])
    return np.asarray(pd.factorize(np.where(joined, -1 - patterns, bundles))[0])


def _as_array(cells: pd.Series) -> NDArray[Any]:
    if is_categorical(cells):
        return as_categories(cells).codes
    return as_numbers(cells, str(cells.name))


def hold_back(rows: Examples, bundles: Places, share: float, classes: bool, seed: int) -> Split:
    """The latest rows, or else a random share of the rows or of each class.

    At random, every class keeps a bundle to learn from.
    """
    if rows.times is not None and share:
        start = _time_cuts(rows.times, [1 - share])[0]
        return _split_at(rows.times, start, np.inf).without_leaks(bundles)
    sizes = np.bincount(bundles)
    order = np.random.default_rng(seed).permutation(len(sizes))
    strata = _strata(rows, bundles)[order] if classes else np.zeros(len(sizes))
    by_stratum = pd.Series(sizes[order]).groupby(strata, sort=False)
    so_far, in_all = by_stratum.cumsum(), by_stratum.transform("sum")
    held = np.empty(len(sizes), bool)
    held[order] = (so_far - sizes[order] / 2 <= np.round(share * in_all)) & (so_far < in_all)
    if share and rows.groups is not None and not held.any():  # Every group is larger than that.
        _check_groups(len(sizes), 2)
        held[sizes.argmin()] = True
    return Split(np.flatnonzero(~held[bundles]), np.flatnonzero(held[bundles]))


def make_folds(
    rows: Examples, bundles: Places, folds: int, classes: bool, seed: int
) -> list[Split]:
    """Shuffled folds, stratified for classes. By time, each is scored on the period after it."""
    from graftwood.baselines import folds_for

    if rows.times is not None:
        starts = _time_cuts(rows.times, np.arange(1, folds + 1) / (folds + 1))
        periods = (_split_at(rows.times, *ends) for ends in pairwise([*starts, np.inf]))
        return leak_free(list(periods), bundles)
    strata = _strata(rows, bundles) if classes else np.zeros(bundles.max() + 1)
    if rows.groups is not None:
        _check_groups(len(strata), folds)
    elif len(strata) < folds:
        raise ValueError(f"{folds} folds need as many different rows, but there are {len(strata)}.")
    return [
        Split(*(np.flatnonzero(np.isin(bundles, side)) for side in sides))
        for sides in folds_for(strata, classes, folds, seed)
    ]


def leak_free(splits: list[Split], bundles: Places) -> list[Split]:
    """The splits without their leaks, and without any that then has nothing to score."""
    kept = [split for s in splits if len((split := s.without_leaks(bundles)).test)]
    if not kept:
        raise ValueError(
            "No row is left to score on: each is a copy of a training row, or in its group."
        )
    return kept


def unseen_among(test: Examples, train: Examples) -> Examples:
    """The test rows that are no copies of training rows."""
    both = replace(Examples.joined([train, test]), groups=None)
    split = Split(np.arange(len(train)), np.arange(len(train), len(both)))
    return test[split.without_leaks(find_bundles(both)).test - len(train)]


def _strata(rows: Examples, bundles: Places) -> Places:
    """Each bundle's class or, if it has several, the rarest of them."""
    codes = pd.factorize(rows.y)[0]
    commonest_first = np.argsort(-np.bincount(codes)[codes], kind="stable")
    return np.asarray(pd.Series(codes[commonest_first]).groupby(bundles[commonest_first]).last())


def _time_cuts(times: NDArray[Any], shares: Any) -> NDArray[Any]:
    """The times before which those shares of the rows lie. Rows of one time stay together."""
    moments, rows = np.unique(times[~np.isnan(times)], return_counts=True)
    if len(moments) < 2:
        raise ValueError("A split by time needs rows from at least two different times.")
    before = rows.cumsum()[:-1] / rows.sum()
    return np.unique([moments[1 + abs(before - share).argmin()] for share in shares])


def _split_at(times: NDArray[Any], start: float, end: float) -> Split:
    """Rows with no time are learned from."""
    return Split(
        np.flatnonzero(~(times >= start)), np.flatnonzero((times >= start) & (times < end))
    )


def _check_groups(found: int, needed: int) -> None:
    if found < needed:
        raise ValueError(
            f"This split needs at least {needed} groups that share no copies of a row, "
            f"but the table has {found}."
        )
