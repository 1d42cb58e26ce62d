"""Checkpoints of release 0.1.0, whose evidence, orders and objective all differed from today's."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evosearch.persistence import checkpoint_file
from gabil import GabilClassifier

CALLS = {
    "copies": ({}, None),
    "weights": ({"class_weight": "balanced"}, np.linspace(0.5, 3, 600)),
    "counts": ({"class_weight": {True: 3}, "max_conditions": 9}, 1 + np.arange(600) % 9),
}


def fit(name, checkpoint, generations):
    rows = np.arange(600) % 400
    grade = pd.Categorical.from_codes(rows * 7 % 5, list("edcba"), ordered=True)
    X = pd.DataFrame({"size": rows * 37 % 101 / 10, "grade": grade})
    y = (X["size"] > 4) & (X["grade"] > "d") ^ (rows % 11 == 0)
    settings, weights = CALLS[name]
    model = GabilClassifier(random_state=0, generations=generations, checkpoint=checkpoint)
    return model.set_params(**settings).fit(X, y, weights), X, y


@pytest.mark.parametrize("name", CALLS)
def test_a_checkpoint_resumes_under_the_same_call(name, tmp_path):
    """These files, of 3 generations, must never be regenerated."""
    frozen = Path(__file__).with_name("version_1") / f"{name}.checkpoint"
    before = checkpoint_file.read(frozen)[1]["log/values/best"].tolist()
    path = shutil.copy(frozen, tmp_path / "run")
    for generations in (5, 7):
        model, X, y = fit(name, path, generations)
        best = model.logbook_.select("best")
        assert len(best) == generations and best[:3] == before and best[-1] <= before[-1]
        assert model.score(X, y) > 0.9
