import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gabil import GabilClassifier


@pytest.fixture(scope="session")
def datasets():
    return Path(__file__).parents[2] / "datasets"


@pytest.fixture(scope="session")
def read(datasets):
    def read(name):
        table = pd.read_csv(datasets / f"{name}.csv")
        return table.iloc[:, :-1], table.iloc[:, -1]

    return read


@pytest.fixture(scope="session")
def loans():
    """Numbers, text and gaps, with three classes and a twentieth of the labels redrawn."""
    rng, n = np.random.default_rng(0), 900
    X = pd.DataFrame(
        {
            "income": rng.uniform(0, 100, n).round(1),
            "age": rng.integers(18, 80, n),
            "job": rng.choice(["clerk", "cook", "nurse", "pilot", None], n),
            "noise": rng.normal(size=n),
        }
    )
    X.loc[rng.random(n) < 0.1, "income"] = np.nan
    refer = X["income"].isna() | X["job"].isna()
    grant = (X["income"] > 60) | X["job"].isin(["nurse", "pilot"]) & X["age"].between(30, 55)
    y = np.select([refer, grant], ["refer", "grant"], "refuse")
    return X, np.where(rng.random(n) < 0.05, rng.permutation(y), y)


@pytest.fixture(scope="session")
def fitted(loans):
    return GabilClassifier(random_state=0).fit(*loans)


@pytest.fixture(scope="session")
def assert_exports_agree():
    def check(model, X):
        expected = model.predict(X).tolist()
        module = {}
        exec(model.to_python(), module)
        assert module["predict"](X).tolist() == expected
        with closing(sqlite3.connect(":memory:")) as database:
            X.to_sql("t", database, index=False)
            rows = database.execute(f"SELECT {model.to_sql()} FROM t ORDER BY rowid")
            assert [label for (label,) in rows] == expected

    return check
