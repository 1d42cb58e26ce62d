import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit
from sklearn.base import clone

from gp import SymbolicRegressor

SATURATION = "Vmax*S/(Km + S)"


def fit(template, X, y, sigma=None, **options):
    return SymbolicRegressor(template=template, random_state=0, **options).fit(X, y, sigma=sigma)


def values(model):
    return dict(zip(model.constants_["name"], model.constants_["value"], strict=True))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def kinetics(rng):
    X = pd.DataFrame({"S": np.geomspace(0.3, 40, 30), "temperature": rng.normal(300, 1, 30)})
    return X, 12.4 * X["S"] / (3.1 + X["S"]) + rng.normal(0, 0.2, 30)


@pytest.mark.parametrize("sigma", [None, np.linspace(0.2, 0.4, 30)])
def test_constants_and_errors_are_those_of_curve_fit(kinetics, sigma):
    X, y = kinetics
    model = fit("top*S**n/(K**n + S**n)", X, y, sigma, noise="even" if sigma is None else "auto")
    found, covariance = curve_fit(
        lambda S, top, n, K: top * S**n / (K**n + S**n),
        X["S"],
        y,
        [12, 1, 3],
        sigma,
        absolute_sigma=sigma is not None,
    )
    assert model.constants_["name"].tolist() == ["top", "n", "K"]
    assert model.constants_["value"].to_numpy() == pytest.approx(found, rel=1e-5)
    assert model.covariance_ == pytest.approx(covariance, rel=1e-3)
    assert model.noise_ == ("even" if sigma is None else "sigma")

    slopes = [(model.constants_["value"] + step).to_numpy() for step in 1e-6 * np.eye(3)]
    slopes = [t * 5**n / (K**n + 5**n) for t, n, K in [*slopes, model.constants_["value"]]]
    slopes = (np.array(slopes[:3]) - slopes[3]) / 1e-6
    error = model.predict(X[:1].assign(S=5.0), return_std=True)[1]
    assert error == pytest.approx(np.sqrt(slopes @ covariance @ slopes), rel=0.01)


@pytest.mark.parametrize(
    ("template", "span", "truth"),
    [
        ("A*exp(-E/(1.38e-23*x))", (290, 420), {"A": 4.2e9, "E": 1.02e-19}),
        ("A*e**(-x/tau)*sin(w*x + p)", (0, 3e-3), {"A": 2, "tau": 2e-3, "w": 2.1e4, "p": 0.7}),
        ("h*exp(-(x - m)**2/(2*s**2)) + b", (4e3, 7e3), {"h": 9, "m": 6563, "s": 40, "b": 1}),
        ("K/(1 + exp(-r*(x - x_0)))", (1900, 2020), {"K": 3e8, "r": 0.05, "x_0": 1975}),
        ("N*exp(-lambda*x)", (0, 5e9), {"N": 1e-6, "lambda": 4.9e-10}),
    ],
)
def test_no_starting_values_are_needed_at_any_scale(template, span, truth):
    X = pd.DataFrame({"x": np.linspace(*span, 120)})
    y = fit(template, X, np.arange(120.0), fixed=truth, noise="even").predict(X)
    assert values(fit(template, X, y)) == pytest.approx(truth, rel=1e-6, abs=0)


def test_noise_and_strays_are_worked_out(rng):
    X = pd.DataFrame({"t": np.linspace(0, 10, 60)})
    y = 500 * np.exp(-0.8 * X["t"]) * rng.normal(1, 0.03, 60)
    y[40] *= 4
    model = fit("A*exp(-k*t)", X, y)
    assert (model.noise_, model.strays_.tolist()) == ("relative", [40])
    assert values(model) == pytest.approx({"A": 500, "k": 0.8}, rel=0.02)


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_a_robust_loss_ignores_a_wild_row(kinetics, loss):
    X, y = kinetics
    model = fit(SATURATION, X, y.mask(y.index == 25, 40.0), loss=loss)
    assert values(model) == pytest.approx({"Vmax": 12.4, "Km": 3.1}, rel=0.07)


