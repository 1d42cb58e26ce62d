"""Cooling schedules, and the choice of temperatures for a problem."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

# The share of worse moves to accept at first, on the tightest budget and on an ample one.
LEAST_ACCEPTANCE, MOST_ACCEPTANCE = 0.02, 0.6

_FROZEN = 8
"""At the end, the least losses are this many times the temperature: 1 in 3,000 is accepted."""


def geometric(progress: float, hot: float, cold: float) -> float:
    """Fall by the same factor in each round."""
    return hot * (cold / hot) ** progress


def linear(progress: float, hot: float, cold: float) -> float:
    """Fall by the same amount in each round."""
    return hot + (cold - hot) * progress


def logarithmic(progress: float, hot: float, cold: float) -> float:
    """Fall as 1 / log(time), scaled so as to end at `cold`."""
    return hot / (1 + (hot / cold - 1) * math.log1p(99 * progress) / math.log(100))


SCHEDULES: dict[str, Callable[..., float]] = {
    "geometric": geometric,
    "linear": linear,
    "logarithmic": logarithmic,
}


class Survey(NamedTuple):
    """The changes in cost that a greedy descent saw.

    Attributes:
        gains: The sizes of its improvements, in order. The later ones show the scale of the
            differences between good states, even where nearly all moves are far worse.
        moments: When each came, from 0 to 1.
        losses: The sizes of the worse moves that it refused at the end, around a local optimum.
    """

    gains: NDArray[np.float64]
    moments: NDArray[np.float64]
    losses: NDArray[np.float64]


def choose_range(survey: Survey, schedule: str) -> tuple[float, float]:
    """The first and last temperatures for a named schedule."""
    highs: list[float] = []
    lows: list[float] = []
    if len(survey.gains):
        late = survey.gains[len(survey.gains) // 2 :]
        highs.append(np.median(late))
        lows.append(np.quantile(late, 0.25) / _FROZEN)
    if len(survey.losses):
        highs.append(_temperature_accepting(survey.losses, _first_acceptance(survey)))
        lows.append(np.quantile(survey.losses, 0.01) / _FROZEN)
    hot, cold = float(max(highs, default=1.0)), float(min(lows, default=0.01))
    # These two linger at one end of the range, where little is gained, so that end moves inwards.
    if schedule == "linear":
        return max(hot / 2, cold), cold
    return hot, max(hot / 25, cold) if schedule == "logarithmic" else cold


def _first_acceptance(survey: Survey) -> float:
    """Start hot only if the descent soon levelled off, since then there is time to cool again."""
    late, whole = survey.gains[survey.moments >= 0.5].sum(), survey.gains.sum()
    if not late:
        return MOST_ACCEPTANCE
    return float(np.clip(0.3 * np.log10(whole / late / 2), LEAST_ACCEPTANCE, MOST_ACCEPTANCE))


def _temperature_accepting(losses: NDArray[np.float64], share: float) -> float:
    def excess(log_temperature: float) -> float:
        with np.errstate(over="ignore"):
            return float(np.exp(-np.exp(logs - log_temperature)).mean()) - share

    logs = np.log(losses)
    return math.exp(brentq(excess, logs.min() - 3, logs.max() + 3, xtol=0.01))
