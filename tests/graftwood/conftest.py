import io
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from graftwood import Hints, read_table
from graftwood.cli import main
from graftwood.tables.formats import delimited


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    return lambda content, target="y", **hints: read_table(write(content), target, Hints(**hints))


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a table of a few lines span several blocks."""
    monkeypatch.setattr(delimited, "_SAMPLE_CHARACTERS", 60)
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 1)


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def table(self):
        assert self.code == 0, self.err
        return pd.read_csv(io.BytesIO(self.out.encode()), engine="pyarrow")


@pytest.fixture
def run(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            main(list(map(str, arguments)))
        return Outcome(ending.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def houses():
    """Numbers, text and dates, with a numeric target and a class target that both follow a law."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "id": np.arange(120) + 1,
            "floor area": rng.uniform(20, 200, 120).round(2),
            "region": rng.choice(["NA", "EU", "APAC"], 120),
            "sold": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, 120), "D"),
        }
    )
    table["price"] = 3 * table["floor area"] + 50 * (table["region"] == "NA")
    table["verdict"] = np.where(table["region"] == "NA", "buy", "pass")
    return table


def fitted_by_command(folder, houses, target, other):
    houses.drop(columns=other).to_csv(folder / "houses.csv", index=False)
    path = folder / "model.json"
    with pytest.raises(SystemExit, match="0"):
        main(f"fit {folder}/houses.csv -t {target} -o {path} --generations 5 -q".split())
    return path


@pytest.fixture(scope="session")
def formula_file(tmp_path_factory, houses):
    return fitted_by_command(tmp_path_factory.mktemp("formula"), houses, "price", "verdict")


@pytest.fixture(scope="session")
def rules_file(tmp_path_factory, houses):
    return fitted_by_command(tmp_path_factory.mktemp("rules"), houses, "verdict", "price")