def test_fixed_and_bounded_constants(kinetics):
    X, y = kinetics
    held = fit(SATURATION, X, y, fixed={"Km": 4}, noise="even")
    assert list(values(held)) == ["Vmax"]
    assert held.export_text().endswith("*S/(4 + S)")
    with pytest.warns(UserWarning, match="bound of Km"):
        bounded = fit(SATURATION, X, y, bounds={"Km": (4, None), "Vmax": (0, 99)}, noise="even")
    assert values(bounded) == pytest.approx({"Km": 4, **values(held)})


def test_a_template_with_no_free_part_is_scored_as_written(kinetics):
    X, y = kinetics
    model = fit("12.4*S/(3.1 + S)", X, y, sigma=0.2)
    errors = y - 12.4 * X["S"] / (3.1 + X["S"])
    (entry,) = model.pareto_front_
    assert entry.text.endswith("12.4*S/(3.1 + S)")
    assert (entry.error, entry.deviance) == pytest.approx(
        (np.mean(errors**2), np.sum(errors**2) / 0.04)
    )
    assert model.constants_.empty
    assert model.predict_interval(X).shape == (30, 2)


def test_categories_arrays_and_several_targets(rng):
    X = pd.DataFrame({"x": rng.uniform(1, 5, 40), "the kind": rng.choice(["a", "b"], 40)})
    y = 2.5 * X["x"] + 7 * (X["the kind"] == "b")
    model = fit('k*x + d*(`the kind` == "b")', X, y)
    assert values(model) == pytest.approx({"k": 2.5, "d": 7})
    x = X[["x"]].to_numpy()
    both = fit("a*x0**b", x, np.hstack([2 * x**1.5, 3 / x]))
    assert np.ravel([t["value"] for t in both.constants_]) == pytest.approx([2, 1.5, 3, -1])


def test_a_model_file_keeps_the_template_and_the_names(kinetics):
    X, y = kinetics
    model = fit("top*S/(K + S) + 0*K", X, y, bounds={"K": (0, np.inf)})
    loaded = SymbolicRegressor.from_dict(json.loads(json.dumps(model.to_dict())))
    pd.testing.assert_frame_equal(loaded.constants_, model.constants_)
    assert (loaded.predict_interval(X) == model.predict_interval(X)).all()
    assert clone(loaded).fit(X, y).export_text() == model.export_text()


def test_constants_that_only_act_together_are_named(kinetics):
    with pytest.warns(UserWarning, match="don't determine Km, s:"):
        fit("Vmax*S/(Km + s + S)", *kinetics)


@pytest.mark.parametrize(
    ("template", "options", "message"),
    [
        ("Vmax*s/(Km + s)", {}, "Did you mean S"),
        ("a*S + b*temprature", {}, "Did you mean temperature"),
        ("a*S + b*temp", {}, "Did you mean temperature"),
        ("a*S + `temprature`", {}, "did you mean temperature"),
        ("a*x + b", {}, "uses no column"),
        ("__import__('os').getcwd()", {}, "Can't read"),
        ("a*S +", {}, "Can't read"),
        ("a*log(-S)", {}, "undefined on some rows"),
        (3, {}, "must be text"),
        (SATURATION, {"fixed": {"km": 1}}, "Did you mean Km|no constant"),
        (SATURATION, {"fixed": {"S": 1}}, "a column"),
        (SATURATION, {"fixed": {"Km": "3"}}, "finite number"),
        (SATURATION, {"fixed": ["Km"]}, "must be a dict"),
        (SATURATION, {"bounds": {"Km": 3}}, "must be a pair"),
        (SATURATION, {"bounds": {"Km": (3, 1)}}, "under the upper"),
        (SATURATION, {"bounds": {"Km": (0, 1)}, "fixed": {"Km": 2}}, "outside its bounds"),
        (SATURATION, {"initial_formulas": "S"}, "leave out initial_formulas"),
        (None, {"fixed": {"g": 9.81}}, "constants of a template"),
    ],
)
def test_bad_input_gets_a_clear_error(kinetics, template, options, message):
    with pytest.raises(ValueError, match=message):
        fit(template, *kinetics, **options)


def test_more_constants_than_rows_are_refused(kinetics):
    X, y = kinetics
    with pytest.raises(ValueError, match="3 constants, but there are only 2"):
        fit("a + b*S + c*S**2", X[:2], y[:2])
