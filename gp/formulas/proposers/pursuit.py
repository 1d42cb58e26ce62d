"""Matching pursuit: a beam search over sums of curves from a dictionary.

Each step finds the curves that best explain what is left, as a new term, in place of an old one, or
as a factor on one. Then all the constants are fitted together, and the best few formulas go on.
For waves, the dictionary amounts to a periodogram of the residuals.
"""

from collections.abc import Iterable, Iterator
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from evosearch.control.budget import Clock
from gp.formulas.expression.tree import Expression, call, number, variable
from gp.formulas.objective.complexity import Complexity
from gp.formulas.objective.criterion import Criterion
from gp.formulas.objective.fitter import Fitter
from gp.formulas.proposers.dictionary import Dictionary
from gp.formulas.proposers.linear import best_sum
from gp.numeric.loops import STEP

_BEAM, _FITTED_PER_STEP = 3, 6
_FEWEST_STEPS, _STEPS_TIMES_ROWS, _LEAST_GAIN = 50, 10_000, 1e-5
"""Like terms make a long, flat valley. On few rows there is time to follow it to its end."""

_MOST_REVISED = 3
"""So many of the latest terms may be replaced or multiplied."""

_FAMILIES_REPEATED = 6
"""The families that do best alone are also tried as sums of their own kind."""

_NEW_DIRECTION = 100
"""A curve can't be told from the terms in hand unless so many roundings of its square are new."""

_DEPENDENT, _PRECISION, _NEGLIGIBLE = 1e-7, 1e-13, 1e-15
_ONE = number(1)


class _Fit(NamedTuple):
    fitness: float
    formula: Expression


class _Match(NamedTuple):
    """A family's best curve, and the loss that it should leave."""

    loss: float
    family: int
    curve: Expression


