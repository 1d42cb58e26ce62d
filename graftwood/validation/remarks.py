"""What a good score may hide: a column that gives the target away, or a better kind of model."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.tree import DecisionTreeRegressor

from evosearch.text import quote
from graftwood import tasks
from graftwood.inputs import Input, read_inputs
from graftwood.numerals import percent
from graftwood.validation.examples import Examples, Floats
from graftwood.validation.outcomes import Outcomes, quietly
from graftwood.validation.plan import Plan
from graftwood.validation.scores import scores, show_score

_FEWEST_ROWS, _MOST_ROWS, _MOST_COLUMNS, _MOST_NAMED = 30, 5000, 100, 3
_MOST_CLASSES, _FEWEST_CASES, _LEAVES_FOR_A_CLASS = 20, 10, 2
# One column gives the target away if it alone explains this share of its variance.
_TELLS_A_NUMBER, _TELLS_A_CLASS = 0.98, 0.9
# A column is filled in after the outcome if nearly all its filled rows are of one class, and they
# are a good part of that class.
_PURITY, _COVERAGE, _CHANCE = 0.98, 0.5, 1e-6
_MAJORITY = 0.9
"""Many innocent columns pick out pure rows of a class as common as this."""
# A gain is clear if it is this many standard errors, and this much in R², Brier skill or AUC.
_CLEAR_ERRORS, _CLEAR_GAIN = 2.0, 0.03
_USEFUL_AUC = 0.6
_RIVAL_ROWS, _RIVAL_GENERATIONS = 20_000, 20


def leak_remarks(model: Any, rows: Examples) -> list[str]:
    """Name the columns that tell the target so well that they may have been derived from it."""
    # With one input, or with error bars, the rows are measurements of a law.
    if rows.X.shape[1] < 2 or len(rows) < _FEWEST_ROWS or rows.sigma is not None:
        return []
    rows, used = rows.sample(_MOST_ROWS), model._used_columns()
    places = used | set(range(min(rows.X.shape[1], _MOST_COLUMNS)))
    inputs = sorted(read_inputs(model, rows.X, places), key=lambda one: one.index not in used)
    test = _gives_away_class if is_classifier(model) else _gives_away_number
    with quietly():
        found = [(one, how) for one in inputs if (how := test(one, rows.y))]
    return [
        f"Column {quote(one.name)} may give the target away: {how}. If it is only known after the "
        "outcome, leave it out with --ignore."
        for one, how in found[:_MOST_NAMED]
    ]


def _gives_away_number(one: Input, y: pd.Series) -> str | None:
    x, target = pd.Series(one.values), pd.Series(y.to_numpy(np.float64))
    if one.categories is not None:
        explained = _explained_by_categories(one.values, target.to_numpy()[:, None])
    elif x.notna().mean() >= _COVERAGE:
        # Ranks catch a logarithm of the target, which a straight line would miss.
        explained = np.fmax(x.corr(target) ** 2, x.rank().corr(target[x.notna()].rank()) ** 2)
    else:
        return None
    return _alone(explained) if explained >= _TELLS_A_NUMBER else None


def _gives_away_class(one: Input, y: pd.Series) -> str | None:
    labels = y.value_counts().index[:_MOST_CLASSES]
    members = np.column_stack([y.to_numpy() == label for label in labels])
    for blank, filled in _filled_rows(one):
        cases = members[filled].sum(axis=0)
        place, n_filled = cases.argmax(), filled.sum()
        coverage, share = cases[place] / members[:, place].sum(), members[:, place].mean()
        pure = n_filled >= _FEWEST_CASES and cases[place] >= _PURITY * n_filled
        if pure and coverage >= _COVERAGE and share < _MAJORITY and share**n_filled < _CHANCE:
            return (
                f"where it is {blank}, {percent(cases[place] / n_filled)} of the rows are "
                f"{quote(labels[place])}"
            )
    explain = _explained_by_thresholds if one.categories is None else _explained_by_categories
    explained = explain(one.values, 1.0 * members)
    return _alone(explained) if explained >= _TELLS_A_CLASS else None


def _filled_rows(one: Input) -> Iterator[tuple[str, Any]]:
    gaps = np.isnan(one.values)
    if gaps.any():
        yield from [("filled in", ~gaps), ("empty", gaps)]
    if (
        one.categories is None
        and (one.values == 0).any()
        and len(np.unique(one.known)) > _FEWEST_CASES
    ):
        yield "not 0", ~gaps & (one.values != 0)


def _explained_by_categories(codes: Floats, targets: Floats) -> float:
    """Each row is predicted from the others of its category."""
    groups = pd.DataFrame(targets).groupby(np.nan_to_num(codes, nan=-1))
    others = groups.transform("count").to_numpy() - 1
    means = (groups.transform("sum").to_numpy() - targets) / others
    return _explained(targets, np.where(others > 0, means, targets.mean(axis=0)))


def _explained_by_thresholds(values: Floats, targets: Floats) -> float:
    """A small tree on each half of the rows predicts the other half."""
    ranks, predicted = (
        pd.Series(values).rank().fillna(0).to_numpy()[:, None],
        np.empty_like(targets),
    )
    tree = DecisionTreeRegressor(max_leaf_nodes=_LEAVES_FOR_A_CLASS * targets.shape[1])
    half = np.random.default_rng(0).permutation(len(values)) % 2 == 0
    for side in (half, ~half):
        guesses = tree.fit(ranks[side], targets[side]).predict(ranks[~side])
        predicted[~side] = guesses.reshape(-1, targets.shape[1])
    return _explained(targets, predicted)


def _explained(targets: Floats, predicted: Floats) -> float:
    return float(1 - ((targets - predicted) ** 2).mean(axis=0).sum() / targets.var(axis=0).sum())


def _alone(explained: float) -> str:
    return f"alone, it explains {percent(round(min(explained, 1.0), 4))} of it"


def cutoff_remarks(model: Any, scored: Outcomes) -> list[str]:
    """Say so if the model ranks a rare class well, but never finds it the likelier one."""
    moved = getattr(model, "class_weight", True) or getattr(model, "min_precision", None)
    if scored.focus is None or moved or (scored.predicted == scored.focus).any():
        return []
    if not scores(scored)["AUC"] > _USEFUL_AUC:
        return []
    return [
        f"The model ranks the rows, but predicts {quote(scored.focus)} for none, as it is never "
        "the likelier class. --cost, --min-precision or --balanced moves the cut-off."
    ]


def is_clearly_better(other: Outcomes, ours: Outcomes) -> bool:
    """Whether, on the same rows, the gain is both worth having and more than chance."""
    weights = ours.rows.weights / ours.rows.weights.sum()
    gains = ours.squared_errors - other.squared_errors
    gain = weights @ gains
    if not gain > _CLEAR_ERRORS * np.sqrt(weights**2 @ (gains - gain) ** 2):
        return False
    if gain >= _CLEAR_GAIN * _variance(ours):
        return True
    return ours.chances is not None and scores(other)["AUC"] - scores(ours)["AUC"] >= _CLEAR_GAIN


def _variance(outcomes: Outcomes) -> float:
    """The mean squared error of the best constant."""
    weights = outcomes.rows.weights / outcomes.rows.weights.sum()
    if outcomes.chances is None:
        return float(weights @ (outcomes.actual - weights @ outcomes.actual) ** 2)
    return float(1 - (np.bincount(pd.factorize(outcomes.actual)[0], weights) ** 2).sum())


def rival_remarks(model: Any, plan: Plan, ours: Outcomes, max_time: float | None) -> list[str]:
    """Try the other kinds of model briefly, and name the best if it is clearly better."""
    room = np.average(ours.squared_errors, weights=ours.rows.weights) > _CLEAR_GAIN * _variance(
        ours
    )
    if not (plan.folds and room) or len(plan.train) < _FEWEST_ROWS or plan.train.sigma is not None:
        return []
    # A search for a formula for each class takes too long to be run unasked.
    kinds = [kind for kind in tasks.kinds_for(model)[1:] if kind != "classifier"]
    better = {}
    for kind in kinds:
        rival = tasks.similar_model(model, kind)
        rival.set_params(
            generations=_RIVAL_GENERATIONS if kind == "formula" else None, max_time=None
        )
        # The rival may refuse a constraint that this kind of model takes.
        with quietly(), suppress(ValueError):
            seconds = max_time and max_time / len(kinds)
            outcomes = plan.refit(rival, ours.focus, seconds, most_rows=_RIVAL_ROWS)
            if is_clearly_better(outcomes, ours):
                better[kind] = outcomes
    if not better:
        return []
    kind = min(better, key=lambda kind: ours.rows.weights @ better[kind].squared_errors)
    names, found = ["R²"] if ours.chances is None else ["AUC", "log loss"], scores(better[kind])
    pairs = (
        f"{n} {show_score(n, found[n])} against {show_score(n, scores(ours)[n])}" for n in names
    )
    return [f"--model {kind} does clearly better on the same rows: {', '.join(pairs)}."]
