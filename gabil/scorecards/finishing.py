"""From a sum on bins to one on raw numbers, with thresholds and knots where the rows put them."""

import math
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from gabil.additive.fitting import Fit
from gabil.additive.losses import Floats
from gabil.additive.selection import Selection, Sum
from gabil.additive.terms import Term as BinnedTerm
from gabil.data.thresholds import settled
from gabil.model.conditions import Condition, Within, all_hold, merged
from gabil.model.scorecard import Line, Term
from gabil.scorecards.sample import Sample

_KNOT_STEPS = 4  # The most Gauss-Newton steps on one knot.
# However vague a knot is, it moves by no more than this share of its column's span.
_KNOT_REACH = 0.125
_KNOT_ROUNDING = 0.3  # A knot is rounded by up to this share of its standard error.
# Where a threshold or a knot lies inside a bin, the search patches the misfit with further terms.
# The finishing tries to do without such terms until it has failed this many times.
_PATCH_FAILURES = 2
# A column has a long tail if its top is this many times as far from its median as its ninth decile.
# A line on it ends near this quantile, unless the noise's share of the
# target's variance is so small that the line may be a law.
_LONG_TAIL, _LAST_DENSE_SHARE, _END_ROUNDING, _LAW_LIKE = 3.0, 0.995, 0.2, 0.01
_SLIGHT_NATS = 2.0  # What a change that makes a card safer or plainer may cost.


@dataclass
class Draft:
    """A fitted sum, and its terms on raw numbers. A line's step is its column's unit in the fit."""

    model: Sum
    terms: list[Term]


