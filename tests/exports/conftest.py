"""Databases, a spreadsheet and a compiler, each as a function from an export to its results."""

import ctypes
import datetime
import getpass
import os
import re
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import psycopg
import pymysql
import pytest
from msgspec.structs import replace
from sklearn.base import BaseEstimator

from evosearch.export.model import Exportable
from evosearch.learning.description import describe_columns
from evosearch.learning.reading import read_column

PATIENCE = 120
"""Seconds for any program to start or finish."""
FAR_ZONE = "Asia/Kathmandu"
"""Each session runs in this zone, so that an export which depends on the zone fails."""


def program(name, *folders):
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    assert path, f"{name} is not installed. On Debian, .ci/run installs it."
    return path


class Database:
    """Loads a frame into a table, with the column types that its dtypes suggest."""

    def __init__(self, dialect, connection, error, types):
        self.dialect, self.connection, self.error, self.types = dialect, connection, error, types
        self.quote = "`" if dialect == "mysql" else '"'
        self.mark = "?" if dialect in ("sqlite", "duckdb") else "%s"

    def load(self, frame):
        cursor = self.connection if self.dialect == "duckdb" else self.connection.cursor()
        columns = ["row_place INTEGER"]
        for name, cells in frame.items():
            kind = "z" if getattr(cells.dtype, "tz", None) else cells.dtype.kind
            name = self.quote + name.replace(self.quote, 2 * self.quote) + self.quote
            columns.append(f"{name} {self.types.get(kind, 'TEXT')}")
        cursor.execute("DROP TABLE IF EXISTS t")
        cursor.execute(f"CREATE TABLE t ({', '.join(columns)})")
        rows = frame.astype(object).to_numpy()
        cells = [c for place, row in enumerate(rows) for c in (place, *map(self.cell, row))]
        marks = f"({', '.join([self.mark] * len(columns))})"
        cursor.execute(f"INSERT INTO t VALUES {', '.join([marks] * len(rows))}", cells)
        return self

    def cell(self, value):
        if pd.isna(value):
            return None
        if not isinstance(value, pd.Timestamp | pd.Timedelta):
            return value.item() if isinstance(value, np.generic) else value
        if self.dialect == "sqlite":
            return str(value)
        if isinstance(value, pd.Timedelta):
            return value.to_pytimedelta()
        if value.tz and self.dialect == "mysql":
            value = value.tz_convert(FAR_ZONE).tz_localize(None)
        return value.to_pydatetime()

    def select(self, sql):
        """The results as a column, or as a matrix if there are several."""
        cursor = self.connection if self.dialect == "duckdb" else self.connection.cursor()
        cursor.execute(f"SELECT {sql} FROM t ORDER BY row_place")
        results = np.array([list(row) for row in cursor.fetchall()], object)
        return results[:, 0] if results.shape[1] == 1 else results

    def run(self, model, frame, **options):
        return self.load(frame).select(model.to_sql(self.dialect, **options))


TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN"}
TIME_TYPES = {"M": "TIMESTAMP", "z": "TIMESTAMPTZ", "m": "INTERVAL"}


@pytest.fixture(scope="session")
def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield Database("sqlite", connection, sqlite3.Error, TYPES)


@pytest.fixture(scope="session")
def duck():
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as connection:
        connection.execute(f"SET TimeZone = '{FAR_ZONE}'")
        yield Database("duckdb", connection, duckdb.Error, TYPES | TIME_TYPES)


@contextmanager
def server(prepare, start, connect):
    """A server that listens only on a socket in a folder of its own, which {} stands for."""
    user = "nobody" if os.geteuid() == 0 else None  # Neither server will run as root.
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        shutil.chown(folder, user or getpass.getuser())
        options = {"user": user, "cwd": folder, "stdout": log, "stderr": log}
        prepare, start = ([word.format(folder) for word in words] for words in (prepare, start))
        status = subprocess.run(prepare, timeout=PATIENCE, **options).returncode
        assert status == 0, Path(log.name).read_text()
        with subprocess.Popen(start, **options) as process:
            try:
                with closing(connected(lambda: connect(folder), process, log)) as connection:
                    yield connection
            finally:
                process.terminate()
                process.wait(PATIENCE)


def connected(connect, process, log):
    deadline = time.monotonic() + PATIENCE
    while process.poll() is None and time.monotonic() < deadline:
        try:
            return connect()
        except (psycopg.OperationalError, pymysql.OperationalError):
            time.sleep(0.1)
    pytest.fail(f"The server did not start:\n{Path(log.name).read_text()}")


@pytest.fixture(scope="session")
def postgres():
    folders = Path("/usr/lib/postgresql").glob("*/bin")
    initdb = Path(program("initdb", *folders)).resolve()
    prepare = [str(initdb), "-D", "{}/data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync"]
    start = [str(initdb.with_name("postgres")), "-D", "{}/data", "-k", "{}", "-h", "", "-F"]

    def connect(folder):
        return psycopg.connect(host=folder, user="test", dbname="postgres", autocommit=True)

    with server([*prepare, "--no-locale"], start, connect) as connection:
        connection.execute(f"SET TIME ZONE '{FAR_ZONE}'")
        yield Database("postgres", connection, psycopg.Error, TYPES | TIME_TYPES)


