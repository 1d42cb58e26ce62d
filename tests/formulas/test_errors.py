"""Standard errors, bands and intervals, against SciPy and against repeated draws."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import curve_fit

import graftwood
from gp import SymbolicRegressor

t = np.linspace(0, 70, 25)
X, START = pd.DataFrame({"t": t}), "60*exp(-t/25) + 20"


def cooling(t, height, lifetime, room):
    return height * np.exp(-t / lifetime) + room


TRUTH = cooling(t, 68, 29, 21.5)


def fit(y, sample_weight=None, sigma=None, X=X, **parameters):
    settings = {"random_state": 0, "generations": 1, "initial_formulas": START} | parameters
    return SymbolicRegressor(**settings).fit(X, y, sample_weight, sigma)


@pytest.fixture(scope="module")
def measured():
    return np.random.default_rng(1).normal(TRUTH, 0.5)


@pytest.fixture(scope="module")
def searched(measured):
    return fit(measured, initial_formulas=None, generations=20)


@pytest.mark.parametrize("given", ["nothing", "weights", "sigma", "wide sigma"])
def test_errors_agree_with_curve_fit(given, rng):
    sigma = np.full(25, 0.5) if given == "nothing" else rng.uniform(0.2, 1, 25)
    y, bars = rng.normal(TRUTH, sigma), sigma * (5 if given == "wide sigma" else 1)
    absolute = "sigma" in given
    model = fit(y, 7 / sigma**2 if given == "weights" else None, bars if absolute else None)
    values, covariance = curve_fit(cooling, t, y, [60, 25, 20], bars, absolute)
    np.testing.assert_allclose(model.constants_["value"], values, rtol=1e-4)
    np.testing.assert_allclose(model.covariance_, covariance, rtol=0.005)
    np.testing.assert_allclose(model.constants_["standard_error"] ** 2, np.diag(covariance), 0.005)


def test_error_bars_that_are_far_too_small_are_scaled_up(measured):
    honest, cramped = (fit(measured, sigma=bars).covariance_ for bars in (None, 0.05))
    np.testing.assert_allclose(cramped, honest, rtol=1e-3)


@pytest.mark.parametrize("noise, power", [("counts", 1), ("relative", 2)])
def test_errors_under_a_noise_model_are_those_of_its_weights(noise, power, rng):
    y = rng.poisson(TRUTH * 10) if noise == "counts" else TRUTH * rng.normal(10, 0.3, 25)
    model = fit(y, noise=noise, initial_formulas="600*exp(-t/25) + 200")
    fitted = cooling(t, *model.constants_["value"])
    values, covariance = curve_fit(cooling, t, y, [600, 25, 200], fitted ** (power / 2), power == 1)
    np.testing.assert_allclose(model.constants_["value"], values, rtol=1e-3)
    np.testing.assert_allclose(model.covariance_, covariance, rtol=0.01)


def test_a_straight_lines_interval_is_the_textbooks(rng):
    y = 3.3 * t + 40 + rng.normal(0, 2, 25)
    model = fit(y, initial_formulas="3*t + 30", noise="even", max_size=5)
    line = stats.linregress(t, y)
    scatter = np.sqrt(np.sum((y - line.slope * t - line.intercept) ** 2) / 23)
    error = scatter * np.sqrt(1 / 25 + (t - t.mean()) ** 2 / np.sum((t - t.mean()) ** 2))
    value, std = model.predict(X, return_std=True)
    np.testing.assert_allclose(std, error, rtol=0.06)
    low, high = model.predict_interval(X, 0.9).T
    np.testing.assert_allclose((low + high) / 2, value)
    np.testing.assert_allclose(high - value, stats.t.ppf(0.95, 23) * np.hypot(error, scatter), 0.01)


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_errors_under_a_robust_loss_match_the_spread_of_its_fits(loss, rng):
    x = pd.DataFrame({"t": np.linspace(1, 9, 200)})
    settings = {
        "X": x,
        "initial_formulas": "2*t",
        "loss": loss,
        "max_size": 3,
        "population_size": 8,
    }
    tables = [fit(2.3 * x.t + rng.standard_t(3, 200), **settings).constants_ for _ in range(40)]
    table = pd.concat(tables)
    assert table["standard_error"].mean() == pytest.approx(table["value"].std(), rel=0.3)


def test_rounding_moves_nothing_by_more_than_a_fraction_of_its_error(searched):
    for entry in searched.pareto_front_:
        table = pickle.loads(pickle.dumps(searched)).use(entry).constants_
        assert (abs(table["shown"] - table["value"]) <= table["standard_error"] / 2).all()
    assert len(searched.export_text()) < 30


def test_the_band_widens_where_rival_forms_disagree(rng):
    x = pd.DataFrame({"t": np.linspace(1, 3, 12)})
    model = fit(
        5 * np.log(x.t) + 2 + rng.normal(0, 0.25, 12), X=x, initial_formulas=None, generations=20
    )
    far = pd.DataFrame({"t": [2, 30]})
    (_, value), (near_std, far_std) = model.predict(far, return_std=True)
    assert near_std < 0.2 < 1 < far_std
    assert abs(value - 5 * np.log(30) - 2) < 3 * far_std


def test_errors_are_kept_in_a_model_file(searched, tmp_path):
    graftwood.save(searched, tmp_path / "model.json")
    loaded = graftwood.load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(loaded.constants_, searched.constants_)
    np.testing.assert_array_equal(loaded.predict_interval(X), searched.predict_interval(X))
    assert (loaded.noise_, loaded.pareto_front_) == (searched.noise_, searched.pareto_front_)


def test_errors_survive_offset_columns(measured):
    moved = fit(measured + 1e6, X=X + 1e9, initial_formulas=None, generations=20)
    _, std = moved.predict(X + 1e9, return_std=True)
    assert 0.05 < std.min() < std.max() < 0.6
    assert fit(np.random.default_rng(0).normal(1e6, 1, 25), initial_formulas=None).constants_[
        "value"
    ][0] == pytest.approx(1e6, abs=1)


def test_several_targets_have_their_own_errors(measured):
    model = fit(np.column_stack([measured, 10 * measured]), sigma=[[0.5, 5]] * 25)
    value, std = model.predict(X, return_std=True)
    assert model.noise_ == ["sigma"] * 2
    assert model.predict_interval(X).shape == (25, 2, 2) == (*value.shape, 2)
    np.testing.assert_allclose(std[:, 1], 10 * std[:, 0], rtol=0.1)


def test_terms_add_up_to_the_prediction(searched):
    terms = searched.explain(X)
    assert " + ".join(terms) == searched.export_text()
    np.testing.assert_allclose(terms.sum(axis=1), searched.predict(X))


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ({"sigma": [1, 2]}, "one for each of the 25 rows"),
        ({"sigma": np.arange(25)}, "row 0 has 0"),
        ({"sigma": np.nan}, "positive number"),
        ({"sigma": "wide"}, "must be a number"),
        ({"sigma": 1, "noise": "counts"}, "leave out noise"),
        ({"noise": "poisson"}, "noise must be one of"),
        ({"noise": "counts"}, "0 or more"),
        ({"noise": "relative"}, "no zeros"),
        ({"noise": "relative", "loss": "huber"}, "default loss"),
    ],
)
def test_bad_noise_settings_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        fit(np.arange(-1.0, 24), **arguments)


def test_a_level_is_a_share(searched):
    with pytest.raises(ValueError, match="between 0 and 1"):
        searched.predict_interval(X, 95)
