import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gp
from gp.boolean.tables import bits_at, draw_rows, pack_cases, take_cases, truth_table


@pytest.mark.parametrize("k", [1, 2, 5, 9])
def test_even_parity_lists_every_case_once(k):
    X, y = gp.even_parity(k)
    assert len(set(map(tuple, X.tolist()))) == len(X) == 2**k
    assert y.tolist() == [sum(row) % 2 == 0 for row in X.tolist()]


@pytest.mark.parametrize("k", [0, -1, 23, 10**9, 2.5, "3"])
def test_even_parity_refuses_other_sizes(k):
    with pytest.raises(ValueError, match="from 1 to 22"):
        gp.even_parity(k)


@given(st.integers(1, 200), st.integers(1, 64), st.integers(0, 99))
def test_rows_survive_packing_and_drawing(n_rows, n_inputs, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.random((n_rows, n_inputs)) < 0.5, rng.random(n_rows) < 0.5
    cases = pack_cases(X, y)
    assert sorted(draw_rows(cases.target, 200, rng)) == np.flatnonzero(y).tolist()
    rows = draw_rows(cases.present, 70, rng)
    taken, places = take_cases(cases, rows), np.arange(min(70, n_rows))
    assert np.array_equal(bits_at(taken.inputs, places).T, X[rows])
    assert np.array_equal(bits_at(taken.target, places), y[rows])


@pytest.mark.parametrize(
    "convert",
    [
        lambda a: a.tolist(),
        lambda a: a.astype(np.int8),
        lambda a: np.asfortranarray(a, float),
        pd.DataFrame,
        lambda a: pd.DataFrame(a).astype("boolean"),
        lambda a: pd.DataFrame(a).astype("Int64"),
        lambda a: pd.DataFrame(a).astype("category"),
    ],
)
def test_any_spelling_of_bits_is_the_same_table(convert):
    X, y = gp.even_parity(3)
    table = truth_table(convert(X), convert(y))
    assert np.array_equal(table.X, X)
    assert np.array_equal(table.y, y)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[0, 2]], [1], r"X\[0, 1\] is 2"),
        ([[0], [1]], [1, np.nan], r"y\[1\] is nan"),
        ([[0], [1]], [1, None], r"y\[1\] is None"),
        (pd.DataFrame({"a": [True, None]}, dtype="boolean"), [0, 1], r"X\[1, 0\] is <NA>"),
        ([["0", "1"]], [1], "only 0 and 1"),
        ([0, 1], [0, 1], "a row for each case"),
        ([[0, 1], [1]], [0, 1], "a row for each case"),
        (np.zeros((0, 3)), [], "a row for each case"),
        (np.zeros((2, 65)), [0, 0], "1 to 64 inputs"),
        ([[0], [1]], [1], "one value for each"),
        ([[0], [1]], [[0, 1], [1, 0]], "one value for each"),
        ([[0, 1], [1, 1], [0, 1]], [0, 1, 1], "rows 0 and 2"),
        (pd.DataFrame([[0, 1]], columns=["a", "a"]), [1], "two columns named 'a'"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(X, y, message):
    with pytest.raises(ValueError, match=message):
        gp.evolve_boolean(X, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"functions": ["AND", "MAYBE"]}, "no gate 'MAYBE'"),
        ({"functions": []}, "No gate"),
        ({"adfs": (4,)}, "adfs must be"),
        ({"adfs": 2}, "adfs must be"),
        ({"preset": "fast"}, "preset must be"),
        ({"engine": "gpu"}, "engine must be"),
        ({"max_size": 0}, "max_size"),
        ({"max_size": 10**6}, "100,000 at most"),
        ({"shrink": -1}, "shrink"),
        ({"max_time": 0}, "max_time"),
        ({"population_size": 3, "n_islands": 2}, "too small"),
        ({"n_islands": 0}, "n_islands"),
    ],
)
def test_bad_settings_are_refused_with_the_cause(options, message):
    with pytest.raises(ValueError, match=message):
        gp.evolve_boolean(*gp.even_parity(2), **options)
