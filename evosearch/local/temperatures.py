"""Cooling schedules, and the choice of temperatures for a problem."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

HOT_ACCEPTANCE = 0.04


def geometric(progress: float, hot: float, cold: float) -> float:
    """Fall by the same factor in each round."""
    return hot * (cold / hot) ** progress


def linear(progress: float, hot: float, cold: float) -> float:
    """Fall by the same amount in each round."""
    return hot + (cold - hot) * progress


def logarithmic(progress: float, hot: float, cold: float) -> float:
    """Fall as 1 / log(time), scaled so as to end at `cold`."""
    return hot / (1 + (hot / cold - 1) * math.log1p(99 * progress) / math.log(100))


SCHEDULES: dict[str, Callable[[float, float, float], float]] = {
    "geometric": geometric,
    "linear": linear,
    "logarithmic": logarithmic,
}


def choose_range(gains: NDArray[np.float64], losses: NDArray[np.float64]) -> tuple[float, float]:
    """The first and last temperatures, from what a greedy descent met.

    Args:
        gains: The sizes of its improvements, in order. The later ones show the scale of the
            differences between good states, even where nearly all moves are far worse.
        losses: The sizes of the worse moves that it refused at the end: the walls to be climbed.
    """
    hot, cold = [], []
    if len(gains):
        late = gains[len(gains) // 2 :]
        hot.append(late.mean())
        cold.append(np.quantile(late, 0.25) / 8)
    if len(losses):
        hot.append(_temperature_accepting(losses, HOT_ACCEPTANCE))
        cold.append(np.quantile(losses, 0.01) / 8)
    return float(max(hot, default=1.0)), float(min(cold, default=0.01))


def _temperature_accepting(losses: NDArray[np.float64], share: float) -> float:
    def excess(log_temperature: float) -> float:
        with np.errstate(over="ignore"):
            return float(np.exp(-np.exp(logs - log_temperature)).mean()) - share

    logs = np.log(losses)
    return math.exp(brentq(excess, logs.min() - 3, logs.max(), xtol=0.01))
