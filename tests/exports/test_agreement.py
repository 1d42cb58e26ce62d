"""The command line, a loaded model and every export agree, on generated tables of every kind."""

import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from sklearn.utils import get_tags

import graftwood
from gabil import GabilClassifier, ScorecardClassifier, ScorecardRegressor
from gp import SymbolicClassifier, SymbolicRegressor, SymbolicTransformer
from graftwood.cli import main

pytestmark = pytest.mark.filterwarnings("ignore:Column", "ignore:The formula is undefined")

ROWS, NEW_ROWS = 250, 60
ANY, SQLITE, NONE = ("sqlite", "duckdb", "postgres", "mysql"), ("sqlite",), ()
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "txt": lambda frame, path: frame.to_csv(path, index=False, sep=";", encoding="utf-16"),
    "tsv.gz": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "ods": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
}


def clock(duration):
    return "{}:{:02}:{:02}".format(
        *divmod(int(duration.total_seconds()) // 60, 60), duration.seconds % 60
    )


def in_zone(hours, layout):
    return lambda time: pd.Timestamp(time.timestamp() + 3600 * hours, unit="s").strftime(layout)


SPELLINGS = {
    "amount": [
        (str, SQLITE),
        (lambda x: f"${x:,.2f}", ANY),
        (lambda x: f"{x:,.2f} €".translate(str.maketrans(",.", ".,")), ANY),
    ],
    "share": [(str, SQLITE), (lambda x: f"{100 * x:.0f}%", ANY)],
    "day": [
        (in_zone(0, "%Y-%m-%d %H:%M:%S.%f"), SQLITE),
        (in_zone(0, "%d/%m/%Y %H:%M"), ANY),
        (in_zone(0, "%m/%d/%Y %H:%M:%S"), ANY),
        (in_zone(0, "%d.%m.%Y %H:%M"), SQLITE),
        (in_zone(0, "%d %b %Y %I:%M %p"), NONE),
    ],
    "seen": [
        (in_zone(-5, "%Y-%m-%dT%H:%M:%S-05:00"), SQLITE),
        (in_zone(2, "%Y/%m/%d %I:%M:%S %p GMT+2"), NONE),
    ],
    "wait": [(clock, ANY), (str, ("sqlite", "duckdb", "postgres")), (pd.Timedelta.isoformat, NONE)],
    "member": [(lambda x: str(x).upper(), ANY), (str, ANY)],
}
"""Ways to write each column as text, and the databases whose SQL reads that text."""


def typed_table(rng, n):
    minutes = pd.to_timedelta(rng.integers(0, 500_000, (2, n)).ravel(), "min").as_unit("us")
    table = pd.DataFrame(
        {
            "amount": rng.uniform(0, 5000, n).round(2),
            "share": rng.integers(0, 100, n) / 100,
            "day": pd.Timestamp("2024-01-01") + minutes[:n],
            "seen": (pd.Timestamp("2024-01-01", tz="UTC") + minutes[n:]).tz_convert("Europe/Oslo"),
            "wait": pd.to_timedelta(rng.integers(0, 100_000, n), "s"),
            "member": rng.random(n) < 0.5,
            "smoker": rng.choice(["no", "no", "no", "No", "NO ", "yes", "Yes.", " yes"], n),
            "region": rng.choice(["NA", "EU", "APAC", "it's\\"], n),
            "gene": rng.choice(["AA", "Aa", "aa"], n),
        }
    )
    for name in ("amount", "day", "wait", "smoker"):
        table[name] = table[name].mask(rng.random(n) < 0.06)
    return table


def signs(table):
    """One test on each column, which each target depends on."""
    tests = [
        table["amount"] > 4400,
        table["share"] > 0.88,
        table["day"] > "2024-10-25",
        table["seen"] < pd.Timestamp("2024-02-15", tz="UTC"),
        table["wait"] > pd.Timedelta(hours=24),
        table["member"] & (table["gene"] == "aa"),
        table["smoker"].str.contains("(?i)yes", na=False) & (table["region"] == "NA"),
    ]
    return np.array(tests)


class Case(NamedTuple):
    model: object
    typed: pd.DataFrame
    written: pd.DataFrame
    readers: dict
    predicted: pd.DataFrame


def command(*arguments):
    with pytest.raises(SystemExit, match="0"):
        main([*map(str, arguments), "--quiet"])


CASES = [f"{kind} {family}" for kind in WRITERS for family in ("rules", "formula")]
START = (
    "amount/1250 + 4*share + day/7.5e6 + seen/7.5e6 + wait/25000 - 450"
    ' + (smoker == "no") + (region == "NA") + (gene == "aa")'
)


@pytest.fixture(scope="module", params=CASES)
def case(request, tmp_path_factory):
    """A model from `graftwood fit`, and what `graftwood predict` says of old rows and new."""
    seed, (kind, family) = CASES.index(request.param), request.param.split()
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("case")
    typed = typed_table(rng, ROWS + NEW_ROWS)
    for name, cell in [("region", "Mars"), ("region", None), ("share", None), ("smoker", "nO")]:
        typed.loc[ROWS + rng.choice(NEW_ROWS, 4), name] = cell
    written, readers = typed.copy(), {}
    for name, spellings in SPELLINGS.items():
        can_be_typed = kind == "parquet" or (
            kind in ("xlsx", "ods") and name not in ("seen", "wait")
        )
        if not can_be_typed:
            spell, readers[name] = spellings[(seed + rng.integers(2)) % len(spellings)]
            gaps = iter(rng.choice(["", "?", "N/A"], len(typed)))
            written[name] = [str(next(gaps)) if pd.isna(x) else spell(x) for x in typed[name]]
    target, options = np.where(signs(typed).any(axis=0), "buy", "pass"), ["--generations", 8]
    if family == "formula":
        values = typed[["amount", "share", "day", "seen", "wait"]]
        scaled = (
            (cells - cells.min()) / (cells.max() - cells.min()) for _, cells in values.items()
        )
        flags = [typed["member"], typed["smoker"].str.contains("(?i)no", na=False)]
        flags += [typed["region"] == "NA", typed["gene"] == "aa"]
        target = 4 * sum(cells.fillna(0.5) for cells in scaled) + np.sum(flags, axis=0)
        options = ["--start", START, "--generations", 1, "--population", 20]
    old, new, saved = folder / f"old.{kind}", folder / f"all.{kind}", folder / "model.json"
    WRITERS[kind](written.assign(y=target).head(ROWS), old)
    WRITERS[kind](written, new)
    command("fit", old, "-t", "y", "-o", saved, "--hold-back", 0, "--jobs", 1, *options)
    command(
        "predict",
        saved,
        new,
        "-o",
        folder / "out.parquet",
        *["--probabilities"] * (family == "rules"),
    )
    return Case(
        graftwood.load(saved), typed, written, readers, pd.read_parquet(folder / "out.parquet")
    )


def outputs_of(case):
    """Each output's options, and its values from the command line."""
    yield {}, case.predicted["prediction"].to_numpy()
    if "P(buy)" in case.predicted:
        yield {"output": "probability", "label": "buy"}, case.predicted["P(buy)"].to_numpy()


def test_the_loaded_model_and_python(case, python, assert_same):
    assert len(case.model._used_columns()) >= 8
    for frame in (case.written, case.typed):
        for predict in (case.model.predict, python(case.model)["predict"]):
            assert_same(predict(frame), case.predicted["prediction"].to_numpy())


def test_sql(case, database, assert_same):
    as_text = [name for name, dialects in case.readers.items() if database.dialect in dialects]
    for frame in (case.typed, case.typed.assign(**case.written[as_text])):
        database.load(frame)
        for options, expected in outputs_of(case):
            assert_same(
                database.select(case.model.to_sql(database.dialect, **options)), expected, 1e-9
            )


@pytest.mark.parametrize("case", CASES[:2], indirect=True)
def test_excel_and_c(case, libreoffice, c_compiler, assert_same):
    model, outputs = case.model, list(outputs_of(case))
    formulas = "\t".join(model.to_excel(**options) for options, _ in outputs)
    cells = libreoffice([(case.typed, formulas)])[0].reshape(len(case.typed), -1)
    for found, (options, expected) in zip(cells.T, outputs, strict=True):
        assert_same(found, expected, 1e-9)
        found = c_compiler(model.to_c(**options), model.columns_, case.typed)
        assert_same(
            found if found.dtype == expected.dtype else model.classes_[found.astype(int) - 1],
            expected,
            1e-9,
        )


QUICK = {"generations": 3, "population_size": 200, "random_state": 0}
DERIVED = (
    '2*(amount > 2500) + 3*(share >= 0.5) + 4*(day >= "2024-06-01 12:00") + 5*(wait > 40000)'
    ' + 6*(smoker in ("no", "No")) + 7*effect(region, {("NA", "EU"): 0.5, "APAC": -2})'
    ' + 8*(weekday(day) in ("Sat", "Sun")) + 9*(hour(seen) in (0, 1, 2, 23))'
    ' + 2*effect(month(seen), {("Dec", "Jan"): 1.5, "Feb": 3, "Mar": -1})'
    ' + 3*(gene in ("AA", "aa"))'
)
ESTIMATORS = {
    "rules": (GabilClassifier(generations=5, random_state=0), 3),
    "a scorecard for two classes": (ScorecardClassifier(random_state=0), 2),
    "a scorecard for three classes": (ScorecardClassifier(random_state=0), 3),
    "a scorecard for a number": (ScorecardRegressor(random_state=0), 0),
    "a formula for two classes": (SymbolicClassifier(**QUICK), 2),
    "formulas for three classes": (SymbolicClassifier(**QUICK), 3),
    "formulas for two targets": (SymbolicRegressor(**QUICK), 0),
    "steps, sets and tables": (SymbolicRegressor(initial_formulas=DERIVED, **QUICK), 0),
    "features": (SymbolicTransformer(2, **QUICK), 0),
}
"""Each estimator, and how many classes it is given."""


@pytest.fixture(scope="module", params=ESTIMATORS.values(), ids=ESTIMATORS)
def fitted(request):
    """A model fitted in Python, rows that it has not seen, and each output's values for them."""
    model, n_classes = request.param
    table = typed_table(np.random.default_rng(0), ROWS + NEW_ROWS)
    table.loc[ROWS::7, ["share", "gene"]] = None
    level = 3 * table["share"].fillna(0) + (table["gene"] == "aa") + table["member"]
    y = np.digitize(level, [2, 3][: n_classes - 1]) * 10 if n_classes else level.to_numpy()
    if not n_classes and get_tags(model).target_tags.multi_output:
        y = np.c_[y, y**2]
    if is_written := getattr(model, "initial_formulas", None):
        y = y + np.random.default_rng(1).normal(size=y.shape)  # An exact law would replace it.
    model.fit(table[:ROWS], y[:ROWS])
    if is_written:
        model.use(next(e for e in model.pareto_front_ if str(e).count("effect(month(") == 2))
    outputs = {"prediction": getattr(model, "predict", None) or model.transform}
    outputs |= {"probability": model.predict_proba} if n_classes else {}
    outputs |= {"rule": model.apply} if hasattr(model, "apply") else {}
    return model, table, {output: method(table) for output, method in outputs.items()}


def as_exported(output, values):
    """Of two classes, an expression gives only the second's probability."""
    return values[:, 1] if output == "probability" and values.shape[1] == 2 else values


def test_every_output_in_python(fitted, python, assert_same):
    model, table, outputs = fitted
    names = {"prediction": "predict", "probability": "predict_proba", "rule": "apply"}
    for output, expected in outputs.items():
        for rows in (table, table.to_dict("series"), table.to_numpy()):
            assert_same(python(model)[names[output]](rows), expected)


def test_every_output_in_sql(fitted, database, assert_same):
    model, table, outputs = fitted
    for output, expected in outputs.items():
        assert_same(database.run(model, table, output=output), as_exported(output, expected), 1e-9)


def test_every_output_in_excel_and_c(fitted, libreoffice, c_compiler, assert_same):
    model, table, outputs = fitted
    sheets = libreoffice([(table, model.to_excel(output=output)) for output in outputs])
    for sheet, (output, expected) in zip(sheets, outputs.items(), strict=True):
        assert_same(sheet, as_exported(output, expected), 1e-9)
        found = c_compiler(model.to_c(output=output), model.columns_, table)
        assert_same(found, as_exported(output, expected), 1e-9)


def test_rules_on_timedeltas_held_as_objects(python):
    X = pd.DataFrame({"wait": [datetime.timedelta(hours=h) for h in range(40)]}, dtype=object)
    y = np.arange(40) < 10
    assert (python(GabilClassifier(random_state=0).fit(X, y))["predict"](X) == y).all()


def test_standard_sql_reads_a_frame_as_pandas_stores_it(sqlite):
    X = typed_table(np.random.default_rng(0), ROWS)[["day", "member"]]
    X["code"] = pd.Categorical(np.arange(ROWS) % 4)
    y = (X["day"] > "2024-09-01") | X["member"] & (X["code"] == 2)
    X.to_sql("stored", sqlite.connection)
    sql = GabilClassifier(random_state=0).fit(X, y).to_sql()
    assert [label for (label,) in sqlite.connection.execute(f"SELECT {sql} FROM stored")] == list(y)


def test_the_tennis_rules_in_each_database(database, request):
    days = pd.read_csv(request.config.rootpath / "datasets" / "play-tennis.csv")
    model = GabilClassifier(random_state=0).fit(days.drop(columns="play"), days["play"])
    assert database.run(model, days).tolist() == days["play"].tolist()


@pytest.mark.parametrize("name", ["rules", "regressor", "classifier", "transformer"])
def test_a_version_1_model_is_exported_as_it_predicts(name, python, sqlite, assert_same, request):
    folder = request.config.rootpath / "tests" / "graftwood" / "version_1"
    model = graftwood.load(folder / f"{name}.json")
    rows = pd.read_csv(folder / "rows.csv")[model.feature_names_in_]
    expected = (getattr(model, "predict", None) or model.transform)(rows)
    assert_same(python(model)["predict"](rows), expected)
    assert_same(sqlite.run(model, rows), expected)
