import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from gabil import GabilClassifier


def fit(X, y, sample_weight=None, **settings):
    return GabilClassifier(random_state=0, **settings).fit(X, y, sample_weight)


@pytest.mark.parametrize("model", [GabilClassifier(), GabilClassifier.original()], ids=str)
def test_scikit_learns_checks_pass_with_none_waived(model):
    results = check_estimator(model, on_fail=None, on_skip=None)
    assert [each for each in results if each["status"] == "failed"] == []


def test_counts_and_probabilities_are_those_of_the_rule_that_fired(fitted, loans):
    X, y = loans
    fired, probabilities = fitted.apply(X), fitted.predict_proba(X)
    for place, rule in enumerate([*fitted.rules_, fitted.default_]):
        rows = fired == place
        assert (rule.rows, rule.coverage) == (rows.sum(), pytest.approx(rows.mean()))
        assert rule.precision == pytest.approx((y[rows] == rule.label).mean())
        assert (fitted.predict(X)[rows] == rule.label).all()
        shares = (y[rows, None] == fitted.classes_).mean(axis=0)
        assert np.abs(probabilities[rows] - shares).max() <= 1 / rule.rows


def test_the_front_lists_the_errors_that_predict_makes(fitted, loans):
    model, front = deepcopy(fitted), fitted.pareto_front_
    assert len(front) > 3 and front[0].size == 0
    assert (np.diff([entry.size for entry in front]) > 0).all()
    assert (np.diff([entry.log_loss for entry in front]) < 0).all()
    for entry in front:
        assert model.use(entry).score(*loans) == pytest.approx(entry.accuracy)
        assert log_loss(loans[1], model.predict_proba(loans[0])) == pytest.approx(entry.log_loss)
        assert model.n_conditions_ == entry.size


def test_a_weight_of_two_is_a_repeated_row_in_any_order(loans):
    X, y = loans
    rng = np.random.default_rng(1)
    weights = rng.integers(3, size=len(y))
    rows = rng.permutation(np.arange(len(y)).repeat(weights))
    assert fit(X, y, weights).export_text() == fit(X.iloc[rows], y[rows]).export_text()


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_scale_of_relative_weights_does_not_matter(loans, scale):
    weights = np.random.default_rng(1).uniform(0.5, 2, len(loans[1]))
    assert fit(*loans, weights * scale).score(*loans) == pytest.approx(0.96, abs=0.02)


@pytest.mark.parametrize("class_weight", ["balanced", {True: 15}])
def test_class_weights_bring_out_a_rare_class(class_weight):
    rng = np.random.default_rng(0)
    X = rng.random((3000, 2))
    y = rng.random(3000) < np.where(X[:, 0] > 0.8, 0.25, 0.005)
    assert not fit(X, y).predict(X).any()
    assert fit(X, y, class_weight=class_weight).score(X, X[:, 0] > 0.8) > 0.97


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-7, 10**12], ["", "温度"]])
def test_predict_returns_the_labels_it_was_given(labels):
    X, y = np.arange(40.0)[:, None], np.repeat(labels, 20)
    predicted = fit(X, y).predict(X)
    assert predicted.dtype.kind == y.dtype.kind and (predicted == y).all()


@pytest.mark.parametrize("search", ["memetic", "original"])
@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[1], [2], [3]], ["a"] * 3),
        ([[1, "k"]] * 4, ["a", "b", "b", "b"]),
        ([[np.nan]] * 3, ["a", "b", "b"]),
        ([[1], [2]], ["a", "b"]),
        ([[1]], ["a"]),
    ],
)
def test_degenerate_tables_give_a_trivial_model(X, y, search):
    model = fit(X, y, search=search)
    assert model.n_conditions_ <= 2 and model.score(X, y) >= 0.5
    assert model.predict_proba(X).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    "dtypes",
    [
        {"job": "category", "income": "Float64", "age": "Int64"},
        {"job": "string", "income": object, "age": float},
        {"job": object, "income": "float64[pyarrow]", "age": "uint8"},
    ],
)
def test_dtypes_and_kinds_of_gap_are_handled_alike(fitted, loans, dtypes):
    X, y = loans[0].astype(dtypes), loans[1]
    if dtypes["income"] is object:
        X.loc[X["income"].isna(), "income"] = pd.NA
    assert fit(X, y).export_text() == fitted.export_text()
    assert (fitted.predict(X) == fitted.predict(loans[0])).all()


