"""Stepwise selection: add the term that the score test favours, and drop any that stop paying."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evosearch.control.budget import Clock
from gabil.additive.fitting import Fit, fit
from gabil.additive.losses import Floats, Loss
from gabil.additive.score_test import Prices, Statistics, best_factors, statistics_of
from gabil.additive.terms import BinnedTable, Ramp, Term

MAX_TERM_SIZE = 4
# There are far more products than single factors, and far fewer of them are real.
_PRODUCT_BITS = 5.0
# The score test is only an estimate, so this many of its favourites are fitted before giving up.
_TRIES = 2
# With many outputs it understates strong effects, so a term that falls a little short is tried too:
# by this many nats, times the root of the further outputs.
_UNDERESTIMATE = 1.5
_REVISIONS = 2  # Terms of each child that are chosen anew.
_RANDOM_BASES = 2  # At each forward step, besides the newest term.


@dataclass
class Sum:
    """Some terms, fitted. `nats` is the loss plus their `prices` and that of the coefficients."""

    terms: list[Term]
    fit: Fit
    prices: list[float]
    nats: float
    rows: Floats

    @property
    def size(self) -> int:
        return sum(term.size for term in self.terms)

    @cached_property
    def statistics(self) -> Statistics:
        return statistics_of(self.fit, self.rows)


@dataclass
class Selection:
    """The moves of a search among sums, on one table.

    Attributes:
        table: The rows.
        loss: Their target.
        prices: What a term must pay for.
        max_size: The limit on conditions and ramps in all.
        work: The score tests and fits so far.
    """

    table: BinnedTable
    loss: Loss
    prices: Prices
    max_size: int
    work: int = 0

    def fitted(
        self, terms: Sequence[Term], columns: Floats | None = None, start: Floats | None = None
    ) -> Sum:
        if columns is None:
            columns = np.array([self.table.column(term) for term in [Term(), *terms]])
        self.work += 1
        found = fit(self.loss, columns, self.prices.prior_precision, start)
        nats = found.nats + self.prices.precision_weight * found.precision_nats
        prices = list(map(self.price, terms))
        return Sum(list(terms), found, prices, nats + sum(prices), self.table.rows)

    def price(self, term: Term) -> float:
        size = term.size
        bits = _PRODUCT_BITS * max(0, size - 1) + self.table.bits(term)
        return self.prices.bit * bits + self.prices.attribute * size

    def is_allowed(self, term: Term) -> bool:
        if not 0 < term.size <= MAX_TERM_SIZE or self.table.sign_needed(term) is None:
            return False
        return self.table.rows_singled_out(term) >= self.prices.min_rows

    def without(self, model: Sum, place: int) -> Sum:
        terms = model.terms[:place] + model.terms[place + 1 :]
        columns = np.delete(model.fit.columns, place + 1, axis=0)
        return self.fitted(terms, columns, model.fit.without(place + 1))

    def worths(self, model: Sum) -> Floats:
        """About what each term gains less its price, by Wald's test."""
        found = model.fit
        variances = found.variances[:, 1:]
        gains = found.coefficients[:, 1:] ** 2 / variances / 2
        gains += self.prices.precision_weight * np.log(variances * found.precision) / 2
        return np.asarray(gains.sum(axis=0) - model.prices)

    def pruned(self, model: Sum) -> Sum:
        """Drop the terms that break a limit, and those that don't pay."""
        while model.terms:
            signs = [self.table.sign_needed(term) or 0 for term in model.terms]
            wrong_way = signs * model.fit.coefficients[0, 1:] < 0
            worths = np.where(wrong_way, -np.inf, self.worths(model))
            too_long = model.size > self.max_size
            if too_long:
                worths /= [term.size for term in model.terms]
            elif worths.min() >= 0:
                break
            smaller = self.without(model, int(worths.argmin()))
            if smaller.nats > model.nats and not (too_long or wrong_way.any()):
                break
            model = smaller
        return model

    def extended(self, model: Sum, bases: Iterable[Term]) -> Sum | None:
        """The sum with one more term, a base times a condition or a ramp, if any pays."""
        offers = [offer for base in dict.fromkeys(bases) for offer in self._offers(model, base)]
        offers.sort(key=lambda offer: -offer[0])
        for _, term in offers[:_TRIES]:
            columns = np.concatenate([model.fit.columns, self.table.column(term)[None]])
            larger = self.pruned(self.fitted([*model.terms, term], columns, model.fit.coefficients))
            if larger.nats < model.nats and set(larger.terms) != set(model.terms):
                return larger
        return None

    def grown(
        self, model: Sum, more_bases: Callable[[Sum], list[Term]], go_on: Callable[[], bool]
    ) -> Sum:
        """Forward selection. Each step tries single factors, and products with `more_bases`."""
        while go_on() and (larger := self.extended(model, [Term(), *more_bases(model)])):
            model = larger
        return model

    def revised(self, model: Sum, place: int) -> Sum:
        """The sum with one term's best replacement, in which one of its parts is chosen anew."""
        term = model.terms[place]
        bases = [*term.less_each_part(), Term()]
        other = self.extended(self.pruned(self.without(model, place)), bases)
        return other if other and other.nats < model.nats else model

    def _offers(self, model: Sum, base: Term) -> list[tuple[float, Term]]:
        """The most promising products of `base` with one more factor, with their net gains."""
        table, sign = self.table, self.table.sign_needed(base)
        if base.size >= min(MAX_TERM_SIZE, self.max_size) or sign is None:
            return []
        self.work += 1
        gains, found = best_factors(
            table.attributes, table.values, model.statistics, table.column(base), self.prices, sign
        )
        gains -= self.price(base) + self.prices.attribute
        gains -= self.prices.bit * _PRODUCT_BITS * (base.size > 0)
        gains[base.attributes] = -np.inf
        if base.ramp:
            gains[:, 1] = -np.inf
        offers = []
        for flat in np.argsort(-gains, axis=None, kind="stable")[:_TRIES].tolist():
            attribute, kind = divmod(flat, 2)
            first, second = found[attribute, kind].tolist()
            if kind:
                term = Term(base.conditions, Ramp(attribute, first, second))
            else:
                term = Term(tuple(sorted([*base.conditions, (attribute, first)])), base.ramp)
            is_new = term not in model.terms and table.sign_needed(term) is not None
            if (
                gains[attribute, kind] > -_UNDERESTIMATE * (len(model.fit.totals) - 1) ** 0.5
                and is_new
            ):
                offers.append((float(gains[attribute, kind]), term))
        return offers


