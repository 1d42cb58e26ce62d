"""A search all of whose finished formulas meet the user's requirements."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from evosearch.control.budget import Clock
from gp.formulas.data.rescaling import Rescaling
from gp.formulas.data.sample import Sample
from gp.formulas.expression.numerals import is_numeral
from gp.formulas.expression.tree import Expression, number
from gp.formulas.finishing.finisher import Answer, Finisher
from gp.formulas.finishing.polishing import Polisher
from gp.formulas.finishing.presenting import Finished
from gp.formulas.kernels.scoring import Effort, Scores
from gp.formulas.objective.likelihood import Assessment
from gp.formulas.objective.losses import Floats
from gp.formulas.objective.noise import NoiseModel
from gp.formulas.requirements.reading import Requirements
from gp.formulas.search.main_search import MainSearch
from gp.formulas.search.run import FormulaSearch
from gp.formulas.search.scoring import Scorer
from gp.formulas.search.settings import Settings
from gp.formulas.templates.anchors import Anchors
from gp.formulas.templates.fitting import FormLikelihood
from gp.formulas.templates.form import Form
from gp.population import Population

_PER_BREACH = 4.0
"""For each requirement that a tree breaks, its loss rises by so many times a constant's."""

_POINT_SHARE = 0.25
"""Bending a fit to a point at the edge of the rows adds about this share of its miss's loss."""

_STEPS = 40


class RequiredSearch(FormulaSearch):
    def __init__(
        self, requirements: Requirements, sample: Sample, settings: Settings, **rest: Any
    ) -> None:
        self.requirements = requirements
        super().__init__(sample, settings, **rest)

    @property
    def fingerprint(self) -> Any:
        *rest, seeds = super().fingerprint
        return *rest, self.requirements.key, seeds

    def _use(self, sample: Sample) -> None:
        super()._use(sample)
        self.finisher = self._new_finisher()

    def _new_finisher(self) -> "RequiredFinisher":
        return RequiredFinisher(self.polisher, self.settings, self._written, self.requirements)

    def _main_search(self, seeds: Sequence[Expression]) -> MainSearch:
        search = super()._main_search(seeds)
        plain = {one.name: getattr(search.scorer, one.name) for one in fields(search.scorer)}
        search.scorer = _Scorer(**plain, requirements=self.requirements, rescaling=self._rescaling)
        return search


@dataclass(kw_only=True)
class _Scorer(Scorer):
    """A tree that is seen to break a requirement is worse than any that isn't."""

    requirements: Requirements
    rescaling: Rescaling

    def _score(self, trees: Population, effort: Effort, clock: Clock) -> Scores:
        scores = super()._score(trees, effort, clock)
        if not len(scored := np.flatnonzero(np.isfinite(scores.loss))):
            return scores
        own = Population(trees.language, scores.trees)[scored]
        shifts, scales = self.rescaling.shifts, self.rescaling.scales

        def outputs(points: Floats) -> Floats:
            values = own.evaluate((points.T - shifts[:-1]) / scales[:-1])
            return np.asarray(values * scales[-1] + shifts[-1])

        with np.errstate(all="ignore"):
            breaches = sum(one.plainly_broken(own, outputs) for one in self.requirements.each)
            if self.requirements.anchors:
                anchors = moved_anchors(self.requirements.anchors, self.rescaling)
                misses = self._misses(own, anchors)
                breaches += ~np.isfinite(misses)
                scores.loss[scored] += np.where(np.isfinite(misses), misses, 0.0)
        scores.loss[scored] += _PER_BREACH * self.sample.baseline * breaches
        return scores

    def _misses(self, trees: Population, anchors: Anchors) -> Floats:
        """Each point has the weight of the row with the nearest value."""
        sample = self.sample
        weights = sample.weights[abs(sample.y - anchors.y[:, None]).argmin(axis=1)]
        left_out = np.isnan(anchors.inputs).any(axis=1)
        values = trees.evaluate(np.nan_to_num(anchors.inputs.T))
        losses = sample.loss.by_row(np.tile(anchors.y, len(trees)), values.ravel())
        misses = losses.reshape(values.shape) @ weights * _POINT_SHARE / sample.weights.mean()
        codes, _, starts = trees.forest
        unknown = np.isin(codes, trees.language.first_argument + np.flatnonzero(left_out))
        return np.where(np.logical_or.reduceat(unknown, starts[:-1]), np.inf, misses)


