import numba
import numpy as np
import pytest
from scipy import stats

from evosearch.streams import below, new_stream, normal, random_bits, uniform, weighted


@numba.njit
def draws(seed, slots, count):
    """For each slot, `count` rows of: uniform, normal, below 6, below 2³², weighted."""
    rows = np.empty((slots, count, 5))
    totals = np.array([0.0, 1.0, 1.0, 4.0])
    for slot in range(slots):
        stream = new_stream(seed, slot)
        for row in rows[slot]:
            row[0], row[1] = uniform(stream), normal(stream)
            row[2], row[3] = below(stream, 6), below(stream, 2**32)
            row[4] = weighted(stream, totals)
    return rows


def test_the_generator_is_splitmix64():
    step = numba.njit(lambda stream: random_bits(stream))
    stream = np.zeros(1, np.uint64)
    assert [step(stream), step(stream)] == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


@pytest.mark.parametrize("shape", [(1, 20_000), (20_000, 1)], ids=["along", "across slots"])
def test_draws_have_their_distributions(shape):
    flat, bell, dice, wide, picks = draws(0, *shape).reshape(-1, 5).T
    assert stats.kstest(flat, "uniform").pvalue > 0.001
    assert stats.kstest(bell, "norm").pvalue > 0.001
    assert stats.kstest(wide / 2**32, "uniform").pvalue > 0.001
    assert np.bincount(dice.astype(int)) / 20_000 == pytest.approx([1 / 6] * 6, abs=0.01)
    assert set(picks) == {1, 3}
    assert np.mean(picks == 3) == pytest.approx(0.75, abs=0.01)
    assert abs(np.corrcoef(flat[1:], flat[:-1])[0, 1]) < 0.03


def test_a_stream_depends_on_its_seed_and_slot_alone():
    assert (draws(5, 2, 9) == draws(5, 4, 20)[:2, :9]).all()
    firsts = [draws(seed, 30, 10)[..., 0] for seed in (0, 1, 2, 2**63 - 1)]
    assert len(np.unique(firsts)) == 4 * 30 * 10