@dataclass
class Finisher:
    """Makes drafts of sums, and improves them.

    Attributes:
        sample: The rows of the search.
        selection: Its prices, with the target as it was observed.
    """

    sample: Sample
    selection: Selection

    def draft(self, terms: list[BinnedTerm]) -> Draft:
        return self._refitted(terms, [self._raw(term) for term in terms], None)

    def refined(self, draft: Draft) -> Draft:
        """Move the thresholds and knots to where the rows put them, and drop needless patches."""
        for place in range(len(draft.terms)):
            draft = self._settled(draft, place)
        tried: set[BinnedTerm] = set()
        while len(tried) < _PATCH_FAILURES:
            terms, worths = draft.model.terms, self.selection.worths(draft.model)
            patches = [i for i in np.argsort(worths).tolist() if terms[i] not in tried]
            place = next(
                (i for i in patches if len(self._neighbours(draft, draft.terms[i])) > 1), -1
            )
            if place < 0:
                break
            smaller = self.without(draft, place)
            for neighbour in self._neighbours(smaller, draft.terms[place]):
                smaller = self._settled(smaller, neighbour)
            if smaller.model.nats < draft.model.nats:
                draft = smaller
            else:
                tried.add(terms[place])
        for place in range(len(draft.terms)):
            draft = self._levelled(draft, place)
        return self.pruned(draft, self.selection)

    def pruned(self, draft: Draft, selection: Selection) -> Draft:
        raw = dict(zip(draft.model.terms, draft.terms, strict=True))
        model = selection.pruned(draft.model)
        return Draft(model, [raw[term] for term in model.terms])

    def without(self, draft: Draft, place: int) -> Draft:
        terms = draft.terms[:place] + draft.terms[place + 1 :]
        return Draft(self.selection.without(draft.model, place), terms)

    def _raw(self, term: BinnedTerm) -> Term:
        training, attributes = self.sample.training, self.sample.attributes
        conditions = merged(
            attributes[index].condition(self.sample.table.allowed(index, mask), training)
            for index, mask in term.conditions
        )
        if not term.ramp:
            return Term(1.0, tuple(conditions))
        column = attributes[term.ramp.attribute].column
        scaling, grid = self.sample.scalings[column.index], training.grid(column)
        knots = self.sample.table.knots(term.ramp)
        low, high = (scaling.middle + knot * scaling.span for knot in knots)
        step = scaling.span * self.sample.table.unit(term.ramp)
        if math.isfinite(low):
            line = Line(column, "above", low, step, high)
        elif math.isfinite(high):
            line = Line(column, "below", high, step)
        else:
            reach = 2 * _KNOT_REACH * scaling.span
            start = grid.roundest(scaling.middle - reach, scaling.middle + reach)
            line = Line(column, "from", scaling.middle if conditions else start, scaling.span)
        return Term(1.0, tuple(conditions), line)

    def _values(self, term: Term) -> Floats:
        return term.times(self.sample.training.table, len(self.sample.training), whole=False)

    def _refitted(self, binned: list[BinnedTerm], terms: list[Term], start: Floats | None) -> Draft:
        columns = np.array([self._values(term) for term in [Term(1.0), *terms]])
        return Draft(self.selection.fitted(binned, columns, start), terms)

    def _with(self, draft: Draft, place: int, term: Term) -> Draft:
        """The draft with one term changed, unless that term would single out too few rows."""
        values, rows = self._values(term), self.sample.training.rows
        inside = rows[values != 0].sum()
        if (
            min(inside, inside if term.line else rows.sum() - inside)
            < self.selection.prices.min_rows
        ):
            return draft
        model, terms = draft.model, [*draft.terms[:place], term, *draft.terms[place + 1 :]]
        columns = model.fit.columns.copy()
        columns[place + 1] = values
        return Draft(self.selection.fitted(model.terms, columns, model.fit.coefficients), terms)

    def _neighbours(self, draft: Draft, term: Term) -> list[int]:
        numeric = {column for column in term.columns if column.kind != "category"}
        return [place for place, other in enumerate(draft.terms) if numeric & set(other.columns)]

    def _settled(self, draft: Draft, place: int) -> Draft:
        for index in range(len(draft.terms[place].conditions)):
            term = draft.terms[place]
            if (test := self._settled_test(draft.model.fit, place, term, index)) is not None:
                conditions = (*term.conditions[:index], test, *term.conditions[index + 1 :])
                draft = self._with(draft, place, replace(term, conditions=conditions))
        line = draft.terms[place].line
        if line and (line.side != "from" or draft.terms[place].conditions):
            draft = self._settled_knot(draft, place, "start")
        if line and line.end < math.inf:
            draft = self._settled_knot(draft, place, "end")
        return draft

    def _levelled(self, draft: Draft, place: int) -> Draft:
        """End a line where a long tail thins out, or one freak row could get any prediction."""
        term, training = draft.terms[place], self.sample.training
        if not (self.sample.target and term.line and term.line.side != "below"):
            return draft
        cells = training.table[term.line.column.index]
        middle, high, thin, top = np.nanquantile(cells, [0.5, 0.9, _LAST_DENSE_SHARE, 1])
        noise = 1 / np.average(draft.model.fit.slopes.curvatures[0] / training.weights)
        if top - middle <= _LONG_TAIL * (high - middle) or noise < _LAW_LIKE:
            return draft
        # If the tail bears a plain line out, that goes on. A product rests on fewer rows.
        for end in (thin, top) if term.conditions else (thin,):
            end = training.grid(term.line.column).roundest(
                end, end + _END_ROUNDING * (end - middle)
            )
            if term.line.start < end < term.line.end:
                trial = self._with(draft, place, replace(term, line=replace(term.line, end=end)))
                if trial.model.nats < draft.model.nats + _SLIGHT_NATS * bool(term.conditions):
                    return trial
        return draft

    def _settled_test(self, fit: Fit, place: int, term: Term, index: int) -> Condition | None:
        test, training = term.conditions[index], self.sample.training
        if not (isinstance(test, Within) and len(test.intervals) == 1):
            return None
        others = self._values(replace(term, conditions=tuple(set(term.conditions) - {test})))
        cells = training.table[test.column.index]
        change, loss = fit.coefficients[:, place + 1, None] * others, self.selection.loss
        outside = fit.totals - change * test.holds(cells)
        gains = loss.by_row(outside, fit.slopes) - loss.by_row(outside + change, fit.slopes)
        rows = np.flatnonzero((others != 0) & ~np.isnan(cells))
        interval = settled(test.intervals[0], cells[rows], gains[rows], training.grid(test.column))
        return None if interval == test.intervals[0] else replace(test, intervals=(interval,))

    def _settled_knot(self, draft: Draft, place: int, which: str) -> Draft:
        """Gauss-Newton steps on a knot (Muggeo's method), and then the roundest number near it."""
        line = draft.terms[place].line
        assert line
        grid, cells = self.sample.training.grid(line.column), self.sample.training.table
        least, most = np.nanmin(cells[line.column.index]), np.nanmax(cells[line.column.index])

        def moved(knot: float) -> Draft:
            term = draft.terms[place]
            assert term.line
            line = replace(term.line, **{which: float(knot)})  # type: ignore[arg-type]
            if not (least <= knot <= most and line.start < line.end):
                return draft
            return self._with(draft, place, replace(term, line=line))

        for step in count():
            knot = getattr(draft.terms[place].line, which)
            shift, error = self._knot_step(draft, place, which)
            if abs(shift) < _KNOT_ROUNDING * error or step == _KNOT_STEPS:
                break
            if (trial := moved(knot + shift)).model.nats >= draft.model.nats:
                break
            draft = trial
        reach = min(_KNOT_ROUNDING * error, _KNOT_REACH * line.step)
        if reach < grid.step / 2:  # A knot reads better on one of the column's own steps.
            trial = moved(grid.roundest(knot - grid.step / 2, knot + grid.step / 2))
            if trial.model.nats < draft.model.nats + _SLIGHT_NATS:
                return trial
        return moved(grid.roundest(knot - reach, knot + reach))

    def _knot_step(self, draft: Draft, place: int, which: str) -> tuple[float, float]:
        """The shift of a knot that the rows ask for, and its standard error."""
        fit, term, table = draft.model.fit, draft.terms[place], self.sample.training.table
        line = term.line
        assert line
        cells, knot = table[line.column.index], getattr(line, which)
        beyond = {"above": cells > knot, "below": cells < knot, "from": ~np.isnan(cells)}[line.side]
        sign = -1.0 if which == "start" and line.side != "below" else 1.0
        slope = sign * (beyond & all_hold(term.conditions, table, len(cells)))
        weighted = fit.slopes.curvatures * slope
        products = np.einsum("or,tr->ot", weighted, fit.columns)
        shared = (np.einsum("oij,oj->oi", fit.whitening, products) ** 2).sum(axis=1)
        own = fit.coefficients[:, place + 1]
        information = max(float(own**2 @ ((weighted * slope).sum(axis=1) - shared)), 1e-12)
        score = float(own @ (fit.slopes.residuals * slope).sum(axis=1))
        return line.step * score / information, line.step / math.sqrt(information)
