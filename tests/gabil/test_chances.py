"""Lists and scorecards that estimate chances: evidence, calibration and the operating point."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_score, recall_score, roc_auc_score

from gabil import GabilClassifier, ScorecardClassifier

both = pytest.mark.parametrize("estimator", [GabilClassifier, ScorecardClassifier])


def concept(n_rows, seed, discrete=False):
    """Two conditions, with a fifth of the labels flipped."""
    rng = np.random.default_rng(seed)
    X = rng.integers(4, size=(n_rows, 5)) / 3 if discrete else rng.random((n_rows, 5))
    return X, ((X[:, 0] > 0.4) & (X[:, 1] < 0.6)) ^ (rng.random(n_rows) < 0.2)


def patients(n_rows, seed):
    """A class of 5%, whose risk runs from 1% to 20%."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.integers(20, 90, n_rows), "noise": rng.random(n_rows)})
    X["hypertension"] = (rng.random(n_rows) < 0.2) * 1
    risk = 0.01 * np.exp((X["age"] - 20) / 33 + 0.9 * X["hypertension"])
    return X, np.where(rng.random(n_rows) < risk, "stroke", "none"), risk


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("way", ["plain", "tens", "1 to 10", "amounts", "three copies"])
@pytest.mark.parametrize(
    "model",
    [GabilClassifier(), GabilClassifier(objective="accuracy"), ScorecardClassifier()],
    ids=str,
)
def test_copies_and_weights_are_no_evidence(model, way, discrete):
    (X, y), rng = concept(1000, 0, discrete), np.random.default_rng(1)
    weights = {"tens": 10, "1 to 10": rng.integers(1, 11, 1000)}.get(way)
    weights = rng.lognormal(7, 0.7, 1000).round() if way == "amounts" else weights
    rows = np.arange(1000).repeat(3 if way == "three copies" else 1)
    model.set_params(random_state=0).fit(X[rows], y[rows], weights)
    assert model.n_conditions_ <= 4 and model.score(*concept(4000, 2, discrete)) > 0.77
    if hasattr(model, "rules_"):
        assert sum(rule.rows for rule in [*model.rules_, model.default_]) == len(rows)


@both
def test_chance_repeats_of_discrete_rows_are_evidence(estimator):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(5000, 2))
    y = rng.random(5000) < 0.3 + 0.1 * X[:, 0]
    chances = estimator(random_state=0).fit(X, y).predict_proba([[0, 0], [1, 0]])[:, 1]
    assert chances == pytest.approx([0.3, 0.4], abs=0.02)


@both
def test_a_rare_class_gets_bands_of_risk(estimator):
    (X, y, _), (fresh, outcome, risk) = patients(8000, 0), patients(20_000, 1)
    model = estimator(random_state=0).fit(X, y)
    chances = model.predict_proba(fresh)[:, 1]
    assert np.abs(chances - risk).mean() < 0.012 and model.n_conditions_ <= 10
    assert roc_auc_score(outcome, chances) > roc_auc_score(outcome, risk) - 0.025
    assert "noise" not in model.export_text()


def test_the_text_gives_each_rules_chance_lift_and_rows():
    X = pd.DataFrame({"age": [70] * 401 + [30] * 1600})
    y = ["stroke"] * 80 + ["none"] * (321 + 1580) + ["stroke"] * 20
    model = GabilClassifier.from_text("if age >= 54 then none\nelse none").recount(X, y)
    assert model.export_text().splitlines() == [
        "if age ≥ 54 then none  (19% stroke, 3.9 times the base rate, 401 rows)",
        "else none  (1.3% stroke, 0.26 times the base rate, 1,600 rows)",
    ]


@both
@pytest.mark.parametrize("n_classes", [2, 3])
def test_pure_noise_gives_a_constant(estimator, n_classes):
    rng = np.random.default_rng(0)
    tables = [(rng.random((n, 6)), rng.integers(n_classes, size=n)) for n in (200, 500, 1000, 2000)]
    assert [estimator(random_state=0).fit(*table).n_conditions_ for table in tables] == [0] * 4