class Pursuit:
    """On `fitter`'s rows. `dictionaries` has one for each input that may be used."""

    def __init__(self, fitter: Fitter, dictionaries: dict[int, Dictionary], clock: Clock) -> None:
        self._fitter, self._dictionaries, self._clock = fitter, dictionaries, clock
        self._rows = rows = fitter.sample
        self._complexity = Complexity(fitter.language)
        self._criterion = Criterion.of(rows, rows.evidence, _PRECISION)

    def from_scratch(self, depth: int) -> list[Expression]:
        """Sums of like terms come first, since a greedy mix would seldom reach them."""
        singles = [
            (fit, match.family)
            for match in self._matches([], _ONE)
            for fit in self._ranked([[match.curve]])
        ]
        singles.sort()
        alike = [self._repeated(*single, depth) for single in singles[:_FAMILIES_REPEATED]]
        beam = sorted({*alike, *(fit for fit, _ in singles[:_BEAM])})
        return [fit.formula for fit in beam] + self._search(beam[: _BEAM + 1], depth)

    def extend(self, formula: Expression, depth: int) -> list[Expression]:
        return self._search(self._ranked([list(formula.terms())]), depth)

    def _repeated(self, fit: _Fit, family: int, most_terms: int) -> _Fit:
        for _ in range(most_terms - 1):
            terms = list(fit.formula.terms())
            longer = self._ranked([*terms, m.curve] for m in self._matches(terms, _ONE, family))
            if not (longer and longer[0] < fit):
                break
            fit = longer[0]
        return fit

    def _search(self, beam: list[_Fit], depth: int) -> list[Expression]:
        """The best few formulas of each step, until a step brings no gain."""
        found = []
        for _ in range(depth):
            options = (one for fit in beam for one in self._moves(list(fit.formula.terms())))
            best, beam = beam[:1], self._ranked(options)[:_BEAM]
            found += [fit.formula for fit in beam]
            if not (beam and beam[0].fitness < (1 - 1e-3) * best[0].fitness):
                break
        return found

    def _ranked(self, options: Iterable[list[Expression]]) -> list[_Fit]:
        """Each list of terms fitted in full, by fitness. Equal fits count once."""
        fits: dict[str, _Fit] = {}

        def fit(formula: Expression) -> None:
            steps = max(_FEWEST_STEPS, _STEPS_TIMES_ROWS // max(len(self._rows), STEP))
            formula, loss = self._fitter.fitted(formula, steps, _LEAST_GAIN)
            nats = self._complexity.of_formulas([formula])[0]
            n_constants = sum(value != 1 for value in formula.constants().values())
            fitness = self._criterion.fitness(loss, self._rows.baseline, nats, n_constants)
            if fitness < fits.get(f"{loss:.3g}", [np.inf])[0]:
                fits[f"{loss:.3g}"] = _Fit(fitness, formula)

        for terms in options:
            if self._clock.expired:
                break
            if (formula := best_sum(terms, self._rows)).size <= self._fitter.room:
                fit(formula)
        # A slow term may do the intercept's work, and then the two are worth less than it alone.
        if fits and len(parts := [part for _, part in min(fits.values()).formula.summands()]) > 1:
            fit(reduce(partial(call, "add"), parts[1:]))
        return sorted(fits.values())

    def _moves(self, terms: list[Expression]) -> list[list[Expression]]:
        """The likeliest few lists of terms with a curve more, and with one replaced."""
        longer = [(match.loss, [*terms, match.curve]) for match in self._matches(terms, _ONE)]
        swapped = []
        for at in range(len(terms))[-_MOST_REVISED:]:
            others = terms[:at] + terms[at + 1 :]
            for match in self._matches(others, terms[at]):
                longer.append((match.loss, [*others, call("mul", terms[at], match.curve)]))
            if others:
                swapped += [[*others, m.curve] for m in sorted(self._matches(others, _ONE))[:2]]
        return [extended for _, extended in sorted(longer)[:_FITTED_PER_STEP]] + swapped

    def _matches(
        self, terms: list[Expression], carrier: Expression, only: int | None = None
    ) -> Iterator[_Match]:
        """For each input and family, or `only` one family, the best curve times `carrier` to add.

        The terms' inner constants will be refitted, so their derivatives count as terms too.
        """
        rows = self._rows
        roots, column = np.sqrt(rows.weights / rows.weights.sum()), rows.inputs.__getitem__
        slopes = [
            slope for term in terms for slope in term.gradient(column, list(term.constants()))
        ]
        spanned = np.array(
            [roots, *(roots * one for one in [*map(rows.values_of, terms), *slopes])]
        )
        factor = roots * rows.values_of(carrier)
        spanned /= np.linalg.norm(spanned, axis=1, keepdims=True) + 1e-300
        if not (np.isfinite(spanned).all() and 0 < abs(factor).max() < np.inf):
            return
        _, sizes, basis = np.linalg.svd(spanned, full_matrices=False)
        basis, factor = basis[sizes > _DEPENDENT], factor / abs(factor).max()
        factor[abs(factor) < _NEGLIGIBLE] = 0
        residual = roots * rows.y - (basis @ (roots * rows.y)) @ basis
        left = float(residual @ residual)
        directions = np.vstack([residual / np.sqrt(left), basis]) * factor
        for index, dictionary in self._dictionaries.items():
            dtype = dictionary.values.dtype
            products = (dictionary.values @ directions.T.astype(dtype)).astype(np.float64)
            squares = dictionary.squares @ (factor**2).astype(dtype)
            new = squares - (products[:, 1:] ** 2).sum(axis=1)
            shares = np.nan_to_num(
                products[:, 0] ** 2 / (abs(new) + _NEW_DIRECTION * np.finfo(dtype).eps * squares)
            )
            for family, places in dictionary.families.items():
                if only in (None, family):
                    best = places.start + int(shares[places].argmax())
                    curve = dictionary.curve(family, best, variable(index))
                    yield _Match(left * (1 - shares[best]), family, curve)
