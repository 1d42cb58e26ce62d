"""Threads, islands, clusters, checkpoints and Ctrl-C."""

import numpy as np
import pytest
from distributed import LocalCluster

from evosearch.control.budget import Clock
from gabil import GabilClassifier, ScorecardClassifier
from gabil.kernels.hypotheses import Hypotheses
from gabil.searches.memetic import MemeticSearch

both_searches = pytest.mark.parametrize("search", ["memetic", "original"])


def outcome(X, y, **settings):
    model = GabilClassifier(**{"random_state": 0, "generations": 10} | settings).fit(X, y)
    return model.pareto_front_, model.logbook_.select("best", "evaluations")


@both_searches
@pytest.mark.parametrize("n_islands", [1, 3])
def test_threads_do_not_change_the_result(search, n_islands):
    X = np.random.default_rng(0).random((2000, 8))
    y, settings = X[:, 0] > X[:, 1], {"search": search, "n_islands": n_islands}
    assert outcome(X, y, n_jobs=2, **settings) == outcome(X, y, **settings)


def test_a_cluster_gives_what_threads_give(loans):
    cases = [{"generations": None}, {"search": "original", "adaptive": True}]
    expected = [outcome(*loans, n_islands=3, **case) for case in cases]
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        scheduler = cluster.scheduler_address
        found = [outcome(*loans, n_islands=3, scheduler=scheduler, **case) for case in cases]
        card = ScorecardClassifier(n_islands=2, random_state=0)
        on_threads = card.fit(*loans).pareto_front_
        assert card.set_params(scheduler=scheduler).fit(*loans).pareto_front_ == on_threads
    assert found == expected


@both_searches
def test_a_resumed_run_equals_an_unbroken_one(loans, tmp_path, search):
    settings = {"search": search, "n_islands": 2, "checkpoint": tmp_path / "run"}
    unbroken = outcome(*loans, search=search, n_islands=2)
    outcome(*loans, generations=3, **settings)
    assert outcome(*loans, **settings) == unbroken
    assert outcome(*loans, **settings) == unbroken


def test_a_checkpoint_of_other_data_or_settings_is_refused(loans, tmp_path):
    (X, y), path = loans, tmp_path / "run"
    outcome(X, y, checkpoint=path)
    with pytest.raises(ValueError, match="doesn't match"):
        outcome(X[1:], y[1:], checkpoint=path)
    for settings in ({"max_rules": 3}, {"objective": "accuracy"}, {"drop_condition": False}):
        with pytest.raises(ValueError, match="doesn't match"):
            outcome(X, y, checkpoint=path, **settings)


@pytest.mark.parametrize(
    "damage",
    [
        {"rules": np.ones((2, 5), np.uint8)},
        {"rules": np.full((2, 6), 2, np.uint8)},
        {"starts": np.array([0, 3, 2])},
        {"starts": np.array([0.0, 1, 2])},
        {"prices": np.array([1, np.nan])},
        {"controls": np.ones((1, 2), np.uint8)},
    ],
)
def test_a_damaged_population_never_reaches_a_kernel(damage):
    packed = Hypotheses.of([np.ones((1, 6), np.uint8)] * 2, [1.0, 1.0]).pack()
    assert len(Hypotheses.unpack(packed, 6)) == 2
    with pytest.raises(ValueError, match="not whole rules"):
        Hypotheses.unpack(packed | damage, 6)


def test_ctrl_c_leaves_the_best_so_far_and_the_run_can_go_on(loans, tmp_path, monkeypatch):
    vary = MemeticSearch.vary

    def interrupted(self, parents, turn):
        if turn.generation == 3:
            raise KeyboardInterrupt
        return vary(self, parents, turn)

    model = GabilClassifier(random_state=0, generations=10, checkpoint=tmp_path / "run")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(MemeticSearch, "vary", interrupted)
        model.fit(*loans)
    assert len(model.logbook_) == 3 and model.score(*loans) > 0.9
    assert outcome(*loans, checkpoint=tmp_path / "run") == outcome(*loans)


@both_searches
def test_the_time_limit_ends_the_search(loans, monkeypatch, search):
    ticks = iter(range(10**9))
    monkeypatch.setattr(Clock, "elapsed", property(lambda _: next(ticks)))
    model = GabilClassifier(search=search, generations=10**6, max_time=200, random_state=0)
    assert 1 <= len(model.fit(*loans).logbook_) < 200
    assert model.predict(loans[0]).shape == loans[1].shape
