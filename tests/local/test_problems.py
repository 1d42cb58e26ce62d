import itertools
import math
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evosearch import anneal, hill_climb
from evosearch.problems import GraphColouring, GraphPartition, JobShop, Queens, TravellingSalesman

PETERSEN = [e for i in range(5) for e in [(i, (i + 1) % 5), (i, i + 5), (i + 5, (i + 2) % 5 + 5)]]


def random_problems(n, seed):
    rng = np.random.default_rng(seed)
    pairs = itertools.combinations(range(n), 2)
    edges = [(a, b, rng.random()) for a, b in pairs if rng.random() < 0.5]
    halves = rng.integers(9, size=(n, n))
    return [
        Queens(n),
        TravellingSalesman(rng.integers(4, size=(n, 2))),
        TravellingSalesman(matrix=halves + halves.T),
        GraphColouring(edges, 1 + seed % 3, range(n)),
        GraphPartition(edges, 1 + seed % 3, range(n)),
    ]


@given(st.integers(1, 14), st.integers(0, 1000))
def test_deltas_agree_with_values_and_states_stay_valid(n, seed):
    rng = Random(seed)
    for problem in random_problems(n, seed):
        state = problem.random_start(rng)
        listed = problem.moves(state)
        for move in rng.sample(listed, min(len(listed), 5)):
            after = problem.value(problem.apply(problem.copy(state), move))
            assert after == pytest.approx(problem.value(state) + problem.delta(state, move))
        for _ in range(30):
            move = problem.random_move(state, rng)
            expected = problem.value(state) + problem.delta(state, move)
            state = problem.apply(state, move)
            assert problem.value(state) == pytest.approx(expected)
        assert all(map(np.array_equal, state, problem.as_state(state)))


def attacks(rows):
    pairs = itertools.combinations(enumerate(rows), 2)
    return sum(a == b or abs(a - b) == j - i for (i, a), (j, b) in pairs)


@given(st.lists(st.integers(0, 5), min_size=6, max_size=6))
def test_queens_counts_attacking_pairs(rows):
    assert Queens(6).value(Queens(6).as_state(rows)) == attacks(rows)


@pytest.mark.parametrize(("n", "fewest"), [(1, 0), (2, 1), (3, 1), (6, 0), (1000, 0)])
def test_annealing_solves_queens_or_ends(n, fewest):
    result = anneal(Queens(n), random_state=0)
    assert attacks(result.best.rows.tolist()) == result.value == fewest


@pytest.mark.parametrize("n", range(1, 9))
def test_small_tours_equal_brute_force(n):
    points = np.random.default_rng(n).random((n, 2))
    lengths = (
        sum(map(math.dist, points[[0, *order]], points[[*order, 0]]))
        for order in itertools.permutations(range(1, n))
    )
    result = anneal(TravellingSalesman(points), evaluations=20_000, random_state=0)
    assert result.value == pytest.approx(min(lengths))


def test_a_tour_of_a_grid_is_nearly_the_shortest():
    grid = np.random.default_rng(0).permutation(list(itertools.product(range(20), repeat=2)))
    result = anneal(TravellingSalesman(grid), evaluations=5_000_000, random_state=0)
    assert sorted(result.best.order) == list(range(400))
    assert 400 <= result.value < 406


@pytest.mark.parametrize("as_matrix", [False, True])
def test_far_clusters_are_joined_in_the_right_order(as_matrix):
    angles = np.random.default_rng(0).permutation(12) * math.tau / 12
    centres = np.repeat(np.column_stack([np.cos(angles), 0.2 * np.sin(angles)]), 20, axis=0)
    ring = centres[::20][np.argsort(angles)]
    matrix = np.linalg.norm(centres[:, None] - centres, axis=2)
    problem = TravellingSalesman(matrix=matrix) if as_matrix else TravellingSalesman(centres)
    result = anneal(problem, evaluations=1_000_000, random_state=0)
    assert result.value == pytest.approx(sum(map(math.dist, ring, np.roll(ring, 1, axis=0))))


@pytest.mark.parametrize(("step", "length"), [((0, 0), 0), ((3, 4), 490)])
def test_cities_may_coincide_or_lie_in_a_line(step, length):
    problem = TravellingSalesman(np.outer(np.arange(50), step))
    assert anneal(problem, evaluations=100_000, random_state=0).value == length


