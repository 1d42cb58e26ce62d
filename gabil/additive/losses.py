"""Likelihoods of a target, given totals at [output, row]."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# A sum counts as exact once it leaves this share of the target's variance.
_EXACT = 1e-12
# Keeps the curvature above 0 where a class is all but certain.
_LEAST_VARIANCE = 1e-9


class Slopes(NamedTuple):
    """The negative log likelihood, and how it changes with each total.

    Attributes:
        nats: Its value.
        residuals: Minus its first derivatives.
        curvatures: Its second derivatives, each for one output alone.
    """

    nats: float
    residuals: Floats
    curvatures: Floats


class Loss(Protocol):
    """A target with its weights, which count observations."""

    weights: Floats

    @property
    def start(self) -> Floats:
        """The best constant for each output."""

    def at(self, totals: Floats) -> Slopes: ...

    def by_row(self, totals: Floats, slopes: Slopes) -> Floats:
        """Each row's nats, up to a constant. Any noise is as it was where `slopes` were taken."""


@dataclass
class Normal:
    """Numbers of unit spread, whose noise has the variance that the totals leave."""

    target: Floats
    weights: Floats

    @property
    def start(self) -> Floats:
        return np.array([np.average(self.target, weights=self.weights)])

    def at(self, totals: Floats) -> Slopes:
        errors, evidence = self.target - totals, self.weights.sum()
        weighted = self.weights * errors
        variance = float((weighted * errors).sum()) / evidence + _EXACT
        nats = evidence / 2 * math.log(variance / _EXACT)
        return Slopes(nats, weighted / variance, self.weights[None] / variance)

    def by_row(self, totals: Floats, slopes: Slopes) -> Floats:
        return np.asarray(slopes.curvatures[0] * (self.target - totals[0]) ** 2 / 2)


@dataclass
class Bernoulli:
    """Two classes, of which the total is the second's log odds."""

    labels: NDArray[np.int64]
    weights: Floats

    def __post_init__(self) -> None:
        self._signs = 2.0 * self.labels - 1

    @property
    def start(self) -> Floats:
        return np.diff(np.log(np.bincount(self.labels, self.weights, 2) + 0.5))

    def at(self, totals: Floats) -> Slopes:
        odds_against = np.exp(np.minimum(-self._signs * totals, 600))
        right = 1 / (1 + odds_against)
        nats = -float((self.weights * np.log(right)).sum())
        wrong = self.weights * odds_against * right
        return Slopes(nats, self._signs * wrong, wrong * right + _LEAST_VARIANCE * self.weights)

    def by_row(self, totals: Floats, slopes: Slopes) -> Floats:
        return np.asarray(self.weights * np.logaddexp(0, -self._signs * totals[0]))


@dataclass
class Multinomial:
    """Many classes, each with a total. Their chances are the softmax of the totals."""

    labels: NDArray[np.int64]
    weights: Floats
    n_classes: int

    @property
    def start(self) -> Floats:
        return np.log(np.bincount(self.labels, self.weights, self.n_classes) + 0.5)

    def at(self, totals: Floats) -> Slopes:
        chances = np.exp(np.maximum(totals - totals.max(axis=0), -600))
        chances /= chances.sum(axis=0)
        own = self.labels, np.arange(len(self.labels))
        nats = -float((self.weights * np.log(chances[own])).sum())
        residuals = -self.weights * chances
        curvatures = residuals * (chances - 1) + _LEAST_VARIANCE * self.weights
        residuals[own] += self.weights
        return Slopes(nats, residuals, curvatures)

    def by_row(self, totals: Floats, slopes: Slopes) -> Floats:
        own = totals[self.labels, np.arange(len(self.labels))]
        return np.asarray(self.weights * (np.logaddexp.reduce(totals) - own))


def loss_for_classes(labels: NDArray[np.int64], weights: Floats, n_classes: int) -> Loss:
    return Multinomial(labels, weights, n_classes) if n_classes > 2 else Bernoulli(labels, weights)
