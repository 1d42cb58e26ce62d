"""`graftwood fit`, and how the program ends."""

import ctypes
import logging
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from importlib.metadata import version
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import pytest
from numba.extending import intrinsic

import graftwood
from evosearch.control.monitor import Monitor
from gabil import GabilClassifier
from gp import SymbolicClassifier, SymbolicRegressor
from graftwood import tasks

QUICK = ["--generations", "3"]
OLD_MODEL = '{"format": "graftwood-model", "version": 1}'


@pytest.fixture
def table(write, houses):
    return write(houses.to_csv(index=False))


def test_a_formula_is_printed_with_its_held_back_error(run, table, tmp_path):
    out = tmp_path / "model.json"
    code, text, remarks = run("fit", table, "-t", "PRICE", "--ignore", "verdict", "-o", out, *QUICK)
    assert code == 0
    assert graftwood.load(out).export_text().strip() in text
    assert "On 120 rows, by 5-fold cross-validation: R² 1.0000" in text
    assert "identifier" in remarks
    assert "dates from 2024-01" in remarks


def test_the_held_back_rows_are_never_learned_from(run, write, monkeypatch):
    x = np.arange(50.0)
    seen, fit = [], SymbolicRegressor.fit
    monkeypatch.setattr(SymbolicRegressor, "fit", lambda m, X, y: seen.append(X) or fit(m, X, y))
    y = np.random.default_rng(0).normal(size=50)
    path = write(pd.DataFrame({"x": x, "y": y}).to_csv(index=False))
    text = run(
        "fit", path, "-t", "y", "-o", path.with_suffix(".json"), "--hold-back", 0.2, *QUICK
    ).out
    held = ~np.isin(x, seen[0]["x"])
    predicted = graftwood.load(path.with_suffix(".json")).predict(pd.DataFrame({"x": x[held]}))
    assert held.sum() == 10
    assert f"MAE {np.abs(predicted - y[held]).mean():.4g}" in text.splitlines()[-1]


@pytest.mark.parametrize(
    ("kind", "estimator"), [("auto", GabilClassifier), ("classifier", SymbolicClassifier)]
)
def test_a_class_target(run, table, tmp_path, kind, estimator):
    out = tmp_path / "model.json"
    code, text, remarks = run(
        "fit", table, "-t", "verdict", "--model", kind, "-o", out, "-q", *QUICK
    )
    assert code == 0, remarks
    assert "cross-validation: accuracy 100.0%" in text
    assert type(graftwood.load(out)) is estimator


@pytest.mark.parametrize(
    ("values", "classes"),
    [([0, 1], True), ([0, 1, 2] * 9, True), ([1, 4, 9, 16], False), ([0.5, 1.5] * 9, False)],
)
def test_which_numbers_are_classes(values, classes):
    assert tasks.holds_classes(pd.Series(values, dtype=float)) == classes


@pytest.mark.parametrize(
    ("arguments", "parameters"),
    [
        (
            "-t price --loss huber --start 2*3 --population 50 --max-size 9 --functions div,exp",
            {"loss": "huber", "initial_formulas": ["2*3"], "population_size": 50, "max_size": 9},
        ),
        ("-t verdict --balanced --max-size 2", {"class_weight": "balanced", "max_conditions": 2}),
    ],
)
def test_options_reach_the_estimator(run, table, tmp_path, arguments, parameters):
    assert run("fit", table, *arguments.split(), "-o", tmp_path / "m.json", *QUICK).code == 0
    assert graftwood.load(tmp_path / "m.json").get_params().items() >= parameters.items()


