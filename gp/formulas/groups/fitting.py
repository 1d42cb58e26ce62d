"""Fitting one form to several groups, and deciding which of its constants they share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from gp.formulas.groups.solving import Flags, GroupedSquares
from gp.formulas.objective.complexity import FITTED_NATS
from gp.formulas.objective.likelihood import Likelihood
from gp.formulas.objective.losses import Floats
from gp.formulas.objective.noise import NoiseModel
from gp.formulas.templates.form import Form

ROUGH, FULL = (15, 1e-4), (100, 1e-10)
"""The most steps of a fit, and the least gain that is worth another."""

_FALSE_ALARMS = 0.001
"""The chance that a constant which is shared is taken to vary."""

_REWEIGHTINGS, _DESCENTS, _NEIGHBOURS = 2, 2, 8


@dataclass(frozen=True)
class GroupFit:
    """`table` has each group's constants. `misfit` and `score` are in nats, as for any formula."""

    form: Form
    table: Floats
    shared: Flags
    noise: NoiseModel
    fitted: Floats
    weights: Floats
    misfit: float
    scale_is_known: bool

    @property
    def n_fitted(self) -> int:
        return int(self.shared.sum() + (~self.shared).sum() * len(self.table))


@dataclass(frozen=True)
class GroupLikelihood(Likelihood):
    """`codes` gives each row's group. No row is set aside, and the sample is not shifted."""

    codes: NDArray[np.intp] = field(kw_only=True)

    @classmethod
    def of(cls, plain: Likelihood, codes: NDArray[np.intp]) -> "GroupLikelihood":
        shared = plain.precision, plain.complexity, plain.noise_models
        return cls(plain.fitter, plain.sample.y, *shared, allows_strays=False, codes=codes)

    def among(self, groups: NDArray[np.intp]) -> "GroupLikelihood":
        """For some of the groups, which are in rising order."""
        kept = np.isin(self.codes, groups)
        sample, codes = self.sample.taking(kept), np.searchsorted(groups, self.codes[kept])
        return replace(self, fitter=self.fitter.on(sample), y=sample.y, codes=codes)

    @property
    def n_groups(self) -> int:
        return int(self.codes.max()) + 1

    def problem(self, form: Form, weights: Floats) -> GroupedSquares:
        return GroupedSquares(form, self.sample.inputs, self.y, np.sqrt(weights), self.codes)

    def weights_for(self, fitted: Floats, noise: NoiseModel) -> Floats:
        return self.weights_at(fitted, noise, np.zeros(len(fitted), bool))

    def separate(self, form: Form, pool: Floats, noise: NoiseModel) -> GroupFit:
        """Each group with constants of its own, from the starts in `pool` that suit it best."""
        problem, own = (
            self.problem(form, self.weights_for(self.y, noise)),
            np.ones(len(pool.T), bool),
        )
        table = best_starts(problem, pool, own)
        # A group that is stuck may do better from where another has arrived.
        others = table[np.linspace(0, len(table) - 1, min(len(table), _NEIGHBOURS)).astype(int)]
        table = _better(problem, table, best_starts(problem, others, own))
        return self.refit(form, table, ~own, noise, ROUGH)

    def refit(
        self, form: Form, table: Floats, shared: Flags, noise: NoiseModel, effort: tuple[int, float]
    ) -> GroupFit:
        problem = self.problem(form, self.sample.weights)
        for _ in range(_REWEIGHTINGS if noise.power else 1):
            weights = self.weights_for(problem.values(table), noise)
            problem = self.problem(form, weights)
            table = problem.descend(table, shared, ~shared, *effort)
        fitted, counts = problem.values(table), self.sample.counts
        dispersion = float(self.deviances(fitted, noise) @ counts / counts.sum())
        misfit, known = self._misfit(max(dispersion, self._floors[noise.name]), noise)
        return GroupFit(form, table, shared, noise, fitted, weights, misfit, known)

    def likeliest(self, fit: GroupFit, noises: Sequence[NoiseModel]) -> GroupFit:
        fits = (self.refit(fit.form, fit.table, fit.shared, noise, ROUGH) for noise in noises)
        return min(fits, key=lambda one: one.misfit)

    def sharing(self, fit: GroupFit, tries: int) -> GroupFit:
        """Share one constant after another, while the groups don't plainly differ in it."""
        while fit.misfit < math.inf:
            means, scatters = self._pooled(fit)
            varying = np.flatnonzero(~fit.shared)
            for k in varying[np.argsort(scatters[varying], kind="stable")][:tries]:
                trial = self._with_shared(fit, k, means[k])
                freedom = max(self.sample.evidence - fit.n_fitted, 1) / self.sample.evidence
                loss = (trial.misfit - fit.misfit) * self._untempering
                if loss * (1 if fit.scale_is_known else freedom) <= self._varying_nats:
                    fit = trial
                    break
            else:
                break
        return fit

    def length(self, fit: GroupFit) -> float:
        """The nats for the rows and the constants, to compare forms by."""
        if not fit.misfit < math.inf:
            return math.inf
        problem, own = self.problem(fit.form, fit.weights), ~fit.shared
        information = problem.normal_equations(fit.table)[0] / self._variance(problem, fit)
        typical = _digits(information.sum(axis=0), np.median(fit.table, axis=0))
        # Each further group's values cost the digits that tell them from the others'.
        further = _digits(information, own * fit.table.std(axis=0)).mean() * (self.n_groups - 1)
        varying = (
            max(further, own.sum() * self._varying_nats if own.any() else 0) / self._untempering
        )
        return fit.misfit + FITTED_NATS * len(own) + float(typical + varying)

    def _variance(self, problem: GroupedSquares, fit: GroupFit) -> float:
        return max(float(problem.losses(fit.table).sum()) / self.sample.evidence, 1e-300)

    def _with_shared(self, fit: GroupFit, k: int, value: float) -> GroupFit:
        shared, table = fit.shared | (np.arange(len(fit.shared)) == k), fit.table.copy()
        table[:, k] = value
        problem = self.problem(fit.form, fit.weights)
        # Where constants offset each other, a group's own values may be no use without this one's.
        typical = np.where(shared, table[0], np.median(table, axis=0)) + 0 * table
        table = _better(problem, *(problem.projected(one, ~shared) for one in (table, typical)))
        return self.refit(fit.form, table, shared, fit.noise, ROUGH)

    def _pooled(self, fit: GroupFit) -> tuple[Floats, Floats]:
        """Each constant's weighted mean over the groups, and Wald's statistic for its scatter."""
        problem = self.problem(fit.form, fit.weights)
        variance = self._variance(problem, fit)
        with np.errstate(all="ignore"):
            variances = variance * np.sum(
                problem.covariance_roots(fit.table, fit.shared) ** 2, axis=2
            )
            precisions = (1 / variances).clip(1e-150, 1e150)
            means = np.average(fit.table, axis=0, weights=precisions)
            scatters = np.sum(precisions * (fit.table - means) ** 2, axis=0)
        return means, scatters

    @property
    def _varying_nats(self) -> float:
        """What letting a constant vary gains by chance, at most."""
        return (
            float(chdtri(self.n_groups - 1, _FALSE_ALARMS)) / 2 if self.n_groups > 1 else math.inf
        )

    @property
    def _untempering(self) -> float:
        return self.sample.evidence / self.sample.tempered_evidence


def best_starts(problem: GroupedSquares, pool: Floats, own: Flags) -> Floats:
    """For each group, the best descent of its `own` constants from the starts that suit it."""
    groups = np.arange(problem.codes.max() + 1)
    tables = np.array([problem.projected(np.tile(one, (len(groups), 1)), own) for one in pool])
    order = np.argsort([problem.losses(table) for table in tables], axis=0, kind="stable")
    none = np.zeros_like(own)
    ends = [problem.descend(tables[row, groups], none, own, *ROUGH) for row in order[:_DESCENTS]]
    return _better(problem, *ends)


def _better(problem: GroupedSquares, *tables: Floats) -> Floats:
    best = np.argmin([problem.losses(table) for table in tables], axis=0)
    return np.array(tables)[best, np.arange(len(best))]


def _digits(information: Floats, sizes: Floats) -> Floats:
    """The nats for constants of these sizes, each as precise as its Fisher information asks."""
    with np.errstate(all="ignore"):
        relative = np.nan_to_num(information * np.outer(sizes, sizes), posinf=0.0, neginf=0.0)
    return np.asarray(np.log1p(np.linalg.eigvalsh(relative).clip(0)).sum(axis=-1) / 2)
