"""How a scorecard does on some rows: its counts, its chances and its cut-off. The points stay."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from evosearch.learning.rows import row_keys
from gabil.data.training import Training
from gabil.model.operating_point import OperatingPoint
from gabil.model.scorecard import Floats, Risk, Scorecard

# Terms were picked for fitting these rows, so each is taken to have used up this much of χ².
_FREEDOM_PER_CONDITION = 1.0
_LEAST_SLOPE = 1e-4  # In log odds for each standard deviation of the total.
_MAX_STEPS, _TOLERANCE = 60, 1e-6


def count_scorecard(
    card: Scorecard, training: Training, point: OperatingPoint | None, *, keep_cutoffs: bool = False
) -> Scorecard:
    shares = training.sample_weights / training.sample_weights.sum()
    parts = card.contributions(training.table, len(training))
    totals, terms = next(parts), []
    for term, part in zip(card.terms, parts, strict=True):
        totals += part
        rows = float(training.rows[part[:, np.argmax(np.abs(term.points))] != 0].sum())
        terms.append(replace(term, rows=rows, spread=_spread(part, shares)))
    card = replace(card, terms=tuple(terms))
    if not (card.risk and point):
        with np.errstate(over="ignore"):
            return replace(
                card, error=float((shares * (totals[:, 0] - training.target) ** 2).sum())
            )
    totals, groups = _distinct(totals)
    n_classes = len(training.classes)
    cells = np.bincount(groups * n_classes + training.labels, shares, len(totals) * n_classes)
    counts = np.asarray(cells, np.float64).reshape(-1, n_classes)
    risk = card.risk
    if n_classes > 1:
        risk = _calibrated(risk, totals, counts * training.weights.sum(), card.size)
    if n_classes > 1 and not keep_cutoffs:
        risk = replace(risk, cutoffs=_cutoffs(risk, totals, counts, point))
    costs = counts * point.costs
    error = 1 - costs[np.arange(len(costs)), risk.labels(totals)].sum() / costs.sum()
    log_loss = float(-(counts * np.log(np.maximum(risk.chances(totals), 1e-300))).sum()) + 0.0
    span = (float(totals.min()), float(totals.max())) if n_classes == 2 else None
    return replace(card, risk=risk, error=max(0.0, float(error)), log_loss=log_loss, span=span)


def _spread(points: Floats, shares: Floats) -> float:
    """Adding the same points to every class changes nothing, so that part is left out."""
    if points.shape[1] > 1:
        points = points - points.mean(axis=1, keepdims=True)
    scale = float(np.abs(points).max()) or 1.0
    scaled = points / scale
    means, squares = (np.einsum("r,ro->o", shares, part) for part in (scaled, scaled**2))
    return scale * math.sqrt(max(0.0, float((squares - means**2).mean())))


def _distinct(totals: Floats) -> tuple[Floats, NDArray[np.intp]]:
    groups, keys = pd.factorize(row_keys(totals.T, len(totals)))
    distinct = np.empty((len(keys), totals.shape[1]))
    distinct[groups] = totals
    return distinct, groups


def _calibrated(risk: Risk, totals: Floats, evidence: Floats, size: int) -> Risk:
    """Platt's scaling of the totals, shrunk as van Houwelingen and le Cessie propose."""
    n_classes = evidence.shape[1]
    scores = totals * np.eye(2)[risk.event] if n_classes == 2 else totals
    sizes, by_class = evidence.sum(axis=1), evidence.sum(axis=0)
    middle = np.average(scores, axis=0, weights=sizes)
    unit = _spread(totals, sizes / sizes.sum()) or 1.0
    scores = (scores - middle) / unit
    # Each class lends one imagined row to the others, so that no chance is ever 0 or 1.
    doubted = evidence / (by_class + 2)
    evidence = evidence - doubted + (doubted.sum(axis=1, keepdims=True) - doubted) / (n_classes - 1)
    _, _, without = _fit_odds(scores, evidence, 0.0)
    slope, _, nats = _fit_odds(scores, evidence, None)
    chi_squared = max(2 * (without - nats), 1e-9)
    slope *= max(0.5, 1 - _FREEDOM_PER_CONDITION * size / chi_squared)
    doubling = float(f"{math.log(2) * unit / max(slope, _LEAST_SLOPE):.3g}")
    if len(totals) == 1:
        doubling = risk.doubling
    per_point = math.log(2) / doubling
    even = middle - _fit_odds(scores, evidence, per_point * unit)[1] / per_point
    if n_classes == 2:
        even = np.array([round(even[risk.event] - even[1 - risk.event], 2)])
    else:
        even = np.rint(even - np.sort(even)[n_classes // 2])
    return replace(risk, doubling=doubling, even=tuple((even + 0.0).tolist()))


def _fit_odds(scores: Floats, evidence: Floats, slope: float | None) -> tuple[float, Floats, float]:
    """The slope, unless it is given, and the offsets of softmax(slope × scores + offsets).

    Also returns the loss in nats. This is Newton's method, with steps halved until they gain.
    """
    sizes = evidence.sum(axis=1, keepdims=True)

    def assess(guess: Floats) -> tuple[Floats, float]:
        chances = softmax(guess[0] * scores + guess[1:], axis=1)
        return chances, float(-(evidence * np.log(np.maximum(chances, 1e-300))).sum())

    guess = np.array([slope or 0.0, *np.log(evidence.sum(axis=0) + 1e-9)])
    chances, nats = assess(guess)
    free = slice(0 if slope is None else 1, None)
    for _ in range(_MAX_STEPS):
        expected = sizes * chances
        centred = scores - (chances * scores).sum(axis=1, keepdims=True)
        gradient = np.append(((evidence - expected) * scores).sum(), (evidence - expected).sum(0))
        hessian = np.diag(np.append((expected * centred**2).sum(), expected.sum(axis=0)) + 1e-6)
        hessian[0, 1:] = hessian[1:, 0] = (expected * centred).sum(axis=0)
        hessian[1:, 1:] -= np.einsum("gi,gj->ij", expected, chances)
        step = np.zeros_like(guess)
        step[free] = np.linalg.solve(hessian[free, free], gradient[free])
        while step @ gradient > _TOLERANCE and (trial := assess(guess + step))[1] >= nats:
            step /= 2
        if step @ gradient <= _TOLERANCE:
            break
        guess, (chances, nats) = guess + step, trial
    return float(guess[0]), guess[1:], nats


def _cutoffs(
    risk: Risk, totals: Floats, counts: Floats, point: OperatingPoint
) -> tuple[float, ...]:
    even, flagged = np.array(risk.even), point.flagged
    points = risk.doubling * np.log2(np.maximum(point.costs / point.costs.max(), 1e-30))
    if len(risk.classes) > 2:
        cutoffs = even - np.rint(points - points.min())
        if flagged is not None:
            others = np.delete(totals - cutoffs, flagged, axis=1).max(axis=1)
            leads = totals[:, flagged] - others
            least = point.least_score(leads, risk.chances(totals)[:, flagged], counts)
            cutoffs[flagged] = min(least, leads.max() + 1) - 0.5
        return tuple((cutoffs + 0.0).tolist())
    if flagged is None:
        balance = even[0] + points[1 - risk.event] - points[risk.event]
        # At even odds the first class is predicted, as `argmax` would have it.
        return (float(math.floor(balance) + 1 if risk.event else math.ceil(balance)),)
    scores = totals[:, 0] * (1 if flagged == risk.event else -1)
    least = point.least_score(scores, risk.chances(totals)[:, flagged], counts)
    least = min(least, scores.max() + 1)
    return (least if flagged == risk.event else math.floor(-least) + 1.0,)
