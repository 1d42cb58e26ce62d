"""The plots draw the model's own numbers."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.inspection import partial_dependence

import graftwood
from gabil import GabilClassifier
from gp import SymbolicClassifier, SymbolicRegressor


def axes():
    return Figure().add_subplot()


def test_the_plots_draw_the_models_own_numbers(formula_file, houses):
    model = graftwood.load(formula_file)
    X, y = houses[model.feature_names_in_], houses["price"] + 1
    front = graftwood.plot_front(model, axes()).lines
    assert front[0].get_xydata().tolist() == [[e.size, e.deviance] for e in model.pareto_front_]
    assert list(front[1].get_xdata()) == [model.size_]
    progress = graftwood.plot_progress(model, axes()).lines[0]
    assert list(progress.get_ydata()) == model.logbook_.select("best")
    points = graftwood.plot_predictions(model, X, y, axes()).lines[0].get_xydata()
    assert sorted(map(tuple, points)) == sorted(zip(y, model.predict(X), strict=True))


def test_the_confusion_matrix_has_a_row_for_each_actual_class(rules_file, houses):
    model = graftwood.load(rules_file)
    ax = graftwood.plot_predictions(model, houses[model.feature_names_in_], ["buy"] * 120, axes())
    buys = (houses["verdict"] == "buy").sum()
    assert ax.collections[0].get_array().tolist() == [[buys, 120 - buys], [0, 0]]


def test_the_search_for_each_class_has_its_own_line(houses, tmp_path):
    X, y = houses[["floor area"]], houses["region"]
    model = SymbolicClassifier(generations=2, population_size=20, random_state=0).fit(X, y)
    legend = graftwood.plot_progress(model, axes()).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["APAC", "EU", "NA"]
    graftwood.write_report(model, tmp_path / "report.html", (X, y))
    assert "No rows were held back" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_rare_classes_are_drawn_as_one():
    X = np.arange(40).reshape(-1, 1)
    model = GabilClassifier(generations=1, random_state=0).fit(X, X[:, 0] // 2)
    ax = graftwood.plot_predictions(model, X, X[:, 0] // 2, axes())
    assert ax.get_xticklabels()[-1].get_text() == "(others)"
    assert ax.collections[0].get_array().sum() == 40


def test_a_model_shows_as_a_picture_in_jupyter(formula_file, rules_file):
    for path in (formula_file, rules_file):
        assert "<svg" in graftwood.load(path)._repr_mimebundle_()["image/svg+xml"]


def fitted(X, y, **known):
    return SymbolicRegressor(generations=5, random_state=0).fit(X, y, **known)


def drawn(model, *rows, **options):
    figure = graftwood.plot_fit(model, *rows, figure=Figure(), **options)
    figure.draw_without_rendering()
    return figure.axes


def marked(ax, marker):
    return np.vstack([line.get_xydata() for line in ax.lines if line.get_marker() == marker])


def curve_of(ax):
    return next(line for line in ax.lines if line.get_linestyle() == "-").get_xydata().T


def test_the_figure_has_the_points_their_bars_the_curve_its_band_and_the_residuals():
    x, sigma = np.linspace(1, 9, 20), np.linspace(0.2, 0.4, 20)
    X, y = pd.DataFrame({"$x": x}), 2 * x + 3 + np.random.default_rng(0).normal(0, sigma)
    top, bottom = drawn(model := fitted(X, y, sigma=sigma), X, y, sigma)
    assert marked(top, "o").tolist() == np.c_[x, y].tolist()
    bars, band = top.collections
    assert np.array(bars.get_segments())[:, :, 1] == pytest.approx(np.c_[y - sigma, y + sigma])
    grid, curve = curve_of(top)
    assert curve == pytest.approx(model.predict(pd.DataFrame({"$x": grid})))
    outline = band.get_paths()[0].vertices
    ends = np.unique(outline[outline[:, 0] == 9, 1])
    assert ends == pytest.approx(model.predict_interval(X[-1:], of_curve=True)[0])
    assert marked(bottom, "o")[:, 1] == pytest.approx((y - model.predict(X)) / sigma)
    assert (top.get_xscale(), top.get_yscale(), bottom.get_xlabel()) == ("linear", "linear", "$x")


def test_a_power_law_gets_log_axes_and_residuals_in_percent():
    X = np.geomspace(0.01, 1e4, 60)[:, None]
    y = 3.4 * X[:, 0] ** 0.75 * np.random.default_rng(0).lognormal(0, 0.1, 60)
    top, bottom = drawn(model := fitted(X, y), X, y)
    assert (top.get_xscale(), top.get_yscale()) == ("log", "log")
    assert marked(bottom, "o")[:, 1] == pytest.approx(100 * (y / model.predict(X) - 1))
    assert "10,000" in [label.get_text() for label in bottom.get_xticklabels()]


def test_strays_are_marked_on_the_rows_of_the_fit_and_on_no_others():
    X = np.linspace(0, 10, 40)[:, None]
    clean = 2 * X[:, 0] + 1 + np.random.default_rng(0).uniform(-0.1, 0.1, 40)
    model = fitted(X, y := clean + 9 * (np.arange(40) == 7))
    assert marked(drawn(model, X, y)[0], "x").tolist() == [[X[7, 0], y[7]]]
    assert len(marked(drawn(model, X, clean)[0], "o")) == 40


def test_each_input_has_a_panel_in_which_exact_points_lie_on_the_curve():
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (50, 3)), columns=["m", "v", "unused"])
    panels = drawn(model := fitted(X, y := X["m"] * X["v"] ** 2), X, y)
    assert [ax.get_xlabel() for ax in panels[1::2]] == ["m", "v"]
    for top in panels[::2]:
        x, moved = marked(top, "o").T
        assert moved == pytest.approx(np.interp(x, *curve_of(top)), rel=1e-4)
    assert len(drawn(model, X, y, inputs=["v"])) == 2
    with pytest.raises(ValueError, match="No column is named 'w'"):
        drawn(model, X, y, inputs=["w"])


def test_a_few_categories_each_get_a_curve(formula_file, houses):
    model = graftwood.load(formula_file)
    top, _ = drawn(model, houses[model.feature_names_in_], houses["price"])
    assert [text.get_text() for text in top.get_legend().get_texts()] == ["APAC", "EU", "NA"]


def test_a_model_from_version_1_is_drawn_without_a_band():
    folder = Path(__file__).parent / "version_1"
    model = graftwood.load(folder / "python-formula.json")
    X = pd.read_csv(folder / "python-rows.csv")[model.feature_names_in_]
    with warnings.catch_warnings(action="ignore"):
        assert not drawn(model, X, np.arange(len(X)))[0].collections


def test_each_plot_refuses_the_other_kind_of_model(formula_file, rules_file):
    with pytest.raises(ValueError, match="plot_predictions"):
        graftwood.plot_fit(graftwood.load(rules_file), [[1]], [1])
    with pytest.raises(ValueError, match="for classes"):
        graftwood.plot_gains(graftwood.load(formula_file), [[1]], [1])


def test_effects_are_scikit_learns_partial_dependence():
    X = pd.DataFrame(np.random.default_rng(0).integers(1, 9, (150, 2)) * 1.0, columns=["a", "b"])
    model = fitted(X, X["a"] * X["b"] ** 2)
    strongest, weakest = graftwood.plot_effects(model, X, figure=Figure()).axes
    assert (strongest.get_xlabel(), weakest.get_xlabel()) == ("b", "a")
    expected = partial_dependence(model, X, ["b"])["average"][0]
    assert strongest.lines[0].get_ydata() == pytest.approx(expected)


def test_calibration_and_gains():
    rng = np.random.default_rng(0)
    y = rng.uniform(size=1000) < (x := rng.uniform(size=1000)) ** 2
    model = SymbolicClassifier(generations=2, random_state=0).fit(X := x[:, None], y)
    chances = model.predict_proba(X)[:, 1]
    shares, means = calibration_curve(y, chances, n_bins=10, strategy="quantile")
    points = graftwood.plot_calibration(model, X, y, axes()).lines[0].get_xydata()
    assert points[::-1] == pytest.approx(np.c_[means, shares])
    taken, found = graftwood.plot_gains(model, X, y, axes()).lines[0].get_data()
    assert np.interp(0.2, taken, found) == pytest.approx(
        y[np.argsort(-chances)[:200]].sum() / y.sum()
    )
