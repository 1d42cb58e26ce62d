import pytest
import sympy

import gp
from gp.boolean import memetic
from graftwood.cli import main


@pytest.fixture
def parity(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            main(["parity", *map(str, arguments)])
        return ending.value.code, *capsys.readouterr()

    return run


def test_it_prints_the_program_that_python_gives(parity):
    code, out, err = parity(3, "--seed", 5, "--shrink", 1)
    assert code == 0
    assert out == f"{gp.evolve_boolean(*gp.even_parity(3), shrink=1, random_state=5)}\n"
    assert "0 wrong, 19 nodes" in err
    assert "Right on all 8 cases, with 19 nodes, after 2 generations" in err


def test_sympy_output_is_the_parity_function(parity):
    _, out, err = parity(
        2, "--preset", "koza", "--engine", "deap", "-f", "sympy", "-q", "--seed", 0
    )
    assert not sympy.satisfiable(sympy.Equivalent(sympy.sympify(out), sympy.sympify("Xor(D0, D1)")))
    assert "Right" not in err


@pytest.mark.parametrize(
    ("name", "start"), [("a.svg", b"<?xml"), ("a.PNG", b"\x89PNG"), ("a.dot", b"digraph")]
)
def test_pictures(parity, tmp_path, name, start):
    assert parity(2, "--adfs", "--shrink", 0, "--picture", tmp_path / name)[0] == 0
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_wrong_program_is_called_wrong_even_when_quiet(parity):
    _, _, err = parity(2, "--functions", "and,or", "--generations", 2, "--quiet")
    assert "Warning: Wrong on 1 of 4 cases" in err


def test_a_checkpoint_resumes_on_islands(parity, tmp_path):
    command = 6, "--preset", "koza", "--population", 200, "--islands", 2, "--seed", 0
    saved = "--checkpoint", tmp_path / "run"
    parity(*command, *saved, "--generations", 5)
    unbroken = parity(*command, "--generations", 12)
    assert parity(*command, *saved, "--generations", 12)[:2] == unbroken[:2]
    assert "doesn't match" in parity(5, *command[1:], *saved)[2]


def test_ctrl_c_prints_the_best_so_far(parity, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(memetic.MemeticSteps, "select", interrupt)
    code, out, err = parity(3, "--seed", 0)
    assert (code, out[0]) == (130, "(")
    assert "Right on all 8 cases" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([0], "from 1 to 22"),
        ([40], "from 1 to 22"),
        ([3, "--functions", "AND,MAYBE"], "no gate 'MAYBE'"),
        ([3, "--picture", "tree.gif"], "must end in"),
        ([3, "--picture", "no-such-folder/tree.svg"], "no folder"),
    ],
)
def test_bad_input_gets_one_line(parity, arguments, message):
    code, out, err = parity(*arguments)
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert message in err
