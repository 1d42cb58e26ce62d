import json
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from evosearch import Interrupted, anneal
from graftwood.cli import main


def cities(places, name="kite"):
    head = f"NAME: {name}\nDIMENSION: {len(places)}\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n"
    return head + "".join(f"{number} {x} {y}\n" for number, (x, y) in enumerate(places, 1))


KITE = [(0, 0), (30.5, 40), (0, 40), (30.5, 0), (-15, 20)]
SQUARE = """DIMENSION: 4
EDGE_WEIGHT_TYPE: EXPLICIT
EDGE_WEIGHT_FORMAT: UPPER_ROW
EDGE_WEIGHT_SECTION
1 9 1 1 9 1
"""


def run(*arguments):
    with pytest.raises(SystemExit) as caught:
        main(["tsp", *map(str, arguments)])
    return caught.value.code


def test_the_command_prints_and_draws_the_shortest_tour(save, capsys, tmp_path):
    path, picture = save(cities(KITE, "<b>$\\x$")), tmp_path / "tour.svg"
    assert run(path, "--json", "--seed", 0, "--picture", picture) == 0
    answer = json.loads(capsys.readouterr().out)
    assert answer["length"] == 152
    assert answer["tour"] in ([1, 4, 2, 3, 5], [1, 5, 3, 2, 4])
    assert ElementTree.parse(picture).getroot().tag.endswith("svg")


def test_the_command_draws_cities_that_have_no_places(save, capsys, tmp_path):
    path = save(SQUARE)
    assert run(path, "--quiet", "--picture", tmp_path / "tour.PNG") == 0
    assert capsys.readouterr().out.startswith("Length 4, through 4 cities:\n1 ")
    assert (tmp_path / "tour.PNG").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "extra", [["--picture", "a.txt"], ["--max-time", "0"], ["--max-time", "inf"]]
)
def test_the_command_refuses_bad_options_in_one_line(save, capsys, extra):
    assert run(save(cities(KITE)), *extra) == 1
    assert capsys.readouterr().err.count("\n") == 1


def test_the_command_prints_the_best_so_far_on_ctrl_c(save, capsys, monkeypatch):
    def interrupted(problem, **options):
        raise Interrupted(anneal(problem, evaluations=9))

    monkeypatch.setattr("evosearch.anneal", interrupted)
    assert run(save(cities(KITE)), "--json") == 130
    assert sorted(json.loads(capsys.readouterr().out)["tour"]) == [1, 2, 3, 4, 5]


def test_a_timed_run_prints_a_tour_of_the_length_that_it_claims(save, capsys):
    places = np.random.default_rng(0).integers(9999, size=(1500, 2))
    assert run(save(cities(places)), "--max-time", 0.2, "--json") == 0
    printed = capsys.readouterr()
    answer = json.loads(printed.out)
    assert sorted(answer["tour"]) == list(range(1, 1501))
    path = places[np.array(answer["tour"]) - 1]
    assert np.hypot(*(path - np.roll(path, 1, axis=0)).T).round().sum() == answer["length"]
    assert "best" in printed.err


def test_a_seed_fixes_the_tour_and_quiet_shows_no_progress(save, capsys):
    path = save(cities([(x, y) for x in range(4) for y in range(6)]))
    first, second = ((run(path, "--seed", 3, "-q"), capsys.readouterr()) for _ in range(2))
    assert first == second
    assert first[1].err == ""


def test_a_missing_or_damaged_file_is_one_line_of_error(save, capsys, tmp_path):
    for path in (tmp_path / "absent.tsp", tmp_path, save(cities(KITE)[:-4])):
        assert run(path, "--json") == 1
        printed = capsys.readouterr()
        assert (printed.out, printed.err.count("\n")) == ("", 1)
        assert path.name in printed.err


def test_an_oversized_file_is_refused_before_the_slow_imports(save):
    path = save(cities(KITE).replace("N: 5", "N: 5000000000"))
    command = [sys.executable, "-X", "importtime", "-m", "graftwood", "tsp", path]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 1
    assert "from 1 to 200,000" in ended.stderr
    assert "numba" not in ended.stderr
