"""The expert's limits, and conditions in the columns' own terms."""

import pickle
from copy import deepcopy
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone, is_classifier

from gabil import GabilClassifier, OneOf, ScorecardClassifier, ScorecardRegressor
from gabil.data.thresholds import Grid, middle_of_gap

MODELS = [
    GabilClassifier(),
    GabilClassifier(objective="accuracy"),
    ScorecardClassifier(),
    ScorecardRegressor(),
]
every_model = pytest.mark.parametrize("model", MODELS, ids=str)
GRADES = [f"{letter}{number}" for letter in "ABCDEFG" for number in range(1, 6)]


def fit(model, X, level, seed=0, **settings):
    noisy = level + np.random.default_rng(seed).logistic(size=len(X))
    model = clone(model).set_params(random_state=seed, **settings)
    return model.fit(X, noisy > 0 if is_classifier(model) else noisy)


def level_of(model, X):
    return model.predict_proba(X)[:, 1] if is_classifier(model) else model.predict(X)


@every_model
@pytest.mark.parametrize("seed", range(2))
def test_monotonic_holds_for_the_whole_front_where_the_data_says_otherwise(model, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-2, 2, (1500, 3)), columns=["up", "down", "free"])
    level = X["up"] + 2 * np.sin(3 * X["up"]) - X["down"] * (1 + 2 * X["free"])
    model = fit(model, X, level, seed, monotonic={"up": 1, "down": -1})
    assert np.corrcoef(level_of(model, X), level)[0, 1] > 0.4
    for entry in model.pareto_front_:
        for name, direction in model.monotonic.items():
            sweep = [X[:60].assign(**{name: value}) for value in np.linspace(-3, 3, 41)]
            levels = level_of(model.use(entry), pd.concat(sweep)).reshape(41, -1)
            assert (direction * np.diff(levels, axis=0) >= -1e-12).all()


@every_model
def test_min_rows_holds_for_the_whole_front(model):
    X = pd.DataFrame(np.random.default_rng(0).random((1500, 2)), columns=["a", "b"])
    model = fit(model, X, 9.0 * (X["a"] > 0.95) + 4.0 * (X["b"] > 0.5) - 3, min_rows=150)
    assert model.n_conditions_
    for entry in model.pareto_front_:
        parts = getattr(entry, "rules", None) or entry.terms
        assert all(part.rows >= 150 for part in parts if not getattr(part, "line", None))


@every_model
def test_ordered_categories_are_kept_in_order(model):
    codes = np.random.default_rng(0).integers(35, size=2000)
    X = pd.DataFrame({"grade": pd.Categorical.from_codes(codes, GRADES[::-1], ordered=True)})
    model = fit(model, X, (codes - 17) / 8, monotonic={"grade": 1})
    for test in (test for entry in model.pareto_front_ for test in entry.conditions):
        places = [GRADES[::-1].index(value) for value in test.values]
        assert isinstance(test, OneOf) and places == list(range(places[0], places[-1] + 1))
    assert "order of grade: G5 < G4" in model.export_text() and "{" not in model.export_text()
    assert (
        type(model).from_text(model.export_text()).predict(X.astype(str)) == model.predict(X)
    ).all()


@every_model
def test_thresholds_are_in_the_columns_own_steps(model):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"age": rng.integers(1, 90, 3000) * 1.0, "hypertension": rng.integers(2, size=3000)}
    )
    X.loc[:30, "age"] = rng.random(31).round(2)
    text = fit(model, X, 30.0 * ((X["age"] > 53) & (X["hypertension"] == 0)) - 15).export_text()
    assert "age ≥ 54" in text or "age ≤ 53" in text
    assert "hypertension = " in text


@given(
    st.lists(st.integers(-300, 300), min_size=2, max_size=30, unique=True),
    st.sampled_from([1, 10, 100, 0.001, 7]),
)
def test_a_readable_threshold_parts_the_cells_as_the_gap_does(whole, divisor):
    cells = np.sort(whole) / divisor
    grid = Grid.of(cells, np.ones(len(cells)), "number")
    for below, above in pairwise(cells):
        gap = middle_of_gap(below, above)
        assert below <= grid.lower_bound(*gap) < above and below <= grid.upper_bound(*gap) < above


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"monotonic": {"height": 1}}, "'height', which is not a column"),
        ({"monotonic": {"age": 2}}, "use 1 or -1"),
        ({"monotonic": {"job": 1}}, "no order"),
        ({"monotonic": {"age": 1}}, "needs two classes"),
        ({"monotonic": [1, 0]}, "must map columns"),
        ({"min_rows": 0}, "min_rows"),
        ({"min_precision": 30}, "min_precision"),
        ({"min_precision": {"maybe": 0.5}}, "not among the classes"),
        ({"min_precision": 0.5, "class_weight": "balanced"}, "use one"),
        ({"initial_rules": 3}, "initial_rules"),
    ],
)
@pytest.mark.parametrize("estimator", [GabilClassifier, ScorecardClassifier])
def test_a_bad_limit_is_explained(loans, estimator, settings, message):
    with pytest.raises(ValueError, match=message):
        estimator(**settings).fit(*loans)


def test_an_edit_in_place_is_refused(fitted):
    with pytest.raises(TypeError, match="from_text"):
        del fitted.rules_[0]
    with pytest.raises(AttributeError):
        fitted.rules_ = []
    assert pickle.loads(pickle.dumps(fitted.rules_)) == fitted.rules_


@every_model
def test_an_edit_to_stored_data_takes_effect_and_drops_the_counts(model):
    X = pd.DataFrame({"x": np.random.default_rng(0).random(400)})
    model = fit(model, X, 20.0 * (X["x"] > 0.5) - 10)
    data = model.to_dict()
    entry = data["model"]["front"][data["model"]["chosen"]]
    (interval,) = (entry.get("rules") or entry["terms"])[0]["conditions"][0]["intervals"]
    interval[interval[0] is None] = 0.9
    edited = type(model).from_dict(data)
    assert (edited.predict(X) != model.predict(X)).mean() > 0.3
    assert " rows" in model.export_text() and " rows" not in edited.export_text()
    assert " rows" in edited.recount(X, model.predict(X)).export_text()


@every_model
def test_a_failed_refit_or_recount_keeps_the_model(model):
    X = pd.DataFrame({"x": np.arange(100.0)})
    model = fit(model, X, X["x"] - 50)
    before = deepcopy(model)
    for call in (model.fit, model.recount):
        with pytest.raises(ValueError):
            call(pd.DataFrame({"z": [1, np.inf]}), [0, 1])
        assert model.export_text() == before.export_text()
        assert (model.predict(X) == before.predict(X)).all()


@every_model
def test_importances_rank_the_columns(model):
    X = pd.DataFrame(np.random.default_rng(0).random((2000, 3)), columns=["weak", "none", "strong"])
    importances = fit(
        model, X, 6.0 * (X["strong"] > 0.5) + 4.0 * (X["weak"] > 0.9) - 3
    ).feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert importances[2] > importances[0] > importances[1] == pytest.approx(0, abs=0.03)


def test_explain_gives_each_rows_rule(fitted, loans):
    X = loans[0].set_axis(loans[0].index * 2)
    found = fitted.explain(X)
    assert found.index.equals(X.index) and (found["rule"] == fitted.apply(X)).all()
    assert (found["prediction"] == fitted.predict(X)).all()
    assert (found["probability"] == fitted.predict_proba(X).max(axis=1)).all()
    first = found[found["rule"] == 0].iloc[0]
    assert f"if {first['conditions']} then" in str(fitted.rules_[0])
