"""The right curve from a few noisy points, with default settings but for a shorter search."""

import re

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.integrate import solve_ivp

from gp import SymbolicRegressor

NUMBER = re.compile(r"(?<![\w.])[\d.]+(e[+-]\d+)?")


def fit(y, sample_weight=None, sigma=None, settings=None, **columns):
    model = SymbolicRegressor(**{"random_state": 0, "generations": 20} | (settings or {}))
    return model.fit(pd.DataFrame(columns), y, sample_weight, sigma)


def form(model):
    """The text with each fitted constant as #."""
    fitted = set(abs(model.constants_["shown"]))
    return NUMBER.sub(
        lambda found: "#" if float(found[0]) in fitted else found[0], model.export_text()
    )


def values(model):
    return model.constants_["value"].to_numpy()


@pytest.mark.parametrize("given", ["nothing", "weights", "sigma"])
def test_arrhenius_from_twelve_points(given, rng):
    T = np.linspace(290, 370, 12)
    sigma = 0.04 * (k := 2.4e7 * np.exp(-6500 / T))
    errors = {"nothing": (), "weights": (sigma**-2,), "sigma": (None, sigma)}[given]
    model = fit(rng.normal(k, sigma), *errors, T=T)
    assert form(model) == "#*exp(-#/T)"
    assert model.noise_ == {"nothing": "relative", "weights": "even", "sigma": "sigma"}[given]
    assert values(model)[1] == pytest.approx(-6500, rel=0.03)


@pytest.mark.parametrize("draw", range(4))
def test_michaelis_menten_with_weights(draw):
    S = np.geomspace(0.2, 40, 12)
    sigma = 0.1 + 0.03 * (rate := 12.3 * S / (3.7 + S))
    model = fit(np.random.default_rng(draw).normal(rate, sigma), sigma**-2, S=S)
    assert form(model) == "#*S/(# + S)"
    np.testing.assert_allclose(values(model), [12.3, 3.7], rtol=0.15)


def test_a_clean_peak_far_from_zero(rng):
    x = np.concatenate(
        [np.linspace(400, 435, 8), np.linspace(437, 465, 20), np.linspace(470, 500, 7)]
    )
    model = fit(0.38 * np.exp(-(((x - 451.5) / 5.8) ** 2)) + rng.normal(0, 0.005, 35), x=x)
    assert form(model) == "#*exp(-((x - #)/#)**2)"


@pytest.mark.parametrize(
    "x, y",
    [
        ([1, 2, 3, 5, 7, 10], [104, 146, 158, 194, 211, 222]),
        ([-1000, 0, 1, 2, 3, 4, 5, 6], np.log([0.39, 0.72, 1, 1.52, 2.77, 5.2, 9.58, 19.2])),
    ],
    ids=["oxygen demand", "planets' distances"],
)
def test_a_plain_pattern_in_a_handful_of_rows_is_no_constant(x, y):
    assert fit(y, x=x).score(pd.DataFrame({"x": x}), y) > 0.95


def test_a_yearly_cycle_in_heavy_noise(rng):
    month = np.arange(1.0, 169)
    model = fit(10.5 + 3 * np.cos(month * np.pi / 6 + 0.4) + rng.normal(0, 2.7, 168), month=month)
    assert np.isclose(values(model), np.pi / 6, rtol=0.01).any()


def test_a_product_over_decades_with_relative_noise(rng):
    n, T, V = np.exp(rng.uniform(0, 5, (3, 30)))
    model = fit(8.314 * n * T / V * rng.normal(1, 0.1, 30), n=n, T=T, V=V)
    assert (form(model), model.noise_) == ("#*n*T/V", "relative")


def test_lennard_jones(rng):
    def law(x):
        return 0.96 * ((3.4 / x) ** 12 - (3.4 / x) ** 6)

    x, far = rng.uniform(3.2, 8, 60), np.linspace(3.2, 9, 50)
    noise = 0.01 * law(x).std()
    model = fit(rng.normal(law(x), noise), x=x)
    assert abs(model.predict(pd.DataFrame({"x": far})) - law(far)).mean() < noise


@pytest.mark.parametrize("draw", range(3))
def test_a_power_law_over_six_decades(draw):
    rng = np.random.default_rng(draw)
    M = 10 ** rng.uniform(-2, 4, 60)
    model = fit(3.4 * M**0.75 * rng.normal(1, 0.2, 60), M=M)
    low, high = model.predict(pd.DataFrame({"M": [0.1, 1e4]}))
    assert np.log(high / low) / np.log(1e5) == pytest.approx(0.75, abs=0.02)
    assert (model.noise_, model.size_ <= 7) == ("relative", True)


