"""Saving, loading, and refusing what is damaged."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError

from gabil import GabilClassifier
from gp import SymbolicClassifier, SymbolicRegressor, SymbolicTransformer
from graftwood import load, model_files, save

ESTIMATORS = [GabilClassifier, SymbolicRegressor, SymbolicClassifier, SymbolicTransformer]
VERSION_1 = Path(__file__).with_name("version_1")
RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        'a"b': RNG.uniform(1, 2, 60),
        "温度": np.where(RNG.random(60) < 0.1, np.nan, RNG.normal(size=60)),
        "[[" * 20 + "\\": RNG.choice(["<b>", "None", "{"], 60),
    }
)
NUMBERS = np.sqrt(X.iloc[:, 0]) + X.iloc[:, 1].fillna(0) + (X.iloc[:, 2] == "{")


def outputs(model):
    return (
        getattr(model, "predict_proba", None) or getattr(model, "predict", None) or model.transform
    )(X)


@pytest.fixture(scope="module", params=ESTIMATORS, ids=lambda estimator: estimator.__name__)
def saved(request, tmp_path_factory):
    y = (
        np.where(NUMBERS > 1.5, "up", "down")
        if hasattr(request.param, "predict_proba")
        else NUMBERS
    )
    model = request.param(generations=3, random_state=0).fit(X, y)
    save(model, path := tmp_path_factory.mktemp("saved") / "model.json")
    return model, path


def test_a_loaded_model_is_the_same(saved):
    model, path = saved
    loaded = load(path)
    assert np.array_equal(outputs(loaded), outputs(model))
    assert loaded.export_text() == model.export_text()
    assert path.stat().st_size < 50_000


@pytest.mark.parametrize("name", ["regressor", "classifier", "transformer", "rules"])
def test_files_of_version_1_still_predict_as_they_did(run, name):
    """Users have files like these, so they must never be regenerated."""
    options = ["--probabilities"] * (name in ("classifier", "rules"))
    predicted = run("predict", VERSION_1 / f"{name}.json", VERSION_1 / "rows.csv", *options).table
    pd.testing.assert_frame_equal(predicted, pd.read_csv(VERSION_1 / f"{name}.csv"), rtol=1e-9)


@pytest.mark.parametrize("kind", ["rules", "formula"])
@pytest.mark.parametrize("source", ["spelled", "python"])
def test_files_of_version_1_still_read_cells_as_they_did(run, tmp_path, source, kind):
    """Fitted on a file with odd spellings, or in Python. Saving them again changes nothing."""
    old, again = VERSION_1 / f"{source}-{kind}.json", tmp_path / "again.json"
    run("show", old, "--out", again)
    options = VERSION_1 / f"{source}-rows.csv", *["--probabilities"] * (kind == "rules")
    for path in (old, again):
        assert run("predict", path, *options).out == old.with_suffix(".csv").read_text()


def test_a_python_fit_of_version_1_still_matches_categories_exactly():
    rows = pd.DataFrame({"kind": ["a", " a", "", None], "wait": pd.Timedelta("1h"), "new": True})
    assert list(load(VERSION_1 / "python-rules.json").predict(rows)) == ["a", "c", "c", "c"]
    assert list(load(VERSION_1 / "python-formula.json").predict(rows)) == pytest.approx(
        [73, 63, 63, 63]
    )


def test_the_same_fit_writes_the_same_file(run, rules_file, tmp_path):
    table, out = rules_file.with_name("houses.csv"), tmp_path / "again.json"
    run("fit", table, "-t", "verdict", "-o", out, "--generations", 5, "-q")
    assert out.read_bytes() == rules_file.read_bytes()


def test_parameters_of_another_release_or_machine_are_dropped(rules_file, write):
    contents = json.loads(rules_file.read_bytes()) | {"checksum": None}
    contents["fitted"]["parameters"] |= {"retired": 1, "checkpoint": "someone's file"}
    assert load(write(json.dumps(contents))).get_params() == load(rules_file).get_params()


def test_a_file_may_be_reformatted(saved, write):
    model, path = saved
    indented = json.dumps(json.loads(path.read_bytes()), indent=2, sort_keys=True)
    assert load(write(indented.encode("utf-8-sig"))).export_text() == model.export_text()


def test_loading_and_predicting_compile_nothing(formula_file, rules_file):
    script = (
        "import sys, graftwood, pandas as pd\n"
        "rows = pd.DataFrame({'floor area': [1.0], 'region': ['EU'], 'sold': [0.0]})\n"
        "for path in sys.argv[1:]: graftwood.load(path).predict(rows)\n"
        "import evosearch.compilation as c; print(c.compile_seconds())"
    )
    cold = os.environ | {"NUMBA_CACHE_DIR": str(formula_file.parent / "empty")}
    command = [sys.executable, "-c", script, formula_file, rules_file]
    assert float(subprocess.run(command, env=cold, capture_output=True, check=True).stdout) == 0


def cube_root(x):
    return np.cbrt(x)


def test_custom_functions_are_passed_to_load(tmp_path):
    x = RNG.uniform(-8, 8, (50, 1))
    model = SymbolicRegressor(functions=["add", "mul", cube_root], generations=5, random_state=0)
    save(model.fit(x, np.cbrt(x[:, 0])), path := tmp_path / "model.json")
    with pytest.raises(ValueError, match="cube_root"):
        load(path)
    assert np.array_equal(load(path, [cube_root]).predict(x), model.predict(x))


def test_a_long_run_and_its_machine_stay_out_of_the_file(rules_file, tmp_path):
    model = load(rules_file).set_params(checkpoint="/home/ada/run", scheduler="tcp://cluster")
    for generation in range(5000):
        model.logbook_.record(gen=generation, best=0.0)
    save(model, path := tmp_path / "model.json")
    assert b"/home" not in path.read_bytes()
    assert b"cluster" not in path.read_bytes()
    assert (len(load(path).logbook_), load(path).logbook_[-1]["gen"]) == (100, 4999)


def test_a_front_that_is_too_large_does_not_cost_the_model(formula_file, tmp_path, monkeypatch):
    model, path = load(formula_file), tmp_path / "model.json"
    save(model, path)
    monkeypatch.setattr(model_files, "MAX_BYTES", path.stat().st_size - 1)
    with pytest.warns(UserWarning, match="front"):
        save(model, path)
    assert load(path).export_text() == model.export_text()
    assert len(load(path).pareto_front_) == 1


def test_a_failed_save_leaves_the_old_file(rules_file, write, monkeypatch):
    old, model = write("old", "model.json"), load(rules_file)
    with pytest.raises(NotFittedError):
        save(GabilClassifier(), old)
    monkeypatch.setattr(model_files, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="size limit"):
        save(model, old)
    assert old.read_text() == "old"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: b"", "damaged"),
        (lambda data: data[:200], "damaged"),
        (lambda data: b'{"name": "something else"}', "not a Graftwood model"),
        (lambda data: b"\x80\x04cos\nsystem\n", "not a Graftwood model"),
        (lambda data: data.replace(b'"version":2', b'"version":3'), "newer"),
        (lambda data: data.replace(b"SymbolicRegressor", b"os.system"), "No estimator"),
        (lambda data: data.replace(b'"EU"', b'"EV"'), "checksum"),
        (lambda data: b"[" * 100_000, "nested deeper"),
        (lambda data: b"[" + b"0," * model_files.MAX_VALUES + b"0]", "1,000,000 values"),
        (lambda data: data + b" " * model_files.MAX_BYTES, "size limit"),
    ],
)
def test_bad_files_are_refused(formula_file, write, change, message):
    with pytest.raises(ValueError, match=message):
        load(write(change(formula_file.read_bytes())))


def places_in(value):
    """Each container in JSON data, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


JUNK = st.sampled_from(
    [None, True, -1, 0, 1, 7, 2**70, 1e308, 0.5, "", "add", "__import__('os')", [], [0], [[]], {}]
)


@settings(max_examples=150)
@given(choice=st.integers(0, 2**32).map(random.Random), junk=JUNK, remove=st.booleans())
@pytest.mark.filterwarnings("ignore")
def test_an_edited_file_is_refused_or_works(saved, choice, junk, remove):
    contents, path = json.loads(saved[1].read_bytes()), saved[1].with_name("edited.json")
    del contents["checksum"]
    container, key = choice.choice(list(places_in(contents)))
    container[key] = junk
    if remove:
        del container[key]
    path.write_text(json.dumps(contents))
    try:
        model = load(path)
        assert model.export_text() and model.to_graphviz().source
        compile(model.to_python(), "model", "exec")
        assert len(outputs(model)) == len(X)
    except ValueError as error:
        assert str(error)
