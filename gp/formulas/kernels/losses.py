"""Losses, each as the weighted least-squares problem that Gauss-Newton solves in its place.

A loss maps a prediction, a target and a width to its value, a residual and that residual's weight.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from gp.numeric.loops import Rule
from gp.numeric.primitives import slopes_of
from gp.numeric.tracing.tracers import Tracer

Surrogate = Callable[[Any, Any, Any], tuple[Any, Any, Any]]

_LEAST_VARIANCE = 1e-3
"""Of a label. A surer row would ask for a step far beyond where the parabola holds."""

_NUDGE = 0.01
"""A user's loss that can't be traced is differenced over this share of its width."""


def _squared(prediction: Any, target: Any, width: Any) -> tuple[Any, Any, Any]:
    residual = target - prediction
    return residual * residual, residual, None


def _absolute(prediction: Any, target: Any, width: Any) -> tuple[Any, Any, Any]:
    residual = target - prediction
    return abs(residual), residual, 0.5 / np.maximum(abs(residual), width)


def _huber(prediction: Any, target: Any, width: Any) -> tuple[Any, Any, Any]:
    residual = target - prediction
    capped = np.minimum(abs(residual), width)
    return capped * (2 * abs(residual) - capped), residual, width / np.maximum(abs(residual), width)


def _log_loss(log_odds: Any, target: Any, width: Any) -> tuple[Any, Any, Any]:
    """The labels are doubted by `width`, so that classes that separate still get finite odds."""
    target, odds = width + target * (1 - 2 * width), np.exp(-abs(log_odds))
    probability = np.where(log_odds > 0, 1.0, odds) / (1 + odds)
    variance = np.maximum(probability * (1 - probability), _LEAST_VARIANCE)
    value = np.maximum(log_odds, 0.0) - target * log_odds + np.log(1 + odds)
    return value, (target - probability) / variance, 0.5 * variance


SURROGATES: dict[str, Surrogate] = {
    "squared_error": _squared,
    "absolute_error": _absolute,
    "huber": _huber,
    "log_loss": _log_loss,
}
SQUARED, CUSTOM = 0, len(SURROGATES)


def surrogate_for(loss: Callable[[Any, Any], Any]) -> Surrogate:
    """For a user's `loss(y_true, y_pred)`: a parabola of the same slope, least at the target."""

    def surrogate(prediction: Any, target: Any, width: float) -> tuple[Any, Any, Any]:
        if isinstance(prediction, Tracer):
            fall = -0.5 * slopes_of(loss, target, prediction)[1]
        else:
            prediction, target, nudge = np.float64(prediction), np.float64(target), _NUDGE * width
            fall = (loss(target, prediction - nudge) - loss(target, prediction + nudge)) / nudge / 4
        weight = np.maximum(abs(fall) / np.maximum(abs(target - prediction), width), 1e-30)
        return loss(target, prediction), fall / weight, weight

    surrogate.__name__ = getattr(loss, "__name__", "loss")
    return surrogate


def loss_rule(surrogate: Surrogate) -> Rule:
    """Per row: the weighted residual, the factor that weights derivatives, and the loss."""

    def rule(output: Any, target: Any, root_weight: Any, scale: Any, width: Any) -> Any:
        value, residual, weight = surrogate(output * scale, target, width)
        seed = root_weight if weight is None else root_weight * np.sqrt(weight)
        return residual * seed, seed, value * root_weight * root_weight

    rule.__name__ = surrogate.__name__
    return rule
