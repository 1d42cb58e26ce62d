"""What is learned from never gives away what is scored on."""

import re
import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graftwood
from gabil import GabilClassifier
from gp import SymbolicRegressor
from graftwood.validation import splits
from graftwood.validation.examples import Examples

QUICK = ["--generations", "3"]


@pytest.fixture
def fits(monkeypatch):
    """The rows and the options of every fit of a formula or a list, in order."""
    seen = []
    for kind in (SymbolicRegressor, GabilClassifier):

        def fit(model, X, y, sample_weight=None, sigma=None, real=kind.fit):
            known = {
                k: v
                for k, v in {"sample_weight": sample_weight, "sigma": sigma}.items()
                if v is not None
            }
            seen.append({"X": X, "y": y, "max_time": model.max_time, **known})
            return real(model, X, y, **known)

        monkeypatch.setattr(kind, "fit", fit)
    return seen


@pytest.fixture
def visits():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"x": rng.uniform(size=300).round(6), "w": rng.uniform(1, 9, 300).round(2)}
    )
    table["patient"] = [f"P{number}" for number in rng.integers(0, 200, 300)]
    table["seen"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 50, 300), "D")
    return table.assign(y=(2 * table["x"] + rng.normal(0, 0.1, 300)).round(4))


def held_back_in_version_1(y, share, classes, seed):
    order = np.random.default_rng(seed).permutation(len(y))
    groups = y.iloc[order].groupby(y.to_numpy()[order] if classes else np.zeros(len(y)))
    sizes = groups.transform("size")
    return np.sort(order[groups.cumcount() < np.minimum(np.round(share * sizes), sizes - 1)])


@given(st.lists(st.integers(0, 3), min_size=1, max_size=60), st.floats(0, 0.9), st.booleans())
def test_without_copies_the_split_is_that_of_version_1(labels, share, classes):
    rows = Examples.of(np.arange(len(labels))[:, None], labels)
    split = splits.hold_back(rows, splits.find_bundles(rows), share, classes, 7)
    assert split.test.tolist() == held_back_in_version_1(rows.y, share, classes, 7).tolist()


@given(st.integers(0, 1000), st.booleans(), st.booleans())
def test_no_copy_or_group_is_on_both_sides(seed, grouped, timed):
    rng = np.random.default_rng(seed)
    source = rng.permutation(np.repeat(np.arange(60), rng.integers(1, 3, 60)))
    X, y = rng.uniform(size=(60, 2))[source], rng.integers(0, 2, 60)[source]
    groups = rng.integers(0, 80, len(y)) if grouped else None
    times = rng.integers(0, 20, len(y)) * 1.0 if timed else None
    bundles = splits.find_bundles(rows := Examples.of(X, y, groups=groups, times=times))
    folds = splits.make_folds(rows, bundles, 3, True, 0)
    for train, test in [splits.hold_back(rows, bundles, 0.3, True, 0), *folds]:
        assert set(source[train]).isdisjoint(source[test])
        assert not grouped or set(groups[train]).isdisjoint(groups[test])
        assert not timed or (times[train].max() < times[test]).all()
    assert timed or sorted(np.concatenate([test for _, test in folds])) == list(range(len(y)))


def test_rows_that_are_equal_by_chance_are_separate_but_their_copies_are_not():
    cells = np.random.default_rng(0).integers(0, 2, (400, 3))
    for copies in (1, 3):
        table = np.tile(cells, (copies, 1))
        bundles = splits.find_bundles(Examples.of(table[:, :2], table[:, 2]))
        assert np.bincount(bundles).tolist() == [copies] * 400


def test_copies_of_rows_of_flags_stay_together_with_the_rows_that_contradict_them():
    rng = np.random.default_rng(0)
    source = np.repeat(np.arange(200), rng.integers(2, 8, 200))
    X, y = rng.integers(0, 2, (200, 11))[source], rng.integers(0, 2, 200)[source]
    patterns = pd.factorize(X @ 2 ** np.arange(11))[0]
    assert (pd.Series(y).groupby(patterns).nunique() > 1).any()
    assert splits.find_bundles(Examples.of(X, y)).tolist() == patterns.tolist()


@pytest.mark.parametrize("n_rows", [60, 300])
def test_copied_coin_flips_score_as_coin_flips(run, write, n_rows):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(size=(n_rows, 4)).round(4), columns=list("abcd"))
    table["y"] = rng.choice(["heads", "tails"], n_rows)
    path = write(pd.concat([table] * 5).sample(frac=1, random_state=0).to_csv(index=False))
    _, text, remarks = run("fit", path, "-t", "y")
    assert float(re.findall(r"accuracy ([\d.]+)%", text)[-1]) < 66
    assert f"{4 * n_rows:,} repeated rows" in remarks


def test_a_small_table_is_learned_whole_and_scored_by_models_that_lack_each_row(
    run, write, visits, fits
):
    path = write(visits[["x", "y"]][:40].to_csv(index=False))
    text = run("fit", path, "-t", "y", "-o", path.with_suffix(".json"), "-q", *QUICK).out
    assert [len(fit["y"]) for fit in fits] == [40] + [32] * 5
    assert pd.concat(fit["X"]["x"] for fit in fits[1:]).value_counts().tolist() == [4] * 40
    assert "On 40 rows, by 5-fold cross-validation: R² 0.9" in text
    alone = SymbolicRegressor(generations=3, random_state=0).fit(fits[0]["X"], fits[0]["y"])
    assert graftwood.load(path.with_suffix(".json")).export_text() == alone.export_text()


