import signal

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")

PROGRAMS = {"browser", "c_compiler", "libreoffice", "mariadb", "ngspice", "postgres"}
"""The fixtures that need a program which pip doesn't install."""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if not PROGRAMS.isdisjoint(item.fixturenames):
            item.add_marker("external")


@pytest.fixture(autouse=True, scope="session")
def hear_ctrl_c():
    """A shell starts a background job with SIGINT ignored, and Python then leaves it so."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
