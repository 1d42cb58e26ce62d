import numpy as np
import pandas as pd
import pytest

from gp.formulas.data.sample import Sample
from gp.formulas.objective.losses import SquaredError


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def X(rng):
    return rng.uniform(1, 5, (300, 3))


@pytest.fixture
def noisy(X, rng):
    return 2 * X[:, 0] * X[:, 1] + 3 * np.sin(X[:, 2]) + rng.normal(0, 1.5, len(X))


@pytest.fixture(scope="session")
def sample_of():
    def sample_of(inputs, y, loss=None):
        inputs, ones = np.atleast_2d(inputs), np.ones(len(y))
        return Sample(
            inputs=inputs,
            y=np.array(y, float),
            weights=ones,
            observations=ones,
            counts=ones,
            rows=np.arange(len(y)),
            low=inputs.min(axis=1),
            high=inputs.max(axis=1),
            loss=loss or SquaredError(),
            features=list(range(len(inputs))),
        )

    return sample_of


@pytest.fixture
def mixed(rng):
    """A table with text, gaps and times, and a target that depends on each."""
    table = pd.DataFrame(
        {
            "dose": rng.uniform(1, 5, 240),
            "colour": rng.choice(["red", 'dark "blue"', "green"], 240),
            "age": np.where(rng.random(240) < 0.2, np.nan, rng.uniform(20, 60, 240)),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 50, 240), "D"),
        }
    )
    days = (table["day"] - table["day"].min()).dt.days
    y = 4 * table["dose"] + 9 * (table["colour"] == "red") + 0.5 * table["age"].fillna(0) + days / 4
    return table, y + rng.normal(0, 0.3, 240)
