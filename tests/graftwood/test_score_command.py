"""`graftwood score`, `predict --explain`, and the remarks of `fit`."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import graftwood
from gabil import GabilClassifier, ScorecardClassifier
from gp import SymbolicRegressor
from graftwood.cli import main

QUICK = ["--generations", "3"]


def loans(n_rows, seed):
    """A class of 5%, whose risk runs from 1% to 20%."""
    rng = np.random.default_rng(seed)
    rate, home = (
        rng.permutation(np.linspace(5, 25, n_rows)).round(4),
        rng.choice(["own", "rent"], n_rows),
    )
    bad = rng.uniform(size=n_rows) < np.where((rate > 16) & (home == "rent"), 0.2, 0.01)
    return pd.DataFrame({"rate": rate, "home": home, "loan": np.where(bad, "bad", "good")})


@pytest.fixture(scope="module")
def balanced(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loans")
    loans(4000, 0).to_csv(folder / "loans.csv", index=False)
    with pytest.raises(SystemExit, match="0"):
        main(f"fit {folder}/loans.csv -t loan -o {folder}/m.json --balanced -q".split())
    return folder / "m.json"


def test_balanced_moves_the_threshold_and_keeps_the_chances_true(run, write, balanced):
    new = loans(4000, 1)
    said = run("predict", balanced, write(new.to_csv(index=False)), "--probabilities").table
    flagged = said["prediction"] == "bad"
    assert 0.15 < flagged.mean() < 0.3
    assert said["P(bad)"][flagged].mean() == pytest.approx(
        (new["loan"][flagged] == "bad").mean(), abs=0.04
    )


def test_new_rows_are_scored_beside_the_fits_scores_and_each_rules_rows(run, write, balanced):
    new, model = loans(1000, 1), graftwood.load(balanced)
    code, text, _ = run("score", balanced, write(new.to_csv(index=False)))
    X, bad = new[["rate", "home"]], new["loan"] == "bad"
    assert code == 0
    assert f"AUC {roc_auc_score(bad, model.predict_proba(X)[:, 0]):.3f}" in text.splitlines()[0]
    assert f"for class bad: precision {bad[model.predict(X) == 'bad'].mean():.1%}" in text
    assert "At the fit, on 800 held-back rows: accuracy" in text
    for place, rule in enumerate([*model.rules_, model.default_]):
        now = model.apply(X) == place
        assert re.search(
            rf"{rule.rows:,.0f} \(.*\) +{now.sum()} \(.* {bad[now].mean():.1%} .*{rule}\n", text
        )


def test_the_same_rows_saved_another_way_score_the_same(run, write, balanced):
    new = loans(300, 1)
    other = new.assign(loan=new["loan"].str.upper() + " ", note="x").rename(columns=str.title)
    text = "Loans in May\n\n" + other.iloc[:, ::-1].to_csv(index=False, sep=";", decimal=",")
    expected = run("score", balanced, write(new.to_csv(index=False))).out
    _, out, remarks = run("score", balanced, write(text + "x;;own;9,5\n"))
    assert out == expected
    assert "Left out 1 row where 'Loan' is empty" in remarks


def test_what_training_never_had_is_counted(run, write, balanced):
    new = loans(300, 1)
    new.loc[:2, "rate"], new.loc[3:4, "rate"], new.loc[5, "loan"] = 31.5, np.nan, "written off"
    renters = (new["home"] == "rent").sum()
    table = new.replace("rent", "tenant").to_csv(index=False).replace("tenant", "TENANT", 1)
    text = run("score", balanced, write(table)).out
    assert re.search(r"rate +above 2[45][.\d]*, up to 31.5 +3 rows", text)
    assert re.search(r"rate +a gap +2 rows", text)
    assert re.search(rf"home +the new category 'tenant' +{renters} rows", text)
    assert re.search(r"loan +the new class 'written off' +1 row", text)


def test_a_renamed_category_is_counted_in_python_too(balanced):
    new, model = loans(300, 1), graftwood.load(balanced)
    renters, X = (new["home"] == "rent").sum(), new[["rate", "home"]].replace("rent", "tenant")
    with pytest.warns(UserWarning, match=f"'tenant', in {renters} rows"):
        model.predict(X)
    found = graftwood.score(model, X, new["loan"])
    assert found.surprises.to_numpy().tolist() == [["home", "the new category 'tenant'", renters]]
    assert (found.parts["rows"].sum(), found.parts_then["rows"].sum()) == (300, 3200)


def test_a_formulas_terms_then_and_now(run, write, formula_file, houses):
    new = houses[:50].assign(price=lambda table: (table["price"] + 10).map("${:,.2f}".format))
    text = run("score", formula_file, write(new.to_csv(index=False))).out
    assert "RMSE 10, MAE 10" in text
    then, now = (houses["region"] == "NA").sum(), (new["region"] == "NA").sum()
    assert re.search(rf'{then} \(.*\) +{now} \(.*\) +50 +50 .* 50\*\(region == "NA"\)', text)


def test_a_column_that_the_model_does_not_use_may_be_absent(run, write, formula_file):
    table = write("region,floor area,price\nNA,10,80\nEU,100,302\n")
    assert run("predict", formula_file, table).table["prediction"].tolist() == [80, 300]
    assert "MAE 1\n" in run("score", formula_file, table).out


def test_the_fits_scores_are_not_shown_for_another_model_of_the_front(run, write, balanced):
    table = write(loans(300, 1).to_csv(index=False))
    run("show", balanced, "--size", 0, "-o", smaller := table.with_suffix(".json"))
    text = run("score", smaller, table).out
    assert "At the fit" not in text
    assert re.search(r"3,200 \(100.0%\) +300 \(100.0%\).*always", text)


def test_a_model_from_an_array_takes_the_other_columns_and_weights(run, write, tmp_path):
    X = np.arange(20.0)[:, None]
    graftwood.save(
        SymbolicRegressor(generations=1).fit(X, 2 * X[:, 0]), path := tmp_path / "m.json"
    )
    table = write("out,w,in\n3,3,1\n9,1,2\n")
    assert "--target" in run("score", path, table).err
    assert "MAE 2\n" in run("score", path, table, "-t", "out", "--weight", "w").out


def test_a_model_from_version_1_is_scored_without_ranges(run, write):
    folder = Path(__file__).parent / "version_1"
    rows = pd.read_csv(
        folder / "rows.csv", dtype=str, keep_default_na=False, sep=None, engine="python"
    )
    rows["goal"] = run("predict", folder / "rules.json", folder / "rows.csv").table["prediction"]
    table = write(rows.to_csv(index=False, sep=";"))
    text = run("score", folder / "rules.json", table, "-t", "goal").out
    assert "accuracy 100.0%" in text
    assert "doesn't hold training's range" in text


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("rate,home\n9,own\n", [], "No column is named 'loan'"),
        ("rate,loan\n9,bad\n", [], "No column is named 'home'"),
        ("rate,home,loan\n9,own,\n", [], "has no values"),
        ("rate,home,loan\n9,own,bad\nlow,own,bad\n", [], "'low'"),
        ("rate,home,loan\n9,own,bad\n", ["--weight", "rate"], "only one of"),
    ],
)
def test_a_table_that_cannot_be_scored(run, write, balanced, table, options, message):
    code, text, remarks = run("score", balanced, write(table), *options)
    assert (code, text) == (1, "")
    assert message in remarks


def test_each_row_is_explained_by_its_rule(run, write, balanced):
    new, model = loans(50, 1), graftwood.load(balanced)
    said = run("predict", balanced, write(new.to_csv(index=False)), "--explain").table
    assert said["rule"].tolist() == model.apply(new[["rate", "home"]]).tolist()
    assert all(map(str.endswith, said["reason"], said["prediction"]))
    assert str(model.rules_[0]) in said["reason"].tolist()


def test_each_row_is_explained_by_terms_that_add_up(run, write, formula_file):
    table = write("floor area,region,sold\n10,NA,2024-02-01\n100,EU,2024-02-01\n")
    said = run("predict", formula_file, table, "--explain").table
    assert said.iloc[:, 2:].sum(axis=1).tolist() == said["prediction"].tolist() == [80, 300]
    assert re.fullmatch(r'50\*\(region == "NA"\): \+50; 3\*.floor area.: \+30', said["reason"][0])


def test_a_scorecard_of_three_classes_gives_the_predicted_classs_terms(run, write, tmp_path):
    X = pd.DataFrame({"x": np.arange(300.0)})
    model = ScorecardClassifier(random_state=0).fit(X, np.repeat(["a", "b", "c"], 100))
    graftwood.save(model, path := tmp_path / "m.json")
    said = run("predict", path, write("x\n5\n150\n290\n"), "--explain").table
    for label, reason in zip("abc", said["reason"], strict=True):
        assert set(re.findall(r"(?:^|; )(\w): ", reason)) <= {label}
    assert said.filter(like="c: ").sum(axis=1)[2] == model.total_points(X[290:291])[0, 2]


def after_the_outcome(table, rng):
    bad = table["loan"] == "bad"
    return np.where(bad & (rng.uniform(size=len(bad)) < 0.8), rng.uniform(9, 99, len(bad)), np.nan)


@pytest.mark.parametrize(
    "leak",
    [
        after_the_outcome,
        lambda table, rng: np.nan_to_num(after_the_outcome(table, rng)),
        lambda table, rng: np.where(table["loan"] == "bad", "closed", rng.choice(["a", "b"], 1000)),
        lambda table, rng: rng.uniform(size=1000) + (table["loan"] == "bad"),
    ],
)
def test_a_column_that_gives_the_class_away_is_named(run, write, leak):
    table = loans(1000, 0)
    table["later"] = leak(table, np.random.default_rng(0))
    remarks = run("fit", write(table.to_csv(index=False)), "-t", "loan", *QUICK).err
    assert re.findall(r"Column '(\w+)' may give the target away", remarks) == ["later"]


@pytest.mark.parametrize("derive", [lambda y: y * np.resize([1.07, 1.19], len(y)), np.log])
def test_the_target_with_tax_is_named(run, write, derive):
    area = np.random.default_rng(0).uniform(20, 200, 300).round(1)
    y = (area * np.random.default_rng(1).lognormal(7, 0.3, 300)).round()
    table = write(pd.DataFrame({"area": area, "gross": derive(y), "y": y}).to_csv(index=False))
    remarks = run("fit", table, "-t", "y", *QUICK, "--report", table.with_suffix(".html")).err
    assert re.findall(r"Column '(\w+)' may give the target away", remarks) == ["gross"]
    assert "may give the target away" in table.with_suffix(".html").read_text(encoding="utf-8")


def test_an_honest_rare_class_gets_only_a_remark_on_the_cutoff(run, write):
    remarks = run("fit", write(loans(2000, 0).to_csv(index=False)), "-t", "loan").err
    assert "predicts 'bad' for none" in remarks
    assert "away" not in remarks
    assert "clearly better" not in remarks


def test_a_kind_of_model_that_does_clearly_better_is_named(run, write):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1500, 8)).round(3)).add_prefix("x")
    table["y"] = table.sum(axis=1) + rng.logistic(0, 0.5, 1500) > 0
    remarks = run("fit", write(table.to_csv(index=False)), "-t", "y").err
    theirs, ours = re.search(r"--model scorecard .* AUC (\S+) against ([\d.]+)", remarks).groups()
    assert float(theirs) > float(ours) + 0.03


def test_a_written_model_gets_a_review_and_a_report(tmp_path):
    new = loans(300, 1)
    X, y = new[["rate", "home"]], new["loan"]
    model = GabilClassifier.from_text("if rate > 16 and home = rent then bad\nelse good")
    found = graftwood.score(model.recount(X, y), X, y)
    assert found.parts["rows"].iloc[0] == ((X["rate"] > 16) & (X["home"] == "rent")).sum()
    graftwood.write_report(model, tmp_path / "report.html", (X, y))
    assert "The search's progress" not in (tmp_path / "report.html").read_text(encoding="utf-8")
