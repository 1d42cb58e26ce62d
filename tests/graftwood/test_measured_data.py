"""Error bars, constants and intervals on the command line."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import graftwood

OLD_FORMULA = Path(__file__).parent / "version_1" / "regressor.json"


@pytest.fixture
def measured():
    x, error = np.linspace(1, 10, 25), np.linspace(0.1, 0.3, 25)
    y = 2.37 * x + 5.2 + np.random.default_rng(0).normal(0, error)
    return pd.DataFrame({"x": x, "y": y, "error": error}).round(4)


@pytest.fixture
def fit(run, write, tmp_path):
    def fit(table, *options):
        path = write("Run 7\n" + table.to_csv(index=False))
        options = [*options, "-o", tmp_path / "m.json", "--hold-back", 0, "--generations", 5]
        return run("fit", path, "-t", "y", *options).out, tmp_path / "m.json"

    return fit


def test_the_constants_errors_are_those_of_weighted_least_squares(run, fit, measured):
    text, saved = fit(measured, "--sigma", "error")
    x, y, error = measured.to_numpy().T
    values, covariance = np.polyfit(x, y, 1, w=1 / error, cov="unscaled")
    for shown in (text, run("show", saved).err, run("show", saved, "-f", "constants").out):
        assert f"{values[0]:.3f} ± {covariance[0, 0] ** 0.5:.3f}" in shown
        assert "as the error bars say" in shown
    model = graftwood.load(saved)
    assert list(model.feature_names_in_) == ["x"]
    assert run("show", saved).out == model.export_text() + "\n"
    headings, *entries = run("show", saved, "-f", "front").out.splitlines()
    assert re.search("χ² +less likely by", headings)
    chi_square = float(next(line for line in entries if line.startswith("*")).split()[3])
    assert chi_square == pytest.approx(
        (((model.predict(measured[["x"]]) - y) / error) ** 2).sum(), 0.02
    )
    assert "over 1e12" in entries[0]


def test_a_stray_is_named_by_its_line(fit, measured):
    measured.loc[7, "y"] += 9
    assert "Set aside 1 stray row: line 10." in fit(measured[["x", "y"]])[0]


def test_the_noise_can_be_named(fit, measured):
    assert "taken to be relative" in fit(measured[["x", "y"]], "--noise", "Relative")[0]


@pytest.mark.parametrize(("options", "level"), [(["--interval"], 0.95), (["--level", 0.5], 0.5)])
def test_predict_gives_the_models_interval(run, write, fit, measured, options, level):
    saved = fit(measured[["x", "y"]])[1]
    table = run("predict", saved, write("x\n3\n40\n"), *options).table
    expected = graftwood.load(saved).predict_interval(pd.DataFrame({"x": [3, 40]}), level)
    assert table[["low", "high"]].to_numpy() == pytest.approx(expected)


def test_a_model_with_no_errors_says_so(run, rules_file):
    assert "fit it again" in run("predict", OLD_FORMULA, "rows.csv", "--interval").err
    assert "a GabilClassifier" in run("predict", rules_file, "rows.csv", "--interval").err
    assert "between 0 and 1" in run("predict", rules_file, "rows.csv", "--level", 95).err
    assert "0.1.0" in run("show", OLD_FORMULA, "-f", "constants").err
    assert "deviance" not in run("show", OLD_FORMULA, "-f", "front").out
