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


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["--template", "a*S", "--fixed", "a"], "NAME=VALUE"),
        (["--template", "a*S", "--fixed", "a=big"], "no number"),
        (["--template", "a*S", "--bounds", "a=3"], "LOW:HIGH"),
        (["--template", "a*s"], "Did you mean S"),
        (["--template", "a*S", "--model", "scorecard"], "doesn't apply"),
    ],
)
def test_bad_options_get_a_clear_error(run, kinetics, given, message):
    outcome = run("fit", kinetics, "-t", "rate", *given)
    assert outcome.code
    assert message in " ".join(outcome.err.split())