def local_search(
    selection: Selection, terms: list[Term], rng: np.random.Generator, clock: Clock
) -> Sum:
    """Drop the terms that don't pay, choose a few anew, and add terms while any pays."""
    model = selection.pruned(selection.fitted(terms))
    if not selection.table.n_bins:
        return model
    dropped = [term for term in terms if term not in model.terms]
    hints = [base for term in dropped[:_REVISIONS] for base in term.less_each_part()]
    for _ in range(_REVISIONS):
        if model.terms and not clock.expired:
            model = selection.revised(model, int(rng.integers(len(model.terms))))

    def more_bases(model: Sum) -> list[Term]:
        known = [base for term in model.terms for base in bases_within(selection.table, term)]
        known += [random_condition(selection.table, rng) for _ in range(1 + len(known) // 4)]
        drawn = [known[index] for index in rng.integers(len(known), size=_RANDOM_BASES)]
        newest = [term for term in model.terms[-1:] if term not in terms]
        bases, hints[:] = [*hints, *newest, *drawn], []
        return bases

    return selection.grown(model, more_bases, lambda: not clock.expired)


def bases_within(table: BinnedTable, term: Term) -> list[Term]:
    """What a term suggests multiplying: itself, its parts, and the two sides of each."""
    bases = [term, *(Term((condition,)) for condition in term.conditions)]
    masks = list(term.conditions)
    if term.ramp:
        attribute, low, high = term.ramp
        n_bins = table.n_bins[attribute]
        cut = low or (high if high < n_bins else n_bins // 2)
        masks.append((attribute, (1 << cut) - 1))
        bases += [Term((), term.ramp), Term((masks[-1],))]
    for attribute, mask in masks:
        n_bins = table.n_bins[attribute]
        every = (1 << (n_bins or table.edges[attribute + 1] - table.edges[attribute])) - 1
        if not n_bins or (mask & 1) != (mask >> n_bins - 1 & 1):
            bases.append(Term(((attribute, every & ~mask),)))
    return list(dict.fromkeys(bases))


def random_condition(table: BinnedTable, rng: np.random.Generator) -> Term:
    """About half of one attribute's values. As a base, it can reveal a pure interaction."""
    attribute = int(rng.integers(len(table.n_bins)))
    n_values = table.edges[attribute + 1] - table.edges[attribute]
    if (n_bins := table.n_bins[attribute]) > 1:
        return Term(((attribute, (1 << 1 + int(rng.binomial(n_bins - 2, 0.5))) - 1),))
    return Term(((attribute, 1 << int(rng.integers(n_values))),))
