"""How good some predictions are. Every score follows the rows' weights."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graftwood.numerals import percent, plain
from graftwood.validation.examples import Floats
from graftwood.validation.outcomes import Outcomes

TOP_SHARE = 0.1
"""Lift is measured on this share of the rows: those with the highest chances."""
_CALIBRATION_BINS = 10
_LEAST_CHANCE = float(np.finfo(np.float64).eps)
NAMES = {
    True: ("accuracy", "AUC", "log loss", "precision", "recall", "lift", "calibration error"),
    False: ("R²", "RMSE", "MAE"),
}
"""The scores of classes, and of numbers."""
_SHARES = ("accuracy", "precision", "recall", "calibration error")


class Ranking(NamedTuple):
    """The rows in groups of equal chance, highest first: the chance, the weight, and the hits."""

    chances: Floats
    weights: Floats
    hits: Floats

    @classmethod
    def of(cls, outcomes: Outcomes, label: Any) -> "Ranking":
        weights = outcomes.rows.weights
        chances, group = np.unique(-outcomes.chance_of(label), return_inverse=True)
        totals, hits = (_sums(group, w) for w in (weights, weights * (outcomes.actual == label)))
        return cls(-chances[totals > 0], totals[totals > 0], hits[totals > 0])

    def gains(self) -> tuple[Floats, Floats]:
        """The share of all the rows down to each group, and the share of the hits among them."""
        return _shares_so_far(self.weights), _shares_so_far(self.hits)

    def auc(self) -> float:
        return float(
            np.trapezoid(_shares_so_far(self.hits), _shares_so_far(self.weights - self.hits))
        )

    def lift(self) -> float:
        return float(np.interp(TOP_SHARE, *self.gains())) / TOP_SHARE

    def binned(self) -> "Ranking":
        """In bins of about equal weight, each with its mean chance."""
        middles = (self.weights.cumsum() - self.weights / 2) / self.weights.sum()
        bins = pd.factorize((middles * _CALIBRATION_BINS).astype(int))[0]
        expected, weights, hits = (
            _sums(bins, values) for values in (self.chances * self.weights, *self[1:])
        )
        return Ranking(expected / weights, weights, hits)

    def calibration_error(self) -> float:
        chances, weights, hits = self.binned()
        return float(abs(chances * weights - hits).sum() / weights.sum())


def scores(outcomes: Outcomes) -> dict[str, float]:
    """The first is accuracy or R². A score that the rows can't give is NaN."""
    with np.errstate(all="ignore"):
        found = _of_numbers(outcomes) if outcomes.chances is None else _of_classes(outcomes)
    return {name: float(value) for name, value in found.items()}


def _of_numbers(outcomes: Outcomes) -> dict[str, Any]:
    actual, mean = outcomes.actual, _mean_by(outcomes.rows.weights)
    errors = outcomes.predicted - actual
    square, variance = mean(errors**2), mean((actual - mean(actual)) ** 2)
    explained = 1 - square / variance if np.ptp(actual) else float(not square)
    found = {
        "R²": explained if len(actual) > 1 else np.nan,
        "RMSE": np.sqrt(square),
        "MAE": mean(abs(errors)),
    }
    if outcomes.rows.sigma is not None:
        found["χ² per row"] = mean((errors / outcomes.rows.sigma) ** 2)
    return found


def _of_classes(outcomes: Outcomes) -> dict[str, Any]:
    mean = _mean_by(outcomes.rows.weights)
    each = pd.DataFrame([class_scores(outcomes, label) for label in outcomes.judged])
    if len(each) > 1:  # As in scikit-learn, so that a model gains nothing by ignoring a class
        each = each.fillna({"precision": 0.0})
    averages = each.mean().to_dict()
    return {
        "accuracy": mean(outcomes.actual == outcomes.predicted),
        "AUC": averages.pop("AUC"),
        "log loss": mean(-np.log(outcomes.chance_of_actual.clip(_LEAST_CHANCE))),
        **averages,
    }


def class_scores(outcomes: Outcomes, label: Any) -> dict[str, float]:
    """For one class against the rest."""
    ranking, weights = Ranking.of(outcomes, label), outcomes.rows.weights
    actual, flagged = outcomes.actual == label, outcomes.predicted == label
    with np.errstate(all="ignore"):
        return {
            "AUC": ranking.auc(),
            "precision": weights @ (actual & flagged) / (weights @ flagged),
            "recall": weights @ (actual & flagged) / (weights @ actual),
            "lift": ranking.lift(),
            "calibration error": ranking.calibration_error(),
        }


def commonest_class_accuracy(outcomes: Outcomes) -> float:
    """The accuracy to beat."""
    weights = outcomes.rows.weights
    return float(np.bincount(pd.factorize(outcomes.actual)[0], weights).max() / weights.sum())


def show_score(name: str, value: float) -> str:
    if name in _SHARES or np.isnan(value):
        return percent(value)
    if name == "R²" and value > -100:
        return f"{value:z.4f}"
    return (
        f"{value:z.3f}" if name in ("AUC", "log loss") else plain(value, 3 if name == "lift" else 4)
    )


def _mean_by(weights: Floats) -> Callable[[NDArray[Any]], Any]:
    return lambda values: weights @ values / weights.sum()


def _shares_so_far(weights: Floats) -> Floats:
    return np.append(0, weights.cumsum()) / weights.sum()


def _sums(groups: NDArray[Any], values: NDArray[Any]) -> Floats:
    return np.asarray(np.bincount(groups, values), np.float64)
