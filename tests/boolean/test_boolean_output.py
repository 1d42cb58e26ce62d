import pickle
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pygraphviz
import pytest
import sympy
from deap.gp import PrimitiveTree, compileADF

import gp
from evosearch.drawing import render
from gp.boolean.gates import GATES, primitive_sets
from gp.boolean.tables import all_inputs
from gp.deap_engine import random_trees

NAMES = ("N", "lambda", "AND", "flow rate", 'a"b|\\', "<b>", "温度", "ADF0")


@pytest.fixture(scope="module")
def named():
    table = pd.DataFrame(all_inputs(len(NAMES)), columns=NAMES)
    y = table.iloc[:, :4].all(axis=1) | table.iloc[:, 4:].all(axis=1)
    return table, y, gp.evolve_boolean(table, y, shrink=0, random_state=0)


@pytest.fixture(scope="module")
def even_4(named):
    psets = primitive_sets(("AND", "OR", "NAND", "NOR"), 4, (2, 3))
    texts = [
        "ADF0(ADF1(D0, D1, D2), D3)",
        "ADF0(ARG0, ADF0(ARG1, ARG2))",
        "OR(AND(ARG0, ARG1), NOR(ARG0, ARG1))",
    ]
    trees = list(map(PrimitiveTree.from_string, texts, psets))
    return replace(named[2], trees=trees, psets=psets, names=("D0", "D1", "D2", "D3"))


def by_sympy(result, X):
    logic, symbols = result.sympy(), list(map(sympy.Symbol, result.names))
    return [bool(logic.xreplace(dict(zip(symbols, row, strict=True)))) for row in X.tolist()]


def test_s_expressions_define_each_adf_before_its_use(even_4):
    assert even_4.size == 18
    assert str(even_4).splitlines() == [
        "(defun ADF0 (ARG0 ARG1) (OR (AND ARG0 ARG1) (NOR ARG0 ARG1)))",
        "(defun ADF1 (ARG0 ARG1 ARG2) (ADF0 ARG0 (ADF0 ARG1 ARG2)))",
        "(ADF0 (ADF1 D0 D1 D2) D3)",
    ]


def test_nested_adfs_mean_the_same_in_every_form(even_4):
    X, y = gp.even_parity(4)
    assert even_4.predict(X).tolist() == by_sympy(even_4, X) == y.tolist()


@pytest.mark.parametrize("seed", range(6))
def test_sympy_and_text_agree_with_deap_on_random_programs(by_deap, even_4, seed):
    rng, psets = np.random.default_rng(seed), primitive_sets(tuple(GATES), 4, (2, 3))
    trees = [random_trees(pset, 1, gp.Variation(), rng, "full", (2, 3))[0] for pset in psets]
    result, X = replace(even_4, trees=trees, psets=psets), all_inputs(4)
    assert by_sympy(result, X) == by_deap(trees, psets, X).tolist()
    words = re.findall(r"\w+", result.export_text())
    assert words[-len(trees[0]) :] == [node.name for node in trees[0]]


def test_each_tree_is_drawn_in_its_own_box(even_4):
    whole = pygraphviz.AGraph(string=even_4.to_graphviz().source)
    assert {box.name: (len(box), len(box.edges())) for box in whole.subgraphs()} == {
        "cluster_MAIN": (6, 5),
        "cluster_ADF1": (5, 4),
        "cluster_ADF0": (7, 6),
    }
    assert "ADF1(ARG0, ARG1, ARG2)" in even_4.to_graphviz().source


def test_any_column_name_stays_text(named):
    table, y, result = named
    assert by_sympy(result, table.to_numpy()[::5]) == y[::5].tolist()
    drawn = ElementTree.fromstring(render(result.to_graphviz()))
    assert set(NAMES) <= {text.text for text in drawn.iterfind(".//{*}text")}
    for symbol in " N", " lambda", " 温度", "|AND|", "|ADF0|", "|flow rate|", r'|a"b\|\\|':
        assert symbol in result.export_text()


def test_predict_matches_columns_by_name(named):
    table, y, result = named
    assert np.array_equal(result.predict(table.sample(frac=1, axis=1, random_state=0)), y)
    assert np.array_equal(result.predict(table.assign(note="unused")), y)
    with pytest.raises(ValueError, match="no column named 'lambda'"):
        result.predict(table.drop(columns="lambda"))
    with pytest.raises(ValueError, match="3 columns, not 8"):
        result.predict(all_inputs(3))


def test_a_result_pickles_even_after_compile_adf_has_changed_its_sets(even_4):
    X, y = gp.even_parity(4)
    assert compileADF(even_4.trees, even_4.psets)(0, 1, 1, 0)
    assert np.array_equal(pickle.loads(pickle.dumps(even_4)).predict(X), y)


def test_a_notebook_draws_small_programs_only(even_4):
    assert "<svg" in even_4._repr_svg_()
    assert replace(even_4, trees=even_4.trees * 40)._repr_svg_() is None
