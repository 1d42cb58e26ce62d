"""Telling noise from a smooth misfit, such as finite differences or an approximate table leave.

A smooth misfit is no sample of independent errors, so it is no evidence: each further term would
fit it better, without end. The law is then at the knee of the front.
"""

from collections.abc import Sequence

import numpy as np

from gp.formulas.data.sample import Sample
from gp.formulas.objective.likelihood import Assessment
from gp.formulas.objective.losses import Floats

_FEWEST_ROWS, _PROBES = 20, 256
_SMOOTH = 0.3
"""Residuals are smooth if neighbours' differ by under this share of what strangers' do."""

_KNEE = 0.5
"""Further terms must explain this share as much for their length as the most telling law does."""

_PER_CONSTANT = 3.0
"""Nats. With no noise, the digits that a constant needs say nothing."""

LAW = 1e-3
"""A law leaves under this share of a constant's deviance."""


def law_under_smooth_misfit(fits: Sequence[Assessment], sample: Sample) -> Assessment | None:
    """The fit to stop at, or None if the residuals are noise."""
    best = min(fits, key=lambda fit: fit.score)
    baseline = max((fit.dispersion for fit in fits if fit.dispersion < np.inf), default=0.0)
    laws = [fit for fit in fits if fit.dispersion < LAW * baseline]
    if best.exact or len(laws) < 2 or not is_smooth(best, sample):
        return None
    gains = np.log([baseline / fit.dispersion for fit in laws])
    lengths = np.array([fit.structure + _PER_CONSTANT * (1 + fit.n_fitted) for fit in laws])
    return laws[int(np.argmax(gains - _KNEE * (gains / lengths).max() * lengths))]


def is_smooth(fit: Assessment, sample: Sample) -> bool:
    """Whether rows that are near each other, in the formula's inputs, have like residuals."""
    inputs = sample.inputs[fit.formula.inputs()]
    if len(sample) < _FEWEST_ROWS or not len(inputs):
        return False
    residuals: Floats = (sample.y - sample.values_of(fit.formula)) * np.sqrt(fit.weights)
    ranks = inputs.argsort(axis=1).argsort(axis=1).astype(np.float32)
    probes = np.arange(min(_PROBES, len(sample)))
    distances = sum((row[probes, None] - row) ** 2 for row in ranks) + np.zeros((1, 1), np.float32)
    distances[probes, probes] = np.inf
    near = np.median(abs(residuals[probes] - residuals[distances.argmin(axis=1)]))
    return bool(near < _SMOOTH * np.median(abs(residuals - np.roll(residuals, 1))))
