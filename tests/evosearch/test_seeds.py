import random
from concurrent.futures import ThreadPoolExecutor
from time import sleep

import numpy as np
import pytest

from evosearch.seeds import as_seed, seeded_global_random


def test_an_integer_is_its_own_seed_and_none_is_fresh():
    assert [as_seed(0), as_seed(np.int32(7)), as_seed(2**63 - 1)] == [0, 7, 2**63 - 1]
    assert as_seed(None) != as_seed(None)


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])
def test_a_generator_gives_a_repeatable_series_of_seeds(make):
    generator = make(3)
    assert as_seed(make(3)) == as_seed(generator) != as_seed(generator)


@pytest.mark.parametrize("seed", [-1, 2**63])
def test_a_seed_out_of_range_is_refused(seed):
    with pytest.raises(ValueError, match="random_state"):
        as_seed(seed)


def test_the_global_generator_is_put_back_even_after_an_error():
    before = random.getstate()
    with pytest.raises(ZeroDivisionError), seeded_global_random(np.random.default_rng(0)):
        random.random() / 0
    assert random.getstate() == before


def test_threads_take_turns_with_the_global_generator():
    def numbers(seed):
        with seeded_global_random(np.random.default_rng(seed)):
            return [sleep(0.001) or random.random() for _ in range(3)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(numbers, range(4))) == list(map(numbers, range(4)))
    assert numbers(0) != numbers(1)
