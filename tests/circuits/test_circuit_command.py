import math
from pathlib import Path

import pytest

from gp.circuits import FilterTask, evolve_circuit
from graftwood.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    def run(line):
        with pytest.raises(SystemExit) as ending:
            main(["circuit", *line.split()])
        return ending.value.code, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return run


def test_it_writes_a_netlist_a_plot_and_a_drawing(run, ngspice):
    code, out, _ = run("--seed 0 --shrink 0 --netlist a.cir --plot a.png --drawing a.SVG")
    assert code == 0
    assert "meets the task: 101 of the sweep's 101 points" in out
    assert FilterTask().allows(*ngspice(Path("a.cir").read_text())).all()
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    assert "<svg" in Path("a.SVG").read_text()


def test_options_give_what_python_gives(run):
    task = FilterTask([(2e6, 3e6)], [(0, 1e6), (6e6, math.inf)], 0.05, 0.01, 50, 75)
    expected = evolve_circuit(task, generations=12, n_islands=2, random_state=1).netlist()
    line = (
        "--pass 2M:3MHz --stop :1M --stop 6M:inf --pass-tolerance 5% --stop-tolerance 40dB "
        "--source 50 --load 75ohm --islands 2 --seed 1 --checkpoint run -q --generations"
    )
    assert run(f"{line} 5")[0] == 0
    assert run(f"{line} 12")[:2] == (0, expected)


def test_an_unmet_task_gets_a_warning(run):
    _, out, err = run("--max-parts 2 --generations 3 -q")
    assert "does NOT meet" in out
    assert "Warning: The task is not met" in err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--pass 0:1k", "both --pass and --stop"),
        ("--pass 0:2k --stop 1k:inf", "overlap"),
        ("--stop-tolerance 60", "not a tolerance"),
        ("--load big", "not a number"),
        ("--plot a.gif", ".svg, .png or .pdf"),
        ("--netlist missing/a.cir", "no folder"),
        ("--netlist a --checkpoint a", "overwrite"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(run, line, message):
    code, out, err = run(line)
    assert (code, out, list(Path().iterdir())) == (1, "", [])
    assert message in err
