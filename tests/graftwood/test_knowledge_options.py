import numpy as np
import pandas as pd
import pytest

import graftwood


@pytest.fixture
def kinetics(write):
    S = np.geomspace(0.3, 40, 30)
    rate = 12.4 * S / (3.1 + S) * np.random.default_rng(0).normal(1, 0.03, 30)
    return write(pd.DataFrame({"S": S, "rate": rate}).to_csv(index=False))


def test_a_template_is_fitted_saved_and_shown(run, kinetics, tmp_path):
    given = "--template", "Vmax*S**n/(Km + S**n)", "--fixed", "n=1", "--bounds", "Km=0:"
    fitted = run("fit", kinetics, "-t", "rate", *given, "-o", tmp_path / "model.json")
    assert fitted.code == 0, fitted.err
    assert "Vmax" in run("show", tmp_path / "model.json", "-f", "constants").out
    constants = graftwood.load(tmp_path / "model.json").constants_.set_index("name")["value"]
    assert constants.to_dict() == pytest.approx({"Vmax": 12.4, "Km": 3.1}, rel=0.03)


def test_constraints_reach_the_model(run, kinetics, tmp_path):
    given = "--positive --require s --monotonic S=up --through S=0:0 --nesting sin:exp=0"
    quick = "--generations 5 --population 200 --hold-back 0 -q"
    out = tmp_path / "model.json"
    assert not run("fit", kinetics, "-t", "rate", *given.split(), *quick.split(), "-o", out).code
    model = graftwood.load(out)
    assert (model.positive, model.require, model.monotonic) == (True, ["S"], {"S": 1})
    assert model.nesting == {"sin": {"exp": 0}}
    assert model.predict(pd.DataFrame({"S": [0]})) == pytest.approx(0, abs=1e-7)


def test_numbered_groups_are_fitted_and_predicted(run, write, tmp_path):
    table = pd.DataFrame({"x": np.tile(np.arange(1.0, 9), 3), "run": np.repeat([1, 2, 7], 8)})
    table["y"] = table["run"] * table["x"] + 5 + np.random.default_rng(0).normal(0, 0.05, 24)
    out, given = tmp_path / "model.json", ("--template", "k*x + b", "--constants-by", "run")
    fitted = run("fit", write(table.to_csv(index=False)), "-t", "y", *given, "-o", out)
    assert "k for 7" in fitted.out
    predicted = run("predict", out, write("x,run\n10,7\n", "new.csv")).table
    assert predicted.iloc[0, -1] == pytest.approx(75, abs=0.3)
    assert "no constants for" in run("predict", out, write("x,run\n10,3\n", "new.csv")).err


def test_constants_are_shown_with_their_units(run, kinetics):
    given = "--template", "Vmax*S/(Km + S)", "--units", "S=mM", "--target-units", "umol/min"
    shown = run("fit", kinetics, "-t", "rate", *given, "--hold-back", 0).out
    assert "Km (mM)" in shown
    assert "mol/min)" in shown


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["--template", "a*S", "--fixed", "a"], "NAME=VALUE"),
        (["--template", "a*S", "--fixed", "a=big"], "no number"),
        (["--template", "a*S", "--bounds", "a=3"], "LOW:HIGH"),
        (["--through", "S=0"], "COLUMN=X:Y"),
        (["--nesting", "sin=0"], "OUTER:INNER=N"),
        (["--template", "a*s"], "Did you mean S"),
        (["--template", "a*S", "--model", "scorecard"], "doesn't apply"),
    ],
)
def test_bad_options_get_a_clear_error(run, kinetics, given, message):
    outcome = run("fit", kinetics, "-t", "rate", *given)
    assert outcome.code
    assert message in " ".join(outcome.err.split())
