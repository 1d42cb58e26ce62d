"""From a fitted sum to a scorecard: whole points for classes, and few digits for numbers."""

import math
from dataclasses import dataclass, replace

import numpy as np

from gabil.additive.losses import Floats
from gabil.data.orders import for_reader
from gabil.data.training import Training
from gabil.model.conditions import OneOf, Within
from gabil.model.scorecard import DAY, Risk, Scorecard, Term, as_points
from gabil.scorecards.finishing import Draft
from gabil.scorecards.sample import Sample

# The points for one unit of log odds. A card takes the fewest whose rounding adds no more than
# _ROUNDING_SHARE to the variance of its total.
_SCALES, _ROUNDING_SHARE = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 100), 0.006
# A line's whole points for each round step may miss its slope by this share.
_SLOPE_ERROR = 0.1
_MOST_POINTS_PER_STEP = 6
_DOUBLING_OF_A_CONSTANT = 10.0  # A card with no terms has no scale of its own.
_CLEAR_MINORITY = 1 / 3  # Points are for the second of two classes, unless the first is this rare.
_COEFFICIENT_ROUNDING = 0.5  # A number is rounded by up to this share of its standard error.


@dataclass
class Rounder:
    """Turns drafts into scorecards.

    Attributes:
        sample: The rows of the search.
        shown: The rows with their columns as the user knows them.
    """

    sample: Sample
    shown: Training

    def scorecard(self, draft: Draft) -> Scorecard:
        """With round points, and with the terms in the order of their columns. It is uncounted."""
        card = self._for_numbers(draft) if self.sample.target else self._for_classes(draft)
        terms = sorted(
            (term for term in card.terms if np.any(term.points)),
            key=_order,
        )
        card = replace(card, terms=tuple(terms))
        return card.with_tests(lambda test: for_reader(test, self.shown), lambda column: column)

    def _for_numbers(self, draft: Draft) -> Scorecard:
        fit, target, weights = draft.model.fit, self.sample.target, self.sample.training.weights
        assert target
        unit, terms, rest = target.span / 2, [], fit.totals[0].copy()
        for term, values, coefficient in zip(
            draft.terms, fit.columns[1:], fit.coefficients[0, 1:], strict=True
        ):
            centred = values - np.average(values, weights=weights)
            error = ((fit.slopes.curvatures[0] * centred**2).sum() + fit.precision) ** -0.5
            step = DAY if term.line and term.line.column.kind == "time" else 1.0
            factor = unit * (step / term.line.step if term.line else 1)
            points = _rounded(coefficient * factor, error * factor)
            rest -= points / factor * values
            terms.append(
                replace(term, points=points, line=term.line and replace(term.line, step=step))
            )
        start = target.middle + unit * np.average(rest, weights=weights)
        error = unit * fit.slopes.curvatures.sum() ** -0.5
        is_constant = not np.ptp(self.sample.training.target)
        return Scorecard(target.middle if is_constant else _rounded(start, error), tuple(terms))

    def _for_classes(self, draft: Draft) -> Scorecard:
        fit, training = draft.model.fit, self.sample.training
        shares = self.shown.class_totals() / self.shown.sample_weights.sum()
        event = int(len(shares) == 2 and shares[0] >= _CLEAR_MINORITY)
        sign = -1 if len(shares) == 2 and not event else 1
        coefficients = sign * fit.coefficients[:, 1:]
        if len(coefficients) > 1:  # Only differences matter, so most classes can get no points.
            coefficients = coefficients - np.sort(coefficients, axis=0)[len(coefficients) // 2]
        curvatures = fit.slopes.curvatures

        def variance(totals: Floats) -> float:
            totals = totals - (len(totals) > 1) * totals.mean(axis=0)
            means = np.average(totals, axis=1, weights=curvatures, keepdims=True)
            return float((curvatures * (totals - means) ** 2).sum())

        allowed = _ROUNDING_SHARE * variance(fit.totals)
        for scale in _SCALES:
            pairs = zip(draft.terms, scale * coefficients.T, strict=True)
            start = as_points(np.zeros(len(coefficients)), whole=True)
            zeros = (0.0,) * len(coefficients)
            risk = Risk(tuple(training.classes), event, 1.0, zeros, zeros)
            card = Scorecard(start, tuple(self._whole(*pair) for pair in pairs), risk)
            misfit = card.totals(training.table, len(training)).T / scale - sign * fit.totals
            if variance(misfit) <= allowed and all(np.any(term.points) for term in card.terms):
                break
        card = replace(card, terms=tuple(map(self._adding, card.terms)))
        return replace(card, risk=replace(risk, doubling=_DOUBLING_OF_A_CONSTANT))

    def _adding(self, term: Term) -> Term:
        """Of a column's two categories, name the one that adds points. The odds make up for it."""
        test = term.conditions[0] if len(term.columns) == len(term.conditions) == 1 else None
        if isinstance(test, OneOf) and isinstance(term.points, int) and term.points < 0:
            cells = self.shown.table[test.column.index]
            if len(cells.values) == 2 and (cells.codes >= 0).all():
                other = tuple(v for v in cells.values if (v in test.values) == test.negated)
                return Term(-term.points, (OneOf(test.column, other),))
        return term

    def _whole(self, term: Term, points: Floats) -> Term:
        """Whole points; for a line, the fewest that come near its slope with a round step."""
        if not term.line:
            return replace(term, points=as_points(np.rint(points), whole=True))
        slopes, column = points / term.line.step, term.line.column
        steepest, grid = float(np.abs(slopes).max()) or 1e-300, self.sample.training.grid(column)
        unit = DAY if column.kind == "time" else 1.0
        for most in range(1, _MOST_POINTS_PER_STEP + 1):
            step = _rounded(most / steepest / unit, _SLOPE_ERROR * most / steepest / unit) * unit
            if grid.step and (unit == 1 or grid.step == unit):
                step = float(f"{max(1, round(step / grid.step)) * grid.step:.12g}")
            whole = np.rint(slopes * step)
            if np.abs(whole - slopes * step).max() <= _SLOPE_ERROR * steepest * step:
                break
        return replace(term, points=as_points(whole, True), line=replace(term.line, step=step))


def _order(term: Term) -> tuple[int, list[int], float]:
    """Single columns first, and the terms on one column from its low end up."""
    lows = [low for t in term.conditions if isinstance(t, Within) for low, _ in t.intervals]
    start = term.line.start if term.line else min(lows, default=-math.inf)
    return len(term.columns), [column.index for column in term.columns], start


def _rounded(number: float, error: float) -> float:
    """The number in the fewest digits that keep it within a share of its error."""
    choices = (float(f"{number:.{digits}g}") for digits in range(1, 18))
    return next((x for x in choices if abs(x - number) <= _COEFFICIENT_ROUNDING * error), 0.0)
