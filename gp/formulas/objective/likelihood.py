"""The one objective: a formula's negative log likelihood plus its description length, in nats."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gp.formulas.data.sample import Sample
from gp.formulas.expression.numerals import count_fitted, is_numeral
from gp.formulas.expression.tree import Expression, from_tree, number, to_tree
from gp.formulas.objective.complexity import (
    Complexity,
    constants_nats,
    exponents_nats,
    numeral_nats,
)
from gp.formulas.objective.fitter import Fitter
from gp.formulas.objective.losses import Floats
from gp.formulas.objective.noise import NoiseModel
from gp.formulas.objective.strays import find_strays, heavy_tailed_dispersion, strays_nats

_MOST_REWEIGHTINGS, _SETTLED = 5, 0.03
"""Reweighting ends once under this share of the weights move by more than this share."""

_LEAST_GAIN = 1e-6

_MOST_STRAY_WEIGHT = 0.25
_GAIN_FROM_REFITTING = 1.5
"""Refitting seldom multiplies the gain from setting strays aside by more."""

_WILD_LOG_RATIO = 1.5
"""If the logarithms of fit and target differ by this much, the fit says little of the noise."""

_UNKNOWN_SCALE_NATS = 3.0
"""For doubting a dispersion that should be 1: error bars that are too small, or bunched counts."""


@dataclass(frozen=True)
class Assessment:
    """A formula, fitted under a noise model.

    Attributes:
        fitted: Its values on the rows, in the table's units.
        strays: The rows that were set aside.
        weights: The rows' weights in the last least-squares fit.
        dispersion: The mean weighted deviance of one observation, strays apart.
        scale_is_known: Whether that is as the error bars or Poisson's law say.
        misfit: The nats for the rows, given the formula.
        structure: The nats for the formula's form, and `constants` for its numbers.
    """

    formula: Expression
    noise: NoiseModel
    fitted: Floats
    strays: NDArray[np.bool_]
    weights: Floats
    dispersion: float
    scale_is_known: bool
    misfit: float
    structure: float
    constants: float
    exact: bool = False

    @property
    def n_fitted(self) -> int:
        return count_fitted(self.formula)

    @property
    def score(self) -> float:
        return self.misfit + self.structure + self.constants


@dataclass(frozen=True)
class Likelihood:
    """Fits formulas to `fitter`'s rows by maximum likelihood, in float64, and scores them.

    Attributes:
        y: The target in the table's units. The fitter's may be shifted.
        precision: The share of the target that is rounding.
        noise_models: Those that compete.
        allows_strays: Whether a few rows may be set aside.
        stray_gap: The nearest stray must lie this many times as far off as any other row.
    """

    fitter: Fitter
    y: Floats
    precision: float
    complexity: Complexity
    noise_models: Sequence[NoiseModel]
    allows_strays: bool
    stray_gap: float = 1.0

    @property
    def sample(self) -> Sample:
        return self.fitter.sample

    @cached_property
    def nats(self) -> float:
        """What the rows pay for a fall in their loss. See `Criterion`."""
        return self.sample.tempered_evidence * self.sample.loss.nats_per_observation

    def on(self, sample: Sample) -> "Likelihood":
        """For the same rows under other counts, or for the first of them."""
        if sample is self.sample:
            return self
        return replace(self, fitter=self.fitter.on(sample), y=self.y[: len(sample)])

    def assess(self, formula: Expression, noise: NoiseModel, steps: int = 100) -> Assessment:
        """Fit the constants that aren't simple numerals, with or without strays as is likelier."""
        return min(self.hypotheses(formula, noise, steps), key=lambda one: one.score)

    def head(self, count: int) -> "Likelihood":
        return self.on(self.sample.head(count))

    def compare_noise(self, formulas: Iterable[Expression], steps: int) -> list[Assessment]:
        """The best fit under each noise model, with strays and without, from the likeliest down.

        The constant always takes part.
        """
        fits = [
            fit
            for formula in [number(self.sample.best_constant), *formulas]
            if formula.size <= self.fitter.room
            for noise in self.noise_models
            for fit in self.hypotheses(formula, noise, steps)
        ]
        best: dict[tuple[str, bool], Assessment] = {}
        for fit in sorted(fits, key=lambda one: one.score):
            if fit.score < math.inf or not best:
                best.setdefault((fit.noise.name, bool(fit.strays.any())), fit)
        return list(best.values())

    def hypotheses(
        self, formula: Expression, noise: NoiseModel, steps: int
    ) -> Iterator[Assessment]:
        """The fit to every row, and then the fit without the strays, if there seem to be any."""
        yield (plain := self.fit(formula, noise, np.zeros(len(self.y), bool), steps))
        if not self.allows_strays:
            return
        # The fit to every row may have been dragged so far that it hides the strays.
        starts = (formula, self.values_of(formula)), (plain.formula, plain.fitted)
        for start, fitted in starts:
            strays = self.strays(start, fitted, noise)
            if strays.any() and self._may_pay(strays, fitted, noise):
                robust = self.fit(start, noise, strays, steps)
                again = self.strays(robust.formula, robust.fitted, noise)
                if (again == strays).all():
                    yield robust
                elif again.any():
                    yield self.fit(robust.formula, noise, again, steps)
                return

    def fit(
        self, formula: Expression, noise: NoiseModel, strays: NDArray[np.bool_], steps: int
    ) -> Assessment:
        """Iteratively reweighted least squares, on the rows that aren't strays."""
        held = self._held(formula)
        weights = self.weights_at(self.values_of(formula), noise, strays)
        for _ in range(_MOST_REWEIGHTINGS):
            formula, values, curvature = self._least_squares(formula, held, weights, steps)
            fitted, used = self.values_of(formula), weights
            weights = self.weights_at(fitted, noise, strays) if noise.power else used
            if not (noise.power and np.mean(abs(weights - used) > _SETTLED * used) > _SETTLED):
                break
        deviances = self.deviances(fitted, noise)
        counts, kept = self.sample.counts, ~strays
        dispersion = float(deviances[kept] @ counts[kept] / counts[kept].sum())
        dispersion = max(dispersion, self._floors[noise.name]) if dispersion < np.inf else np.inf
        misfit, known = self._misfit(dispersion, noise)
        if strays.any():
            misfit += strays_nats(self.squares(fitted, noise), dispersion, strays, self.sample)
            heavy = heavy_tailed_dispersion(deviances, counts, self.nats)
            misfit = min(misfit, self._misfit(heavy, noise)[0])
        # The kernel's curvature is that of the mean loss, under weights that sum to 1.
        per_curvature, variance = 2 * self.nats, 1.0
        if self.sample.loss.has_scale:
            scale = noise.unit_dispersion(self.precisions) if known else dispersion
            per_curvature *= used.sum() / counts[kept].sum() / scale
            variance = self.sample.loss.mean(self.y, np.average(self.y, weights=used), used)
        numerals = formula.constants()
        constants = sum(numeral_nats(numerals[at]) for at in held if formula.function)
        constants += exponents_nats(formula)
        constants += (
            constants_nats(values, per_curvature * curvature, per_curvature * variance)
            if misfit < np.inf
            else 0.0
        )
        structure = float(self.complexity.of_formulas([formula])[0])
        return Assessment(
            formula, noise, fitted, strays, used, dispersion, known, misfit, structure, constants
        )

    def weights_at(self, fitted: Floats, noise: NoiseModel, strays: NDArray[np.bool_]) -> Floats:
        """The least-squares weights for which `fitted` would be a maximum of the likelihood."""
        weights = self.sample.weights * ~strays
        if not noise.power:
            return weights
        own, measured = noise.variance(fitted), noise.variance(self.y)
        with np.errstate(all="ignore"):
            log_ratios = np.log(own / measured)[~strays] / noise.power
            wild = not np.mean(log_ratios**2) < _WILD_LOG_RATIO**2
        return weights / (measured if wild else np.where(strays, measured, own))

    def deviances(self, fitted: Floats, noise: NoiseModel) -> Floats:
        """Each row's weighted deviance, for one of the observations that it stands for."""
        with np.errstate(over="ignore"):
            deviances = self.precisions * noise.deviance(self.y, fitted, self.sample.loss)
        return np.where(np.isnan(deviances), np.inf, deviances)

    def log_variance(self, noise: NoiseModel) -> float:
        """The mean logarithm of the variance function, which makes noise models comparable."""
        return self._log_variances[noise.name]

    def weights_are_precisions(self, fit: Assessment) -> bool:
        """Whether the heavier rows do have the smaller errors, as they would under 1/σ²."""
        precisions, counts = self.precisions, self.sample.counts
        squares = self.squares(fit.fitted, fit.noise) * ~fit.strays
        typical = math.exp(np.average(np.log(precisions), weights=counts))
        return bool(squares @ counts / typical <= (1 + 1e-9) * (squares / precisions) @ counts)

    def _may_pay(self, strays: NDArray[np.bool_], fitted: Floats, noise: NoiseModel) -> bool:
        """Whether setting them aside could be worth its price, once the rest are refitted."""
        deviances = self.deviances(fitted, noise)
        dispersion = max(float(deviances[~strays].mean()), 1e-300)
        gain = self.nats * (np.log(deviances.mean()) - math.log(dispersion))
        price = strays_nats(self.squares(fitted, noise), dispersion, strays, self.sample)
        return bool(_GAIN_FROM_REFITTING * gain > price)

    def _held(self, formula: Expression) -> list[int]:
        return [at for at, value in formula.constants().items() if is_numeral(value)]

    def _least_squares(
        self, formula: Expression, held: list[int], weights: Floats, steps: int
    ) -> tuple[Expression, Floats, Floats]:
        """The fitted formula, its fitted constants, and the loss's curvature in them."""
        fitter, sample = self.fitter.weighted(weights), self.sample
        if formula.value is not None:  # A fit that is cut short must not wait to compile.
            value = fitter.sample.best_constant if steps else formula.value
            _, by_row = sample.loss.as_least_squares(sample.y, np.full(len(sample), value))
            return number(value), np.array([value]), np.array([[fitter.sample.mean(by_row)]])
        tree = to_tree(formula, fitter.language)
        frozen = np.zeros(tree.values.shape, bool)
        frozen[held] = True
        fit = fitter.fit(tree, frozen, steps, _LEAST_GAIN)
        return from_tree(tree, fitter.language), tree.values[fit.parameters[:, 0], 0], fit.curvature

    def _misfit(self, dispersion: float, noise: NoiseModel) -> tuple[float, bool]:
        """The nats for the rows, and whether the dispersion is taken as known."""
        if not self.sample.loss.has_scale:
            return self.nats * dispersion / self._mean_precision, False
        common = noise.nats + self.nats * (
            self.log_variance(noise) - math.log(self._mean_precision)
        )
        free = common + self.nats * math.log(dispersion)
        if not noise.knows_scale:
            return free, False
        unit = noise.unit_dispersion(self.precisions)
        known = common + self.nats * (math.log(unit) + dispersion / unit - 1) - _UNKNOWN_SCALE_NATS
        return min(free, known), known < free

    def strays(self, formula: Expression, fitted: Floats, noise: NoiseModel) -> NDArray[np.bool_]:
        deviances, floor, weights = (
            self.deviances(fitted, noise),
            self._floors[noise.name],
            self.sample.weights,
        )
        strays = find_strays(deviances, floor, count_fitted(formula), self.stray_gap)
        # Rows that the user has made to matter most are for the formula to fit.
        matter = not noise.is_given and weights[strays].sum() > _MOST_STRAY_WEIGHT * weights.sum()
        return strays & (not matter)

    def squares(self, fitted: Floats, noise: NoiseModel) -> Floats:
        with np.errstate(all="ignore"):
            return self.precisions * (self.y - fitted) ** 2 / noise.variance(fitted)

    def values_of(self, formula: Expression) -> Floats:
        return self.sample.values_of(formula) + self._offset

    @cached_property
    def _offset(self) -> float:
        return float(self.y[0] - self.sample.y[0])

    @cached_property
    def precisions(self) -> Floats:
        return self.sample.weights / self.sample.counts

    @cached_property
    def _mean_precision(self) -> float:
        return float(self.sample.weights.sum() / self.sample.counts.sum())

    @cached_property
    def _log_variances(self) -> dict[str, float]:
        return {
            noise.name: float(
                np.average(np.log(noise.variance(self.y)), weights=self.sample.counts)
            )
            for noise in self.noise_models
        }

    @cached_property
    def _floors(self) -> dict[str, float]:
        """For each noise model, the dispersion that rounding alone would give."""
        if not self.sample.loss.has_scale:
            return {noise.name: 0.0 for noise in self.noise_models}
        rounded, counts = self.y * (1 + self.precision), self.sample.counts
        return {
            noise.name: max(np.average(self.deviances(rounded, noise), weights=counts), 1e-300)
            for noise in self.noise_models
        }
