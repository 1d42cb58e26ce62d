"""A price on constants that rest on single rows, which no other row can confirm."""

import numpy as np

from gp.formulas.data.sample import Sample
from gp.formulas.expression.numerals import is_numeral
from gp.formulas.objective.likelihood import Assessment

_HIGH, _HIGHEST = 0.6, 0.95
"""A row's leverage is the share of its fitted value that it sets itself. It pays for any above the
first, as it would in leave-one-out cross-validation, up to the second."""

_MOST_ROWS = 2048
"""On more rows the check would be slow, and their evidence is tempered in any case."""


def leverage_nats(fit: Assessment, sample: Sample) -> float:
    places = [at for at, value in fit.formula.constants().items() if not is_numeral(value)]
    if not places or len(sample) > _MOST_ROWS:
        return 0.0
    slopes = fit.formula.gradient(sample.inputs.__getitem__, places)
    design = np.array([slope * np.sqrt(fit.weights / fit.weights.max()) for slope in slopes])
    design /= abs(design).max(axis=1, keepdims=True) + 1e-300
    _, sizes, basis = np.linalg.svd(np.nan_to_num(design), full_matrices=False)
    leverages = (basis[sizes > 1e-10 * sizes[0]] ** 2).sum(axis=0) / sample.observations
    leverages = leverages.clip(_HIGH, _HIGHEST)
    return float(((leverages - _HIGH) / (1 - leverages)).sum())
