import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from evosearch import Problem


class Line(Problem):
    """Climb along a list of heights, a place at a time."""

    maximize = True
    effort = 2000

    def __init__(self, *heights):
        self.heights = heights

    def random_start(self, rng):
        return rng.randrange(len(self.heights))

    def value(self, place):
        return self.heights[place]

    def moves(self, place):
        return [other for other in (place - 1, place + 1) if 0 <= other < len(self.heights)]


@pytest.fixture(scope="session")
def line():
    return Line


@pytest.fixture(scope="session")
def example():
    folder = Path(__file__).parents[2] / "examples"
    return lambda name: SimpleNamespace(**runpy.run_path(str(folder / f"{name}.py")))


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tsplib")

    def save(content, name="cities.tsp"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return save
