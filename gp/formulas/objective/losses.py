"""The losses. Each knows its value, its least-squares surrogate and its best constant."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from gp.formulas.kernels.losses import CUSTOM, SURROGATES, Surrogate, loss_rule, surrogate_for
from gp.numeric.machines import compiles
from gp.numeric.native_rules import Shape

Floats = NDArray[np.float64]
LossSpec = str | Callable[[Any, Any], Any]

MOST_EVIDENCE = 1100.0
"""Rows beyond this many buy no further terms. A term must then cut the loss by a share that a
reader would notice, as in a tempered likelihood."""

_RARE_CLASS_LOSS = 0.2
"""A constant's log loss for a class of one row in 20. A rarer class needs more rows to show."""

_LOG_ODDS_RANGE = 20.0
"""The span of log-odds that covers every probability of interest."""


@dataclass(frozen=True)
class Loss:
    """A loss for each row. `width`, in the target's units, is where it is smoothed."""

    width: float = 0.0

    name: ClassVar[str]
    degree: ClassVar[int] = 2
    """The loss of a small error grows as this power of it."""
    has_scale: ClassVar[bool] = True
    """Whether the size of the noise is unknown, so that losses are compared by their ratio."""
    rescalable: ClassVar[bool] = True
    """Whether the target's units may be changed for the search."""
    robust: ClassVar[bool] = False
    """Whether it shrugs off stray rows by itself."""
    takes_noise_model: ClassVar[bool] = False
    """Whether a noise model may reweight its rows. Any other loss is a noise model itself."""
    for_classes: ClassVar[bool] = False

    @property
    def calls_python(self) -> bool:
        """Whether the kernels must call back into Python for it."""
        return False

    @property
    def code(self) -> int:
        """Its number in the kernels."""
        return list(SURROGATES).index(self.name)

    @property
    def surrogate(self) -> Surrogate:
        return SURROGATES[self.name]

    @property
    def nats_per_observation(self) -> float:
        """What an observation gains if the loss falls by a factor of e, or with no scale by 1."""
        return 1 / self.degree if self.has_scale else 1.0

    def by_row(self, y: Floats, prediction: Any) -> Floats:
        with np.errstate(all="ignore"):
            return self.surrogate(np.broadcast_to(prediction, y.shape), y, self.width)[0]

    def mean(self, y: Floats, prediction: Any, weights: Floats) -> float:
        with np.errstate(all="ignore"):
            return float(np.sum(self.by_row(y, prediction) * weights) / weights.sum())

    def as_least_squares(self, y: Floats, fitted: Floats) -> tuple[Floats, Floats]:
        """The working target and weights of iteratively reweighted least squares, at `fitted`."""
        with np.errstate(all="ignore"):
            _, residual, weight = self._smoothed(y - fitted).surrogate_at(y, fitted)
        return fitted + residual, weight

    def surrogate_at(self, y: Floats, fitted: Floats) -> tuple[Floats, Floats, Floats]:
        value, residual, weight = self.surrogate(fitted, y, self.width)
        return value, residual, np.ones(len(y)) if weight is None else weight

    def best_constant(self, y: Floats, weights: Floats) -> float:
        from scipy.optimize import minimize_scalar

        low, span = y.min(), np.ptp(y)
        found = minimize_scalar(
            lambda share: self.mean(y, low + share * span, weights),
            bounds=(0, 1),
            options={"xatol": 1e-12},
        )
        return float(low + found.x * span)

    def most_evidence(self, y: Floats, weights: Floats) -> float:
        return MOST_EVIDENCE

    def usual_range(self, y: Floats) -> float:
        """How widely a sensible formula's values range."""
        return float(np.ptp(y)) or 1.0

    def as_reported(self) -> Self:
        """The loss as a user would compute it."""
        return self

    def _smoothed(self, residuals: Floats) -> Self:
        """A kink would give all the weight to the few rows that are fitted best."""
        return replace(self, width=max(self.width, float(np.median(abs(residuals)))))


class SquaredError(Loss):
    name = "squared_error"
    takes_noise_model = True

    def as_least_squares(self, y: Floats, fitted: Floats) -> tuple[Floats, Floats]:
        return y, np.ones(len(y))

    def best_constant(self, y: Floats, weights: Floats) -> float:
        return float((y * weights).sum() / weights.sum()) if np.ptp(y) else float(y[0])


class AbsoluteError(Loss):
    name = "absolute_error"
    degree = 1
    robust = True


class Huber(Loss):
    name = "huber"
    robust = True


class LogLoss(Loss):
    """The Bernoulli likelihood of log-odds. Each label is doubted by the share `width`."""

    name = "log_loss"
    has_scale = rescalable = False
    for_classes = True

    @classmethod
    def for_rows(cls, n_rows: int) -> "LogLoss":
        """With as much doubt as a quarter of a row could cast, so that odds stay finite."""
        return cls(0.25 / (n_rows + 1))

    def best_constant(self, y: Floats, weights: Floats) -> float:
        share = float((y * weights).sum() / weights.sum())
        return math.log((share + self.width) / (1 - share + self.width))

    def most_evidence(self, y: Floats, weights: Floats) -> float:
        at_stake = self.mean(y, self.best_constant(y, weights), weights)
        return MOST_EVIDENCE * max(1.0, _RARE_CLASS_LOSS / at_stake)

    def usual_range(self, y: Floats) -> float:
        return _LOG_ODDS_RANGE

    def as_reported(self) -> Self:
        return replace(self, width=0.0)

    def _smoothed(self, residuals: Floats) -> Self:
        return self


@dataclass(frozen=True)
class UserLoss(Loss):
    """A user's `loss(y_true, y_pred)`. Its kinks are smoothed over `width`."""

    function: Callable[[Any, Any], Any] = field(kw_only=True)

    name = "custom"
    rescalable = False

    @cached_property
    def calls_python(self) -> bool:
        return not compiles(loss_rule(self.surrogate), Shape(outputs=2, inputs=3, numbers=2))

    @property
    def code(self) -> int:
        return CUSTOM

    @property
    def surrogate(self) -> Surrogate:
        return surrogate_for(self.function)

    def by_row(self, y: Floats, prediction: Any) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(self.function(y, np.broadcast_to(prediction, y.shape)))


_BY_NAME = {kind.name: kind for kind in (SquaredError, AbsoluteError, Huber)}
_HUBER_WIDTH, _KINK_WIDTH = 0.1, 1e-4
"""As shares of the target's interquartile range."""


def regression_loss(spec: LossSpec, y: Floats, huber_delta: float | None) -> Loss:
    """The loss that a user asked for, with a width to suit the target `y`."""
    spread = float(np.ptp(np.quantile(y, [0.25, 0.75])) or np.ptp(y) or 1.0)
    if callable(spec):
        values = np.asarray(spec(y, y + spread))
        if values.shape != y.shape or not (values >= 0).all():
            raise ValueError("loss(y_true, y_pred) must give a loss of 0 or more for each row.")
        return UserLoss(_KINK_WIDTH * spread, function=spec)
    if not isinstance(spec, str) or spec not in _BY_NAME:
        raise ValueError(f"loss must be one of {tuple(_BY_NAME)} or a function, not {spec!r}.")
    if spec == Huber.name:
        return Huber(float(huber_delta or _HUBER_WIDTH * spread))
    return _BY_NAME[spec](_KINK_WIDTH * spread)