class RequiredFinisher(Finisher):
    def __init__(
        self,
        polisher: Polisher,
        settings: Settings,
        written: Sequence[Expression],
        requirements: Requirements,
    ) -> None:
        super().__init__(polisher, replace(settings, allows=requirements.allow), written)
        self.requirements = requirements

    def _polished(self, found: Expression, noise: NoiseModel) -> Assessment | None:
        """Polishing may drop a required input, and a full fit may cross a limit."""
        polisher = self.polisher
        if fit := super()._polished(found, noise):
            return fit
        if not polisher.has_room_for(formula := polisher.simplified(found)):
            return None
        fits = (polisher.likelihood.assess(formula, noise, steps) for steps in (_STEPS, 0))
        return next(filter(None, map(self._admitted, fits)), None)

    def _admitted(self, fit: Assessment, trusted: bool = False) -> Assessment | None:
        fit = self._anchored(fit)
        formula = self.polisher.shifts.to_table(fit.formula)
        if self.requirements.anchors and not self.requirements.anchors.are_met_by(formula):
            return None
        return super()._admitted(fit, trusted)

    def _constant(self, noise: NoiseModel) -> Assessment:
        """Finishing needs the constant as a yardstick, even if it can't be shown."""
        plain = super()._constant(noise)
        fit = self._anchored(plain)
        if self.requirements.positive and fit.fitted[0] < 0:
            zero = number(-self.polisher.shifts.shifts[-1])
            fit = self.polisher.likelihood.fit(zero, noise, fit.strays, steps=0)
        if self.requirements.are_met_by(self.polisher.shifts.to_table(fit.formula)):
            return fit if fit.misfit < math.inf else replace(plain, structure=math.inf)
        return replace(plain, structure=math.inf)

    def _anchored(self, fit: Assessment) -> Assessment:
        """The fit through the points, as near as its constants can take it."""
        anchors, formula = self._shifted_anchors, fit.formula
        if not anchors or anchors.are_met_by(formula) or not fit.misfit < math.inf:
            return fit
        places = [at for at, value in formula.constants().items() if not is_numeral(value)]
        form = Form.freeing(formula, places, len(anchors.inputs))
        likelihood = FormLikelihood.of(self.polisher.likelihood, form, anchors)
        moved = likelihood.fit(formula, fit.noise, fit.strays, _STEPS)
        return replace(moved, structure=fit.structure)

    def _answer(self, fits: list[Assessment], starters: list[Assessment], clock: Clock) -> Answer:
        answer = super()._answer(fits, starters, clock)
        mended = {one.formula: self._mended(one, answer) for one in answer.formulas}
        if not (kept := list(filter(None, mended.values()))):
            raise ValueError(
                f"No formula was found that can be proved to {self.requirements.text()}, over the "
                "whole range of the inputs. Relax a requirement, or allow more with max_size, "
                "functions, generations or max_time."
            )
        if not mended[answer.formulas[0].formula]:
            kept.sort(key=lambda one: one.score)
        rivals = [
            rival._replace(formula=one.formula, estimate=one.estimate)
            for rival in answer.rivals
            if (one := mended.get(rival.formula)) and one.estimate
        ]
        return replace(answer, formulas=[replace(kept[0], pinned=True), *kept[1:]], rivals=rivals)

    def _mended(self, one: Finished, answer: Answer) -> Finished | None:
        """The formula as it is, or else rounded with more care, if rounding broke it."""
        requirements, plain = self.requirements, self.polisher.likelihood
        if not one.score < math.inf:
            return None
        needs_errors = requirements.anchors and one.estimate and one.estimate.places
        if requirements.are_met_by(one.formula) and not needs_errors:
            return one
        if not one.estimate:
            return None
        sample = replace(self.polisher.original, counts=plain.sample.counts)
        form = Form.freeing(one.formula, one.estimate.places, len(sample.inputs))
        likelihood = FormLikelihood.of(
            replace(plain, fitter=plain.fitter.on(sample)), form, requirements.anchors
        )
        unrounded = form.formula(np.array(one.estimate.values))
        steps = _STEPS if requirements.anchors else 0
        fit = likelihood.fit(unrounded, answer.noise, np.isin(sample.rows, answer.strays), steps)
        if not (fit.misfit < math.inf and requirements.are_met_by(fit.formula)):
            return None
        finished = likelihood.finished(fit, one.score, requirements.are_met_by, finer=1.0)
        return replace(finished, pinned=one.pinned)

    @cached_property
    def _shifted_anchors(self) -> Anchors | None:
        anchors = self.requirements.anchors
        return anchors and moved_anchors(anchors, self.polisher.shifts)


def moved_anchors(anchors: Anchors, rescaling: Rescaling) -> Anchors:
    shifts, scales = rescaling.shifts[:, None], rescaling.scales[:, None]
    moved = (np.vstack([anchors.inputs, anchors.y]) - shifts) / scales
    return Anchors(moved[:-1], moved[-1], anchors.tolerance / rescaling.scales[-1])