def test_an_exact_product_of_exponentials_is_right_on_its_smallest_rows(rng):
    X = pd.DataFrame(rng.integers(1, 11, (1000, 4)), columns=list("abcd"))
    y = 2.0**X.a * 3.0**X.b * 5.0**X.c * 7.0**X.d
    np.testing.assert_allclose(fit(y, **X).predict(X), y, rtol=1e-9)


def test_counts_keep_their_background(rng):
    t = np.linspace(0, 100, 80)
    model = fit(rng.poisson(2000 * np.exp(-t / 12) + 5), t=t)
    assert (form(model), model.noise_) == ("#*exp(-t/#) + #", "counts")
    np.testing.assert_allclose(values(model), [2000, 12, 5], rtol=0.3)


@pytest.mark.parametrize(
    "rates, which, terms",
    [
        (lambda x, v: [v, 1.5 * (1 - x**2) * v - x], 1, {"v", "v*x**2", "x"}),
        (lambda x, v: [1.1 * x - 0.4 * x * v, 0.1 * x * v - 0.4 * v], 0, {"x", "v*x"}),
    ],
    ids=["Van der Pol", "Lotka-Volterra"],
)
def test_rates_from_differences_stop_at_the_law(rates, which, terms):
    t = np.linspace(0, 20, 1000)
    x, v = states = solve_ivp(
        lambda _, s: rates(*s), (0, 20), [2, 1], t_eval=t, rtol=1e-11, atol=1e-12
    ).y
    model = fit(np.gradient(states[which], t), x=x, v=v, settings={"generations": 60})
    assert set(map(str, sympy.expand(model.sympy()).as_coefficients_dict())) == terms


def test_keplers_third_law_from_rounded_distances():
    a = [0.389, 0.724, 1.0, 1.524, 5.2, 9.51]
    model = fit([87.77, 224.7, 365.25, 686.95, 4332.62, 10759.2], a=a)
    assert form(model) == "#*a**1.5"


def test_an_exponent_that_is_not_whole_stays_so(rng):
    c = np.geomspace(0.3, 60, 36)
    model = fit(88 / (1 + (4.4 / c) ** 2.24) + rng.normal(0, 1.2, 36), c=c)
    assert form(model) == "#/(1 + (#/c)**#)"
    table = model.constants_
    assert (abs(table["shown"] - table["value"]) <= table["standard_error"] / 2).all()


@pytest.mark.parametrize(
    "x, y, start, expected",
    [
        (
            [9, 14, 21, 28, 42, 57, 63, 70, 79],
            [8.5, 11.2, 18.1, 22.9, 39.8, 55.7, 61.2, 65.1, 66.9],
            "72.5/(1 + exp(2.6 - 0.067*x))",
            "#/(1 + exp(# - #*x))",
        ),
        (
            [1, 2, 3, 5, 7, 10],
            [107, 150, 151, 190, 214, 223],
            "200*(1 - exp(-0.5*x))",
            "#*(1 - exp(-#*x))",
        ),
    ],
    ids=["logistic", "saturation"],
)
def test_a_starting_formula_is_refitted_as_written_and_wins(x, y, start, expected):
    assert form(fit(y, x=x, settings={"initial_formulas": start})) == expected


def test_a_starting_formula_that_loses_stays_on_the_front(rng):
    x = np.linspace(1, 5, 30)
    model = fit(
        3.1 * x**2 + rng.normal(0, 0.5, 30), x=x, settings={"initial_formulas": "2*log(x) + 3"}
    )
    (own,) = (entry for entry in model.pareto_front_ if "log(x) " in entry.text and entry.size == 6)
    assert form(model) == "#*x**2"
    assert own.relative_likelihood < 1e-9


@pytest.mark.parametrize(
    "peaks", [[(5.2, 3.1, 0.6), (3.0, 6.4, 0.9)], [(6.0, 4.2, 0.12)]], ids=["two", "narrow"]
)
def test_peaks_on_a_baseline(peaks, rng):
    x = np.linspace(0, 10, 200)
    y = 1 + sum(height * np.exp(-(((x - at) / width) ** 2)) for height, at, width in peaks)
    model = fit(rng.normal(y, 0.08), x=x)
    assert form(model) == "#*exp(-((x - #)/#)**2) + " * len(peaks) + "#"
    assert not len(model.strays_)


