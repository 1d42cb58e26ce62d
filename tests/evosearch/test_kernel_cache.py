"""Each case runs a small package in fresh processes, since a cache matters only across them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import evosearch

FILES = {
    "inner.py": "from evosearch.jit import step\n@step\ndef offset():\n    return 1\n",
    "middle.py": "from evosearch import (\n    bits,\n    inner,\n)\noffset = inner.offset\n",
    "outer.py": (
        "import numpy as np\n"
        "from evosearch.bits import popcount\n"
        "from evosearch.jit import kernel\n"
        "from evosearch.middle import offset\n"
        "@kernel\ndef answer(n):\n"
        "    return popcount(np.uint64(n)) + offset() + np.zeros(2).sum()\n"
    ),
}
SCRIPT = "from evosearch.outer import answer; print(answer(7), len(answer.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "evosearch"
    folder.mkdir()
    for name in "jit.py", "compilation.py", "bits.py":
        shutil.copy(Path(evosearch.__file__).with_name(name), folder)
    for name, text in (FILES | {"__init__.py": ""}).items():
        (folder / name).write_text(text)
    return folder


def run(package, script=SCRIPT, **variables):
    """The kernel's answer, and whether it came from the cache."""
    variables |= {"NUMBA_CACHE_DIR": str(package / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-c", script]
    return subprocess.check_output(
        command, cwd=package.parent, env=os.environ | variables, text=True
    ).split()


def test_an_edit_to_a_module_that_a_kernel_imports_compiles_it_again(package):
    assert run(package) == ["4.0", "0"]
    (package / "inner.py").write_text(FILES["inner.py"].replace("1", "2"))
    assert run(package) == ["5.0", "0"]


def test_a_damaged_cache_is_replaced(package):
    run(package)
    for pattern, kept in ("*.nbi", 0), ("*.nbc", 500):
        (path,) = package.rglob(pattern)
        path.write_bytes(path.read_bytes()[:kept])
        assert run(package) == ["4.0", "0"]
    assert run(package) == ["4.0", "1"]


def test_disabling_numba_leaves_our_kernels_working_and_the_users_in_python(package):
    script = SCRIPT + "; import numba; f = lambda: 0; print(numba.njit(f) is f)"
    assert run(package, script, NUMBA_DISABLE_JIT="1") == ["4.0", "0", "True"]
