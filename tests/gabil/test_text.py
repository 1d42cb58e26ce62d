"""Rules and scorecards that are written by hand, or exported and read back."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gabil import GabilClassifier, OneOf, Rule, RuleList, ScorecardClassifier, ScorecardRegressor
from gabil.model.conditions import Column
from gabil.text.writing import list_to_text

PEOPLE = pd.DataFrame(
    {
        "age": [30, 60, 61, 75, np.nan],
        "smoker": ["yes", "yes", "yes", "no", None],
        "years in job": [1, 2, 3, 4, 5],
        "height (m)": [1, 2, 3, 4, 5],
        "member": [True, False, True, False, True],
        "joined": pd.to_datetime(["2020-01-01", "2021-06-30", "2022-01-01", "2023-01-01", None]),
        "pay": [40_000, 50_000, 50_001, 90_000, 10],
    }
)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("age > 60 and smoker = yes", "00100"),
        ("AGE>=60 AND Smoker == 'Yes'", "01100"),
        ("age < 60 or age is missing", "10001"),
        ("30 < age ≤ 61", "01100"),
        ("60 <= age", "01110"),
        ("age between 60 and 61", "01100"),
        ("age in {30, 75}", "10010"),
        ("age != 60", "10111"),
        ("smoker is not yes", "00011"),
        ("smoker not in (yes, (missing))", "00010"),
        ("smoker is not missing & years in job ≥ 4", "00010"),
        ("member and (age > 60 or pay < 100)", "00101"),
        ("not member", "01010"),
        ("2 ≤ height (m) and height (m) ≠ 3", "01011"),
        ("member = TRUE", "10101"),
        ("joined ≥ 2022-01-01", "00110"),
        ("joined < 2021-06-30 00:00:01", "11000"),
        ("pay > $50,000", "00110"),
        ("“years in job” = 2", "01000"),
        ("age > 70\n  or pay <= 1e1", "00011"),
    ],
)
def test_conditions_as_a_person_would_type_them(condition, expected, assert_exports_agree):
    model = GabilClassifier.from_text(f"if {condition} then 1\nelse 0")
    assert "".join(map(str, model.predict(PEOPLE))) == expected
    again = GabilClassifier.from_text(model.export_text())
    assert again.export_text() == model.export_text()
    assert "".join(map(str, again.recount(PEOPLE, [0, 1, 1, 0, 0]).predict(PEOPLE))) == expected
    assert_exports_agree(again, PEOPLE)


@pytest.mark.parametrize(
    "text",
    [
        "if age > 70 then very high\nelse if age > 50 then high\nelse low",
        "\ufeff# Triage\r\n\r\nIF age > 70 THEN very high # old\r\n"
        "if age > 50 then high\r\nOtherwise low\r\n",
        "1. if age > 70 -> very high\n2. elif age > 50: high\n3. else: low",
        "if age > 70 then very high; else if age > 50, then 'high' (a note)\nelse low",
        "if age > 70\nthen very high else if age > 50 then high, else low",
    ],
)
def test_lists_as_a_person_would_lay_them_out(text):
    predicted = GabilClassifier.from_text(text).predict(PEOPLE)
    assert predicted.tolist() == ["low", "high", "high", "very high", "low"]


@pytest.mark.parametrize(
    ("second_line", "fault"),
    [
        ("if age >> 3 then a", "expected a number"),
        ("if age > old then a", "no number"),
        ("if age > 1,5 then a", "with a point"),
        ("if age > 3 a", "no number|expected"),
        ("if (age > 3 then a", "expected '\\)'"),
        ("if age > 5 and age < 2 then a", "no row can meet"),
        ("if job = 'cook then a", "never closed"),
        ("if job in {a, b then a", "expected ','"),
        ("if when > 2024-13-01 then a", "no date"),
        ("if x > 1e999 then a", "too large"),
        ("when age > 3 then a", "expected 'if'"),
        ("if __import__('os').system('exit') then a", "expected"),
        ("if " + "(" * 5000 + "x > 1 then a", "nested deeper"),
        ("if " + " and ".join(f"(a{n} > 1 or b{n} > 1)" for n in range(40)) + " then a", "limit"),
        ("if x > 1 then a (130% a)", "from 0% to 100%"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_text_gets_an_error_that_names_the_line(second_line, fault):
    with pytest.raises(ValueError, match=f"line 2: .*({fault})"):
        GabilClassifier.from_text(f"if z > 1 then b\n{second_line}\nelse b")


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("", "line 1: a list must end in a default"),
        ("if x > 1 then a", "line 1: a list must end in a default"),
        ("else a\nif x > 1 then b", "line 2: nothing can follow"),
    ],
)
def test_a_list_needs_one_default_at_its_end(text, fault):
    with pytest.raises(ValueError, match=fault):
        GabilClassifier.from_text(text)


WORDS = "if then else and or not in is missing x y 1 2.5 a ( ) { } , > ≤ = ≠ ' \n +2 per of above"
WORDS += " predict total points for the odds double every start order : 5% 2024-01-01 up to"


@settings(max_examples=300)
@given(st.lists(st.sampled_from(WORDS.split(" ")), max_size=12), st.integers(0, 3))
def test_any_text_gives_a_model_or_a_clear_error(words, opening):
    text = ["", "if x ", "+1 if x ", "+1 per "][opening] + " ".join(words)
    for estimator in (GabilClassifier, ScorecardClassifier, ScorecardRegressor):
        for ending in ("", " then a\nelse b"):
            try:
                model = estimator.from_text(text + ending)
            except ValueError as error:
                assert "line " in str(error)
            else:
                assert model.export_text()


names = st.text(max_size=6) | st.sampled_from(
    [
        *WORDS.split(" "),
        "a in b",
        "a not in",
        "1e5",
        "True",
        "a:",
        "a: b",
        "$5",
        "x->y",
        "class 1",
        "class a",
        "a (b)",
        "a in (b)",
        "a (missing)",
        "-",
        "1.",
    ]
)


@settings(max_examples=300)
@given(names, names, names)
def test_any_name_category_or_class_is_read_back(name, category, label):
    column = Column(0, name, "category")
    tests = [OneOf(column, (category,)), OneOf(column, (category, "other", None), True)]
    rules = [Rule(own, label, 3, 0.5, 1, (1.0,)) for own in [tests[:1], tests[1:], []]]
    text = list_to_text(RuleList(tuple(rules), 0, 0), [label])
    model = GabilClassifier.from_text(text)
    assert [rule.conditions[0] for rule in model.rules_] == [
        tests[0],
        OneOf(column, tuple(dict.fromkeys(tests[1].values)), True),
    ]
    assert model.classes_.tolist() == [label]


@pytest.mark.parametrize(
    "model",
    [GabilClassifier(), GabilClassifier(objective="accuracy"), ScorecardClassifier()],
    ids=str,
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_an_exported_model_is_read_back_and_recounts_to_itself(loans, model, n_classes):
    X, y = loans[0], loans[1] if n_classes == 3 else loans[1] == "grant"
    model.set_params(random_state=0).fit(X, y)
    for entry in model.pareto_front_[1:]:
        text = model.use(entry).export_text()
        written = type(model).from_text(text, **model.get_params())
        assert (written.predict(X.iloc[:, ::-1]) == model.predict(X)).all()
        assert " rows" not in written.export_text()
        stored = type(model).from_dict(json.loads(json.dumps(written.to_dict())))
        assert stored.export_text() == written.export_text()
        assert stored.recount(X, y).predict_proba(X) == pytest.approx(model.predict_proba(X))


def test_recount_gives_the_counts_of_the_new_rows_and_keeps_the_experts_classes():
    model = GabilClassifier.from_text("if age > 60 and smoker = yes then high\nelse low")
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"smoker": rng.choice(["Yes", "No"], 900), "age": rng.integers(99, size=900)})
    y = np.where(rng.random(900) < 0.3, "High", "Low")
    fired = (X["age"] > 60) & (X["smoker"] == "Yes")
    (rule,) = model.recount(X, y).rules_
    assert (rule.label, rule.rows) == ("High", fired.sum())
    assert rule.precision == pytest.approx(np.mean(y[fired] == "High"))
    assert model.recount(X[:100], y[:100]).rules_[0].rows == fired[:100].sum()


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("if height > 3 then 1\nelse 0", "name 'height', but the columns are"),
        ("if smoker > 3 then 1\nelse 0", "with numbers, but it holds categories"),
        ("if age = old then 1\nelse 0", "with 'old', but it holds numbers"),
        ("if age > 3 then 7\nelse 0", "name the class '7'"),
    ],
)
def test_rules_that_do_not_fit_the_table_are_refused(text, fault):
    with pytest.raises(ValueError, match=fault):
        GabilClassifier.from_text(text).recount(PEOPLE, [0, 1, 1, 0, 0])


def test_a_misspelled_category_is_pointed_out():
    with pytest.warns(UserWarning, match="'yse', which 'smoker' never holds"):
        GabilClassifier.from_text("if smoker = yse then 1\nelse 0").recount(PEOPLE, [0, 1, 1, 0, 0])


def test_an_order_can_come_from_a_table():
    X = pd.DataFrame({"size": pd.Categorical(list("smls"), list("sml"), ordered=True)})
    text = "if size > s then big\nelse small"
    assert GabilClassifier.from_text(text, X).predict(X).tolist() == [
        "small",
        "big",
        "big",
        "small",
    ]
    with pytest.raises(ValueError, match="order of size"):
        GabilClassifier.from_text(text)


@pytest.mark.parametrize(
    ("estimator", "text"),
    [
        (GabilClassifier, "if x0 = 1 and x1 = 1 and x2 = 1 and x3 = 0 then True\nelse False"),
        (ScorecardClassifier, "+9 if x0 = 1 and x1 = 1 and x2 = 1 and x3 = 0"),
    ],
)
def test_the_search_starts_from_a_written_model(estimator, text):
    X = np.random.default_rng(0).integers(2, size=(600, 30))
    y = (X[:, :4] == [1, 1, 1, 0]).all(axis=1)
    model = estimator(initial_rules=text, population_size=1, generations=1, random_state=0)
    assert model.fit(X, y).score(X, y) == 1 and model.n_conditions_ == 4


def test_a_written_scorecard_is_added_up_by_hand(assert_exports_agree):
    model = ScorecardClassifier.from_text(
        """start with 1
        +2 points if smoker = yes
        -1 per 10 of age below 60
        add 3 for each 2 of "years in job" above 1 up to 4 if member
        predict ill if total >= 3, else well
        the odds double every 2 points, and are even at 3"""
    )
    assert model.total_points(PEOPLE).tolist() == [0, 3, 6, 1, 4]
    assert model.predict(PEOPLE).tolist() == ["well", "ill", "ill", "well", "ill"]
    odds = 2 ** ((model.total_points(PEOPLE) - 3) / 2)
    assert model.predict_proba(PEOPLE)[:, 0] == pytest.approx(odds / (1 + odds))
    assert_exports_agree(model, PEOPLE)


def test_a_bare_sum_of_points_gets_its_classes_and_chances_from_recount():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(2, size=(8000, 2)), columns=["a", "b"])
    truth = 1 / (1 + np.exp(1 - 0.7 * (2 * X["a"] + X["b"])))
    y = np.where(rng.random(8000) < truth, "yes", "no")
    model = ScorecardClassifier.from_text("+2 if a = 1\n+1 if b = 1").recount(X, y)
    assert [term.points for term in model.terms_] == [2, 1]
    assert np.abs(model.predict_proba(X)[:, 1] - truth).max() < 0.02
    assert (model.predict(X) == np.where(truth > 0.5, "yes", "no")).all()


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("2 when x > 1", "'if' or 'per'"),
        ("+1 per 0 of x", "above 0"),
        ("+1 if x > 1 or y > 1", "one column"),
        ("(1, 2) if x > 1", "expected 1 number"),
        ("+1 per x above 5 up to 2", "end above"),
        ("start with 2", "already said"),
        ("predict a if total >= 2, else b", "for classes"),
    ],
)
def test_a_bad_scorecard_gets_an_error_that_names_the_line(line, fault):
    with pytest.raises(ValueError, match=f"line 2: .*{fault}"):
        ScorecardRegressor.from_text(f"start with 1\n{line}")
