"""Losses, limits, starting points and bad input."""

import numpy as np
import pandas as pd
import pytest

from gp import SymbolicRegressor


def fit(X, y, sample_weight=None, **parameters):
    model = SymbolicRegressor(**{"random_state": 0, "generations": 15} | parameters)
    return model.fit(X, y, sample_weight)


def upper_decile(y_true, y_pred):
    return np.maximum(0.9 * (y_true - y_pred), 0.1 * (y_pred - y_true))


def bump(x):
    return np.exp(-x * x)


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_robust_losses_ignore_outliers(loss, X):
    clean = 2 * X[:, 0] * X[:, 1]
    model = fit(X, clean + 100 * (np.arange(len(X)) % 10 == 0), loss=loss)
    assert abs(model.predict(X) - clean).mean() < 0.4


def test_a_users_loss_is_what_is_minimised(X, rng):
    y = 3 * X[:, 0] + rng.normal(size=len(X))
    model = fit(X, y, loss=upper_decile, generations=5, population_size=100)
    assert np.mean(y < model.predict(X)) == pytest.approx(0.9, abs=0.04)
    error = model.pareto_front_[model.chosen_].error
    assert error == pytest.approx(upper_decile(y, model.predict(X)).mean())


def test_a_users_function_has_its_constants_fitted_and_is_stored_by_name(X):
    y = 3 * bump(0.37 * X[:, 0])
    model = fit(X, y, functions=[bump], population_size=100)
    assert model.export_text() == "3*bump(0.37*x0)"
    with pytest.raises(ValueError, match="bump"):
        SymbolicRegressor.from_dict(model.to_dict())
    np.testing.assert_allclose(SymbolicRegressor.from_dict(model.to_dict(), [bump]).predict(X), y)


def test_an_error_in_a_users_function_comes_through(X, noisy):
    def broken(x):
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        fit(X, noisy, functions=[broken])


def test_weights_decide_which_rows_count(X):
    first = np.arange(len(X)) % 2 == 0
    assert fit(X, np.where(first, X[:, 0], X[:, 1]), first * 2.5).export_text() == "x0"


def test_several_targets(X):
    model = fit(X, pd.DataFrame({"area": X[:, 0] * X[:, 1], "rate": 1 / X[:, 2]}))
    assert model.export_text() == "area = x0*x1\nrate = 1/x2"
    assert model.predict(X).shape == (len(X), 2)


@pytest.mark.parametrize("engine", ["compiled", "deap"])
@pytest.mark.parametrize("max_size, max_depth", [(1, 9), (3, 9), (8, 9), (40, 3), (200, 80)])
def test_limits_hold(engine, max_size, max_depth, X, noisy):
    limits = {"max_size": max_size, "max_depth": max_depth}
    model = fit(X, noisy, engine=engine, generations=8, population_size=150, **limits)
    for entry in model.pareto_front_:
        assert len(model.use(entry).program_) <= max_size
        assert model.program_.height <= max_depth
    assert max_size < 8 or model.score(X, noisy) > 0.7


def test_only_the_chosen_functions_are_used(X, noisy):
    model = fit(X, noisy, functions=["add", "mul", "tanh"])
    for entry in model.pareto_front_:
        assert {n.name for n in model.use(entry).program_ if n.arity} <= {"add", "mul", "tanh"}


def test_a_users_formula_is_fitted_and_kept(X):
    y = np.sin(2.1 * X[:, 0] + X[:, 1] ** 2) / (1.7 + np.cos(X[:, 2]))
    model = fit(X, y, initial_formulas=["sin(2*x0 + x1^2)/(2 + COS(x2))"], generations=1)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-12)


@pytest.mark.parametrize(
    "text, cause",
    [
        ("__import__('os').getcwd()", "only columns"),
        ("x0 + x9", "no column x9"),
        ("sech(x0)", "no function 'sech'"),
        ("sin(x0, x1)", "takes 1"),
        ("x0 +", "syntax"),
        ("1e999*x0", "finite"),
        ("sin(" * 150 + "x0" + ")" * 150, "nested"),
        ("-" * 5000 + "x0", "nested|recursion"),
        ("x0+" * 10**6, "at most"),
    ],
    ids=range(9),
)
def test_a_bad_formula_is_refused(text, cause, X):
    with pytest.raises(ValueError, match=cause):
        fit(X, X[:, 0], initial_formulas=[text])


