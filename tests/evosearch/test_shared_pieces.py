import math
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evosearch.control.budget import Clock
from evosearch.learning.classes import find_classes, read_labels
from evosearch.memory import Memory
from evosearch.pareto import pareto_front
from evosearch.toolbox import toolbox_of
from gabil import GabilClassifier
from gp import SymbolicClassifier

ERRORS = st.sampled_from([0.0, 1.0, 2.0, 3.0, math.inf, math.nan])


@given(st.lists(st.tuples(st.integers(0, 5), ERRORS)))
def test_the_front_holds_each_undominated_point_once(points):
    finite = {point for point in points if math.isfinite(point[1])}
    wanted = [p for p in finite if not any(q[0] <= p[0] and q[1] <= p[1] for q in finite - {p})]
    front = pareto_front([size for size, _ in points], [error for _, error in points])
    assert [points[index] for index in front] == sorted(wanted)


def test_tolerance_counts_from_the_last_entry_on_the_front():
    assert pareto_front([1, 2, 3], [1.0, 0.94, 0.88], tolerance=0.1).tolist() == [0, 2]


class Pair(NamedTuple):
    codes: np.ndarray
    values: np.ndarray


class Records(Memory):
    loss: float = math.inf
    rows: np.ndarray | None = None
    closest: Pair | None = None


def test_memory_is_a_typed_view_of_plain_arrays():
    arrays = {}
    records = Records(arrays)
    assert (records.loss, records.rows, records.closest) == (math.inf, None, None)
    records.loss, records.closest = 0.5, Pair(np.arange(2), np.ones(2))
    assert sorted(arrays) == ["closest_codes", "closest_values", "loss"]
    assert all(isinstance(array, np.ndarray) for array in arrays.values())
    assert type(Records(arrays).loss) is float
    assert Records(arrays).closest.codes.tolist() == [0, 1]
    records.closest = None
    assert arrays == {"loss": 0.5}


def test_a_cancelled_clock_has_expired_and_keeps_its_limit():
    clock = Clock()
    clock.cancel()
    assert (clock.expired, clock.remaining, clock.max_time) == (True, 0, math.inf)


def test_a_toolbox_takes_only_steps_and_the_last_of_a_name():
    class Steps:
        def select(self):
            return "method"

        vary = helper = select

    toolbox = toolbox_of(Steps(), vary=lambda: "keyword")
    assert (toolbox.select(), toolbox.vary()) == ("method", "keyword")
    assert not hasattr(toolbox, "helper")


@pytest.mark.parametrize("dtype", ["int64", "Int64", "category", object])
def test_whole_classes_stay_whole(dtype):
    classes = find_classes(read_labels(pd.Series([3, 1, 3], dtype=dtype), None), limit=2)
    assert (classes.tolist(), classes.dtype.kind) == ([1, 3], "i")


@pytest.mark.parametrize("kind", [GabilClassifier, SymbolicClassifier])
def test_a_failed_refit_keeps_the_old_model(kind):
    X = pd.DataFrame({"a": np.arange(20.0)})
    model = kind(generations=2, population_size=20, random_state=0).fit(X, X.a > 9)
    text, predictions = model.export_text(), model.predict(X)
    other = X.set_axis(["b"], axis=1)
    for y, weights in [([None, "a"] * 10, None), (["a", "b"] * 10, -np.ones(20))]:
        with pytest.raises(ValueError, match=r"NaN|negative"):
            model.fit(other, y, sample_weight=weights)
        assert model.export_text() == text
        assert (model.predict(X) == predictions).all()