@pytest.mark.parametrize("n_rows, outages", [(100_000, 10), (1_000_000, 40)])
def test_rows_that_a_sample_would_miss_join_it(n_rows, outages, rng):
    a, b = rng.uniform(0, 10, (2, n_rows))
    outage = 1.0 * (rng.permutation(n_rows) < outages)
    y = 2 * a + b + 5000 * outage + rng.normal(0, 1, n_rows)
    model = fit(y, a=a, b=b, outage=outage, settings={"generations": 8, "population_size": 300})
    assert model.score(pd.DataFrame({"a": a, "b": b, "outage": outage}), y) > 0.999


def test_the_sample_follows_the_weights(rng):
    X = pd.DataFrame(rng.uniform(0, 10, (200_000, 3)), columns=list("abc"))
    heavy = np.arange(len(X)) < 20
    y = 2 * X.a + np.where(heavy, 3 * X.b, X.c) + rng.normal(0, 0.3, len(X))
    weights = np.where(heavy, 0.99 / 20, 0.01 / len(X))
    model = fit(y, weights, settings={"generations": 8, "population_size": 300}, **X)
    assert model.score(X, y, weights) > 0.95


def test_a_taylor_series_is_not_exact(rng):
    m, c = rng.uniform(1, 5, (2, 500))
    v = c * rng.uniform(0.001, 1 / 30, 500)
    model = fit(m * v / np.sqrt(1 - v**2 / c**2), m=m, v=v, c=c, settings={"generations": 100})
    assert model.export_text() == "m*v/sqrt(1 - (v/c)**2)"


@pytest.mark.parametrize(
    "law",
    [
        "3*x**2 - 2*x + 1",
        "sin(20*pi*x)",
        "5.5*exp(-x/12.5)",
        "cos(3*pi*x + 0.6)",
        "12.5*x/(3.75 + x)",
    ],
)
def test_an_exact_law_reads_as_in_a_textbook(law, rng):
    x = rng.uniform(0.1, 3, 300)
    assert fit(sympy.lambdify("x", law)(x), x=x).export_text() == law


@pytest.mark.parametrize("factor", [1.5, 100, -1])
def test_stray_rows_are_set_aside_and_named(factor, rng):
    t = np.linspace(0, 70, 30)
    y = 21.5 + 68 * np.exp(-t / 29) + rng.normal(0, 0.4, 30)
    y[[4, 17]] *= factor
    model = fit(y, t=t)
    assert (form(model), model.strays_.tolist()) == ("#*exp(-t/#) + #", [4, 17])


def test_a_noise_model_that_is_asked_for_keeps_every_row(rng):
    x = np.linspace(1, 9, 30)
    y = np.append(2.3 * x[:-1] + rng.normal(0, 0.2, 29), 25)
    model = fit(y, x=x, settings={"noise": "relative"})
    assert (model.noise_, len(model.strays_)) == ("relative", 0)


@pytest.mark.parametrize("noise", ["normal", "lognormal", "standard_cauchy"])
def test_pure_noise_is_nearly_always_a_constant(noise):
    sizes = []
    for draw, n_rows in enumerate([8, 8, 12, 20, 50, 200, 1000]):
        rng = np.random.default_rng(draw)
        x, z = rng.uniform(1, 5, (2, n_rows))
        sizes.append(
            fit(getattr(rng, noise)(size=n_rows), x=x, z=z, settings={"generations": 10}).size_
        )
    assert sizes.count(1) >= 6


def test_the_front_and_the_logbook_give_plain_figures(rng):
    x = np.linspace(1, 9, 30)
    y, sigma = rng.normal(2.3 * x**2, 0.1 * x), 0.1 * x
    model, X = fit(y, sigma=sigma, x=x), pd.DataFrame({"x": x})
    best = model.pareto_front_[model.chosen_]
    assert best.relative_likelihood == 1 > model.pareto_front_[0].relative_likelihood
    assert model.logbook_[-1]["loss"] == pytest.approx(best.error, rel=0.3)
    for entry in model.pareto_front_[1:]:
        assert entry.deviance == pytest.approx(
            np.sum(((model.use(entry).predict(X) - y) / sigma) ** 2)
        )


def test_a_column_of_extreme_size_is_respelled_without_overflow(rng):
    x = rng.uniform(1, 5, 40)
    y = x**2 + rng.normal(0, 0.1, 40)
    assert fit(y, x=x * 1e200).score(pd.DataFrame({"x": x * 1e200}), y) > 0.99


def test_a_noise_model_that_no_formula_can_meet_gives_a_constant(rng):
    assert fit(rng.normal(size=40), x=rng.random(40), settings={"noise": "relative"}).size_ == 1
