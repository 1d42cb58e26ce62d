"""One output's fit of a template."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evosearch.control.budget import Clock
from gp.formulas.data.sample import Sample
from gp.formulas.finishing.finisher import RIVAL_NATS, Answer, as_rivals
from gp.formulas.objective.likelihood import Assessment
from gp.formulas.requirements.reading import Requirements
from gp.formulas.templates.composite import CompositeSearch, Path
from gp.formulas.templates.fitting import FormLikelihood
from gp.formulas.templates.reading import Template

UNDEFINED = (
    "The template is undefined on some rows, or can't give them under the noise model, for every "
    "value of its constants that was tried. Check the arguments of its logarithms, roots, powers "
    "and divisions, and any bounds."
)

_REDUNDANT, _INVOLVED = 1e-10, 0.01
"""A mix of constants that moves the curve by under the first share of their own effects is free.
Those with more than the second share in the mix are named."""


class TemplateSearch(CompositeSearch):
    """Fits the template in place of a search for a form."""

    def __init__(
        self,
        template: Template,
        requirements: Requirements,
        sample: Sample,
        *rest: Any,
        **more: Any,
    ) -> None:
        super().__init__(requirements, sample, *rest, **more)
        self.template = template.over(sample.features)
        n_constants = len(self.template.form.names)
        if n_constants > (n_rows := len(self.sample)):
            raise ValueError(
                f"The template has {n_constants} constants, but there are only {n_rows} distinct "
                "rows (n_samples) to fit them to. Fix some of them."
            )

    def _fit(self, clock: Clock, seed: int, checkpoint: Path) -> Answer:
        required, form = self.requirements, self.template.form
        likelihood = FormLikelihood.of(self._unshifted(), form, required.anchors)
        fits = likelihood.search(np.random.default_rng(seed), clock, required.allow)
        if fits and not (fits[0].noise.is_given or likelihood.weights_are_precisions(fits[0])):
            plain = likelihood.on(self.sample.weighted_by_importance())
            likelihood = FormLikelihood.of(plain, form, required.anchors)
            fits = [likelihood.assess(fit.formula, fit.noise) for fit in fits]
        if not (fits := [fit for fit in fits if fit.misfit < math.inf]):
            raise ValueError(UNDEFINED)
        best = min(fits, key=lambda fit: (not required.are_met_by(fit.formula), fit.misfit))
        return self._answer([(likelihood, best, best.misfit)])

    def _answer(self, ranked: Sequence[tuple[FormLikelihood, Assessment, float]]) -> Answer:
        """Make the answer from some fits and their scores, the best first."""
        (likelihood, best, least), required = ranked[0], self.requirements
        if not required.are_met_by(best.formula):
            raise ValueError(
                f"The template's best fit can't be proved to {required.text(best.formula)}. "
                "Change the template, or give its constants bounds under which that holds."
            )
        _warn_of_loose_constants(likelihood, best)
        shown = [own.finished(fit, score, required.are_met_by) for own, fit, score in ranked]
        shown[0] = replace(shown[0], pinned=True)
        rivals = as_rivals([one for one in shown if one.score < least + RIVAL_NATS])
        strays = np.sort(self.sample.rows[best.strays])
        return Answer(shown, best.noise, strays, rivals)


def _warn_of_loose_constants(likelihood: FormLikelihood, fit: Assessment) -> None:
    form = likelihood.form
    values, names = form.constants_in(fit.formula), np.array(form.names)
    if not len(values):
        return
    if len(stopped := names[(values <= form.low) | (values >= form.high)]):
        message = f"The fit stopped at a bound of {', '.join(stopped)}, so its errors are rough."
        warnings.warn(message, UserWarning, stacklevel=2)
    slopes = likelihood.problem(fit.weights).slopes(values[None])[0]
    slopes /= abs(slopes).max(axis=1, keepdims=True, initial=1e-300)
    mixes, effects, _ = np.linalg.svd(slopes, full_matrices=False)
    free = (abs(mixes[:, effects <= _REDUNDANT * effects[0]]) > _INVOLVED).any(axis=1)
    if len(loose := names[free & (names != "")]):
        warnings.warn(
            f"The rows don't determine {', '.join(loose)}: other values fit just as well. Fix a "
            "constant, or check that none is a mistyped column.",
            UserWarning,
            stacklevel=2,
        )
