import math
from types import SimpleNamespace

import pytest

from evosearch import Budget
from evosearch.control import budget


@pytest.mark.parametrize("name", ["generations", "evaluations", "max_time", "stall"])
@pytest.mark.parametrize("limit", [0, -1, math.nan, "5"])
def test_a_limit_must_be_positive(name, limit):
    with pytest.raises(ValueError, match=name):
        Budget(**{name: limit})


def test_a_target_may_be_any_number():
    assert [Budget(target=target).target for target in (0, -3.5)] == [0, -3.5]
    with pytest.raises(ValueError, match="target"):
        Budget(target=math.nan)


def test_the_clock_stands_still_while_compiling(monkeypatch):
    now = {"wall": 100.0, "compiling": 7.0}
    monkeypatch.setattr(budget, "time", SimpleNamespace(perf_counter=lambda: now["wall"]))
    monkeypatch.setattr(budget, "compile_seconds", lambda: now["compiling"])
    clock, endless = budget.Clock(5), budget.Clock()
    now.update(wall=133.0, compiling=37.0)
    assert (clock.elapsed, clock.remaining, clock.expired) == (3, 2, False)
    now.update(wall=135.0)
    assert (clock.expired, endless.expired) == (True, False)
