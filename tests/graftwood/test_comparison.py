"""Our models beside decision trees."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from gabil import GabilClassifier
from gp import SymbolicRegressor
from graftwood import compare, tasks
from graftwood.baselines import losses_when_pruned

BASELINES = ["pruned tree", "default tree", "gradient boosting"]


def test_scores_are_those_of_scikit_learns_cross_validation():
    X, y = load_iris(return_X_y=True)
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
    y = x + (label == "a") + rng.normal(0, 0.1, 300)
    result = compare(X, y, SymbolicRegressor(generations=3), cv=2)
    assert (result["metric"] == "R²").all()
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
    X, y = load_iris(return_X_y=True)  # Sorted by class, so no fold's class was ever seen
    result = compare(X, y, GabilClassifier(generations=1), cv=KFold(3))
    assert (result["score"] == 0).all()


def test_only_our_own_predictors_are_compared():
    with pytest.raises(ValueError, match="not a LinearRegression"):
        compare([[1], [2], [3]], [1, 2, 3], LinearRegression())


def test_the_command(run, write, houses):
    table = write(houses.drop(columns="price").to_csv(index=False))
    code, text, _ = run("compare", table, "-t", "verdict", "--folds", 2, "--generations", 2)
    assert code == 0
    assert text.split()[:4] == ["model", "accuracy", "conditions", "seconds"]
    assert text.splitlines()[2].split()[:6] == ["pruned", "tree", "100.0%", "±", "0.0%", "1"]


@pytest.mark.parametrize(
    ("y", "cv", "message"),
    [(["a", "b", "a"], 5, "at least 5 rows"), (["a", None, "b"], 2, "row 1"), ([1, 2, 3], 1, "cv")],
)
def test_bad_input(y, cv, message):
    with pytest.raises(ValueError, match=message):
        compare([[1], [2], [3]], y, cv=cv)


def test_a_row_with_no_prediction_is_scored_as_the_mean():
    model = SymbolicRegressor()
    model.predict = lambda X: np.array([1, 2, np.nan])
    with pytest.warns(UserWarning, match="no value for 1 row"):
        assert tasks.scores(model, None, [1, 2, 6])["MAE"] == 1
