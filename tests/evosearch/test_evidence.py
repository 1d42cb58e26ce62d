import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evosearch.learning.evidence import effective_size, gather_evidence

N = 1000


def table(kind):
    rng = np.random.default_rng(0)
    bits = rng.integers(2, size=(4, N)).astype(float)
    noisy = (bits[0] + (rng.random(N) < 0.2)) % 2
    return {
        "measured": (rng.random((3, N)), noisy),
        "one measured column": (rng.random((1, N)), noisy),
        "discrete": (bits, noisy),
        "discrete and exact": (bits[:3], (bits[0] + bits[1]) % 2),
        "discrete, with a measured target": (bits, rng.normal(size=N)),
        "an identifier": ([np.arange(N), *bits], noisy),
        "one category": ([codes := rng.integers(90, size=N)], codes % 7),
        "indicators": (np.eye(12)[:, codes % 12], np.sqrt(codes % 12)),
    }[kind]


def observations(inputs, y, weights=1.0, copies=1):
    rows = np.arange(len(y)).repeat(copies)
    weights = np.broadcast_to(np.asarray(weights, float), len(y))
    found = gather_evidence([column[rows] for column in inputs], y[rows], weights[rows])
    return found.observations


@pytest.mark.parametrize(
    "kind",
    [
        "measured",
        "one measured column",
        "discrete",
        "discrete and exact",
        "discrete, with a measured target",
        "an identifier",
        "one category",
        "indicators",
    ],
)
def test_each_row_drawn_is_one_observation_however_it_is_copied_or_weighted(kind):
    inputs, y = table(kind)
    rng = np.random.default_rng(1)
    assert observations(inputs, y, copies=3).sum() == N
    for weights in (1, 10, 1e-9, 1e300, rng.integers(1, 11, N), rng.lognormal(7, 1, N).round()):
        assert observations(inputs, y, weights).sum() == N


def test_a_table_of_frequencies_counts_as_its_rows_would():
    inputs, y = np.array([[0.0, 0, 1, 1]]), np.array([0, 1, 0, 1])
    assert sorted(observations(inputs, y, [412, 88, 35, 465])) == [35, 88, 412, 465]


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 4), min_size=1, max_size=30))
def test_a_small_whole_weight_is_a_repeated_row(rows):
    *inputs, y, counts = np.array([*rows, (0, 0, 0, 1)]).T
    assert (observations(inputs, y, counts) == observations(inputs, y, copies=counts)).all()


def test_the_effective_size_is_that_of_kish():
    weights = np.tile([1.0, 3.0], 50)
    assert effective_size(weights, np.ones(100)) == pytest.approx(200**2 / 500)
    assert effective_size(1e-200 * weights, weights) == pytest.approx(200)


def test_one_heavy_row_does_not_silence_the_rest():
    assert effective_size(np.array([1e6, *[1.0] * 99]), np.ones(100)) == pytest.approx(100)