@both
def test_a_plain_pattern_in_twenty_rows_is_found(estimator):
    X, y = np.arange(20.0)[:, None], np.arange(20) > 9
    assert estimator(random_state=0).fit(X, y).score(X, y) == 1


@both
def test_a_hint_in_ten_rows_is_on_the_front(estimator):
    X, y = pd.DataFrame({"flag": [False] * 5 + [True] * 5}), [False] * 7 + [True] * 3
    assert 1 in [entry.size for entry in estimator(random_state=0).fit(X, y).pareto_front_]


def test_noise_at_a_sharp_boundary_brings_in_no_other_column():
    rng, others = np.random.default_rng(0), 0
    for _ in range(6):
        X = rng.random((600, 3))
        model = GabilClassifier(random_state=0).fit(X, X[:, 0] + rng.normal(0, 0.04, 600) > 0.5)
        others += model.feature_importances_[1:].any()
    assert others <= 1


def test_a_large_table_gets_a_list_that_can_be_read():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50_000, 4))
    y = X.sum(axis=1) + rng.normal(0, 0.7, len(X)) > 0
    model = GabilClassifier(random_state=0, generations=2).fit(X, y)
    assert model.n_conditions_ <= 50 < model.pareto_front_[-1].size and model.score(X, y) > 0.8


@both
@pytest.mark.parametrize(
    ("settings", "cutoff"),
    [({"class_weight": "balanced"}, 0.05), ({"class_weight": {"stroke": 9}}, 0.1)],
)
def test_class_weights_move_the_cutoff_and_leave_the_chances(estimator, settings, cutoff):
    X, y, _ = patients(4000, 0)
    plain, moved = (estimator(random_state=0, **each).fit(X, y) for each in ({}, settings))
    chances, flagged = moved.predict_proba(X)[:, 1], moved.predict(X) == "stroke"
    assert (chances == plain.predict_proba(X)[:, 1]).all()
    cutoff = np.mean(y == "stroke") if cutoff == 0.05 else cutoff
    assert chances[~flagged].max() <= cutoff <= chances[flagged].min()


def test_the_accuracy_objective_keeps_true_chances_under_class_weights():
    X, y, _ = patients(4000, 0)
    model = GabilClassifier(objective="accuracy", class_weight="balanced", random_state=0).fit(X, y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(np.mean(y == "stroke"), abs=0.002)
    assert recall_score(y, model.predict(X), pos_label="stroke") > 0.5


@both
@pytest.mark.parametrize(
    ("asked", "label", "share"),
    [(0.08, "stroke", 0.08), ({"stroke": 0.12}, "stroke", 0.12), ({"none": 0.97}, "none", 0.97)],
)
def test_min_precision_holds_and_flags_all_that_it_can(estimator, asked, label, share):
    X, y, _ = patients(6000, 0)
    model = estimator(min_precision=asked, random_state=0).fit(X, y)
    flagged = model.predict(X) == label
    assert precision_score(y == label, flagged) >= share
    chances = model.predict_proba(X)[:, list(model.classes_).index(label)]
    more = chances >= chances[~flagged].max()
    assert min(np.mean(y[more] == label), chances[more].mean()) < share


@both
def test_min_precision_works_for_many_classes_and_says_when_it_cannot(estimator, loans):
    model = estimator(min_precision={"grant": 0.7}, random_state=0).fit(*loans)
    assert precision_score(loans[1] == "grant", model.predict(loans[0]) == "grant") >= 0.7
    X, y, _ = patients(2000, 0)
    with pytest.warns(UserWarning, match="stroke is never predicted"):
        assert set(estimator(min_precision=0.9, random_state=0).fit(X, y).predict(X)) == {"none"}
