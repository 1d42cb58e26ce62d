"""What the searches find."""

import io
import itertools
import runpy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split

from gabil import GabilClassifier
from gabil.kernels.conditions import best_interval, best_subset, mask_cost


def fit(X, y, **settings):
    return GabilClassifier(random_state=0, **settings).fit(X, y)


def held_out(X, y):
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.25, random_state=0)
    model = fit(X, y)
    return model.score(X_test, y_test), model.n_conditions_


@pytest.mark.parametrize(("name", "most"), [("monk1", 7), ("monk3", 4), ("multiplexer11", 32)])
def test_logic_puzzles_are_solved_in_few_conditions(read, name, most):
    accuracy, size = held_out(*read(name))
    assert accuracy == 1 and size <= most


def test_thresholds_are_learned_through_noise():
    rng = np.random.default_rng(0)
    X = rng.random((4000, 6))
    y = ((X[:, 0] > 0.37) & (X[:, 0] < 0.81) & (X[:, 3] < 0.6)) ^ (rng.random(4000) < 0.1)
    model, fresh = fit(X, y), rng.random((4000, 6))
    truth = (fresh[:, 0] > 0.37) & (fresh[:, 0] < 0.81) & (fresh[:, 3] < 0.6)
    assert model.n_conditions_ == 2 and model.score(fresh, truth) > 0.99


def test_an_exclusive_or_is_found_though_no_column_helps_alone():
    X = np.random.default_rng(0).random((2000, 8))
    accuracy, size = held_out(X, (X[:, 2] > 0.5) ^ (X[:, 5] > 0.5))
    assert accuracy > 0.99 and size <= 4


def test_noise_at_a_boundary_is_not_mined_for_rules():
    rng = np.random.default_rng(0)
    X = rng.random((8000, 30))
    model = fit(X, X[:, 0] + rng.normal(0, 0.09, len(X)) > 0.5, objective="accuracy")
    assert 0 < model.n_conditions_ < model.pareto_front_[-1].size / 2


def test_tiny_tables_are_fitted_exactly(read):
    assert fit(*read("play-tennis")).pareto_front_[-1].error == 0
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert fit(X, y).predict(X).tolist() == y


def test_noise_and_identifiers_give_no_rules():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((2000, 3)), columns=list("abc"))
    X["id"], X["town"] = X.index.astype(str), rng.integers(400, size=2000).astype(str)
    assert fit(X, rng.random(2000) < 0.3).rules_ == []


@pytest.mark.parametrize(("n_categories", "n_classes"), [(2000, 2), (300, 100)])
def test_many_categories_can_decide_many_classes(n_categories, n_classes):
    codes = np.random.default_rng(0).integers(n_categories, size=12 * n_categories)
    accuracy, size = held_out(pd.DataFrame({"code": codes.astype(str)}), codes % n_classes)
    assert accuracy > 0.99 and size <= n_classes


def test_a_category_may_matter_only_beside_another_column():
    rng = np.random.default_rng(0)
    shop, price = rng.integers(100, size=6000), rng.random(6000)
    X = pd.DataFrame({"shop": shop.astype(str), "price": price})
    assert held_out(X, (shop % 2 == 1) ^ (price > 0.5))[0] > 0.98


def test_one_number_can_decide_many_classes():
    X = np.random.default_rng(0).random((4000, 1))
    assert held_out(X, (80 * X[:, 0]).astype(int))[0] > 0.96


def test_the_columns_that_matter_are_found_in_a_wide_table():
    X = np.random.default_rng(0).random((400, 600))
    model = fit(X, (X[:, 7] > 0.4) & (X[:, 555] < 0.7))
    assert [column.index for column in model.pareto_front_[-1].columns] == [7, 555]


def test_a_long_table_is_counted_in_full():
    X = np.random.default_rng(0).random((150_000, 2))
    model = fit(X, X[:, 0] > 0.3, generations=2)
    assert model.score(X, X[:, 0] > 0.3) == 1
    assert model.rules_[0].rows + model.default_.rows == len(X)


def test_evolution_improves_on_the_seeded_generation(read):
    log = fit(*read("monk2")).logbook_.select("best")
    assert log[-1] < 0.95 * log[0] and log == sorted(log, reverse=True)


@pytest.mark.parametrize("search", ["memetic", "original"])
@pytest.mark.parametrize("limit", [1, 3])
def test_limits_hold_for_the_whole_front(loans, search, limit):
    for entry in fit(*loans, search=search, max_rules=limit, generations=10).pareto_front_:
        assert len(entry.rules) - 1 <= limit
    for entry in fit(*loans, search=search, max_conditions=limit, generations=10).pareto_front_:
        assert entry.size <= limit


@pytest.mark.parametrize("table", ["loans", "wine", "monk2"])
def test_every_rule_and_condition_changes_some_training_row(table, loans, read):
    X, y = {"loans": loans, "wine": load_wine(return_X_y=True), "monk2": read("monk2")}[table]
    model = fit(X, y, objective="accuracy")
    for entry in model.pareto_front_:
        predicted, rules = model.use(entry).predict(X), entry.rules
        for place, rule in enumerate(rules[:-1]):
            tests = itertools.combinations(rule.conditions, len(rule.conditions) - 1)
            for stand_in in [(), *((replace(rule, conditions=each),) for each in tests)]:
                changed = replace(entry, rules=rules[:place] + stand_in + rules[place + 1 :])
                model._fitted = model._fitted._replace(chosen=changed)
                assert (model.predict(X) != predicted).any()


@given(st.lists(st.integers(-9, 9), min_size=2, max_size=7), st.floats(0, 3))
def test_the_best_condition_is_the_best_of_all(gains, price):
    gains, n = np.array(gains, float), len(gains)
    costs = np.linspace(1, 2, n)

    def worth(mask, n_bins):
        return gains @ (mask >> np.arange(n) & 1) - price * mask_cost.py_func(mask, costs, n_bins)

    mask, _ = best_subset.py_func(gains, costs, price)
    assert worth(mask, 0) == pytest.approx(max(worth(each, 0) for each in range(2**n)))
    runs = [2**high - 2**low for high in range(n + 1) for low in range(high + 1)]
    mask, _ = best_interval.py_func(gains, costs, n, price)
    assert worth(mask, n) == pytest.approx(max(worth(each, n) for each in runs))


@pytest.mark.parametrize("options", [(False, False), (True, False), (False, True), (True,) * 3])
def test_the_original_learns_a_concept_and_its_fitness_is_accuracy_squared(read, options):
    X, y = read("concepts/2D1C")
    model = GabilClassifier.original(*options, random_state=0).fit(X, y)
    assert model.score(X, y) == 1 and len(model.logbook_) < 200
    model.set_params(generations=2).fit(X, y)
    assert -model.logbook_[-1]["best"] == pytest.approx(model.score(X, y) ** 2)


def test_adaptive_control_bits_evolve(read):
    model = GabilClassifier.original(adaptive=True, generations=30, random_state=0)
    shares = model.fit(*read("monk2")).logbook_.select("drop_condition")
    assert 0.3 < shares[0] < 0.7 and len(set(shares)) > 5


def test_the_tables_are_what_their_script_writes(datasets, read):
    for name, table in runpy.run_path(str(datasets / "generate.py"))["tables"]():
        written = pd.read_csv(io.StringIO(table.to_csv(index=False)))
        pd.testing.assert_frame_equal(pd.read_csv(datasets / name), written, check_dtype=False)
    assert [read(f"monk{problem}")[1].sum() for problem in (1, 2, 3)] == [216, 142, 228]