def test_a_warm_start_goes_on_where_the_last_fit_ended(X, noisy):
    model = fit(X, noisy, generations=6, warm_start=True).fit(X, noisy)
    assert model.logbook_.select("best") == fit(X, noisy, generations=12).logbook_.select("best")


def test_a_warm_start_on_other_rows_keeps_the_formulas(X):
    y = np.exp(-X[:, 0] / X[:, 1]) + X[:, 2]
    model = fit(X[:150], y[:150], generations=200, warm_start=True)
    assert model.set_params(generations=1).fit(X[150:], y[150:]).score(X, y) > 1 - 1e-12


@pytest.mark.parametrize(
    "parameters, cause",
    [
        ({"functions": ["sine"]}, "Did you mean 'sin'"),
        ({"functions": "sin"}, "must be a list"),
        ({"functions": [lambda x: x]}, "name of its own"),
        ({"loss": "mae"}, "loss must be"),
        ({"loss": np.subtract}, "0 or more"),
        ({"max_size": 10**6}, "max_size"),
        ({"generations": 0}, "generations"),
        ({"max_time": -1}, "max_time"),
        ({"population_size": 0}, "population"),
        ({"engine": "fast"}, "engine"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_a_bad_parameter_is_named(parameters, cause, X):
    with pytest.raises(ValueError, match=cause):
        fit(X, X[:, 0], **parameters)


def test_bad_data_is_named(X):
    y = X[:, 0]
    for rows, target, cause in [
        (np.where(X > 4.9, np.inf, X), y, "'x0' holds infinity"),
        (X, np.where(y > 4, np.nan, y), "y contains NaN"),
        (X, 1e-200 * y, "varies by under"),
        (np.where(X > 4.9, -1.79e308, X), y, "'x0' passes"),
        (X[:0], y[:0], "0 sample"),
        (X, y[1:], "inconsistent numbers"),
        (y, y, "2D array"),
    ]:
        with pytest.raises(ValueError, match=cause):
            fit(rows, target)
    with pytest.raises(ValueError, match="weight passes"):
        fit(X, y, 1e307)


def test_a_warm_start_takes_up_other_functions(X, noisy):
    model = fit(X, noisy, generations=4, warm_start=True).set_params(functions=["sin"])
    for entry in model.fit(X, noisy).pareto_front_:
        assert {n.name for n in model.use(entry).program_ if n.arity} <= {"add", "mul", "sin"}


def test_a_warm_start_takes_up_a_new_formula(X):
    y = np.sin(2.1 * X[:, 0] + X[:, 1] ** 2) / (1.7 + np.cos(X[:, 2]))
    model = fit(X, y, generations=1, warm_start=True)
    model.set_params(initial_formulas="sin(2*x0 + x1^2)/(2 + cos(x2))")
    np.testing.assert_allclose(model.fit(X, y).predict(X), y, atol=1e-12)


def test_a_refused_fit_leaves_the_last_model_whole(X):
    table = pd.DataFrame(X, columns=list("abc"))
    model = fit(table, table["a"] / table["b"])
    with pytest.raises(ValueError, match="infinity"):
        model.fit(table[list("cba")].assign(c=np.inf), X[:, 0])
    assert model.export_text() == "a/b"


def test_a_target_of_durations_is_in_seconds():
    minutes = np.arange(1.0, 40)
    assert (
        fit(minutes[:, None], pd.Series(pd.to_timedelta(minutes, "min"))).export_text() == "60*x0"
    )


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_robust_losses_ignore_an_outlier_of_any_size(loss, X):
    clean = 2 * X[:, 0] * X[:, 1]
    y = np.append(clean[:-2], [1e9, -99999])
    model = fit(X, y, loss=loss)
    assert abs(model.predict(X) - clean).mean() < 0.1
    assert model.pareto_front_[model.chosen_].error > 1e6


def test_far_targets_that_an_input_explains_are_no_outliers(X):
    X[:, 2] = np.arange(len(X)) % 20 == 0
    y = X[:, 0] + 5000 * X[:, 2]
    np.testing.assert_allclose(fit(X, y, loss="absolute_error").predict(X), y, atol=0.01)
