"""`graftwood show`."""

from xml.etree import ElementTree

import pytest

import graftwood


def test_each_text_format_is_the_models_own(run, formula_file, rules_file):
    formula, rules = graftwood.load(formula_file), graftwood.load(rules_file)
    for path, form, expected in [
        (formula_file, "text", formula.export_text()),
        (formula_file, "LaTeX", formula.latex()),
        (formula_file, "python", formula.to_python()),
        (rules_file, "sql", rules.to_sql()),
        (formula_file, "sql", formula.to_sql()),
        (formula_file, "excel", formula.to_excel()),
        (formula_file, "c", formula.to_c()),
        (rules_file, "fortran", rules.to_fortran()),
        (rules_file, "matlab", rules.to_matlab()),
        (rules_file, "dot", rules.to_graphviz().source),
    ]:
        assert run("show", path, "--format", form).out.strip() == expected.strip()


def test_the_name_of_the_output_chooses_the_format(run, formula_file, tmp_path):
    for name in ("tree.svg", "tree.PNG", "model.py"):
        assert run("show", formula_file, "--out", tmp_path / name) == (0, "", "")
    assert "floor area" in "".join(ElementTree.parse(tmp_path / "tree.svg").getroot().itertext())
    assert (tmp_path / "tree.PNG").read_bytes().startswith(b"\x89PNG")
    assert "def predict" in (tmp_path / "model.py").read_text()


def test_options_reach_the_exports(run, rules_file, tmp_path):
    rules = graftwood.load(rules_file)
    for arguments, expected in [
        (["--dialect", "mysql", "--gives", "rule"], rules.to_sql("mysql", output="rule")),
        (["-f", "c", "--label", "buy"], rules.to_c(output="probability", label="buy")),
        (["-f", "excel", "--header", 'id,"a,b",region'], rules.to_excel(["id", "a,b", "region"])),
    ]:
        assert run("show", rules_file, *arguments).out.strip() == expected.strip()
    run("show", rules_file, "--out", tmp_path / "verdict.m")
    assert "function y = verdict(" in (tmp_path / "verdict.m").read_text()


def test_a_smaller_model_can_be_taken_from_the_front(run, formula_file, tmp_path):
    model = graftwood.load(formula_file)
    smaller = [entry for entry in model.pareto_front_ if entry.size < model.size_][-1]
    assert str(smaller) in run("show", formula_file, "--format", "front").out
    run("show", formula_file, "--size", model.size_ - 1, "--out", tmp_path / "small.json")
    assert graftwood.load(tmp_path / "small.json").size_ == smaller.size


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--format", "sql", "--gives", "rule"], "Only a rule list"),
        (["--format", "c", "--gives", "probability"], "Only a classifier"),
        (["--format", "c", "--dialect", "mysql"], "--dialect doesn't apply to c"),
        (["--format", "c", "--name", "f();"], "can't be the name of a function"),
        (["--dialect", "postgress"], "Did you mean postgres"),
        (["--format", "excel", "--header", "a,b"], "must name the column 'floor area'"),
        (["--out", "tree.docx"], "No format ends in .docx"),
        (["--size", "0"], "smallest model"),
        (["--format", "json"], "--out"),
    ],
)
def test_errors(run, formula_file, arguments, message):
    code, _, remarks = run("show", formula_file, *arguments)
    assert code == 1
    assert message in remarks