def test_a_closed_pipe_does_not_cost_the_model(run, table, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as pipe, redirect_stdout(pipe):
        assert run("fit", table, "-t", "verdict", "-o", tmp_path / "m.json", *QUICK).code == 0
    assert graftwood.load(tmp_path / "m.json").rules_


def test_a_small_table_is_used_whole(run, write):
    text = run("fit", write("sky,play\nsun,yes\nrain,no\nsun,yes\n"), "-t", "play", *QUICK).out
    assert "On 3 training rows" in text
    assert "No rows were held back" in text


@pytest.mark.parametrize("target", ["price", "verdict"])
def test_a_checkpoint_resumes_on_islands(run, table, tmp_path, target):
    common = ["fit", table, "-t", target, "--islands", "2", "--max-size", "12", "-q"]
    resumable = [*common, "--checkpoint", tmp_path / "run"]
    assert run(*resumable, "--generations", "1").code == 0
    assert list(tmp_path.glob("run*"))
    assert run(*resumable, *QUICK).out == run(*common, *QUICK).out


@pytest.mark.parametrize("target", ["price", "verdict"])
def test_ctrl_c_saves_the_best_so_far(run, table, tmp_path, monkeypatch, target):
    announce = Monitor.announce

    def announce_then_interrupt(monitor):
        announce(monitor)
        raise KeyboardInterrupt

    monkeypatch.setattr(Monitor, "announce", announce_then_interrupt)
    code, text, remarks = run("fit", table, "-t", target, "-o", tmp_path / "model.json")
    assert code == 130
    assert "Interrupted" in remarks
    assert graftwood.load(tmp_path / "model.json").export_text().strip() in text


@pytest.mark.parametrize("target", ["price", "verdict"])
def test_ctrl_c_before_the_search_keeps_an_older_model(run, table, write, monkeypatch, target):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(Monitor, "count", interrupt)
    old = write(OLD_MODEL, "old.json")
    assert run("fit", table, "-t", target, "-o", old).code == 130
    assert old.read_text() == OLD_MODEL


def test_ctrl_c_inside_the_compiler_is_not_lost():
    @ctypes.CFUNCTYPE(None)
    def callback():
        raise KeyboardInterrupt

    @intrinsic
    def interrupted(context):
        return numba.none(), lambda *arguments: callback()

    hook = sys.unraisablehook
    with pytest.raises(KeyboardInterrupt):
        numba.njit(lambda: interrupted())()
    assert sys.unraisablehook is hook


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-t", "prise"], "Did you mean 'price'?"),
        (["-t", "sold"], "holds dates"),
        (["-t", "verdict", "--model", "formula"], "--model rules"),
        (["-t", "price", "--model", "rules"], "--model formula"),
        (["-t", "price", "--functions", "add,frobnicate"], "frobnicate"),
        (["-t", "price", "--balanced"], "--balanced doesn't apply"),
        (["-t", "price", "--start", "__import__('os')"], "__import__"),
        (["-t", "price", "--loss", "cubic"], "huber"),
        (["-t", "price", "--max-time", "-1"], "max_time"),
        (["-t", "price", "--decimal", "x"], "decimal mark"),
        (["-t", "price", "--out", "no/such/folder.json"], "no folder"),
        (["-t", "price", "--out", "table.csv"], "overwrite"),
        (["-t", "price", "--report", "old.json"], "overwrite"),
    ],
)
def test_bad_input_is_one_line_and_harms_nothing(
    run, table, write, monkeypatch, arguments, message
):
    old, before = write(OLD_MODEL, "old.json"), table.read_bytes()
    monkeypatch.chdir(table.parent)
    code, text, remarks = run("fit", table, "-q", "--out", old, *arguments)
    assert (code, text) == (1, "")
    assert message in remarks
    assert remarks.startswith("Error: ")
    assert remarks.count("\n") == 1
    assert (old.read_text(), table.read_bytes()) == (OLD_MODEL, before)


def test_a_missing_file_is_named(run):
    assert run("fit", "gone.csv", "-t", "y").err == "Error: gone.csv: No such file or directory.\n"


def test_a_table_cannot_steer_the_terminal(run, write):
    path = write("a\x1b[2Jb,y\n" + "up\x1b[31m,p\x07\ndown,q\n" * 4)
    code, text, remarks = run("fit", path, "-t", "y", *QUICK)
    assert code == 0
    assert not {"\x1b", "\x07"} & set(text + remarks)


