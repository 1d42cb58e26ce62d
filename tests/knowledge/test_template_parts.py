import numpy as np
import pandas as pd
import pytest

from gp import SymbolicRegressor
from gp.formulas.search.run import FormulaSearch

QUICK = {"generations": 10, "population_size": 300, "random_state": 0}


@pytest.fixture
def X():
    return pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (120, 3)), columns=["m", "h", "v"])


@pytest.fixture
def energy(X):
    return (9.81 * X["m"] * X["h"] + X["m"] * X["v"] ** 2 / 2).to_numpy()


def noisy(y, share):
    return y * np.random.default_rng(1).normal(1, share, len(y))


def test_an_exact_part_is_found_with_the_named_constant(X, energy):
    model = SymbolicRegressor(template="g*m*h + m*f(v)", **QUICK).fit(X, energy)
    assert model.export_text() == "9.81*m*h + m*0.5*v**2"
    assert model.constants_["name"][0] == "g"


def test_a_part_is_found_through_noise_and_keeps_to_its_columns(X, energy):
    model = SymbolicRegressor(template="g*m*h + m*f(v)", **QUICK).fit(X, noisy(energy, 0.02))
    g = model.constants_.iloc[0]
    assert model.noise_ == "relative"
    assert abs(g["value"] - 9.81) < 3 * g["standard_error"] < 0.2
    assert model.score(X, energy) > 0.9999
    for entry in model.pareto_front_:
        assert (entry.text.count("m*"), entry.text.count("*h")) == (2, 1)


def test_two_parts_and_one_inside_a_function(X):
    y = (np.sqrt(X["m"]) * np.exp(-3 / X["v"]) + 0.7 * X["h"]).to_numpy()
    model = SymbolicRegressor(template="f(m)*exp(g(v)) + k*h", **QUICK).fit(X, y)
    far = 3 * X
    truth = np.sqrt(far["m"]) * np.exp(-3 / far["v"]) + 0.7 * far["h"]
    assert model.predict(far) == pytest.approx(truth.to_numpy(), rel=1e-8)


def test_a_part_does_not_repeat_the_templates_constants(X):
    y = noisy(4 + 2.5 * np.log(X["v"].to_numpy()), 0.002)
    model = SymbolicRegressor(template="a + b*f(v)", **QUICK).fit(X, y)
    assert model.constants_["name"].tolist() == ["a", "b"]
    assert model.constants_["value"].tolist() == pytest.approx([4, 2.5], rel=0.01)


def test_the_same_call_resumes_from_a_checkpoint(X, energy, tmp_path):
    options = {"template": "g*m*h + m*f(v)", "checkpoint": tmp_path / "run", **QUICK}
    options["random_state"] = None
    texts = {SymbolicRegressor(**options).fit(X, energy).export_text() for _ in range(2)}
    assert len(texts) == 1
    assert (tmp_path / "run").exists()


def test_an_interrupt_leaves_a_formula_of_the_templates_form(X, energy, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(FormulaSearch, "run", interrupt)
    model = SymbolicRegressor(template="g*m*h + m*f(v)", **QUICK)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, energy)
    assert "*m*h + m*" in model.export_text()


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("a*sqr(v)", "did you mean sqrt"),
        ("a(1 + v)", r"write \*"),
        ("m(v)", r"write \*"),
        ("f(v) + f(h)", "the same ones"),
        ("f*f(v)", "both a constant and a part"),
        ("f(vv)", "no column vv"),
        ("f()", "some columns"),
        ("m + 0*f(v)", "no effect"),
    ],
)
def test_bad_parts_get_a_clear_error(X, energy, template, message):
    with pytest.raises(ValueError, match=message):
        SymbolicRegressor(template=template, **QUICK).fit(X, energy)
