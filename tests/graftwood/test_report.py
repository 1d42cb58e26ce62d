"""The report, in a real browser, and its plots."""

import shutil

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

import graftwood
from gabil import GabilClassifier
from gp import SymbolicClassifier

MARKUP = [
    "<script>window.hacked=1</script>",
    '"><img src=x onerror="window.hacked=1">',
    "</svg></title>{{7*7}} $\\frac$ 温度 &lt;",
]


@pytest.fixture(scope="module")
def browser():
    """Chromium from the PATH, or else the one that `playwright install chromium` fetched."""
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.mark.parametrize("classes", [False, True])
def test_the_page_is_whole_offline_and_its_text_stays_text(run, write, browser, classes):
    rng = np.random.default_rng(0)
    x, label = rng.uniform(size=80).round(4), rng.choice(MARKUP, 80)
    y = (
        np.where((x > 0.4) & (label != MARKUP[2]), *MARKUP[1:])
        if classes
        else x + (label == MARKUP[2])
    )
    table = write(pd.DataFrame(dict(zip(MARKUP, [x, label, y], strict=True))).to_csv(index=False))
    report, saved = table.with_suffix(".html"), table.with_suffix(".json")
    outcome = run(
        "fit", table, "-t", MARKUP[2], "--report", report, "-o", saved, "--generations", 3
    )
    assert outcome.code == 0, outcome.err
    assert "Warning" not in outcome.err

    page, events = browser.new_page(offline=True, viewport={"width": 400, "height": 800}), []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.goto(report.as_uri())
    assert events == [report.as_uri()]
    assert page.locator("script, img, link, iframe").count() == 0
    assert page.title() == page.inner_text("h1") == f"A model of {MARKUP[2]}"
    assert page.text_content("pre") == graftwood.load(saved).export_text()
    assert MARKUP[0] in page.text_content("#model svg")
    assert page.inner_text("#scores dd") in outcome.out.splitlines()[-1]
    assert page.inner_text("#scores dd") in page.text_content("#alternatives .ours")
    assert "pruned tree" in page.inner_text("#comparison")
    for section in ("model", "predictions", "front", "progress"):
        assert page.locator(f"#{section} svg").bounding_box()["height"] > 20
    for summary in page.locator("summary").all():
        summary.click()
    assert MARKUP[1] in page.inner_text("#columns")
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def axes():
    return Figure().add_subplot()


def test_the_plots_draw_the_models_own_numbers(formula_file, houses):
    model = graftwood.load(formula_file)
    X, y = houses[model.feature_names_in_], houses["price"] + 1
    front = graftwood.plot_front(model, axes()).lines
    assert front[0].get_xydata().tolist() == [[e.size, e.error] for e in model.pareto_front_]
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
