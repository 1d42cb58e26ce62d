import math

import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der, rosen_hess

from evosearch import gradient_ascent, newton, powell


@pytest.fixture(params=[gradient_ascent, newton, powell])
def search(request):
    return request.param


def bowl(x):
    return (x[0] - 1) ** 2 + 3 * (x[1] + 2) ** 2


@pytest.mark.parametrize("scale", [1e-12, 1, -1, -1e12])
def test_a_bowl_of_any_depth_either_way_up(search, scale):
    result = search(lambda x: scale * bowl(x), [5, 5], maximize=scale < 0)
    assert result.best == pytest.approx([1, -2], abs=1e-5)
    assert result.stopped_by == "converged"


def test_a_fixed_step_is_the_textbook_rule():
    seen = []
    gradient_ascent(
        lambda x: seen.append(x[0]) or -(x[0] ** 2), [8], gradient=lambda x: -2 * x, step=0.25
    )
    assert list(dict.fromkeys(seen))[:4] == [8, 4, 2, 1]


def test_rosenbrock_with_and_without_derivatives():
    exact = newton(rosen, [-1.2, 1], gradient=rosen_der, hessian=rosen_hess)
    assert exact.evaluations < 40
    for result in (exact, newton(rosen, [-1.2, 1]), powell(rosen, [-1.2, 1])):
        assert result.best == pytest.approx([1, 1], abs=1e-4)


@pytest.mark.parametrize("start", [[3, 0], [2, 4]])
def test_the_function_is_never_called_outside_its_bounds(search, start):
    def guarded(x):
        assert 2 <= x[0] <= 9
        return bowl(x)

    result = search(guarded, start, bounds=[(2, 9), (None, 4)], maximize=False)
    assert result.best == pytest.approx([2, -2], abs=1e-3)


@pytest.mark.parametrize("scale", [1e-8, 1, 1e6])
@pytest.mark.parametrize("start", [[1, 0], [0, 1]])
@pytest.mark.parametrize("centre", [[0.5, 0.2], [1.01, 0.2]])
def test_a_start_in_a_corner_of_the_bounds_is_left(search, scale, start, centre):
    result = search(
        lambda x: scale * ((x - centre) ** 2).sum(), start, bounds=[(0, 1)] * 2, maximize=False
    )
    assert result.best == pytest.approx(np.clip(centre, 0, 1), abs=1e-4)


def test_restarts_find_the_deepest_dip_repeatably(search):
    def dips(x):
        return x[0] ** 2 / 10 - math.cos(3 * x[0])

    options = {"bounds": [(-5, 5)], "maximize": False, "restarts": 15, "random_state": 0}
    result = search(dips, [4], **options)
    assert (result.value, result.generations) == (pytest.approx(-1), 16)
    assert result.best == search(dips, [4], **options).best


def test_undefined_flat_and_unbounded_functions_end(search):
    assert search(lambda x: math.nan, [1]).stopped_by == "undefined"
    assert search(lambda x: 3, [1, 2]).value == 3
    assert search(lambda x: x[0], [1]).stopped_by in ("diverged", "unfinished")
    result = search(lambda x: x[0] - np.log(x[0]), [9], maximize=False)
    assert result.value == pytest.approx(1)


def test_a_function_of_one_variable_may_return_an_array(search):
    assert search(lambda x: (x - 2) ** 2, 0, maximize=False).best == pytest.approx([2])


def test_newton_leaves_a_saddle():
    assert newton(lambda x: x[0] ** 2 + (x[1] ** 2 - 1) ** 2, [0, 0]).value == pytest.approx(0)


def test_limits_hold_within_a_descent(search):
    result = search(rosen, [-1.2, 1], maximize=False, evaluations=25)
    assert (result.evaluations, result.stopped_by) == (25, "evaluations")
    assert search(bowl, [5, 5], maximize=False, target=1).stopped_by == "target"


@pytest.mark.parametrize(
    "space",
    [
        {},
        {"start": [math.nan]},
        {"bounds": [(1, 0)]},
        {"bounds": [(0, None)]},
        {"start": [2], "bounds": [(0, 1)]},
        {"start": [0, 0], "bounds": [(0, 1)]},
    ],
)
def test_a_bad_space_is_refused(space):
    with pytest.raises(ValueError, match=r"start|bound"):
        powell(sum, **space)


def test_the_pose_is_recovered_from_six_noisy_points(example):
    pose = example("pose_estimation")
    truth = np.array([0.5, -0.4, 6, 2.0, -0.6, -1.0])
    image = pose.project(truth) + np.random.default_rng(1).normal(size=(6, 2))
    assert pose.estimate_pose(image).best == pytest.approx(truth, abs=0.08)
