import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evosearch.parallel import threads
from evosearch.parallel.threads import count_threads, for_chunks


def test_n_jobs_is_read_as_in_scikit_learn_but_capped_at_the_cores(monkeypatch):
    monkeypatch.setattr(threads, "_cores", lambda: 8)
    assert list(map(count_threads, [None, 1, 3, 99, -1, -2, -99])) == [1, 1, 3, 8, 8, 7, 1]


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_a_bad_n_jobs_is_refused(n_jobs):
    with pytest.raises(ValueError, match="n_jobs"):
        count_threads(n_jobs)


@given(st.integers(0, 50), st.integers(1, 60), st.integers(1, 5))
def test_chunks_are_the_same_for_any_number_of_threads(total, chunk, count):
    done = []
    for_chunks(lambda *ends: done.append(ends), total, chunk, count)
    assert sorted(done) == [(at, min(at + chunk, total)) for at in range(0, total, chunk)]


def test_calls_may_nest():
    done = []
    for_chunks(lambda a, _: for_chunks(lambda b, _: done.append((a, b)), 9, 1, 4), 9, 1, 4)
    assert len(done) == len(set(done)) == 81


@pytest.mark.parametrize("in_caller", [True, False])
def test_an_error_in_either_thread_reaches_the_caller(in_caller):
    caller, both_working = threading.current_thread(), threading.Barrier(2)

    def work(start, stop):
        both_working.wait(60)
        if (threading.current_thread() is caller) == in_caller:
            raise LookupError

    with pytest.raises(LookupError):
        for_chunks(work, 2, 1, 2)
