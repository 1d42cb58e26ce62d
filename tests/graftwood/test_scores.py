"""Scores against scikit-learn's, and numbers as they are shown."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from gp import SymbolicRegressor
from graftwood.numerals import percent, plain, typeset, with_error
from graftwood.validation.examples import Examples
from graftwood.validation.outcomes import Outcomes
from graftwood.validation.scores import scores


def classified(y, chances, weights=None, focus=None):
    rows, chances = Examples.of(np.zeros((len(y), 1)), y, weights), pd.DataFrame(chances)
    return Outcomes(rows, chances.to_numpy().argmax(axis=1), chances, focus)


@given(st.integers(0, 1000), st.sampled_from([2, 4]))
def test_class_scores_are_scikit_learns(seed, n_classes):
    rng = np.random.default_rng(seed)
    y, weights = np.arange(60) % n_classes, rng.uniform(0, 2, 60)
    chances = rng.dirichlet(np.ones(n_classes), 9)[rng.integers(0, 9, 60)]  # With ties
    two, predicted = n_classes == 2, chances.argmax(axis=1)
    found = scores(classified(y, chances, weights, 1 if two else None))
    weighted = {"sample_weight": weights}
    averaged = weighted | {
        "average": "binary" if two else "macro",
        "zero_division": np.nan if two else 0,
    }
    expected = {
        "accuracy": metrics.accuracy_score(y, predicted, **weighted),
        "AUC": metrics.roc_auc_score(
            y, chances[:, 1] if two else chances, multi_class="ovr", **weighted
        ),
        "log loss": metrics.log_loss(y, chances, **weighted),
        "precision": metrics.precision_score(y, predicted, **averaged),
        "recall": metrics.recall_score(y, predicted, **averaged),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, nan_ok=True)


def test_lift_and_calibration_by_hand():
    # A fifth of the rows share the top chance and hold 8 of the 12 cases, so a tenth holds 4.
    y = np.repeat([1, 0, 1, 0], [8, 12, 4, 76])
    chances = np.repeat([[0.5, 0.5], [0.95, 0.05]], [20, 80], axis=0)
    found = scores(classified(y, chances, focus=1))
    assert found["lift"] == pytest.approx(4 / 12 / 0.1)
    assert found["calibration error"] == pytest.approx(0.2 * (0.5 - 0.4))


def test_a_class_that_the_model_never_learned_counts_against_it():
    found = scores(classified([0, 1, 2], [[1.0, 0.0], [0.0, 1.0], [1.0, 0.0]]))
    assert found["accuracy"] == found["recall"] == pytest.approx(2 / 3)
    assert found["log loss"] > 10


def test_number_scores_are_scikit_learns():
    y, predicted, weights = np.random.default_rng(0).uniform(1, 2, (3, 30))
    found = scores(Outcomes(Examples.of(y[:, None], y, weights, sigma=0.5), predicted))
    oracles = metrics.r2_score, metrics.root_mean_squared_error, metrics.mean_absolute_error
    expected = [oracle(y, predicted, sample_weight=weights) for oracle in oracles]
    assert list(found.values()) == pytest.approx([*expected, (expected[1] / 0.5) ** 2])


def test_a_row_with_no_prediction_is_scored_as_the_mean():
    model = SymbolicRegressor()
    model.predict = lambda X: np.array([1, 2, np.nan])
    with pytest.warns(UserWarning, match="no value for 1 row"):
        assert scores(Outcomes.of(model, Examples.of([[0]] * 3, [1, 2, 6])))["MAE"] == 1


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (plain(27310.4), "27,310"),
        (plain(-0.00123456), "-0.001235"),
        (plain(999.97), "1,000"),
        (plain(-0.0), "0"),
        (typeset(plain(-2.5e-16)), "−2.5×10⁻¹⁶"),
        (typeset(plain(1e30)), "10³⁰"),
        (percent(0.99996), "99.99%"),
        (percent(0.00004), "0.004%"),
        (with_error(6512.3, 31.2), "6,512 ± 31"),
        (with_error(0.75312, 0.00996), "0.753 ± 0.010"),
        (with_error(166321, 27450), "166,000 ± 27,000"),
        (typeset(with_error(2.41e7, 3.5e6)), "(2.41 ± 0.35)×10⁷"),
        (with_error(3.0, 2e-17), "3 ± 2e-17"),
    ],
)
def test_numbers_read_as_people_write_them(shown, expected):
    assert shown == expected


@given(st.floats(-1e300, 1e300), st.floats(0, 1e300))
def test_a_shown_number_is_near_its_value(value, error):
    assert float(plain(value).replace(",", "")) == pytest.approx(value, rel=5e-4, abs=1e-300)
    assert " ± " in with_error(value, error)
