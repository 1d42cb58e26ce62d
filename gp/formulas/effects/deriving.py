"""Finding the steps, sets and tables of effects that a search gets as further inputs.

Their thresholds and groups are no constants that a gradient could move, so they are found first,
by backfitting. Nothing here is left to chance, since a checkpoint's trees index the inputs.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evosearch.control.budget import Clock
from evosearch.learning.columns import Categories, as_categories, as_numbers
from gp.formulas.data.calendar import CYCLES
from gp.formulas.data.features import Feature, View
from gp.formulas.data.sample import Sample
from gp.formulas.data.training import Training
from gp.formulas.effects.grouping import groupings
from gp.formulas.effects.periods import cycles_in
from gp.formulas.effects.safeguards import NEARLY_EXACT, fewest_rows
from gp.formulas.effects.steps import as_ramp, best_cut, step_at
from gp.formulas.effects.stepwise import ROWS, Stepwise, Sum
from gp.formulas.expression.tree import variable
from gp.formulas.objective.losses import Floats
from gp.formulas.search.settings import Settings

_FEWEST_ROWS, _ROWS_FOR_MANY_OUTPUTS = 40, 512
_RECURRING = 4
"""A column's values recur if there are so many rows to each."""

_UNTIED = 0.9
"""A measured target has over this many distinct values to a row."""

_PLAINLY = 0.95
"""A plain sum must cut the mean error to this share of a product's."""

_MOST_COLUMNS, _MOST_OFFERS, _MOST_SUBGROUPS = 24, 16, 2
_FEWEST_TURNS = 1.5
"""A date must go so many times round a cycle of the calendar, or that may be a mere trend."""

_STEP_NATS, _JUMP_NATS = 4.0, 8.0
"""For a threshold; and what a step must gain over a ramp to show that the target really jumps."""

_JUMP_ERRORS = 2.2
"""In standard errors, that same gain."""

_HINT_NATS, _HINT_ERRORS = 1.0, 1.5
"""A gain over a ramp that is worth a closer look."""

_STEP_ROWS = 2.5
"""A threshold is chosen to suit its rows, so each side needs this many times the usual fewest."""

_TEMPERED_IN_FULL = 0.35
"""Up to this unexplained share of the loss."""

_EXACT = 1e-10


