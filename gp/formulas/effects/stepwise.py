"""Stepwise regression on lines, logarithms, hinges and their products, in the manner of MARS."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product

import numpy as np

from gp.formulas.data.sample import Sample
from gp.formulas.effects.safeguards import fewest_rows, rests_on_few
from gp.formulas.expression.tree import Expression, call, linear_sum, number, variable
from gp.formulas.objective.losses import Floats
from gp.formulas.proposers.linear import solve
from gp.numeric.forward_selection import ForwardSelection

ROWS = 4096

_MOST_INPUTS, _MOST_CURVED, _MOST_FACTORS, _MOST_TERMS = 160, 20, 12, 18
"""Of the likeliest inputs, so many enter as lines, and so many also as curves and hinges."""

_KNOTS = 0.03, 0.1, 0.22, 0.36, 0.5, 0.64, 0.78, 0.9, 0.97
"""Quantiles. The search moves a knot to its best place later."""

_TERM_NATS, _NODE_NATS, _KNOT_NATS = 2.0, 1.0, 2.0
"""A little under what the search charges, so that it has the last word."""

_SKEWED = 0.5
"""From this skewness on, a target may be a product."""

_REFITS, _LARGEST_LOG = 4, 50.0
_RIDGE, _EXACT = 1e-10, 1e-12


@dataclass(frozen=True)
class Sum:
    """Some terms, their `coefficients` after the intercept, and the `total` on each row."""

    terms: Sequence[Expression]
    coefficients: Floats
    total: Floats


@dataclass(frozen=True)
class Stepwise:
    """Fits a sum to the target, or if `logarithmic` the `exp` of one, with noise that grows.

    `names` are the primitives that it may use.
    """

    rows: Sample
    names: Collection[str]
    logarithmic: bool = False

    @classmethod
    def for_each_link(cls, rows: Sample, names: Collection[str]) -> list["Stepwise"]:
        """A skewed target that is never negative, such as a price, may be a product of effects."""
        may_multiply = rows.loss.takes_noise_model and "exp" in names and rows.y.min() >= 0
        links = [False, True] if may_multiply and _is_skewed(rows.y) else [False]
        return [cls(rows, names, logarithmic) for logarithmic in links]

    def constant(self) -> Sum:
        best = self.rows.best_constant
        value = math.log(best) if self.logarithmic else best
        return Sum([], np.array([value]), np.full(len(self.rows), value))

    def formula(self, found: Sum) -> Expression:
        intercept, *slopes = found.coefficients
        if not self.logarithmic:
            return linear_sum(slopes, found.terms, intercept)
        return call("exp", linear_sum(slopes, found.terms, intercept))

    def working(self, total: Floats) -> tuple[Floats, Floats]:
        """The target and weights of a least-squares problem that stands for the loss there."""
        rows = self.rows
        if not self.logarithmic:
            target, weights = rows.loss.as_least_squares(rows.y, total)
            return target, weights * rows.weights / rows.weights.sum()
        mean = np.exp(total.clip(total.mean() - _LARGEST_LOG, total.mean() + _LARGEST_LOG))
        # Relative noise can't give a 0, so a target with zeros is taken for counts.
        weights = rows.weights * (1.0 if rows.y.all() else mean)
        return total + rows.y / mean - 1, weights / weights.sum()

    def nats_per_square(self, found: Sum) -> float:
        """What a small fall in the working problem's weighted squares is worth."""
        target, weights = self.working(found.total)
        return self._slope(float(weights @ (target - found.total) ** 2), target, weights)

    def unexplained(self, found: Sum) -> float:
        return self.rows.loss_of(self._values(found)) / self.rows.baseline

    def mean_miss(self, found: Sum) -> float:
        return float(self.rows.mean(abs(self.rows.y - self._values(found))))

    def fitted(self, terms: Sequence[Expression], total: Floats) -> Sum:
        """Iteratively reweighted least squares, starting from `total`."""
        columns = self._columns(terms)
        is_linear = self.rows.loss.takes_noise_model and not self.logarithmic
        for _ in range(1 if is_linear else _REFITS):
            coefficients = np.nan_to_num(solve(columns, *self.working(total)))
            total = coefficients @ columns
        return Sum(terms, coefficients, total)

    def selected(self, last: Sum, offers: Sequence[Expression] = ()) -> Sum:
        """Choose terms afresh under `last`'s weights, with products of its factors on offer too."""
        library, values = self._library
        more = list(dict.fromkeys([*offers, *last.terms, *self._products(last)]))
        more, more_values = self._usable(more)
        terms, (target, weights) = [*library, *more], self.working(last.total)
        roots = np.sqrt(weights)
        candidates = np.vstack([np.ones(len(roots)), values, more_values])
        candidates *= roots
        selection = ForwardSelection(candidates, (roots * (target - target.mean()))[None])
        selection.add(0)
        prices = np.array([math.inf, *self._library_prices, *map(self._price, more)])
        for _ in range(int(min(_MOST_TERMS, self.rows.evidence // 4))):
            left, gains = selection.unexplained[0], selection.gains()
            worths = gains * self._slope(left, target, weights) - prices
            if not worths.max() > 0:
                break
            selection.add(int(worths.argmax()))
        found = self.fitted([terms[at - 1] for at in selection.chosen[1:]], last.total)
        for smaller, worth in self.pruning(found):
            if worth >= 0:
                break
            found = smaller
        return self.fitted(found.terms, found.total)

    def pruning(self, found: Sum) -> Iterator[tuple[Sum, float]]:
        """Backward elimination by Wald's test: each smaller sum, and the lost term's worth."""
        terms, columns = list(found.terms), self._columns(found.terms)
        (target, weights), per_square = self.working(found.total), self.nats_per_square(found)
        means = columns[1:] @ weights / weights.sum()
        centred = columns[1:] - means[:, None]
        sizes = np.sqrt(centred**2 @ weights) + 1e-300
        centred /= sizes[:, None]
        gram = (centred * weights) @ centred.T + _RIDGE * np.eye(len(terms))
        if not np.isfinite(gram).all():
            return
        overlaps, kept = (centred * weights) @ target, list(range(len(terms)))
        prices, level = np.array(list(map(self._price, terms))), weights @ target / weights.sum()
        while kept:
            inverse = np.linalg.inv(gram[np.ix_(kept, kept)])
            worths = per_square * (inverse @ overlaps[kept]) ** 2 / np.diag(inverse) - prices[kept]
            kept.pop(int(worths.argmin()))
            slopes = np.linalg.solve(gram[np.ix_(kept, kept)], overlaps[kept])
            total, slopes = level + slopes @ centred[kept], slopes / sizes[kept]
            coefficients = np.append(level - slopes @ means[kept], slopes)
            yield Sum([terms[at] for at in kept], coefficients, total), float(worths.min())

    def _values(self, found: Sum) -> Floats:
        return np.exp(found.total) if self.logarithmic else found.total

    def _slope(self, left: float, target: Floats, weights: Floats) -> float:
        evidence = self.rows.tempered_evidence
        if not self.rows.loss.has_scale:
            return evidence
        whole = float(weights @ (target - np.average(target, weights=weights)) ** 2)
        return evidence / 2 / max(left, _EXACT * whole, 1e-300)

    def _price(self, term: Expression) -> float:
        nats = _TERM_NATS + _NODE_NATS * term.size + _KNOT_NATS * len(term.constants())
        which = math.log(len(self.rows.inputs))
        return nats + sum(which + self.rows.derived.get(index, 0.0) for index in term.inputs())

    def _columns(self, terms: Sequence[Expression]) -> Floats:
        return np.array([np.ones(len(self.rows)), *map(self.rows.values_of, terms)])

    def _usable(self, terms: Sequence[Expression]) -> tuple[list[Expression], Floats]:
        """The terms that are finite and rest on enough rows, and their values on one scale."""
        values = self._columns(terms)[1:]
        usable = self.rows.unusual(values) >= max(fewest_rows(self.rows), 1)
        values -= values.mean(axis=1, keepdims=True)
        sizes = np.maximum(values.max(axis=1), -values.min(axis=1))
        usable &= np.isfinite(sizes) & (sizes > 0)
        values /= sizes[:, None]
        usable &= ~rests_on_few(values, self.rows)
        return [term for term, ok in zip(terms, usable, strict=True) if ok], values[usable]

    def _products(self, last: Sum) -> Iterator[Expression]:
        parts = (t.arguments if t.name == "mul" else [t] for t in last.terms)
        factors = list(dict.fromkeys(f for some in parts for f in some))[:_MOST_FACTORS]
        plain = dict.fromkeys(variable(index) for f in factors for index in f.inputs())
        others = [*plain, *map(variable, self.rows.derived)]
        for first, second in [*combinations(factors, 2), *product(factors, others)]:
            if set(first.inputs()).isdisjoint(second.inputs()):
                yield call("mul", *sorted((first, second)))

    @cached_property
    def _library(self) -> tuple[list[Expression], Floats]:
        rows = self.rows
        ranked = np.argsort(-rows.relevance(), kind="stable")[:_MOST_INPUTS].tolist()
        ranked = list(dict.fromkeys([*ranked, *rows.derived, *rows.cycles]))
        curved = [at for at in ranked if at not in rows.derived and not rows.is_two_valued[at]]
        curves = [term for index in curved[:_MOST_CURVED] for term in self._curves(index)]
        waves = [term for index in rows.cycles for term in self._waves(index)]
        terms = [*map(variable, ranked), *curves, *waves]
        return self._usable([term for term in terms if term.name in ("", *self.names)])

    @cached_property
    def _library_prices(self) -> list[float]:
        return list(map(self._price, self._library[0]))

    def _curves(self, index: int) -> Iterator[Expression]:
        x, values = variable(index), self.rows.inputs[index]
        yield call("square", x)
        if self.rows.plausible_ranges[0][index] > 0:
            yield call("log", x)
        if self.rows.low[index] >= 0:
            yield call("sqrt", x)
        low, high = values.min(), values.max()
        for knot in np.unique(np.quantile(values, _KNOTS, method="nearest")):
            if low < knot < high:
                yield from (call("max", x, number(knot)), call("min", x, number(knot)))

    def _waves(self, index: int) -> Iterator[Expression]:
        rows = self.rows
        rate = 2 * math.pi * rows.cycles[index] / (rows.high[index] - rows.low[index])
        angle = call("mul", number(rate), variable(index))
        for eighth in range(4):
            yield call("sin", call("add", angle, number((eighth + 0.5) * math.pi / 4)))


def _is_skewed(values: Floats) -> bool:
    centred = (values - values.mean()) / (np.ptp(values) or 1.0)
    return bool(np.mean(centred**3) > _SKEWED * np.mean(centred**2) ** 1.5)
