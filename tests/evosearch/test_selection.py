from functools import partial

import numpy as np
import pytest

from evosearch.selection import proportional, rank, tournament

NAN, INF = np.nan, np.inf


@pytest.mark.parametrize(
    ("select", "merit", "odds"),
    [
        (proportional, [1, 0, 3, NAN], [1, 0, 3, 0]),
        (proportional, [0, 0], [1, 1]),
        (proportional, [1e308, 1e308, 0], [1, 1, 0]),
        (proportional, [INF, 5, INF], [1, 0, 1]),
        (rank, [-5, 1000, NAN, 0], [2, 4, 1, 3]),
        (rank, [1, 1, 2], [1.5, 1.5, 3]),
        (tournament, [NAN, -1, 7], [1, 3, 5]),
        (partial(tournament, size=1), [1, 2, 3], [1, 1, 1]),
        (partial(tournament, size=3), [1, 2, 3], [1, 7, 19]),
        (partial(tournament, win_probability=0.8), [1, 2], [0.35, 0.65]),
    ],
)
def test_members_are_drawn_with_the_textbook_odds(select, merit, odds):
    chosen = select(np.array(merit, float), 40_000, np.random.default_rng(0))
    shares = np.bincount(chosen, minlength=len(merit)) / 40_000
    assert shares == pytest.approx(np.divide(odds, sum(odds)), abs=0.01)
    assert (shares[np.equal(odds, 0)] == 0).all()


@pytest.mark.parametrize("select", [proportional, rank, tournament])
@pytest.mark.parametrize("count", [0, 3])
def test_a_lone_nan_is_still_chosen(select, count):
    assert select(np.array([NAN]), count, np.random.default_rng(0)).tolist() == [0] * count


@pytest.mark.parametrize(
    "select", [proportional, partial(tournament, size=0), partial(tournament, win_probability=0)]
)
def test_negative_shares_and_impossible_tournaments_are_refused(select):
    with pytest.raises(ValueError, match="needs"):
        select(np.array([-1.0, 1.0]), 1, np.random.default_rng(0))
