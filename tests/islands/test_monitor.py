import math

import pytest

from evosearch import Budget, Interrupted
from evosearch.control.monitor import Monitor


def watch(values, budget, **options):
    monitor = Monitor(budget, **options)
    for index, value in enumerate(values):
        monitor.record(index, value, 10)
        if monitor.stopped_by:
            break
    return monitor.result()


@pytest.mark.parametrize(
    ("budget", "reason", "rounds"),
    [
        (Budget(generations=2), "generations", 2),
        (Budget(evaluations=25), "evaluations", 3),
        (Budget(target=2), "target", 4),
        (Budget(stall=2), "stall", 6),
        (Budget(max_time=1e-9), "max_time", 1),
        (Budget(generations=4, target=2), "target", 4),
    ],
)
def test_each_limit_stops_the_search(budget, reason, rounds):
    result = watch([5, 4, 4, 2, 3, 2, 1], budget)
    assert (result.stopped_by, result.generations) == (reason, rounds)


@pytest.mark.parametrize(("maximize", "best"), [(False, 2), (True, 1)])
def test_the_first_best_is_kept_and_nan_is_worst(maximize, best):
    result = watch([math.nan, 3, 1, math.nan, 1, 3], Budget(), maximize=maximize)
    assert result.best == best


def test_a_callback_sees_each_round_and_can_stop():
    seen = []
    callbacks = [lambda result: result.value < 3, lambda result: seen.append(result.value)]
    assert watch([5, 6, 2, 1], Budget(), callbacks=callbacks).stopped_by == "callback"
    assert seen == [5, 5, 2]


def test_ctrl_c_carries_the_best_so_far_once_there_is_one():
    monitor = Monitor(Budget())
    with pytest.raises(KeyboardInterrupt) as caught, monitor.watching():
        raise KeyboardInterrupt
    assert not isinstance(caught.value, Interrupted)
    with pytest.raises(Interrupted) as caught, monitor.watching():
        monitor.record("a", 1.0, 1)
        raise KeyboardInterrupt
    assert (caught.value.result.best, caught.value.result.stopped_by) == ("a", "interrupt")


def test_progress_goes_to_standard_error(capsys):
    monitor = Monitor(Budget(generations=1))
    with monitor.watching(verbose=1):
        monitor.record("a", 1.5, 1)
    out, err = capsys.readouterr()
    assert not out
    assert "best 1.5" in err
