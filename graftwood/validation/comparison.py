"""Our models beside trees, boosting and a linear model, on the same rows."""

import numbers
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.model_selection import check_cv

from evosearch.control.budget import Clock
from evosearch.control.progress import progress_bar
from evosearch.learning.model import ReadableModel
from graftwood import tasks
from graftwood.numerals import percent
from graftwood.validation import splits
from graftwood.validation.examples import Examples
from graftwood.validation.outcomes import Outcomes, focus_of, in_fold, quietly
from graftwood.validation.peers import AtOperatingPoint, Contestant, fit_peers
from graftwood.validation.scores import NAMES, scores, show_score

MAX_ROWS = 50_000
_PROBE_ROWS = 1000

Fold = tuple[Examples, Examples]
Scoring = str | Callable[..., float] | None


class Trial(NamedTuple):
    """One model's result on one split. `probe` is its outcome for rows that all splits share."""

    outcomes: Outcomes
    scores: dict[str, float]
    size: float
    unit: str
    seconds: float
    inputs: list[str] | None = None
    probe: Outcomes | None = None


def compare(
    X: Any,
    y: ArrayLike,
    model: ReadableModel | Sequence[ReadableModel] | None = None,
    *,
    cv: Any = 5,
    groups: ArrayLike | None = None,
    scoring: Scoring = None,
    sample_weight: ArrayLike | None = None,
    max_rows: int | None = MAX_ROWS,
    random_state: int = 0,
    verbose: int = 0,
) -> pd.DataFrame:
    """Cross-validate our models beside two trees, gradient boosting and a linear model.

    All get the same folds and weights, and the operating point of the first of ours. Copies of a
    row are never on both sides of a fold.

    Args:
        X: A DataFrame or an array, with text and gaps as they are.
        y: The target.
        model: An estimator or a list of them, which are cloned. By default each kind that suits
            the target: rules, a scorecard and a formula.
        cv: The number of folds, which are shuffled, and stratified for classes. Or a scikit-learn
            splitter, or pairs of row indices.
        groups: A label for each row. Rows that share one stay together.
        scoring: What `score` is: by default accuracy or R². It takes the name of another column
            of the result, such as "AUC", or a scikit-learn scorer or its name.
        sample_weight: How much each row counts, in learning and in scoring.
        max_rows: A larger table is sampled down to this, since pruning a tree is slow. With a
            splitter or indices, every row is used.
        random_state: Seeds the folds, the peers, and any of our models that has no seed.
        verbose: 1 shows progress.

    Returns:
        A row for each model, ours first. `score` is the mean of the `metric`, and `spread` its
        standard deviation over the folds. `size` (in the given `unit`) and `seconds` are the means
        for one fit. `change` is how far the predictions of two folds' models lie apart, and
        `inputs` counts the folds that used each column. A column for each score follows.
    """
    rows = Examples.of(X, y, sample_weight, groups=groups)
    models = _models(model, rows, random_state)
    rows = replace(rows, y=tasks.as_target(rows.y, models[0]))
    if isinstance(cv, numbers.Number):
        rows = rows.sample(max_rows, random_state)
        found = folds_of(rows, cv, is_classifier(models[0]), random_state)
    else:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            given = list(check_cv(cv).split(rows.X, rows.y, rows.groups))
        places = np.arange(len(rows))
        found = [splits.Split(places[train], places[test]) for train, test in given]
        found = splits.leak_free(found, splits.find_bundles(rows))
    folds = ((rows[train], rows[test]) for train, test in found)
    trials = run_trials(models, folds, len(found), rows, random_state, scoring, verbose > 0)
    return summarize(trials, scoring)


def folds_of(rows: Examples, cv: Any, classes: bool, seed: int) -> list[splits.Split]:
    if not isinstance(cv, int | np.integer) or cv < 2:
        raise ValueError(f"cv must be a number of folds, at least 2, not {cv!r}.")
    if len(rows) < (needed := cv if classes else 2 * cv):  # R² needs two rows.
        raise ValueError(f"{cv} folds need at least {needed} rows, but there are {len(rows)}.")
    return splits.make_folds(rows, splits.find_bundles(rows), int(cv), classes, seed)


def _models(given: Any, rows: Examples, seed: int) -> list[Any]:
    if given is None:
        first = tasks.choose_model(rows.y, X=rows.X)
        given = [tasks.similar_model(first, kind) for kind in tasks.kinds_for(first)]
    models = [clone(model) for model in (given if isinstance(given, list | tuple) else [given])]
    for model in models:
        tasks.check_predictor(model)
        model.set_params(checkpoint=None)
        if model.random_state is None:
            model.set_params(random_state=seed)
    if len(set(map(is_classifier, models))) != 1:
        raise ValueError("Pass one or more classifiers, or else one or more regressors.")
    return models


def run_trials(
    models: Sequence[Any],
    folds: Iterable[Fold],
    n_folds: int,
    rows: Examples,
    seed: int,
    scoring: Scoring = None,
    verbose: bool = False,
) -> dict[str, list[Trial]]:
    """Fit our models and the peers in each fold."""
    trials, probe, focus = defaultdict(list), rows.sample(_PROBE_ROWS), focus_of(models[0], rows)
    scorer = _scorer(scoring, is_classifier(models[0]))
    with progress_bar(verbose) as show:
        for done, (train, test) in enumerate(folds):
            show(done / n_folds, f"fold {done + 1} of {n_folds}")
            ours = _fit_ours(models, train, [test, probe])
            with in_fold(done + 1):
                for entrant in (*ours, *fit_peers(models[0], train, [test, probe], seed)):
                    trials[entrant.name].append(judge(entrant, test, focus, probe, scorer))
        show(1.0, f"{n_folds} folds")
    return trials


