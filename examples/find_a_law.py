"""Rediscover how a moving body's mass grows, from a table with noise and an idle column."""

from pathlib import Path

import numpy as np
import pandas as pd

from evosearch.drawing import render
from gp import SymbolicRegressor

rng = np.random.default_rng(0)
table = pd.DataFrame(
    {
        "rest_mass": rng.uniform(1, 5, 500),
        "speed": rng.uniform(0.5, 2.7, 500),
        "c": rng.uniform(3, 4, 500),
        "temperature": rng.uniform(250, 300, 500),
    }
)
mass = table.eval("rest_mass / sqrt(1 - speed**2 / c**2)") + rng.normal(0, 0.001, 500)

model = SymbolicRegressor(random_state=0).fit(table, mass.rename("mass"))
for entry in model.pareto_front_:
    print(f"{entry.size:3} nodes  error {entry.error:.2e}  {entry}")
print("Chosen:", model.export_text())
print(model.latex())
Path("mass.svg").write_bytes(render(model.to_graphviz()))
