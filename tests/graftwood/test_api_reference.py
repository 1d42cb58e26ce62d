import runpy
from pathlib import Path


def test_the_reference_is_generated_from_docstrings():
    script = Path(__file__).parents[2] / "docs" / "generate_api.py"
    page = runpy.run_path(str(script))["reference"]()
    for name in ("gp.SymbolicRegressor", "gabil.crossover", "evosearch.anneal", "graftwood.load"):
        assert f"\n### {name}\n" in page
    assert "load(path, functions=())" in page
    assert "| `path` | The model file. |" in page