def test_the_compilation_notice_is_shown(run, monkeypatch):
    def compile_and_fail(*arguments):
        logging.getLogger("evosearch.compilation").info("Compiling")
        raise MemoryError

    monkeypatch.setattr("graftwood.commands.fit.read_task", compile_and_fail)
    assert run("fit", "t", "-t", "y").err.startswith("Compiling\nError: There is not enough memory")


def test_version(run):
    assert run("--version").out == f"graftwood {version('graftwood')}\n"


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "graftwood", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "predict" in result.stdout
    assert not imported & {"numpy", "pandas", "numba", "sklearn", "pyarrow", "matplotlib"}


@pytest.mark.parametrize("option", ["--out", "--report"])
@pytest.mark.parametrize("name", ["other.csv", "settings.json", "notes"])
def test_a_file_of_another_kind_is_never_replaced(run, table, write, option, name):
    other = write('{"a": 1}', name)
    assert run("fit", table, "-t", "verdict", option, other).code == 1
    assert other.read_text() == '{"a": 1}'


@pytest.mark.parametrize(("redirect", "code"), [(redirect_stdout, 1), (redirect_stderr, 0)])
def test_a_full_disk_for_the_output_does_not_cost_the_model(run, table, tmp_path, redirect, code):
    out = tmp_path / "m.json"
    with Path("/dev/full").open("w") as full, redirect(full):
        assert run("fit", table, "-t", "verdict", "-o", out, *QUICK).code == code
    assert graftwood.load(out).rules_


def test_ctrl_c_that_also_ends_the_pipe_saves_the_model(run, table, tmp_path, monkeypatch):
    """As under `2>&1 | tee log`."""
    (reading, writing), announce = os.pipe(), Monitor.announce

    def interrupt(monitor):
        announce(monitor)
        os.close(reading)
        raise KeyboardInterrupt

    monkeypatch.setattr(Monitor, "announce", interrupt)
    with os.fdopen(writing, "w") as pipe, redirect_stdout(pipe), redirect_stderr(pipe):
        assert run("fit", table, "-t", "verdict", "-o", tmp_path / "m.json").code == 130
    assert graftwood.load(tmp_path / "m.json").pareto_front_


def test_a_few_whole_numbers_that_a_formula_gives_exactly_get_it(run, write, tmp_path):
    rng = np.random.default_rng(0)
    orders = pd.DataFrame({"boxes": rng.integers(1, 4, 90), "each": rng.integers(1, 4, 90)})
    table = write(orders.assign(items=orders["boxes"] * orders["each"]).to_csv(index=False))
    run("fit", table, "-t", "items", "-o", out := tmp_path / "m.json", *QUICK)
    assert run("predict", out, write("boxes,each\n10,10\n")).table["prediction"][0] == 100
    grades = pd.Series(np.array([[1, 3, 2], [3, 3, 1], [2, 1, 3]])[*(orders.to_numpy().T - 1)])
    assert type(tasks.choose_model(grades, X=orders)) is GabilClassifier


def test_a_sweep_gives_its_law(run, write):
    sweep = pd.DataFrame({"temperature": np.arange(20, 81), "pressure": np.arange(61) % 7 + 1})
    table = write(sweep.assign(rate=0.3 * sweep.prod(axis=1)).to_csv(index=False))
    assert "cross-validation: R² 1.0000" in run("fit", table, "-t", "rate", *QUICK).out


def test_a_checkpoint_that_cannot_be_written_does_not_cost_the_model(run, table, monkeypatch):
    def fail(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("evosearch.persistence.checkpoint_file.write", fail)
    out, checkpoint = table.with_name("m.json"), table.with_name("run")
    outcome = run("fit", table, "-t", "verdict", "-o", out, "--checkpoint", checkpoint, *QUICK)
    assert "No space left" in outcome.err
    assert graftwood.load(out).rules_
