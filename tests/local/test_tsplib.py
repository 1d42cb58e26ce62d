import contextlib
import gzip
import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evosearch import anneal
from evosearch.problems import read_tsplib, tsplib
from evosearch.problems.distances import tabulate

PLAIN = """NAME: kite
TYPE: TSP
COMMENT: Grötschel's layout
DIMENSION: 5
EDGE_WEIGHT_TYPE: EUC_2D
NODE_COORD_SECTION
1 0 0
2 30.5 40
3 0 40
4 30.5 0
5 -15 20
EOF
"""
MATRIX = np.array([[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]])
LAYOUTS = {
    "FULL_MATRIX": "0 1 2 3 1 0 4 5\n2 4 0 6 3 5 6 0",
    "UPPER_ROW": "1 2 3\n4 5\n6",
    "LOWER_ROW": "1 2 4 3 5 6",
    "UPPER_DIAG_ROW": "0 1 2 3 0 4 5 0 6 0",
    "LOWER_DIAG_ROW": "0 1 0 2 4 0 3 5 6 0",
    "UPPER_COL": "1 2 4 3 5 6",
    "LOWER_COL": "1,2,3,4,5,6",
    "UPPER_DIAG_COL": "0 1 0 2 4 0 3 5 6 0",
    "LOWER_DIAG_COL": "0 1 2 3 0 4 5 0 6 0",
}


def explicit(layout, weights):
    head = f"DIMENSION: 4\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {layout}\n"
    return f"{head}EDGE_WEIGHT_SECTION\n{weights}\n"


@pytest.mark.parametrize(
    ("metric", "first", "second", "distance"),
    [
        ("EUC_2D", "0 0", "1.5 2", 3),  # A half rounds up.
        ("EUC_2D", "0 0", "1 1", 1),
        ("CEIL_2D", "0 0", "1 1", 2),
        ("EUC_3D", "0 0 0", "2 3 6", 7),
        ("MAN_2D", "0 0", "3 -4", 7),
        ("MAX_3D", "0 0 0", "3 4 -5", 5),
        ("ATT", "0 0", "30 40", 16),
        ("GEO", "0 0", "0 1", 112),
        ("GEO", "-0.59 10", "0.59 10", 219),  # 118 minutes of arc: degrees are cut towards zero.
        ("GEO", "60 0", "60 180", 6680),
    ],
)
def test_distance_rules(save, metric, first, second, distance):
    text = f"DIMENSION: 2\nEDGE_WEIGHT_TYPE: {metric}\nNODE_COORD_SECTION\n1 {first}\n2 {second}"
    assert tabulate(read_tsplib(save(text)).distances)[0, 1] == distance


@pytest.mark.parametrize("layout", LAYOUTS)
def test_matrix_layouts(save, layout):
    assert (read_tsplib(save(explicit(layout, LAYOUTS[layout]))).distances.table == MATRIX).all()


HEAD, BODY = PLAIN.split("SECTION\n")
VARIANTS = {
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "mark": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "cp1252": PLAIN.encode("cp1252"),
    "lower case": PLAIN.lower(),
    "spaced colons": PLAIN.replace(":", " : ").replace("SECTION", "SECTION :"),
    "no colons": PLAIN.replace(":", ""),
    "tabs": PLAIN.replace(" ", "\t"),
    "padded": PLAIN.replace("\n", " \n\n  "),
    "title": "Our depots, spring\n\n" + PLAIN,
    "remark": PLAIN.replace("TYPE: TSP", "TYPE: TSP (M.~Hofmeister)\nCOMMENT: DIMENSION: 9"),
    "notes": PLAIN.replace("3 0 40", "# north\n3 0 40").replace("EOF", "-1\nEOF"),
    "no end": PLAIN.replace("\nEOF\n", ""),
    "after the end": PLAIN + "6 1 1",
    "reordered": PLAIN.replace("1 0 0\n", "").replace("EOF", "001 0e0 +0.0"),
    "commas": f"{HEAD}SECTION\n{BODY.replace(' ', ',')}",
    "commas and spaces": f"{HEAD}SECTION\n{BODY.replace(' ', ', ')}",
    "decimal commas": PLAIN.replace(".", ","),
    "semicolons": f"{HEAD}SECTION\n{BODY.replace(' ', ';').replace('.', ',')}",
    "pasted": PLAIN.replace(" ", "\xa0").replace("-", "−"),
}


