"""Finding the parts that a template leaves open, such as `f` in `g*m*h + m*f(v)`.

A polynomial stands in for each part while the named constants are fitted. Linearising the template
in a part gives a target and weights for an ordinary search, as in backfitting. Each formula from
that search is put in the template, where all the constants are fitted together and it is scored.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import combinations_with_replacement

import numpy as np

from evosearch.control.budget import Clock
from gp.formulas.data.sample import Sample
from gp.formulas.expression.numerals import is_numeral
from gp.formulas.expression.simplifying import Simplifier
from gp.formulas.expression.tree import MAX_DEPTH, MAX_SIZE, Expression, call, number, variable
from gp.formulas.finishing.related_forms import freed
from gp.formulas.objective.likelihood import Assessment, Likelihood
from gp.formulas.objective.losses import Floats, SquaredError
from gp.formulas.objective.noise import NoiseModel
from gp.formulas.requirements.reading import Requirements
from gp.formulas.templates.fitting import FormLikelihood
from gp.formulas.templates.form import Form
from gp.formulas.templates.reading import Template
from gp.numeric.primitives import Function, custom_function

_MOST_TERMS, _HIGHEST_DEGREE, _ROWS_PER_TERM = 35, 9, 4
_WIDE = 20.0
"""A positive input that spans this factor enters a polynomial by its logarithm."""

_STEPS, _MOST_PRUNED = 40, 30
"""Steps for each joint fit, and the most nodes in a part whose numbers are tried as 0 and 1."""

_NEXT_TO_NOTHING = 1e-100
"""A new term's coefficient. An exact 0 would not be fitted."""

Parts = Mapping[int, Expression]


@dataclass(frozen=True)
class Filled:
    """A template with a formula for each part, all fitted together."""

    likelihood: FormLikelihood
    fit: Assessment
    named: Floats
    parts: Parts


