import runpy
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def page():
    return runpy.run_path(str(DOCS / "generate_api.py"))["reference"]()


def test_the_reference_is_generated_from_docstrings(page):
    for name in ("gp.SymbolicRegressor", "gabil.crossover", "evosearch.anneal", "graftwood.load"):
        assert f"\n### {name}\n" in page
    assert "load(path, functions=())" in page
    assert "| `functions` | The custom functions that the model uses" in page


def test_the_manual_has_the_text_of_the_docstrings(page):
    written = (DOCS / "api.md").read_text(encoding="utf-8")
    assert written.splitlines() == page.splitlines(), "Run: python docs/generate_api.py"
