from copy import deepcopy

import numpy as np
import pytest
from deap.gp import compileADF

from gp.boolean.gates import gate_tables, primitive_sets
from gp.boolean.local.templates import basis_of
from gp.language import Language


def run_by_deap(trees, psets, X):
    """The oracle: DEAP's compiler, called on one row of Python bools at a time."""
    function = compileADF(trees, deepcopy(psets))
    return np.array([function(*row) for row in np.asarray(X, bool).tolist()], bool)


def language_and_basis(gates, n_inputs):
    language = Language(primitive_sets(gates, n_inputs)[0])
    arities = language.arity[: language.first_argument].tobytes()
    return language, basis_of(arities, b"\0" + gate_tables(gates).tobytes())


@pytest.fixture(scope="session")
def by_deap():
    return run_by_deap


@pytest.fixture(scope="session")
def gate_set():
    return language_and_basis


@pytest.fixture(scope="session")
def assert_solves():
    def check(result, X, y):
        assert result.errors == 0
        assert np.array_equal(run_by_deap(result.trees, result.psets, X), y)
        assert result.logbook[-1]["errors"] == 0

    return check
