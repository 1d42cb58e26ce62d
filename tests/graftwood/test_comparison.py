"""Our models beside decision trees."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, LeaveOneGroupOut, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from gabil import GabilClassifier
from gp import SymbolicRegressor
from graftwood import compare
from graftwood.baselines import losses_when_pruned
from graftwood.validation.comparison import change
from graftwood.validation.examples import Examples
from graftwood.validation.outcomes import Outcomes

BASELINES = ["pruned tree", "default tree", "gradient boosting", "logistic regression"]


def iris():
    table = load_iris(as_frame=True).frame.drop_duplicates()
    return table.drop(columns="target"), table["target"]


def test_scores_are_those_of_scikit_learns_cross_validation():
    X, y = iris()
    model = GabilClassifier(generations=3, random_state=1)
    result = compare(X, y, model, cv=2)
    expected = cross_val_score(model, X, y, cv=StratifiedKFold(2, shuffle=True, random_state=0))
    assert list(result.index) == ["GabilClassifier", *BASELINES]
    assert result["score"].iloc[0] == pytest.approx(expected.mean())
    assert result["spread"].iloc[0] == pytest.approx(expected.std(ddof=1))
    assert result["score"].min() > 0.85
    assert not hasattr(model, "rules_")


def test_trees_get_text_gaps_and_tiny_numbers_in_a_form_they_can_use():
    rng = np.random.default_rng(0)
    x, label = rng.uniform(size=300), rng.choice(["a", "b", None], 300)
    X = pd.DataFrame({"x": x * 1e-25, "label": label, "empty": np.nan})
    y = 1e-19 * (x + (label == "a") + rng.normal(0, 0.1, 300))
    result = compare(X, y, SymbolicRegressor(generations=3), cv=2, scoring="r2")
    assert (result["metric"] == "r2").all()
    assert result["score"].tolist() == pytest.approx(result["R²"].tolist())
    assert result["score"].min() > 0.9
    assert result["size"]["pruned tree"] < result["size"]["default tree"] / 3


@pytest.mark.parametrize("tree", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_pruning_agrees_with_scikit_learns(tree):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(400, 3))
    y = (X[:, 0] + X[:, 1] + rng.normal(0, 0.3, 400) > 1).astype(int)
    alphas = np.geomspace(1, 1e-4, 12)
    trees = [tree(random_state=0, ccp_alpha=alpha).fit(X[:300], y[:300]) for alpha in [0, *alphas]]
    expected = [((pruned.predict(X[300:]) - y[300:]) ** 2).sum() for pruned in trees[1:]]
    assert len(set(expected)) > 3
    assert losses_when_pruned(trees[0], X[300:], y[300:], alphas) == pytest.approx(expected)


def test_a_splitter_gives_the_folds():
    X, y = iris()  # No fold's class was ever seen
    result = compare(X, y, GabilClassifier(generations=1), cv=LeaveOneGroupOut(), groups=y)
    assert (result["score"] == 0).all()


def test_only_our_own_predictors_are_compared():
    with pytest.raises(ValueError, match="not a LinearRegression"):
        compare([[1], [2], [3]], [1, 2, 3], LinearRegression())


def test_the_command(run, write, houses):
    table = write(houses.drop(columns="price").to_csv(index=False))
    code, text, _ = run("compare", table, "-t", "verdict", "--folds", 2, "--generations", 2)
    assert code == 0
    assert text.split()[:6] == ["model", "accuracy", "AUC", "size", "change", "seconds"]
    assert re.search(r"pruned tree +100.0% ± 0.0% +1.000 +1 condition +0.0% ", text)
    assert re.search(r"\n  GabilClassifier +region\n", text)
    assert "SymbolicClassifier" in text
    assert "for class buy" in text


@pytest.mark.parametrize(
    ("y", "cv", "message"),
    [(["a", "b", "a"], 5, "at least 5 rows"), (["a", None, "b"], 2, "row 1"), ([1, 2, 3], 1, "cv")],
)
def test_bad_input(y, cv, message):
    with pytest.raises(ValueError, match=message):
        compare([[1], [2], [3]], y, cv=cv)


@pytest.fixture(scope="module")
def rare():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1500, 2)), columns=["a", "b"])
    return X, pd.Series(rng.uniform(size=1500) < 1 / (1 + np.exp(3.3 - 1.2 * X["a"])), name="y")


def test_groups_weights_and_a_scorer_mean_what_they_do_in_scikit_learn(rare):
    X, y = rare
    groups, weights = np.arange(len(y)) % 7, np.random.default_rng(0).uniform(0.5, 1.5, len(y))
    model, cv = GabilClassifier(generations=2), GroupKFold(2)
    result = compare(X, y, model, cv=cv, groups=groups, scoring="roc_auc", sample_weight=weights)
    assert (result["metric"] == "roc_auc").all()
    assert result["score"].tolist() == pytest.approx(result["AUC"].tolist())
    losses = []
    for train, test in cv.split(X, y, groups):
        peer = make_pipeline(StandardScaler(), LogisticRegression())
        peer.fit(X.iloc[train], y[train], logisticregression__sample_weight=weights[train])
        chances = peer.predict_proba(X.iloc[test])
        losses.append(log_loss(y[test], chances, sample_weight=weights[test]))
    assert result["log loss"]["logistic regression"] == pytest.approx(np.mean(losses), rel=1e-3)


def test_peers_share_a_balanced_operating_point_and_keep_their_chances(rare):
    plain, balanced = (
        compare(*rare, GabilClassifier(generations=2, class_weight=weight), cv=2, scoring="recall")
        for weight in (None, "balanced")
    )
    peer = "logistic regression"
    assert plain["score"][peer] < 0.2 < 0.6 < balanced["score"][peer]
    assert balanced["accuracy"][peer] < 0.8
    assert balanced["log loss"][1:].tolist() == plain["log loss"][1:].tolist()
    assert plain["AUC"]["pruned tree"] > 0.6


def test_peers_keep_the_precision_that_was_asked_for(rare):
    result = compare(*rare, GabilClassifier(generations=2, min_precision=0.12), cv=2)
    for peer in ("gradient boosting", "logistic regression"):
        assert result["precision"][peer] == pytest.approx(0.12, abs=0.04)
        assert result["recall"][peer] > 0.15


def test_copies_give_no_model_a_lead():
    rng = np.random.default_rng(0)
    rows = np.repeat(np.arange(120), 5)
    X, y = rng.uniform(size=(120, 3))[rows], rng.integers(0, 2, 120)[rows]
    for cv in (2, [(np.arange(302), np.arange(302, 600))]):
        assert compare(X, y, GabilClassifier(generations=2), cv=cv)["score"].max() < 0.65


def test_a_model_that_changes_between_folds_says_so(rare):
    result = compare(*rare, [GabilClassifier(generations=2)] * 2, cv=2)
    assert list(result.index[:2]) == ["GabilClassifier", "GabilClassifier 2"]
    assert result["change"]["logistic regression"] < result["change"]["default tree"] / 4
    assert result["inputs"]["default tree"] is None


def test_change_is_the_mean_distance_between_folds():
    rows = Examples.of([[0], [0]], [0.0, 4.0])
    probes = [Outcomes(rows, np.array(predicted)) for predicted in ([0, 4], [1, 4], [1, 4])]
    assert change(probes) == pytest.approx((0.5 + 0.5 + 0) / 3 / 2)


def test_a_warning_names_its_fold():
    X = np.append(np.nan, np.arange(20.0))[:, None]
    folds = [(np.arange(1, 15), [0, *range(15, 21)])]
    with pytest.warns(UserWarning, match="In fold 1: The formula"):
        compare(X, np.arange(21) * 1.5, SymbolicRegressor(generations=1), cv=folds)


def test_an_unknown_score_is_refused(rare):
    with pytest.raises(ValueError, match="AUC, log loss"):
        compare(*rare, GabilClassifier(), scoring="R²")
