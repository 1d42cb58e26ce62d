"""One form for all the groups: from a template, or by searching.

The first search is on the largest group. Each later one sees every row, moved by the best fit so
far to where it would lie in a typical group, so a detail that all groups share shows plainly.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec
import numpy as np

from evosearch.control.budget import Clock
from evosearch.learning.columns import as_categories
from evosearch.text import quote
from gp.formulas.data.features import MOST_GROUPS, index_among
from gp.formulas.data.sample import Sample
from gp.formulas.data.training import Training
from gp.formulas.expression.numerals import is_numeral
from gp.formulas.expression.tree import Expression, call, number, variable
from gp.formulas.finishing.finisher import Answer
from gp.formulas.finishing.offers import places_of_exponents
from gp.formulas.finishing.presenting import Finished
from gp.formulas.finishing.related_forms import without_each_term
from gp.formulas.finishing.uncertainty import linearise
from gp.formulas.groups.fitting import FULL, GroupFit, GroupLikelihood
from gp.formulas.groups.results import estimate_of, rounded_table, with_tables
from gp.formulas.objective.likelihood import Assessment
from gp.formulas.objective.noise import EVEN
from gp.formulas.requirements.reading import Requirements
from gp.formulas.requirements.search import RequiredSearch
from gp.formulas.search.run import FormulaSearch
from gp.formulas.search.settings import Settings
from gp.formulas.templates.composite import CompositeSearch, MakeSearch, Path
from gp.formulas.templates.fitting import FormLikelihood
from gp.formulas.templates.form import Form
from gp.formulas.templates.reading import Template
from gp.formulas.templates.search import UNDEFINED
from gp.formulas.templates.starts import ROWS, Starts

_ROUNDS, _MOST_FORMS, _MOST_CONSTANTS = 3, 4, 7
"""So many searches offer so many rivals, and smaller forms, of up to so many constants."""

_DECIDING_GROUPS, _DECIDING_ROWS = 24, 2000
"""The form is chosen on the largest groups, up to these limits."""

_SEARCHED_GROUPS, _DRAWN_STARTS = 3, 24
"""A template's constants are sought in so many groups. The rest start from those, or from draws."""

_SEARCH_SHARE = 0.6


