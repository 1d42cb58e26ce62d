from collections import Counter

import pytest

from evosearch.local.generators import PlainRandom


@pytest.mark.parametrize("limits", [(4,), (-2, 3), (1, 10, 3), (2**70, 2**70 + 2)])
def test_randrange_is_even_over_the_usual_range(limits):
    dice, choices = PlainRandom(0), range(*limits)
    counts = Counter(dice.randrange(*limits) for _ in range(4000))
    assert counts == pytest.approx(dict.fromkeys(choices, 4000 / len(choices)), rel=0.15)


def test_wide_ranges_keep_their_low_bits_and_empty_ones_are_refused():
    dice = PlainRandom(0)
    assert {dice.randrange(2**80) % 2 for _ in range(30)} == {0, 1}
    with pytest.raises(ValueError, match="empty"):
        dice.randrange(3, 3)
