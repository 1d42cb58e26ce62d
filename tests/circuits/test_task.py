import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gp.circuits import FilterTask
from gp.circuits.quantities import read_band, read_quantity, read_tolerance, show


def test_the_default_is_kozas_low_pass():
    task = FilterTask()
    least, most = task.limits(task.sweep())
    np.testing.assert_allclose(task.sweep()[[0, 60, 100]], [1, 1e3, 1e5])
    np.testing.assert_allclose(least, [0.97] * 61 + [0] * 40)
    np.testing.assert_allclose(most, [1.03] * 61 + [np.inf] * 5 + [0.001] * 35)


def test_limits_follow_the_voltage_that_a_wire_would_give():
    task = FilterTask((0, 1000), (2000, math.inf), 0.1, 0.01, 50, 150)
    assert task.describe() == [
        "Pass 1 Hz to 1 kHz: 1.35 V to 1.65 V",
        "Stop 2 kHz to 2 MHz: at most 15 mV",
    ]


@given(st.lists(st.floats(0.002, 2), min_size=5, max_size=5))
def test_samples_hold_every_edge_and_the_sweep_sees_every_band(steps):
    edges = (10 ** np.cumsum([0, *steps])).reshape(3, 2)
    task = FilterTask(edges[1], edges[::2])
    hertz, sweep = task.samples(24), task.sweep()
    assert np.isfinite(task.limits(hertz)[1]).all()
    assert np.isclose(hertz[:, None], edges.ravel(), rtol=1e-9).any(axis=0).all()
    assert np.diff(np.searchsorted(sweep, edges.ravel())).min() >= 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pass_bands": [(1, 3000)]}, "overlap"),
        ({"pass_bands": [(1, 1995)]}, "gap"),
        ({"pass_bands": [(1000, 1)]}, "lower frequency to a higher"),
        ({"pass_bands": [(0, math.inf)]}, "lower frequency to a higher"),
        ({"pass_bands": [(math.nan, 1)]}, "lower frequency to a higher"),
        ({"stop_bands": []}, "pairs"),
        ({"stop_bands": "high"}, "pairs"),
        ({"stop_bands": [(n * 1e4, n * 1e4 + 1) for n in range(1, 9)]}, "at most"),
        ({"pass_tolerance": 3}, "pass_tolerance"),
        ({"stop_tolerance": 0}, "stop_tolerance"),
        ({"load_resistance": "1k"}, "load_resistance"),
    ],
)
def test_a_bad_task_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        FilterTask(**settings)


@pytest.mark.parametrize(
    ("text", "band"),
    [
        ("300:3400", (300, 3400)),
        ("300 Hz - 3.4 kHz", (300, 3400)),
        ("1e-1..10.7MHz", (0.1, 10.7e6)),
        (":1K", (0, 1000)),
        ("2meg:", (2e6, math.inf)),
        ("1G:inf", (1e9, math.inf)),
    ],
)
def test_bands_as_people_type_them(text, band):
    assert read_band(text) == band


@pytest.mark.parametrize("text", ["1000", ":", "1:2:3", "1,5:2", "1mhz:2mhz", "-1:2", "a:b"])
def test_unclear_bands_are_refused(text):
    with pytest.raises(ValueError, match="is not a"):
        read_band(text)


def test_tolerances_as_people_type_them():
    assert {read_tolerance(text, False) for text in ("0.001", "0.1 %", "60dB", "-60 db")} == {0.001}
    assert read_tolerance("3.0103dB", True) == pytest.approx(1 - 0.5**0.5)
    with pytest.raises(ValueError, match="3%"):
        read_tolerance("60", False)


@given(st.integers(1, 999_999), st.integers(0, 5))
def test_a_shown_value_reads_back(digits, power):
    value = float(f"{digits}e{power}")
    assert read_quantity(show(value, "Hz"), "Hz") == value


def test_small_values_get_prefixes():
    shown = [show(value, "F") for value in (4.7e-9, 1e-6, 0.2549, 2e-18)]
    assert shown == ["4.7 nF", "1 µF", "254.9 mF", "2e-18 F"]