@pytest.fixture(scope="session")
def mariadb():
    common = ["--no-defaults", "--datadir={}/data", "--innodb-log-file-size=4M"]
    prepare = [program("mariadb-install-db"), *common, "--auth-root-authentication-method=normal"]
    start = [program("mariadbd", "/usr/sbin"), *common, "--socket={}/socket", "--skip-networking"]

    def connect(folder):
        return pymysql.connect(unix_socket=f"{folder}/socket", user="root", autocommit=True)

    with server(prepare, start, connect) as connection:
        cursor = connection.cursor()
        cursor.execute("CREATE DATABASE graftwood CHARACTER SET utf8mb4")
        cursor.execute("USE graftwood")
        cursor.execute("SET time_zone = '+05:45', default_storage_engine = Aria")
        types = {"M": "DATETIME(6)", "z": "TIMESTAMP(6) NULL", "m": "TIME(6)"}
        yield Database("mysql", connection, pymysql.Error, TYPES | types)


EXTERNAL = pytest.mark.external
SERVERS = [pytest.param(name, marks=EXTERNAL) for name in ("postgres", "mariadb")]


@pytest.fixture(params=["sqlite", "duck", *SERVERS])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def libreoffice(tmp_path_factory):
    """Computes pairs of a frame and its formulas, each on a sheet, in one run."""
    folder = tmp_path_factory.mktemp("libreoffice")

    def cell(value):
        if isinstance(value, datetime.datetime) and value.tzinfo:
            return value.astimezone(datetime.UTC).replace(tzinfo=None)
        return None if pd.isna(value) else value

    def compute(jobs):
        book = openpyxl.Workbook()
        for frame, formulas in jobs:
            sheet = book.create_sheet()
            for row in [frame.columns, *frame.astype(object).to_numpy()]:
                sheet.append(list(map(cell, row)))
            for text in (c for row in sheet.rows for c in row if isinstance(c.value, str)):
                text.data_type = "s"
            for place, formula in enumerate(formulas.split("\t"), frame.shape[1] + 1):
                filler = openpyxl.formula.translate.Translator(formula, "A2")
                for row in range(2, len(frame) + 2):
                    sheet.cell(row, place, filler.translate_formula(f"A{row}"))
        book.save(folder / "book.xlsx")
        profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
        command = [program("soffice"), profile, "--headless", "--convert-to", "xlsx"]
        subprocess.run(
            [*command, "--outdir", "done", "book.xlsx"], cwd=folder, check=True, timeout=PATIENCE
        )
        sheets = openpyxl.load_workbook(folder / "done" / "book.xlsx", data_only=True).worksheets
        results = []
        for (frame, _), sheet in zip(jobs, sheets[1:], strict=True):
            rows = sheet.iter_rows(min_row=2, min_col=frame.shape[1] + 1)
            values = np.array(
                [[None if c.data_type == "e" else c.value for c in r] for r in rows], object
            )
            results.append(values[:, 0] if values.shape[1] == 1 else values)
        return results

    return compute


def arguments_for(source, columns, frame):
    """The arguments of a C, Fortran or MATLAB export, made as its opening comment says."""
    notes = " ".join(re.sub(r"(?m)^\W+ ", "", source).split())
    arguments = []
    for index in dict.fromkeys(map(int, re.findall(r"\bx(\d+)\w*: \"", notes))):
        cells = read_column(columns[index], frame.iloc[:, index])
        if columns[index].kind == "category":
            known = columns[index].categories
            coded = any(isinstance(category, str) for category in known)
            codes = [
                (known.index(v) + 1 if v in known else 0) if coded else v for v in cells.values
            ]
            cells = np.array([*codes, np.nan], float)[cells.codes]
        arguments.append(cells)
    return np.array(arguments).reshape(len(arguments), len(frame)).T


@pytest.fixture(scope="session")
def c_compiler(tmp_path_factory):
    def run(source, columns, frame):
        folder = tmp_path_factory.mktemp("c")
        (folder / "model.c").write_text(source, "utf-8")
        flags = ["-std=c99", "-pedantic", "-Wall", "-Werror", "-shared", "-fPIC"]
        command = [program("cc"), *flags, "model.c", "-o", "model.so", "-lm"]
        subprocess.run(command, cwd=folder, check=True, timeout=PATIENCE)
        predict = ctypes.CDLL(str(folder / "model.so")).predict
        predict.restype = ctypes.c_double
        rows = [list(map(ctypes.c_double, row)) for row in arguments_for(source, columns, frame)]
        if not (several := re.search(r"double y\[(\d+)\]\)", source)):
            return np.array([predict(*row) for row in rows])
        results = np.empty((len(rows), int(several[1])))
        for row, result in zip(rows, results, strict=True):
            predict(*row, ctypes.c_void_p(result.ctypes.data))
        return results

    return run


@pytest.fixture(scope="session")
def python():
    def run(model):
        exec(model.to_python(), module := {"__name__": "model"})
        return module

    return run


@pytest.fixture(scope="session")
def assert_same():
    def check(found, expected, rtol=1e-11):
        found, expected = np.asarray(found), np.asarray(expected)
        if expected.dtype.kind == "f":
            found = np.where(pd.isna(found), np.nan, found).astype(float)
            np.testing.assert_allclose(found, expected, rtol=rtol, atol=1e-12)
        else:
            assert found.tolist() == expected.tolist()

    return check


class Handmade(Exportable, BaseEstimator):
    """A model with the given outputs, as if fitted on `frame` and described with `changes`."""

    def fit(self, frame, outputs, classes=(), **changes):
        columns = describe_columns(frame, list(frame.columns))
        self.columns_ = [replace(column, **changes) for column in columns]
        self.feature_names_in_, self.outputs, self.classes_ = list(frame), outputs, list(classes)
        return self

    def _lower(self):
        return self.outputs


@pytest.fixture(scope="session")
def handmade():
    return lambda *arguments, **changes: Handmade().fit(*arguments, **changes)