@pytest.mark.parametrize("content", VARIANTS.values(), ids=VARIANTS)
def test_files_as_people_save_them(save, content):
    problem = read_tsplib(save(content))
    assert problem.coordinates.tolist() == [[0, 0], [30.5, 40], [0, 40], [30.5, 0], [-15, 20]]
    assert (problem.name, problem.metric) == ("kite", "EUC_2D")


def test_gzip_whole_and_damaged(save):
    packed = gzip.compress(PLAIN.encode())
    assert read_tsplib(save(packed, "a.tsp.gz")).n == 5
    for damaged in (packed[:-9], packed[:20] + b"xxxx" + packed[24:], b"text"):
        with pytest.raises(ValueError, match=r"a\.tsp\.gz"):
            read_tsplib(save(damaged, "a.tsp.gz"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no EDGE_WEIGHT_TYPE"),
        (PLAIN.replace("TYPE: TSP", "TYPE: ATSP"), "symmetric"),
        (PLAIN.replace("EUC_2D", "XRAY1"), "XRAY1"),
        (PLAIN.replace("N: 5", "N: 6"), "has 5 cities"),
        (PLAIN.replace("N: 5", "N: 4"), "Line 11"),
        (PLAIN.replace("N: 5", "N: 99999999999"), "200,000"),
        (PLAIN.replace("N: 5", "N: five"), "whole number"),
        (PLAIN.replace("3 0 40", "2 0 40"), "Line 9.*twice"),
        (PLAIN.replace("3 0 40", "3 0"), "Line 9.*2 coordinates"),
        (PLAIN.replace("3 0 40", "3 0 4O"), "Line 9"),
        (PLAIN.replace("3 0 40", "3 0 nan"), "finite"),
        (PLAIN.replace("3 0 40", "3 0 1,400"), "Line 9.*thousands"),
        (PLAIN.replace("3 0 40", "3 1,400"), "Line 9"),
        (PLAIN.replace("EOF", "FIXED_EDGES_SECTION\n1 2\n-1"), "FIXED_EDGES"),
        (PLAIN.replace("EOF", "DIMENSION: 5"), "second time"),
        (explicit("UPPER_ROW", "1 2 3 4 5"), "needs 6 weights"),
        (explicit("UPPER_ROW", "1 2 3\n4 x 6"), "Line 6"),
        (explicit("UPPER_ROW", "1 2 3 4 5 6.6.6"), "not a number"),
        (explicit("FULL_MATRIX", "1 2 " * 8), "symmetric"),
        ("COMMENT:\n" * 2000, "keywords"),
    ],
    ids=itertools.count(),
)
def test_malformed_files_name_the_cause(save, content, message):
    with pytest.raises(ValueError, match=message):
        read_tsplib(save(content))


def test_an_oversized_file_is_refused_even_if_it_packs_small(save):
    with pytest.raises(ValueError, match="over the limit"):
        read_tsplib(save(gzip.compress(bytes(tsplib.MAX_BYTES + 1), 1), "big.gz"))


@settings(max_examples=300)
@given(st.data(), st.sampled_from([PLAIN, explicit("UPPER_ROW", LAYOUTS["UPPER_ROW"])]))
def test_a_damaged_file_gives_a_tour_or_a_clear_error(save, data, text):
    at = data.draw(st.integers(0, len(text)))
    patch = data.draw(st.text("019-.,;e:\n \0é²", max_size=4))
    path = save(text[:at] + patch + text[at + data.draw(st.integers(0, 4)) :])
    with contextlib.suppress(ValueError):
        problem = read_tsplib(path)
        assert sorted(anneal(problem, evaluations=20).best.order) == list(range(problem.n))


@given(st.lists(st.tuples(*[st.integers(-999, 999)] * 2), min_size=1, max_size=7))
def test_a_generated_file_gives_the_shortest_tour(save, places):
    lines = "".join(f"{number} {x} {y}\n" for number, (x, y) in enumerate(places, 1))
    head = f"DIMENSION: {len(places)}\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n"
    tours = ([places[0], *rest, places[0]] for rest in itertools.permutations(places[1:]))
    shortest = min(sum(round(math.dist(*leg)) for leg in itertools.pairwise(t)) for t in tours)
    problem = read_tsplib(save(head + lines))
    assert anneal(problem, evaluations=50_000, random_state=0).value == shortest