class GroupSearch(CompositeSearch):
    """`column` names the groups. The answer's tables are added to `training`'s features."""

    def __init__(
        self,
        training: Training,
        column: int,
        template: Template | None,
        requirements: Callable[[Sample], Requirements],
        sample: Sample,
        settings: Settings,
        **rest: Any,
    ) -> None:
        name, groups = quote(training.names[column]), as_categories(training.frame.iloc[:, column])
        if (groups.codes < 0).any():
            raise ValueError(f"constants_by names {name}, which has gaps. Give each row a group.")
        if len(groups.values) > min(MOST_GROUPS, len(training.frame) / 2):
            raise ValueError(
                f"constants_by names {name}, which has {len(groups.values):,} values. There may be "
                f"{MOST_GROUPS:,} groups at most, and they need several rows each."
            )
        inputs = [i for i in sample.features if training.features[i].column != column]
        if template and not set(template.inputs) <= set(inputs):
            raise ValueError(f"The template can't use {name}, since that names the groups.")
        place = {sample.features.index(i): variable(at) for at, i in enumerate(inputs)}
        seeds = [one for one in rest["seeds"] if place.keys() >= set(one.inputs())]
        rest |= {"seeds": [one.substitute(place.__getitem__) for one in seeds], "written": []}
        sample = training.every_row(inputs, sample.loss)
        super().__init__(requirements(sample), sample, settings, **rest)
        self.template = template and template.over(inputs)
        self._features, self._column, self._labels = training.features, column, groups.values
        self._codes = groups.codes[sample.rows]

    def _fit(self, clock: Clock, seed: int, checkpoint: Path) -> Answer:
        everyone, rng = (
            GroupLikelihood.of(self._unshifted(), self._codes),
            np.random.default_rng(seed),
        )
        sizes = np.bincount(self._codes)
        largest = np.argsort(-sizes, kind="stable")[:_DECIDING_GROUPS]
        count = max(int(np.sum(np.cumsum(sizes[largest]) <= _DECIDING_ROWS)), _SEARCHED_GROUPS)
        few = everyone.among(np.sort(largest[:count]))
        if self.template:
            fit = self._from_template(few, self.template.form, rng, clock)
        else:
            fit = self._found(few, clock, seed, checkpoint)
        if few.n_groups < everyone.n_groups or self.template:
            fit = everyone.separate(fit.form, fit.table, fit.noise)
            fit = everyone.likeliest(fit, everyone.noise_models)
            fit = everyone.sharing(fit, tries=len(fit.shared))
        fit = everyone.likeliest(fit, everyone.noise_models)
        return self._answer(
            everyone, everyone.refit(fit.form, fit.table, fit.shared, fit.noise, FULL)
        )

    def _from_template(
        self, few: GroupLikelihood, form: Form, rng: np.random.Generator, clock: Clock
    ) -> GroupFit:
        if not form.names:
            raise ValueError("With constants_by, a template needs some constant to fit.")
        pool, noise = [], few.noise_models[0]
        for group in np.argsort(-np.bincount(few.codes), kind="stable")[:_SEARCHED_GROUPS]:
            one = FormLikelihood.of(few.among(np.array([group])), form).head(ROWS)
            assert isinstance(one, FormLikelihood)
            starts = Starts(one.problem(one.sample.weights), rng)
            starts.search(clock, thorough=True)
            pool += [starts.leaders[:1], starts.draw(_DRAWN_STARTS // _SEARCHED_GROUPS)]
        return few.separate(form, np.vstack(pool), noise)

    def _found(self, few: GroupLikelihood, clock: Clock, seed: int, path: Path) -> GroupFit:
        sample = few.sample.taking(few.codes == np.bincount(few.codes).argmax())
        tried: dict[Expression, tuple[float, GroupFit]] = {}
        noises, seeds = few.noise_models, list(self._seeds)
        make: MakeSearch = FormulaSearch
        if self.requirements.each:
            make = partial(RequiredSearch, self.requirements)
        for turn in range(_ROUNDS):
            search = self._inner_search(make, sample, noises, seeds, _ROUNDS)
            share = _SEARCH_SHARE / (_ROUNDS - turn)
            answer = self._run_inner(search, clock, share, seed, None if turn else path)
            noise = min(tried.values(), key=_length)[1].noise if tried else answer.noise
            for form, start in self._forms(answer):
                if form.expression not in tried and not (tried and clock.expired):
                    fit = few.sharing(few.separate(form, start[None], noise), tries=1)
                    tried[form.expression] = self._length(few, fit), fit
            best = few.likeliest(min(tried.values(), key=_length)[1], few.noise_models)
            if best.noise is not noise:
                fits = [few.likeliest(fit, [best.noise]) for _, fit in tried.values()]
                fits = [few.sharing(fit, tries=1) for fit in fits]
                tried = {fit.form.expression: (self._length(few, fit), fit) for fit in fits}
            if clock.expired or not best.misfit < math.inf:
                break
            sample, typical = _aligned(few, best)
            noises, seeds = [EVEN], [typical]
        return min(tried.values(), key=_length)[1]

    def _forms(self, answer: Answer) -> Iterator[tuple[Form, np.ndarray]]:
        """The likeliest formulas and plainer ones, with their fitted numbers as unknowns.

        A term that suits one group's noise looks real in rows that were moved to that group.
        """
        best, *rest = (one.formula for one in sorted(answer.formulas, key=lambda one: one.score))
        smaller = [one for one in rest if one.size < best.size]
        pruned = map(self.polisher.simplifier().simplify, without_each_term(best))
        for formula in dict.fromkeys([best, *rest[:_MOST_FORMS], *smaller[:_MOST_FORMS], *pruned]):
            # A constant that is a plain number in one group need not be so in the others.
            numbers, powers = formula.constants(), places_of_exponents(formula)
            plain = {
                at for at, x in numbers.items() if abs(x) == 1 or (at in powers and is_numeral(x))
            }
            places = sorted(numbers.keys() - plain)
            if not places:  # One group's coefficient may happen to be 1.
                formula, places = call("mul", number(1), formula), [1]
            if len(places) <= _MOST_CONSTANTS:
                form = Form.freeing(formula, places, len(self.sample.inputs))
                yield form, form.constants_in(formula)
        yield Form.freeing(number(1), [0], len(self.sample.inputs)), np.ones(1)

    def _length(self, few: GroupLikelihood, fit: GroupFit) -> float:
        formulas = list(map(fit.form.formula, fit.table))
        if not (fit.misfit < math.inf and all(map(self.requirements.allow, formulas))):
            return math.inf
        return few.length(fit) + float(few.complexity.of_formulas(formulas[:1])[0])

    def _answer(self, likelihood: GroupLikelihood, fit: GroupFit) -> Answer:
        form, sample = fit.form, self.sample
        if not fit.misfit < math.inf:
            raise ValueError(UNDEFINED)
        no_strays = np.zeros(len(sample), bool)
        state = fit.fitted, no_strays, fit.weights, 0.0, fit.scale_is_known, fit.misfit, 0.0, 0.0
        as_one = Assessment(number(0), fit.noise, *state)
        estimate, _, roots = linearise(as_one, [], likelihood, n_fitted=fit.n_fitted)
        problem = likelihood.problem(form, roots**2)
        shown = rounded_table(problem, fit.table, fit.shared)
        for label, row in zip(self._labels, shown, strict=True):
            if self.requirements.each and not self.requirements.allow(own := form.formula(row)):
                raise ValueError(
                    f"The best fit to group {quote(label)} can't be proved to "
                    f"{self.requirements.text(own)}. Give a template, with bounds."
                )
        covariance = problem.covariance_roots(fit.table, fit.shared)
        groups = estimate_of(form, fit.table, fit.shared, covariance)
        inputs: list[Any] = list(sample.features)
        formula = with_tables(form, shown, fit.shared, self._column, self._labels, inputs)
        tables = [index_among(self._features, table) for table in inputs[len(sample.features) :]]
        deviances = likelihood.deviances(problem.values(shown), fit.noise)
        deviance = float(np.average(deviances, weights=sample.counts) * sample.observations.sum())
        estimate = msgspec.structs.replace(estimate, groups=groups)
        finished = Finished(formula, fit.misfit, fit.misfit, deviance, estimate, pinned=True)
        self.sample = replace(sample, features=sample.features + tables)
        return Answer([finished], fit.noise, np.empty(0, np.intp))


def _length(tried: tuple[float, GroupFit]) -> float:
    return tried[0]


def _aligned(few: GroupLikelihood, fit: GroupFit) -> tuple[Sample, Expression]:
    """Every row as if it were of the most typical group, and that group's formula."""
    sample, variance = few.sample, fit.noise.variance
    ranks = fit.table.argsort(axis=0).argsort(axis=0)[:, ~fit.shared]
    for group in np.argsort(np.sum((ranks - (len(ranks) - 1) / 2) ** 2, axis=1), kind="stable"):
        curve = sample.values_of(typical := fit.form.formula(fit.table[group]))
        with np.errstate(all="ignore"):
            y = curve + (sample.y - fit.fitted) * np.sqrt(variance(curve) / variance(fit.fitted))
            weights = sample.weights / variance(curve)
        if np.isfinite(y * weights).all():
            break
    aligned = replace(sample, y=y, weights=weights).taking(np.isfinite(y * weights))
    return aligned.head(_DECIDING_ROWS), typical