def test_the_folds_share_max_time_with_the_fit(run, write, visits, fits, monkeypatch):
    monkeypatch.setattr(time, "perf_counter", lambda: 0.0)
    path = write(visits[["x", "y"]][:40].to_csv(index=False))
    assert run("fit", path, "-t", "y", "--max-time", 100, "-q", *QUICK).code == 0
    assert [fit["max_time"] for fit in fits[:2]] == pytest.approx([50, 10])


def test_ctrl_c_in_the_folds_keeps_the_model(run, write, visits, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("graftwood.validation.plan.Plan.refit", interrupt)
    path = write(visits[["x", "y"]][:40].to_csv(index=False))
    code, text, _ = run("fit", path, "-t", "y", "-o", path.with_suffix(".json"), *QUICK)
    assert code == 130
    assert graftwood.load(path.with_suffix(".json")).export_text() in text


@pytest.mark.parametrize("command", ["fit", "compare"])
def test_groups_and_weights_are_no_inputs(run, write, visits, fits, command):
    options = ["--group", "Patient", "--weight", "w", "--model", "formula", "-q"]
    assert run(command, write(visits.to_csv(index=False)), "-t", "y", *options, *QUICK).code == 0
    learned = visits["x"].isin(fits[0]["X"]["x"])
    assert list(fits[0]["X"]) == ["x", "seen"]
    assert set(visits["patient"][learned]).isdisjoint(visits["patient"][~learned])
    assert fits[0]["sample_weight"].tolist() == visits["w"][learned].tolist()
    assert 220 < learned.sum() < 260


@pytest.mark.parametrize("command", ["fit", "compare"])
@pytest.mark.parametrize("ignored", [[], ["--ignore", "seen"]])
def test_a_split_by_time_learns_from_the_past(run, write, visits, fits, command, ignored):
    path = write(visits[["x", "seen", "y"]].to_csv(index=False, date_format="%d/%m/%Y"))
    options = ["--time", "seen", *ignored, "--model", "formula", "-q", *QUICK]
    assert run(command, path, "-t", "y", *options).code == 0
    for fit in fits:
        learned = visits["x"].isin(fit["X"]["x"])
        assert visits["seen"][learned].max() < visits["seen"][~learned].min()
        assert ("seen" in fit["X"]) != bool(ignored)


def test_a_test_table_is_read_as_the_training_table_and_scored_without_its_copies(
    run, write, visits, fits, tmp_path
):
    table = visits[["x", "seen", "w", "y"]]
    train = write(table[:200].to_csv(index=False))
    test = write(table[190:].iloc[:, ::-1].to_csv(index=False, sep=";", decimal=","), "test.csv")
    common = [train, "-t", "y", "--test", test, "--weight", "w", *QUICK]
    _, text, remarks = run("fit", *common, "-o", out := tmp_path / "m.json")
    errors = graftwood.load(out).predict(table[["x", "seen"]][200:]) - table["y"][200:]
    assert len(fits[0]["y"]) == 200
    assert re.search(
        rf"On 100 test rows: .* MAE {np.average(abs(errors), weights=table['w'][200:]):.4g}", text
    )
    assert "Left out 10 test rows" in remarks
    assert "On 100 test rows." in run("compare", *common, "--model", "formula").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--weight patient", "needs a column of numbers"),
        ("--weight y", "which is the target"),
        ("--weight wait", "No column is named 'wait'"),
        ("--weight signed", "has -1 in line 2"),
        ("--sigma gappy", "has nothing in line 3"),
        ("--sigma share", "holds percentages"),
        ("--sigma w --model rules -t site", "--sigma doesn't apply"),
        ("--sigma w --noise counts", "Error bars say"),
        ("--noise loud", "noise must be"),
        ("--time patient", "dates or numbers"),
        ("--time site", "two different times"),
        ("--group site", "at least 2 groups"),
        ("--test table.csv", "Every row of the test table"),
        ("--test short.csv", "In the test table: No column"),
        ("--test table.csv --hold-back 0.3", "Use one"),
    ],
)
def test_bad_options_for_the_rows(run, write, visits, monkeypatch, options, message):
    gappy = visits["w"].mask(visits.index == 1)
    share = visits["w"].map("{}%".format)
    table = write(visits.assign(signed=-1, gappy=gappy, share=share, site=1).to_csv(index=False))
    write("x,y\n1,2\n", "short.csv")
    monkeypatch.chdir(table.parent)
    code, text, remarks = run("fit", table, "-t", "y", "-q", *options.split(), *QUICK)
    assert (code, text) == (1, "")
    assert message in remarks


@pytest.mark.parametrize("copies", [1, 4])
def test_a_checkpoint_of_the_split_of_version_1_resumes(run, write, visits, tmp_path, copies):
    table = pd.concat([visits[["x"]].assign(y=visits["y"] > 1)[:100]] * copies)
    data = graftwood.read_table(path := write(table.to_csv(index=False)), "y")
    train = data.X.index.delete(held_back_in_version_1(data.y, 0.2, True, 0))
    y = data.y.astype(object).infer_objects()
    model = GabilClassifier(generations=1, random_state=0, checkpoint=tmp_path / "run")
    model.fit(data.X.loc[train], y[train])
    for generations in (2, 3):
        options = ["--checkpoint", tmp_path / "run", "--generations", generations]
        code, text, remarks = run("fit", path, "-t", "y", *options)
        assert code == 0, remarks
        assert f"On {len(train)} training rows" in text
    assert "other data" in run("fit", path, "-t", "y", *options, "--seed", 1).err