@dataclass(frozen=True)
class Filler:
    """Fits a template with given formulas as its parts."""

    template: Template
    plain: Likelihood
    requirements: Requirements
    simplifier: Simplifier

    def with_polynomials(self, rng: np.random.Generator, clock: Clock) -> Filled | None:
        """The constants are sought with straight lines as the parts, which then grow."""
        sample, parts = self.plain.sample, self.template.parts
        room = min(len(sample) // (_ROWS_PER_TERM * len(parts)), _MOST_TERMS)
        terms = {k: list(_monomials(sample, inputs, room)) for k, inputs in parts.items()}
        lines = {k: _sum_of(own[: len(parts[k])], freed(0)) for k, own in terms.items()}
        likelihood, read = self._opened(lines)
        if not (fits := likelihood.search(rng, clock, lambda formula: True)):
            return None
        named, fitted = read(fits[0].formula)
        grown = {k: _sum_of(terms[k][len(parts[k]) :], line) for k, line in fitted.items()}
        return self.best(named, grown, self.plain.noise_models)

    def best(self, named: Floats, parts: Parts, noises: Sequence[NoiseModel]) -> Filled:
        """The joint fit from these values, under the likeliest of the noise models."""
        likelihood, read = self._opened(parts)
        start = likelihood.form.formula(np.append(named, _free_values(parts)))
        fits = (likelihood.assess(start, noise, _STEPS) for noise in noises)
        fit = min(fits, key=lambda one: one.misfit)
        named, parts = read(fit.formula)
        return Filled(likelihood, fit, named, parts)

    def trying(self, current: Filled, k: int, part: Expression) -> Filled:
        part = freed(part.value) if part.value is not None else part
        return self.best(current.named, {**current.parts, k: part}, [current.fit.noise])

    def score(self, filled: Filled) -> float:
        """The description length, which is infinite if the formula can't be shown."""
        formula, parts = filled.fit.formula, list(filled.parts.values())
        if not (filled.fit.score < math.inf and formula.size <= MAX_SIZE):
            return math.inf
        if formula.depth > MAX_DEPTH or not self.requirements.are_met_by(formula):
            return math.inf
        return filled.fit.score + float(self.plain.complexity.of_formulas(parts).sum())

    def length(self, filled: Filled, k: int) -> float:
        """The description length but for the other parts' forms, which may be stand-ins."""
        return filled.fit.score + float(self.plain.complexity.of_formulas([filled.parts[k]])[0])

    def pruned(self, filled: Filled) -> Filled:
        """Without the numbers in parts that the template's own constants make up for."""
        for k, part in filled.parts.items():
            for place in _free_places(part) if 1 < part.size <= _MOST_PRUNED else ():
                for value in (0.0, 1.0):
                    shorter = self.simplifier.simplify(part.replacing({place: number(value)}))
                    if shorter.size < part.size:
                        trial = self.trying(filled, k, shorter)
                        if self.score(trial) < self.score(filled):
                            return self.pruned(trial)
        return filled

    def working_sample(self, filled: Filled, k: int) -> Sample:
        """Rows for part `k` alone, on whose least squares the whole template's would agree."""
        sample, form, inputs = self.plain.sample, self.template.form, self.template.parts[k]
        values = np.zeros((len(sample), len(form.names)))
        values[:, self.template.constants] = filled.named
        for other, part in filled.parts.items():
            values[:, other] = sample.values_of(part)
        slopes = form.slopes(values, sample.inputs[..., None], [k])[:, 0, 0]
        y, by_row = sample.loss.as_least_squares(sample.y, filled.fit.fitted)
        with np.errstate(all="ignore"):
            target = values[:, k] + (y - filled.fit.fitted) / slopes
            weights = filled.fit.weights * by_row * (slopes / abs(slopes).max()) ** 2
            # A row where the part has next to no effect says nothing of it.
            kept = np.isfinite(target) & (weights > np.finfo(float).eps * weights.max())
        if not kept.any():
            raise ValueError(f"The part {form.names[k]} has no effect on any row.")
        return Sample(
            inputs=np.ascontiguousarray(sample.inputs[inputs][:, kept]),
            y=target[kept],
            weights=weights[kept] / weights.max(),
            observations=sample.observations[kept],
            counts=sample.counts[kept],
            rows=sample.rows[kept],
            low=sample.low[inputs],
            high=sample.high[inputs],
            loss=SquaredError(),
            features=[sample.features[index] for index in inputs],
        )

    def _opened(
        self, parts: Parts
    ) -> tuple[FormLikelihood, Callable[[Expression], tuple[Floats, Parts]]]:
        """The form whose unknowns are the named constants and then the parts' fitted numbers.

        Beside it comes a function that reads both back from one of its formulas.
        """
        form, constants = self.template.form, self.template.constants
        first = form.n_inputs
        opened, count = {k: variable(first + at) for at, k in enumerate(constants)}, len(constants)
        for k, part in parts.items():
            places = _free_places(part)
            opened[k] = part.replacing(
                {p: variable(first + count + n) for n, p in enumerate(places)}
            )
            count += len(places)
        widest = np.full(count - len(constants), np.inf)
        whole = Form(
            form.expression.substitute(lambda i: variable(i) if i < first else opened[i - first]),
            first,
            (*(form.names[k] for k in constants), *[""] * len(widest)),
            np.append(form.low[constants], -widest),
            np.append(form.high[constants], widest),
        )

        def read(formula: Expression) -> tuple[Floats, Parts]:
            values = whole.constants_in(formula)
            found = {k: replace(whole, expression=opened[k]).formula(values) for k in parts}
            return values[: len(constants)], found

        return FormLikelihood.of(self.plain, whole, self.requirements.anchors), read


def _free_places(part: Expression) -> list[int]:
    return [at for at, value in part.constants().items() if not is_numeral(value)]


def _free_values(parts: Parts) -> list[float]:
    return [part.constants()[at] for part in parts.values() for at in _free_places(part)]


def _monomials(sample: Sample, inputs: Sequence[int], room: int) -> Iterator[Expression]:
    """By rising degree, in standardised inputs."""
    moved = [call(_standardiser(sample.low[i], sample.high[i]), variable(i)) for i in inputs]
    for degree in range(1, _HIGHEST_DEGREE + 1):
        if degree == 1 or math.comb(len(inputs) + degree, degree) <= room:
            for factors in combinations_with_replacement(moved, degree):
                yield reduce(partial(call, "mul"), factors)


def _standardiser(low: float, high: float) -> Function:
    """From a range to -1 to 1. As a function, it holds no number that would be fitted."""
    scale = np.log if high > _WIDE * low > 0 else np.positive
    middle, half = (scale(high) + scale(low)) / 2, (scale(high) - scale(low)) / 2 or 1.0
    return custom_function("standardised", 1, lambda x: (scale(x) - middle) / half)


def _sum_of(terms: Sequence[Expression], start: Expression) -> Expression:
    scaled = (call("mul", number(_NEXT_TO_NOTHING), term) for term in terms)
    return reduce(partial(call, "add"), scaled, start)
