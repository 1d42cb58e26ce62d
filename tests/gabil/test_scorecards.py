"""Scorecards, and the selection of terms beneath them."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.utils.estimator_checks import check_estimator

from evosearch.control.budget import Clock
from evosearch.drawing import render
from gabil import ScorecardClassifier, ScorecardRegressor
from gabil.additive.fitting import fit as fit_sum
from gabil.additive.losses import Bernoulli, Multinomial, Normal
from gabil.additive.pilot import run_pilot
from gabil.additive.score_test import Prices, best_factors
from gabil.additive.terms import Ramp, Term
from gabil.data.encoding import choose_attributes
from gabil.data.training import Batch, prepare
from gabil.scorecards.sample import RESOLUTION, Sample
from gabil.scorecards.search import ScorecardSearch


def regress(X, y, **options):
    return ScorecardRegressor(random_state=0, **options).fit(X, y)


@pytest.fixture(scope="module")
def people():
    rng, n = np.random.default_rng(0), 1500
    X = pd.DataFrame({"age": rng.integers(18, 80, n), "bmi": rng.uniform(16, 45, n).round(1)})
    X["smoker"], X["noise"] = rng.choice(["yes", "no", "no"], n), rng.normal(size=n)
    X["seen"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365, size=n), "D")
    return X, 250 * (X["age"] - 40).clip(0) + 20_000 * ((X["bmi"] > 30) & (X["smoker"] == "yes"))


@pytest.mark.parametrize("model", [ScorecardClassifier(), ScorecardRegressor()], ids=str)
def test_scikit_learns_checks_pass_with_none_waived(model):
    results = check_estimator(model, on_fail=None, on_skip=None)
    assert [each for each in results if each["status"] == "failed"] == []


def test_a_hinge_and_a_jump_are_found_exactly(people):
    X, y = people
    model = regress(X, y)
    assert [str(term) for term in model.terms_] == [
        "+250 per unit of age above 40",
        "+20000 if bmi > 30 and smoker = yes",
    ]
    assert model.predict(X) == pytest.approx(y.to_numpy(), abs=1e-6)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-150, 0), (1e150, 0), (1, 1e9)])
def test_a_line_holds_beyond_the_rows_on_any_scale(scale, shift):
    X = np.random.default_rng(0).random((300, 3))
    model = regress(X * scale + shift, (2 * X[:, 0] - 3 * X[:, 2]) * scale + shift)
    assert model.n_conditions_ == 2
    assert model.predict(np.array([[5, 0, 1]]) * scale + shift) - shift == pytest.approx(
        7 * scale, 1e-3
    )


def test_a_freak_row_gets_no_freak_prediction():
    rng = np.random.default_rng(0)
    X = np.c_[rng.lognormal(size=1000), rng.integers(2, size=1000)]
    model = regress(X, X[:, 0] * X[:, 1] + rng.normal(0, 1, 1000))
    assert 5 < model.predict([[1e6, 1]]) < 2 * X.max()


def test_a_pure_interaction_is_found():
    rng = np.random.default_rng(0)
    X = rng.random((2000, 4))
    y = (X[:, 0] > 0.5) ^ (X[:, 2] > 0.5)
    assert ScorecardClassifier(random_state=0).fit(X, y).score(X, y) > 0.98


def test_noise_and_a_few_wild_rows_give_no_terms():
    rng = np.random.default_rng(0)
    X = rng.random((1000, 8))
    for y in (rng.normal(size=1000), rng.standard_t(2, 1000), rng.lognormal(0, 1.5, 1000)):
        assert regress(X, y).terms_ == []


def test_rare_rows_of_a_long_table_are_in_its_sample():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.random(100_000), "outage": np.arange(100_000) < 12})
    y = 2 * X["a"] + 5000 * X["outage"] + rng.normal(0, 0.1, len(X))
    assert np.abs(regress(X, y, generations=1).predict(X) - y).max() < 5


@pytest.mark.parametrize("n_classes", [2, 4])
def test_points_are_whole_and_the_total_gives_the_chances(people, n_classes, assert_exports_agree):
    X, rng = people[0].drop(columns="seen"), np.random.default_rng(0)
    y = pd.qcut(people[1] + rng.normal(0, 3000, len(X)), n_classes, labels=False)
    model = ScorecardClassifier(random_state=0).fit(X, y)
    points, totals = model.explain(X), model.total_points(X)
    assert any(term.line for term in model.terms_) and (points % 1 == 0).all(axis=None)
    chances = model.predict_proba(X)
    if n_classes == 2:
        assert (points.sum(axis=1) == totals).all()
        assert model.risk_table_[totals.astype(int)].to_numpy() == pytest.approx(chances[:, 1])
    else:
        assert (points[3].sum(axis=1) == totals[:, 3]).all()
        lead = totals[0, 1] - totals[0, 0]
        assert model.risk_table_[abs(lead)] == pytest.approx(
            chances[0, :2].max() / chances[0, :2].sum()
        )
    assert chances.mean(axis=0) == pytest.approx(1 / n_classes, abs=0.02)
    assert_exports_agree(model, X)


def test_the_points_are_for_a_class_that_is_clearly_rarer(people, assert_exports_agree):
    X = people[0][["age", "smoker"]]
    risk = 0.01 * np.exp(X["age"] / 25)
    y = np.where(np.random.default_rng(0).random(len(X)) < risk, "default", "repaid")
    model = ScorecardClassifier(class_weight="balanced", random_state=0).fit(X, y)
    assert model.export_text().startswith("points for default\n+")
    assert np.abs(model.predict_proba(X)[:, 0] - risk).mean() < 0.015
    assert X["age"][model.predict(X) == "default"].min() in range(45, 65)
    assert_exports_agree(model, X)


def test_times_and_gaps_survive_text_storage_and_pictures(people):
    X = people[0].assign(age=people[0]["age"].where(people[0].index % 9 > 0))
    y = 3.0 * X["seen"].dt.day_of_year + 10 * X["age"].fillna(200)
    model = regress(X, y)
    assert "+3 per day of seen from 2024-" in model.export_text() and model.score(X, y) > 0.9999
    stored = ScorecardRegressor.from_dict(json.loads(json.dumps(model.to_dict())))
    assert stored.pareto_front_ == model.pareto_front_
    assert (ScorecardRegressor.from_text(model.export_text()).predict(X) == model.predict(X)).all()
    assert b"per day of seen" in render(model.to_graphviz())


@pytest.mark.parametrize("limit", [1, 2])
def test_the_limit_holds_and_the_front_lists_true_errors(people, limit):
    model = regress(*people, max_conditions=limit)
    assert model.pareto_front_[-1].size <= limit and model.n_conditions_
    for entry in model.pareto_front_:
        assert np.mean((model.use(entry).predict(people[0]) - people[1]) ** 2) == pytest.approx(
            entry.error
        )


def test_threads_and_checkpoints_change_nothing(people, tmp_path):
    X, y = people[0], people[1] + np.random.default_rng(0).normal(0, 3000, 1500)
    options = {"n_islands": 2, "generations": 5}
    expected = regress(X, y, **options).pareto_front_
    regress(X, y, n_islands=2, generations=2, checkpoint=tmp_path / "run")
    assert regress(X, y, checkpoint=tmp_path / "run", n_jobs=2, **options).pareto_front_ == expected


numbers = st.floats(-1e30, 1e30) | st.integers(-3, 3) | st.just(np.nan)
rows = st.tuples(numbers, st.sampled_from(["a", "b", "'", None]), st.integers(0, 2))


@settings(max_examples=40)
@given(
    st.lists(rows, min_size=1, max_size=25),
    st.sampled_from([ScorecardClassifier, ScorecardRegressor]),
)
def test_any_small_table_gives_a_model_that_is_read_back(rows, estimator):
    table = pd.DataFrame(rows, columns=["x", "word", "y"]).astype({"x": float})
    X, y = table[["x", "word"]], table["y"]
    model = estimator(random_state=0, generations=2).fit(X, y)
    for entry in model.pareto_front_:
        written = estimator.from_text(model.use(entry).export_text())
        assert (written.predict(X) == model.predict(X)).all()
    assert estimator.from_dict(model.to_dict()).pareto_front_ == model.pareto_front_


@pytest.mark.parametrize("kind", ["numbers", "two classes", "three classes"])
def test_a_fit_is_the_optimum_that_scipy_finds(kind):
    rng = np.random.default_rng(0)
    columns, weights = np.r_[np.ones((1, 200)), rng.normal(size=(3, 200))], rng.uniform(0.5, 2, 200)
    level = columns[1] + rng.normal(size=200)
    loss = {
        "numbers": Normal(level, weights),
        "two classes": Bernoulli((level > 0) * 1, weights),
        "three classes": Multinomial(np.digitize(level, [-1, 1]), weights, 3),
    }[kind]
    found = fit_sum(loss, columns, precision=1e-6, tolerance=1e-8)
    shape = found.coefficients.shape
    best = minimize(
        lambda flat: loss.at(flat.reshape(shape) @ columns).nats, np.zeros(shape).ravel()
    )
    assert found.slopes.nats == pytest.approx(best.fun, abs=1e-3)


@pytest.fixture(scope="module")
def selection():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(7, size=(400, 2)) * 1.0).assign(word=rng.choice(list("abc"), 400))
    y = (X[0] - 2).clip(0) + (X[1] > 3) + (X["word"] == "b") + rng.normal(size=400)
    training = prepare(Batch(X, y.to_numpy(), np.ones(400)), ["p", "q", "word"], np.empty(0))
    sample = Sample.of(training, *choose_attributes(training, RESOLUTION)[:2])
    return run_pilot(sample.table, sample.loss, 20, None, Clock())[0]


@pytest.mark.parametrize("base", [Term(), Term(((2, 0b011),)), Term((), Ramp(1, 2, 7))])
def test_the_score_test_equals_its_matrix_form(selection, base):
    table, model = selection.table, selection.fitted([Term((), Ramp(0, 0, 7))])
    residuals, curvature = model.fit.slopes.residuals[0], model.fit.slopes.curvatures[0, 0]

    def gain(term):
        column, known = table.column(base) * table.column(term), model.fit.columns.T
        shared = curvature * column @ known
        hessian = curvature * known.T @ known + np.diag(model.fit.precisions[0])
        new = curvature * column @ column - shared @ np.linalg.solve(hessian, shared)
        return (residuals @ column) ** 2 / (2 * (new + 1))

    prices = Prices(0.0, 0.0, 0.0, 1.0, 1.0)
    gains, found = best_factors(
        table.attributes, table.values, model.statistics, table.column(base), prices, 0
    )
    assert gains[0, 0] == pytest.approx(gain(Term(((0, int(found[0, 0, 0])),))), rel=1e-3)
    assert gains[0, 0] >= 0.999 * max(gain(Term(((0, 2**cut - 1),))) for cut in range(1, 7))
    assert gains[0, 1] == pytest.approx(gain(Term((), Ramp(0, *found[0, 1].tolist()))), rel=1e-3)
    assert gains[2, 0] == pytest.approx(max(gain(Term(((2, m),))) for m in range(1, 7)), rel=1e-3)


def test_terms_are_bit_strings_and_back(selection):
    search = ScorecardSearch(selection, 4, 1)
    terms = [Term((), Ramp(0, 2, 7)), Term(((2, 0b101),), Ramp(1, 0, 7)), Term(((0, 6), (2, 1)))]
    assert set(search.decode(search.encode(terms))) == set(terms)
