"""The coefficients of a sum under a Student's t prior, by Newton's method.

The prior shrinks slight effects as a ridge would, and leaves strong ones nearly alone. A ridge
would reward splitting a strong effect among several terms that are much the same.

The products are compiled here and not left to BLAS, whose threads could change the last digits.
"""

import math
from typing import NamedTuple

import numpy as np

from evosearch.jit import lean_kernel
from gabil.additive.losses import Floats, Loss, Slopes

_MAX_STEPS, _MAX_HALVINGS = 30, 12
# A fit ends once a full step promises fewer nats than this for each output.
_TOLERANCE = 0.03
_ENOUGH_OF_PROMISE = 0.2  # A step that gains less of what it promised is halved.
_PRIOR_FREEDOM = 6  # Its degrees of freedom.
_CONSTANT_PRECISION = 1e-3  # The constant's prior is all but flat.
_JITTER = 1e-11  # Of the diagonal, so that a column which repeats another can be factorised.
_BLOCK = 512  # Rows at a time, so that the columns stay in the cache.


class Fit(NamedTuple):
    """A fitted sum. Its first column is the constant.

    Attributes:
        columns: At [term, row], the term's value.
        coefficients: At [output, term].
        precision: The curvature of the prior's penalty at 0.
        precisions: At [output, term], the ridge that pulls as hard as the prior does there.
        totals: At [output, row].
        slopes: The loss at those totals.
        whitening: For each output, the inverse of the Cholesky factor of the Hessian.
        nats: The loss plus the prior's penalty.
    """

    columns: Floats
    coefficients: Floats
    precision: float
    precisions: Floats
    totals: Floats
    slopes: Slopes
    whitening: Floats
    nats: float

    @property
    def variances(self) -> Floats:
        """At [output, term], the variance of the coefficient's posterior."""
        return np.asarray((self.whitening**2).sum(axis=1))

    @property
    def precision_nats(self) -> float:
        """What it costs to state the coefficients as finely as the rows fix them (Laplace)."""
        diagonals = np.diagonal(self.whitening, axis1=1, axis2=2)[:, 1:]
        return float(-np.log(diagonals * math.sqrt(self.precision)).sum())

    def without(self, term: int) -> Floats:
        """About the best coefficients once a term is left out."""
        covariances = np.einsum("oij,oi->oj", self.whitening, self.whitening[:, :, term])
        shift = covariances * (self.coefficients[:, term] / covariances[:, term])[:, None]
        return np.delete(self.coefficients - shift, term, axis=1)


def fit(
    loss: Loss,
    columns: Floats,
    precision: float,
    start: Floats | None = None,
    tolerance: float = _TOLERANCE,
) -> Fit:
    """Fit columns of which the first is all ones. Any coefficients that `start` lacks begin at 0.

    With many outputs each takes its own Newton step, and a line search reconciles them.
    """
    start = loss.start[:, None] if start is None else start
    coefficients = np.zeros((len(start), len(columns)))
    coefficients[:, : start.shape[1]] = start
    at_zero, tail = np.full(len(columns), precision), _PRIOR_FREEDOM + 1
    at_zero[0] = _CONSTANT_PRECISION

    def assess(trial: Floats) -> tuple[Floats, Slopes, float, Floats]:
        totals = np.zeros((len(trial), columns.shape[1]))
        add_products(trial, columns, totals)
        slopes, spread = loss.at(totals), 1 + at_zero * trial**2 / tail
        return (
            totals,
            slopes,
            slopes.nats + tail / 2 * float(np.log(spread).sum()),
            at_zero / spread,
        )

    totals, slopes, nats, precisions = assess(coefficients)
    for _ in range(_MAX_STEPS):
        whitening, gradient = whiten(columns, slopes.curvatures, slopes.residuals, precisions)
        white = np.einsum("oij,oj->oi", whitening, gradient - precisions * coefficients)
        promised = float((white**2).sum()) / 2
        if promised < tolerance * len(start):
            break
        step = np.einsum("oij,oi->oj", whitening, white)
        for _ in range(_MAX_HALVINGS):
            trial = assess(coefficients + step)
            if trial[2] < nats - _ENOUGH_OF_PROMISE * min(promised, nats):
                break
            step, promised = step / 2, promised / 2
        else:
            break
        coefficients, (totals, slopes, nats, precisions) = coefficients + step, trial
    return Fit(columns, coefficients, precision, precisions, totals, slopes, whitening, nats)


def whiten(
    columns: Floats, curvatures: Floats, residuals: Floats, precisions: Floats
) -> tuple[Floats, Floats]:
    """For each output, the inverse Cholesky factor of the Hessian, and minus the gradient."""
    size = len(columns)
    hessians, gradient = np.zeros((len(curvatures), size, size)), np.zeros((len(curvatures), size))
    _sum_products(columns, curvatures, residuals, hessians, gradient, np.empty(_BLOCK))
    diagonals = hessians.reshape(len(hessians), -1)[:, :: size + 1]
    diagonals += _JITTER * diagonals + precisions
    return np.linalg.inv(np.linalg.cholesky(hessians)), gradient


@lean_kernel(fastmath=True)
def add_products(coefficients: Floats, columns: Floats, totals: Floats) -> None:
    """`totals += coefficients @ columns`."""
    for start in range(0, columns.shape[1], _BLOCK):
        for output in range(len(totals)):
            total = totals[output, start : start + _BLOCK]
            for term in range(len(columns)):
                column, factor = columns[term, start : start + _BLOCK], coefficients[output, term]
                for row in range(len(total) if factor else 0):
                    total[row] += factor * column[row]


@lean_kernel(fastmath=True)
def _sum_products(
    columns: Floats,
    curvatures: Floats,
    residuals: Floats,
    hessians: Floats,
    gradient: Floats,
    weighted: Floats,
) -> None:
    """Add up the gradient, and the lower triangle of each Hessian."""
    for start in range(0, columns.shape[1], _BLOCK):
        stop = start + _BLOCK
        for output in range(len(hessians)):
            curvature, residual = curvatures[output, start:stop], residuals[output, start:stop]
            for first in range(len(columns)):
                one, total = columns[first, start:stop], 0.0
                for row in range(len(one)):
                    weighted[row] = one[row] * curvature[row]
                    total += one[row] * residual[row]
                gradient[output, first] += total
                for second in range(first + 1):
                    other, total = columns[second, start:stop], 0.0
                    for row in range(len(other)):
                        total += weighted[row] * other[row]
                    hessians[output, first, second] += total
