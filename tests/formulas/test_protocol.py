"""The formula estimators among scikit-learn's tools."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from gp import SymbolicClassifier, SymbolicRegressor, SymbolicTransformer

KINDS = [SymbolicRegressor, SymbolicClassifier, SymbolicTransformer]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", KINDS)
def test_check_estimator(kind, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    results = check_estimator(kind(generations=3, population_size=200), on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] != "passed"] == []


def test_a_users_function_survives_pickling_and_a_parallel_grid_search(X):
    y = 3 * np.hypot(X[:, 1], X[:, 2]) + 1
    model = SymbolicRegressor(
        functions=[np.hypot], population_size=200, generations=4, random_state=0
    )
    search = GridSearchCV(
        make_pipeline(model), {"symbolicregressor__max_size": [3, 12]}, cv=2, n_jobs=2
    )
    stored = pickle.dumps(search.fit(X, y).best_estimator_)
    assert len(stored) < 20_000
    np.testing.assert_allclose(pickle.loads(stored).predict(X), y)


def test_reordered_columns_are_refused(X):
    table = pd.DataFrame(X, columns=list("abc"))
    model = SymbolicRegressor(random_state=0).fit(table, X[:, 0])
    with pytest.raises(ValueError, match="same order"):
        model.predict(table[list("cba")])


def test_the_index_and_the_targets_name_change_nothing(X, noisy):
    table = pd.DataFrame(X, columns=list("abc"))
    repeated = table.set_axis([7] * len(X))
    model = SymbolicRegressor(generations=5, random_state=0)
    expected = model.fit(table, noisy).predict(table)
    model.fit(repeated, pd.Series(noisy, repeated.index, name="a"))
    np.testing.assert_array_equal(model.predict(repeated.iloc[[0, 0, 5]]), expected[[0, 0, 5]])


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [3, 1000], list("abcdef")])
def test_predict_returns_the_users_labels(labels, X):
    y = np.array(labels)[((X[:, 0] - 1) * len(labels) / 4).astype(int)]
    model = SymbolicClassifier(generations=10, random_state=0).fit(X, pd.Series(y))
    assert np.mean(model.predict(X) == y) > 0.95
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_probabilities_are_those_of_the_data(rng):
    X = rng.normal(size=(3000, 3))
    truth = 1 / (1 + np.exp(-2 * X[:, 0] * X[:, 1]))
    model = SymbolicClassifier(generations=15, random_state=0).fit(X, rng.random(3000) < truth)
    assert abs(model.predict_proba(X)[:, 1] - truth).mean() < 0.02


@pytest.mark.parametrize("gate", [np.bitwise_and, np.bitwise_xor])
def test_many_repeats_of_a_few_rows_are_evidence(gate, rng):
    bits = rng.integers(2, size=(500, 2))
    y = gate(*bits.T)
    assert SymbolicClassifier(generations=10, random_state=0).fit(bits, y).score(bits, y) == 1


def test_trivial_tables_give_trivial_models(X):
    one_class = SymbolicClassifier().fit(X, ["a"] * len(X))
    np.testing.assert_array_equal(one_class.predict_proba(X[:2]), [[1], [1]])
    assert SymbolicRegressor().fit(X, np.full(len(X), 0.1)).export_text() == "0.1"
    assert SymbolicRegressor().fit(0 * X, X[:, 0]).size_ == 1
    assert np.isfinite(SymbolicRegressor().fit(X[:2], [1, 7]).predict(X)).all()
    assert SymbolicTransformer(3).fit_transform(0 * X, X[:, 0]).shape == (len(X), 3)


def test_evolved_features_make_a_linear_model_fit(X):
    y = X[:, 0] / X[:, 1] + np.sin(2 * X[:, 2])
    transformer = SymbolicTransformer(4, generations=40, random_state=0)
    assert make_pipeline(transformer, LinearRegression()).fit(X, y).score(X, y) > 0.999
    assert abs(np.corrcoef(transformer.transform(X).T) - np.eye(4)).max() < 0.9


def test_the_transformer_names_its_columns():
    X, y = load_iris(return_X_y=True, as_frame=True)
    transformer = SymbolicTransformer(2, generations=5, random_state=0)
    features = transformer.set_output(transform="pandas").fit_transform(X[::-1], y[::-1])
    assert list(features) == ["symbolictransformer0", "symbolictransformer1"]
    assert features.index.equals(X.index[::-1])
    again = SymbolicTransformer.from_dict(transformer.to_dict())
    np.testing.assert_array_equal(again.transform(X[::-1]), features)


def test_many_copies_of_one_row_do_not_hide_the_rest(X, noisy):
    rows, y = np.vstack([X, np.zeros((600, 3))]), np.append(noisy, np.zeros(600))
    assert SymbolicRegressor(generations=15, random_state=0).fit(rows, y).score(X, noisy) > 0.9
    classifier = SymbolicClassifier(generations=15, random_state=0).fit(rows, y > 18)
    assert classifier.score(X, noisy > 18) > 0.85


def test_the_highest_log_odds_win_however_high(X, rng):
    model = SymbolicClassifier(generations=6, random_state=0).fit(X, X.argmax(axis=1))
    data = model.to_dict()
    data["model"]["front"][model.chosen_]["formulas"] = [[{"input": k}] for k in range(3)]
    model, far = SymbolicClassifier.from_dict(data), rng.normal(0, 2000, (200, 3))
    exec(model.to_python(), module := {})
    for predict in (model.predict, module["predict"]):
        np.testing.assert_array_equal(predict(far), far.argmax(axis=1))


def test_a_classifiers_listed_error_is_its_log_loss(X):
    y = X[:, 0] > 3
    model = SymbolicClassifier(generations=6, random_state=0).fit(X, y)
    for entry in model.pareto_front_:
        assert entry.error == pytest.approx(log_loss(y, model.use(entry).predict_proba(X)))


@pytest.mark.parametrize("limit", [{"max_size": 2}, {"max_depth": 0}])
def test_features_keep_to_the_limits(limit, X, noisy):
    transformer = SymbolicTransformer(3, generations=2, random_state=0, **limit).fit(X, noisy)
    assert [len(program) for program in transformer.program_] == [1, 1, 1]


@pytest.mark.parametrize("n_rows, threshold", [(6000, 2.8), (100_000, 3.5)])
def test_a_rare_class_is_found(n_rows, threshold, rng):
    X = rng.normal(size=(n_rows, 3))
    y = X[:, 0] > threshold
    model = SymbolicClassifier(generations=5, population_size=200, random_state=0).fit(X, y)
    assert np.sum(model.predict(X) != y) < 0.3 * y.sum()


def test_repeats_of_many_categories_are_evidence(rng):
    codes = rng.integers(12, size=1000)
    table, y = pd.DataFrame({"kind": pd.Categorical(codes)}), rng.normal(size=12)[codes]
    assert SymbolicRegressor(generations=40, random_state=0).fit(table, y).score(table, y) > 0.95


def test_a_law_in_float32_is_exact(X):
    X = X.astype(np.float32)
    model = SymbolicRegressor(random_state=0).fit(X, X[:, 0] / X[:, 1])
    assert model.export_text() == "x0/x1"
    assert len(model.logbook_) < 30


def test_the_transformers_error_is_what_a_linear_model_leaves(X, noisy):
    transformer = SymbolicTransformer(8, generations=4, random_state=0)
    score = make_pipeline(transformer, LinearRegression()).fit(X, noisy).score(X, noisy)
    assert transformer.pareto_front_[0].error == pytest.approx(1 - score)
