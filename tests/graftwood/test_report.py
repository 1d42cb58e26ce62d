"""The report, in a real browser."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import graftwood
from gp import SymbolicRegressor
from graftwood.report import pictures

MARKUP = [
    "<script>window.hacked=1</script>",
    '"><img src=x onerror="window.hacked=1">',
    "</svg></title>{{7*7}} $\\frac$ 温度 &lt;",
]
OVERLAPPING_LABELS = """[...document.querySelectorAll("figure:not(.natural) svg")].flatMap(svg => {
    const labels = [...svg.querySelectorAll("text")].map(t => [t, t.getBoundingClientRect()]);
    const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
    return labels.filter(([t, a]) => labels.some(([u, b]) => t !== u && meet(a, b)))
        .map(([t]) => t.textContent);
})"""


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
    assert MARKUP[0] in page.text_content("#diagram svg")
    assert page.inner_text("#scores dd") in outcome.out.split("cross-validation")[1]
    assert "pruned tree" in page.inner_text("#comparison")
    for summary in page.locator("summary").all():
        summary.click()
    for section in ("diagram", "predictions", "front", "progress"):
        assert page.locator(f"#{section} svg").bounding_box()["height"] > 20
    assert MARKUP[1] in page.inner_text("#columns")
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def curve():
    t = np.linspace(0, 60, 30).round(1)
    voltage = 5 * np.exp(-t / 12) + np.random.default_rng(0).normal(0, 0.05, 30)
    return pd.DataFrame({"t": t, "error": 0.05, "y": voltage.round(3)}), ["--sigma", "error"]


def prices():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 9, (400, 3)).round(2), columns=["area", "age", "rooms"])
    table["a district with a very long name indeed"] = district = rng.choice(
        ["north", "south"], 400
    )
    price = table.iloc[:, :3] @ [40_000, -9000, 15_000] + 80_000 * (district == "north") + 1e5
    return table.assign(y=(price + rng.normal(0, 27_000, 400)).round()), []


def rare_class():
    rng = np.random.default_rng(0)
    age, smokes = rng.integers(20, 90, 2000), rng.choice(["yes", "no"], 2000)
    stroke = rng.uniform(size=2000) < 0.01 + 0.25 * (age > 70) * (smokes == "yes")
    table = pd.DataFrame({"age": age, "smokes": smokes, "y": np.where(stroke, "stroke", "none")})
    return table.assign(weight=rng.uniform(50, 99, 2000).round(1)), ["--balanced"]


@pytest.mark.parametrize(
    ("make", "sections", "figures"),
    [
        (curve, "model comparison failures search", "equation fit predictions"),
        (prices, "model comparison effects parts failures search", "effects predictions"),
        (rare_class, "model comparison effects parts failures search", "gains calibration effects"),
    ],
)
def test_the_page_answers_in_order_on_a_desktop_and_a_phone(
    run, write, browser, make, sections, figures
):
    frame, options = make()
    table = write(frame.to_csv(index=False))
    report = table.with_suffix(".html")
    assert run("fit", table, "-t", "y", "--report", report, "--generations", 8, *options).code == 0
    for width in (1200, 360):
        page = browser.new_page(viewport={"width": width, "height": 800})
        page.goto(report.as_uri())
        assert [s.get_attribute("id") for s in page.locator("section").all()] == sections.split()
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        for name in figures.split():
            box = page.locator(f"#{name} svg:visible").first.bounding_box()
            assert 100 < box["width"] <= width - box["x"]
        assert page.evaluate(OVERLAPPING_LABELS) == []
        assert not re.search(r"\de[+-]\d|\bnan\b|ceiling", page.inner_text("#comparison"))
    if make is curve:
        tops = [page.locator(f"#{n}").bounding_box()["y"] for n in ("equation", "constants", "fit")]
        assert tops == sorted(tops)
        assert re.search(r"\d ± 0\.\d", page.inner_text("#constants"))
    elif make is prices:
        assert re.search(r"RMSE\s+\d\d,\d\d\d\s", page.inner_text("#scores"))
    else:
        assert "logistic regression" in page.inner_text("#peers")
        counts = page.locator("#counts td:nth-child(3)").all_inner_texts()
        assert sum(int(text.split()[0]) for text in counts) == pytest.approx(400, abs=3)


def test_the_report_names_a_peer_that_is_clearly_better_and_where_the_model_fails(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(0, 10, 600)})
    y = 3 * X["x"] + 10 * X["x"].between(4, 6) + rng.normal(0, 1, 600)
    model = SymbolicRegressor(max_size=5, generations=2, functions=["add"], random_state=0)
    rows = (X[:400], y[:400]), (X[400:], y[400:])
    graftwood.write_report(model.fit(*rows[0]), report := tmp_path / "report.html", *rows)
    text = report.read_text(encoding="utf-8")
    assert re.search(r"Clearly better than this model: [^<]*gradient boosting\.", text)
    assert re.search(r'(?s)id="segments".*?<td[^>]*>x from [34]', text)


@pytest.mark.parametrize(
    "name", ["温度", "a<b", "a\\b", "température (°C)", "50% of $x_1$", "--><script>"]
)
def test_a_formula_is_typeset_if_the_font_has_its_letters(name):
    x = np.arange(9.0)
    model = SymbolicRegressor(generations=1).fit(pd.DataFrame({name: x}), 2 * x)
    picture = pictures.equation(model.latex())
    assert picture is None if name == "温度" else "<script" not in picture.svg