def _fit_ours(
    models: Sequence[Any], train: Examples, scored: Sequence[Examples]
) -> Iterator[Contestant]:
    names: Counter[str] = Counter()
    for model in models:
        clock = Clock()
        fitted = train.teach(clone(model))
        entrant = _as_contestant(fitted, clock.elapsed, scored)
        if is_classifier(model) and not hasattr(model, "class_weight"):
            moved = AtOperatingPoint(entrant.model, models[0], entrant.model.classes_)
            entrant = entrant._replace(model=moved.fit(train.X, train.y, train.weights))
        names[name := entrant.name] += 1
        yield entrant._replace(name=name if names[name] == 1 else f"{name} {names[name]}")


def _as_contestant(fitted: Any, seconds: float, scored: Sequence[Examples]) -> Contestant:
    inputs = [fitted.columns_[index].name for index in sorted(fitted._used_columns())]
    tables, unit = [rows.X for rows in scored], tasks.size_unit(fitted)
    return Contestant(type(fitted).__name__, fitted, tables, fitted.size_, unit, seconds, inputs)


def judge(
    entrant: Contestant,
    test: Examples,
    focus: Any,
    probe: Examples | None = None,
    scorer: Any = None,
) -> Trial:
    _, model, (X, *X_probe), size, unit, seconds, inputs = entrant
    found = scores(outcomes := Outcomes.of(model, test, focus, X))
    with quietly():
        probed = Outcomes.of(model, probe, focus, *X_probe) if probe else None
    if scorer:
        weights = {} if test.sample_weight is None else {"sample_weight": test.sample_weight}
        found["score"] = float(scorer(model, X, test.y, **weights))
    return Trial(outcomes, found, size, unit, seconds, inputs, probed)


def _scorer(scoring: Scoring, classes: bool) -> Any:
    """Scikit-learn's scorer, or None if the score is one of ours."""
    if scoring is None or _own_name(scoring) in NAMES[classes]:
        return None
    if not callable(scoring) and scoring not in get_scorer_names():
        raise ValueError(
            f"scoring must be one of {', '.join(NAMES[classes])}, or a scikit-learn scorer or its "
            f"name, not {scoring!r}."
        )
    return get_scorer(scoring)


def _own_name(scoring: Scoring) -> str | None:
    key = str(scoring).replace("_", " ").casefold()
    return next((n for names in NAMES.values() for n in names if n.casefold() == key), None)


def summarize(trials: dict[str, list[Trial]], scoring: Scoring = None) -> pd.DataFrame:
    summaries = {name: _summary(own, scoring) for name, own in trials.items()}
    table = pd.DataFrame.from_dict(summaries, orient="index").rename_axis("model")
    return table.round({"size": 1, "seconds": 4})


def _summary(trials: list[Trial], scoring: Scoring) -> dict[str, Any]:
    found = pd.DataFrame([trial.scores for trial in trials])
    if "score" in found:
        metric = scoring if isinstance(scoring, str) else getattr(scoring, "__name__", "score")
        headline = found.pop("score")
    else:
        headline = found[metric := _own_name(scoring) or found.columns[0]]
    used = Counter(name for trial in trials for name in trial.inputs or ())
    return {
        "metric": metric,
        "score": headline.mean(),
        "spread": headline.std(),
        "size": np.mean([trial.size for trial in trials]),
        "unit": trials[0].unit,
        "seconds": np.mean([trial.seconds for trial in trials]),
        "change": change([trial.probe for trial in trials if trial.probe]),
        "inputs": None if trials[0].inputs is None else dict(used.most_common()),
        **found.mean(),
    }


def change(probes: Sequence[Outcomes]) -> float:
    """How far two folds' predictions for one row lie apart, on average.

    For classes it is the share of probability that moves. For numbers it is the distance, as a
    share of the target's own mean distance from its mean.
    """

    def distance(one: Outcomes, other: Outcomes) -> float:
        if one.chances is not None:
            return float(one.chances.sub(other.chances, fill_value=0).abs().sum(axis=1).mean() / 2)
        spread = abs(one.actual - one.actual.mean()).mean()
        return float(abs(one.predicted - other.predicted).mean() / spread) if spread else np.nan

    pairs = list(combinations(probes, 2))
    return sum(distance(*pair) for pair in pairs) / len(pairs) if pairs else np.nan


def as_text_columns(comparison: pd.DataFrame) -> dict[str, list[str]]:
    """A comparison as it is shown, by heading."""
    metric = comparison["metric"].iloc[0]
    shown = {"model": list(comparison.index)}
    shown[metric] = [
        show_score(metric, score) + ("" if np.isnan(spread) else f" ± {show_score(metric, spread)}")
        for score, spread in zip(comparison["score"], comparison["spread"], strict=True)
    ]
    for name in comparison.columns[comparison.columns.get_loc("inputs") + 1 :].drop(
        metric, errors="ignore"
    ):
        shown[name] = [show_score(name, value) for value in comparison[name]]
    shown["size"] = list(map(_show_size, comparison["size"], comparison["unit"]))
    if comparison["change"].notna().any():
        shown["change"] = list(map(percent, comparison["change"]))
    shown["seconds"] = ["" if np.isnan(s) else f"{s:.3f}" for s in comparison["seconds"]]
    return shown


def _show_size(size: float, unit: str) -> str:
    if np.isnan(size):
        return "unreadable"
    return f"{f'{size:,.1f}'.removesuffix('.0')} {unit.removesuffix('s' * int(size == 1))}"