def test_a_matrix_may_have_infinity_on_its_diagonal():
    matrix = [[math.inf, 1, 2], [1, math.inf, 3], [2, 3, math.inf]]
    assert anneal(TravellingSalesman(matrix=matrix), evaluations=99).value == 6


def test_cities_all_round_the_globe_have_near_candidates():
    rng = np.random.default_rng(0)
    places = np.column_stack(
        [np.degrees(np.arcsin(rng.uniform(-1, 1, 300))), rng.random(300) * 360]
    )
    problem = TravellingSalesman(places.round(), metric="GEO")
    assert np.take_along_axis(problem.distances.table, problem.near, axis=1).max() < 6000


def test_climbing_untangles_a_circle():
    angles = np.arange(12) * math.tau / 12
    problem = TravellingSalesman(np.column_stack([np.cos(angles), np.sin(angles)]))
    result = hill_climb(problem, start=np.arange(12) * 5 % 12)
    assert result.value == pytest.approx(24 * math.sin(math.pi / 12))


def test_the_petersen_graph_needs_three_colours():
    assert anneal(GraphColouring(PETERSEN, 2), random_state=0).value == 3
    problem = GraphColouring(PETERSEN + [(b, a) for a, b in PETERSEN], 3)
    colour = problem.groups(anneal(problem, random_state=0).best)
    assert all(colour[a] != colour[b] for a, b in PETERSEN)


def test_partitioning_cuts_a_grid_straight_across():
    rows = [((x, y), (x + 1, y)) for x in range(11) for y in range(6)]
    problem = GraphPartition(rows + [((x, y), (x, y + 1)) for x in range(12) for y in range(5)])
    result = anneal(problem, evaluations=300_000, random_state=0)
    assert (result.value, result.best.sum()) == (6, 36)


def test_a_job_shop_timetable_is_feasible_and_shortest():
    jobs = [
        [("saw", 3), ("drill", 2), ("paint", 2)],
        [("saw", 2), ("paint", 1), ("drill", 4)],
        [("drill", 4), ("paint", 3)],
    ]
    shop = JobShop(jobs)
    result = anneal(shop, evaluations=20_000, random_state=0)
    every_order = set(itertools.permutations([0, 0, 0, 1, 1, 1, 2, 2]))
    assert result.value == min(shop.value(np.array(order)) for order in every_order) == 11
    table = shop.timetable(result.best)
    assert [(o.machine, o.end - o.start) for o in table] == list(itertools.chain(*jobs))
    assert max(operation.end for operation in table) == 11
    for a, b in itertools.combinations(table, 2):
        assert a.job != b.job or a.end <= b.start
        assert a.machine != b.machine or a.end <= b.start or b.end <= a.start


def test_an_unmarked_subclass_runs_its_own_methods():
    class CornerQueen(Queens):
        def value(self, state):
            return super().value(state) + int(state.rows[0])

    result = hill_climb(CornerQueen(5), restarts=99, random_state=0)
    assert result.best.rows[0] == result.value == 0


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Queens(0), "n must"),
        (lambda: anneal(Queens(3), start=[0, 1, 3]), "start must"),
        (lambda: anneal(TravellingSalesman([[0, 0], [1, 1]]), start=[0, 0]), "start must"),
        (lambda: anneal(GraphPartition([(0, 1)]), start=[0, 0]), "start must"),
        (lambda: TravellingSalesman(), "coordinates or a matrix"),
        (lambda: TravellingSalesman([[0, math.nan]]), "finite"),
        (lambda: TravellingSalesman(np.eye(4)), "2 or 3 coordinates"),
        (lambda: TravellingSalesman(matrix=[[0, 1], [2, 0]]), "symmetric"),
        (lambda: GraphColouring([(1, 1)], 2), "two nodes"),
        (lambda: GraphColouring([], 2), "no nodes"),
        (lambda: GraphPartition([(1, 2, 3), (2, 1, 4)]), "twice"),
        (lambda: JobShop([[("saw", -1)]]), "durations"),
        (lambda: JobShop([]), "Jobs are"),
        (lambda: JobShop([[1, 2]]), "Jobs are"),
        (lambda: GraphColouring({"WA": ["NT"], "NT": ["WA"]}, 2), "not a dict"),
        (lambda: GraphPartition({(0, 1): 5}), "not a dict"),
        (lambda: GraphPartition([(0, 1, {"weight": 5})]), "An edge is"),
        (lambda: GraphPartition([0, 1]), "An edge is"),
    ],
)
def test_bad_problems_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
