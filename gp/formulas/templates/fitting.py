"""Fitting a form by the same likelihood as any formula, and giving its constants their errors."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np

from evosearch.control.budget import Clock
from gp.formulas.expression.tree import Expression
from gp.formulas.finishing.presenting import Finished
from gp.formulas.finishing.rounding import rounded
from gp.formulas.finishing.uncertainty import linearise
from gp.formulas.objective.complexity import Complexity
from gp.formulas.objective.likelihood import Assessment, Likelihood
from gp.formulas.objective.losses import Floats
from gp.formulas.objective.noise import NoiseModel
from gp.formulas.templates.anchors import Anchors
from gp.formulas.templates.descent import LeastSquares
from gp.formulas.templates.form import Form
from gp.formulas.templates.starts import ROWS, Starts

STEPS, _LEAST_GAIN = 300, 1e-13
_ROBUST_ROUNDS, _ROBUST_STEPS, _SETTLED = 60, 3, 1e-9
"""Under a loss that is not squared error, least squares is reweighted up to so many times."""

_RIVAL_STARTS, _RIVAL_LOSS = 3, 1.3
"""So many local minima, within this factor of the least loss, are fitted on all the rows."""

_FINER = 10.0
"""A user who names a constant wants its value, so it is rounded this much less than others."""


class GivenForm(Complexity):
    """A form that the user gave costs nothing to describe."""

    def of_formulas(self, formulas: Sequence[Expression]) -> Floats:
        return np.zeros(len(formulas))


@dataclass(frozen=True)
class FormLikelihood(Likelihood):
    """Fits the formulas of one form, keeping to its ties and bounds, and to any points."""

    form: Form = field(kw_only=True)
    anchors: Anchors | None = field(default=None, kw_only=True)

    @classmethod
    def of(cls, plain: Likelihood, form: Form, anchors: Anchors | None = None) -> "FormLikelihood":
        fitter, noise = plain.fitter, (plain.noise_models, plain.allows_strays)
        return cls(
            fitter,
            plain.y,
            plain.precision,
            GivenForm(fitter.language),
            *noise,
            form=form,
            anchors=anchors,
        )

    def problem(self, weights: Floats) -> LeastSquares:
        roots = np.sqrt(weights / weights.sum())
        return LeastSquares(self.form, self.sample.inputs, self.sample.y, roots)

    def search(
        self, rng: np.random.Generator, clock: Clock, allows: Callable[[Expression], bool]
    ) -> list[Assessment]:
        """The best fits that can be found with no starting values, from the likeliest down.

        A local minimum that `allows` accepts is preferred to a lower one that it doesn't.
        """
        few = self.head(ROWS)
        assert isinstance(few, FormLikelihood)
        fits: list[Assessment] = []
        known = np.empty((0, len(self.form.names)))
        for noise in self.noise_models:
            problem = few.problem(few.weights_at(few.y, noise, np.zeros(len(few.y), bool)))
            starts = Starts(self.anchors.added_to(problem) if self.anchors else problem, rng)
            if len(known):
                starts.add(known)
            if not (len(known) and clock.expired):
                starts.search(clock, thorough=not len(known))
            known = starts.leaders
            allowed = np.array([allows(self.form.formula(start)) for start in known], bool)
            losses = np.where(allowed | ~allowed.any(), starts.losses, np.inf)
            close = known[losses <= _RIVAL_LOSS * losses.min(initial=np.inf)]
            close = close[: 1 if clock.expired or few is self else _RIVAL_STARTS]
            fits += [self.assess(self.form.formula(start), noise, STEPS) for start in close]
        return sorted(fits, key=lambda fit: fit.misfit)

    def finished(
        self,
        fit: Assessment,
        score: float,
        allows: Callable[[Expression], bool],
        finer: float = _FINER,
    ) -> Finished:
        """The fit with its errors, and with its constants rounded as far as `allows` accepts."""
        form, sample = self.form, self.sample
        values = form.constants_in(fit.formula)
        slopes = form.slopes(values[None], sample.inputs)[0]
        firsts = [places[0] for places in form.places]
        estimate, factor, roots = linearise(fit, firsts, self, list(slopes))
        if self.anchors and len(values):  # The points hold the curve, as very precise rows would.
            held = form.slopes(values[None], self.anchors.inputs)[0].T / self.anchors.tolerance
            factor = np.asarray(np.linalg.qr(np.vstack([held, factor]), "r"))
            estimate = msgspec.structs.replace(estimate, root=np.linalg.inv(factor))

        def harm(trial: Floats) -> float:
            if ((trial < form.low) | (trial > form.high)).any() or not allows(form.formula(trial)):
                return math.inf
            with np.errstate(all="ignore"):
                moves = form.values(trial[None], sample.inputs)[0] - fit.fitted
                return float(np.sum((finer * roots * moves) ** 2))

        formula = form.formula(rounded(values, finer * factor, [False] * len(values), harm))
        # A constant that stands in several places has the same errors in each.
        owners = [k for k, places in enumerate(form.places) for _ in places]
        root = np.zeros((len(owners),) * 2)
        root[:, : len(values)] = np.reshape(estimate.root, (len(values),) * 2)[owners]
        estimate = msgspec.structs.replace(
            estimate,
            places=tuple(at for places in form.places for at in places),
            values=tuple(values[owners].tolist()),
            root=tuple(map(tuple, root.tolist())),
            names=tuple(form.names[k] for k in owners),
        )
        deviance = self.total_deviance(formula, fit)
        return Finished(formula, fit.misfit, score, deviance, estimate)

    def total_deviance(self, formula: Expression, fit: Assessment) -> float:
        sample, kept = self.sample, ~fit.strays
        deviances = self.deviances(self.values_of(formula), fit.noise)[kept]
        mean = np.average(deviances, weights=sample.counts[kept])
        return float(mean * sample.observations[kept].sum())

    def assess(self, formula: Expression, noise: NoiseModel, steps: int = STEPS) -> Assessment:
        """The form is given, so only the rows decide whether some are strays."""
        return min(self.hypotheses(formula, noise, steps), key=lambda one: one.misfit)

    def _held(self, formula: Expression) -> list[int]:
        """An unknown is fitted even from a start that is a simple number."""
        return super()._held(self.form.expression)

    def _least_squares(
        self, formula: Expression, held: list[int], weights: Floats, steps: int
    ) -> tuple[Expression, Floats, Floats]:
        constants, loss = self.form.constants_in(formula)[None], self.sample.loss
        problem = self.problem(weights)
        if loss.takes_noise_model:
            constants = self._descend(problem, constants, steps)
        elif steps:
            constants, problem = self._reweighted(constants, weights)
        with np.errstate(all="ignore"):
            slopes = problem.slopes(constants)[0]
            return self.form.formula(constants[0]), constants[0], slopes @ slopes.T

    def _descend(self, problem: LeastSquares, start: Floats, steps: int) -> Floats:
        if self.anchors:
            return self.anchors.descend(problem, start, steps, _LEAST_GAIN)
        return problem.descend(start, steps, _LEAST_GAIN)[0]

    def _reweighted(self, constants: Floats, weights: Floats) -> tuple[Floats, LeastSquares]:
        loss, least, problem = self.sample.loss, math.inf, self.problem(weights)
        y = self.sample.y
        best = constants = self._descend(problem, constants, STEPS) if self.anchors else constants
        for _ in range(_ROBUST_ROUNDS):
            fitted = self.form.values(constants, self.sample.inputs)[0]
            if not (value := loss.mean(y, fitted, weights)) < least * (1 - _SETTLED):
                break
            with np.errstate(all="ignore"):
                _, residuals, by_row = loss.surrogate_at(y, fitted)
            roots = np.sqrt(weights * by_row / weights.sum())
            best, least = constants, value
            problem = replace(problem, y=fitted + residuals, roots=roots)
            constants = self._descend(problem, constants, _ROBUST_STEPS)
        return best, problem
