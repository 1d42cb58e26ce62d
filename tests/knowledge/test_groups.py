import json
import sqlite3

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

from gp import SymbolicRegressor

SATURATION = "Vmax*S/(Km + S)"
TOPS = {"a": 5.0, "b": 12.0, "c": 30.0, "d": 8.0}


def experiments(tops, halves=3.1, noise=0.15, seed=0):
    X = pd.DataFrame({"S": np.tile(np.geomspace(0.3, 40, 14), len(tops))})
    X["enzyme"] = np.repeat(list(tops), 14)
    y = X["enzyme"].map(tops) * X["S"] / (np.repeat(halves + np.zeros(len(tops)), 14) + X["S"])
    return X, y.to_numpy() + np.random.default_rng(seed).normal(0, noise, len(y))


def fit(X, y, sigma=None, **options):
    options = {"template": SATURATION, "constants_by": "enzyme", "random_state": 0} | options
    return SymbolicRegressor(**options).fit(X, y, sigma=sigma)


@pytest.fixture
def model():
    return fit(*experiments(TOPS))


@pytest.mark.parametrize("sigma", [None, 0.2])
def test_shared_and_own_constants_are_those_of_one_big_fit(sigma):
    X, y = experiments(TOPS)
    model, codes = fit(X, y, sigma), pd.factorize(X["enzyme"])[0]
    found, covariance = curve_fit(
        lambda S, *c: np.take(c, codes) * S / (c[4] + S),
        X["S"].to_numpy(),
        y,
        np.ones(5),
        None if sigma is None else np.full(len(y), sigma),
        absolute_sigma=sigma is not None,
    )
    table = model.constants_
    assert table["name"].tolist() == ["Vmax"] * 4 + ["Km"]
    assert table["group"].tolist() == [*TOPS, None]
    assert table["value"].to_numpy() == pytest.approx(found, rel=1e-5)
    assert table["standard_error"].to_numpy() == pytest.approx(np.diag(covariance) ** 0.5, rel=1e-3)
    assert model.covariance_ == pytest.approx(covariance, rel=1e-3)
    far = pd.DataFrame({"S": [1e9], "enzyme": ["c"]})
    assert model.predict(far, return_std=True)[1] == pytest.approx(covariance[2, 2] ** 0.5, 1e-3)


def test_the_rows_decide_which_constants_vary():
    both = fit(*experiments(TOPS, halves=np.array([1, 2, 4, 8])))
    assert both.constants_["group"].notna().all()
    X, y = experiments(dict.fromkeys("abcd", 9.0))
    neither = fit(X, y)
    assert neither.constants_["group"].isna().all()
    assert "enzyme" not in neither.export_text()
    assert neither.predict_interval(X).shape == (len(X), 2)


def test_one_form_is_found_for_all_groups():
    X, y = experiments(TOPS)
    model = fit(X, y, template=None, generations=8, population_size=300, monotonic={"S": 1})
    far = X.assign(S=10 * X["S"])
    truth = far["enzyme"].map(TOPS) * far["S"] / (3.1 + far["S"])
    assert model.predict(far) == pytest.approx(truth.to_numpy(), rel=0.04)
    assert len(model.constants_) == 5


def test_many_numbered_groups_with_bounds():
    tops = dict(enumerate(np.random.default_rng(1).uniform(5, 50, 300)))
    model = fit(*experiments(tops), bounds={"Km": (0, None)})
    loaded = SymbolicRegressor.from_dict(json.loads(json.dumps(model.to_dict())))
    table = loaded.constants_[:-1]
    misses = (table["value"] - table["group"].map(tops)) / table["standard_error"]
    assert 0.85 < misses.std() < 1.15
    assert loaded.predict(pd.DataFrame({"S": [1e9], "enzyme": [7.0]})) == pytest.approx(
        tops[7], 0.05
    )


def test_an_unknown_group_is_named_until_it_is_added(model):
    X, y = experiments({"new": 20.0}, seed=1)
    with pytest.raises(ValueError, match=r"no constants for .new. in column .enzyme."):
        model.predict(X)
    before = model.constants_
    loaded = SymbolicRegressor.from_dict(model.add_groups(X, y).to_dict())
    after = loaded.constants_
    pd.testing.assert_frame_equal(after.drop(4).reset_index(drop=True), before)
    assert abs(after["value"][4] - 20) < 3 * after["standard_error"][4] < 0.5
    assert loaded.score(X, y) > 0.998
    with pytest.raises(ValueError, match="already has the groups"):
        model.add_groups(X, y)


def test_sql_agrees_and_has_no_value_for_an_unknown_group(model):
    X = experiments(TOPS)[0]
    database = sqlite3.connect(":memory:")
    pd.concat([X, X[:1].assign(enzyme="new")]).to_sql("rows", database)
    values = database.execute(f"SELECT {model.to_sql(dialect='sqlite')} FROM rows").fetchall()
    database.close()
    assert np.ravel(values[:-1]) == pytest.approx(model.predict(X))
    assert values[-1] == (None,)
    assert "otherwise" not in model.latex()


def test_damaged_groups_in_a_file_are_refused(model):
    data = model.to_dict()
    data["model"]["front"][0]["estimates"][0]["groups"]["values"].pop()
    with pytest.raises(ValueError, match="don't match its groups"):
        SymbolicRegressor.from_dict(data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"constants_by": "enzime"}, "Did you mean .enzyme."),
        ({"constants_by": "row"}, "several rows each"),
        ({"constants_by": "holes"}, "has gaps"),
        ({"template": "a*f(S)"}, "parts to find"),
        ({"template": "2*S"}, "some constant"),
        ({"template": 'a*(enzyme == "a")'}, "names the groups"),
        ({"loss": "huber"}, "other than squared_error"),
        ({"through": [({"S": 0}, 0)]}, "combined with through"),
        ({"monotonic": {"S": -1}}, "group .a. can't be proved"),
    ],
)
def test_bad_input_gets_a_clear_error(options, message):
    X, y = experiments(TOPS)
    with pytest.raises(ValueError, match=message):
        fit(X.assign(row=X.index, holes=X["enzyme"].shift()), y, **options)
