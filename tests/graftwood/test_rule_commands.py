"""Scorecards, operating points and rules as text, on the command line."""

import numpy as np
import pandas as pd
import pytest

import graftwood

RULES = "if age ≥ 60 and smoker = yes then stroke\nelse none\n"


@pytest.fixture(scope="module")
def patients():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"Age": rng.integers(20, 90, 3000), "smoker": rng.choice(["Yes", "No"], 3000)}
    )
    risk = 0.01 * np.exp((table["Age"] - 20) / 30 + (table["smoker"] == "Yes"))
    return table.assign(y=np.where(rng.random(3000) < risk, "stroke", "none"))


@pytest.fixture
def table(write, patients):
    return write(patients.to_csv(index=False))


@pytest.mark.parametrize("kind", ["rules", "scorecard"])
@pytest.mark.parametrize(
    "option", ["--balanced", "--cost=8", "--cost=Stroke=8", "--min-precision=12%"]
)
def test_an_operating_point_leaves_the_chances_true(run, table, patients, tmp_path, kind, option):
    out = tmp_path / "m.json"
    assert (
        run("fit", table, "-t", "y", "--model", kind, option, "-o", out, "--hold-back", 0).code == 0
    )
    found = run("predict", out, table, "--probabilities").table
    flagged = found["prediction"] == "stroke"
    assert 0.05 < flagged.mean() < 0.6
    assert found["P(stroke)"][flagged].mean() == pytest.approx(
        np.mean(patients["y"][flagged] == "stroke"), abs=0.02
    )


@pytest.mark.parametrize(("target", "opening"), [("y", "points for stroke"), ("Age", "start with")])
def test_a_scorecard_is_fitted_shown_and_reported(run, table, tmp_path, target, opening):
    out, page = tmp_path / "m.json", tmp_path / "r.html"
    fitted = run("fit", table, "-t", target, "--model", "scorecard", "-o", out, "--report", page)
    assert fitted.out.startswith(opening) and opening in page.read_text()
    for form in ("text", "front", "sql", "svg"):
        assert run("show", out, "-f", form).code == 0


def test_limits_reach_the_estimator(run, table, tmp_path):
    options = ["--monotonic", "age=up", "--min-rows", "200", "--objective", "accuracy"]
    run("fit", table, "-t", "y", *options, "-o", tmp_path / "m.json")
    model = graftwood.load(tmp_path / "m.json")
    assert (model.monotonic, model.min_rows, model.objective) == ({"Age": 1}, 200, "accuracy")


def test_rules_as_text_stand_wherever_a_model_does(run, write, table, patients, tmp_path):
    rules, out = write(RULES, "rules.txt"), tmp_path / "m.json"
    fired = (patients["Age"] >= 60) & (patients["smoker"] == "Yes")
    assert (run("predict", rules, table).table["prediction"] == "stroke").equals(fired)
    assert run("show", rules).out == RULES
    for form in ("front", "sql", "python", "svg"):
        assert run("show", rules, "-f", form).code == 0
    assert f"{fired.sum()} rows" in run("recount", rules, table, "-t", "y", "-o", out).out
    assert graftwood.load(out).rules_[0].rows == fired.sum()
    assert "else stroke" in run("recount", out, table, "-t", "y", "--cost", 100).out
    assert run("fit", table, "-t", "y", "--start", rules, "-o", out).code == 0
    assert graftwood.load(out).initial_rules == [RULES]


def test_a_flag_matches_however_the_file_spells_its_number(run, write):
    rules = write("if flag = 1 then a\nelse b", "rules.txt")
    assert list(
        run("predict", rules, write("flag,x\n1.0,1\n0.0,1\n1,1\n")).table["prediction"]
    ) == list("aba")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--cost", "many"], "a number above 0"),
        (["--cost", "flu=3"], "the classes are 'none', 'stroke'"),
        (["--min-precision", "30"], "such as 0.3 or 30%"),
        (["--balanced", "--cost", "3"], "give one"),
        (["--monotonic", "Age"], "COLUMN=up"),
        (["--model", "classifier", "--cost", "3"], "doesn't apply"),
    ],
)
def test_a_bad_option_is_explained(run, table, options, message):
    outcome = run("fit", table, "-t", "y", *options)
    assert outcome.code == 1 and message in outcome.err


def test_bad_rule_text_names_the_file_and_the_line(run, write, table):
    outcome = run("predict", write("if age > 3 then a\nif age >> 5 then b\nelse c", "r.txt"), table)
    assert outcome.code == 1 and "r.txt" in outcome.err and "line 2" in outcome.err
