"""The objective, racing and rounding, each against an oracle or a worked example."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import mean_gamma_deviance, mean_poisson_deviance

from evosearch.control.budget import Clock
from gp import SymbolicRegressor, primitive_set
from gp.formulas.data.features import Feature
from gp.formulas.data.rescaling import Rescaling
from gp.formulas.expression.conventions import Conventions
from gp.formulas.expression.parsing import parse
from gp.formulas.expression.tree import to_population
from gp.formulas.finishing.polishing import Polisher
from gp.formulas.finishing.rounding import MOST_MOVE, rounded
from gp.formulas.objective.complexity import Complexity, constants_nats
from gp.formulas.objective.constraints import Bounded, Constraint
from gp.formulas.objective.criterion import Criterion
from gp.formulas.objective.losses import SquaredError
from gp.formulas.objective.noise import NOISE_MODELS
from gp.formulas.objective.strays import find_strays
from gp.formulas.search.run import FormulaSearch
from gp.formulas.search.settings import Settings
from gp.formulas.search.state import Records
from gp.language import Language
from gp.numeric.primitives import BUILT_IN

FUNCTIONS = [
    BUILT_IN[name]
    for name in ("add", "sub", "mul", "div", "pow", "square", "sqrt", "exp", "sin", "cos")
]
LANGUAGE = Language(primitive_set(FUNCTIONS, 1))
x = np.random.default_rng(0).uniform(1, 9, 400)


def read(text):
    return parse(text, [Feature(0)], ["x"], BUILT_IN)


@pytest.mark.parametrize(
    "name, oracle", [("counts", mean_poisson_deviance), ("relative", mean_gamma_deviance)]
)
def test_deviances_are_scikit_learns(name, oracle, rng):
    y = rng.poisson(3 * x) + (name == "relative") * 1.0
    deviance = NOISE_MODELS[name].deviance(y, 3 * x, SquaredError())
    assert deviance.mean() == pytest.approx(oracle(y, 3 * x))


def test_misfits_differ_as_the_noise_models_log_likelihoods_do(sample_of, rng):
    y = 1.0 * rng.poisson(mean := 41.5 * x)
    sample, models = sample_of(x, y), list(NOISE_MODELS.values())
    likelihood = Polisher(LANGUAGE, sample, Rescaling.of(sample), 30, models, False).likelihood
    even, relative, _ = fits = [likelihood.assess(read("40.1*x"), model) for model in models]
    shape, mean = 1 / relative.dispersion, relative.fitted
    normal = stats.norm.logpdf(y, even.fitted, even.dispersion**0.5).sum()
    gamma = stats.gamma.logpdf(y, shape, scale=mean / shape).sum()
    assert relative.misfit - models[1].nats - even.misfit == pytest.approx(normal - gamma, abs=1)
    assert min(fits, key=lambda fit: fit.score).noise.name == "counts"


@pytest.mark.parametrize(
    "plain, odd",
    [
        ("2.1*exp(0.3*(x + 1.1)**2)", "2.1*sin(0.3*sin(x + 1.1))"),
        ("2.1*x/(x + 3.1)", "2.1*cos(3.1/x)"),
        ("2.1*x**0.7", "2.1*x**x"),
        ("cos(2.1*x)*x**1.3", "cos(2.1*x**1.3)*x"),
    ],
)
def test_the_prior_prefers_the_forms_of_science(plain, odd):
    cheap, dear = Complexity(LANGUAGE).of_formulas([read(plain), read(odd)])
    assert 0 < cheap < dear - 1


def test_a_constant_costs_the_digits_that_it_needs():
    rough, precise = (constants_nats(np.array([5.0]), np.array([[s**-2]]), 0) for s in (0.1, 0.001))
    assert precise - rough == pytest.approx(np.log(100), abs=1e-3)
    # Two constants that do one job need one job's digits.
    twins = constants_nats(np.array([5.0, 5.0]), np.full((2, 2), 1e6), 0)
    assert twins == pytest.approx(precise, abs=1)


@given(st.floats(1e-3, 1e3), st.floats(0, 50), st.booleans())
def test_a_penalised_loss_is_longer_by_its_penalty(loss, nats, relative):
    criterion = Criterion(30.0, 1e-9, relative)
    longer = criterion.length(criterion.penalised(loss, nats))
    assert longer - criterion.length(loss) == pytest.approx(nats, abs=1e-6)


def test_normal_noise_has_no_strays_and_a_slip_is_one(rng):
    squares = rng.normal(size=(500, 12)) ** 2
    assert sum(find_strays(row, 0, 0, 1).any() for row in squares) <= 3
    assert np.flatnonzero(find_strays(np.append(squares[0], 400), 0, 0, 1)).tolist() == [12]


@given(st.integers(0, 1000), st.integers(1, 6))
def test_rounding_keeps_within_its_allowance_however_correlated_the_constants(seed, count):
    rng = np.random.default_rng(seed)
    factor = np.linalg.qr(np.vander(rng.uniform(1, 2, 20), count) * 1e3, "r")
    values = rng.normal(size=count) * 100

    def harm(moved):
        return np.sum((factor @ (moved - values)) ** 2)

    moved = rounded(values, factor, [False] * count, harm)
    errors = np.linalg.norm(np.linalg.inv(factor), axis=1)
    assert (abs(moved - values) <= MOST_MOVE * errors).all()
    assert max(len(repr(value)) for value in moved.tolist()) < 12


def test_a_worked_rounding():
    assert rounded(np.array([12.3456]), np.array([[1 / 0.2]]), [True], lambda _: 0) == [12.3]
    assert rounded(np.array([1.004]), np.array([[1 / 0.2]]), [True], lambda _: 0) == [1.004]


@pytest.mark.parametrize(
    "found",
    [
        "3.1*0.919**x",
        "1/(0.31/x + 0.081)",
        "3.1*(0.34 - x)**2 + 0.67",
        "-2.4*cos(9.1*(x + 4.7303))",
        "2.2*exp(1.31*x - 0.13*x**2)",
        "19.4/(0.0238 + exp(-0.37*x))",
        "2.9/(x**-2.27 + 0.034) + 4.9",
        "936*(exp(-0.21*x) + 0.042)",
        "-4.91*(exp(-4.54*x) - 1)",
        "2.6*x - sqrt(x)*(-19.7*sin(x) - 13.3)",
    ],
)
def test_conventions_keep_the_value(found):
    usual = Conventions(BUILT_IN, x.min(keepdims=True), x.max(keepdims=True)).respell(read(found))
    assert usual != read(found)
    np.testing.assert_allclose(usual.evaluate(lambda _: x), read(found).evaluate(lambda _: x), 1e-9)


def search_of(sample, **settings):
    usual = {"functions": FUNCTIONS, "max_size": 20, "max_depth": 9, "population_size": 200}
    usual |= {"generations": 6, "fit_constants": True, "engine": "auto", "n_islands": 1}
    usual |= {"n_jobs": 1, "scheduler": None, "verbose": 0, "n_outputs": 1}
    noise = {"noise_models": [NOISE_MODELS["even"]], "allows_strays": False}
    return FormulaSearch(sample, Settings(**usual | settings), **noise, seeds=[], written=[])


def test_a_race_drops_laggards_and_twins_but_not_a_better_child(sample_of, rng):
    scorer = search_of(sample_of(x, x**2.5 + rng.normal(size=400)))._main_search([]).scorer
    records, clock = Records({}), Clock()

    def scored(*texts):
        return scorer.evaluate(to_population(list(map(read, texts)), LANGUAGE), records, clock)

    scorer.fit_constants = False
    survivors = scored(*(f"x**{power:.3f}" for power in np.linspace(2.6, 3.1, 16)))
    scorer.set_cutoffs(survivors.members, records, clock)
    better, laggard, twin = scored("x**2.51", "x**9", "x**2.6").fitness
    assert better < survivors.fitness.min()
    assert laggard == twin == np.inf


def test_a_new_constraint_is_one_class_that_the_search_and_finishing_obey(sample_of, rng):
    class NoPowers(Constraint):
        def nats(self, formula, sample):
            return np.inf if any(node.name in ("pow", "sqrt") for node in formula.walk()) else 0.0

    search = search_of(
        sample_of(x, x**2.5 + rng.normal(size=400)), constraints=[Bounded(), NoPowers()]
    )
    search.run(Clock(), 0, None, None, None)
    found = [one.formula for one in search.finisher.answer.formulas]
    assert found[0].inputs() == [0]
    assert not any(NoPowers().nats(formula, None) for formula in found)


def test_copies_and_scaled_weights_change_nothing(rng):
    X, y = x[:40, None], 3 * np.log(x[:40]) + rng.normal(0, 0.3, 40)
    model = SymbolicRegressor(generations=4, random_state=0)
    expected = model.fit(X, y).export_text(), model.covariance_
    for arguments in [(np.tile(X, (4, 1)), np.tile(y, 4)), (X, y, 1024)]:
        assert model.fit(*arguments).export_text() == expected[0]
        np.testing.assert_allclose(model.covariance_, expected[1], rtol=1e-6)


def test_a_formula_that_finishing_rewrites_still_pays_for_its_constants(
    sample_of, rng, monkeypatch
):
    rewritten = read("exp(-0.37*x)*3.1")
    monkeypatch.setattr("gp.formulas.finishing.finisher.capped", lambda *_: rewritten)
    search = search_of(sample_of(x, 3.1 * np.exp(-0.37 * x) + rng.normal(0, 0.01, 400)))
    fit = search.polisher.likelihood.assess(read("3.1*exp(-0.37*x)"), NOISE_MODELS["even"])
    admitted = search.finisher._admitted(fit)
    assert admitted.formula == rewritten
    assert admitted.constants == pytest.approx(fit.constants)