def with_derived_inputs(
    training: Training, sample: Sample, settings: Settings, clock: Clock
) -> Sample:
    """The sample, with the derived inputs that a stepwise regression takes, and its periods."""
    rows = sample.head(max(ROWS * 2 // max(settings.n_outputs, 2), _ROWS_FOR_MANY_OUTPUTS))
    if len(rows) < _FEWEST_ROWS or not (len(rows.inputs) and np.ptp(rows.y)):
        return sample
    names = {function.name for function in settings.functions}
    columns = _Columns(training, rows)
    with np.errstate(all="ignore"):
        if columns.are_everyday:
            if sample.tempered_evidence < sample.evidence and not clock.expired:
                sample = replace(sample, allowance=_allowance(Stepwise(rows, names)))
                rows = columns.rows = sample.head(len(rows))
            backfitting = _backfitted(columns, Stepwise.for_each_link(rows, names), clock)
            derived, cycles = backfitting.proven(), backfitting.periods()
        else:
            derived, cycles = _jumps(columns, Stepwise(rows, names), clock), {}
    extended = training.extended(sample, derived)
    return replace(extended, cycles=cycles, everyday=columns.are_everyday)


def _allowance(link: Stepwise) -> float:
    """Tempering asks a term for a share of the loss that is left, but a reader notices a share of
    the whole. So the more that a first fit leaves, the less tempering there is.
    """
    left = link.unexplained(link.selected(link.constant()))
    return max(1.0, min(left, 1.0) / _TEMPERED_IN_FULL)


def _backfitted(columns: "_Columns", links: list[Stepwise], clock: Clock) -> "_Backfitting":
    """Effects are on one scale. That is the logarithm's, unless a plain sum fits better."""

    def improved(one: _Backfitting) -> _Backfitting:
        return one if clock.expired else one.improved()

    def miss(one: _Backfitting) -> float:
        return one.link.mean_miss(one.found) * (_PLAINLY if one.link.logarithmic else 1)

    starts = [_Backfitting(columns, link, link.constant(), {}) for link in links[::-1]]
    return improved(min((improved(improved(start)) for start in starts), key=miss))


def _jumps(columns: "_Columns", link: Stepwise, clock: Clock) -> dict[Feature, float]:
    """Measurements mostly have none, and a quick look at each column shows that."""
    has_jump = _Backfitting(columns, link, link.constant(), {}).has_jump()
    return _backfitted(columns, [link], clock).proven() if has_jump else {}


def _is_gain(by_row: Floats, nats: float = _JUMP_NATS, errors: float = _JUMP_ERRORS) -> bool:
    """Whether the rows gain so many nats, and not through a few rows in a heavy tail."""
    return bool(by_row.sum() > max(nats, errors * np.linalg.norm(by_row)))


class _Columns:
    """The table's cells on the sample's rows."""

    def __init__(self, training: Training, rows: Sample) -> None:
        self.rows, self._frame, self._names = rows, training.frame.iloc[rows.rows], training.names
        self.features = [training.features[index] for index in rows.features]
        ranked = np.argsort(-rows.relevance(), kind="stable").tolist()
        numeric = [at for at in ranked if not rows.is_two_valued[at]]
        numeric = [at for at in numeric if not self.features[at].is_indicator]
        self.numbers = {self.features[at].column: at for at in numeric[:_MOST_COLUMNS]}
        texts = (self.features[at].column for at in ranked if self.features[at].kind == "equals")
        self._texts = list(dict.fromkeys(texts))[:_MOST_COLUMNS]
        self._times = [f.column for f in self.features if f.kind == "time"][:_MOST_COLUMNS]

    @cached_property
    def are_everyday(self) -> bool:
        """Whether these are records, with categories, dates or counts, and not measurements."""
        if self._texts or self._times:
            return True
        rows = self.rows
        recur = [_RECURRING * len(np.unique(values)) <= len(rows) for values in rows.inputs]
        has_ties = len(np.unique(rows.y)) < _UNTIED * len(rows)
        is_curve = len({feature.column for feature in self.features}) == 1
        return not is_curve and any(recur) and (has_ties or 2 * sum(recur) > len(recur))

    @cached_property
    def cells(self) -> dict[int, Any]:
        numbers = {
            column: as_numbers(self._frame.iloc[:, column], self._names[column])
            for column in {*self.numbers, *self._times}
        }
        return numbers | {c: as_categories(self._frame.iloc[:, c]) for c in self._texts}

    @cached_property
    def orders(self) -> dict[int, NDArray[np.intp]]:
        """For each column of numbers, its rows in order, less any gaps."""
        cells = {column: self.cells[column] for column in self.numbers}
        return {c: np.argsort(x, kind="stable")[: np.isfinite(x).sum()] for c, x in cells.items()}

    @cached_property
    def categorical(self) -> list[tuple[int, View, Categories, list[int]]]:
        """Columns of categories and cycles of dates, each with the codes that may be named."""
        views: list[tuple[int, Any, Categories]] = [(c, "", self.cells[c]) for c in self._texts]
        for column in self._times:
            seconds = self.cells[column]
            span = np.nanmax(seconds) - np.nanmin(seconds)
            turning = (name for name in CYCLES if span > _FEWEST_TURNS * CYCLES[name].seconds)
            views += [(column, name, CYCLES[name].of(seconds)) for name in turning]
        known, found = set(self.features), []
        for column, view, cells in views:
            counts = np.bincount(cells.codes + 1, self.rows.observations)[1:]
            nameable = [
                code
                for code in np.flatnonzero(counts >= max(fewest_rows(self.rows), 2)).tolist()
                if view or Feature(column, "equals", cells.values[code]) in known
            ]
            if len(nameable) > (1 if view else 3):
                found.append((column, view, cells, nameable))
        return found


@dataclass(frozen=True)
class _Backfitting:
    """A sum over the sample's inputs and then those in `offers`, which gives their prices."""

    columns: _Columns
    link: Stepwise
    found: Sum
    offers: Mapping[Feature, float]

    def improved(self) -> "_Backfitting":
        """Each column's best derived inputs given the other terms, and a new sum among those."""
        ranked = sorted([*self._steps(), *self._groupings()], key=lambda one: one[2] - one[1])
        first, old = len(self.columns.rows.inputs), list(self.offers)
        # One that is part of a product can't be found again from the residuals, so it stays.
        kept = sorted({at for term in self.found.terms for at in term.inputs() if at >= first})
        offers = {old[at - first]: self.offers[old[at - first]] for at in kept}
        offers |= {feature: price for feature, gain, price in ranked[:_MOST_OFFERS] if gain > price}
        moved = {at: first + place for place, at in enumerate(kept)}
        lasting = [t.substitute(lambda at: variable(moved.get(at, at))) for t in self.found.terms]
        link = replace(self.link, rows=self._with(offers))
        found = link.selected(replace(self.found, terms=lasting))
        return _Backfitting(self.columns, link, found, offers)

    def proven(self) -> dict[Feature, float]:
        """The offers that the sum took. Where there may be a law, a step must be a true jump."""
        first, taken = len(self.columns.rows.inputs), {}
        used = {index for term in self.found.terms for index in term.inputs()}
        left = self.link.unexplained(self.found)
        is_noisy = self.columns.are_everyday and left > NEARLY_EXACT
        for index, (feature, price) in enumerate(self.offers.items(), first):
            is_sure = is_noisy or left < _EXACT or not feature.is_step
            if index in used and (is_sure or self._beats_a_ramp(index, feature)):
                taken[feature] = price
        return taken

    def periods(self) -> dict[int, float]:
        rows, found = self.columns.rows, {}
        for column, index in self.columns.numbers.items() if "sin" in self.link.names else ():
            order = self.columns.orders[column]
            span = rows.high[index] - rows.low[index]
            places = (rows.inputs[index, order] - rows.low[index]) / span
            if cycles := cycles_in(places, self._without(column)[order], self._weights[order]):
                found[index] = cycles
        return found

    def has_jump(self) -> bool:
        """Whether some step adds plainly to a line, and more than its ramp does."""
        for step, _, _ in self._steps():
            x, roots = self.columns.cells[step.column], np.sqrt(self._weights)
            if not np.isfinite(x).all():
                continue
            values, line = step.values(x), (x - x.mean()) / np.ptp(x)
            target, squares = roots * self._without(step.column), []
            for form in (values, as_ramp(x, values), line):
                design = np.array([np.ones(len(x)), line, form]).T * roots[:, None]
                squares.append((target - design @ np.linalg.lstsq(design, target)[0]) ** 2)
            own, ramp, plain = np.array(squares) * len(x) / 2 / squares[-1].sum()
            if _is_gain(ramp - own, _HINT_NATS, _HINT_ERRORS) and _is_gain(plain - own):
                return True
        return False

    def _steps(self) -> Iterator[tuple[Feature, float, float]]:
        """Each column's best step in all the rows, and in those that a strong indicator marks."""
        if not {"min", "max"} & set(self.link.names):
            return
        rows, columns = self.link.rows, self.columns
        used = dict.fromkeys(index for term in self.found.terms for index in term.inputs())
        marks = [rows.inputs[at] == rows.high[at] for at in used if rows.is_two_valued[at]]
        subgroups = [side for mark in marks[:_MOST_SUBGROUPS] for side in (mark, ~mark)]
        fewest = _STEP_ROWS * fewest_rows(rows)
        for column, index in columns.numbers.items():
            order, residuals = columns.orders[column], self._without(column)
            cuts = [
                best_cut(columns.cells[column][own], residuals[own], self._weights[own], fewest)
                for own in [order, *(order[subgroup[order]] for subgroup in subgroups)]
            ]
            if cut := max(filter(None, cuts), default=None):
                step = step_at(cut, column, columns.features[index].kind == "time")
                if step.is_well_formed():
                    yield step, cut.nats, _STEP_NATS

    def _groupings(self) -> Iterator[tuple[Feature, float, float]]:
        rows = self.link.rows
        tempering = rows.tempered_evidence / rows.evidence
        for column, view, cells, nameable in self.columns.categorical:
            residuals = self._without(column, view)
            yield from groupings(column, view, cells, nameable, residuals, self._weights, tempering)

    def _beats_a_ramp(self, index: int, step: Feature) -> bool:
        link, inputs = self.link, self.link.rows.inputs.copy()
        inputs[index] = as_ramp(self.columns.cells[step.column], inputs[index])
        smooth = replace(link, rows=replace(link.rows, inputs=inputs))
        other = smooth.fitted(self.found.terms, self.found.total)
        target, _ = link.working(self.found.total)
        rises = (target - other.total) ** 2 - (target - self.found.total) ** 2
        return _is_gain(self._weights * rises)

    def _with(self, offers: Mapping[Feature, float]) -> Sample:
        rows, cells = self.columns.rows, self.columns.cells
        values = np.array([f.values(cells[f.column]) for f in offers]).reshape(-1, len(rows))
        return replace(
            rows,
            inputs=np.vstack([rows.inputs, values]),
            low=np.append(rows.low, values.min(axis=1)),
            high=np.append(rows.high, values.max(axis=1)),
            derived=dict(enumerate(offers.values(), len(rows.inputs))),
        )

    def _without(self, column: int, view: View = "") -> Floats:
        """The partial residuals: what is left to explain without the terms on this column alone."""
        residuals = self._residuals
        for subjects, part in self._parts:
            if (column, view) in subjects and (
                len(subjects) == 1 or column in self.columns.numbers
            ):
                residuals = residuals + part
        return residuals

    @cached_property
    def _parts(self) -> list[tuple[set[tuple[int, str]], Floats]]:
        features = [*self.columns.features, *self.offers]
        subjects = [(f.column, f.view if f.view in CYCLES else "") for f in features]
        return [
            ({subjects[index] for index in term.inputs()}, slope * self.link.rows.values_of(term))
            for term, slope in zip(self.found.terms, self.found.coefficients[1:], strict=True)
        ]

    @cached_property
    def _residuals(self) -> Floats:
        return self.link.working(self.found.total)[0] - self.found.total

    @cached_property
    def _weights(self) -> Floats:
        """These turn squared residuals into nats."""
        return self.link.working(self.found.total)[1] * self.link.nats_per_square(self.found)
