"""The tutorial's commands run, and its story holds."""

import re
import runpy
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[2]


def test_the_tutorial(run, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "datasets", tmp_path / "datasets")
    monkeypatch.chdir(tmp_path)
    said = {}
    page = (ROOT / "docs/tutorial.md").read_text("utf-8")
    for kind, block in re.findall(r"^```(sh|text \S+)\n(.*?)^```", page, re.M | re.S):
        if kind != "sh":
            Path(kind.split()[1]).write_text(block, "utf-8")
            continue
        for line in block.replace("\\\n", "").splitlines():
            _, command, *arguments = shlex.split(line)
            code, text, remarks = run(
                command, *arguments, *["--generations", 2] * (command == "compare")
            )
            assert code == 0, remarks
            said.setdefault(command, []).append(text + remarks)

    assert "'collection_fee' may give the target away" in said["fit"][0]
    assert all(name in said["fit"][1] for name in ("points for yes", "if income", "if home"))
    renamed, mended = said["score"]
    assert re.search("the new category 'tenant' +324 rows", renamed)
    assert "new category" not in mended
    recalls = [float(re.search(r"recall ([\d.]+)", text)[1]) for text in (renamed, mended)]
    assert recalls[1] > recalls[0] + 10

    Path("shouted.csv").write_text(
        "income,debt_ratio,late_payments,home\n1,0,0,RENT\n1,0,0,TENANT\n"
    )
    points = run("predict", "signed.json", "shouted.csv", "--explain").table.filter(like="home")
    assert points.to_numpy().tolist() == [[15], [15]]

    later = pd.read_csv("datasets/loans-later.csv")
    decided = pd.read_csv("decisions.csv")["prediction"].tolist()
    assert list(runpy.run_path("card.py")["predict"](later)) == decided
    with closing(sqlite3.connect(":memory:")) as database:
        later.to_sql("loans", database)
        found = database.execute(f"SELECT {Path('card.sql').read_text('utf-8')} FROM loans")
        assert [label for (label,) in found] == decided
