"""How each rule of a list does on some rows: its counts, its chances and its class."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, xlogy

from gabil.data.encoding import Clause
from gabil.data.training import Training, take
from gabil.kernels.hypotheses import Floats
from gabil.model.operating_point import OperatingPoint
from gabil.model.rules import Rule, RuleList, first_match

# The weights, in rows, that the prior at the base rates may have. The counts choose among them.
_STRENGTHS = np.geomspace(1 / 16, 32, 19)
# The search picked the rules for standing out, so they are shrunk more than their counts suggest.
_SELECTION_FACTOR = 2.0
_SELECTIVITY_ROWS = 4096  # Enough to tell how many rows a condition keeps out.


def count_rules(
    clauses: list[Clause],
    training: Training,
    point: OperatingPoint,
    *,
    calibrated: bool,
    relabel: bool = False,
) -> RuleList:
    """The clauses with how each does on the rows.

    Args:
        clauses: The rules, the default included.
        training: The rows.
        point: The user's costs of errors.
        calibrated: Whether the list is meant to estimate chances, and not just to name a class.
        relabel: Whether each rule's class follows from its chances, or stays as it is.
    """
    fired, places = fire(clauses, training), np.arange(len(clauses))
    counts = count_classes(fired, len(clauses), training, training.sample_weights)
    evidence = evidence_of(fired, len(clauses), training)
    labels = np.array([label for _, label in clauses])
    if calibrated:
        chances = shrunk_chances(evidence)
    else:
        chances = evidence + 1 / len(training.classes)  # One imagined row keeps them off 0 and 1.
        if not point.is_moved:
            chances[places, labels] = chances.max(axis=1) * (1 + 1e-9)
        chances /= chances.sum(axis=1, keepdims=True)
    if relabel:
        labels = point.labels(chances, counts)
    rows, sizes = np.bincount(fired, training.rows, len(clauses)), counts.sum(axis=1)
    rules = tuple(
        Rule(
            conditions=tuple(conditions),
            label=training.classes[label],
            rows=float(rows[place]),
            coverage=float(sizes[place] / sizes.sum()),
            precision=float(counts[place, label] / (sizes[place] or 1)),
            probabilities=tuple(chances[place].tolist()),
        )
        for place, ((conditions, _), label) in enumerate(zip(clauses, labels, strict=True))
    )
    shares = counts / counts.sum()
    log_loss = float(-xlogy(shares, chances).sum()) + 0.0 if calibrated else None
    costs = shares * point.costs
    total, costs[places, labels] = costs.sum(), 0
    return RuleList(rules, float(costs.sum() / total), log_loss, _selectivities(rules, training))


def _selectivities(rules: tuple[Rule, ...], training: Training) -> tuple[float, ...]:
    weights = training.weights[:_SELECTIVITY_ROWS]
    passed = [
        weights[test.holds(take(training.table[test.column.index], slice(len(weights))))].sum()
        for rule in rules
        for test in rule.conditions
    ]
    return tuple(np.log((weights.sum() + 1) / (np.array(passed) + 1)).round(3).tolist())


def shrunk_chances(evidence: Floats) -> Floats:
    """Each rule's chances, drawn towards the base rates by as much as the rules are alike."""
    base_rates = evidence.sum(axis=0) / evidence.sum()
    sizes, (rules, labels) = evidence.sum(axis=1), evidence.nonzero()
    strengths = _STRENGTHS[:, None]
    priors = strengths * base_rates[labels]
    fit = (gammaln(evidence[rules, labels] + priors) - gammaln(priors)).sum(axis=1)
    fit -= (gammaln(sizes + strengths) - gammaln(strengths)).sum(axis=1)
    likelihood = np.exp(fit - fit.max())
    strength = _SELECTION_FACTOR * np.exp(np.average(np.log(_STRENGTHS), weights=likelihood))
    return np.asarray((evidence + strength * base_rates) / (sizes + strength)[:, None])


def fire(clauses: list[Clause], training: Training) -> NDArray[np.intp]:
    return first_match([conditions for conditions, _ in clauses], training.table, len(training))


def count_classes(
    fired: NDArray[np.intp], n_rules: int, training: Training, weights: Floats
) -> Floats:
    """The weight of each class (columns) that each rule (rows) decides."""
    n_classes = len(training.classes)
    totals = np.bincount(fired * n_classes + training.labels, weights, n_rules * n_classes)
    return np.asarray(totals, np.float64).reshape(n_rules, n_classes)


def evidence_of(fired: NDArray[np.intp], n_rules: int, training: Training) -> Floats:
    """Each rule's observations, shared among the classes as the user's own weights are."""
    counts = count_classes(fired, n_rules, training, training.sample_weights)
    sizes = counts.sum(axis=1, keepdims=True)
    observations = np.bincount(fired, training.weights, n_rules)[:, None]
    return np.asarray(counts / np.where(sizes > 0, sizes, 1) * observations)