def test_the_index_the_targets_name_and_repeated_rows_have_no_effect(fitted, loans):
    X, y = loans
    index = np.arange(len(y)) % 3
    model = fit(X.set_axis(index), pd.Series(y, index[::-1], name="age"))
    assert (model.predict(X.iloc[[5, 5, 9, 5]]) == fitted.predict(X)[[5, 5, 9, 5]]).all()
    assert model.export_text() == fitted.export_text()


def test_reordered_columns_are_refused(fitted, loans):
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(loans[0].iloc[:, ::-1])


@pytest.mark.parametrize(
    "settings",
    [
        {"max_rules": 0},
        {"max_conditions": 1.5},
        {"max_time": -1},
        {"search": "tree"},
        {"adaptive": True},
        {"n_jobs": 0},
        {"class_weight": {"grant": -1}},
        {"class_weight": "heavy"},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(loans, settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        fit(*loans, **settings)


def test_a_missing_class_is_refused_with_its_row():
    with pytest.raises(ValueError, match="row 1"):
        fit([[1], [2]], ["a", None])


def test_it_works_in_a_pipeline_and_a_parallel_grid(loans):
    pipeline = make_pipeline(GabilClassifier(random_state=0))
    grid = GridSearchCV(pipeline, {"gabilclassifier__max_rules": [1, 9]}, cv=2, n_jobs=2)
    assert grid.fit(*loans).best_params_ == {"gabilclassifier__max_rules": 9}


def test_a_pickle_is_kilobytes(fitted, loans):
    data = pickle.dumps(fitted)
    assert len(data) < 12_000
    assert (pickle.loads(data).predict(loans[0]) == fitted.predict(loans[0])).all()


def test_fits_are_independent_and_leave_global_state_alone(fitted, loans):
    state = random.getstate()
    with ThreadPoolExecutor(2) as pool:
        models = list(pool.map(lambda _: clone(fitted).fit(*loans), range(2)))
    assert [model.pareto_front_ for model in models] == [fitted.pareto_front_] * 2
    assert random.getstate() == state


@pytest.mark.parametrize("search", ["memetic", "original"])
def test_partial_fit_searches_again_only_after_a_mistake(read, search):
    X, y = read("concepts/2D1C")
    model, mistakes = GabilClassifier(search=search, random_state=0), 0
    first, *rest = np.random.default_rng(0).permutation(256)[:80, None]
    model.partial_fit(X.iloc[first], y[first], classes=[0, 1])
    for row in rest:
        right, logbook = model.score(X.iloc[row], y[row]) == 1, model.logbook_
        model.partial_fit(X.iloc[row], y[row])
        assert (model.logbook_ is logbook) == right
        mistakes += not right
    assert 0 < mistakes < 25 and model.score(X, y) > 0.9
    assert sum(rule.rows for rule in [*model.rules_, model.default_]) == 80


@pytest.mark.parametrize("search", ["memetic", "original"])
def test_partial_fit_takes_new_categories_numbers_and_gaps(loans, search):
    X, y = loans
    model = GabilClassifier(search=search, random_state=0)
    for rows in np.split(np.arange(len(y)), [1, 3, 20, 200]):
        model.partial_fit(X.iloc[rows], y[rows], classes=np.unique(y))
    assert model.score(X, y) > (0.6 if search == "original" else 0.93)


def test_partial_fit_refuses_what_it_cannot_use_and_loses_nothing(fitted):
    model = GabilClassifier.original(random_state=0)
    with pytest.raises(ValueError, match="classes must be passed"):
        model.partial_fit([[1]], [0])
    model.partial_fit([[1], [2]], [0, 1], classes=[0, 1])
    with pytest.raises(ValueError, match="not among the classes"):
        model.partial_fit([[3]], [2])
    assert model.partial_fit([[3]], [1]).predict([[1], [2], [3]]).tolist() == [0, 1, 1]
    assert not hasattr(fitted, "partial_fit")
