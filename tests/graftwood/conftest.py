import io
from typing import NamedTuple

import pandas as pd
import pytest

from graftwood import Hints, read_table
from graftwood.cli import main
from graftwood.tables import delimited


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
        return pd.read_csv(io.StringIO(self.out), float_precision="round_trip")


@pytest.fixture
def run(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            main(list(map(str, arguments)))
        return Outcome(ending.value.code, *capsys.readouterr())

    return run
