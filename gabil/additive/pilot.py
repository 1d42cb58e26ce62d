"""A cautious first selection, which sets the prices for the search that follows.

It tells whether the table holds many slight effects, and which rows of a numeric target are stray.
"""

import math
from dataclasses import replace

import numpy as np

from evosearch.control.budget import Clock
from gabil.additive.losses import Loss, Normal
from gabil.additive.score_test import Prices
from gabil.additive.selection import Selection, Sum, local_search
from gabil.additive.terms import BinnedTable, Ramp, Term

# The nats that a bit of description costs, and the weight of the nats that state the coefficients.
_CLASS_BIT, _CLASS_PRECISION_WEIGHT = 0.7, 0.25
_NUMBER_BIT, _NUMBER_PRECISION_WEIGHT = 0.9, 0.8
# Naming an attribute costs this share of its bits.
_ATTRIBUTE_SHARE = 0.7
# Where slight effects are many, a doubtful term harms predictions less than a missing one does. Its
# attribute and its coefficient then cost these shares of the usual.
_DENSE_ATTRIBUTE, _DENSE_PRECISION = 0.0, 0.4
# They count as many if the unused attributes' score tests exceed chance by so many standard errors,
# and there are at least so many tests.
_DENSE_EXCESS, _DENSE_FEWEST = 1.5, 6
# The spread of a coefficient's prior: in log odds, and in standard deviations of a numeric target.
_CLASS_PRIOR, _NUMBER_PRIOR, WIDE_PRIOR = 0.55, 0.5, 8.0
_FEW_ROWS = 100  # Up to this many, the wide prior is tried if the usual one finds nothing.
# Unless the user says otherwise, a term must apply to this many rows, or to this share of few.
_MIN_ROWS, _MIN_SHARE = 10, 0.05
# Terms are chosen on a target whose residuals are clipped at so many standard deviations.
_STRAY_DEVIATIONS = 2.5
# A sum must beat the constant by this much more than its price, so that noise gives no terms.
_FIRST_TERM_NATS = 3.0


def run_pilot(
    table: BinnedTable, loss: Loss, max_size: int, min_rows: int | None, clock: Clock
) -> tuple[Selection, Sum]:
    """The selection to search with, and the terms that plain forward selection finds under it."""
    numeric = isinstance(loss, Normal)
    bit = _NUMBER_BIT if numeric else _CLASS_BIT
    prices = Prices(
        bit=bit,
        attribute=bit * _ATTRIBUTE_SHARE * math.log2(max(2, len(table.n_bins))),
        precision_weight=_NUMBER_PRECISION_WEIGHT if numeric else _CLASS_PRECISION_WEIGHT,
        prior_precision=(_NUMBER_PRIOR if numeric else _CLASS_PRIOR) ** -2,
        min_rows=float(min_rows or max(1, min(_MIN_ROWS, int(_MIN_SHARE * table.rows.sum())))),
    )
    selection, rng = Selection(table, loss, prices, max_size), np.random.default_rng(0)
    pilot = local_search(selection, [], rng, clock)
    if not beats_a_constant(selection, pilot):
        if numeric or loss.weights.sum() > _FEW_ROWS:
            return selection, pilot
        # In a few rows only a very strong effect can show, and the usual prior would rule that out.
        wide = replace(selection, prices=prices._replace(prior_precision=WIDE_PRIOR**-2))
        strong = local_search(wide, [], rng, clock)
        return (wide, strong) if beats_a_constant(wide, strong) else (selection, pilot)
    if isinstance(loss, Normal):
        errors = loss.target - pilot.fit.totals[0]
        reach = _STRAY_DEVIATIONS * math.sqrt(np.average(errors**2, weights=loss.weights))
        selection.loss = replace(loss, target=pilot.fit.totals[0] + errors.clip(-reach, reach))
    elif _excess_of_unused(table, pilot) > _DENSE_EXCESS:
        selection.prices = prices._replace(
            attribute=_DENSE_ATTRIBUTE * prices.attribute,
            precision_weight=_DENSE_PRECISION * prices.precision_weight,
        )
    else:
        return selection, pilot
    return selection, local_search(selection, pilot.terms, rng, clock)


def beats_a_constant(selection: Selection, model: Sum) -> bool:
    return model.nats < selection.fitted([]).nats - _FIRST_TERM_NATS


def _excess_of_unused(table: BinnedTable, model: Sum) -> float:
    """By how many standard errors the plainest terms of the unused attributes beat chance."""
    used = {attribute for term in model.terms for attribute in term.attributes}
    found, squares = model.fit, []
    for attribute in sorted(set(range(len(table.n_bins))) - used):
        if attribute in table.numbers:
            term = Term((), Ramp(attribute, 0, table.n_bins[attribute]))
        else:
            term = Term(((attribute, 1 << int(np.bincount(table.codes[attribute]).argmax())),))
        column = table.column(term)
        weighted = found.slopes.curvatures * column
        products = np.einsum("or,tr->ot", weighted, found.columns)
        shared = (np.einsum("oij,oj->oi", found.whitening, products) ** 2).sum(axis=1)
        variances = (weighted * column).sum(axis=1) - shared + found.precision
        squares += ((found.slopes.residuals * column).sum(axis=1) ** 2 / variances).tolist()
    if len(squares) < _DENSE_FEWEST:
        return 0.0
    return (sum(squares) - len(squares)) / math.sqrt(2 * len(squares))
