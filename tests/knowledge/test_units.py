import numpy as np
import pandas as pd
import pint
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from gp import SymbolicRegressor

QUICK = {"generations": 8, "population_size": 300, "random_state": 0}
MECHANICS = {"units": {"m": "kg", "h": "m", "v": "m/s"}, "target_units": "J"}
PINT = pint.get_application_registry()


def table(*names, rows=60, seed=0):
    return pd.DataFrame(
        np.random.default_rng(seed).uniform(1, 5, (rows, len(names))), columns=names
    )


def noisy(y, share=0.01):
    return np.asarray(y) * np.random.default_rng(1).normal(1, share, len(y))


def units_of(model):
    return {row.name: PINT.Unit(row.units) for row in model.constants_.itertuples()}


def applied(function, *arguments):
    """Pint compares exponents exactly, so fitted ones are rounded before it has to."""

    def rounded(quantity):
        powers = quantity.to_base_units().unit_items()
        return PINT.Quantity(0.5, "*".join(["1", *(f"{u}**{round(p, 3)}" for u, p in powers)])[2:])

    is_product = function.name in ("mul", "div", "pow", "square", "sqrt")
    return function.apply(*(arguments if is_product else map(rounded, arguments)))


def test_a_law_is_found_from_its_dimensionless_groups():
    X = table("L", "g", "m", "angle", rows=20)
    y = 2 * np.pi * np.sqrt(X["L"] / X["g"]) * (1 + X["angle"] ** 2 / 16)
    units = {"L": "m", "g": "m/s^2", "m": "kg"}
    model = SymbolicRegressor(units=units, target_units="s", **QUICK).fit(X, y.to_numpy())
    far = 3 * X
    truth = 2 * np.pi * np.sqrt(far["L"] / far["g"]) * (1 + far["angle"] ** 2 / 16)
    assert model.predict(far) == pytest.approx(truth.to_numpy(), rel=1e-9)


@settings(max_examples=2, phases=[Phase.generate], deadline=None, derandomize=True)
@given(st.integers(0, 999))
def test_pint_finds_every_entry_on_the_front_consistent(seed):
    X = table("m", "h", "v", seed=seed)
    y = noisy(9.81 * X["m"] * X["h"] + 20 * np.sin(X["v"]) + 30)
    model = SymbolicRegressor(**MECHANICS, **QUICK).fit(X, y)
    inputs = [PINT.Quantity(2.0, MECHANICS["units"][name]) for name in X]
    assert model.score(X, y) > 0.9
    for entry in model.pareto_front_:
        (formula,), (estimate,) = entry.formulas, entry.estimates
        units = iter(
            dict(zip(estimate.places, estimate.units, strict=True)).get(at, "")
            for at in formula.constants()
        )
        value = formula.fold(
            lambda x, units=units: PINT.Quantity(x, next(units)),
            inputs.__getitem__,
            applied,
        )
        powers = (value.units / PINT.Unit("J")).dimensionality.values()
        assert list(powers) == pytest.approx([0] * len(powers), abs=1e-3)


def test_mixed_units_from_the_header_are_converted_and_shown():
    X = table("road (km)", "drive [m]", "time (h)")
    y = ((X.iloc[:, 0] + X.iloc[:, 1] / 1000) / X.iloc[:, 2]).rename("speed (km/h)")
    model = SymbolicRegressor(units="header", **QUICK).fit(X, y)
    assert model.predict(X) == pytest.approx(y.to_numpy(), rel=1e-12)
    assert "0.001*`drive [m]`" in model.export_text()


def test_celsius_is_made_absolute_and_a_fixed_constant_is_converted():
    X = pd.DataFrame({"T": np.linspace(10, 90, 30)})
    y = noisy(4e6 * np.exp(-52 / (8.314e-3 * (X["T"] + 273.15))))
    units = {"T": "°C", "R": "kJ/(mol K)"}
    model = SymbolicRegressor(
        template="A*exp(-E/(R*T))", fixed={"R": 8.314e-3}, units=units, target_units="1/min"
    ).fit(X, y)
    model = SymbolicRegressor.from_dict(model.to_dict())
    assert "T + 273.15" in model.export_text()
    A, E = (PINT.Quantity(row.value, row.units) for row in model.constants_.itertuples())
    assert (A.m_as("1/min"), E.m_as("kJ/mol")) == pytest.approx((4e6, 52), rel=0.05)
    assert (model.predict(X, return_std=True)[1] < 0.01 * y).all()


def test_a_template_with_a_part_gives_each_constant_its_units():
    X = table("m", "h", "v")
    y = noisy(9.81 * X["m"] * X["h"] + 0.37 * X["m"] * X["v"] ** 2)
    model = SymbolicRegressor(template="g*m*h + m*f(v)", **MECHANICS, **QUICK).fit(X, y)
    assert units_of(model) == {"g": PINT.Unit("m/s^2"), "c1": PINT.Unit("")}


def test_a_missing_dimension_is_named_and_a_constant_carries_it():
    X = table("L")
    with pytest.warns(UserWarning, match="for want of time"):
        model = SymbolicRegressor(units={"L": "m"}, target_units="s", positive=True, **QUICK).fit(
            X, noisy(2 * np.sqrt(X["L"]))
        )
    assert units_of(model) == {"c1": PINT.Unit("s/m**0.5")}
    assert model.constants_["standard_error"][0] > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"units": {"m": "kgg"}}, "Can't read the units 'kgg'"),
        ({"units": {"m": "kg/("}}, "Can't read the units"),
        ({"units": {"m": "m**9**9**9"}}, "Can't read the units"),
        ({"units": {"m": "dB"}}, "logarithmic"),
        ({"units": {"M": "kg"}}, "Did you mean .m."),
        ({"units": ["kg"]}, "must be a dict"),
        ({"units": "header"}, "must be a dict"),
        ({"units": None}, "must be a dict"),
        ({"target_units": None}, "give target_units"),
        ({"target_units": "degC", "positive": True}, "arbitrary"),
        ({"template": "a*(m + h)"}, "can't have the target's units"),
        ({"template": "g*m*h", "fixed": {"g": 9.81}}, "both fixed and units"),
        ({"constants_by": "m"}, "combined with units"),
    ],
)
def test_bad_units_get_a_clear_error(options, message):
    X = table("m", "h", "v")
    with pytest.raises(ValueError, match=message):
        SymbolicRegressor(**MECHANICS | options).fit(X, X["m"])
